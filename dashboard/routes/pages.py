"""The dashboard's pages."""

from itertools import islice
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from crawlyard.api.progress import current_status, list_crawls, stats
from crawlyard.api.reports import audit as audits
from crawlyard.api.reports import diff as diffs
from crawlyard.api.reports import overview
from crawlyard.api.reports.pages import list_pages, sorts_by_rank
from crawlyard.api.reports.urls import links_of, page_details
from crawlyard.api.results import Part, cut
from crawlyard.crawling.options import CrawlOptions
from crawlyard.dashboard import background, remote
from crawlyard.dashboard.charts import charts
from crawlyard.dashboard.templating import audit_report, templates
from crawlyard.reports.audit.checks import CHECKS_BY_NAME
from crawlyard.runtime.errors import NotFoundError, UsageError

from .rest import ACTIONS, Action, After, CrawlId, Filter, PageId
from .site_maps import body_text

router = APIRouter(include_in_schema=False)
ROWS = 50
LINKS_SHOWN = 20
DEEPEST = 10
FORM_OPTIONS = (
    "scope",
    "depth",
    "max_pages",
    "delay",
    "exclude",
    "render",
    "sitemaps",
    "check_external",
    "check_assets",
)


def render(request: Request, template: str, status: int = 200, **given: Any) -> HTMLResponse:
    def here(**changes: Any) -> str:
        """Returns this address with other parameters, from the top of its list."""
        parameters = {**request.query_params, "after": None, **changes}
        return f"{request.url.path}?{urlencode({name: value for name, value in parameters.items() if value})}"

    context = {
        "path": request.url.path,
        "query": request.query_params,
        "here": here,
        "flower": request.app.state.flower,
    }
    return HTMLResponse(templates.get_template(template).render(context | given), status)


def _rows(part: Part[Any]) -> dict[str, Any]:
    return {"rows": part.items, "next": part.next}


@router.get("/")
def crawls(request: Request, after: After = 0) -> Response:
    return _crawls(request, after, {"urls": request.app.state.demo or ""}, None)


def _crawls(request: Request, after: int, form: dict[str, str], error: UsageError | None) -> Response:
    found = _rows(list_crawls(ROWS, after))
    return render(
        request, "crawls.html", 422 if error else 200, form=form, error=error, defaults=CrawlOptions(), **found
    )


@router.post("/")
def start(request: Request, body: Annotated[str, Depends(body_text)]) -> Response:
    form = {name: value.strip() for name, value in parse_qsl(body) if value.strip()}
    given: dict[str, Any] = {name: form[name] for name in FORM_OPTIONS if name in form}
    if "exclude" in given:
        given["exclude"] = [given["exclude"]]
    try:
        if "urls" not in form:
            raise UsageError("Give the address of a site, such as https://example.com/.", "urls")
        crawl_id = remote.start_crawl(form["urls"].split(), form.get("name"), given, request.app.state.demo)
    except UsageError as error:
        return _crawls(request, 0, form, error)
    return RedirectResponse(f"/crawls/{crawl_id}", 303)


@router.get("/crawls/{crawl}")
def overview_page(request: Request, crawl_id: CrawlId) -> Response:
    return render(
        request,
        "crawl.html",
        crawl=current_status(crawl_id),
        charts=charts(stats(crawl_id, 90)),
        depths=overview.pages_by_depth(crawl_id, DEEPEST),
        deepest=DEEPEST,
        domains=overview.domains_of(crawl_id, 10),
        failures=overview.recent_failures(crawl_id, 8),
    )


@router.post("/crawls/{crawl}/{action}")
def act(crawl_id: CrawlId, action: Action) -> Response:
    ACTIONS[action](crawl_id)
    return RedirectResponse(f"/crawls/{crawl_id}", 303)


@router.get("/crawls/{crawl}/pages")
def pages(request: Request, crawl_id: CrawlId, only: Filter, sort: str = "found", after: After = 0) -> Response:
    at, is_coming = background.analysis(crawl_id, "rank") if sorts_by_rank(sort) and not after else (None, False)
    found = _rows(list_pages(crawl_id, only, sort, ROWS, after, refreshes=False))
    return render(request, "pages.html", crawl=current_status(crawl_id), sort=sort, at=at, is_coming=is_coming, **found)


