"""The dashboard's pages."""

from collections import Counter
from itertools import islice
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from crawlyard.crawling.options import CrawlOptions
from crawlyard.dashboard import background, remote
from crawlyard.dashboard.charts import charts
from crawlyard.dashboard.templating import audit_report, templates
from crawlyard.models.database import transaction
from crawlyard.reports import listings, overview
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.audit.checks import CHECKS_BY_NAME
from crawlyard.reports.audit.runner import audit_summary, findings_of
from crawlyard.reports.status import domains_of, list_crawls, live_workers, stats_over_time
from crawlyard.reports.url_details import links_of, page_details
from crawlyard.runtime.errors import NotFoundError, UsageError
from crawlyard.tasks.monitor import current_status, queue_depths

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
        """This address with other parameters, from the top of its list."""
        parameters = {**request.query_params, "after": None, **changes}
        return f"{request.url.path}?{urlencode({name: value for name, value in parameters.items() if value})}"

    context = {
        "path": request.url.path,
        "query": request.query_params,
        "here": here,
        "flower": request.app.state.flower,
    }
    return HTMLResponse(templates.get_template(template).render(context | given), status)


def _rows(items: list[Any], key: Any) -> dict[str, Any]:
    return {"rows": items[:ROWS], "next": key(items[ROWS - 1]) if len(items) > ROWS else None}


@router.get("/")
def crawls(request: Request, after: After = 0) -> Response:
    return _crawls(request, after, {"urls": request.app.state.demo or ""}, None)


def _crawls(request: Request, after: int, form: dict[str, str], error: UsageError | None) -> Response:
    found = _rows(list_crawls(ROWS + 1, after), lambda status: status.id)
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
        charts=charts(stats_over_time(crawl_id, 90)),
        depths=overview.pages_by_depth(crawl_id, DEEPEST),
        deepest=DEEPEST,
        domains=domains_of(crawl_id, 10),
        failures=overview.recent_failures(crawl_id, 8),
    )


@router.post("/crawls/{crawl}/{action}")
def act(crawl_id: CrawlId, action: Action) -> Response:
    ACTIONS[action](crawl_id)
    return RedirectResponse(f"/crawls/{crawl_id}", 303)


@router.get("/crawls/{crawl}/pages")
def pages(request: Request, crawl_id: CrawlId, only: Filter, sort: str = "found", after: After = 0) -> Response:
    found = _rows(listings.list_pages(crawl_id, only, sort, ROWS + 1, after), lambda page: page["id"])
    return render(request, "pages.html", crawl=current_status(crawl_id), sort=sort, **found)


@router.get("/pages/{page_id}")
def page(request: Request, page_id: PageId, links: Annotated[int, Query(ge=1, le=1000)] = LINKS_SHOWN) -> Response:
    found = page_details(page_id)
    crawl = current_status(found["crawl_id"])
    return render(
        request,
        "page.html",
        crawl=crawl,
        page=found,
        links=links_of(page_id, links),
        limit=links,
        checks=CHECKS_BY_NAME,
    )


@router.get("/crawls/{crawl}/audit")
def audit(request: Request, crawl_id: CrawlId) -> Response:
    at, is_coming = background.analysis(crawl_id, "audit")
    summary = audit_summary(crawl_id, 0)
    totals = overview.severity_totals(summary)
    return render(
        request,
        "audit.html",
        crawl=current_status(crawl_id),
        at=at,
        is_coming=is_coming,
        summary=summary,
        totals=totals,
    )


@router.get("/crawls/{crawl}/audit.html")
def report(crawl_id: CrawlId) -> Response:
    refresh(crawl_id, "audit")
    download = {"Content-Disposition": f'attachment; filename="crawl-{crawl_id}-audit.html"'}
    return HTMLResponse(audit_report(current_status(crawl_id), audit_summary(crawl_id, 100)), headers=download)


@router.get("/crawls/{crawl}/audit/{name}")
def findings(request: Request, crawl_id: CrawlId, name: str, after: After = 0) -> Response:
    if name not in CHECKS_BY_NAME:
        raise NotFoundError("There is no such check: the audit lists those with findings.")
    with transaction(by_index=True) as db:
        found = _rows(findings_of(db, crawl_id, name, ROWS + 1, after), lambda finding: finding["page_id"])
    return render(request, "findings.html", crawl=current_status(crawl_id), check=CHECKS_BY_NAME[name], **found)


@router.get("/crawls/{crawl}/duplicates")
def duplicates(
    request: Request, crawl_id: CrawlId, after: Annotated[str, Query(pattern=r"^[a-z]*(\.[0-9]{1,18}){2}$")] = ".0.0"
) -> Response:
    at, is_coming = background.analysis(crawl_id, "duplicates")
    kind, cluster, page_id = after.split(".")
    rows = overview.duplicates_after(crawl_id, (kind, int(cluster), int(page_id)), ROWS + 1)
    found = _rows(rows, lambda row: f"{row['kind']}.{row['cluster']}.{row['id']}")
    return render(request, "duplicates.html", crawl=current_status(crawl_id), at=at, is_coming=is_coming, **found)


@router.get("/crawls/{crawl}/tree")
def tree(request: Request, crawl_id: CrawlId, prefix: str = "", after: str = "") -> Response:
    rows = overview.branches(crawl_id, prefix, ROWS + 1, after)
    return render(
        request, "tree.html", crawl=current_status(crawl_id), prefix=prefix, **_rows(rows, lambda row: row["name"])
    )


@router.get("/crawls/{crawl}/diff")
def diff(request: Request, crawl_id: CrawlId, old: After = 0, change: str = "", after: After = 0) -> Response:
    crawl = current_status(crawl_id)
    series = list_crawls(20, crawl_id, crawl.name)
    others = {other.id: other for other in (*series, *list_crawls(30)) if other.id != crawl_id}
    old = old or (series[0].id if series else 0)

    def compare() -> list[dict[str, Any]]:
        for each in (old, crawl_id):
            refresh(each, "audit")
        return [row | {"number": number} for number, row in enumerate(listings.changes(old, crawl_id), 1)]

    is_running = old and "running" in (crawl.state, current_status(old).state)
    key = [(each, overview.analysis_state(each, "audit")[2]) for each in (old, crawl_id)]
    is_done, changes = background.outcome(tuple(key), compare) if old and not is_running else (True, [])
    counts = Counter(row["change"] for row in changes or [])
    rows = islice((row for row in (changes or [])[after:] if change in ("", row["change"])), ROWS + 1)
    return render(
        request, "diff.html", crawl=crawl, old=old, others=others.values(), is_running=is_running, is_coming=not is_done,
        counts=counts, **_rows(list(rows), lambda row: row["number"]),
    )  # fmt: skip


@router.get("/workers")
def workers(request: Request) -> Response:
    return render(request, "workers.html", workers=live_workers(), depths=queue_depths())


@router.get("/api/docs")
def api_docs(request: Request) -> Response:
    return render(request, "api.html", spec=request.app.openapi(), origin=str(request.base_url).rstrip("/"))
