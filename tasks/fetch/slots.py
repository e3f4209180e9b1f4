"""A gate spaces all requests to one domain. Each crawl of the domain has a lane in it. Times are monotonic."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.policy.retries import ResponseClass, classify, retry_after_seconds
from crawlyard.crawling.policy.throttle import PROBES_PER_ROUND, CircuitBreaker, Throttle
from crawlyard.crawling.records import Job, Result
from crawlyard.frontier.leases import ClaimedSite
from crawlyard.models.config import CrawlConfig

LEASED_SECONDS = 3  # how much work a lane is given at a time
MAX_LEASED_URLS = 256
ASSUMED_LATENCY = 0.25


def urls_to_lease(delay: float, connections: int, latency: float = ASSUMED_LATENCY) -> int:
    return min(math.ceil(LEASED_SECONDS / max(delay, latency / connections, 1e-6)), MAX_LEASED_URLS)


def threads_needed(delay: float, connections: int, latency: float = ASSUMED_LATENCY) -> float:
    return min(connections, max(latency / delay, 0.1)) if delay else connections


class CrawlQueue:
    def __init__(self, site: ClaimedSite, config: CrawlConfig, now: float) -> None:
        self.site_id, self.config, self.crawl_delay = site.id, config, site.crawl_delay
        self.client = Client(config.options, config.seed_origins, Cookies(site.cookies))
        self.health = CircuitBreaker(site.failures, now + site.held_for)
        self.jobs: deque[Job] = deque()
        self.in_flight = 0
        self.active_at = now
        self.awaits_until = 0.0  # a lease is on its way
        self.saved = self.fingerprint()

    @property
    def delay(self) -> float:
        return max(self.config.options.delay, self.crawl_delay)

    def is_idle(self, now: float) -> bool:
        return not self.jobs and not self.in_flight and self.awaits_until < now

    def adopt(self, config: CrawlConfig) -> None:
        """The user has changed the crawl, perhaps to try a dead domain again."""
        if config.version > self.config.version:
            if (config.options, config.seed_origins) != (self.config.options, self.config.seed_origins):
                self.client = Client(config.options, config.seed_origins, self.client.cookies)
            self.config, self.health = config, CircuitBreaker()

    def fingerprint(self) -> tuple[int, float, int]:
        return self.health.failures, self.health.held_until, self.client.cookies.changes

    def record(self, now: float) -> dict[str, Any]:
        return {
            "id": self.site_id,
            "version": self.config.version,
            "failures": self.health.failures,
            "held_for": max(self.health.held_until - now, 0),
            "cookies": self.client.cookies.saved(),
        }


class DomainSlot:
    def __init__(self, site: ClaimedSite, now: float) -> None:
        self.domain_id = site.domain_id
        self.pace = Throttle(
            last_sent=now + min(site.last_request, 0),
            paused_until=now + site.next_request,
            throttle=site.throttle,
            latency=site.latency,
            refusals_in_a_row=site.refusals,
        )
        self.lanes: dict[int, CrawlQueue] = {}  # by crawl, in the order of their turns
        self.in_flight = 0
        self._wire, self._last_on_wire = threading.Lock(), self.pace.last_sent
        self.last_answered = now
        self.scheduled_at: float | None = None
        self.is_dirty = False
        self.delay, self.allowed_connections = 0.0, 1

    def update_limits(self) -> None:
        """The strictest crawl sets them."""
        if self.lanes:
            self.delay = max(lane.delay for lane in self.lanes.values())
            self.allowed_connections = min(lane.config.options.connections for lane in self.lanes.values())

    @property
    def gap(self) -> float:
        return max(self.delay, self.pace.throttle)

    @property
    def next_send(self) -> float:
        return self.pace.next_send(self.delay)

    def ready_at(self, now: float, *, threads_are_scarce: bool) -> float | None:
        """None if it has nothing to send, or must first see a request end."""
        if self.in_flight >= self.pace.connections(self.allowed_connections):
            return None
        if threads_are_scarce and self.in_flight and now - self.last_answered > 2:
            return None  # a domain that hangs must not take the threads that healthy ones need
        holds = [lane.health.held_until for lane in self.lanes.values() if lane.jobs]
        return max(self.next_send, min(holds)) if holds else None

    def take(self, now: float) -> tuple[CrawlQueue, Job]:
        lane = next(lane for lane in self.lanes.values() if lane.jobs and lane.health.held_until <= now)
        self.lanes[lane.config.crawl_id] = self.lanes.pop(lane.config.crawl_id)
        if not self.in_flight:
            self.last_answered = now
        self.in_flight += 1
        lane.in_flight += 1
        self.pace.last_sent = now
        return lane, lane.jobs.popleft()

    @contextmanager
    def turn(self) -> Iterator[float]:
        """The gap runs from when one request has been written to when the next begins to be."""
        started = time.monotonic()
        with self._wire:
            if (wait := self._last_on_wire + self.gap - time.monotonic()) > 0:
                time.sleep(wait)
            try:
                yield time.monotonic() - started
            finally:
                self._last_on_wire = self.pace.last_sent = time.monotonic()

    def leave(self, lane: CrawlQueue, now: float) -> None:
        self.in_flight -= 1
        lane.in_flight -= 1
        self.last_answered = lane.active_at = now
        self.is_dirty = True

    def learn(self, lane: CrawlQueue, result: Result, now: float) -> None:
        options, job, meaning = lane.config.options, result.job, classify(result)
        is_news = True
        if meaning is ResponseClass.RATE_LIMITED:
            is_news = self.pace.note_rate_limit(
                sent=now - result.seconds,
                now=now,
                retry_after=retry_after_seconds(result, time.time()),
                backoff=options.backoff,
                delay=self.delay,
                is_retry=job.is_retry,
            )
            patience = max(options.max_retries, 1)
            result.domain_is_serving = job.role != "robots" and self.pace.refusals_in_a_row <= patience
        else:
            self.pace.note_latency(result.seconds)
        if meaning in (ResponseClass.ANSWER, ResponseClass.PERMANENT):
            self.pace.note_served()
            lane.health.note_answer()
        elif is_news and (job.is_probe or not job.is_retry):  # a few URLs that fail again and again prove nothing
            lane.health.note_failure(
                is_probe=job.is_probe,
                is_rate_limited=meaning is ResponseClass.RATE_LIMITED and not result.domain_is_serving,
                now=now,
                backoff=options.backoff,
                max_retries=options.max_retries,
            )

    def lease_size(self, lane: CrawlQueue | None, config: CrawlConfig) -> int:
        if lane and lane.health.is_probing:
            return PROBES_PER_ROUND
        return urls_to_lease(max(self.gap, config.options.delay), self.allowed_connections, self.pace.latency)

    def wants_more(self, lane: CrawlQueue, now: float) -> bool:
        if lane.awaits_until > now or max(self.next_send, lane.health.held_until) > now + LEASED_SECONDS:
            return False
        if lane.health.is_probing:
            return not lane.jobs and not lane.in_flight
        return len(lane.jobs) <= self.lease_size(lane, lane.config) // 2

    @property
    def demand(self) -> float:
        """How many threads it keeps busy."""
        if not any(lane.jobs for lane in self.lanes.values()):
            return self.in_flight
        return max(self.in_flight, threads_needed(self.gap, self.allowed_connections, self.pace.latency))

    def hold(self, now: float) -> str:
        """What sets the pace, in one word."""
        if any(lane.health.is_probing for lane in self.lanes.values()):
            return "probing"
        if self.pace.refusals_in_a_row and self.pace.paused_until > now:
            return "paused"
        if self.pace.throttle > self.delay:
            return "throttled"
        if self.pace.latency / self.pace.connections(self.allowed_connections) > self.delay:
            return "slow" if self.pace.latency > 1 or self.pace.strain > 1 else "connections"
        return (
            "delay" if any(lane.config.options.delay == self.delay for lane in self.lanes.values()) else "crawl_delay"
        )

    def record(self, now: float) -> dict[str, Any]:
        return {
            "id": self.domain_id,
            "last_request": self.pace.last_sent - now,
            "next_request": self.next_send - now,
            "throttle": self.pace.throttle,
            "latency": self.pace.latency,
            "refusals": self.pace.refusals_in_a_row,
            "hold": self.hold(now),
        }