@router.get("/pages/{page_id}")
def page(request: Request, page_id: PageId, links: Annotated[int, Query(ge=1, le=1000)] = LINKS_SHOWN) -> Response:
    found = page_details(page_id)
    crawl = current_status(found.crawl_id)
    return render(
        request,
        "page.html",
        crawl=crawl,
        page=found.flattened(),
        links=links_of(page_id, links),
        limit=links,
        checks=CHECKS_BY_NAME,
    )


@router.get("/crawls/{crawl}/audit")
def audit(request: Request, crawl_id: CrawlId) -> Response:
    at, is_coming = background.analysis(crawl_id, "audit")
    found = audits.audit(crawl_id, 0, refreshes=False)
    return render(request, "audit.html", crawl=found.status, at=at, is_coming=is_coming, audit=found)


@router.get("/crawls/{crawl}/audit.html")
def report(crawl_id: CrawlId) -> Response:
    download = {"Content-Disposition": f'attachment; filename="crawl-{crawl_id}-audit.html"'}
    return HTMLResponse(audit_report(audits.audit(crawl_id, 100)), headers=download)


@router.get("/crawls/{crawl}/audit/{name}")
def findings(request: Request, crawl_id: CrawlId, name: str, after: After = 0) -> Response:
    if name not in CHECKS_BY_NAME:
        raise NotFoundError("There is no such check: the audit lists those with findings.")
    found = _rows(audits.list_findings(crawl_id, name, ROWS, after, refreshes=False))
    audit = audits.audit(crawl_id, 0, refreshes=False)
    reasons = {each.check: each.reason for each in audit.coverage.checks} if audit.coverage else {}
    not_run = reasons.get(name, "the audit has not been computed")
    return render(request, "findings.html", crawl=audit.status, check=CHECKS_BY_NAME[name], not_run=not_run, **found)


@router.get("/crawls/{crawl}/duplicates")
def duplicates(
    request: Request, crawl_id: CrawlId, after: Annotated[str, Query(pattern=r"^[a-z]*(\.[0-9]{1,18}){2}$")] = ".0.0"
) -> Response:
    at, is_coming = background.analysis(crawl_id, "duplicates")
    found = _rows(overview.list_duplicates(crawl_id, ROWS, after))
    return render(request, "duplicates.html", crawl=current_status(crawl_id), at=at, is_coming=is_coming, **found)


@router.get("/crawls/{crawl}/tree")
def tree(request: Request, crawl_id: CrawlId, prefix: str = "", after: str = "") -> Response:
    found = _rows(overview.list_branches(crawl_id, prefix, ROWS, after))
    return render(request, "tree.html", crawl=current_status(crawl_id), prefix=prefix, **found)


@router.get("/crawls/{crawl}/diff")
def diff(request: Request, crawl_id: CrawlId, old: After = 0, change: str = "", after: After = 0) -> Response:
    crawl = current_status(crawl_id)
    series = list_crawls(20, crawl_id, crawl.name).items
    others = {other.id: other for other in (*series, *list_crawls(30).items) if other.id != crawl_id}
    old = old or (series[0].id if series else 0)
    is_running = old and "running" in (crawl.state, current_status(old).state)
    is_done, found = True, None
    if old and not is_running:
        key = tuple((each, overview.analysis_state(each, "audit").revision) for each in (old, crawl_id))
        is_done, found = background.outcome(key, lambda: diffs.diff(old, crawl_id))
    numbered = enumerate(found.changes[after:] if found else [], after + 1)
    shown = islice(((number, row) for number, row in numbered if change in ("", row.change)), ROWS + 1)
    return render(
        request, "diff.html", crawl=crawl, old=old, others=others.values(), is_running=is_running, is_coming=not is_done,
        counts=found.counts if found else {}, not_compared=found.checks_not_compared if found else [],
        **_rows(cut(list(shown), ROWS, lambda pair: pair[0])),
    )  # fmt: skip


@router.get("/workers")
def workers(request: Request) -> Response:
    return render(request, "workers.html", workers=overview.live_workers(), depths=overview.queue_depths())


@router.get("/api/docs")
def api_docs(request: Request) -> Response:
    return render(request, "api.html", spec=request.app.openapi(), origin=str(request.base_url).rstrip("/"))
