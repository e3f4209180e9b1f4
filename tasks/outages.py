"""Retries work while Postgres or Redis is unavailable."""

import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import kombu.exceptions
import redis

from crawlyard.models.database import is_outage as is_database_outage
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log

T = TypeVar("T")
MAX_BACKOFF_SECONDS = 2.0
TASK_SECONDS = 900  # how long a task may wait or work before its lease is left to expire


class BlockedError(Exception):
    """One crawl cannot continue right now, although others can."""


def is_outage(error: BaseException) -> bool:
    return is_database_outage(error) or isinstance(error, redis.RedisError | kombu.exceptions.OperationalError)


def retry_on_outage(work: Callable[[], T], seconds: float = TASK_SECONDS) -> T:
    """Retries with exponential backoff for up to `seconds`, then raises the error.

    It sleeps in the current thread, because Celery's own retry needs Redis, which may be the unavailable server.
    """
    wait, has_failed, deadline = 0.05, False, time.monotonic() + seconds
    while True:
        try:
            return work()
        except Exception as error:
            if not is_outage(error) or time.monotonic() > deadline:
                raise
            if not has_failed:
                log.warning("waiting for a server to become available", cause=first_line(error))
        time.sleep(wait)
        wait, has_failed = min(2 * wait, MAX_BACKOFF_SECONDS), True


def keep_running(name: str, step: Callable[[], object]) -> None:
    """Calls `step` repeatedly in a daemon thread, even if it raises. The step must do its own waiting."""

    def loop() -> None:
        while True:
            try:
                retry_on_outage(step, math.inf)
            except Exception:
                log.exception("a background step failed", thread=name)
                time.sleep(1)

    threading.Thread(target=loop, name=name, daemon=True).start()
