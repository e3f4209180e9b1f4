"""The Traffic tab, which attaches an export of Search Console or a similar tool, and shows the URLs that matched."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background
from crawlyard.dashboard.advice import on_screen
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.dashboard.wording import sentence
from crawlyard.reports.page_columns import CustomColumns
from crawlyard.reports.status import Status
from crawlyard.reports.traffic import attached_metrics, attached_urls, count_matches
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural
from crawlyard.services import attachments
from crawlyard.services.lists.options import ListOptions

from .rendering import Crawl, ListParams, ListQuery, redirect, render

router = APIRouter(prefix="/crawls/{crawl}")
_PROBLEMS_SHOWN = 3  # The note must fit in a cookie.


def _screen(request: Request, crawl: Status, params: ListQuery, match: str, form: Form | None = None) -> Response:
    def read() -> dict[str, Any]:
        shown = params.read_page(attached_urls(crawl.id, crawl.name, match).page)
        return {"shown": shown, "counts": count_matches(crawl.id, crawl.name)}

    metrics, urls = attached_metrics(crawl.name), None
    # An attachment leaves the crawl unchanged but renews its audit, so the audit's time tells the versions apart.
    if metrics and not (fresh := background.analysis(crawl, "audit")).is_pending:
        urls = background.cached(("traffic", fresh.at, match, params.page), [crawl], read)
    context = {"form": form or Form(), "metrics": metrics, "urls": urls}
    return render(request, "traffic.html", 422 if form else 200, crawl=crawl, **context)


@router.get("/traffic")
def traffic(
    request: Request, crawl: Crawl, params: ListParams, match: Literal["", "in_crawl", "not_in_crawl"] = ""
) -> Response:
    if not params.format:
        return _screen(request, crawl, params, match)
    keys = {name: each.key for name, each in CustomColumns(crawl.id).columns.items() if each.source == "metrics"}
    found = attached_urls(crawl.id, crawl.name, match).rows()
    rows = (row | {name: row["metrics"].get(key) for name, key in keys.items()} for row in found)
    return params.download(f"crawl-{crawl.id}-traffic", ["url", "state", "status", *keys], rows)


@router.post("/traffic")
def attach(request: Request, crawl: Crawl, form: Posted) -> Response:
    with form.catching_errors("file"):
        if not (content := form.files.get("file")):
            raise UsageError("Choose a file." if content is None else "The file is empty. Choose another file.")
        notes, problems = list[str](), list[str]()
        done = attachments.attach(
            crawl,
            content,
            "the file",
            ListOptions(form.text("url_column") or None, base_url=form.text("base_url") or None),
            rank_by=form.text("rank_by") or None,
            from_host=form.text("from_host") or None,
            on_problem=problems.append,
            on_note=notes.append,
        )
        return redirect(request, f"/crawls/{crawl.id}/traffic", _summary(done, notes, problems))
    return _screen(request, crawl, ListQuery(), "", form)


def _summary(done: attachments.Attached, notes: list[str], problems: list[str]) -> str:
    sentences = [f"Attached {plural(done.urls, 'URL')}. This crawl has {done.crawled:,} of them."]
    if not done.crawled:
        sentences.append("If the file uses another form of the site's address, attach it again with --from-host.")
    if done.replaced:
        sentences.append(f"This replaced all the earlier values of {', '.join(done.replaced)}.")
    sentences += [*notes, *problems[:_PROBLEMS_SHOWN]]
    if problems[_PROBLEMS_SHOWN:]:
        sentences.append("More rows have problems too.")
    return on_screen(" ".join(map(sentence, sentences)))


@router.post("/traffic/remove")
def remove(request: Request, crawl: Crawl) -> Response:
    note = "The traffic data was removed." if attachments.detach(crawl.name) else "No traffic data was attached."
    return redirect(request, f"/crawls/{crawl.id}/traffic", note)
