"""The two routes that existing site-map clients call."""

import contextlib
import json
from typing import Annotated, TypedDict

from fastapi import APIRouter, Depends, Request
from fastapi.responses import PlainTextResponse, StreamingResponse

from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.dashboard.downloads import in_blocks
from crawlyard.reports.crawls import latest_of_names
from crawlyard.reports.export.encoding import json_array
from crawlyard.reports.site_map import site_map
from crawlyard.services.crawl_requests.builder import build_request
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.start import start_crawl

from .rest.answers import typed

router = APIRouter(tags=["Site maps"])
SERIES_PREFIX = "map:"
_GROUPS = {"DomainLinks": "internal_links", "StaticContentLinks": "assets", "ExternalLinks": "external_links"}


class MapEntry(TypedDict):
    """A page's URL, and its links as DomainLinks, StaticContentLinks and ExternalLinks."""

    domain: str
    outputMap: dict[str, list[str]]


def _series(url: str) -> str:
    return SERIES_PREFIX + parse_seed(url).split("/")[2].removeprefix("www.")[:190]


async def body_text(request: Request) -> str:
    return (await request.body()).decode("utf-8-sig", "replace").strip()


@router.post("/createMap", status_code=202, response_class=PlainTextResponse)
def create_map(request: Request, url: Annotated[str, Depends(body_text)]) -> str:
    """Starts a crawl of one site alone. The body is the bare URL, or a JSON string."""
    if url.startswith('"'):
        with contextlib.suppress(ValueError):
            url = json.loads(url)
    start_crawl(build_request(Seeds(typed_seeds([url])), {}, _series(url), request.app.state.trust))
    return f"URL {url} Accepted for Processing"


@router.get("/getMap", responses=typed(list[MapEntry]))
def get_map(url: str | None = None) -> StreamingResponse:
    """Lists one entry for each page of the latest map of each site, or of the site of `url`."""
    entries = (
        MapEntry(domain=page.url, outputMap={theirs: getattr(page, ours) for theirs, ours in _GROUPS.items()})
        for crawl_id in latest_of_names(SERIES_PREFIX, _series(url) if url else None)
        for page in site_map(crawl_id)
    )
    return StreamingResponse(in_blocks(json_array(entries)), media_type="application/json")
