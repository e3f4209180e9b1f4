"""Leases due URLs and starts their task chains. Each fetch process leases only as much as it has capacity for."""

import math
import threading
import time
from collections.abc import Callable

from crawlyard.crawling.policy.retries import PROBES_PER_ROUND
from crawlyard.frontier import batches, domains, queues
from crawlyard.frontier.batches import LEAST_ROOM, MAX_BACKLOG, Backlog
from crawlyard.frontier.config import CrawlConfig, running_configs
from crawlyard.frontier.domains import DueDomain, Snapshot
from crawlyard.frontier.leases import Lease, lease_urls
from crawlyard.models.database import WAKE_CHANNEL, Connection, connect, is_behind_pooler, transaction
from crawlyard.tasks.worker.heartbeat import Heartbeat

from .downloader import Downloader
from .owned_domains import Demand
from .slots import threads_needed, urls_to_lease

MAX_NEW_DOMAINS = 200
POLL_SECONDS = 0.1
SLOW_POLL_SECONDS = 1
IDLE_POLL_SECONDS = 5
POOLER_POLL_SECONDS = 1
SAVE_SECONDS = 1


class Dispatcher:
    """Leases URLs for the domains that this process owns. Leases for unowned domains are offered to any worker."""

    def __init__(self, downloader: Downloader, heartbeat: Heartbeat, start_chain: Callable[[Lease, str], None]) -> None:
        self.ownership = threading.Lock()  # prevents a domain from being released while it is being claimed
        self.is_stopped = False
        self._downloader, self._heartbeat, self._start_chain = downloader, heartbeat, start_chain
        self._wake = downloader.running_low
        self._configs: dict[int, CrawlConfig] = {}
        self._unsaved = Snapshot()
        self._saved_at = self._leased_at = 0.0
        self._may_own_domains = False
        self._first_crawl = 0

    def listen(self) -> None:
        """Wakes the dispatcher whenever a transaction queues URLs. Runs until the connection is lost."""
        with connect() as db:
            if not is_behind_pooler(db):
                db.autocommit = True
                db.execute(f"LISTEN {WAKE_CHANNEL}")
                self._wake.set()
                for _ in db.notifies():
                    self._wake.set()
        while True:  # Behind a pooler, LISTEN would stay on a connection that other clients use, so poll instead.
            self._wake.set()
            time.sleep(POOLER_POLL_SECONDS)

    def step(self) -> None:
        """Waits for work, dispatches once, and periodically saves the state of the domains."""
        self._wake.wait(self._poll_seconds())
        self._wake.clear()
        if self.is_stopped:
            return
        try:
            self.dispatch()
        finally:
            if time.monotonic() - self._saved_at > SAVE_SECONDS:
                self._close_idle_domains()
        # With many domains, it is cheaper to let work accumulate and lease it together.
        time.sleep(min(0.2, 0.002 * len(self._downloader.domains.slots)))

    def _poll_seconds(self) -> float:
        """Returns how long to wait for a notification before looking for URLs that have become due by themselves."""
        if not (self._configs or self._downloader.domains.slots):
            return IDLE_POLL_SECONDS
        # Polling would be the largest cost of a crawl that is mostly waiting, for a delay or for a retry.
        seconds = max(self._downloader.domains.seconds_of_work(), (time.monotonic() - self._leased_at) / 10)
        return min(max(seconds, POLL_SECONDS), SLOW_POLL_SECONDS)

    def dispatch(self) -> None:
        """Leases the due URLs that this process can take, and starts a chain for each lease."""
        with transaction(by_index=True) as db:
            self._configs = running_configs(db)
            self._downloader.update_crawls(self._configs)
            if not self._configs or self._heartbeat.is_low_on_disk or not self._heartbeat.is_current:
                return
            self._may_own_domains = True
            backlog = batches.backlog()
            configs = [config for config in self._configs.values() if _may_fetch(config.crawl_id, backlog)]
            leases = self._lease_for(db, configs) if configs else []
        for lease in leases:
            self._leased_at = time.monotonic()
            for domain in lease.domains:
                self._downloader.domains.expect_lease(domain)
            self._start_chain(lease, self._configs[lease.crawl_id].name)

    def _lease_for(self, db: Connection, configs: list[CrawlConfig]) -> list[Lease]:
        """Leases each crawl's URLs for owned domains and then for new ones. The crawls take turns going first."""
        crawl_ids = [config.crawl_id for config in configs]
        demand = self._downloader.domains.demand(set(crawl_ids))
        busy_crawl_ids = self._downloader.downloads.crawl_ids()
        due = domains.lock_due(db, demand.domain_ids, crawl_ids, demand.full_crawl_domain_ids)
        may_offer = not queues.depths()["fetch"]
        self._first_crawl = (self._first_crawl + 1) % len(configs)
        leases = []
        for config in configs[self._first_crawl :] + configs[: self._first_crawl]:
            capacity, batch_urls = self._downloader.downloads.capacity(config.crawl_id)
            owned = [domain for domain in due if domain.crawl_id == config.crawl_id][: max(capacity, 0)]
            for domain in owned:
                self._downloader.domains.size_lease(domain, config)
            capacity -= _allocate(owned, capacity, batch_urls)
            leases += lease_urls(db, owned, max_urls=batch_urls, is_offer=False)
            if may_offer and capacity > 0:
                new = _pick_new_domains(db, demand, config, capacity, is_busy=config.crawl_id in busy_crawl_ids)
                _allocate(new, capacity, batch_urls)
                leases += lease_urls(db, new, max_urls=batch_urls, is_offer=True)
        return leases

    def _close_idle_domains(self) -> None:
        if self._may_own_domains or self._downloader.domains.slots or self._unsaved.crawl_domains:
            with self.ownership:
                self.save_state(self._downloader.domains.close_idle(set(self._configs)))

    def save_state(self, state: Snapshot) -> None:
        """Saves the domains' rate-limiting state, and releases those no longer in use. Locked rows are saved later."""
        self._unsaved = self._unsaved.merged_with(state)
        with transaction(by_index=True) as db:
            unsaved = domains.save(db, self._heartbeat.worker_id, self._unsaved)
        self._unsaved, self._saved_at, self._may_own_domains = unsaved, time.monotonic(), bool(unsaved.kept_domain_ids)


