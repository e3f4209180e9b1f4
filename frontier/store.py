"""Stores a batch of results. A result is ignored unless its URL is still in its lease.

One transaction removes the URLs from their leases and writes the pages. It locks the crawl only at the end, to record
the results and admit new URLs, so that batches of one crawl can be stored concurrently.
"""

import psycopg

from crawlyard.crawling.policy.urls import origin_of, without_secrets
from crawlyard.crawling.records import FOLLOWABLE_KINDS, NAVIGATION_KINDS, Result
from crawlyard.models.database import Limits, lock_part_of_crawl, transaction
from crawlyard.runtime.settings import settings

from . import cookie_redirects, leases, outbox
from .config import current_config
from .content.documents import only_of_kinds, save_documents, save_links, save_responses
from .content.reuse import fill_from_cache, save_reused
from .discovery import redirect_moves_scope
from .report import StoreReport
from .respelling import respell_links
from .results import ResultRecorder
from .state import known_urls
from .state.crawl import LockedCrawl
from .state.url_cache import UrlRow
from .targets import followed_kinds
from .transaction import CrawlTransaction, crawl_transaction

FinalResult = tuple[UrlRow, Result]
# With --no-links, a recrawl still needs the navigation links, and the summary reports unfollowed pagination.
_ALWAYS_KEPT_KINDS = NAVIGATION_KINDS + FOLLOWABLE_KINDS["pagination"]


def store_results(crawl_id: int, results: list[Result]) -> StoreReport:
    """Writes pages, links, new URLs and counters, and renews the leases that still have other URLs."""
    try:
        return _store(crawl_id, results)
    except psycopg.errors.LockNotAvailable:
        raise
    except Exception:
        known_urls.forget()  # After a failover, the new server may lack the latest rows.
        raise


def wait_for_crawl(crawl_id: int, limits: Limits) -> None:
    """Raises LockNotAvailable if the crawl stays locked. `store_results` would only notice after most of its work."""
    with transaction(by_index=True, limits=limits) as db:
        lock_part_of_crawl(db, crawl_id, "exists", shared=True)
        db.execute("SELECT FROM crawls WHERE id = %s FOR NO KEY UPDATE", [crawl_id])


def _store(crawl_id: int, results: list[Result]) -> StoreReport:
    with transaction(by_index=True) as db:
        lock_part_of_crawl(db, crawl_id, "exists", shared=True)
        if not (config := current_config(db, crawl_id)):
            return StoreReport()
        reused = fill_from_cache(db, results)
        for document in filter(None, (result.document for result in results)):
            if config.options.no_links:
                document.links = only_of_kinds(document.links, followed_kinds(config.options) + _ALWAYS_KEPT_KINDS)
            if not config.has_credentials:
                document.action_links = document.certain_actions
        results = leases.take_from_leases(db, results)
        cache_counts = save_reused(db, results, reused)
        save_documents(db, results)
        save_links(db, results, with_anchors=not config.options.no_links)
        save_responses(db, [result for result in results if result.is_success])
        with crawl_transaction(db, crawl_id) as change:
            if change is None:
                return StoreReport()
            change.crawl.counters.cache.update(cache_counts)
            report = _record(change, results)
        # Heartbeats skip a locked lease, and a lease that was split into many batches is nearly always locked.
        leases.renew(db, {result.job.lease_id for result in results}, settings().lease_seconds)
    known_urls.remember(crawl_id, change.discovery.learned)
    return report


def _record(change: CrawlTransaction, results: list[Result]) -> StoreReport:
    """Applies the results to their URLs, and admits the URLs that they lead to."""
    crawl, recorder = change.crawl, ResultRecorder(change)
    _follow_moved_seeds(change, results)

    rows = crawl.urls.by_ids([result.job.url_id for result in results]).values()
    finals = [(row, result) for row, result in zip(rows, results, strict=True) if recorder.record(row, result)]
    finals.sort(key=lambda pair: (pair[0].depth, pair[0].id))  # breadth first within the batch too
    origins_to_review = _follow_responses(change, finals)
    _add_to_outbox(crawl, [row for row in rows if row.is_page and row.state in ("fetched", "failed")])
    stopovers = cookie_redirects.find_stopovers(crawl.urls, (row for row, result in finals if result.redirect_to))

    change.discovery.correct_depths()
    recorder.finish()
    cookie_redirects.request_again(change, stopovers)
    for origin in origins_to_review:
        change.admit_queued_again(origin)
    return recorder.report


