"""REST routes that return a crawl's results."""

from typing import Annotated, Any

from fastapi import Path, Query, Response
from msgspec import Struct
from msgspec.structs import asdict

from crawlyard.api import Page
from crawlyard.dashboard import downloads
from crawlyard.dashboard.routes.parameters import (
    EXAMPLE_SITE,
    After,
    CrawlId,
    Filter,
    GoodCrawlId,
    Limit,
    OtherCrawl,
    Paged,
    PageId,
    Segment,
    example,
)
from crawlyard.reports import url_details
from crawlyard.reports.analysis.diff import Change, diff
from crawlyard.reports.analysis.search import SearchHit, index_and_search
from crawlyard.reports.audit.report import audit, list_findings
from crawlyard.reports.audit.results import CheckResult, Finding
from crawlyard.reports.audit.summary import Coverage, SiteTotals
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.duplicates import DuplicateCluster, duplicates_coverage, list_duplicates
from crawlyard.reports.export.formats import TEXT_FORMATS
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.items import Item, every_item
from crawlyard.reports.page_lists import SORTS, ListedPage, list_pages
from crawlyard.reports.paging import ResultPage
from crawlyard.reports.redirects import Redirect, list_redirects
from crawlyard.reports.url_details import Explanation, Links, PageFinding, Try
from crawlyard.reports.url_lookup import find_url, url_by_id
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import UsageError
from crawlyard.services.corpus.updates import ChunkUpdate, Update, read_chunk_updates, read_updates

from .responses import api_router, reply, schema_of, typed

router = api_router("Results")


class DiffPage(Struct):
    """One page of the changes between two crawls. `counts` covers all the changes.

    `cut_short` lists the ids of the crawls whose health is not `ok`, and `failed` those that failed.
    `severities` has the severity of each check that has new findings.
    """

    old_id: int
    new_id: int
    counts: dict[str, int]
    counts_by_segment: dict[str, dict[str, int]]
    markup_lost: int
    checks_not_compared: list[str]
    cut_short: list[int]
    failed: list[int]
    severities: dict[str, str]
    items: list[Change]
    next: int | None


class Duplicates(Struct):
    """One page of the clusters of duplicates. `coverage` says which pages were compared."""

    coverage: str
    items: list[DuplicateCluster]
    next: int | None


def _page_schema() -> dict[str, Any]:
    details = {"explanation": str, "advice": Advice | None, "tries": list[Try], "findings": list[PageFinding]}
    properties = Page.model_json_schema()["properties"] | {name: schema_of(kind) for name, kind in details.items()}
    return {"type": "object", "properties": properties, "required": ["url", "crawl_id", *details]}


@router.get("/crawls/{crawl}/pages", responses=typed(ResultPage[ListedPage]))
def get_pages(
    crawl_id: GoodCrawlId,
    only: Filter,
    paging: Paged,
    sort: Annotated[str, Query(description=f"One of {', '.join(SORTS)}. A leading - reverses the order.")] = "found",
) -> Response:
    """Lists the pages that match the filters. Sorting by rank or inlinks first updates PageRank if it is out of date."""
    return reply(list_pages(crawl_id, only, sort, paging))


@router.get("/pages/{page_id}", responses=typed(_page_schema()))
def get_page(page_id: PageId) -> Response:
    """Returns a page's fields, text, fetch attempts and audit findings."""
    return reply(url_details.page_details(url_by_id(page_id)).flattened())


@router.get("/pages/{page_id}/links", responses=typed(Links))
def get_links(page_id: PageId, limit: Limit = 100) -> Response:
    """Lists a page's inbound and outbound links. For all links of a crawl, export it with links=true."""
    return reply(url_details.links_of(url_by_id(page_id), limit))


@router.get("/crawls/{crawl}/why", responses=typed(Explanation))
def get_explanation(
    crawl_id: CrawlId, url: Annotated[str, Query(max_length=10_000, openapi_examples=example(EXAMPLE_SITE))]
) -> Response:
    """Explains why a URL was fetched, failed or was skipped, and lists pages that link to it."""
    return reply(url_details.explain_url(find_url(crawl_id, url)))


@router.get("/crawls/{crawl}/audit", responses=typed(list[CheckResult]))
def get_audit(crawl_id: CrawlId, examples: Limit = 10, segment: Segment = "") -> Response:
    """Summarizes the findings of each audit check. If the crawl has changed, the audit is run again first."""
    return reply(audit(crawl_id, examples, segment=segment).checks)


@router.get("/crawls/{crawl}/coverage", responses=typed(Coverage))
def get_coverage(crawl_id: CrawlId) -> Response:
    """Returns which pages the audit covered, and which checks did not run."""
    return reply(audit(crawl_id, 0).coverage)


@router.get("/crawls/{crawl}/totals", responses=typed(SiteTotals))
def get_totals(crawl_id: CrawlId) -> Response:
    """Counts the audited pages by indexability, depth and segment."""
    return reply(audit(crawl_id, 0).site)


