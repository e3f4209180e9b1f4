"""Waits for a crawl to stop running."""

import time
from collections.abc import Callable
from typing import TypeVar

from crawlyard.models.database import is_outage
from crawlyard.reports.db_errors import LockedError
from crawlyard.reports.status import Status, current_status

T = TypeVar("T")
_FAR_FROM_THE_END = 10  # seconds


def wait(
    crawl_id: int,
    timeout: float | None = None,
    on_status: Callable[[Status], object] = lambda _: None,
    on_outage: Callable[[Exception], object] = lambda _: None,
) -> Status:
    """Waits until a crawl is no longer running, through any database outage, and returns its status.

    `on_status` is called with every status that is read. After `timeout` seconds, it raises TimeoutError.
    """

    seconds_left = 0.0

    def ended() -> Status | None:
        nonlocal seconds_left
        on_status(status := current_status(crawl_id))
        seconds_left = status.seconds_left or 0
        return None if status.state == "running" else status

    def interval(waited: float) -> float:
        # Reading the status five times a second would cost more than a polite crawl itself.
        return 1 if seconds_left > _FAR_FROM_THE_END else _usual_interval(waited)

    return poll(ended, timeout, f"crawl {crawl_id} is still running", on_outage, interval)


def _usual_interval(waited: float) -> float:
    return 0.05 if waited < 3 else 0.2


def poll(
    step: Callable[[], T | None],
    timeout: float | None,
    if_late: str,
    on_outage: Callable[[Exception], object] = lambda _: None,
    interval: Callable[[float], float] = _usual_interval,
) -> T:
    """Repeats `step` until it returns something other than None. It also retries after an outage or a lock timeout."""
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
        time.sleep(interval(waited) if timeout is None else min(interval(waited), timeout - waited))
