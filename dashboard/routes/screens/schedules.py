"""Lists, adds and removes schedules."""

from functools import cache
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.reports.crawls import find_crawl, list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.runtime.errors import NotFoundError, UsageError
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.builder import repeat_request
from crawlyard.services.crawl_requests.trust import REMOTE
from crawlyard.services.schedules import Schedule

from .rendering import ListParams, ListQuery, redirect, render

router = APIRouter(prefix="/schedules")
USUAL_TIMES = {
    "0 3 * * *": "Every day at 03:00",
    "0 3 * * 1": "Every Monday at 03:00",
    "0 3 1 * *": "On the 1st of each month at 03:00",
    "0 * * * *": "Every hour",
}
_MAX_CHOICES = 200


@cache
def _zones() -> dict[str, str]:
    return {name: name.replace("_", " ") for name in sorted(available_timezones()) if "/" in name or name == "UTC"}


def _screen(request: Request, params: ListQuery, form: Form) -> Response:
    latest = {crawl.name: crawl.id for crawl in reversed(list_crawls(Paging(_MAX_CHOICES)).items)}
    crawls = {str(crawl_id): f"{name} #{crawl_id}" for name, crawl_id in sorted(latest.items())}
    if chosen := form.text("crawl"):
        crawls.setdefault(chosen, f"Crawl #{chosen}")
    context = {
        "shown": params.paginate(schedules.list_schedules()),
        "form": form,
        "crawls": crawls,
        "times": USUAL_TIMES,
    }
    return render(request, "schedules.html", 422 if form.problems else 200, zones=_zones(), **context)


@router.get("")
def list_schedules(request: Request, params: ListParams, crawl: str = "") -> Response:
    if params.format:
        rows = map(asdict, schedules.list_schedules())
        return params.download("schedules", list(Schedule.__struct_fields__), rows)
    return _screen(request, params, Form({"crawl": crawl, "timezone": "UTC"}))


@router.post("")
def add_schedule(request: Request, form: Posted) -> Response:
    cron, timezone, keep = form.text("cron") or form.text("when"), form.text("timezone") or "UTC", form.text("keep")
    form.problems = schedules.problems(cron, timezone, keep)
    with form.catching_errors("crawl"):
        try:
            repeat = repeat_request(find_crawl(form.text("crawl")), {}, None, REMOTE)
        except NotFoundError:
            raise UsageError("That crawl has been deleted. Choose another one.") from None
        if not form.problems:
            added = schedules.add_schedule(repeat, cron, timezone, int(keep) if keep else None)
            note = f"{added.name} is scheduled. {schedules.describe_caps(repeat) or ''}"
            return redirect(request, "/schedules", note.strip())
    return _screen(request, ListQuery(), form)


@router.post("/{schedule_id}/remove")
def remove_schedule(request: Request, schedule_id: int) -> Response:
    schedules.remove_schedule(str(schedule_id))
    return redirect(request, "/schedules", "The schedule was removed. Its crawls were kept.")
