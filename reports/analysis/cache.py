"""Caches the results of an analysis, and recomputes them only when the crawl has changed."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

from psycopg import IsolationLevel

from crawlyard.models.database import (
    ANALYSIS_LIMITS,
    Connection,
    apply_settings,
    as_json,
    connect,
    lock_part_of_crawl,
    transaction,
    value,
)
from crawlyard.models.privileges import is_read_only
from crawlyard.reports.db_errors import permission_error

_IS_CURRENT = """
    SELECT a.revision IS NOT DISTINCT FROM c.revision FROM crawls c
    LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = %s WHERE c.id = %s"""

_STATE = """
    SELECT a.at, a.at IS NULL OR a.revision <> c.revision AND (c.state <> 'running' OR a.at < now() - interval '1 min'),
           c.revision
    FROM crawls c LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = %s WHERE c.id = %s"""

_SAVE_REVISION = """
    INSERT INTO analyses (crawl_id, kind, revision, notes) VALUES (%s, %s, %s, %s)
    ON CONFLICT (crawl_id, kind) DO UPDATE SET revision = excluded.revision, notes = excluded.notes, at = now()"""


class AnalysisState(NamedTuple):
    at: datetime | None
    is_due: bool  # It is missing or stale. For a running crawl, it must also be a minute old.
    revision: int  # the crawl's current revision


_WORK = {
    "rank": "compute and store the ranks of",
    "duplicates": "find and store the duplicates of",
    "audit": "compute and store the audit of",
    "search": "build the search index of",
}


def analysis_state(crawl_id: int, kind: str) -> AnalysisState:
    with transaction() as db:
        found = db.execute(_STATE, [kind, crawl_id]).fetchone()
    return AnalysisState(*found) if found else AnalysisState(None, False, 0)


def is_current(db: Connection, crawl_id: int, kind: str) -> bool:
    """Returns whether the crawl is unchanged since the analysis was stored."""
    return value(db, _IS_CURRENT, [kind, crawl_id]) is not False


def compute_if_stale(
    crawl_id: int,
    kind: str,
    compute: Callable[[Connection, int], object],
    before_computing: Callable[[], object] = tuple,
    *,
    is_nested: bool = False,
) -> None:
    """Calls `compute` if the crawl has changed since this analysis was stored. Its result goes in `analyses.notes`.

    It reads one snapshot and takes none of the crawl's row locks, so the crawl can continue meanwhile. Set
    `is_nested` within another analysis of the crawl, which already stops the crawl from being deleted.
    """
    analysis = kind.partition(":")[0]  # An audit's kind may end in its profile.
    with transaction() as db:
        if is_current(db, crawl_id, kind):
            return
        if is_read_only(db):  # Otherwise, Postgres would refuse only after the work is done.
            raise permission_error(f"This command needs to {_WORK[analysis]} crawl {crawl_id}")
    before_computing()
    # A separate transaction holds the locks, because the snapshot must be taken after waiting for them.
    with transaction(limits=ANALYSIS_LIMITS) as locks:
        if not is_nested:  # A second request would queue behind a deletion that is waiting for the first.
            lock_part_of_crawl(locks, crawl_id, "exists", shared=True)
        lock_part_of_crawl(locks, crawl_id, analysis)
        if is_current(locks, crawl_id, kind):
            return
        with closing(connect()) as db:
            db.isolation_level = IsolationLevel.REPEATABLE_READ
            apply_settings(db, limits=ANALYSIS_LIMITS)
            db.execute("SET LOCAL work_mem = '64MB'")
            revision = value(db, "SELECT revision FROM crawls WHERE id = %s", [crawl_id])
            notes = compute(db, crawl_id)
            db.execute(_SAVE_REVISION, [crawl_id, kind, revision, notes and as_json(notes)])
            db.commit()
