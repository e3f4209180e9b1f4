"""Starts the background jobs that run beside the store stage: the outbox and the schedules."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from crawlyard.frontier.outbox import DELIVERIES, FOLLOW_UPS, crawls_with_due_entries
from crawlyard.models.database import transaction, value, values
from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.logs import log
from crawlyard.services.outbox import runner as outbox
from crawlyard.services.schedules import fire_due_schedule
from crawlyard.services.secrets import encrypt_clear_secrets
from crawlyard.tasks.outages import is_outage, keep_running, retry_on_outage

POLL_SECONDS = 3
TURN_SECONDS = 5  # after this, a crawl with many entries lets others have its thread
REST_SECONDS = 60  # before a job that is broken is tried again
AUDIT_PATIENCE_SECONDS = 120
# How many jobs of each kind one process runs at a time. Deliveries wait on the network; the others hold connections.
MAX_THREADS = {"on_pages": 16, "webhook": 16, "wrap_up": 3, "audit": 1, "schedule": 3}

_DUE_SCHEDULES = """
    SELECT id FROM schedules s WHERE next_at <= now()
    AND NOT EXISTS (SELECT FROM crawls WHERE schedule_id = s.id AND state IN ('running', 'paused')) ORDER BY next_at"""

has_stored = threading.Event()  # the store stage sets it, since a store may have added to the outbox


class JobThreads:
    """Runs jobs of one kind side by side: a bounded number, and at most one for each crawl or schedule."""

    def __init__(self, kind: str, job: Callable[[int], object]) -> None:
        self._kind, self._job = kind, job
        self._lock = threading.Lock()
        self._running: set[int] = set()
        self._waiting: dict[int, None] = {}  # first come, first served
        self._resting_until: dict[int, float] = {}

    def add(self, ids: Iterable[int]) -> None:
        """Has the job run for each id, unless it is running or waiting already. It does not wait."""
        with self._lock:
            now = time.monotonic()
            self._resting_until = {key: until for key, until in self._resting_until.items() if until > now}
            self._waiting |= {key: None for key in ids if key not in self._running and key not in self._resting_until}
            while self._waiting and len(self._running) < MAX_THREADS[self._kind]:
                key = next(iter(self._waiting))
                threading.Thread(target=self._run, args=(key,), name=self._kind, daemon=True).start()
                del self._waiting[key]
                self._running.add(key)

    def _run(self, key: int) -> None:
        try:
            self._job(key)
        except Exception as error:
            # Another library's message may quote options that hold a secret.
            cause = first_line(error) if is_outage(error) or isinstance(error, CrawlyardError) else type(error).__name__
            log.warning("a background job failed, and will be tried again", kind=self._kind, id=key, cause=cause)
            if not is_outage(error):
                with self._lock:
                    self._resting_until[key] = time.monotonic() + REST_SECONDS
        finally:
            with self._lock:
                self._running.remove(key)
            self.add([])


class OutboxPoller:
    """Finds the crawls that have outbox entries due, and gives each crawl and kind a thread."""

    def __init__(self) -> None:
        self._threads = {kind: JobThreads(kind, partial(_take_turn, kind)) for kind in (*DELIVERIES, *FOLLOW_UPS)}
        self._next_wrap_up = 0.0
        self._last_idle = time.monotonic()

    def step(self) -> None:
        if has_stored.wait(POLL_SECONDS):
            time.sleep(0.2)  # so that a busy crawl is not asked after every batch
        has_stored.clear()
        self.start_due()

    def start_due(self) -> None:
        kinds = list(DELIVERIES)
        if time.monotonic() >= self._next_wrap_up:  # no hurry: a command that waits for its crawl ranks it itself
            self._next_wrap_up = time.monotonic() + POLL_SECONDS
            kinds += ["wrap_up", "audit"] if self._is_time_for_audits() else ["wrap_up"]
        for kind, crawl_id in crawls_with_due_entries(kinds):
            self._threads[kind].add([crawl_id])

    def _is_time_for_audits(self) -> bool:
        """Tells whether no crawl is running, or audits have waited long enough. An audit would slow a crawl down."""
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


def _take_turn(kind: str, crawl_id: int) -> None:
    outbox.run_due([kind], crawl_id, TURN_SECONDS)


def due_schedules() -> list[int]:
    with transaction() as db:
        return values(db, _DUE_SCHEDULES)


def fire_schedule(schedule_id: int) -> None:
    if crawl_id := fire_due_schedule(schedule_id):
        log.info("a scheduled crawl starts", crawl=crawl_id)
