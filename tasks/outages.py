"""Retries work while Postgres or Redis is away."""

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
LONGEST_WAIT = 2.0


def is_outage(error: BaseException) -> bool:
    return is_database_outage(error) or isinstance(error, redis.RedisError | kombu.exceptions.OperationalError)


def retry_on_outage(work: Callable[[], T], on_outage: Callable[[Exception], None] | None = None) -> T:
    """Retries with exponential backoff, in place: Celery's own retry needs the Redis that may be what is away."""
    wait, failures = 0.05, 0
    while True:
        try:
            return work()
        except Exception as error:
            if not is_outage(error):
                raise
            if not failures:
                log.warning("waiting for a server", cause=first_line(error))
            if on_outage:
                on_outage(error)
        time.sleep(wait)
        wait, failures = min(2 * wait, LONGEST_WAIT), failures + 1


def keep_running(name: str, step: Callable[[], object]) -> None:
    """ContentFingerprints `step` in a thread of its own, whatever it raises. The step does its own waiting."""

    def loop() -> None:
        while True:
            try:
                retry_on_outage(step)
            except Exception:
                log.exception("a background step failed", thread=name)
                time.sleep(1)

    threading.Thread(target=loop, name=name, daemon=True).start()
