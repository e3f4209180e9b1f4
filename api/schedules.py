"""Adds, lists and removes crawls that repeat."""

from datetime import UTC, datetime

from crawlyard.crawling.policy.health import CAPS
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.errors import UsageError
from crawlyard.tasks.maintenance import schedules

from .crawl_requests import with_proxy_variables
from .errors import explaining
from .results import Schedule

MOST_KEPT = 10**6


def problems(cron: str, timezone: str, keep: str) -> dict[str, str]:
    """Says what is wrong with each of a schedule's fields, as they were typed."""
    found = {}
    for trial in (("@daily", timezone), (cron, "UTC")):
        try:
            schedules.next_run(*trial, datetime.now(UTC))
        except UsageError as error:
            found[error.field or ""] = str(error)
    if keep and not (keep.isascii() and keep.isdecimal() and len(keep) < 9 and 1 <= int(keep) <= MOST_KEPT):
        found["keep"] = "It must be a whole number from 1 to a million."
    return found


@explaining()
def add_schedule(request: CrawlRequest, cron: str, timezone: str, keep: int | None) -> Schedule:
    """Repeats a crawl on a cron schedule. `keep` deletes all but that many of its last runs."""
    if keep is not None and not 1 <= keep <= MOST_KEPT:
        raise UsageError(f"--keep {keep} is not valid: it must be from 1 to a million.", "keep")
    schedules.add_schedule(with_proxy_variables(request), cron, timezone, keep)
    return next(schedule for schedule in list_schedules() if schedule.name == request.crawl_name)


def describe_caps(request: CrawlRequest) -> str | None:
    """Names the limits that every run of a schedule will have, since those of a trial crawl are easily forgotten."""
    limits = {name: getattr(request.options, name) for name in ("depth", *CAPS)}
    flags = [f"--{name.replace('_', '-')} {limit:.10g}" for name, limit in limits.items() if limit is not None]
    return f"Every run is limited by {' and '.join(flags)}." if flags else None


@explaining()
def list_schedules() -> list[Schedule]:
    """Lists the schedules, oldest first."""
    return [Schedule(**row) for row in schedules.list_schedules()]


@explaining()
def remove_schedule(schedule: str | int) -> None:
    """Removes a schedule, by name or id. Its runs stay."""
    schedules.remove_schedule(str(schedule))
