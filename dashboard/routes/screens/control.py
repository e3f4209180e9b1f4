"""Screens and actions that change, repeat and delete a crawl."""

from fastapi import APIRouter, Request, Response

from crawlyard.crawling.options.fields import SETTABLE
from crawlyard.crawling.policy.typed_urls import split_urls
from crawlyard.dashboard.forms.double_clicks import start_once
from crawlyard.dashboard.forms.fields import filled_in, groups_of
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.dashboard.routes.parameters import ACTIONS, Action, CrawlId
from crawlyard.reports.status import Status, current_status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural
from crawlyard.services import control
from crawlyard.services.corpus.sync import corpora_deleted_with
from crawlyard.services.crawl_requests.builder import repeat_request
from crawlyard.services.crawl_requests.trust import REMOTE
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.pruning.crawls import delete_by_request
from crawlyard.services.start import start_crawl

from .rendering import Crawl, redirect, render

router = APIRouter(prefix="/crawls/{crawl}")


def _settings(request: Request, crawl: Status, form: Form | None = None, adding: Form | None = None) -> Response:
    forms = {"form": form or Form(filled_in(crawl.options)), "adding": adding or Form()}
    groups = groups_of(REMOTE.allowed_options(SETTABLE))
    context = {"groups": groups, "opened": ["Login"] if crawl.is_logged_out else ["Limits", "Speed"]}
    return render(request, "settings.html", 422 if form or adding else 200, crawl=crawl, **context, **forms)


@router.get("/settings")
def settings(request: Request, crawl: Crawl) -> Response:
    return _settings(request, crawl)


@router.post("/settings")
def change_settings(request: Request, crawl: Crawl, form: Posted) -> Response:
    changes = form.options(REMOTE.allowed_options(SETTABLE))
    if not form.problems:
        with form.catching_errors():
            if changes:
                control.change_options(crawl.id, changes, REMOTE)
            return redirect(request, f"/crawls/{crawl.id}", "Settings saved." if changes else "Nothing was changed.")
    return _settings(request, crawl, form)


@router.post("/urls")
def add_urls(request: Request, crawl: Crawl, form: Posted) -> Response:
    with form.catching_errors("urls"):
        texts = split_urls(form.text("urls"))
        if any(text.startswith("/") for text in texts):
            raise UsageError("Enter complete URLs, including the host.")
        queued = control.add_urls(crawl.id, Seeds(typed_seeds(texts)), REMOTE)
        hint = " The others were already known or were skipped. Search for a URL to see why."
        others = hint if queued < len(texts) else ""
        return redirect(request, f"/crawls/{crawl.id}", f"Queued {plural(queued, 'more URL')}.{others}")
    return _settings(request, crawl, adding=form)


def _again(request: Request, crawl: Status, form: Form) -> Response:
    context = {"crawl": crawl, "form": form, "groups": groups_of(REMOTE.allowed_options())}
    return render(request, "again.html", 422 if form.problems else 200, **context)


@router.get("/again")
def again(request: Request, crawl: Crawl) -> Response:
    return _again(request, crawl, Form(filled_in(crawl.options) | {"name": crawl.name}))


@router.post("/again")
def crawl_again(request: Request, crawl: Crawl, form: Posted) -> Response:
    changes = form.options(REMOTE.allowed_options())
    with form.catching_errors():
        repeat = repeat_request(crawl.id, changes, form.text("name") or None, REMOTE)
        if not form.problems:
            return redirect(request, f"/crawls/{start_once(request.url.path, form, lambda: start_crawl(repeat))}")
    return _again(request, crawl, form)


@router.get("/delete")
def confirm_deletion(request: Request, crawl: Crawl) -> Response:
    return render(request, "delete.html", crawl=crawl, deletes_corpus=bool(corpora_deleted_with([crawl.id])))


@router.post("/delete")
def delete(request: Request, crawl: Crawl) -> Response:
    delete_by_request(crawl.id, force=True)
    return redirect(request, "/", f"Crawl {crawl.id} ({crawl.name}) was deleted.")


@router.post("/{action}")
def act(request: Request, crawl_id: CrawlId, action: Action) -> Response:
    result = ACTIONS[action](crawl_id)
    note = f"Queued {plural(result, 'URL')} again." if action == "retry" and isinstance(result, int) else ""
    if result is False:
        note = f"The crawl was already {current_status(crawl_id).state}."
    return redirect(request, f"/crawls/{crawl_id}", note)
