"""Tracks the domains that a fetch process owns: which need more URLs, which to release, and what state to save."""

import threading
import time
from dataclasses import dataclass, field

from crawlyard.frontier.config import CrawlConfig
from crawlyard.frontier.domains import OFFER_SECONDS, ClaimedDomain, DueDomain, Snapshot

from .slots import CrawlQueue, DomainSlot

MAX_SLOTS = 2000
IDLE_SLOT_SECONDS = 2
IDLE_QUEUE_SECONDS = 10


@dataclass
class Demand:
    """The capacity that a fetch process has for more URLs."""

    spare_threads: float
    domain_ids: list[int] = field(default_factory=list)  # the domains that may need URLs
    full_crawl_domain_ids: list[int] = field(default_factory=list)  # the crawls that have enough for one of them


class OwnedDomains:
    """Holds a slot for each domain that this process owns. `lock` is the downloader's, and it guards the slots."""

    def __init__(self, lock: threading.Lock, max_threads: int) -> None:
        self._lock, self._max_threads = lock, max_threads
        self.slots: dict[int, DomainSlot] = {}  # by domain id

    def open_queue(self, domain: ClaimedDomain, config: CrawlConfig, now: float) -> tuple[DomainSlot, CrawlQueue]:
        """Returns the slot and queue for a leased domain, creating them if needed. The caller must hold the lock."""
        if not (slot := self.slots.get(domain.domain_id)):
            slot = self.slots[domain.domain_id] = DomainSlot(domain, now)
        if not (queue := slot.queues.get(config.crawl_id)):
            queue = slot.queues[config.crawl_id] = CrawlQueue(domain, config, now)
        queue.update_config(config)
        queue.crawl_delay, queue.expects_lease_until, queue.active_at = domain.crawl_delay, 0, now
        slot.update_limits()
        return slot, queue

    def demand(self, crawl_ids: set[int]) -> Demand:
        """Returns the spare threads, and the domains that could take more URLs from these crawls."""
        now = time.monotonic()
        with self._lock:
            demand = Demand(self._spare_threads())
            for slot in self.slots.values():
                queues = [queue for crawl_id, queue in slot.queues.items() if crawl_id in crawl_ids]
                full = [queue.crawl_domain_id for queue in queues if not slot.wants_more(queue, now)]
                demand.full_crawl_domain_ids += full
                if len(full) < len(crawl_ids) and slot.can_send_soon(now):
                    demand.domain_ids.append(slot.domain_id)
            return demand

    def seconds_of_work(self) -> float:
        """Returns the seconds until the first domain runs out of queued URLs."""
        now = time.monotonic()
        with self._lock:
            return min((slot.runs_out_at - now for slot in self.slots.values()), default=0)

    @property
    def is_full(self) -> bool:
        """Whether this process has no capacity for more domains."""
        with self._lock:
            return self._spare_threads() <= 0

    def _spare_threads(self) -> float:
        if len(self.slots) >= MAX_SLOTS:
            return 0
        return self._max_threads - sum(slot.busy_threads for slot in self.slots.values())

    def size_lease(self, domain: DueDomain, config: CrawlConfig) -> None:
        """Sets how many URLs to lease for an owned domain, and whether they are probes."""
        with self._lock:
            if slot := self.slots.get(domain.domain_id):
                if queue := slot.queues.get(domain.crawl_id):
                    domain.failures = queue.breaker.failures
                domain.wanted = slot.lease_size(queue, config)

    def expect_lease(self, domain: DueDomain) -> None:
        """Records that a lease was sent, so that the domain is not leased again or released before it arrives."""
        with self._lock:
            if (slot := self.slots.get(domain.domain_id)) and (queue := slot.queues.get(domain.crawl_id)):
                queue.expects_lease_until = time.monotonic() + OFFER_SECONDS

    def close_idle(self, running: set[int]) -> Snapshot:
        """Closes the idle queues and slots, and returns the state that needs saving. `running` holds crawl ids."""
        now, snapshot = time.monotonic(), Snapshot()
        with self._lock:
            for slot in list(self.slots.values()):
                queues = list(slot.queues.items())
                is_slot_idle = all(
                    queue.is_idle(now) and (crawl_id not in running or now - queue.active_at > IDLE_SLOT_SECONDS)
                    for crawl_id, queue in queues
                )
                if slot.has_changed or is_slot_idle or slot.is_hanging(now):
                    snapshot.domains[slot.domain_id] = slot.state(now)
                    slot.has_changed = False
                for crawl_id, queue in queues:
                    if state := queue.unsaved_state(now):
                        snapshot.crawl_domains[queue.crawl_domain_id] = state
                    is_unused = crawl_id not in running or now - queue.active_at > IDLE_QUEUE_SECONDS + queue.delay
                    if is_slot_idle or (is_unused and queue.is_idle(now)):
                        slot.queues.pop(crawl_id).client.close()
                        slot.update_limits()
                if is_slot_idle:
                    del self.slots[slot.domain_id]
            snapshot.kept_domain_ids = set(self.slots)
        return snapshot

    def close_all(self) -> Snapshot:
        """Closes every slot, and returns the state that needs saving. The caller must hold the lock."""
        now, slots, self.slots = time.monotonic(), list(self.slots.values()), {}
        queues = [queue for slot in slots for queue in slot.queues.values()]
        unsaved = {queue.crawl_domain_id: state for queue in queues if (state := queue.unsaved_state(now))}
        return Snapshot({slot.domain_id: slot.state(now) for slot in slots}, unsaved)
