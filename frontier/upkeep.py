"""Applies what only the passing of time changes: --max-time, the age of robots.txt, and workers that are gone."""

from crawlyard.models.database import transaction, values

from . import domains, leases, workers
from .crawls import RUN_SECONDS
from .state.origins import REREAD_AFTER
from .transaction import crawl_transaction

_OUT_OF_TIME = f"SELECT id FROM crawls WHERE state = 'running' AND {RUN_SECONDS} >= (options ->> 'max_time')::float8"
_WITH_STALE_ROBOTS = """SELECT id FROM crawls c WHERE state = 'running' AND EXISTS (
                            SELECT FROM origins WHERE crawl_id = c.id AND state = 'ok' AND fetched_at < now() - %s::interval)"""


def crawls_out_of_time() -> list[int]:
    with transaction() as db:
        return values(db, _OUT_OF_TIME)


def stop_at_max_time(crawl_id: int) -> None:
    with transaction() as db, crawl_transaction(db, crawl_id) as change:
        if change and change.crawl.is_out_of_time:
            change.crawl.drop_queued("max_time")


def crawls_with_stale_robots() -> list[int]:
    with transaction() as db:
        return values(db, _WITH_STALE_ROBOTS, [REREAD_AFTER])


def reread_stale_robots(crawl_id: int) -> None:
    """Queues each robots.txt that the crawl read about a day ago."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change and change.crawl.state == "running":
            change.reread_stale_robots()


def forget_all_workers() -> None:
    """Takes back every domain and lease at once. It is for the embedded stack, before it starts its workers."""
    with transaction() as db:
        workers.remove_all(db)
        domains.free_orphans(db)
        leases.expire_all(db)
        crawl_ids = leases.crawls_with_expired_leases(db)
    for crawl_id in crawl_ids:
        leases.reclaim_expired(crawl_id)
