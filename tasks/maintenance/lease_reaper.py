"""Reclaims the URLs, domains, locks and Redis memory held by dead or frozen workers and by lost messages.

Every worker runs the reaper. Each step is idempotent, so there is no shared lock that a frozen worker could hold.
"""

import contextlib
import time
from collections.abc import Callable

import psycopg

from crawlyard.frontier import batches, domains, leases, queues, upkeep, workers
from crawlyard.models.database import transaction
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.tasks.worker.heartbeat import Heartbeat

ROBOTS_CHECK_SECONDS = 600
_RENEW_WITHIN = 0.7  # of a lease's duration

# Whether any crawl is active, and whether anything has expired or is about to.
_MAY_HAVE_WORK = f"""
    SELECT EXISTS (SELECT FROM crawls WHERE state = 'running') OR EXISTS (SELECT FROM leases),
           EXISTS (SELECT FROM leases WHERE expires_at < now() + claimed::int * %s * interval '1 s')
           OR EXISTS (SELECT FROM workers WHERE expires_at < now()) OR EXISTS ({upkeep.OUT_OF_TIME})"""


class LeaseReaper:
    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._robots_checked_at = time.monotonic()
        self._next_round = 0.0
        self._had_work = True

    def step(self) -> None:
        """Waits for one heartbeat interval, then reclaims whatever has expired.

        While crawls are active, it also does a round every few heartbeats, for the steps that have no deadline.
        """
        time.sleep(settings().heartbeat_seconds)
        with transaction() as db:
            is_active, is_urgent = db.execute(_MAY_HAVE_WORK, [_RENEW_WITHIN * settings().lease_seconds]).fetchall()[0]
        # After the last crawl ends, one more round discards its leftover batches.
        if is_urgent or (time.monotonic() >= self._next_round if is_active else self._had_work):
            self._round()
            self._next_round = time.monotonic() + 5 * settings().heartbeat_seconds
        self._had_work = is_active or is_urgent

    def _round(self) -> None:
        _renew_waiting_leases()
        # After a database outage everything looks expired, until the other workers have had time to renew.
        if self._heartbeat.connected_seconds > 2.5 * settings().heartbeat_seconds:
            _remove_expired_workers()
            with transaction() as db:
                crawl_ids = leases.crawls_with_expired_leases(db)
            _for_each_crawl(crawl_ids, _reclaim)
        _discard_orphaned_batches()
        _for_each_crawl(upkeep.crawls_out_of_time(), upkeep.stop_at_max_time)
        if time.monotonic() - self._robots_checked_at > ROBOTS_CHECK_SECONDS:
            _for_each_crawl(upkeep.crawls_with_stale_robots(), upkeep.reread_stale_robots)
            self._robots_checked_at = time.monotonic()


def _for_each_crawl(crawl_ids: list[int], change: Callable[[int], None]) -> None:
    """Calls `change` for each crawl. A locked one is left for the next round, so that it does not delay the others."""
    for crawl_id in crawl_ids:
        with contextlib.suppress(psycopg.errors.LockNotAvailable):
            change(crawl_id)


def _renew_waiting_leases() -> None:
    """Renews the leases of messages that are waiting in a queue, because no worker renews those."""
    seconds = settings().lease_seconds
    with transaction() as db:
        expiring = leases.expiring_within(db, _RENEW_WITHIN * seconds)
    if expiring and (waiting := expiring & queues.waiting_lease_ids()):
        with transaction() as db:
            leases.renew(db, waiting, seconds)


def _remove_expired_workers() -> None:
    with transaction(by_index=True) as db:  # A table scan would read every domain that was ever crawled.
        for name in workers.end_sessions_of_expired(db, settings().lease_seconds / 2):
            log.warning("terminated the transaction of an unresponsive worker", session=name)
        expired = workers.remove_expired(db)
        domains.release_orphans(db)
    for worker_id in expired:
        log.warning("removed a worker that stopped sending heartbeats", worker=worker_id)
        queues.drop_own_queue(worker_id)


def _reclaim(crawl_id: int) -> None:
    if urls := leases.reclaim_expired(crawl_id):
        log.info("requeued the URLs of expired leases", crawl=crawl_id, urls=urls)


def _discard_orphaned_batches() -> None:
    """Deletes the batches whose lease has ended, because their results can no longer be stored."""
    if entries := batches.entries():
        with transaction() as db:
            alive = leases.existing(db, {entry.lease_id for entry in entries})
        batches.discard(entry.name for entry in entries if entry.lease_id not in alive)
