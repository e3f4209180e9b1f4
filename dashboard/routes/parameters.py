"""The parameters that screens and REST routes share."""

from collections.abc import Callable
from typing import Annotated, Literal, get_args
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request
from fastapi.openapi.models import Example
from pydantic import BeforeValidator

from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.pages import PageFilter
from crawlyard.reports.paging import Paging
from crawlyard.services import control
from crawlyard.services.crawl_requests.trust import Trust
from crawlyard.services.health import choose_crawl

LARGEST_ID = 2**62
_EMPTY_IS_NONE = BeforeValidator(lambda text: text or None)  # A form sends its empty fields too.
Segment = Annotated[str, Query(max_length=100, description="One of the [segments] in the crawl's config.")]
Action = Literal["pause", "resume", "cancel", "retry", "accept"]
ACTIONS: dict[str, Callable[[int], object]] = {action: getattr(control, action) for action in get_args(Action)}
EXAMPLE_SITE = "https://example.com/"
EXAMPLE_NAME = "example"  # The API viewer's first example starts this crawl, and the others use it.


def example(value: object) -> dict[str, Example]:
    """Returns the `openapi_examples` of a parameter, which the API viewer fills in."""
    return {"example": Example(summary=str(value), value=value)}


def _crawl_id(
    crawl: Annotated[
        str,
        Path(
            description="A crawl id, or a name, which selects its newest crawl. Encode / as %2F.",
            openapi_examples=example(EXAMPLE_NAME),
        ),
    ],
) -> int:
    return find_crawl(unquote(crawl))  # The middleware leaves / and % escaped.


def _good_crawl_id(
    request: Request,
    crawl: Annotated[
        str,
        Path(
            description="A crawl id, or a name, which selects its newest crawl that ended without failing.",
            openapi_examples=example(EXAMPLE_NAME),
        ),
    ],
) -> int:
    status = choose_crawl(unquote(crawl)).status
    request.state.headers = {"X-Crawl-Id": str(status.id), "X-Crawl-Health": status.health or status.state}
    return status.id


def _page_filter(
    status: Annotated[str, Query(description="An HTTP status, such as 404 or 4xx.")] = "",
    state: Literal["", "queued", "fetched", "failed", "skipped", "not_skipped"] = "",
    reason: Annotated[str, Query(max_length=50)] = "",
    depth: Annotated[int | None, Query(ge=0, lt=10**9, description="The exact crawl depth."), _EMPTY_IS_NONE] = None,
    min_depth: Annotated[int | None, Query(ge=0, lt=10**9, description="The lowest depth."), _EMPTY_IS_NONE] = None,
    q: Annotated[str, Query(max_length=500, description="Text that the URL or the title must contain.")] = "",
    ok: bool = False,
    segment: Segment = "",
    has: Annotated[str, Query(max_length=100, description="An extracted field that must be filled, or true.")] = "",
    lacks: Annotated[str, Query(max_length=100, description="An extracted field that must be empty, or false.")] = "",
) -> PageFilter:
    texts = {
        "state": state,
        "reason": reason,
        "status": status,
        "containing": q.strip(),
        "segment": segment,
        "has": has,
        "lacks": lacks,
    }
    return PageFilter(ok=ok, depth=depth, min_depth=min_depth, **{name: text or None for name, text in texts.items()})


def _trust(request: Request) -> Trust:
    trust: Trust = request.app.state.trust
    return trust


Caller = Annotated[Trust, Depends(_trust)]
CrawlId = Annotated[int, Depends(_crawl_id)]
GoodCrawlId = Annotated[int, Depends(_good_crawl_id)]
PageId = Annotated[int, Path(ge=1, le=LARGEST_ID, description="A page's `id`, from the list of a crawl's pages.")]
Filter = Annotated[PageFilter, Depends(_page_filter)]
Limit = Annotated[int, Query(ge=1, le=1000)]
After = Annotated[int, Query(ge=0, le=LARGEST_ID, description="The `next` value of the previous response.")]
OtherCrawl = Annotated[str, Query(max_length=200, description="The id of the crawl to compare with.")]


def _paging(limit: Limit = 100, after: After = 0) -> Paging:
    return Paging(limit, after)


Paged = Annotated[Paging, Depends(_paging)]
