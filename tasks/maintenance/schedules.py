"""Crawls that repeat on a cron schedule."""

from dataclasses import asdict
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import psycopg
from cronsim import CronSim, CronSimError

from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.seeds import ListRow
from crawlyard.frontier.control import create_crawl, delete_crawl
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.models.database import Record, as_json, records, transaction, value, values
from crawlyard.models.outbox import DELIVERIES
from crawlyard.runtime.errors import NotFoundError, UsageError

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"There is no time zone {timezone[:60]!r}: write it like Europe/Berlin or UTC.") from None
    try:
        return next(CronSim(_SHORTHANDS.get(cron.strip(), cron), after.astimezone(zone)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it never comes"
        raise UsageError(f"{cron[:100]!r} is not a cron schedule ({cause}): '0 3 * * 1' is Mondays at 03:00.") from None


def add_schedule(request: CrawlRequest, cron: str, timezone: str, keep: int | None) -> datetime:
    """Returns the time of the first run."""
    stored = {"options": request.options.model_dump(), "typed": request.typed, "listed": request.listed}
    stored["list_rows"] = [asdict(row) for row in request.list_rows]  # type: ignore[misc]
    try:
        with transaction() as db:
            first = next_run(cron, timezone, value(db, "SELECT now()"))
            db.execute(
                "INSERT INTO schedules (name, cron, timezone, keep, next_at, request) VALUES (%s, %s, %s, %s, %s, %s)",
                [request.crawl_name, cron, timezone, keep, first, as_json(stored)],
            )
    except psycopg.errors.UniqueViolation:
        raise UsageError(f"{request.crawl_name} has a schedule already: remove it, or choose another --name.") from None
    return first


def list_schedules() -> list[Record]:
    with transaction() as db:
        return records(
            db,
            """SELECT id, name, cron, timezone, keep, next_at,
                      (SELECT max(id) FROM crawls WHERE schedule_id = s.id) AS last_crawl FROM schedules s ORDER BY id""",
        )


def remove_schedule(reference: str) -> None:
    with transaction() as db:
        if not db.execute("DELETE FROM schedules WHERE %s IN (name, id::text)", [reference]).rowcount:
            raise NotFoundError(f"There is no schedule {reference[:100]!r}: `crawlyard schedule list` shows them all.")


def fire_due_schedule() -> int | None:
    """Starts one crawl, if any is due. A run that is late, after downtime or behind its last run, comes once."""
    with transaction() as db:
        due = records(
            db,
            """SELECT *, now() FROM schedules s WHERE next_at <= now()
               AND NOT EXISTS (SELECT FROM crawls WHERE schedule_id = s.id AND state IN ('running', 'paused'))
               ORDER BY next_at LIMIT 1 FOR UPDATE SKIP LOCKED""",
        )
        if not due:
            return None
        schedule, stored = due[0], due[0]["request"]
        following = next_run(schedule["cron"], schedule["timezone"], schedule["now"])
        db.execute("UPDATE schedules SET next_at = %s WHERE id = %s", [following, schedule["id"]])
        previous = value(db, "SELECT max(id) FROM crawls WHERE name = %s AND state = 'finished'", [schedule["name"]])
        rows = [ListRow(**row) for row in stored["list_rows"]]
        request = CrawlRequest(
            CrawlOptions(**stored["options"]), stored["typed"], stored["listed"], schedule["name"], rows, previous
        )
        return create_crawl(db, request, schedule["id"])


def prune_runs(crawl_id: int) -> None:
    """Deletes the runs older than the last `keep` that fetched a page, so that an outage never costs the good ones.

    A run that still owes a delivery is spared.
    """
    with transaction() as db:
        old = values(
            db,
            """SELECT old.id FROM crawls c JOIN schedules s ON s.id = c.schedule_id
               JOIN crawls old ON old.schedule_id = s.id AND old.state IN ('finished', 'cancelled')
               WHERE c.id = %s AND s.keep <= (
                   SELECT count(*) FROM crawls later WHERE later.schedule_id = s.id AND later.id > old.id
                   AND later.state = 'finished' AND later.tallies ? 'status:200')
               AND NOT EXISTS (SELECT FROM chores WHERE crawl_id = old.id AND kind = ANY(%s))""",
            [crawl_id, list(DELIVERIES)],
        )
    for old_id in old:
        delete_crawl(old_id)
