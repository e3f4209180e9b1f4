"""Rewrites the stored links that spell a URL in another way than its row does. Reports match the two by their text."""

from collections.abc import Iterable

from crawlyard.crawling.records import Result

from .state.crawl import LockedCrawl

_RESPELL_LINKS = "UPDATE page_links SET targets = %s, certain_actions = %s WHERE url_id = %s"
_RESPELL_CANONICAL = "UPDATE documents SET canonical = %s WHERE url_id = %s"
_ANNOTATIONS = "chpCHP"  # canonical, hreflang and pagination, whose targets get no row from these links


def respell_links(crawl: LockedCrawl, results: list[Result], followed: Iterable[str]) -> None:
    """Respells the saved links of these results. `followed` has the URLs that the batch is about to follow."""
    sources = [(result, links) for result in results if (links := result.links)]
    others = [
        url
        for result, links in sources
        for url, kind in zip(links.targets, links.kinds, strict=True)
        if (kind in _ANNOTATIONS or result.stylesheet_links) and ("%" in url or "~" in url)
    ]
    if not (spellings := crawl.urls.other_spellings([*followed, *others])):
        return
    for result, links in sources:
        if spellings.keys().isdisjoint(links.targets):
            continue
        document, url_id = result.document, result.job.url_id
        actions = [spellings.get(url, url) for url in document.certain_actions] if document else []
        crawl.db.execute(_RESPELL_LINKS, [[spellings.get(url, url) for url in links.targets], actions or None, url_id])
        if document and document.canonical in spellings:
            crawl.db.execute(_RESPELL_CANONICAL, [spellings[document.canonical], url_id])
