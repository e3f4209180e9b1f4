"""Runs the background jobs of a store worker: the outbox and the schedules."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from crawlyard.frontier.outbox import DELIVERIES, FOLLOW_UPS, crawls_with_due_entries
from crawlyard.models.database import transaction, value, values
from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.logs import log
from crawlyard.services.secrets import encrypt_clear_secrets
from crawlyard.tasks.outages import is_outage, keep_running, retry_on_outage

POLL_SECONDS = 3
TIME_SLICE_SECONDS = 5  # After this, a crawl with many outbox entries gives up its thread to other crawls.
COOLDOWN_SECONDS = 60  # before a failed job is retried
AUDIT_PATIENCE_SECONDS = 120
# How many jobs of each kind a process runs at once. Deliveries mostly wait; the others use database connections.
MAX_THREADS = {"on_pages": 16, "webhook": 16, "wrap_up": 3, "audit": 1, "schedule": 3}

_DUE_SCHEDULES = """
    SELECT id FROM schedules s WHERE next_at <= now()
    AND NOT EXISTS (SELECT FROM crawls WHERE schedule_id = s.id AND state IN ('running', 'paused')) ORDER BY next_at"""

batch_stored = threading.Event()  # set by the store stage, because storing a batch may add outbox entries


class JobThreads:
    """Runs a limited number of jobs of one kind at once, and at most one for each crawl or schedule.

    It uses daemon threads. A `ThreadPoolExecutor` would delay the worker's exit until a long audit has finished.
    """

    def __init__(self, kind: str, job: Callable[[int], object]) -> None:
        self._kind, self._job = kind, job
        self._lock = threading.Lock()
        self._running: set[int] = set()
        self._waiting: dict[int, None] = {}  # an ordered set
        self._cooldown_until: dict[int, float] = {}

    def add(self, ids: Iterable[int]) -> None:
        """Queues the job for each id, unless it is running, waiting or has failed recently. It does not block."""
        with self._lock:
            now = time.monotonic()
            self._cooldown_until = {key: until for key, until in self._cooldown_until.items() if until > now}
            self._waiting |= {key: None for key in ids if key not in self._running and key not in self._cooldown_until}
            while self._waiting and len(self._running) < MAX_THREADS[self._kind]:
                key = next(iter(self._waiting))
                threading.Thread(target=self._run, args=(key,), name=self._kind, daemon=True).start()
                del self._waiting[key]
                self._running.add(key)

    def _run(self, key: int) -> None:
        try:
            self._job(key)
        except Exception as error:
            # Messages from other libraries may quote options that contain secrets.
            cause = first_line(error) if is_outage(error) or isinstance(error, CrawlyardError) else type(error).__name__
            log.warning("a background job failed and will be retried", kind=self._kind, id=key, cause=cause)
            if not is_outage(error):
                with self._lock:
                    self._cooldown_until[key] = time.monotonic() + COOLDOWN_SECONDS
        finally:
            with self._lock:
                self._running.remove(key)
            self.add([])


class OutboxPoller:
    """Finds the crawls that have due outbox entries, and starts a thread for each crawl and kind."""

    def __init__(self) -> None:
        self._threads = {kind: JobThreads(kind, partial(_run_time_slice, kind)) for kind in (*DELIVERIES, *FOLLOW_UPS)}
        self._next_wrap_up = 0.0
        self._last_idle = time.monotonic()

    def step(self) -> None:
        if batch_stored.wait(POLL_SECONDS):
            time.sleep(0.2)  # avoids polling after every batch of a busy crawl
        batch_stored.clear()
        self.start_due()

    def start_due(self) -> None:
        kinds = list(DELIVERIES)
        if time.monotonic() >= self._next_wrap_up:  # Not urgent: a command that waits for a crawl also ranks it.
            self._next_wrap_up = time.monotonic() + POLL_SECONDS
            kinds += ["wrap_up", "audit"] if self._is_time_for_audits() else ["wrap_up"]
        for kind, crawl_id in crawls_with_due_entries(kinds):
            self._threads[kind].add([crawl_id])

    def _is_time_for_audits(self) -> bool:
        """Checks whether to start audits. They slow crawls down, so they wait a while for running crawls to end."""
        with transaction() as db:
            is_idle = not value(db, "SELECT EXISTS (SELECT FROM crawls WHERE state = 'running')")
        if is_idle:
            self._last_idle = time.monotonic()
        return is_idle or time.monotonic() - self._last_idle > AUDIT_PATIENCE_SECONDS


def start_jobs() -> None:
    threading.Thread(target=retry_on_outage, args=(encrypt_clear_secrets,), name="encrypt", daemon=True).start()
    keep_running("outbox", OutboxPoller().step)
    schedules = JobThreads("schedule", fire_schedule)

    def poll_schedules() -> None:
        time.sleep(POLL_SECONDS)
        schedules.add(due_schedules())

    keep_running("schedules", poll_schedules)


def _run_time_slice(kind: str, crawl_id: int) -> None:
    # Every worker imports this module, but few run jobs. SQLModel and the reports would cost each 1 s and 60 MB.
    from crawlyard.services.outbox.runner import run_due

    run_due([kind], crawl_id, TIME_SLICE_SECONDS)


def due_schedules() -> list[int]:
    with transaction() as db:
        return values(db, _DUE_SCHEDULES)


def fire_schedule(schedule_id: int) -> None:
    from crawlyard.services.schedules import fire_due_schedule  # It is as costly as the import above.

    if crawl_id := fire_due_schedule(schedule_id):
        log.info("a scheduled crawl started", crawl=crawl_id)
