"""Spaces the requests to a domain across processes, while a crawl of it renders pages."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import redis

from crawlyard.frontier.queues import KEY_PREFIX, client

_WRITE_SECONDS = 2  # how long a process that dies in its turn holds up the others


@contextmanager
def distributed_rate_limit(domain: str, gap: float) -> Iterator[float]:
    """Waits until no process has written a request to the domain for `gap`. Yields how long it waited."""
    key, started = f"{KEY_PREFIX}turn:{domain}", time.monotonic()
    try:
        while not client().set(key, 1, nx=True, px=math.ceil(1000 * (gap + _WRITE_SECONDS))):
            time.sleep(random.uniform(0.5, 1) * min(gap / 4 + 0.005, 0.25))
    except redis.RedisError:
        time.sleep(gap)  # each process at least keeps the gap for itself
    try:
        yield time.monotonic() - started
    finally:
        with suppress(redis.RedisError):
            client().pexpire(key, math.ceil(1000 * gap))
