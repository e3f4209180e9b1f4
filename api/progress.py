"""Finds crawls, tells how they are getting on, and waits for them. `status` uses it, so its imports stay light."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from crawlyard.models import crawls as crawl_ids
from crawlyard.models.database import is_outage
from crawlyard.reports.status import Status, stats_over_time
from crawlyard.reports.status import trap_patterns as trap_patterns
from crawlyard.reports.status import unreadable_sitemaps as unreadable_sitemaps
from crawlyard.tasks import monitor

from .errors import LockedError, explaining
from .results import Part, Period, cut

T = TypeVar("T")


@explaining()
def find_crawl(reference: str | int | None) -> int:
    """Returns the id of a crawl, given its id, or a name for the latest of that name, or None for the latest of all."""
    return crawl_ids.find_crawl(reference)


@explaining()
def current_status(crawl_id: int) -> Status:
    """Tells where a crawl stands, and what holds it back."""
    return monitor.current_status(crawl_id)


@explaining()
def list_crawls(limit: int, after: int | None = None, name: str | None = None, offset: int = 0) -> Part[Status]:
    """Lists crawls, latest first."""
    from crawlyard.reports import crawls  # it imports SQLModel

    return cut(crawls.list_crawls(limit + 1, after, name, offset), limit, lambda status: status.id)


def stats(crawl_id: int, points: int) -> list[Period]:
    """Returns a crawl's numbers in at most `points` periods of equal length."""
    return [Period(**row) for row in stats_over_time(crawl_id, points)]


def wait(
    crawl_id: int,
    timeout: float | None = None,
    on_status: Callable[[Status], object] = lambda _: None,
    on_outage: Callable[[Exception], object] = lambda _: None,
) -> Status:
    """Waits until a crawl is no longer running, through any database outage, and returns its status.

    `on_status` gets each status that is read, the last one too. After `timeout` seconds it raises TimeoutError.
    """

    def ended() -> Status | None:
        on_status(status := current_status(crawl_id))
        return None if status.state == "running" else status

    return _poll(ended, timeout, f"crawl {crawl_id} is still running", on_outage)


def finish_outbox(crawl_id: int, timeout: float | None = None) -> list[str]:
    """Ranks a crawl that has ended, and waits briefly for its deliveries. Returns the kinds that are still owed.

    Embedded workers may stop when the caller does, so they cannot be left to do it.
    """
    from crawlyard.tasks.maintenance.outbox import wrap_up_now

    return _poll(partial(wrap_up_now, crawl_id), timeout, f"crawl {crawl_id} has stopped, but the database is away")


def _poll(
    step: Callable[[], T | None],
    timeout: float | None,
    if_late: str,
    on_outage: Callable[[Exception], object] = lambda _: None,
) -> T:
    """Repeats `step` until it returns something. An outage or a lock counts as not yet."""
    started = time.monotonic()
    while True:
        try:
            if (result := step()) is not None:
                return result
        except Exception as error:
            if not (is_outage(error) or isinstance(error, LockedError)):
                raise
            on_outage(error)
        waited = time.monotonic() - started
        if timeout is not None and waited > timeout:
            raise TimeoutError(if_late)
        time.sleep(0.05 if waited < 3 else 0.2)
