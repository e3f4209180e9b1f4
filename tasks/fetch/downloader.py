"""Sends the requests of one fetch process: a pool of threads, fed by the domain slot that is ready first."""

import heapq
import itertools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from crawlyard.crawling.http.client import AskAgainError
from crawlyard.crawling.policy.retries import MAX_REDELIVERIES
from crawlyard.crawling.records import Fault, Job, Result
from crawlyard.frontier.config import CrawlConfig
from crawlyard.frontier.domains import OFFER_SECONDS, DueDomain, Snapshot
from crawlyard.frontier.leases import ClaimedLease
from crawlyard.runtime.settings import settings

from .downloads import BATCH_BYTES, Download, PageSize
from .slots import LONGEST_WAIT, CrawlQueue, DomainSlot

MAX_SLOTS = 2000
BATCH_SECONDS = 8  # a lease's URLs that have not been sent by then go back to the frontier
STRAGGLER_SECONDS = 1  # how long a batch waits for its last answers
IDLE_SLOT_SECONDS = 2
IDLE_QUEUE_SECONDS = 10


@dataclass
class Demand:
    """Where the downloader could use more URLs."""

    spare_threads: float
    busy_crawl_ids: set[int] = field(default_factory=set)  # the crawls that have work here
    domain_ids: list[int] = field(default_factory=list)  # the domains that may want URLs
    full_site_ids: list[int] = field(default_factory=list)  # but not for these crawls


def _result_without_request(job: Job, config: CrawlConfig) -> Result | None:
    if config.secrets_problem:
        return config.result_without_secrets(job)
    if job.redeliveries >= MAX_REDELIVERIES:
        result = Result(job, sent_at=time.time())
        result.fail(Fault.UNDELIVERABLE, f"it was leased {job.redeliveries} times and never reached the database")
        return result
    return Result(job, is_reused=True) if job.cached and job.cached.is_fresh else None


