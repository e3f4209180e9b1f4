"""Applies the changes that are triggered by time: --max-time, outdated robots.txt files and dead workers."""

from crawlyard.models.database import transaction, values

from . import domains, leases
from .crawls import RUN_SECONDS
from .state.origins import REREAD_AFTER
from .transaction import crawl_transaction

OUT_OF_TIME = f"SELECT id FROM crawls WHERE state = 'running' AND {RUN_SECONDS} >= (options ->> 'max_time')::float8"
_WITH_STALE_ROBOTS = """SELECT id FROM crawls c WHERE state = 'running' AND EXISTS (
                            SELECT FROM origins WHERE crawl_id = c.id AND state = 'ok' AND fetched_at < now() - %s::interval)"""


def crawls_out_of_time() -> list[int]:
    with transaction() as db:
        return values(db, OUT_OF_TIME)


def stop_at_max_time(crawl_id: int) -> None:
    with transaction() as db, crawl_transaction(db, crawl_id) as change:
        if change and change.crawl.is_out_of_time:
            change.crawl.drop_queued("max_time")


def crawls_with_stale_robots() -> list[int]:
    with transaction() as db:
        return values(db, _WITH_STALE_ROBOTS, [REREAD_AFTER])


def reread_stale_robots(crawl_id: int) -> None:
    """Requeues each robots.txt that the crawl fetched about a day ago."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change and change.crawl.state == "running":
            change.reread_stale_robots()


def forget_all_workers() -> None:
    """Reclaims every domain and lease immediately. The embedded stack calls it before it starts its workers."""
    with transaction() as db:
        db.execute("DELETE FROM workers")
        domains.release_orphans(db)
        db.execute("UPDATE leases SET expires_at = '-infinity', claimed = false")  # Unclaimed, so no redelivery counts.
        crawl_ids = leases.crawls_with_expired_leases(db)
    for crawl_id in crawl_ids:
        leases.reclaim_expired(crawl_id)
