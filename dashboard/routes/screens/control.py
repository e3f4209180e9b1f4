"""Screens and actions that change, repeat and delete a crawl."""

from fastapi import APIRouter, Request, Response

from crawlyard.crawling.options.fields import SETTABLE
from crawlyard.crawling.policy.typed_urls import split_urls
from crawlyard.dashboard import downloads
from crawlyard.dashboard.forms.double_clicks import start_once
from crawlyard.dashboard.forms.fields import filled_in, groups_of
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.dashboard.forms.saved_secrets import saved_secrets
from crawlyard.dashboard.routes.parameters import ACTIONS, Action, Caller, CrawlId
from crawlyard.reports.schedules import Schedule, list_schedules
from crawlyard.reports.status import Status, current_status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural
from crawlyard.services import control
from crawlyard.services.corpus.sync import corpora_deleted_with
from crawlyard.services.crawl_requests.builder import repeat_request
from crawlyard.services.crawl_requests.printed_config import printed_config
from crawlyard.services.crawl_requests.storage import options_of
from crawlyard.services.crawl_requests.trust import REMOTE
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.pruning.crawls import delete_by_request
from crawlyard.services.start import start_crawl

from .rendering import Crawl, redirect, render

router = APIRouter(prefix="/crawls/{crawl}")


def _settings(request: Request, crawl: Status, **submitted: Form) -> Response:
    forms = {"form": Form(filled_in(crawl.options)), "adding": Form(), "applying": Form()} | submitted
    context = {
        "groups": groups_of(REMOTE.allowed_options(SETTABLE)),
        "opened": ["Login"] if crawl.is_logged_out else ["Limits", "Speed"],
        "saved": saved_secrets(options_of(crawl.id)),
        "schedule": _schedule_of(crawl),
    }
    return render(request, "settings.html", 422 if submitted else 200, crawl=crawl, **context, **forms)


def _schedule_of(crawl: Status) -> Schedule | None:
    return next(iter(list_schedules(crawl.name)), None)


@router.get("/settings")
def settings(request: Request, crawl: Crawl) -> Response:
    return _settings(request, crawl)


@router.post("/settings")
def change_settings(request: Request, crawl: Crawl, form: Posted) -> Response:
    changes = form.changes(REMOTE.allowed_options(SETTABLE), options_of(crawl.id))
    if not form.problems:
        if not changes:
            return redirect(request, f"/crawls/{crawl.id}", "Nothing was changed.")
        with form.catching_errors():
            notes = control.change_options(crawl.id, changes, REMOTE)
            return redirect(request, f"/crawls/{crawl.id}", "Settings saved.", *notes)
    return _settings(request, crawl, form=form)


@router.get("/config")
def download_config(crawl_id: CrawlId) -> Response:
    return downloads.streamed(f"crawl-{crawl_id}.toml", [printed_config(crawl_id, REMOTE).encode()])


@router.post("/config")
def apply_config(request: Request, crawl: Crawl, form: Posted) -> Response:
    if config := form.config(REMOTE, is_required=True):
        with form.catching_errors("config"):
            notes = control.apply_config(crawl.id, config, {}, REMOTE)
            return redirect(request, f"/crawls/{crawl.id}", "The config was applied.", *notes)
    return _settings(request, crawl, applying=form)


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
    saved = saved_secrets(options_of(crawl.id))
    return render(request, "again.html", 422 if form.problems else 200, saved=saved, **context)


@router.get("/again")
def again(request: Request, crawl: Crawl) -> Response:
    return _again(request, crawl, Form(filled_in(crawl.options) | {"name": crawl.name}))


@router.post("/again")
def crawl_again(request: Request, crawl: Crawl, form: Posted, trust: Caller) -> Response:
    config, notes = form.config(trust), list[str]()
    changes = form.changes(REMOTE.allowed_options(), None if config else options_of(crawl.id))
    name = (
        form.text("name") if form.text("name") != crawl.name else None
    )  # An unchanged name gives way to the config's.
    with form.catching_errors("config" if config else ""):
        repeat = repeat_request(crawl.id, changes, name or None, trust, config, notes.append)
        if not form.problems:
            new_id = start_once(request.url.path, form, lambda: start_crawl(repeat))
            return redirect(request, f"/crawls/{new_id}", *notes)
    return _again(request, crawl, form)


@router.get("/delete")
def confirm_deletion(request: Request, crawl: Crawl) -> Response:
    deletes_corpus = bool(corpora_deleted_with([crawl.id]))
    return render(request, "delete.html", crawl=crawl, deletes_corpus=deletes_corpus, schedule=_schedule_of(crawl))


@router.post("/delete")
def delete(request: Request, crawl: Crawl) -> Response:
    delete_by_request(crawl.id, force=True)
    return redirect(request, "/", f"Crawl {crawl.id} ({crawl.name}) was deleted.")


@router.post("/{action}")
def act(request: Request, crawl_id: CrawlId, action: Action) -> Response:
    result = ACTIONS[action](crawl_id)
    note = f"Queued {plural(result, 'URL')} again." if action == "retry" and isinstance(result, int) else ""
    if result is False and (state := current_status(crawl_id).state) != "paused":  # A double click pauses twice.
        note = f"The crawl was already {state}."
    return redirect(request, f"/crawls/{crawl_id}", note)
