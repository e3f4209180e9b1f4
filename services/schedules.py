"""Repeats crawls on a cron schedule."""

from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

import psycopg
from msgspec import Struct
from sqlmodel import Text, cast, col, delete, exists, func, or_, select

from crawlyard.crawling.policy.health import CAPS
from crawlyard.frontier.stored_options import public_options, secret_options, stored_options
from crawlyard.models.session import session_scope
from crawlyard.models.tables.crawls import Crawl
from crawlyard.models.tables.crawls import Schedule as ScheduleRow
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import NotFoundError, UsageError

from .crawl_requests.builder import with_folder_listed, with_proxy_variables
from .crawl_requests.request import CrawlRequest
from .cron import first_run, next_run
from .lists.seed_list import ListRow
from .pruning.crawls import delete_crawl
from .pruning.retention import MAX_KEEP, check_keep, surplus_runs
from .start import create_crawl


class Schedule(Struct):
    """A crawl that repeats on a cron schedule."""

    id: int
    name: str
    cron: str
    timezone: str
    keep: int | None
    next_at: datetime
    last_crawl: int | None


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
    request = with_proxy_variables(request)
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
            first = first_run(cron, timezone, session.exec(select(func.now())).one())
            session.add(ScheduleRow(name=name, cron=cron, timezone=timezone, keep=keep, next_at=first, request=stored))
    except psycopg.errors.UniqueViolation:
        raise UsageError(f"A schedule named {name} already exists. Remove it, or choose another --name.") from None
    return next(schedule for schedule in list_schedules() if schedule.name == name)


@translate_db_errors()
def list_schedules() -> list[Schedule]:
    """Returns the schedules, each with the id of its last crawl and without its secrets."""
    last_crawl = select(func.max(Crawl.id)).where(Crawl.schedule_id == ScheduleRow.id).scalar_subquery()
    with session_scope() as session:
        return [
            Schedule(row.id, row.name, row.cron, row.timezone, row.keep, row.next_at, crawl_id)
            for row, crawl_id in session.exec(select(ScheduleRow, last_crawl).order_by(col(ScheduleRow.id)))
        ]


@translate_db_errors()
def remove_schedule(reference: str) -> None:
    """Deletes the schedule that has this name or id, but not its crawls."""
    is_meant = or_(ScheduleRow.name == reference, cast(ScheduleRow.id, Text) == reference)
    with session_scope() as session:
        if not session.exec(delete(ScheduleRow).where(is_meant)).rowcount:
            raise NotFoundError(f"There is no schedule {reference[:100]!r}.", advice=Advice("list_schedules"))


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
        stored = schedule.request
        request = CrawlRequest(
            stored_options(stored["options"], stored["secrets"]),
            stored["typed"],
            stored["listed"],
            schedule.name,
            [ListRow(**row) for row in stored["list_rows"]],
            previous_id=session.exec(last_good).one(),
            other_origins=stored["other_origins"],
        )
        with suppress(UsageError):  # If the folder is gone, its old pages are crawled and reported as broken.
            request = with_folder_listed(request)
        return create_crawl(session, request, schedule.id)


def prune_runs(crawl_id: int) -> None:
    """Deletes the runs that are older than the last `keep` good ones. Failed runs are not counted."""
    for old_id in surplus_runs(crawl_id):
        delete_crawl(old_id, only_if_settled=True)
