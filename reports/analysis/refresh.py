"""Brings the rank, duplicates, search index or audit of a crawl up to date."""

from functools import partial

from crawlyard.models.database import ANALYSIS_LIMITS, transaction
from crawlyard.reports.audit import runner
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.audit.profiles import audits_to_compare, config_for_kind, kind_of
from crawlyard.reports.queries import read_value

from . import duplicates, rank, search_index
from .cache import compute_if_stale

_ANALYSES = {"rank": rank.compute, "duplicates": duplicates.compute, "search": search_index.compute}


def refresh(crawl_id: int, kind: str) -> None:
    """Computes an analysis again if the crawl has changed since it was stored."""
    if kind in _ANALYSES:
        compute_if_stale(crawl_id, kind, _ANALYSES[kind])
    elif config := config_for_kind(crawl_id, kind):
        refresh_audit(crawl_id, config)


def refresh_audit(crawl_id: int, config: AuditConfig) -> None:
    """Audits a crawl, unless it is unchanged since its last audit with these settings."""
    compute = partial(runner.compute, config=config)
    compute_if_stale(crawl_id, kind_of(config.profile), compute, partial(_prepare_audit, crawl_id))


def refresh_for_diff(old_id: int, new_id: int) -> None:
    for crawl_id, kind in audits_to_compare(old_id, new_id):
        refresh(crawl_id, kind)


def _prepare_audit(crawl_id: int) -> None:
    rank_if_ended(crawl_id)  # The audit orders its findings by rank.
    # Postgres expects one row for a crawl that is newer than its statistics, and then chooses quadratic joins.
    with transaction(limits=ANALYSIS_LIMITS) as db:
        db.execute("ANALYZE (SKIP_LOCKED) urls (crawl_id, role, state, is_link_check)")


def has_ended(crawl_id: int) -> bool:
    return bool(read_value("SELECT finished_at IS NOT NULL FROM crawls WHERE id = %s", [crawl_id]))


def rank_if_ended(crawl_id: int) -> None:
    """Ranks a crawl that has ended, in case the workers stopped before ranking it."""
    if has_ended(crawl_id):
        refresh(crawl_id, "rank")
