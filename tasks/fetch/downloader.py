"""Sends the requests of one fetch process: a pool of threads, fed by the domain slot that is ready first."""

import heapq
import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from crawlyard.crawling.http.client import AskAgainError
from crawlyard.crawling.records import Fault, Job, Result
from crawlyard.frontier.domains import OFFER_SECONDS, CrawlDomainState, DomainState, DueDomain
from crawlyard.frontier.leases import ClaimedLease
from crawlyard.models.config import CrawlConfig

from .result_buffer import ResultBuffer
from .slots import CrawlQueue, DomainSlot

MAX_SLOTS = 2000
LONGEST_WAIT = 5  # beyond this, URLs wait in the frontier
IDLE_SLOT_SECONDS = 2
IDLE_QUEUE_SECONDS = 10


@dataclass
class Demand:
    """Where the downloader could use more URLs."""

    spare_threads: float
    busy_crawl_ids: set[int] = field(default_factory=set)  # the crawls that have work here
    domain_ids: list[int] = field(default_factory=list)  # the domains that may want URLs
    full_site_ids: list[int] = field(default_factory=list)  # but not for these crawls


@dataclass
class Snapshot:
    """The state that has changed since it was last saved, and the domains that are still in use."""

    domains: list[DomainState] = field(default_factory=list)
    crawl_domains: list[CrawlDomainState] = field(default_factory=list)
    kept_domain_ids: list[int] = field(default_factory=list)


