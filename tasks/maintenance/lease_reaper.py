"""Takes back the URLs, domains, locks and memory that dead or frozen workers and lost messages held.

Every worker does it. Each step is safe to repeat, so they share no lock that one of them could freeze with.
"""

import contextlib
import time
from collections.abc import Callable
from functools import partial

import psycopg

from crawlyard.frontier import batches, domains, leases, queues, upkeep, workers
from crawlyard.models.database import transaction, value
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.tasks.worker.heartbeat import Heartbeat

ROBOTS_CHECK_SECONDS = 600

_MAY_HAVE_WORK = """SELECT EXISTS (SELECT FROM crawls WHERE state = 'running') OR EXISTS (SELECT FROM leases)
                           OR EXISTS (SELECT FROM workers WHERE expires_at < now())"""


class LeaseReaper:
    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._robots_checked_at = time.monotonic()
        self._had_work = True

    def step(self) -> None:
        """Waits for one heartbeat, then does a round."""
        time.sleep(settings().heartbeat_seconds)
        with transaction() as db:
            has_work = value(db, _MAY_HAVE_WORK)
        if has_work or self._had_work:  # once more after the last crawl, for the batches that it left
            self._round()
        self._had_work = has_work

    def _round(self) -> None:
        _renew_waiting_leases()
        # After an outage of the database everything looks expired, until the others have had time to renew.
        if self._heartbeat.unbroken_seconds > 2.5 * settings().heartbeat_seconds:
            _remove_expired_workers()
            with transaction() as db:
                crawl_ids = leases.crawls_with_expired_leases(db)
            for crawl_id in crawl_ids:
                _unless_locked(partial(_reclaim, crawl_id))
        _discard_orphaned_batches()
        for crawl_id in upkeep.crawls_out_of_time():
            _unless_locked(partial(upkeep.stop_at_max_time, crawl_id))
        if time.monotonic() - self._robots_checked_at > ROBOTS_CHECK_SECONDS:
            for crawl_id in upkeep.crawls_with_stale_robots():
                _unless_locked(partial(upkeep.reread_stale_robots, crawl_id))
            self._robots_checked_at = time.monotonic()


def _unless_locked(change_crawl: Callable[[], object]) -> None:
    """Leaves a crawl that is locked for the next round, so that it keeps no other waiting."""
    with contextlib.suppress(psycopg.errors.LockNotAvailable):
        change_crawl()


def _renew_waiting_leases() -> None:
    """Renews the leases whose messages wait in a queue, since no worker holds those."""
    seconds = settings().lease_seconds
    with transaction() as db:
        ageing = leases.expiring_within(db, 0.7 * seconds)
    if ageing and (waiting := ageing & queues.waiting_lease_ids()):
        with transaction() as db:
            leases.renew(db, waiting, seconds)


def _remove_expired_workers() -> None:
    with transaction(by_index=True) as db:  # or it would read every domain that was ever crawled
        for name in workers.end_sessions_of_expired(db, settings().lease_seconds / 2):
            log.warning("ended the transaction of a worker that has stopped answering", session=name)
        expired = workers.remove_expired(db)
        domains.free_orphans(db)
    for worker_id in expired:
        log.warning("a worker is gone", worker=worker_id)
        queues.drop_own_queue(worker_id)


def _reclaim(crawl_id: int) -> None:
    if urls := leases.reclaim_expired(crawl_id):
        log.info("expired leases returned", crawl=crawl_id, urls=urls)


def _discard_orphaned_batches() -> None:
    """Frees the memory of batches whose lease has ended. Nothing of theirs could be stored any more."""
    if entries := batches.entries():
        with transaction() as db:
            alive = leases.existing(db, {entry.lease_id for entry in entries})
        batches.discard(entry.name for entry in entries if entry.lease_id not in alive)
