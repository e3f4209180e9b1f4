"""Keeps a worker's row and its leases alive."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from crawlyard.frontier import domains, leases
from crawlyard.models import workers
from crawlyard.models.database import transaction
from crawlyard.runtime.embedded.disk import disk_trouble
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings


class Heartbeat:
    def __init__(self, worker_id: str, queue: str, concurrency: int) -> None:
        self.worker_id, self._queue, self._concurrency = worker_id, queue, concurrency
        self.more_leases: Callable[[], Iterable[int]] = tuple
        self.on_expiry: Callable[[], object] = tuple
        self.trouble: str | None = None
        self.cluster_trouble: str | None = None
        self._held: dict[object, Iterable[int]] = {}
        self._lock = threading.Lock()
        self._beat_at = self._unbroken_since = float("-inf")
        self._was_registered = self._has_left = False

    @property
    def is_current(self) -> bool:
        """Whether nobody can have taken this worker for dead, and its domains from it."""
        return time.monotonic() - self._beat_at < 0.6 * settings().lease_seconds

    @property
    def unbroken_seconds(self) -> float:
        """How long the database has answered without a break."""
        now = time.monotonic()
        return now - self._unbroken_since if now - self._beat_at < 2 * settings().heartbeat_seconds else 0

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @contextmanager
    def holding(self, lease_ids: Iterable[int]) -> Iterator[None]:
        """Renews these leases until the block ends."""
        self._held[token := object()] = lease_ids
        try:
            yield
        finally:
            del self._held[token]

    def beat(self) -> None:
        """Renews the worker's row and its leases, and learns of trouble elsewhere."""
        started, seconds = time.monotonic(), settings().lease_seconds
        lease_ids = {*self.more_leases(), *(lease for held in self._held.copy().values() for lease in held)}
        trouble = self.trouble or disk_trouble()
        with self._lock:
            if self._has_left:
                return
            with transaction() as db:
                if not workers.renew(db, self.worker_id, seconds, trouble):
                    if self._was_registered:
                        log.warning("this worker was taken for dead, and starts afresh")
                        self.on_expiry()
                    workers.register(db, self.worker_id, self._queue, self._concurrency, seconds)
                leases.renew(db, lease_ids, seconds)
                self.cluster_trouble = trouble or workers.reported_trouble(db)
        if time.monotonic() - self._beat_at > 2 * settings().heartbeat_seconds:
            self._unbroken_since = time.monotonic()
        self._beat_at, self._was_registered = started, True

    def leave(self) -> None:
        """Deletes the worker's row, and frees its domains."""
        with self._lock, transaction() as db:
            self._has_left = True
            workers.remove(db, self.worker_id)
            domains.free_domains_of(db, [self.worker_id])
