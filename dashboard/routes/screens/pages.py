"""Screens that list and search a crawl's pages, and show the details of one page."""

import re
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from msgspec.structs import asdict

from crawlyard.dashboard import background, downloads
from crawlyard.dashboard.advice import error_on_screen
from crawlyard.dashboard.page_columns import PageColumns
from crawlyard.dashboard.routes.parameters import Filter, PageId
from crawlyard.reports import listings
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.analysis.search import search
from crawlyard.reports.export.selection import EVERYTHING
from crawlyard.reports.link_scores import LinkScale
from crawlyard.reports.page_columns import CustomColumns
from crawlyard.reports.page_lists import list_page_fields, list_pages, sorted_pages, sorts_by_rank
from crawlyard.reports.pages import PageFilter
from crawlyard.reports.paging import Paging
from crawlyard.reports.status import Status, current_status
from crawlyard.reports.url_details import links_of, page_details, redirects_to
from crawlyard.reports.url_lookup import SeenUrl, find_url, url_by_id
from crawlyard.runtime.errors import NotFoundError, UsageError

from .rendering import Crawl, ListParams, render

router = APIRouter()
LINKS_SHOWN, BROKEN_SHOWN = 20, 200
REDIRECTS_SHOWN, LINKS_OF_A_REDIRECT = 3, 5
NAMED_SHOWN = 5
_FIELDS_OF_THE_TAGS = ("state", "status", "reason", "not_indexable_reason")
_SITE_FILE = re.compile(r"robots\.txt|[\w-]*sitemap[\w-]*\.xml(?:\.gz)?")
_SURELY_A_URL = re.compile(r"https?://|/", re.I)
_MAYBE_A_URL = re.compile(r"[^\s/]+[.:][^\s/]+(?:/|$)")


@router.get("/crawls/{crawl}/pages")
def pages(
    request: Request, crawl: Crawl, only: Filter, params: ListParams, sort: str = "", columns: str = ""
) -> Response:
    """Lists the pages. `columns` has the names of their fields, separated by commas."""
    if ticked := request.query_params.getlist("column"):  # The form sends one for each checkbox.
        others = {name: value for name, value in request.query_params.items() if name != "column"}
        query = urlencode(others | {"columns": ",".join(filter(None, ticked)) or "url"}, safe=",")
        return RedirectResponse(f"/crawls/{crawl.id}/pages?{query}", 303)
    sort, custom = sort or "found", CustomColumns(crawl.id)
    chosen = PageColumns(custom, columns)
    if params.format:
        refresh(crawl.id, "rank")
        fields = list(chosen.shown) if chosen.is_chosen else EVERYTHING.fields(crawl.id, is_spreadsheet=True)
        return params.download(f"crawl-{crawl.id}-pages", fields, sorted_pages(crawl.id, only, sort, fields))
    needs_rank = sorts_by_rank(sort) or crawl.finished_at is not None
    fresh = background.analysis(crawl, "rank") if needs_rank else None
    fields = list(dict.fromkeys([*chosen.shown, *_FIELDS_OF_THE_TAGS]))
    shown = params.read_page(partial(list_page_fields, crawl.id, only, sort, fields))
    context = {"sort": sort, "fresh": fresh, "scale": _link_scale(crawl, fresh), "custom": custom, "columns": chosen}
    return render(request, "pages.html", crawl=crawl, shown=shown, **context)


def _link_scale(crawl: Status, fresh: background.Freshness | None) -> LinkScale | None:
    """Returns the scale of the crawl's link scores, or None until the ranks and the scale have been computed."""
    if not fresh or fresh.is_pending:
        return None
    return background.cached(("link scale", fresh.at), [crawl], lambda: LinkScale.of_crawl(crawl.id))


