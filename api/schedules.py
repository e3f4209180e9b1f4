"""Adds, lists and removes crawls that repeat."""

from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.errors import UsageError
from crawlyard.tasks.maintenance import schedules

from .errors import explaining
from .results import Schedule


@explaining()
def add_schedule(request: CrawlRequest, cron: str, timezone: str, keep: int | None) -> Schedule:
    """Repeats a crawl on a cron schedule. `keep` deletes all but that many of its last runs."""
    if keep is not None and keep < 1:
        raise UsageError(f"--keep {keep} is not valid: it must be at least 1.")
    schedules.add_schedule(request, cron, timezone, keep)
    return next(schedule for schedule in list_schedules() if schedule.name == request.crawl_name)


@explaining()
def list_schedules() -> list[Schedule]:
    """Lists the schedules, oldest first."""
    return [Schedule(**row) for row in schedules.list_schedules()]


@explaining()
def remove_schedule(schedule: str | int) -> None:
    """Removes a schedule, by name or id. Its runs stay."""
    schedules.remove_schedule(str(schedule))
