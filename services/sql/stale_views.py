"""Brings the views of computed results up to date before the user's own SQL reads them."""

import re
from collections.abc import Callable
from contextlib import closing, suppress

import psycopg

from crawlyard.models.database import NO_LIMITS, Connection, apply_settings, connect, values
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.services.corpus.sync import crawls_to_merge, update_corpus
from crawlyard.services.readers import is_read_only

_READS_AN_ANALYSIS = re.compile(r"\b(?:notice_if_stale|detailed_diff|diff)\b")
_READS_THE_CORPUS = re.compile(r"\bcorpus_pages\b")
_NOTICE_DETAIL = re.compile(r"crawl_id=(\d+) analysis=(audit(?::\w+)?|duplicates)")
# A diff of crawls with different audit settings needs one more audit, which `analysis_status` does not list.
_MAY_BE_STALE = """SELECT 1 FROM analysis_status WHERE analysis <> 'rank' AND state <> 'current'
                   UNION ALL SELECT 1 FROM crawls WHERE options -> 'audit' <> '{}' LIMIT 1"""


def open_read_only() -> Connection:
    """Opens a connection for the user's SQL, in a transaction that cannot be made writable."""
    db = connect()
    db.read_only = True
    apply_settings(db, limits=NO_LIMITS)
    db.execute("SELECT 1")  # the mode is fixed by the first query
    return db


def refresh_views_for(query: str, on_step: Callable[[str], object]) -> None:
    """Refreshes the stale results that a query reads. An invalid query is reported later, when it runs."""
    plan = ""
    with closing(open_read_only()) as db, suppress(psycopg.Error, UnicodeError):
        plan = "\n".join(row[0] for row in db.cursor().stream(f"EXPLAIN (ANALYZE false) {query}"))
    if _READS_THE_CORPUS.search(plan):
        _refresh_corpus(on_step)
    if not _READS_AN_ANALYSIS.search(plan) or is_read_only():  # A read-only role gets the views' notices instead.
        return
    done: set[tuple[int, str]] = set()
    # With fresh results, the query may read crawls that it did not reach before.
    while stale := _stale_analyses(query) - done:
        for crawl_id, analysis in sorted(stale):
            on_step(f"Waiting for the {analysis.partition(':')[0]} results of crawl {crawl_id}...")
            refresh(crawl_id, analysis)
        done |= stale


def _refresh_corpus(on_step: Callable[[str], object]) -> None:
    if not is_read_only():
        update_corpus()
        return
    for crawl_id in crawls_to_merge():
        on_step(f"Crawl {crawl_id} has not been merged into its corpus yet, so its pages may be out of date.")


def _stale_analyses(query: str) -> set[tuple[int, str]]:
    """Returns (crawl id, kind) for each outdated analysis that a query reads. The views raise a notice for each."""
    details: list[str] = []
    with closing(open_read_only()) as db, suppress(psycopg.Error, UnicodeError):
        db.add_notice_handler(lambda notice: details.append(notice.message_detail or ""))
        db.execute("SET LOCAL client_min_messages = notice")
        if values(db, _MAY_BE_STALE):
            list(db.cursor().stream(f"EXPLAIN (ANALYZE, TIMING false) {query}"))
    return {(int(found[1]), found[2]) for found in map(_NOTICE_DETAIL.fullmatch, details) if found}
