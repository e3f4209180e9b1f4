"""Heartbeats, and the sweep that mends whatever a dead process left behind."""

from collections.abc import Collection

from crawlyard.models.crawls import RUN_SECONDS
from crawlyard.models.database import Connection, as_array, transaction, value, values, wake_workers

from .transaction import Work, working_on

_SWEEP_LOCK = 0x63726177_0003


def heartbeat(db: Connection, worker_id: str, seconds: float, trouble: str | None) -> bool:
    """False if the worker is not registered: it is new, or was taken for dead."""
    query = "UPDATE workers SET seen_at = now(), expires_at = now() + %s * interval '1 s', trouble = %s WHERE id = %s"
    return db.execute(query, [seconds, trouble, worker_id]).rowcount == 1


def register(db: Connection, worker_id: str, queue: str, concurrency: int, seconds: float) -> None:
    db.execute(
        """INSERT INTO workers (id, queue, concurrency, expires_at) VALUES (%s, %s, %s, now() + %s * interval '1 s')
           ON CONFLICT DO NOTHING""",
        [worker_id, queue, concurrency, seconds],
    )


def renew_leases(db: Connection, lease_ids: Collection[int], seconds: float) -> None:
    """A lease that is locked is being stored, and will be renewed next time."""
    if lease_ids:
        db.execute(
            """UPDATE leases SET expires_at = greatest(expires_at, now() + %s * interval '1 s')
               WHERE id IN (SELECT id FROM leases WHERE id = ANY(%s::int8[]) FOR UPDATE SKIP LOCKED)""",
            [seconds, as_array(lease_ids)],
        )


def store_trouble(db: Connection) -> str | None:
    """Why nothing can be stored just now, if a worker knows."""
    trouble: str | None = value(db, "SELECT max(trouble) FROM workers WHERE seen_at > now() - interval '6 s'")
    return trouble


def try_to_be_the_sweeper(db: Connection) -> bool:
    """False too if there can be nothing to sweep."""
    query = """SELECT pg_try_advisory_xact_lock(%s) WHERE EXISTS (SELECT FROM crawls WHERE state = 'running')
               OR EXISTS (SELECT FROM leases) OR EXISTS (SELECT FROM workers WHERE expires_at < now())"""
    return bool(value(db, query, [_SWEEP_LOCK]))


def bury_workers(db: Connection, condition: str = "expires_at < now()", *parameters: object) -> list[str]:
    """Frees their domains. When the last request went out is not known, so it counts as just now."""
    buried = values(db, f"DELETE FROM workers WHERE {condition} RETURNING id", parameters)
    if buried:
        db.execute("UPDATE domains SET worker_id = NULL, last_request_at = now() WHERE worker_id = ANY(%s)", [buried])
        wake_workers(db)
    return buried


def return_urls(crawl_id: int) -> int:
    """Ends the crawl's expired leases. Their URLs are queued again, with no try counted."""
    with transaction(by_index=True) as db, working_on(db, crawl_id) as work:
        url_ids = values(
            db,
            """WITH ended AS (DELETE FROM leases WHERE crawl_id = %s AND expires_at < now() RETURNING url_ids)
               SELECT unnest(url_ids) FROM ended""",
            [crawl_id],
        )
        if work:
            for row in work.ledger.rows.with_ids(url_ids).values():
                work.admission.judge(row)
    return len(url_ids)


def crawls_with_expired_leases(db: Connection) -> list[int]:
    return values(db, "SELECT DISTINCT crawl_id FROM leases WHERE expires_at < now()")


def forget_all_workers() -> None:
    """For a database that only the caller's own workers use, before it starts them."""
    with transaction() as db:
        bury_workers(db, "true")
        db.execute("UPDATE leases SET expires_at = '-infinity'")
        crawl_ids = crawls_with_expired_leases(db)
    for crawl_id in crawl_ids:
        return_urls(crawl_id)


def stop_crawls_out_of_time() -> None:
    with transaction() as db:
        query = f"SELECT id FROM crawls WHERE state = 'running' AND {RUN_SECONDS} >= (options ->> 'max_time')::float8"
        crawl_ids = values(db, query)
    for crawl_id in crawl_ids:
        with transaction() as db, working_on(db, crawl_id) as work:
            if work and work.ledger.is_out_of_time:
                work.ledger.drop_queued("max_time")


_STALE_ROBOTS = "o.state = 'ok' AND o.fetched_at < now() - interval '23 hours'"


def refresh_robots(work: Work) -> None:
    query = f"SELECT origin FROM origins o WHERE crawl_id = %s AND {_STALE_ROBOTS}"
    for origin in values(work.db, query, [work.ledger.crawl_id]):
        work.admission.ask_for_robots(origin)


def refresh_all_robots() -> None:
    with transaction() as db:
        crawl_ids = values(
            db,
            f"""SELECT id FROM crawls c WHERE state = 'running'
                AND EXISTS (SELECT FROM origins o WHERE crawl_id = c.id AND {_STALE_ROBOTS})""",
        )
    for crawl_id in crawl_ids:
        with transaction(by_index=True) as db, working_on(db, crawl_id) as work:
            if work and work.ledger.state == "running":
                refresh_robots(work)
