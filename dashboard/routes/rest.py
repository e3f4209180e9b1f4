"""The REST API."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, WithJsonSchema

from crawlyard.api import control
from crawlyard.api.progress import current_status, find_crawl, list_crawls, stats
from crawlyard.api.reports.audit import audit, list_findings
from crawlyard.api.reports.exports import Selection, check_export, export_pieces
from crawlyard.api.reports.pages import SORTS, PageFilter, list_pages, search
from crawlyard.api.reports.urls import links_of, page_details
from crawlyard.crawling.options import FLAGS, CrawlOptions
from crawlyard.dashboard import remote
from crawlyard.reports.export.formats import to_json

router = APIRouter(prefix="/api")

LARGEST_ID = 2**62
Action = Literal["pause", "resume", "cancel", "retry"]
ACTIONS: dict[str, Callable[[int], object]] = {
    "pause": control.pause,
    "resume": control.resume,
    "cancel": control.cancel,
    "retry": control.retry,
}
_MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
}
_OPTION_SCHEMAS = CrawlOptions.model_json_schema()["properties"]


def _options(names: tuple[str, ...]) -> WithJsonSchema:
    """Describes these options in the OpenAPI document.

    They arrive as a plain object, since they must be screened before a validator may read a file.
    """
    return WithJsonSchema({"type": "object", "properties": {name: _OPTION_SCHEMAS[name] for name in names}})


def _crawl_id(crawl: Annotated[str, Path(description="An id, or a name for the latest of its series.")]) -> int:
    return find_crawl(crawl)


def page_filter(
    status: Annotated[str, Query(description="Such as 404 or 4xx.")] = "",
    state: Literal["", "queued", "fetched", "failed", "skipped"] = "",
    reason: Annotated[str, Query(max_length=50)] = "",
    depth: Annotated[str, Query(pattern=r"^[0-9]{0,9}$", description="Exactly this deep.")] = "",
    q: Annotated[str, Query(max_length=500, description="Text in the URL or the title.")] = "",
    ok: bool = False,
) -> PageFilter:
    return PageFilter(ok, state or None, reason or None, status or None, int(depth) if depth else None, None, q or None)


CrawlId = Annotated[int, Depends(_crawl_id)]
PageId = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Filter = Annotated[PageFilter, Depends(page_filter)]
Limit = Annotated[int, Query(ge=1, le=1000)]
After = Annotated[int, Query(ge=0, le=LARGEST_ID, description="The `next` of the last answer.")]


class NewCrawl(BaseModel):
    model_config = ConfigDict(extra="forbid")

    urls: list[str]
    name: str | None = None
    options: Annotated[dict[str, Any], _options(FLAGS)] = {}


def reply(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")


def in_blocks(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Joins small pieces into blocks, since each piece of a streamed answer costs a switch of threads."""
    block = bytearray()
    for piece in pieces:
        block += piece
        if len(block) > 100_000:
            yield bytes(block)
            block.clear()
    yield bytes(block)


@router.post("/crawls", status_code=201)
def create_crawl(new: NewCrawl, request: Request) -> Response:
    """Starts a crawl, and answers with its status. The options are the flags of `crawlyard crawl`."""
    return reply(current_status(remote.start_crawl(new.urls, new.name, new.options, request.app.state.demo)), 201)


@router.get("/crawls")
def get_crawls(limit: Limit = 100, after: After = 0) -> Response:
    """Lists the crawls, latest first."""
    return reply(list_crawls(limit, after))


@router.get("/crawls/{crawl}")
def get_crawl(crawl_id: CrawlId) -> Response:
    """Gives the same object as `crawlyard status --json`."""
    return reply(current_status(crawl_id))


@router.patch("/crawls/{crawl}")
def change_crawl(crawl_id: CrawlId, options: Annotated[dict[str, Any], _options(control.SETTABLE), Body()]) -> Response:
    """Changes options, as `crawlyard set` does. null lifts a limit."""
    remote.screen_options(options)
    control.change_options(crawl_id, options)
    return reply(current_status(crawl_id))


