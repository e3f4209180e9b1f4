"""Spaces out the requests that one fetch sends to a domain."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class LocalRateLimit:
    """Keeps a delay between this process's requests to each domain. It is thread-safe."""

    def __init__(self) -> None:
        self._locks: dict[str, threading.Lock] = {}
        self._sent_at: dict[str, float] = {}

    @contextmanager
    def turn(self, domain: str, delay: float) -> Iterator[float]:
        """Waits until the domain has had no request for `delay` seconds. Yields the time that it waited."""
        started = time.monotonic()
        with self._locks.setdefault(domain, threading.Lock()):
            if domain in self._sent_at:
                time.sleep(max(self._sent_at[domain] + delay - time.monotonic(), 0))
            try:
                yield time.monotonic() - started
            finally:
                self._sent_at[domain] = time.monotonic()
