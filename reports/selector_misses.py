"""Finds the pages on which --content-selector matched nothing."""

from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.reasons import NO_SELECTED_CONTENT
from crawlyard.runtime.wording import plural

from .queries import read_records

# Only content that the model chose has fingerprints.
_MISSES = """
    SELECT count(*) AS pages, count(d.fingerprints) AS misses, min(u.url) FILTER (WHERE d.fingerprints IS NOT NULL) AS url
    FROM crawls c JOIN urls u ON u.crawl_id = c.id JOIN documents d ON d.url_id = u.id
    WHERE c.id = %s AND c.options -> 'content_selector' <> '[]' AND d.file_kind IS NULL AND u.status < 300"""


def describe_selector_misses(crawl_id: int) -> list[str]:
    """Returns a sentence about such pages, or none if the crawl has no such page."""
    (found,) = read_records(_MISSES, [crawl_id])
    if not found["misses"]:
        return []
    pages = f"{found['misses']:,} of {plural(found['pages'], 'page')}"
    return [f"On {pages}, such as {without_secrets(found['url'])[:200]}, {NO_SELECTED_CONTENT}."]
