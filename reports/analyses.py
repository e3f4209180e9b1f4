"""Computed answers are kept, and computed again only when the crawl has changed."""

from collections.abc import Callable
from importlib import import_module

from ..models.database import CRAWL_LOCKS, Connection, connect, transaction, value


def is_current(db: Connection, crawl_id: int, kind: str) -> bool:
    query = """SELECT a.revision IS NOT DISTINCT FROM c.revision FROM crawls c
               LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = %s WHERE c.id = %s"""
    return value(db, query, [kind, crawl_id]) is not False


def refresh(crawl_id: int, kind: str, before_computing: Callable[[], object] = tuple) -> None:
    """Works from one snapshot and takes none of the crawl's locks, so the crawl may go on meanwhile.

    `kind` names a module of this package with a function `compute`. It loads late, because numpy is slow to import.
    """
    with transaction() as db:
        if is_current(db, crawl_id, kind):
            return
    before_computing()
    with connect() as db:
        db.execute("SELECT pg_advisory_lock_shared(%s, hashtext(%s))", [CRAWL_LOCKS, f"exists {crawl_id}"])
        db.execute("SELECT pg_advisory_lock(%s, hashtext(%s))", [CRAWL_LOCKS, f"{kind} {crawl_id}"])
        if is_current(db, crawl_id, kind):
            return
        with db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL work_mem = '64MB'")
            revision = value(db, "SELECT revision FROM crawls WHERE id = %s", [crawl_id])
            import_module(f"{__package__}.{kind}").compute(db, crawl_id)
            db.execute(
                """INSERT INTO analyses VALUES (%s, %s, %s)
                   ON CONFLICT (crawl_id, kind) DO UPDATE SET revision = excluded.revision, at = now()""",
                [crawl_id, kind, revision],
            )


def rank_if_ended(crawl_id: int) -> None:
    """In case the workers stopped before they got to it."""
    with transaction() as db:
        has_ended = value(db, "SELECT finished_at IS NOT NULL FROM crawls WHERE id = %s", [crawl_id])
    if has_ended:
        refresh(crawl_id, "rank")
