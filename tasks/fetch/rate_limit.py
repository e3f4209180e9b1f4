"""Rate-limits a domain across processes. Crawls that render pages send requests from more than one process."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import redis

from crawlyard.frontier.queues import KEY_PREFIX, client

_WRITE_SECONDS = 2  # how long the others are blocked if a process dies while it holds the lock


@contextmanager
def distributed_rate_limit(domain: str, gap: float) -> Iterator[float]:
    """Waits until no process has sent a request to the domain for `gap` seconds. Yields the time it waited."""
    key, started = f"{KEY_PREFIX}turn:{domain}", time.monotonic()
    try:
        while not client().set(key, 1, nx=True, px=math.ceil(1000 * (gap + _WRITE_SECONDS))):
            time.sleep(random.uniform(0.5, 1) * min(gap / 4 + 0.005, 0.25))
    except redis.RedisError:
        time.sleep(gap)  # Without Redis, each process at least limits its own rate.
    try:
        yield time.monotonic() - started
    finally:
        with suppress(redis.RedisError):
            client().pexpire(key, math.ceil(1000 * gap))