@router.get("/crawls/{crawl}/search")
def search_screen(
    request: Request, crawl: Crawl, params: ListParams, q: Annotated[str, Query(max_length=10_000)] = ""
) -> Response:
    """Redirects to a page if `q` is a URL that the crawl has seen. Otherwise, searches for `q` as words."""
    if not (q := q.strip()):
        return RedirectResponse(f"/crawls/{crawl.id}/pages", 303)
    unseen = None
    if _SURELY_A_URL.match(q) or _MAYBE_A_URL.match(q):
        try:
            with suppress(UsageError):
                return RedirectResponse(_screen_of(find_url(crawl.id, f"/{q}" if _SITE_FILE.fullmatch(q) else q)), 303)
        except NotFoundError as error:
            unseen = error_on_screen(error) if "/" in q else None  # Without a /, it may be a word, such as "Node.js".
    if params.format:
        refresh(crawl.id, "search")
        rows = map(asdict, search(crawl.id, q, Paging(crawl.counts["fetched"] + 1)).items)
        return params.download(f"crawl-{crawl.id}-search", ["url", "title", "score", "snippet"], rows)
    fresh, shown = background.analysis(crawl, "search"), None
    if not fresh.is_pending:
        read = partial(params.read_page, partial(search, crawl.id, q))
        shown = background.cached(("hits", q, params.page, fresh.at), [crawl], read)
    only, paging = PageFilter(containing=q[:500]), Paging(NAMED_SHOWN, with_total=True)
    read_named = partial(list_pages, crawl.id, only, "found", paging, refreshes_rank=False)
    named = background.cached(("named", q), [crawl], read_named)
    return render(request, "search.html", crawl=crawl, q=q, unseen=unseen, fresh=fresh, shown=shown, named=named)


def _screen_of(row: SeenUrl) -> str:
    return f"/pages/{row.id}" if row.id else f"/crawls/{row.crawl_id}/inlinks?{urlencode({'url': row.url})}"


@router.get("/pages/{page_id}")
def page(request: Request, page_id: PageId) -> Response:
    row = url_by_id(page_id)
    crawl = current_status(row.crawl_id)
    fresh = background.analysis(crawl, "audit")  # This must happen before the findings are read.

    def read_links() -> dict[str, object]:
        redirects = redirects_to(page_id, REDIRECTS_SHOWN)
        for each in redirects:
            each["links"] = links_of(url_by_id(each["page_id"]), LINKS_OF_A_REDIRECT + 1).inbound
        found = links_of(row, LINKS_SHOWN + 1)
        return {"in": found.inbound, "out": found.outbound, "redirects": redirects}

    details, links = page_details(row).flattened(), background.cached(("links", page_id), [crawl], read_links)
    context = {"page_id": page_id, "page": details, "fresh": fresh, "links": links, "scale": _link_scale(crawl, fresh)}
    limits = {"max_links": LINKS_SHOWN, "max_broken": BROKEN_SHOWN, "max_redirect_links": LINKS_OF_A_REDIRECT}
    return render(request, "page.html", crawl=crawl, **context, **limits)


@router.get("/pages/{page_id}/links/{direction}")
def all_links(
    request: Request, page_id: PageId, direction: Literal["in", "out", "redirects"], params: ListParams
) -> Response:
    return _links_screen(request, url_by_id(page_id), direction, params)


@router.get("/crawls/{crawl}/inlinks")
def inlinks(
    request: Request, crawl: Crawl, params: ListParams, url: Annotated[str, Query(max_length=10_000)]
) -> Response:
    """Lists the links to any URL, including an external link or an asset that has no page of its own."""
    return _links_screen(request, find_url(crawl.id, url), "in", params)


def _links_screen(request: Request, row: SeenUrl, direction: str, params: ListParams) -> Response:
    crawl, listing = current_status(row.crawl_id), listings.links(row, direction)
    if params.format:
        fields = ["url", "status", "hops"] if direction == "redirects" else ["url", "status", "kind", "anchor", "rel"]
        return params.download(f"page-{row.id}-links-{direction}" if row.id else "inlinks", fields, listing.rows())
    key = (direction, row.crawl_id, row.url, params.page)
    shown = background.cached(key, [crawl], lambda: params.read_page(listing.page))
    context = {"page_id": row.id, "page": page_details(row), "direction": direction, "shown": shown}
    return render(request, "links.html", crawl=crawl, **context)


@router.get("/pages/{page_id}/markdown")
def markdown(request: Request, page_id: PageId, download: bool = False) -> Response:
    found = page_details(url_by_id(page_id))
    text = found.page and found.page.main_text
    if download and text:
        return downloads.streamed(f"page-{page_id}.md", [f"{text}\n".encode()])
    crawl = current_status(found.crawl_id)
    return render(request, "markdown.html", crawl=crawl, page_id=page_id, url=found.url, text=text)
