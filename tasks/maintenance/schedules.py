"""Crawls that repeat on a cron schedule."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import psycopg
from cronsim import CronSim, CronSimError
from sqlmodel import Text, cast, col, delete, exists, func, or_, select

from crawlyard.crawling.policy.seeds import ListRow
from crawlyard.frontier.control import create_crawl, delete_crawl
from crawlyard.models.content.retention import surplus_runs
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.models.database import Record, transaction
from crawlyard.models.secrets import public_options, secret_options, stored_options
from crawlyard.models.session import session_scope
from crawlyard.models.tables.crawls import Crawl, Schedule
from crawlyard.runtime.errors import NotFoundError, UsageError

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_LISTED_FIELDS = ("id", "name", "cron", "timezone", "keep", "next_at")


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(
            f"There is no time zone {timezone[:60]!r}: write it like Europe/Berlin or UTC.", "timezone"
        ) from None
    try:
        return next(CronSim(_SHORTHANDS.get(cron.strip(), cron), after.astimezone(zone)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it never comes"
        raise UsageError(
            f"{cron[:100]!r} is not a cron schedule ({cause}): '0 3 * * 1' is Mondays at 03:00.", "cron"
        ) from None


def add_schedule(request: CrawlRequest, cron: str, timezone: str, keep: int | None) -> datetime:
    """Saves a schedule under the request's name. Returns the time of its first run."""
    name, rows = request.crawl_name, [asdict(row) for row in request.list_rows]
    options = request.credentials().options
    stored = {
        "options": public_options(options),
        "secrets": secret_options(options),
        "other_origins": request.other_origins,
        "typed": request.typed,
        "listed": request.listed,
        "list_rows": rows,
    }
    try:
        with session_scope() as session:
            first = next_run(cron, timezone, session.exec(select(func.now())).one())
            session.add(Schedule(name=name, cron=cron, timezone=timezone, keep=keep, next_at=first, request=stored))
    except psycopg.errors.UniqueViolation:
        raise UsageError(f"The name {name} has a schedule already: remove it, or choose another --name.") from None
    return first


def list_schedules() -> list[Record]:
    """Returns the schedules, each with the id of its last crawl and without its secrets."""
    last_crawl = select(func.max(Crawl.id)).where(Crawl.schedule_id == Schedule.id).scalar_subquery()
    with session_scope() as session:
        return [
            {name: getattr(schedule, name) for name in _LISTED_FIELDS} | {"last_crawl": crawl_id}
            for schedule, crawl_id in session.exec(select(Schedule, last_crawl).order_by(col(Schedule.id)))
        ]


def remove_schedule(reference: str) -> None:
    """Deletes the schedule that has this name or id. Its runs stay."""
    is_meant = or_(Schedule.name == reference, cast(Schedule.id, Text) == reference)
    with session_scope() as session:
        if not session.exec(delete(Schedule).where(is_meant)).rowcount:
            raise NotFoundError(f"There is no schedule {reference[:100]!r}: `crawlyard schedule list` shows them all.")


def fire_due_schedule(schedule_id: int | None = None) -> int | None:
    """Starts a crawl of this schedule, or of any, if due. A late run, after downtime or behind its last, comes once."""
    has_open_run = exists().where(col(Crawl.schedule_id) == Schedule.id, col(Crawl.state).in_(["running", "paused"]))
    due = select(Schedule, func.now()).where(Schedule.next_at <= func.now(), ~has_open_run)
    if schedule_id is not None:
        due = due.where(Schedule.id == schedule_id)
    with session_scope() as session:
        found = session.exec(due.order_by(col(Schedule.next_at)).limit(1).with_for_update(skip_locked=True)).first()
        if not found:
            return None
        schedule, now = found
        schedule.next_at = next_run(schedule.cron, schedule.timezone, now)
        last_good = select(func.max(Crawl.id)).where(Crawl.name == schedule.name, Crawl.health != "failed")
        stored = schedule.request
        request = CrawlRequest(
            stored_options(stored["options"], stored["secrets"]),
            stored["typed"],
            stored["listed"],
            schedule.name,
            [ListRow(**row) for row in stored["list_rows"]],
            previous_id=session.exec(last_good).one(),
            other_origins=stored.get("other_origins", []),
        )
        with suppress(UsageError):  # a built folder that has gone keeps its old pages, which then show as broken
            request = request.with_folder_listed()
        return create_crawl(session, request, schedule.id)


def prune_runs(crawl_id: int) -> None:
    """Deletes the runs that are older than the last `keep` good ones. Failed runs are not counted."""
    with transaction() as db:
        old = surplus_runs(db, crawl_id)
    for old_id in old:
        delete_crawl(old_id, only_if_settled=True)