@router.delete("/crawls/{crawl}", status_code=204)
def delete_crawl(crawl_id: CrawlId, force: Annotated[bool, Query(description="Even if it runs.")] = False) -> None:
    """Deletes the crawl and all its pages. One that is running gives 409, unless force=true."""
    try:
        control.delete(crawl_id, force=force)
    except control.CrawlRunningError:
        raise control.CrawlRunningError(f"Crawl {crawl_id} is running: cancel it first, or add ?force=true.") from None


@router.post("/crawls/{crawl}/urls")
def add_urls(crawl_id: CrawlId, urls: Annotated[list[str], Body(embed=True)]) -> Response:
    """Adds seeds, as `crawlyard add` does."""
    return reply({"queued": remote.add_urls(crawl_id, urls)})


@router.post("/crawls/{crawl}/{action}")
def control_crawl(crawl_id: CrawlId, action: Action) -> Response:
    """Pauses, resumes, cancels or retries the crawl, and answers with its status."""
    ACTIONS[action](crawl_id)
    return reply(current_status(crawl_id))


@router.get("/crawls/{crawl}/pages")
def get_pages(
    crawl_id: CrawlId,
    only: Filter,
    sort: Annotated[str, Query(description=f"{', '.join(SORTS)}; -KEY descends.")] = "found",
    limit: Limit = 100,
    after: After = 0,
) -> Response:
    """Lists the pages that pass the filter. Sorting by rank or inlinks waits for ranking, if the crawl has changed."""
    return reply(list_pages(crawl_id, only, sort, limit, after))


@router.get("/pages/{page_id}")
def get_page(page_id: PageId) -> Response:
    """Gives a page's fields, text, tries and findings."""
    return reply(page_details(page_id).flattened())


@router.get("/pages/{page_id}/links")
def get_links(page_id: PageId, limit: Limit = 100) -> Response:
    """Lists a page's inbound and outbound links. For all links of a crawl, export it with links=true."""
    return reply(links_of(page_id, limit))


@router.get("/crawls/{crawl}/stats")
def get_stats(crawl_id: CrawlId, points: Limit = 100) -> Response:
    """Gives the crawl's numbers over time, in at most `points` periods."""
    return reply(stats(crawl_id, points))


@router.get("/crawls/{crawl}/audit")
def get_audit(crawl_id: CrawlId, examples: Limit = 10) -> Response:
    """Sums up the findings of each check. Waits for the audit if the crawl has changed since the last one."""
    return reply(audit(crawl_id, examples).checks)


@router.get("/crawls/{crawl}/coverage")
def get_coverage(crawl_id: CrawlId) -> Response:
    """Tells what the audit looked at, and which checks did not run."""
    return reply(audit(crawl_id, 0).coverage)


@router.get("/crawls/{crawl}/audit/{check}")
def get_findings(crawl_id: CrawlId, check: str, limit: Limit = 100, after: After = 0) -> Response:
    """Lists the findings of one check."""
    return reply(list_findings(crawl_id, check, limit, after))


@router.get("/crawls/{crawl}/search")
def search_pages(crawl_id: CrawlId, q: str, limit: Limit = 10) -> Response:
    """Searches the pages' text. The first search of a crawl builds its index."""
    return reply(search(crawl_id, q, limit))


@router.get("/crawls/{crawl}/export")
def export_crawl(
    crawl_id: CrawlId,
    only: Filter,
    format: Literal["jsonl", "json", "csv", "tsv"] = "jsonl",
    text: bool = False,
    links: bool = False,
) -> StreamingResponse:
    """Streams the page records or, with links=true, the edge list."""
    selection = Selection(only, text, of_links=links)
    check_export(None, format, selection)  # a bad filter is refused before the first byte
    name = f"crawl-{crawl_id}-{'links' if links else 'pages'}.{format}"
    return StreamingResponse(
        in_blocks(export_pieces(crawl_id, format, selection)),
        media_type=_MEDIA_TYPES[format],
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