def _pick_new_domains(
    db: Connection, demand: Demand, config: CrawlConfig, capacity: int, *, is_busy: bool
) -> list[DueDomain]:
    """Picks enough unowned domains to keep the spare threads busy, and at least one if the crawl has no work here."""
    options = config.options
    threads_each = threads_needed(options.delay, options.connections)
    limit = min(max(math.ceil(demand.spare_threads / threads_each), 0 if is_busy else 1), MAX_NEW_DOMAINS, capacity)
    due = domains.offer_unowned(db, config.crawl_id, limit) if limit else []
    for domain in due:
        lease_size = urls_to_lease(max(options.delay, domain.crawl_delay), options.connections)
        domain.wanted = PROBES_PER_ROUND if domain.is_probing else lease_size
    demand.spare_threads -= threads_each * len(due)
    return due


def _may_fetch(crawl_id: int, backlog: Backlog) -> bool:
    """Checks whether the later stages are keeping up with this crawl. The backlogs of other crawls are ignored."""
    return backlog.count(crawl_id) < MAX_BACKLOG and backlog.has_room(crawl_id, "fetched", LEAST_ROOM)


def _allocate(due: list[DueDomain], capacity: int, batch_urls: int) -> int:
    """Caps the URLs to lease for each domain at one batch and an equal share of `capacity`. Returns their total."""
    for domain in due:
        domain.wanted = min(domain.wanted, batch_urls, max(capacity // len(due), 1))
    return sum(domain.wanted for domain in due)