def _follow_moved_seeds(change: CrawlTransaction, results: list[Result]) -> None:
    """Extends the scope and the credentials to where start URLs redirect. Call it first, since it reloads the rows."""
    targets = {result.job.url_id: result.redirect_to for result in results if result.job.is_seed and result.redirect_to}
    losing_cookies = {result.job.url_id for result in results if result.loses_cookies}
    rows = change.crawl.urls.by_ids(targets)
    redirects = [(rows[url_id], url) for url_id, url in targets.items()]
    _carry_credentials(change.crawl, redirects, losing_cookies)
    change.discovery.widen_scope([url for row, url in redirects if redirect_moves_scope(row, url)], by_redirect=True)


def _carry_credentials(crawl: LockedCrawl, redirects: list[tuple[UrlRow, str]], losing_cookies: set[int]) -> None:
    """Lets credentials follow the start URLs' redirects where that is safe, and otherwise pauses the crawl."""
    credentials = crawl.config.credentials
    for seed, target in redirects:
        credentials = credentials.after_redirect(seed.url, target)
        is_followed = redirect_moves_scope(seed, target) and not crawl.config.options.list_mode
        if is_followed and credentials.are_dropped_by(seed.url, target, loses_cookies=seed.id in losing_cookies):
            crawl.pause_because(
                f"it is not logged in: {without_secrets(seed.url)[:200]} redirects to {origin_of(target)[:200]}, and the "
                "credentials are not sent there. If the site has moved, start a new crawl from the new URL"
                f"{', and rename its [hosts] table' if credentials.of_host(origin_of(seed.url)) else ''}. If that URL "
                "is a login page, start a new crawl with new credentials. If you resume this crawl, it continues "
                "without logging in there"
            )
    if credentials is not crawl.config.credentials:
        crawl.save_credential_redirects(credentials.redirects)


def _follow_responses(change: CrawlTransaction, finals: list[FinalResult]) -> set[str]:
    """Follows each response's redirect, sitemap or links. Returns the origins where a queued URL proved unsafe."""
    crawl, discovery = change.crawl, change.discovery
    # Error responses are saved only now that they are known to be final. They have no bodies.
    save_responses(crawl.db, [result for _, result in finals if not result.is_success])
    crawl.out_of_scope.note_sources([row.id for row, _ in finals])
    pages = [(row, result.document) for row, result in finals if result.document]
    promising = {row.id: crawl.targets.promising(row, document) for row, document in pages}
    followed = crawl.urls.by_urls(url for links in promising.values() for url, _ in links)  # one lookup for the batch
    redirects = [result.redirect_to for row, result in finals if result.redirect_to and row.role == "page"]
    respell_links(crawl, [result for _, result in finals], [*followed, *redirects])
    marked = discovery.mark_actions(document for _, document in pages)
    were_queued = {origin_of(row.url) for row in marked if row.state == "queued"}  # by an ordinary link elsewhere
    crawl.fingerprints.preload(
        (row, document) for row, document in pages if row.lineage.is_watched and promising[row.id]
    )
    for row, result in finals:
        if result.redirect_to:
            discovery.follow_redirect(row, result.redirect_to)
        elif result.sitemap:
            discovery.follow_sitemap(row, result.sitemap)
        elif result.stylesheet_links:
            discovery.follow_stylesheet(row, result.stylesheet_links.targets)
        if result.document:  # A feed that is a start URL is both a sitemap and a document for the user's parser.
            discovery.follow_links(row, result.document, promising[row.id])
    return were_queued if crawl.config.has_credentials else set()


def _add_to_outbox(crawl: LockedCrawl, pages: list[UrlRow]) -> None:
    """Adds the finished pages to the outbox, for --on-pages and --stream."""
    if pages and crawl.config.options.on_pages:
        outbox.add_entry(crawl.db, crawl.id, "on_pages", [page.id for page in pages])
    # A stream writes its 3xx responses at the end, because a redirect that sets a cookie may still be replaced.
    if crawl.config.options.streams and (ids := [page.id for page in pages if (page.status or 0) // 100 != 3]):
        outbox.add_entry(crawl.db, crawl.id, "stream", ids)
