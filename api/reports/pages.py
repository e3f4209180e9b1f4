"""Lists a crawl's pages: filtered, ranked, searched, as a site map, or as duplicates and redirects."""

from collections.abc import Callable, Iterator
from typing import Any

from sqlmodel import col, select

from crawlyard.api.results import (
    DuplicateCluster,
    DuplicatePage,
    ListedPage,
    Part,
    Redirect,
    SearchHit,
    SiteMapEntry,
    cut,
)
from crawlyard.models.crawls import STATES as STATES
from crawlyard.models.session import session_scope
from crawlyard.models.views import Page as Page
from crawlyard.reports import listings
from crawlyard.reports.analysis import search as search_index
from crawlyard.reports.analysis.refresh import notes_of, rank_if_ended, refresh
from crawlyard.reports.listings import REDIRECT_FIELDS
from crawlyard.reports.listings import SORTS as SORTS
from crawlyard.reports.listings import VERDICTS as VERDICTS
from crawlyard.reports.pages import PageFilter as PageFilter
from crawlyard.reports.pages import explaining_bad_filters
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.wording import plural

_CHUNK = 200


def sorts_by_rank(sort: str) -> bool:
    """Tells whether a sort key is one of the numbers that ranking computes."""
    return sort.removeprefix("-") in ("rank", "inlinks")


def list_pages(crawl_id: int, only: PageFilter, sort: str, limit: int, after: int | None = None) -> Part[ListedPage]:
    """Lists the pages that pass a filter. `sort` is a key of SORTS, with a minus for descending.

    Rank is refreshed before the first part only, so that the later parts follow the same order.
    """
    if not after:
        if sorts_by_rank(sort):
            refresh(crawl_id, "rank")
        else:
            rank_if_ended(crawl_id)
    rows = listings.list_pages(crawl_id, only, sort, limit + 1, after)
    return cut([ListedPage(**row) for row in rows], limit, lambda page: page.id)


def every_page(crawl_id: int, only: PageFilter) -> Iterator[Page]:
    """Yields the pages that pass a filter, with all their fields, in the order they were found."""
    query = select(Page).where(Page.crawl_id == crawl_id, *only.conditions()).order_by(col(Page.id)).limit(_CHUNK)
    after = 0
    while True:
        with explaining_bad_filters(), session_scope(by_index=True) as session:
            chunk = session.exec(query.where(Page.id > after)).all()
        if not chunk:
            return
        after = chunk[-1].id
        yield from chunk


def top_ranked(crawl_id: int, limit: int) -> list[ListedPage]:
    """Lists the pages with the highest PageRank."""
    return [page for page in list_pages(crawl_id, PageFilter(ok=True), "-rank", limit).items if page.rank is not None]


def search(crawl_id: int, words: str, limit: int, before_indexing: Callable[[], object] = tuple) -> list[SearchHit]:
    """Searches the pages' text, after indexing any that are new. `words` may hold "a phrase", or and -word."""
    refresh(crawl_id, "search", before_indexing)
    return [SearchHit(**row) for row in search_index.search(crawl_id, words, limit)[0]]


def site_map(crawl_id: int) -> Iterator[SiteMapEntry]:
    """Yields each HTML page's internal links, external links and assets."""
    return (SiteMapEntry(**row) for row in listings.site_map(crawl_id))


def duplicates(crawl_id: int) -> list[DuplicateCluster]:
    """Lists the clusters of exact and near duplicates, largest first."""
    return [
        DuplicateCluster(cluster["kind"], [DuplicatePage(**page) for page in cluster["pages"]])
        for cluster in listings.duplicate_clusters(crawl_id)
    ]


def duplicates_coverage(crawl_id: int) -> str:
    """Says which pages the stored search for duplicates compared, and which it did not."""
    if not (notes := notes_of(crawl_id, "duplicates")):
        return "The duplicates have not been computed."
    said = f"Compared, with exact copies counted once: {plural(notes['compared'], 'page')}."
    if notes["too_short"]:
        said += f" Too short for that, and checked only for exact copies: {plural(notes['too_short'], 'page')}."
    if notes["not_indexable"]:
        said += f" Not indexable, and so left out: {plural(notes['not_indexable'], 'page')}."
    return said


def redirects(crawl_id: int) -> list[Redirect]:
    """Lists where each URL of the crawl's --list ended up."""
    if not (rows := listings.redirects(crawl_id)):
        raise CrawlyardError(f"Crawl {crawl_id} had no --list. For the redirects within a site, see `crawlyard audit`.")
    return [Redirect(**row) for row in rows]


def redirect_table(found: list[Redirect]) -> tuple[list[str], list[dict[str, Any]]]:
    """Flattens redirects into field names and rows. The list's own columns come last; `list_` marks a name we use too."""
    names = {name: f"list_{name}" if name in REDIRECT_FIELDS else name for each in found for name in each.columns}
    return [*REDIRECT_FIELDS, *names.values()], [
        {name: getattr(each, name) for name in REDIRECT_FIELDS}
        | {ours: each.columns.get(name) for name, ours in names.items()}
        for each in found
    ]
