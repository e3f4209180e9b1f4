"""Leases due URLs and starts their chains. Each fetch process dispatches as much as it has room for."""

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

from .downloader import Demand, Downloader
from .slots import threads_needed, urls_to_lease

MAX_NEW_DOMAINS = 200
POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 5
POOLER_POLL_SECONDS = 1
SAVE_SECONDS = 1


class Dispatcher:
    """Keeps the downloader's domains supplied with URLs, and offers domains that have no owner to all workers."""

    def __init__(self, downloader: Downloader, heartbeat: Heartbeat, start_chain: Callable[[Lease, str], None]) -> None:
        self.ownership = threading.Lock()  # so that a domain is not freed while it is being claimed
        self.is_stopped = False
        self._downloader, self._heartbeat, self._start_chain = downloader, heartbeat, start_chain
        self._wake = downloader.running_low
        self._configs: dict[int, CrawlConfig] = {}
        self._unsaved = Snapshot()
        self._saved_at = 0.0
        self._may_own_domains = False
        self._turn = 0

    def listen(self) -> None:
        """Wakes the dispatcher whenever a transaction has queued URLs. It returns only if the connection breaks."""
        with connect() as db:
            if not is_behind_pooler(db):
                db.autocommit = True
                db.execute(f"LISTEN {WAKE_CHANNEL}")
                self._wake.set()
                for _ in db.notifies():
                    self._wake.set()
        while True:  # LISTEN would stay on a connection that the pooler hands to others
            self._wake.set()
            time.sleep(POOLER_POLL_SECONDS)

    def step(self) -> None:
        """Waits for work, dispatches once, and saves the domains' state if that is due."""
        is_busy = self._configs or self._downloader.slot_count
        self._wake.wait(POLL_SECONDS if is_busy else IDLE_POLL_SECONDS)
        self._wake.clear()
        if self.is_stopped:
            return
        try:
            self.dispatch()
        finally:
            if time.monotonic() - self._saved_at > SAVE_SECONDS:
                self._close_idle_domains()
        time.sleep(min(0.2, 0.002 * self._downloader.slot_count))  # many domains are cheaper served together

    def dispatch(self) -> None:
        """Leases what is due and wanted, and starts a chain for each lease."""
        with transaction(by_index=True) as db:
            self._configs = running_configs(db)
            self._downloader.update_crawls(self._configs)
            if not self._configs or self._heartbeat.is_short_of_disk or not self._heartbeat.is_current:
                return
            self._may_own_domains = True
            backlog = batches.backlog()
            configs = [config for config in self._configs.values() if _may_fetch(config.crawl_id, backlog)]
            leases = self._lease_for(db, configs) if configs else []
        for lease in leases:
            for domain in lease.domains:
                self._downloader.expect_lease(domain)
            self._start_chain(lease, self._configs[lease.crawl_id].name)

    def _lease_for(self, db: Connection, configs: list[CrawlConfig]) -> list[Lease]:
        """Leases for each crawl: first for the domains that are ours, then for new ones. Crawls take turns at those."""
        crawl_ids = [config.crawl_id for config in configs]
        demand = self._downloader.demand(set(crawl_ids))
        due = domains.due_among(db, demand.domain_ids, crawl_ids, demand.full_site_ids) if demand.domain_ids else []
        may_offer = not queues.depths()["fetch"]
        self._turn = (self._turn + 1) % len(configs)
        leases = []
        for config in configs[self._turn :] + configs[: self._turn]:
            room, batch_urls = self._downloader.room_for(config.crawl_id)
            own = [domain for domain in due if domain.crawl_id == config.crawl_id][: max(room, 0)]
            for domain in own:
                self._downloader.size_lease(domain, config)
            room -= _share_out(own, room, batch_urls)
            leases += lease_urls(db, own, max_urls=batch_urls, is_offer=False)
            if may_offer and room > 0:
                new = self._ownerless_due_domains(db, demand, config, room)
                _share_out(new, room, batch_urls)
                leases += lease_urls(db, new, max_urls=batch_urls, is_offer=True)
        return leases

    def _ownerless_due_domains(self, db: Connection, demand: Demand, config: CrawlConfig, most: int) -> list[DueDomain]:
        """Picks new domains for the spare threads. A crawl with no work here gets one even if there are none."""
        options = config.options
        threads_each = threads_needed(options.delay, options.connections)
        at_least = 0 if config.crawl_id in demand.busy_crawl_ids else 1
        limit = min(max(math.ceil(demand.spare_threads / threads_each), at_least), MAX_NEW_DOMAINS, most)
        due = domains.offer_ownerless(db, config.crawl_id, limit) if limit else []
        for domain in due:
            usual = urls_to_lease(max(options.delay, domain.crawl_delay), options.connections)
            domain.wanted = PROBES_PER_ROUND if domain.is_probing else usual
        demand.spare_threads -= threads_each * len(due)
        return due

    def _close_idle_domains(self) -> None:
        if self._may_own_domains or self._downloader.slot_count or self._unsaved.crawl_domains:
            with self.ownership:
                self.save_state(self._downloader.close_idle(set(self._configs)))

    def save_state(self, state: Snapshot) -> None:
        """Saves how the domains are answering, and frees those not kept. What cannot be saved now is kept for later."""
        self._unsaved = self._unsaved.followed_by(state)
        with transaction(by_index=True) as db:
            unsaved = domains.save(db, self._heartbeat.worker_id, self._unsaved)
        self._unsaved, self._saved_at, self._may_own_domains = unsaved, time.monotonic(), bool(unsaved.kept_domain_ids)


def _may_fetch(crawl_id: int, backlog: Backlog) -> bool:
    """Tells whether the later stages are keeping up with this crawl. Other crawls' backlogs do not count."""
    return backlog.count(crawl_id) < MAX_BACKLOG and backlog.has_room(crawl_id, "fetched", LEAST_ROOM)


def _share_out(due: list[DueDomain], room: int, batch_urls: int) -> int:
    """Lowers what the domains want to one batch each, and to `room` URLs in all. Returns the total."""
    for domain in due:
        domain.wanted = min(domain.wanted, batch_urls, max(room // len(due), 1))
    return sum(domain.wanted for domain in due)
