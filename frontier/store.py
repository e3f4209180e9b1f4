"""Stores a batch of results in one transaction. A result counts only if its URL is still in its lease."""

from itertools import chain

import psycopg

from crawlyard.crawling.policy.urls import origin_of
from crawlyard.crawling.records import Result
from crawlyard.models import outbox
from crawlyard.models.content.documents import navigation_only, save_documents, save_responses
from crawlyard.models.content.reuse import fill_from_cache
from crawlyard.models.database import Limits, transaction

from .discovery import redirect_moves_scope
from .leases import take_from_leases
from .report import StoreReport
from .results import ResultRecorder
from .state import known_urls
from .state.crawl import LockedCrawl
from .state.url_cache import UrlRow
from .transaction import CrawlTransaction, crawl_transaction

Answer = tuple[UrlRow, Result]


def store_results(crawl_id: int, results: list[Result], limits: Limits | None = None) -> StoreReport:
    """Writes pages, links, new URLs and counters, and ends the results' leases."""
    try:
        with transaction(by_index=True, limits=limits) as db:
            targets = chain.from_iterable(result.document.links.targets for result in results if result.document)
            known = known_urls.recall(db, crawl_id, targets)  # before the lock, which another store may be holding
            with crawl_transaction(db, crawl_id, known=known) as change:
                if change is None:
                    return StoreReport()
                report = _store(change, take_from_leases(db, results))
    except psycopg.errors.LockNotAvailable:
        raise
    except Exception:
        known_urls.forget()  # the server that comes back may be a replica that lacks the latest rows
        raise
    known.update(change.discovery.learnt)
    return report


def _store(change: CrawlTransaction, results: list[Result]) -> StoreReport:
    crawl, recorder = change.crawl, ResultRecorder(change)
    if any(result.is_reused for result in results):
        fill_from_cache(crawl.db, results, crawl.counters.cache)
    _follow_moved_seeds(change, results)

    rows = crawl.urls.by_ids([result.job.url_id for result in results])
    answers = [
        (row, result) for row, result in zip(rows.values(), results, strict=True) if recorder.record(row, result)
    ]
    answers.sort(key=lambda answer: (answer[0].depth, answer[0].id))  # breadth first within the batch too
    origins_to_review = _save_answers(change, answers)
    _announce(crawl, [row.id for row in rows.values() if row.is_page and row.state in ("fetched", "failed")])

    change.discovery.correct_depths()
    recorder.finish()
    for origin in origins_to_review:
        change.admit_queued_again(origin)
    return recorder.report


def _follow_moved_seeds(change: CrawlTransaction, results: list[Result]) -> None:
    """Widens the scope to where seeds redirect. It comes first, since it reloads the rows."""
    targets = {result.job.url_id: result.redirect_to for result in results if result.job.is_seed and result.redirect_to}
    rows = change.crawl.urls.by_ids(targets)
    moved_to = [url for url_id, url in targets.items() if redirect_moves_scope(rows[url_id], url)]
    change.discovery.widen_scope(moved_to, by_redirect=True)


def _save_answers(change: CrawlTransaction, answers: list[Answer]) -> set[str]:
    """Follows each answer's redirect, sitemap or links, and writes the pages' fields, text and links.

    Returns the origins that have queued URLs which have turned out to be actions.
    """
    db, options, discovery = change.crawl.db, change.crawl.config.options, change.discovery
    pages = [(row, result.document) for row, result in answers if result.document]
    if options.no_links:
        for _, document in pages:
            document.links = navigation_only(document.links)
    marked = discovery.mark_actions(document for _, document in pages) if change.crawl.config.has_credentials else []
    were_queued = {origin_of(row.url) for row in marked if row.state == "queued"}  # by a plain link on another page
    discovery.preload(pages)
    documents = []
    for row, result in answers:
        if result.redirect_to:
            discovery.follow_redirect(row, result.redirect_to)
        elif result.sitemap:
            discovery.follow_sitemap(row, result.sitemap)
        elif result.document:
            documents.append((result, result.document, discovery.follow_links(row, result.document)))
    save_documents(db, documents, with_anchors=not options.no_links)
    if options.keep_bodies:
        save_responses(db, [result for row, result in answers if row.is_page])
    return were_queued


def _announce(crawl: LockedCrawl, page_ids: list[int]) -> None:
    """Puts the finished pages into the outbox, for --on-pages and --stream."""
    if page_ids and crawl.config.options.on_pages:
        outbox.add_entry(crawl.db, crawl.id, "on_pages", page_ids)
    if page_ids and crawl.config.options.streams:
        outbox.add_entry(crawl.db, crawl.id, "stream", page_ids)
