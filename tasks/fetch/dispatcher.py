"""Leases due URLs and starts their chains. Each fetch process dispatches as much as it has room for."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from crawlyard.crawling.policy.throttle import PROBES_PER_ROUND
from crawlyard.frontier import leases as leasing
from crawlyard.frontier.leases import DueSite
from crawlyard.models.config import CrawlConfig
from crawlyard.models.database import WAKE_CHANNEL, Connection, connect, transaction
from crawlyard.tasks import queues
from crawlyard.tasks.worker.heartbeat import Heartbeat

from .downloader import Downloader, Needs
from .slots import threads_needed, urls_to_lease

MAX_BACKLOG = 16  # parcels that wait for parse or store
MAX_NEW_DOMAINS = 200
OFFERS_PER_ROUND = 4  # new domains are split over this many messages, so that other workers get some
POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 5
STOCK_SECONDS = 1


@dataclass
class Lease:
    crawl_id: int
    lease_id: int
    urls: int
    sites: list[DueSite]
    is_offer: bool  # of domains that have no owner yet


def is_backlogged(depths: dict[str, int]) -> bool:
    return depths["parse"] + depths["store"] >= MAX_BACKLOG


class Dispatcher:
    def __init__(self, fetcher: Downloader, heartbeat: Heartbeat, send: Callable[[Lease], None]) -> None:
        self.ownership = threading.Lock()  # so that a domain is not freed while it is being claimed
        self.is_stopped = False
        self._fetcher, self._heartbeat, self._send = fetcher, heartbeat, send
        self._wake = fetcher.running_low
        self._configs: dict[int, CrawlConfig] = {}
        self._stock_taken_at = 0.0
        self._may_own_domains = False
        self._turn = 0

    def listen(self) -> None:
        with connect() as db:
            db.autocommit = True
            db.execute(f"LISTEN {WAKE_CHANNEL}")
            self._wake.set()
            for _ in db.notifies():
                self._wake.set()

    def step(self) -> None:
        is_busy = self._configs or self._fetcher.gate_count
        self._wake.wait(POLL_SECONDS if is_busy else IDLE_POLL_SECONDS)
        self._wake.clear()
        if self.is_stopped:
            return
        try:
            self._dispatch()
        finally:
            if time.monotonic() - self._stock_taken_at > STOCK_SECONDS:
                self._save_state()
        time.sleep(min(0.2, 0.002 * self._fetcher.gate_count))  # many domains are cheaper served together

    def _dispatch(self) -> None:
        with transaction(by_index=True) as db:
            self._configs = leasing.running_configs(db)
            needs = self._fetcher.survey(self._configs)
            if not self._configs or self._heartbeat.cluster_trouble or not self._heartbeat.is_certain:
                return
            self._may_own_domains = True
            depths = queues.depths()
            if is_backlogged(depths):
                return
            configs = [
                config
                for config in self._configs.values()
                if not config.options.render or depths["render"] < MAX_BACKLOG
            ]
            leases = self._lease(db, self._our_due_sites(db, needs, configs), is_offer=False)
            if configs and not depths["fetch"]:
                leases += self._lease(db, self._ownerless_sites(db, needs, configs), is_offer=True)
        for lease in leases:
            for site in lease.sites:
                self._fetcher.expect(site)
            self._send(lease)

    def _our_due_sites(self, db: Connection, needs: Needs, configs: list[CrawlConfig]) -> list[DueSite]:
        crawl_ids = [config.crawl_id for config in configs]
        sites = leasing.due_sites_of(db, needs.domains, crawl_ids, needs.full_sites) if needs.domains else []
        for site in sites:
            self._fetcher.size_lease(site, self._configs[site.crawl_id])
        return sites

    def _ownerless_sites(self, db: Connection, needs: Needs, configs: list[CrawlConfig]) -> list[DueSite]:
        """Crawls take turns at the room left. One with no work here gets a domain even if there is no room."""
        sites = []
        self._turn = (self._turn + 1) % len(configs)
        for config in configs[self._turn :] + configs[: self._turn]:
            options = config.options
            cost = threads_needed(options.delay, options.connections)
            limit = max(math.ceil(needs.room / cost), config.crawl_id not in needs.crawls)
            for site in (
                leasing.offer_ownerless_sites(db, config.crawl_id, min(limit, MAX_NEW_DOMAINS)) if limit else []
            ):
                usual = urls_to_lease(max(options.delay, site.crawl_delay), options.connections)
                site.wanted = PROBES_PER_ROUND if site.is_probing else usual
                needs.room -= cost
                sites.append(site)
        return sites

    def _lease(self, db: Connection, sites: list[DueSite], *, is_offer: bool) -> list[Lease]:
        leases = []
        for is_probe in {site.is_probing for site in sites}:
            alike = [site for site in sites if site.is_probing == is_probe]
            taken = leasing.take_due_urls(db, alike, as_probes=is_probe)
            if is_offer and (empty := [site for site in alike if site.id not in taken]):
                leasing.withdraw_offers(db, empty)
            groups: dict[tuple[int, int], list[DueSite]] = {}
            for index, site in enumerate(site for site in alike if site.id in taken):
                groups.setdefault((site.crawl_id, index % OFFERS_PER_ROUND if is_offer else 0), []).append(site)
            for (crawl_id, _), group in groups.items():
                url_ids = [url_id for site in group for url_id in taken[site.id]]
                lease_id = leasing.create_lease(db, crawl_id, url_ids, is_probe=is_probe)
                leases.append(Lease(crawl_id, lease_id, len(url_ids), group, is_offer))
        return leases

    def _save_state(self) -> None:
        if not self._may_own_domains and not self._fetcher.gate_count:
            return
        with self.ownership, transaction(by_index=True) as db:
            domains, sites, kept = self._fetcher.save_state(set(self._configs))
            leasing.save_sites(db, sites)
            leasing.save_domains(db, self._heartbeat.worker_id, domains, kept)
        self._stock_taken_at, self._may_own_domains = time.monotonic(), bool(kept)
