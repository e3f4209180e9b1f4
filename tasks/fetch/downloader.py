"""Sends the requests of one fetch process: a pool of threads, fed by the gate that is ready first."""

import heapq
import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from crawlyard.crawling.http.client import AskAgainError
from crawlyard.crawling.records import Fault, Job, Result
from crawlyard.frontier.leases import UNCLAIMED_SECONDS, ClaimedSite, DueSite
from crawlyard.models.config import CrawlConfig

from .result_buffer import ResultBuffer
from .slots import CrawlQueue, DomainSlot

MAX_GATES = 2000
LONGEST_WAIT = 5  # beyond this, URLs wait in the frontier
GATE_LINGER = 2
LANE_LINGER = 10


@dataclass
class Needs:
    room: float  # threads to spare for further domains
    crawls: set[int] = field(default_factory=set)  # those with work here
    domains: list[int] = field(default_factory=list)  # those that may want URLs
    full_sites: list[int] = field(default_factory=list)


class Downloader:
    def __init__(self, threads: int, buffer: ResultBuffer, may_send: Callable[[], bool]) -> None:
        self.running_low = threading.Event()
        self._max_threads, self._buffer, self._may_send = threads, buffer, may_send
        self._lock = threading.Lock()
        # One thread watches the clock, and the others sleep until it leaves with a job.
        self._clock, self._bench = threading.Condition(self._lock), threading.Condition(self._lock)
        self._clock_is_watched = False
        self._threads = self._benched = self._summoned = 0
        self._gates: dict[int, DomainSlot] = {}
        self._schedule: list[tuple[float, int, DomainSlot]] = []
        self._order = itertools.count()
        self._in_flight: dict[int, Job] = {}
        self._met_stale_connection: set[int] = set()
        self._jobs_by_crawl: Counter[int] = Counter()
        self._jobs_by_lease: Counter[int] = Counter()

    @property
    def gate_count(self) -> int:
        return len(self._gates)

    @property
    def in_flight(self) -> int:
        return len(self._in_flight)

    def lease_ids(self) -> set[int]:
        with self._lock:
            return set(self._jobs_by_lease) | self._buffer.lease_ids()

    def add(self, config: CrawlConfig, sites: list[ClaimedSite]) -> None:
        now = time.monotonic()
        with self._lock:
            for site in sites:
                self._jobs_by_crawl[config.crawl_id] += len(site.jobs)
                self._jobs_by_lease.update(job.lease_id for job in site.jobs)
            for site in sites:
                if not site.is_ours:
                    for job in site.jobs:
                        self._hand_on(Result(job))
                    continue
                gate = self._gates.get(site.domain_id) or self._gates.setdefault(site.domain_id, DomainSlot(site, now))
                lane = gate.lanes.get(config.crawl_id) or gate.lanes.setdefault(
                    config.crawl_id, CrawlQueue(site, config, now)
                )
                lane.adopt(config)
                lane.crawl_delay, lane.awaits_until, lane.active_at = site.crawl_delay, 0, now
                for job in site.jobs:
                    if job.cached and job.cached.is_fresh:
                        self._hand_on(Result(job, is_reused=True))
                    else:
                        lane.jobs.append(job)
                gate.update_limits()
                self._spare_failing_domain(lane)
                self._reschedule(gate, now)
            self._summon()

    def _hand_on(self, result: Result) -> None:
        job = result.job
        for counts, key in ((self._jobs_by_crawl, job.crawl_id), (self._jobs_by_lease, job.lease_id)):
            counts[key] -= 1
            if not counts[key]:
                del counts[key]
        self._buffer.add(result, is_last=job.crawl_id not in self._jobs_by_crawl)

    def _hand_back(self, lane: CrawlQueue) -> None:
        while lane.jobs:
            self._hand_on(Result(lane.jobs.popleft()))

    def _spare_failing_domain(self, lane: CrawlQueue) -> None:
        if lane.health.is_probing:
            is_dead = lane.health.is_dead(lane.config.options.max_retries)
            for job in [job for job in lane.jobs if is_dead or not job.is_probe]:
                lane.jobs.remove(job)
                self._hand_on(Result(job, fault=Fault.DOMAIN_DOWN if is_dead else None))

    def _reschedule(self, gate: DomainSlot, now: float) -> None:
        at = gate.ready_at(now, threads_are_scarce=2 * len(self._in_flight) > self._max_threads)
        if at is not None and (gate.scheduled_at is None or max(at, now) < gate.scheduled_at):
            gate.scheduled_at = max(at, now)  # never earlier, so that gates that are always ready take turns
            heapq.heappush(self._schedule, (gate.scheduled_at, next(self._order), gate))

    def _summon(self) -> None:
        """Make sure that some thread looks at the schedule."""
        if self._clock_is_watched:
            self._clock.notify()
        elif self._summoned or not self._schedule:
            return
        elif self._benched:
            self._benched, self._summoned = self._benched - 1, 1
            self._bench.notify()
        elif self._threads < self._max_threads:
            self._threads, self._summoned = self._threads + 1, 1
            threading.Thread(target=self._serve, name="request", daemon=True).start()

    def _serve(self) -> None:
        with self._lock:
            self._summoned = 0
            gate, lane, job = self._next_job()
        while True:
            try:
                result = lane.client.fetch(
                    job,
                    may_be_stale=job.url_id not in self._met_stale_connection,
                    turn=gate.turn() if gate.gap else None,
                )
            except AskAgainError:
                result = None
            with self._lock:
                self._finish(gate, lane, job, result)
                result = None  # or an idle thread would keep its body alive
                gate, lane, job = self._next_job()

    def _next_job(self) -> tuple[DomainSlot, CrawlQueue, Job]:
        while True:
            now = time.monotonic()
            wait = self._schedule[0][0] - now if self._schedule else None
            if wait is not None and wait <= 0:
                if self._buffer.is_full or not self._may_send():
                    wait = 0.05
                elif gate := self._pop_ready_gate(now):
                    lane, job = gate.take(now)
                    self._in_flight[id(job)] = job
                    self._reschedule(gate, now)
                    if self._schedule:
                        self._summon()
                    if len(lane.jobs) == gate.lease_size(lane, lane.config) // 2:
                        self.running_low.set()
                    return gate, lane, job
                else:
                    continue
            if self._clock_is_watched:
                if wait is not None:
                    self._clock.notify()
                self._benched += 1
                self._bench.wait()
                self._summoned = 0
            else:
                self._clock_is_watched = True
                self._clock.wait(wait)
                self._clock_is_watched = False

    def _pop_ready_gate(self, now: float) -> DomainSlot | None:
        at, _, gate = heapq.heappop(self._schedule)
        if at != gate.scheduled_at:
            return None
        gate.scheduled_at = None
        ready_at = gate.ready_at(now, threads_are_scarce=False)
        if ready_at is not None and ready_at <= now:
            return gate
        self._reschedule(gate, now)
        return None

    def _finish(self, gate: DomainSlot, lane: CrawlQueue, job: Job, result: Result | None) -> None:
        now = time.monotonic()
        gate.leave(lane, now)
        if self._in_flight.pop(id(job), None) is None:
            return
        if result is None:
            self._met_stale_connection.add(job.url_id)
            lane.jobs.appendleft(job)
        else:
            self._met_stale_connection.discard(job.url_id)
            gate.learn(lane, result, now)
            self._hand_on(result)
            self._spare_failing_domain(lane)
        self._reschedule(gate, now)

    def survey(self, configs: dict[int, CrawlConfig]) -> Needs:
        """Hands back what cannot be sent soon, and says where URLs are wanted. `configs` are the running crawls."""
        now, needs = time.monotonic(), Needs(self._max_threads)
        with self._lock:
            for gate in self._gates.values():
                full = 0
                for crawl_id, lane in gate.lanes.items():
                    if (config := configs.get(crawl_id)) and config.version > lane.config.version:
                        lane.adopt(config)
                        gate.update_limits()
                        self._hand_back(lane)  # the new rules may not admit them
                    if not config or max(gate.next_send, lane.health.held_until) > now + LONGEST_WAIT:
                        self._hand_back(lane)
                    if config and not gate.wants_more(lane, now):
                        needs.full_sites.append(lane.site_id)
                        full += 1
                if full < len(configs) and gate.next_send < now + LONGEST_WAIT:
                    needs.domains.append(gate.domain_id)
                needs.room -= gate.demand
            needs.crawls = set(self._jobs_by_crawl)
            if len(self._gates) >= MAX_GATES:
                needs.room = 0
        return needs

    def room(self) -> float:
        with self._lock:
            return self._max_threads - sum(gate.demand for gate in self._gates.values())

    def size_lease(self, site: DueSite, config: CrawlConfig) -> None:
        """Sets how many URLs a site of ours should get, and whether they are probes."""
        with self._lock:
            if gate := self._gates.get(site.domain_id):
                if lane := gate.lanes.get(site.crawl_id):
                    site.failures = lane.health.failures
                site.wanted = gate.lease_size(lane, config)

    def expect(self, site: DueSite) -> None:
        with self._lock:
            if (gate := self._gates.get(site.domain_id)) and (lane := gate.lanes.get(site.crawl_id)):
                lane.awaits_until = time.monotonic() + UNCLAIMED_SECONDS

    def save_state(self, running: set[int]) -> tuple[list[dict[str, Any]], list[dict[str, Any]], list[int]]:
        """Closes what is idle. Returns the domains and the sites that have changed, and the domains still open."""
        now, domains, sites = time.monotonic(), [], []
        with self._lock:
            for gate in list(self._gates.values()):
                lanes = list(gate.lanes.items())
                is_over = all(
                    lane.is_idle(now) and (crawl_id not in running or now - lane.active_at > GATE_LINGER)
                    for crawl_id, lane in lanes
                )
                if gate.is_dirty or is_over:
                    domains.append(gate.record(now))
                    gate.is_dirty = False
                for crawl_id, lane in lanes:
                    if lane.saved != lane.fingerprint():
                        sites.append(lane.record(now))
                        lane.saved = lane.fingerprint()
                    has_left = crawl_id not in running or now - lane.active_at > LANE_LINGER + lane.delay
                    if is_over or (has_left and lane.is_idle(now)):
                        gate.lanes.pop(crawl_id).client.close()
                        gate.update_limits()
                if is_over:
                    del self._gates[gate.domain_id]
            return domains, sites, list(self._gates)

    def abandon(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Hands every job back, those in flight too, and closes every gate."""
        now = time.monotonic()
        with self._lock:
            gates, self._gates = list(self._gates.values()), {}
            lanes = [lane for gate in gates for lane in gate.lanes.values()]
            for lane in lanes:
                self._hand_back(lane)
            while self._in_flight:
                self._hand_on(Result(self._in_flight.popitem()[1]))
            return [gate.record(now) for gate in gates], [lane.record(now) for lane in lanes]
