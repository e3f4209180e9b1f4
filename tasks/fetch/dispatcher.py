"""Leases due URLs and starts their chains. Each fetch process dispatches as much as it has room for."""

import math
import threading
import time
from collections.abc import Callable

from crawlyard.crawling.policy.retries import PROBES_PER_ROUND
from crawlyard.frontier import domains
from crawlyard.frontier.domains import DueDomain
from crawlyard.frontier.leases import Lease, lease_urls
from crawlyard.models.config import CrawlConfig, running_configs
from crawlyard.models.database import WAKE_CHANNEL, Connection, connect, transaction
from crawlyard.tasks import queues
from crawlyard.tasks.worker.heartbeat import Heartbeat

from .downloader import Demand, Downloader
from .slots import threads_needed, urls_to_lease

MAX_BACKLOG = 16  # batches that wait for parse or store
MAX_NEW_DOMAINS = 200
POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 5
SAVE_SECONDS = 1


def is_backlogged(depths: dict[str, int]) -> bool:
    return depths["parse"] + depths["store"] >= MAX_BACKLOG


class Dispatcher:
    """Keeps the downloader's domains supplied with URLs, and offers domains that have no owner to all workers."""

    def __init__(self, downloader: Downloader, heartbeat: Heartbeat, start_chain: Callable[[Lease], None]) -> None:
        self.ownership = threading.Lock()  # so that a domain is not freed while it is being claimed
        self.is_stopped = False
        self._downloader, self._heartbeat, self._start_chain = downloader, heartbeat, start_chain
        self._wake = downloader.running_low
        self._configs: dict[int, CrawlConfig] = {}
        self._saved_at = 0.0
        self._may_own_domains = False
        self._turn = 0

    def listen(self) -> None:
        """Wakes the dispatcher whenever a transaction has queued URLs. It returns only if the connection breaks."""
        with connect() as db:
            db.autocommit = True
            db.execute(f"LISTEN {WAKE_CHANNEL}")
            self._wake.set()
            for _ in db.notifies():
                self._wake.set()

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
                self._save_state()
        time.sleep(min(0.2, 0.002 * self._downloader.slot_count))  # many domains are cheaper served together

    def dispatch(self) -> None:
        """Leases what is due and wanted, and starts a chain for each lease."""
        with transaction(by_index=True) as db:
            self._configs = running_configs(db)
            self._downloader.update_crawls(self._configs)
            if not self._configs or self._heartbeat.cluster_trouble or not self._heartbeat.is_current:
                return
            self._may_own_domains = True
            depths = queues.depths()
            if is_backlogged(depths):
                return
            may_render = depths["render"] < MAX_BACKLOG
            configs = [config for config in self._configs.values() if may_render or not config.options.render]
            demand = self._downloader.demand({config.crawl_id for config in configs})
            leases = lease_urls(db, self._own_due_domains(db, demand, configs), is_offer=False)
            if configs and not depths["fetch"]:
                leases += lease_urls(db, self._ownerless_due_domains(db, demand, configs), is_offer=True)
        for lease in leases:
            for domain in lease.domains:
                self._downloader.expect_lease(domain)
            self._start_chain(lease)

    def _own_due_domains(self, db: Connection, demand: Demand, configs: list[CrawlConfig]) -> list[DueDomain]:
        if not demand.domain_ids:
            return []
        due = domains.due_among(db, demand.domain_ids, [config.crawl_id for config in configs], demand.full_site_ids)
        for domain in due:
            self._downloader.size_lease(domain, self._configs[domain.crawl_id])
        return due

    def _ownerless_due_domains(self, db: Connection, demand: Demand, configs: list[CrawlConfig]) -> list[DueDomain]:
        """Picks new domains for the spare threads. Crawls take turns, and one with no work here always gets one."""
        due, spare_threads = [], demand.spare_threads
        self._turn = (self._turn + 1) % len(configs)
        for config in configs[self._turn :] + configs[: self._turn]:
            options = config.options
            threads_each = threads_needed(options.delay, options.connections)
            at_least = 0 if config.crawl_id in demand.busy_crawl_ids else 1
            limit = min(max(math.ceil(spare_threads / threads_each), at_least), MAX_NEW_DOMAINS)
            for domain in domains.offer_ownerless(db, config.crawl_id, limit) if limit else []:
                usual = urls_to_lease(max(options.delay, domain.crawl_delay), options.connections)
                domain.wanted = PROBES_PER_ROUND if domain.is_probing else usual
                spare_threads -= threads_each
                due.append(domain)
        return due

    def _save_state(self) -> None:
        """Saves how the domains are answering, and frees the idle ones."""
        if not self._may_own_domains and not self._downloader.slot_count:
            return
        with self.ownership, transaction(by_index=True) as db:
            state = self._downloader.close_idle(set(self._configs))
            domains.save(db, self._heartbeat.worker_id, state.domains, state.crawl_domains, state.kept_domain_ids)
        self._saved_at, self._may_own_domains = time.monotonic(), bool(state.kept_domain_ids)
