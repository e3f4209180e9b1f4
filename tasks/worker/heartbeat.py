"""Keeps a worker's row and its leases alive."""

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

TROUBLE_SECONDS = 5  # a report of trouble lapses unless it is made again


class Heartbeat:
    """Speaks for one queue of one process."""

    def __init__(self, worker_id: str, queue: str, concurrency: int) -> None:
        self.worker_id, self._queue, self._concurrency = worker_id, queue, concurrency
        self.more_leases: Callable[[], Iterable[int]] = tuple
        self.on_expiry: Callable[[], object] = tuple
        self.is_short_of_disk = False
        self._trouble: tuple[str | None, float] = (None, 0)  # and when it lapses
        self._held: dict[object, tuple[int, float]] = {}  # a lease's id, and until when it is renewed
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

    @property
    def is_stuck(self) -> bool:
        """Whether tasks are running, and all are past their time limit."""
        limits = [until for _, until in self._held.copy().values()]
        return bool(limits) and max(limits) < time.monotonic()

    @contextmanager
    def holding(self, lease_id: int, seconds: float = TASK_SECONDS) -> Iterator[None]:
        """Renews a lease until the block ends, or for at most `seconds`.

        That is a task's time limit. A thread cannot be killed, but its URLs can go to another worker.
        """
        self._held[token := object()] = lease_id, time.monotonic() + seconds
        try:
            yield
        finally:
            del self._held[token]

    def renew_now(self, lease_id: int) -> None:
        """Renews the lease of a task that is about to stand aside."""

        def renew() -> None:
            with transaction() as db:
                leases.renew(db, [lease_id], settings().lease_seconds)

        retry_on_outage(renew)

    def report_trouble(self, message: str) -> None:
        """Tells `status` and `doctor` why this worker cannot do its job."""
        self._trouble = message, time.monotonic() + TROUBLE_SECONDS

    def beat(self) -> None:
        """Renews the worker's row and its leases."""
        started, seconds = time.monotonic(), settings().lease_seconds
        lease_ids = {*self.more_leases(), *(lease for lease, until in self._held.copy().values() if until > started)}
        trouble = disk_trouble()
        self.is_short_of_disk = trouble is not None
        if self._trouble[1] > started:
            trouble = self._trouble[0]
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
        if time.monotonic() - self._beat_at > 2 * settings().heartbeat_seconds:
            self._unbroken_since = time.monotonic()
        self._beat_at, self._was_registered = started, True

    def step(self) -> None:
        """Waits until the next beat is due, and beats."""
        time.sleep(max(0, self._beat_at + settings().heartbeat_seconds - time.monotonic()) if not self._has_left else 1)
        self.beat()

    def leave(self) -> None:
        """Deletes the worker's row, and frees its domains."""
        with self._lock, transaction() as db:
            self._has_left = True
            workers.remove(db, self.worker_id)
            domains.free_orphans(db)
