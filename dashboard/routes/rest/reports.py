"""Answers questions about a crawl."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from msgspec import Struct

from crawlyard.api import results
from crawlyard.api.progress import find_crawl
from crawlyard.api.reports import corpus, pages, urls
from crawlyard.api.reports.audit import audit, list_findings
from crawlyard.api.reports.diff import diff
from crawlyard.api.reports.exports import Selection, check_export, export_pieces
from crawlyard.api.results import Part, cut
from crawlyard.dashboard import downloads
from crawlyard.dashboard.routes.parameters import After, CrawlId, Filter, GoodCrawlId, Limit, OtherCrawl, PageId

from .answers import api_router, reply, schema_of, typed

router = api_router("Results")


class DiffPart(Struct):
    """A part of the changes from one crawl to another. `counts` are those of all parts.

    `cut_short` has the id of each crawl whose health is not `ok`, and `failed` that of each which failed.
    """

    old_id: int
    new_id: int
    counts: dict[str, int]
    checks_not_compared: list[str]
    cut_short: list[int]
    failed: list[int]
    items: list[results.Change]
    next: int | None


class Duplicates(Struct):
    """A part of the clusters of duplicates. `coverage` says which pages were compared."""

    coverage: str
    items: list[results.DuplicateCluster]
    next: int | None


def _part(everything: Sequence[Any], limit: int, after: int) -> Part[Any]:
    return cut(list(everything[after : after + limit + 1]), limit, lambda _: after + limit)


def _page_schema() -> dict[str, Any]:
    details = {"explanation": str, "tries": list[results.Try], "findings": list[results.PageFinding]}
    properties = pages.Page.model_json_schema()["properties"] | {
        name: schema_of(kind) for name, kind in details.items()
    }
    return {"type": "object", "properties": properties, "required": ["url", "crawl_id", *details]}


@router.get("/crawls/{crawl}/pages", responses=typed(Part[results.ListedPage]))
def get_pages(
    crawl_id: GoodCrawlId,
    only: Filter,
    sort: Annotated[str, Query(description=f"{', '.join(pages.SORTS)}; -KEY descends.")] = "found",
    limit: Limit = 100,
    after: After = 0,
) -> Response:
    """Lists the pages that pass the filter. Sorting by rank or inlinks waits for ranking, if the crawl has changed."""
    return reply(pages.list_pages(crawl_id, only, sort, limit, after))


@router.get("/pages/{page_id}", responses=typed(_page_schema()))
def get_page(page_id: PageId) -> Response:
    """Gives a page's fields, text, tries and findings."""
    return reply(urls.page_details(page_id).flattened())


@router.get("/pages/{page_id}/links", responses=typed(results.Links))
def get_links(page_id: PageId, limit: Limit = 100) -> Response:
    """Lists a page's inbound and outbound links. For all links of a crawl, export it with links=true."""
    return reply(urls.links_of(page_id, limit))


@router.get("/crawls/{crawl}/why", responses=typed(results.Explanation))
def explain_url(crawl_id: CrawlId, url: Annotated[str, Query(max_length=10_000)]) -> Response:
    """Tells why a URL was fetched, failed or skipped, and what links to it."""
    return reply(urls.explain(urls.find_url(crawl_id, url)))


@router.get("/crawls/{crawl}/audit", responses=typed(list[results.CheckResult]))
def get_audit(crawl_id: CrawlId, examples: Limit = 10) -> Response:
    """Sums up the findings of each check. Waits for the audit if the crawl has changed since the last one."""
    return reply(audit(crawl_id, examples).checks)


@router.get("/crawls/{crawl}/coverage", responses=typed(results.Coverage))
def get_coverage(crawl_id: CrawlId) -> Response:
    """Tells what the audit looked at, and which checks did not run."""
    return reply(audit(crawl_id, 0).coverage)


@router.get("/crawls/{crawl}/audit/{check}", responses=typed(Part[results.Finding]))
def get_findings(crawl_id: CrawlId, check: str, limit: Limit = 100, after: After = 0) -> Response:
    """Lists the findings of one check. Whether it ran, the coverage tells."""
    return reply(list_findings(crawl_id, check, limit, after))


@router.get("/crawls/{crawl}/search", responses=typed(list[results.SearchHit]))
def search_pages(crawl_id: GoodCrawlId, q: str, limit: Limit = 10) -> Response:
    """Searches the pages' text. The first search of a crawl builds its index."""
    return reply(pages.search(crawl_id, q, limit))


@router.get("/crawls/{crawl}/diff", responses=typed(DiffPart))
def get_diff(
    crawl_id: CrawlId,
    old: OtherCrawl = "",
    map_host: Annotated[str | None, Query(description="Such as staging.example.com=example.com.")] = None,
    limit: Limit = 100,
    after: After = 0,
) -> Response:
    """Lists what has changed since `old`. By default, that is the name's last good crawl, or else the one before."""
    found = diff(find_crawl(old) if old else None, crawl_id, map_host)
    part = _part(found.changes, limit, after)
    return reply(
        DiffPart(
            found.old_id,
            found.new_id,
            found.counts,
            found.checks_not_compared,
            found.cut_short,
            found.failed,
            part.items,
            part.next,
        )
    )


@router.get("/crawls/{crawl}/duplicates", responses=typed(Duplicates))
def get_duplicates(crawl_id: GoodCrawlId, limit: Limit = 100, after: After = 0) -> Response:
    """Lists the clusters of exact and near duplicates, largest first."""
    part = _part(pages.duplicates(crawl_id), limit, after)
    return reply(Duplicates(pages.duplicates_coverage(crawl_id), part.items, part.next))


@router.get("/crawls/{crawl}/redirects", responses=typed(Part[results.Redirect]))
def get_redirects(crawl_id: CrawlId, limit: Limit = 100, after: After = 0) -> Response:
    """Tells where each URL of a checked list ended up."""
    return reply(_part(pages.redirects(crawl_id), limit, after))


@router.get("/crawls/{crawl}/items", responses=typed(Part[corpus.Item]))
def get_items(crawl_id: GoodCrawlId, kind: str | None = None, limit: Limit = 100, after: After = 0) -> Response:
    """Lists the items that the crawl's rules found."""
    return reply(corpus.list_items(crawl_id, kind, limit, after))


@router.get("/crawls/{crawl}/updates", responses=typed(Part[corpus.Update]))
def get_updates(
    crawl_id: CrawlId,
    since: Annotated[After, Query(description="The highest `cursor` that you had before this list.")] = 0,
    limit: Limit = 100,
    after: After = 0,
) -> Response:
    """Lists the pages of the series' corpus that were added, changed or gone since a cursor."""
    found = islice(corpus.updates(crawl_id, since, after), limit + 1)
    return reply(cut(list(found), limit, lambda update: update.cursor))


@router.get("/crawls/{crawl}/export", response_class=Response)
def export_crawl(
    crawl_id: GoodCrawlId,
    only: Filter,
    format: Literal["jsonl", "json", "csv", "tsv"] = "jsonl",
    text: bool = False,
    links: bool = False,
) -> Response:
    """Streams the page records or, with links=true, the edge list."""
    selection = Selection(only, text, of_links=links)
    check_export(None, format, selection)  # a bad filter is refused before the first byte
    name = f"crawl-{crawl_id}-{'links' if links else 'pages'}.{format}"
    return downloads.streamed(name, export_pieces(crawl_id, format, selection))
