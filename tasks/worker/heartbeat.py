"""Periodically renews a worker's row in `workers` and the leases that it holds."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from crawlyard.frontier import domains, leases, workers
from crawlyard.models.database import transaction
from crawlyard.runtime.disk import disk_trouble
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.tasks.outages import TASK_SECONDS, retry_on_outage

TROUBLE_SECONDS = 5  # A reported problem expires after this time unless it is reported again.


class Heartbeat:
    """The heartbeat for one queue of one process."""

    def __init__(self, worker_id: str, queue: str, concurrency: int) -> None:
        self.worker_id, self._queue, self._concurrency = worker_id, queue, concurrency
        self.waiting_leases: Callable[[], Iterable[int]] = tuple  # leases to renew although no task is running
        self.on_expiry: Callable[[], object] = tuple
        self.is_low_on_disk = False
        self._trouble: tuple[str | None, float] = (None, 0)  # the message, and when it expires
        self._held: dict[object, tuple[int, float]] = {}  # a lease id, and when to stop renewing it
        self._lock = threading.Lock()
        self._beat_at = self._connected_since = float("-inf")
        self._was_registered = self._is_unregistered = False

    @property
    def is_current(self) -> bool:
        """Whether the last beat is recent enough that this worker cannot have expired and lost its domains."""
        return time.monotonic() - self._beat_at < 0.6 * settings().lease_seconds

    @property
    def connected_seconds(self) -> float:
        """How long the database has been reachable without interruption."""
        now = time.monotonic()
        return now - self._connected_since if now - self._beat_at < 2 * settings().heartbeat_seconds else 0

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def is_stuck(self) -> bool:
        """Whether tasks are running, and all are past their time limit."""
        limits = [until for _, until in self._held.copy().values()]
        return bool(limits) and max(limits) < time.monotonic()

    @contextmanager
    def holding(self, lease_id: int, seconds: float = TASK_SECONDS) -> Iterator[None]:
        """Renews a lease until the block ends, or for at most `seconds`.

        This acts as the task's time limit. A thread cannot be killed, but its URLs can go to another worker.
        """
        self._held[token := object()] = lease_id, time.monotonic() + seconds
        try:
            yield
        finally:
            del self._held[token]

    def renew_now(self, lease_id: int) -> None:
        """Renews the lease of a task that is about to be retried later."""

        def renew() -> None:
            with transaction() as db:
                leases.renew(db, [lease_id], settings().lease_seconds)

        retry_on_outage(renew)

    def report_trouble(self, message: str) -> None:
        """Records why this worker cannot do its job, for `crawlyard status` and `crawlyard doctor` to show."""
        self._trouble = message, time.monotonic() + TROUBLE_SECONDS

    def beat(self) -> None:
        """Renews the worker's row and its leases."""
        started, seconds = time.monotonic(), settings().lease_seconds
        lease_ids = {*self.waiting_leases(), *(lease for lease, until in self._held.copy().values() if until > started)}
        trouble = disk_trouble()
        self.is_low_on_disk = trouble is not None
        if self._trouble[1] > started:
            trouble = self._trouble[0]
        with self._lock:
            if self._is_unregistered:
                return
            with transaction() as db:
                if not workers.renew(db, self.worker_id, seconds, trouble):
                    if self._was_registered:
                        log.warning("this worker missed its heartbeats and was removed, so it is registering again")
                        self.on_expiry()
                    workers.register(db, self.worker_id, self._queue, self._concurrency, seconds)
                leases.renew(db, lease_ids, seconds)
        if time.monotonic() - self._beat_at > 2 * settings().heartbeat_seconds:
            self._connected_since = time.monotonic()
        self._beat_at, self._was_registered = started, True

    def step(self) -> None:
        due_in = self._beat_at + settings().heartbeat_seconds - time.monotonic()
        time.sleep(1 if self._is_unregistered else max(0, due_in))
        self.beat()

    def unregister(self) -> None:
        """Deletes the worker's row, and releases its domains."""
        with self._lock, transaction() as db:
            self._is_unregistered = True
            workers.remove(db, self.worker_id)
            domains.release_orphans(db)
