"""The /createMap and /getMap routes, for compatibility with existing site-map clients."""

import contextlib
import json
from typing import Annotated, TypedDict

from fastapi import Depends, Request
from fastapi.responses import PlainTextResponse, StreamingResponse

from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.dashboard.downloads import in_blocks
from crawlyard.reports.crawls import latest_of_names
from crawlyard.reports.export.encoding import json_array
from crawlyard.reports.site_map import site_map
from crawlyard.services.crawl_requests.builder import build_request
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.start import start_crawl

from .parameters import EXAMPLE_SITE
from .rest.responses import api_router, typed

router = api_router("Site maps", prefix="")
NAME_PREFIX = "map:"
_GROUPS = {"DomainLinks": "internal_links", "StaticContentLinks": "assets", "ExternalLinks": "external_links"}
_URL_AS_BODY = {"required": True, "content": {"text/plain": {"schema": {"type": "string"}, "example": EXAMPLE_SITE}}}


class MapEntry(TypedDict):
    """A page's URL, and its links as DomainLinks, StaticContentLinks and ExternalLinks."""

    domain: str
    outputMap: dict[str, list[str]]


def _crawl_name(url: str) -> str:
    return NAME_PREFIX + parse_seed(url).split("/")[2].removeprefix("www.")[:190]


async def body_text(request: Request) -> str:
    return (await request.body()).decode("utf-8-sig", "replace").strip()


@router.post(
    "/createMap", status_code=202, response_class=PlainTextResponse, openapi_extra={"requestBody": _URL_AS_BODY}
)
def create_map(request: Request, url: Annotated[str, Depends(body_text)]) -> str:
    """Starts a crawl that maps one site. The request body is the URL, as plain text or as a JSON string."""
    if url.startswith('"'):
        with contextlib.suppress(ValueError):
            url = json.loads(url)
    start_crawl(build_request(Seeds(typed_seeds([url])), {}, _crawl_name(url), request.app.state.trust))
    return f"URL {url} Accepted for Processing"


@router.get("/getMap", responses=typed(list[MapEntry]))
def get_map(url: str | None = None) -> StreamingResponse:
    """Lists the pages and links in the latest map of every site, or only of the site that `url` belongs to."""
    entries = (
        MapEntry(domain=page.url, outputMap={theirs: getattr(page, ours) for theirs, ours in _GROUPS.items()})
        for crawl_id in latest_of_names(NAME_PREFIX, _crawl_name(url) if url else None)
        for page in site_map(crawl_id)
    )
    return StreamingResponse(in_blocks(json_array(entries)), media_type="application/json")
