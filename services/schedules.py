"""Repeats crawls on a cron schedule."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import psycopg
from sqlmodel import Session, Text, cast, col, exists, func, or_, select

from crawlyard.crawling.policy.health import CAPS
from crawlyard.models.session import session_scope
from crawlyard.models.tables.crawls import Crawl
from crawlyard.models.tables.crawls import Schedule as ScheduleRow
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.schedules import Schedule, list_schedules
from crawlyard.reports.status import current_status
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import NotFoundError, UsageError

from .control import take_credentials_of_schedule
from .crawl_requests.builder import changed_request, with_folder_listed, with_proxy_variables
from .crawl_requests.config import Config
from .crawl_requests.request import CrawlRequest
from .crawl_requests.scheduled import as_stored, scheduled_request
from .crawl_requests.trust import LOCAL, Trust
from .cron import first_run, next_run
from .lists.files import OnProblem
from .pruning.crawls import delete_crawl
from .pruning.retention import MAX_KEEP, check_keep, surplus_runs
from .start import create_crawl

TIMING = ("cron", "timezone", "keep")


def problems(cron: str, timezone: str, keep: str) -> dict[str, str]:
    """Validates a schedule's form fields, and returns the error messages by field."""
    found = {}
    for trial in (("@daily", timezone), (cron, "UTC")):
        try:
            first_run(*trial, datetime.now(UTC))
        except UsageError as error:
            found[error.field or ""] = str(error)
    if keep and not (keep.isascii() and keep.isdecimal() and len(keep) < 9 and 1 <= int(keep) <= MAX_KEEP):
        found["keep"] = f"Enter a whole number from 1 to {MAX_KEEP:,}."
    return found


def describe_caps(request: CrawlRequest) -> str | None:
    """Describes the limits on a schedule's runs, because users may forget the ones that they set for a trial crawl."""
    limits = {name: getattr(request.options, name) for name in ("depth", *CAPS)}
    flags = [f"--{name.replace('_', '-')} {limit:.10g}" for name, limit in limits.items() if limit is not None]
    return f"Every run is limited by {' and '.join(flags)}." if flags else None


@translate_db_errors()
def add_schedule(request: CrawlRequest, cron: str, timezone: str, keep: int | None) -> Schedule:
    """Saves a schedule under the request's name. With `keep`, only that many of its good runs are kept."""
    check_keep(keep)
    name, stored = request.crawl_name, as_stored(with_proxy_variables(request))
    try:
        with session_scope() as session:
            first = first_run(cron, timezone, session.exec(select(func.now())).one())
            session.add(ScheduleRow(name=name, cron=cron, timezone=timezone, keep=keep, next_at=first, request=stored))
    except psycopg.errors.UniqueViolation:
        raise UsageError(f"A schedule named {name} already exists. Edit it, or choose another --name.") from None
    return list_schedules(name)[0]


@translate_db_errors()
def change_schedule(
    reference: str,
    timing: dict[str, Any],
    changes: dict[str, Any],
    trust: Trust = LOCAL,
    config: Config | None = None,
    on_problem: OnProblem = str,
) -> Schedule:
    """Changes a schedule's `cron`, `timezone` or `keep`, as given in `timing`, and the options of its future runs.

    If its last run is paused because it could not log in, that run gets any new credentials too.
    """
    check_keep(timing.get("keep"))
    with session_scope() as session:
        row = _find(session, reference)
        cron, timezone = timing.get("cron", row.cron), timing.get("timezone", row.timezone)
        if (cron, timezone) != (row.cron, row.timezone):
            row.next_at = first_run(cron, timezone, session.exec(select(func.now())).one())
        row.cron, row.timezone, row.keep = cron, timezone, timing.get("keep", row.keep)
        old = scheduled_request(row) if changes or config else None  # The timing can change without the secret key.
        if old:
            new = changed_request(old, changes, row.name, trust, config, on_problem)
            # A config replaces all the options, but the proxy variables did not come from one.
            new = replace(new, options=new.options.model_copy(update={"env_proxies": old.options.env_proxies}))
            row.request = as_stored(new)
    if old and (run := list_schedules(row.name)[0].last_crawl) and current_status(run).is_logged_out:
        take_credentials_of_schedule(run, old.options, new.credentials())
    return list_schedules(row.name)[0]


@translate_db_errors()
def read_schedule(reference: str) -> tuple[Schedule, CrawlRequest]:
    """Returns the schedule that has this name or id, and the request that it repeats."""
    with session_scope() as session:
        row = _find(session, reference)
    return list_schedules(row.name)[0], scheduled_request(row)


def _find(session: Session, reference: str) -> ScheduleRow:
    is_meant = or_(ScheduleRow.name == reference, cast(ScheduleRow.id, Text) == reference)
    if not (row := session.exec(select(ScheduleRow).where(is_meant).with_for_update()).first()):
        raise NotFoundError(f"There is no schedule {reference[:100]!r}.", advice=Advice("list_schedules"))
    return row


@translate_db_errors()
def remove_schedule(reference: str) -> None:
    """Deletes the schedule that has this name or id, but not its crawls."""
    with session_scope() as session:
        session.delete(_find(session, reference))


def fire_due_schedule(schedule_id: int | None = None) -> int | None:
    """Starts a crawl for one due schedule, which must be `schedule_id` if given. Missed runs result in one crawl."""
    has_open_run = exists().where(col(Crawl.schedule_id) == ScheduleRow.id, col(Crawl.state).in_(["running", "paused"]))
    due = select(ScheduleRow, func.now()).where(ScheduleRow.next_at <= func.now(), ~has_open_run)
    if schedule_id is not None:
        due = due.where(ScheduleRow.id == schedule_id)
    with session_scope() as session:
        found = session.exec(due.order_by(col(ScheduleRow.next_at)).limit(1).with_for_update(skip_locked=True)).first()
        if not found:
            return None
        schedule, now = found
        schedule.next_at = next_run(schedule.cron, schedule.timezone, now)
        last_good = select(func.max(Crawl.id)).where(Crawl.name == schedule.name, Crawl.health != "failed")
        request = replace(scheduled_request(schedule), previous_id=session.exec(last_good).one())
        with suppress(UsageError):  # If the folder is gone, its old pages are crawled and reported as broken.
            request = with_folder_listed(request)
        return create_crawl(session, request, schedule.id)


def prune_runs(crawl_id: int) -> None:
    """Deletes the runs that are older than the last `keep` good ones. Failed runs are not counted."""
    for old_id in surplus_runs(crawl_id):
        delete_crawl(old_id, only_if_settled=True)