class Downloader:
    """Takes leased jobs, sends each when its domain slot allows, and puts the results into a buffer."""

    def __init__(self, threads: int, buffer: ResultBuffer, may_send: Callable[[], bool]) -> None:
        self.running_low = threading.Event()
        self._max_threads, self._buffer, self._may_send = threads, buffer, may_send
        self._lock = threading.Lock()
        # One idle thread waits on the timer for the next ready slot. The others sleep until it leaves with a job.
        self._timer, self._idle = threading.Condition(self._lock), threading.Condition(self._lock)
        self._has_timer_thread = self._is_waking = False
        self._threads = self._idle_threads = 0
        self._slots: dict[int, DomainSlot] = {}
        self._schedule: list[tuple[float, int, DomainSlot]] = []  # a heap, by when each slot is ready
        self._order = itertools.count()
        self._in_flight: dict[int, Job] = {}
        self._met_stale_connection: set[int] = set()
        self._jobs_by_crawl: Counter[int] = Counter()
        self._jobs_by_lease: Counter[int] = Counter()

    @property
    def slot_count(self) -> int:
        return len(self._slots)

    @property
    def in_flight(self) -> int:
        return len(self._in_flight)

    def lease_ids(self) -> set[int]:
        """Returns the leases that have jobs or results here, for the heartbeat to renew."""
        with self._lock:
            return set(self._jobs_by_lease) | self._buffer.lease_ids()

    def add(self, lease: ClaimedLease) -> None:
        """Queues a lease's jobs. Those of a domain that another process owns are handed back untried."""
        now, config = time.monotonic(), lease.config
        with self._lock:
            for _, jobs in lease.jobs:
                self._jobs_by_crawl[config.crawl_id] += len(jobs)
                self._jobs_by_lease.update(job.lease_id for job in jobs)
            for domain, jobs in lease.jobs:
                if not domain.is_ours:
                    for job in jobs:
                        self._deliver(Result(job))
                    continue
                if not (slot := self._slots.get(domain.domain_id)):
                    slot = self._slots[domain.domain_id] = DomainSlot(domain, now)
                if not (queue := slot.queues.get(config.crawl_id)):
                    queue = slot.queues[config.crawl_id] = CrawlQueue(domain, config, now)
                queue.update_config(config)
                queue.crawl_delay, queue.expects_lease_until, queue.active_at = domain.crawl_delay, 0, now
                for job in jobs:
                    if job.cached and job.cached.is_fresh:
                        self._deliver(Result(job, is_reused=True))
                    else:
                        queue.jobs.append(job)
                slot.update_limits()
                self._apply_circuit_breaker(queue)
                self._reschedule(slot, now)
            self._wake_a_thread()

    def _deliver(self, result: Result) -> None:
        job = result.job
        for counts, key in ((self._jobs_by_crawl, job.crawl_id), (self._jobs_by_lease, job.lease_id)):
            counts[key] -= 1
            if not counts[key]:
                del counts[key]
        self._buffer.add(result, is_last=job.crawl_id not in self._jobs_by_crawl)

    def _hand_back(self, queue: CrawlQueue) -> None:
        """Delivers the queue's jobs untried, which returns them to the frontier."""
        while queue.jobs:
            self._deliver(Result(queue.jobs.popleft()))

    def _apply_circuit_breaker(self, queue: CrawlQueue) -> None:
        """Leaves a failing domain only its probes, and a dead one nothing."""
        if queue.breaker.is_probing:
            is_dead = queue.breaker.is_dead(queue.config.options.max_retries)
            for job in [job for job in queue.jobs if is_dead or not job.is_probe]:
                queue.jobs.remove(job)
                self._deliver(Result(job, fault=Fault.DOMAIN_DOWN if is_dead else None))

    def _reschedule(self, slot: DomainSlot, now: float) -> None:
        at = slot.ready_at(now, threads_are_scarce=2 * len(self._in_flight) > self._max_threads)
        if at is not None and (slot.scheduled_at is None or max(at, now) < slot.scheduled_at):
            slot.scheduled_at = max(at, now)  # never earlier, so that slots that are always ready take turns
            heapq.heappush(self._schedule, (slot.scheduled_at, next(self._order), slot))

    def _wake_a_thread(self) -> None:
        """Makes sure that some thread looks at the schedule, and starts one if none is idle."""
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
        """Runs in each thread of the pool."""
        with self._lock:
            self._is_waking = False
            slot, queue, job = self._next_job()
        while True:
            may_be_stale = job.url_id not in self._met_stale_connection
            try:
                result = queue.client.fetch(job, may_be_stale=may_be_stale, turn=slot.turn() if slot.gap else None)
            except AskAgainError:
                result = None
            with self._lock:
                self._finish(slot, queue, job, result)
                result = None  # or an idle thread would keep its body alive
                slot, queue, job = self._next_job()

    def _next_job(self) -> tuple[DomainSlot, CrawlQueue, Job]:
        """Waits until a slot is ready, and takes its next job."""
        while True:
            now = time.monotonic()
            wait = self._schedule[0][0] - now if self._schedule else None
            if wait is None or wait > 0:
                self._sleep(wait)
            elif self._buffer.is_full or not self._may_send():
                self._sleep(0.05)
            elif slot := self._pop_ready_slot(now):
                queue, job = slot.start_request(now)
                self._in_flight[id(job)] = job
                self._reschedule(slot, now)
                if self._schedule:
                    self._wake_a_thread()
                if len(queue.jobs) == slot.lease_size(queue, queue.config) // 2:
                    self.running_low.set()
                return slot, queue, job

    def _sleep(self, seconds: float | None) -> None:
        """Waits on the timer or, if another thread does, until woken."""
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
        if at != slot.scheduled_at:  # an entry that a later call to _reschedule replaced
            return None
        slot.scheduled_at = None
        ready_at = slot.ready_at(now)
        if ready_at is not None and ready_at <= now:
            return slot
        self._reschedule(slot, now)
        return None

    def _finish(self, slot: DomainSlot, queue: CrawlQueue, job: Job, result: Result | None) -> None:
        """Ends a request. With no result, the job is sent once more."""
        now = time.monotonic()
        slot.end_request(queue, now)
        if self._in_flight.pop(id(job), None) is None:  # abandoned meanwhile
            return
        if result is None:
            self._met_stale_connection.add(job.url_id)
            queue.jobs.appendleft(job)
        else:
            self._met_stale_connection.discard(job.url_id)
            slot.record_result(queue, result, now)
            self._deliver(result)
            self._apply_circuit_breaker(queue)
        self._reschedule(slot, now)

    def update_crawls(self, running: dict[int, CrawlConfig]) -> None:
        """Takes the running crawls' configs, and hands back the jobs that must not or cannot be sent soon."""
        now = time.monotonic()
        with self._lock:
            for slot in self._slots.values():
                for crawl_id, queue in slot.queues.items():
                    config = running.get(crawl_id)
                    if config and queue.update_config(config):
                        slot.update_limits()
                        self._hand_back(queue)  # the new options may not admit them
                    if not config or max(slot.next_send, queue.breaker.held_until) > now + LONGEST_WAIT:
                        self._hand_back(queue)

    def demand(self, crawl_ids: set[int]) -> Demand:
        """Says where these crawls could use more URLs."""
        now = time.monotonic()
        with self._lock:
            demand = Demand(self._spare_threads(), set(self._jobs_by_crawl))
            for slot in self._slots.values():
                queues = [queue for crawl_id, queue in slot.queues.items() if crawl_id in crawl_ids]
                full = [queue.site_id for queue in queues if not slot.wants_more(queue, now)]
                demand.full_site_ids += full
                if len(full) < len(crawl_ids) and slot.next_send < now + LONGEST_WAIT:
                    demand.domain_ids.append(slot.domain_id)
            return demand

    @property
    def is_full(self) -> bool:
        """Whether it has no room for more domains."""
        with self._lock:
            return self._spare_threads() <= 0

    def _spare_threads(self) -> float:
        if len(self._slots) >= MAX_SLOTS:
            return 0
        return self._max_threads - sum(slot.busy_threads for slot in self._slots.values())

    def size_lease(self, domain: DueDomain, config: CrawlConfig) -> None:
        """Sets how many URLs a domain of ours should get, and whether they are probes."""
        with self._lock:
            if slot := self._slots.get(domain.domain_id):
                if queue := slot.queues.get(domain.crawl_id):
                    domain.failures = queue.breaker.failures
                domain.wanted = slot.lease_size(queue, config)

    def expect_lease(self, domain: DueDomain) -> None:
        """Notes that a lease is on its way, so that the domain is neither leased again nor closed meanwhile."""
        with self._lock:
            if (slot := self._slots.get(domain.domain_id)) and (queue := slot.queues.get(domain.crawl_id)):
                queue.expects_lease_until = time.monotonic() + OFFER_SECONDS

    def close_idle(self, running: set[int]) -> Snapshot:
        """Closes the idle queues and slots, and returns what is to be saved. `running` holds crawl ids."""
        now, snapshot = time.monotonic(), Snapshot()
        with self._lock:
            for slot in list(self._slots.values()):
                queues = list(slot.queues.items())
                is_over = all(
                    queue.is_idle(now) and (crawl_id not in running or now - queue.active_at > IDLE_SLOT_SECONDS)
                    for crawl_id, queue in queues
                )
                if slot.has_changed or is_over:
                    snapshot.domains.append(slot.state(now))
                    slot.has_changed = False
                for crawl_id, queue in queues:
                    if state := queue.unsaved_state(now):
                        snapshot.crawl_domains.append(state)
                    has_left = crawl_id not in running or now - queue.active_at > IDLE_QUEUE_SECONDS + queue.delay
                    if is_over or (has_left and queue.is_idle(now)):
                        slot.queues.pop(crawl_id).client.close()
                        slot.update_limits()
                if is_over:
                    del self._slots[slot.domain_id]
            snapshot.kept_domain_ids = list(self._slots)
        return snapshot

    def abandon(self) -> Snapshot:
        """Hands every job back, those in flight too, and closes every slot."""
        now = time.monotonic()
        with self._lock:
            slots, self._slots = list(self._slots.values()), {}
            queues = [queue for slot in slots for queue in slot.queues.values()]
            for queue in queues:
                self._hand_back(queue)
            while self._in_flight:
                self._deliver(Result(self._in_flight.popitem()[1]))
            unsaved = [state for queue in queues if (state := queue.unsaved_state(now))]
            return Snapshot([slot.state(now) for slot in slots], unsaved)
