"""Computed answers are kept, and computed again only when the crawl has changed."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from importlib import import_module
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

# Each has a function `compute`, which may return notes on what it left out.
# They load late, because numpy is slow to import.
_MODULES = {
    "rank": "crawlyard.reports.analysis.rank",
    "duplicates": "crawlyard.reports.analysis.duplicates",
    "search": "crawlyard.reports.analysis.search",
    "audit": "crawlyard.reports.audit.runner",
}


# Tells whether an analysis was computed from the crawl's present revision.
_IS_CURRENT = """
    SELECT a.revision IS NOT DISTINCT FROM c.revision FROM crawls c
    LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = %s WHERE c.id = %s"""

# Reads when an analysis was computed, whether it is due, and the crawl's revision.
_STATE = """
    SELECT a.at, a.at IS NULL OR a.revision <> c.revision AND (c.state <> 'running' OR a.at < now() - interval '1 min'),
           c.revision
    FROM crawls c LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = %s WHERE c.id = %s"""

# Notes which revision an analysis describes.
_SAVE_REVISION = """
    INSERT INTO analyses (crawl_id, kind, revision, notes) VALUES (%s, %s, %s, %s)
    ON CONFLICT (crawl_id, kind) DO UPDATE SET revision = excluded.revision, notes = excluded.notes, at = now()"""


class AnalysisState(NamedTuple):
    """How fresh a stored analysis is."""

    at: datetime | None
    is_due: bool  # it is missing or out of date; for a running crawl, by a minute or more
    revision: int  # the crawl's


def analysis_state(crawl_id: int, kind: str) -> AnalysisState:
    """Tells when an analysis was computed, and whether it is worth computing now."""
    with transaction() as db:
        found = db.execute(_STATE, [kind, crawl_id]).fetchone()
    return AnalysisState(*found) if found else AnalysisState(None, False, 0)


def notes_of(crawl_id: int, kind: str) -> dict[str, int]:
    """Returns what the stored analysis noted."""
    with transaction() as db:
        return value(db, "SELECT notes FROM analyses WHERE crawl_id = %s AND kind = %s", [crawl_id, kind]) or {}


def is_current(db: Connection, crawl_id: int, kind: str) -> bool:
    """Tells whether the crawl is unchanged since the analysis was stored."""
    return value(db, _IS_CURRENT, [kind, crawl_id]) is not False


def refresh(crawl_id: int, kind: str, before_computing: Callable[[], object] = tuple, **arguments: object) -> None:
    """Computes an analysis again if the crawl has changed since it was stored.

    It works from one snapshot and takes none of the crawl's locks, so the crawl may go on meanwhile. A `kind` such as
    `audit:x` is a variant that is stored apart; `arguments` go to its `compute`.
    """
    with transaction() as db:
        if is_current(db, crawl_id, kind):
            return
    before_computing()
    analysis = kind.partition(":")[0]
    if analysis == "audit":  # it orders its findings by rank
        rank_if_ended(crawl_id)
    # The locks are held by a transaction of their own, because the snapshot must be taken after waiting for them.
    with transaction(limits=ANALYSIS_LIMITS) as locks:
        lock_part_of_crawl(locks, crawl_id, "exists", shared=True)
        lock_part_of_crawl(locks, crawl_id, kind)
        if is_current(locks, crawl_id, kind):
            return
        with closing(connect()) as db:
            db.isolation_level = IsolationLevel.REPEATABLE_READ
            apply_settings(db, limits=ANALYSIS_LIMITS)
            db.execute("SET LOCAL work_mem = '64MB'")
            revision = value(db, "SELECT revision FROM crawls WHERE id = %s", [crawl_id])
            notes = import_module(_MODULES[analysis]).compute(db, crawl_id, **arguments)
            db.execute(_SAVE_REVISION, [crawl_id, kind, revision, notes and as_json(notes)])
            db.commit()


def rank_if_ended(crawl_id: int) -> None:
    """Ranks a crawl that has ended, in case the workers stopped before they got to it."""
    with transaction() as db:
        has_ended = value(db, "SELECT finished_at IS NOT NULL FROM crawls WHERE id = %s", [crawl_id])
    if has_ended:
        refresh(crawl_id, "rank")
