"""Keeps a worker's row and its leases alive."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from crawlyard.frontier import upkeep
from crawlyard.models.database import transaction
from crawlyard.runtime.embedded.disk import disk_trouble
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings


class Heartbeat:
    def __init__(self, worker_id: str, queue: str, concurrency: int) -> None:
        self.worker_id, self._queue, self._concurrency = worker_id, queue, concurrency
        self.more_leases: Callable[[], Iterable[int]] = tuple
        self.on_burial: Callable[[], object] = tuple
        self.trouble: str | None = None
        self.cluster_trouble: str | None = None
        self._held: dict[object, Iterable[int]] = {}
        self._lock = threading.Lock()
        self._beat_at = self._steady_since = float("-inf")
        self._was_registered = self._has_left = False

    @property
    def is_certain(self) -> bool:
        """Whether nobody can have taken this worker for dead, and its domains from it."""
        return time.monotonic() - self._beat_at < 0.6 * settings().lease_seconds

    @property
    def steady_seconds(self) -> float:
        """How long the database has answered without a break."""
        now = time.monotonic()
        return now - self._steady_since if now - self._beat_at < 2 * settings().heartbeat_seconds else 0

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @contextmanager
    def holding(self, lease_ids: Iterable[int]) -> Iterator[None]:
        self._held[token := object()] = lease_ids
        try:
            yield
        finally:
            del self._held[token]

    def beat(self) -> None:
        started, seconds = time.monotonic(), settings().lease_seconds
        leases = {*self.more_leases(), *(lease for held in self._held.copy().values() for lease in held)}
        trouble = self.trouble or disk_trouble()
        with self._lock:
            if self._has_left:
                return
            with transaction() as db:
                if not upkeep.heartbeat(db, self.worker_id, seconds, trouble):
                    if self._was_registered:
                        log.warning("this worker was taken for dead, and starts afresh")
                        self.on_burial()
                    upkeep.register(db, self.worker_id, self._queue, self._concurrency, seconds)
                upkeep.renew_leases(db, leases, seconds)
                self.cluster_trouble = trouble or upkeep.store_trouble(db)
        if time.monotonic() - self._beat_at > 2 * settings().heartbeat_seconds:
            self._steady_since = time.monotonic()
        self._beat_at, self._was_registered = started, True

    def leave(self) -> None:
        with self._lock, transaction() as db:
            self._has_left = True
            upkeep.bury_workers(db, "id = %s", self.worker_id)
