"""Takes back the URLs and domains that dead workers and lost messages held. Every worker tries; one at a time does it."""

import time

from crawlyard.frontier import domains, leases, upkeep
from crawlyard.models import workers
from crawlyard.models.database import transaction, value
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.tasks import batches, queues
from crawlyard.tasks.worker.heartbeat import Heartbeat

ROBOTS_CHECK_SECONDS = 600
_REAPER_LOCK = 0x63726177_0003

# True for one worker at a time, and for none while there can be nothing to do.
_TAKE_TURN = """SELECT pg_try_advisory_xact_lock(%s) WHERE EXISTS (SELECT FROM crawls WHERE state = 'running')
                OR EXISTS (SELECT FROM leases) OR EXISTS (SELECT FROM workers WHERE expires_at < now())"""


class LeaseReaper:
    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._robots_checked_at = time.monotonic()

    def step(self) -> None:
        """Waits for one heartbeat, then does a round if no other worker is doing one."""
        time.sleep(settings().heartbeat_seconds)
        with transaction() as turn:
            if not value(turn, _TAKE_TURN, [_REAPER_LOCK]):
                return
            upkeep.stop_crawls_out_of_time()
            if time.monotonic() - self._robots_checked_at > ROBOTS_CHECK_SECONDS:
                upkeep.reread_stale_robots()
                self._robots_checked_at = time.monotonic()
            # After an outage of the database everything looks expired, until the others have had time to renew.
            if self._heartbeat.unbroken_seconds > 2.5 * settings().heartbeat_seconds:
                _reclaim_expired()


def _reclaim_expired() -> None:
    waiting = batches.keep(queues.waiting_arguments())  # no worker holds these, so none renews their leases
    with transaction() as db:
        leases.renew(db, {lease for ref in waiting for lease in ref["leases"]}, settings().lease_seconds)
        expired = workers.remove_expired(db)
        domains.free_domains_of(db, expired)
        crawl_ids = leases.crawls_with_expired_leases(db)
    for worker_id in expired:
        log.warning("a worker is gone", worker=worker_id)
        queues.drop_own_queue(worker_id)
    for crawl_id in crawl_ids:
        log.info("expired leases returned", crawl=crawl_id, urls=leases.reclaim_expired(crawl_id))