class Downloader:
    """Takes leased jobs, sends each when its domain slot allows, and collects the results of each lease."""

    def __init__(self, threads: int, may_send: Callable[[], bool]) -> None:
        self.running_low = threading.Event()
        self._max_threads, self._may_send = threads, may_send
        self._lock = threading.Lock()
        # One idle thread waits on the timer for the next ready slot. The others sleep until it leaves with a job.
        self._timer, self._idle = threading.Condition(self._lock), threading.Condition(self._lock)
        self._has_timer_thread = self._is_waking = False
        self._threads = self._idle_threads = 0
        self._slots: dict[int, DomainSlot] = {}
        self._schedule: list[tuple[float, int, DomainSlot]] = []  # a heap, by when each slot is ready
        self._order = itertools.count()
        self._in_flight = 0
        self._met_stale_connection: set[int] = set()
        self._downloads: dict[int, Download] = {}  # by lease id
        self._resume_by: dict[int, float] = {}  # the leases that have jobs in flight and no task waiting for them
        self._page_sizes: defaultdict[int, PageSize] = defaultdict(PageSize)  # by crawl id

    @property
    def slot_count(self) -> int:
        return len(self._slots)

    @property
    def in_flight(self) -> int:
        return self._in_flight

    def add(self, lease: ClaimedLease) -> Download:
        """Queues a lease's jobs. Those of a domain that another process owns are handed back untried."""
        now, config = time.monotonic(), lease.config
        with self._lock:
            download = self._downloads[lease.id] = Download(lease.id, config, sum(len(jobs) for _, jobs in lease.jobs))
            for domain, jobs in lease.jobs:
                if not domain.is_ours:
                    for job in jobs:
                        download.add(Result(job))
                    continue
                if not (slot := self._slots.get(domain.domain_id)):
                    slot = self._slots[domain.domain_id] = DomainSlot(domain, now)
                if not (queue := slot.queues.get(config.crawl_id)):
                    queue = slot.queues[config.crawl_id] = CrawlQueue(domain, config, now)
                queue.update_config(config)
                queue.crawl_delay, queue.expects_lease_until, queue.active_at = domain.crawl_delay, 0, now
                queue.low_water = len(jobs) // 2
                for job in jobs:
                    if result := _result_without_request(job, config):
                        download.add(result)
                    elif job.role == "robots":
                        queue.jobs.appendleft(job)
                    else:
                        queue.jobs.append(job)
                slot.update_limits()
                self._apply_circuit_breaker(queue)
                self._reschedule(slot, now)
            if download.all_done.is_set():
                self.running_low.set()
            self._wake_a_thread()
        return download

    def wait_for_batch(self, download: Download) -> tuple[list[Result], list[Job]]:
        """Waits for a lease's results, but not long for the last few. Returns them, and the jobs still in flight.

        What has not been sent within BATCH_SECONDS is handed back. If jobs are in flight, `resume` must follow.
        """
        if not download.all_sent.wait(BATCH_SECONDS):
            with self._lock:
                self._hand_back_lease(download)
        download.has_results.wait(download.config.options.timeout + BATCH_SECONDS)
        download.all_done.wait(STRAGGLER_SECONDS)
        with self._lock:
            self._hand_back_lease(download)
            if download.in_flight:
                self._resume_by[download.lease_id] = time.monotonic() + settings().lease_seconds
            else:
                del self._downloads[download.lease_id]
            return download.take_results(), list(download.in_flight.values())

    def resume(self, lease_id: int) -> Download | None:
        """Returns the download that `wait_for_batch` left in flight. Only the first caller gets it."""
        with self._lock:
            return self._downloads[lease_id] if self._resume_by.pop(lease_id, None) else None

    def waiting_lease_ids(self) -> set[int]:
        """Returns the leases that wait for `resume`. One whose task has been lost is dropped, so that it expires."""
        now = time.monotonic()
        with self._lock:
            for lease_id, deadline in list(self._resume_by.items()):
                if deadline < now and not self._downloads[lease_id].in_flight:
                    del self._resume_by[lease_id], self._downloads[lease_id]
            return set(self._resume_by)

    def _deliver(self, result: Result) -> None:
        self._downloads[result.job.lease_id].add(result)

    def _hand_back_lease(self, download: Download) -> None:
        """Delivers a lease's unsent jobs untried, which returns them to the frontier."""
        if not download.unsent:
            return
        for slot in self._slots.values():
            if queue := slot.queues.get(download.config.crawl_id):
                jobs, queue.jobs = queue.jobs, deque()
                for job in jobs:
                    if job.lease_id == download.lease_id:
                        download.add(Result(job))
                    else:
                        queue.jobs.append(job)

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
        at = slot.ready_at(now, threads_are_scarce=2 * self._in_flight > self._max_threads)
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
                result = queue.fetch(job, may_be_stale=may_be_stale, next_turn=slot.next_turn)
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
            elif not self._may_send():
                self._sleep(0.05)
            elif slot := self._pop_ready_slot(now):
                queue, job = slot.start_request(now)
                self._in_flight += 1
                self._downloads[job.lease_id].start(job)
                self._reschedule(slot, now)
                if self._schedule:
                    self._wake_a_thread()
                if len(queue.jobs) == queue.low_water:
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
        now, download = time.monotonic(), self._downloads.get(job.lease_id)
        slot.end_request(queue, now)
        self._in_flight -= 1
        if download is None or job.url_id not in download.in_flight:  # abandoned meanwhile
            return
        if result is None:
            self._met_stale_connection.add(job.url_id)
            download.put_back(job)
            queue.jobs.appendleft(job)
        else:
            self._met_stale_connection.discard(job.url_id)
            slot.record_result(queue, result, now)
            self._page_sizes[job.crawl_id].note(result)
            download.add(result)
            if download.size > BATCH_BYTES:
                self._hand_back_lease(download)
            self._apply_circuit_breaker(queue)
        self._reschedule(slot, now)

    def update_crawls(self, running: dict[int, CrawlConfig]) -> None:
        """Takes the running crawls' configs, and hands back the jobs that must not or cannot be sent soon."""
        now = time.monotonic()
        with self._lock:
            for crawl_id in self._page_sizes.keys() - running.keys():
                del self._page_sizes[crawl_id]
            for slot in self._slots.values():
                for crawl_id, queue in slot.queues.items():
                    config = running.get(crawl_id)
                    if config and queue.update_config(config):
                        slot.update_limits()
                        self._hand_back(queue)  # the new options may not admit them
                    if not config or not slot.can_send_soon(now) or queue.breaker.held_until > now + LONGEST_WAIT:
                        self._hand_back(queue)

    def demand(self, crawl_ids: set[int]) -> Demand:
        """Says where these crawls could use more URLs."""
        now = time.monotonic()
        with self._lock:
            demand = Demand(self._spare_threads(), {each.config.crawl_id for each in self._downloads.values()})
            for slot in self._slots.values():
                queues = [queue for crawl_id, queue in slot.queues.items() if crawl_id in crawl_ids]
                full = [queue.crawl_domain_id for queue in queues if not slot.wants_more(queue, now)]
                demand.full_site_ids += full
                if len(full) < len(crawl_ids) and slot.can_send_soon(now):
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

    def room_for(self, crawl_id: int) -> tuple[int, int]:
        """Returns how many more of a crawl's URLs this process can hold, and how many one lease should have."""
        with self._lock:
            held = sum(each.open_urls for each in self._downloads.values() if each.config.crawl_id == crawl_id)
            return self._page_sizes[crawl_id].open_urls - held, self._page_sizes[crawl_id].batch_urls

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
                if slot.has_changed or is_over or slot.is_hanging(now):
                    snapshot.domains[slot.domain_id] = slot.state(now)
                    slot.has_changed = False
                for crawl_id, queue in queues:
                    if state := queue.unsaved_state(now):
                        snapshot.crawl_domains[queue.crawl_domain_id] = state
                    has_left = crawl_id not in running or now - queue.active_at > IDLE_QUEUE_SECONDS + queue.delay
                    if is_over or (has_left and queue.is_idle(now)):
                        slot.queues.pop(crawl_id).client.close()
                        slot.update_limits()
                if is_over:
                    del self._slots[slot.domain_id]
            snapshot.kept_domain_ids = set(self._slots)
        return snapshot

    def abandon(self) -> Snapshot:
        """Hands every job back, those in flight too, and closes every slot."""
        now = time.monotonic()
        with self._lock:
            slots, self._slots = list(self._slots.values()), {}
            queues = [queue for slot in slots for queue in slot.queues.values()]
            for queue in queues:
                self._hand_back(queue)
            for download in self._downloads.values():
                for job in list(download.in_flight.values()):
                    download.add(Result(job))
            unsaved = {queue.crawl_domain_id: state for queue in queues if (state := queue.unsaved_state(now))}
            return Snapshot({slot.domain_id: slot.state(now) for slot in slots}, unsaved)
