"""Lists, adds, edits and removes schedules."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.dashboard.forms.fields import WAS, filled_in, groups_of
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.dashboard.forms.saved_secrets import saved_secrets
from crawlyard.dashboard.routes.parameters import Caller
from crawlyard.reports.crawls import find_crawl, list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.reports.schedules import Schedule, list_schedules
from crawlyard.runtime.errors import NotFoundError, UsageError
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.builder import repeat_request
from crawlyard.services.crawl_requests.trust import REMOTE

from .rendering import ListParams, ListQuery, redirect, render

router = APIRouter(prefix="/schedules")
USUAL_TIMES = {
    "0 3 * * *": "Every day at 03:00",
    "0 3 * * 1": "Every Monday at 03:00",
    "0 3 1 * *": "On the 1st of each month at 03:00",
    "0 * * * *": "Every hour",
}
_MAX_CHOICES = 200
_FIELDS = [name for name in Schedule.__struct_fields__ if name != "advice"]


@cache
def _zones() -> dict[str, str]:
    return {name: name.replace("_", " ") for name in sorted(available_timezones()) if "/" in name or name == "UTC"}


def _timing(form: Form) -> dict[str, Any]:
    """Reads when a schedule runs and how many runs it keeps, and records any errors in the form."""
    timezone, keep = form.text("timezone") or "UTC", form.text("keep")
    entered = form.text("cron") if form.text("cron") != form.text("cron" + WAS) else ""
    cron = entered or form.text("when") or form.text("cron")
    form.problems |= schedules.problems(cron, timezone, keep)
    return {"cron": cron, "timezone": timezone, "keep": int(keep) if keep and "keep" not in form.problems else None}


def _screen(request: Request, params: ListQuery, form: Form) -> Response:
    latest = {crawl.name: crawl.id for crawl in reversed(list_crawls(Paging(_MAX_CHOICES)).items)}
    crawls = {str(crawl_id): f"{name} #{crawl_id}" for name, crawl_id in sorted(latest.items())}
    if chosen := form.text("crawl"):
        crawls.setdefault(chosen, f"Crawl #{chosen}")
    context = {"shown": params.paginate(list_schedules()), "form": form, "crawls": crawls, "times": USUAL_TIMES}
    return render(request, "schedules.html", 422 if form.problems else 200, zones=_zones(), **context)


@router.get("")
def show_schedules(request: Request, params: ListParams, crawl: str = "") -> Response:
    if params.format:
        return params.download("schedules", _FIELDS, map(asdict, list_schedules()))
    return _screen(request, params, Form({"crawl": crawl, "timezone": "UTC"}))


@router.post("")
def add_schedule(request: Request, form: Posted) -> Response:
    timing = _timing(form)
    with form.catching_errors("crawl"):
        try:
            repeat = repeat_request(find_crawl(form.text("crawl")), {}, None, REMOTE)
        except NotFoundError:
            raise UsageError("That crawl has been deleted. Choose another one.") from None
        if not form.problems:
            added = schedules.add_schedule(repeat, **timing)
            return redirect(request, "/schedules", f"{added.name} is scheduled.", schedules.describe_caps(repeat))
    return _screen(request, ListQuery(), form)


def _editor(request: Request, schedule: Schedule, options: CrawlOptions, form: Form) -> Response:
    context = {
        "schedule": schedule,
        "form": form,
        "times": USUAL_TIMES,
        "zones": _zones() | {schedule.timezone: schedule.timezone.replace("_", " ")},
        "groups": groups_of(REMOTE.allowed_options()),
        "saved": saved_secrets(options),
    }
    return render(request, "schedule.html", 422 if form.problems else 200, **context)


@router.get("/{schedule_id}")
def edit_schedule(request: Request, schedule_id: int) -> Response:
    schedule, repeated = schedules.read_schedule(str(schedule_id))
    when, cron = (schedule.cron, "") if schedule.cron in USUAL_TIMES else ("", schedule.cron)
    timing = {"when": when, "cron": cron, "cron" + WAS: cron, "timezone": schedule.timezone}
    texts = filled_in(repeated.options.model_dump()) | timing | {"keep": str(schedule.keep or "")}
    return _editor(request, schedule, repeated.options, Form(texts))


@router.post("/{schedule_id}")
def change_schedule(request: Request, schedule_id: int, form: Posted, trust: Caller) -> Response:
    schedule, repeated = schedules.read_schedule(str(schedule_id))
    timing, config, notes = _timing(form), form.config(trust), list[str]()
    changes = form.changes(REMOTE.allowed_options(), None if config else repeated.options)
    if not form.problems:
        with form.catching_errors("config" if config else ""):
            schedules.change_schedule(str(schedule_id), timing, changes, trust, config, notes.append)
            return redirect(request, "/schedules", f"The schedule {schedule.name} was saved.", *notes)
    return _editor(request, schedule, repeated.options, form)


@router.post("/{schedule_id}/remove")
def remove_schedule(request: Request, schedule_id: int) -> Response:
    schedules.remove_schedule(str(schedule_id))
    return redirect(request, "/schedules", "The schedule was removed. Its crawls were kept.")
