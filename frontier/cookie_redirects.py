"""Requests a URL again after the site has redirected it through other URLs to set a cookie.

The crawler requests each URL once, so such a round trip first looks like a redirect loop.
"""

from collections.abc import Iterable

from crawlyard.crawling.http.traits import Trait
from crawlyard.crawling.policy.retries import COOKIE_REDIRECT, MAX_COOKIE_REDIRECTS
from crawlyard.crawling.policy.traps import MAX_REDIRECTS
from crawlyard.models.database import as_array

from .admission import admit
from .state.crawl import LockedCrawl
from .state.url_cache import UrlCache, UrlRow
from .transaction import CrawlTransaction

# The URLs at which the round trips began, and any others that were sent on the same trips.
_TO_REQUEST_AGAIN = f"""
    SELECT id FROM urls WHERE crawl_id = %s AND state = 'fetched' AND attempts < {MAX_COOKIE_REDIRECTS}
    AND redirect_to_id = ANY(%s::int8[]) AND id <> ALL(%s::int8[]) ORDER BY id"""
_SAVE_ATTEMPT = f"""
    INSERT INTO tries (url_id, attempt, at, seconds, status, reason) VALUES (%s, %s, %s, %s, %s, '{COOKIE_REDIRECT}')
    ON CONFLICT (url_id, attempt) DO UPDATE SET reason = excluded.reason"""


def find_stopovers(urls: UrlCache, redirects: Iterable[UrlRow]) -> set[int]:
    """Finds the round trips that these new redirects complete. Returns the ids of the URLs on the way."""
    stopovers: set[int] = set()
    for row in redirects:
        loop = _loop_through(urls, row)
        if loop and loop[0].id not in stopovers and any((each.traits or 0) & Trait.HAS_COOKIES for each in loop):
            stopovers.update(each.id for each in loop[1:])
    return stopovers


def _loop_through(urls: UrlCache, last: UrlRow) -> list[UrlRow]:
    """Lists the URLs of the loop that ends with this redirect, beginning with its target. It is empty if there is none."""
    loop, row = list[UrlRow](), last
    while row.state == "fetched" and row.redirect_to_id and len(loop) < MAX_REDIRECTS:
        loop.append(row := urls.by_ids([row.redirect_to_id])[row.redirect_to_id])
        if row is last:
            return loop
    return []


def request_again(change: CrawlTransaction, stopovers: set[int]) -> None:
    """Queues the URLs that were redirected to these stopovers, now that the crawl has the cookies."""
    if stopovers:
        for row in change.select(_TO_REQUEST_AGAIN, as_array(stopovers), as_array(stopovers)):
            _requeue(change.crawl, row)


def _requeue(crawl: LockedCrawl, row: UrlRow) -> None:
    """Turns a URL's final redirect into an earlier attempt, and queues the URL."""
    crawl.db.execute(_SAVE_ATTEMPT, [row.id, row.attempts, row.fetched_at, row.seconds, row.status])
    crawl.db.execute("DELETE FROM responses WHERE url_id = %s", [row.id])
    if row.is_page:
        crawl.counters.tallies[f"status:{row.status}"] -= 1
    crawl.counters.count_retry(COOKIE_REDIRECT)
    row.redirect_to = row.redirect_to_id = None
    crawl.move(row, "queued", COOKIE_REDIRECT)
    admit(crawl, row)
