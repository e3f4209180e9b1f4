"""Lists the schedules, and explains why one is stalled."""

from datetime import datetime

from msgspec import Struct

from crawlyard.models.database import Record
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.wording import duration

from .db_errors import translate_db_errors
from .queries import read_records

_GRACE_SECONDS = 60  # The workers look for due schedules every few seconds.

# A run that is still open is not always the last one, because an older run can be continued.
_SCHEDULES = """
    SELECT s.id, s.name, s.cron, s.timezone, s.keep, s.next_at, last.id AS last_crawl, last.health AS last_health,
           extract(epoch FROM now() - s.next_at)::float8 AS overdue, open.id AS open_run, open.state, open.login_problem
    FROM schedules s
    LEFT JOIN LATERAL (SELECT id, health FROM crawls WHERE schedule_id = s.id ORDER BY id DESC LIMIT 1) last ON true
    LEFT JOIN LATERAL (SELECT id, state, login_problem FROM crawls
                       WHERE schedule_id = s.id AND state IN ('running', 'paused') ORDER BY state, id LIMIT 1) open ON true
    WHERE %(name)s::text IS NULL OR s.name = %(name)s ORDER BY s.id"""


class Schedule(Struct):
    """A crawl that repeats on a cron schedule."""

    id: int
    name: str
    cron: str
    timezone: str
    keep: int | None
    next_at: datetime
    last_crawl: int | None
    last_health: str | None = None  # of the last run, once it has ended
    stalled: str | None = None  # why no run can start, as a sentence
    advice: Advice | None = None  # what to do about that


@translate_db_errors()
def list_schedules(name: str | None = None) -> list[Schedule]:
    """Returns all schedules, or the one with this name, without their secrets."""
    schedules = []
    for row in read_records(_SCHEDULES, {"name": name}):
        schedules.append(schedule := Schedule(**{key: row[key] for key in row.keys() & Schedule.__struct_fields__}))
        schedule.stalled, schedule.advice = _why_stalled(row)
    return schedules


def _why_stalled(row: Record) -> tuple[str | None, Advice | None]:
    run = row["open_run"]
    if row["state"] == "paused":
        cause = f" because {row['login_problem']}" if row["login_problem"] else ""
        return f"No run can start while crawl {run} is paused{cause}.", Advice("resume_run", {"crawl": run})
    if row["overdue"] < _GRACE_SECONDS:
        return None, None
    late = f"The next run is {duration(row['overdue'])} overdue"
    if run:
        return f"{late}, because crawl {run} is still running.", None
    return f"{late}, and no worker has started it.", Advice("start_workers")
