"""The list of crawls, the form that starts one, and the Workers and API screens."""

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from crawlyard.dashboard.forms.double_clicks import start_once
from crawlyard.dashboard.forms.fields import groups_of
from crawlyard.dashboard.forms.new_crawl import GOALS, read_new_crawl
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.dashboard.routes.parameters import LARGEST_ID, Caller
from crawlyard.reports.crawls import list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.reports.status import live_workers, queue_depths
from crawlyard.services.crawl_requests.trust import REMOTE
from crawlyard.services.lists.seed_list import SeedList
from crawlyard.services.start import start_crawl

from .rendering import ListParams, ListQuery, redirect, render

router = APIRouter()
_COUNTS = ["fetched", "queued", "failed", "skipped"]
_FIELDS = ["id", "name", "state", "health", "stop_reason", *_COUNTS, "created_at", "finished_at"]
_PROBLEMS_SHOWN = 3


def _home(request: Request, params: ListQuery, form: Form, *, offers_redirect_check: bool = False) -> Response:
    context = {
        "shown": params.read_page(list_crawls),
        "form": form,
        "goals": GOALS,
        "groups": groups_of(REMOTE.allowed_options()),
        "offers_redirect_check": offers_redirect_check,
    }
    return render(request, "crawls.html", 422 if form.problems else 200, **context)


@router.get("/")
def crawls(request: Request, params: ListParams, trust: Caller) -> Response:
    if params.format:
        rows = (asdict(each) | each.counts for each in list_crawls(Paging(LARGEST_ID)).items)
        return params.download("crawls", _FIELDS, rows)
    return _home(request, params, Form({"goal": "audit", "urls": trust.demo or ""}))


def _note_on(listed: SeedList) -> str:
    note = " ".join([listed.note, *listed.problems[:_PROBLEMS_SHOWN]]).strip()
    more = len(listed.problems) - _PROBLEMS_SHOWN
    return f"{note} Other rows with problems: {more:,}." if more > 0 else note


@router.post("/")
def start(request: Request, form: Posted, trust: Caller) -> Response:
    crawl, listed, offers_redirect_check = read_new_crawl(form, trust)
    if crawl:
        with form.catching_errors():
            return redirect(request, f"/crawls/{start_once('/', form, lambda: start_crawl(crawl))}", _note_on(listed))
    return _home(request, ListQuery(), form, offers_redirect_check=offers_redirect_check)


@router.get("/workers")
def workers(request: Request) -> Response:
    return render(request, "workers.html", workers=live_workers(), depths=queue_depths())


@router.get("/api/docs")
def api_docs(request: Request) -> Response:
    return render(request, "api.html")
