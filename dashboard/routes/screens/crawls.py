"""The list of crawls, the form that starts one, and the screens that belong to no crawl."""

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from crawlyard.api.progress import list_crawls
from crawlyard.api.reports import overview
from crawlyard.api.reports.overview import Window
from crawlyard.api.start import start_crawl
from crawlyard.crawling.policy.seeds import SeedList, split_urls
from crawlyard.dashboard import downloads, remote
from crawlyard.dashboard.forms.double_clicks import start_once
from crawlyard.dashboard.forms.fields import groups_of
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.dashboard.wording import on_screen
from crawlyard.models.crawl_requests import CrawlRequest, check_name
from crawlyard.runtime.errors import UsageError

from .rendering import Asked, Paging, go_to, render

router = APIRouter()
_FIELDS = [
    "id",
    "name",
    "state",
    "health",
    "stop_reason",
    "fetched",
    "queued",
    "failed",
    "skipped",
    "created_at",
    "finished_at",
]
_PROBLEMS_SHOWN = 3


def _some_crawls(offset: int, limit: int) -> Window:
    return Window(list_crawls(limit, offset=offset).items, overview.count_crawls())


def _home(request: Request, asked: Paging, form: Form) -> Response:
    given = {"shown": asked.of(_some_crawls), "form": form, "groups": groups_of(remote.offered())}
    return render(request, "crawls.html", 422 if form.problems else 200, **given)


@router.get("/")
def crawls(request: Request, asked: Asked) -> Response:
    if asked.format:
        rows = (asdict(each) | each.counts for each in list_crawls(overview.count_crawls() + 1).items)
        return downloads.table("crawls", asked.format, _FIELDS, rows)
    return _home(request, asked, Form({"urls": request.app.state.demo or ""}))


def _read_request(form: Form, demo: str | None) -> tuple[CrawlRequest | None, SeedList]:
    """Makes the request that the form describes. If it has problems, as many as can be are noted."""
    given, texts, name = form.options(remote.offered()), split_urls(form.text("urls")), form.text("name") or None
    listed, checks_rows = SeedList(), form.text("list_use") == "check"
    with form.noting("list"):
        listed = form.seed_list("list", with_columns=checks_rows)
        if checks_rows and not listed.urls:
            raise UsageError("Paste the list to check, or choose its file.")
    with form.noting("urls"):
        if texts and listed.rows:
            raise UsageError("Only the listed URLs are checked: leave this empty.")
        if not texts and not listed.urls and "list" not in form.problems:
            raise UsageError("Give the address of a site, such as https://example.com/.")
        remote.screen_addresses(remote.seeds(texts).urls, listed.urls, given.get("resolve", ()), demo)
    with form.noting():
        check_name(name or "unnamed")
    crawl = None
    if texts or listed.urls:
        with form.noting():  # options that do not go together
            crawl = remote.new_request(texts, name, given, demo, listed)
    return crawl, listed


def _note_on(listed: SeedList) -> str:
    note, more = (
        " ".join([listed.note, *listed.problems[:_PROBLEMS_SHOWN]]).strip(),
        len(listed.problems) - _PROBLEMS_SHOWN,
    )
    return on_screen(f"{note} More rows with a problem: {more:,}." if more > 0 else note)


@router.post("/")
def start(request: Request, form: Posted) -> Response:
    crawl, listed = _read_request(form, request.app.state.demo)
    if crawl and not form.problems:
        with form.noting():
            return go_to(request, f"/crawls/{start_once('/', form, lambda: start_crawl(crawl))}", _note_on(listed))
    return _home(request, Paging(), form)


@router.get("/workers")
def workers(request: Request) -> Response:
    return render(request, "workers.html", workers=overview.live_workers(), depths=overview.queue_depths())


@router.get("/api/docs")
def api_docs(request: Request) -> Response:
    return render(request, "api.html")
