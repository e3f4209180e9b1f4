"""Returns what dead workers and lost messages held. Every worker tries; one at a time does it."""

import time

from crawlyard.frontier import upkeep
from crawlyard.models.database import transaction
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.tasks import queues
from crawlyard.tasks.worker.heartbeat import Heartbeat

ROBOTS_CHECK_SECONDS = 600


class LeaseReaper:
    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._robots_checked_at = time.monotonic()

    def step(self) -> None:
        time.sleep(settings().heartbeat_seconds)
        with transaction() as turn:
            if not upkeep.try_to_be_the_sweeper(turn):
                return
            upkeep.stop_crawls_out_of_time()
            if time.monotonic() - self._robots_checked_at > ROBOTS_CHECK_SECONDS:
                upkeep.refresh_all_robots()
                self._robots_checked_at = time.monotonic()
            # After an outage of the database everything looks expired, until the others have had time to renew.
            if self._heartbeat.steady_seconds > 2.5 * settings().heartbeat_seconds:
                self._return_what_expired()

    def _return_what_expired(self) -> None:
        waiting = queues.keep_parcels(queues.waiting_tickets())
        with transaction() as db:
            leases = {lease for ticket in waiting for lease in ticket["leases"]}
            upkeep.renew_leases(db, leases, settings().lease_seconds)
            buried = upkeep.bury_workers(db)
            crawl_ids = upkeep.crawls_with_expired_leases(db)
        for worker_id in buried:
            log.warning("a worker is gone", worker=worker_id)
            queues.drop_own_queue(worker_id)
        for crawl_id in crawl_ids:
            log.info("expired leases returned", crawl=crawl_id, urls=upkeep.return_urls(crawl_id))