@router.get("/crawls/{crawl}/audit/{check}", responses=typed(ResultPage[Finding]))
def get_findings(
    crawl_id: CrawlId, check: Annotated[str, Path(openapi_examples=example("broken_page"))], paging: Paged
) -> Response:
    """Lists the findings of one audit check. To see whether the check ran, use the coverage route."""
    return reply(list_findings(crawl_id, check, paging))


@router.get("/crawls/{crawl}/search", responses=typed(list[SearchHit]))
def search_pages(
    crawl_id: GoodCrawlId, q: Annotated[str, Query(openapi_examples=example("example"))], limit: Limit = 10
) -> Response:
    """Searches the pages' text. The first search of a crawl builds its index."""
    return reply(index_and_search(crawl_id, q, limit))


@router.get("/crawls/{crawl}/diff", responses=typed(DiffPage))
def get_diff(
    crawl_id: CrawlId,
    paging: Paged,
    old: OtherCrawl = "",
    map_host: Annotated[
        str | None, Query(description="Two hosts to treat as one: staging.example.com=example.com")
    ] = None,
    segment: Segment = "",
    full: Annotated[bool, Query(description="List every changed passage and link, however many there are.")] = False,
) -> Response:
    """Lists the changes since the crawl `old`. It defaults to the last crawl of the same name that did not fail, if any."""
    found = diff(find_crawl(old) if old else None, crawl_id, map_host, segment=segment or None, full=full)
    summary = asdict(found)
    page = paging.slice(summary.pop("changes"))
    summary |= {name: getattr(found, name) for name in ("counts", "counts_by_segment", "markup_lost")}
    return reply(DiffPage(**summary, items=page.items, next=page.next))


@router.get("/crawls/{crawl}/duplicates", responses=typed(Duplicates))
def get_duplicates(crawl_id: GoodCrawlId, paging: Paged) -> Response:
    """Lists the clusters of exact and near duplicates, largest first."""
    part = paging.slice(list_duplicates(crawl_id))
    return reply(Duplicates(duplicates_coverage(crawl_id), part.items, part.next))


@router.get("/crawls/{crawl}/redirects", responses=typed(ResultPage[Redirect]))
def get_redirects(crawl_id: CrawlId, paging: Paged) -> Response:
    """Returns the final URL and a verdict, such as `ok` or `chain`, for each URL in the `check_list` of a crawl."""
    return reply(paging.slice(list_redirects(crawl_id)))


@router.get("/crawls/{crawl}/items", responses=typed(ResultPage[Item]))
def get_items(crawl_id: GoodCrawlId, paging: Paged, kind: str | None = None) -> Response:
    """Lists the items that the crawl's rules extracted."""
    return reply(paging.slice(every_item(crawl_id, kind)))


@router.get("/crawls/{crawl}/updates", responses=typed(ResultPage[Update]))
def get_updates(
    crawl_id: CrawlId,
    paging: Paged,
    since: Annotated[After, Query(description="The highest `cursor` of the updates that you already have.")] = 0,
) -> Response:
    """Lists the pages that were added, changed or removed since a cursor, across all crawls with this crawl's name."""
    return reply(paging.page(read_updates(crawl_id, since, paging.after), lambda update: update.cursor))


@router.get("/crawls/{crawl}/chunk-updates", responses=typed(ResultPage[ChunkUpdate]))
def get_chunk_updates(
    crawl_id: CrawlId,
    paging: Paged,
    since: Annotated[After, Query(description="The highest `cursor` of the updates that you already have.")] = 0,
) -> Response:
    """Lists the chunks to upsert and to delete since a cursor, across all crawls with this crawl's name."""
    updates = read_chunk_updates(crawl_id, since, after=paging.after)
    return reply(paging.page(updates, lambda update: update.cursor))


@router.get("/crawls/{crawl}/export", response_class=Response)
def export_crawl(
    crawl_id: GoodCrawlId,
    only: Filter,
    format: Annotated[str, Query(json_schema_extra={"enum": [*TEXT_FORMATS]})] = "jsonl",
    text: bool = False,
    links: bool = False,
    fields: Annotated[str | None, Query(description="The fields to export, separated by commas.")] = None,
) -> Response:
    """Downloads the crawl's pages or, with links=true, its links."""
    selection = Selection(only, text, fields, links)
    if not (chosen := TEXT_FORMATS.get(format)):
        raise UsageError(f"This route cannot export {format[:50]!r}. Choose from {', '.join(TEXT_FORMATS)}.", "format")
    chosen.check(None, selection)
    table = chosen.table(crawl_id, selection)  # This refuses a bad filter before the response starts.
    name = f"crawl-{crawl_id}-{'links' if links else 'pages'}.{format}"
    return downloads.streamed(name, chosen.encode(table.rows, table.fields))
