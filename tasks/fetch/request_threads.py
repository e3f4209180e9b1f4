"""The threads that send a fetch process's requests, each as soon as its domain's rate limit allows."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable

from crawlyard.crawling.http.client import AskAgainError
from crawlyard.crawling.login.session import NextTurn
from crawlyard.crawling.records import Job, Result

from .slots import CrawlQueue, DomainSlot


class RequestThreads:
    """A thread pool that takes jobs from whichever domain slot is ready first. Threads are started on demand.

    Callers must hold `lock`. It is also held during the callbacks `on_start` and `on_finish`. If `on_finish` receives
    None as the result, the request hit a stale connection and should be sent again.
    """

    def __init__(
        self,
        lock: threading.Lock,
        max_threads: int,
        may_send: Callable[[], bool],
        on_start: Callable[[CrawlQueue, Job], None],
        on_finish: Callable[[DomainSlot, CrawlQueue, Job, Result | None], None],
    ) -> None:
        self.in_flight = 0
        self._lock, self._max_threads, self._may_send = lock, max_threads, may_send
        self._on_start, self._on_finish = on_start, on_finish
        # One idle thread waits on the timer for the next ready slot. The others sleep until that thread takes a job.
        self._timer, self._idle = threading.Condition(lock), threading.Condition(lock)
        self._has_timer_thread = self._is_waking = False
        self._threads = self._idle_threads = 0
        self._schedule: list[tuple[float, int, DomainSlot]] = []  # a heap, ordered by when each slot is ready
        self._order = itertools.count()
        self._resent_url_ids: set[int] = set()  # A request is resent only once after a stale connection.

    def reschedule(self, slot: DomainSlot, now: float) -> None:
        """Schedules the slot's next request, unless it has none or is already scheduled earlier."""
        at = slot.ready_at(now, threads_are_scarce=2 * self.in_flight > self._max_threads)
        if at is not None and (slot.scheduled_at is None or max(at, now) < slot.scheduled_at):
            slot.scheduled_at = max(at, now)  # never in the past, so that slots that are always ready take turns
            heapq.heappush(self._schedule, (slot.scheduled_at, next(self._order), slot))

    def wake_one(self) -> None:
        """Makes sure that a thread checks the schedule, starting a new one if none is idle."""
        if self._has_timer_thread:
            self._timer.notify()
        elif self._is_waking or not self._schedule:
            return
        elif self._idle_threads:
            self._idle_threads, self._is_waking = self._idle_threads - 1, True
            self._idle.notify()
        elif self._threads < self._max_threads:
            self._threads, self._is_waking = self._threads + 1, True
            threading.Thread(target=self._send_requests, name="request", daemon=True).start()

    def _send_requests(self) -> None:
        with self._lock:
            self._is_waking = False
            slot, queue, job, next_turn = self._next_job()
        while True:
            try:
                result = queue.fetch(job, may_be_stale=job.url_id not in self._resent_url_ids, next_turn=next_turn)
                self._resent_url_ids.discard(job.url_id)
            except AskAgainError:
                result = None
                self._resent_url_ids.add(job.url_id)
            with self._lock:
                now = time.monotonic()
                slot.end_request(queue, now)
                self.in_flight -= 1
                self._on_finish(slot, queue, job, result)
                self.reschedule(slot, now)
                result = None  # Otherwise an idle thread would keep the response body in memory.
                slot, queue, job, next_turn = self._next_job()

    def _next_job(self) -> tuple[DomainSlot, CrawlQueue, Job, NextTurn]:
        """Waits until a slot is ready, and takes its next job."""
        while True:
            now = time.monotonic()
            wait = self._schedule[0][0] - now if self._schedule else None
            if wait is None or wait > 0:
                self._sleep(wait)
            elif not self._may_send():
                self._sleep(0.05)
            elif slot := self._pop_ready_slot(now):
                next_turn = slot.turns()
                queue, job = slot.start_request(now)
                self.in_flight += 1
                self._on_start(queue, job)
                self.reschedule(slot, now)
                if self._schedule:
                    self.wake_one()
                return slot, queue, job, next_turn

    def _sleep(self, seconds: float | None) -> None:
        """Waits until there may be a job. One thread waits for up to `seconds`, and the others until they are woken."""
        if self._has_timer_thread:
            if seconds is not None:
                self._timer.notify()
            self._idle_threads += 1
            self._idle.wait()
            self._is_waking = False
        else:
            self._has_timer_thread = True
            self._timer.wait(seconds)
            self._has_timer_thread = False

    def _pop_ready_slot(self, now: float) -> DomainSlot | None:
        at, _, slot = heapq.heappop(self._schedule)
        if at != slot.scheduled_at:  # A later call to `reschedule` replaced this entry.
            return None
        slot.scheduled_at = None
        ready_at = slot.ready_at(now)
        if ready_at is not None and ready_at <= now:
            return slot
        self.reschedule(slot, now)
        return None
