"""What a crawl hands over: redirect verdicts, items and files."""

from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from crawlyard.api.reports import corpus, pages
from crawlyard.api.reports.audit import AuditConfig, audit
from crawlyard.api.reports.audit_workbook import write_audit_workbook
from crawlyard.api.reports.exports import Selection, export_to
from crawlyard.api.reports.overview import windows
from crawlyard.api.results import Status
from crawlyard.dashboard import background, downloads
from crawlyard.runtime.errors import NotFoundError

from .rendering import Asked, Crawl, render

router = APIRouter(prefix="/crawls/{crawl}")


class Offer(NamedTuple):
    """A row of the Downloads tab. `files` maps each link's text to its file, and `needs` names an option."""

    title: str
    about: str
    files: dict[str, str]
    needs: str | None = None


OFFERS = [
    Offer("Audit", "The coverage, every finding and the links behind them.", {"Excel": "audit.xlsx"}),
    Offer(
        "Pages",
        "One row for each URL. A cell in Excel holds 32,767 characters, and says so where it is cut.",
        {"CSV": "pages.csv", "Excel": "pages.xlsx", "JSONL": "pages.jsonl"}
        | ({"Parquet": "pages.parquet"} if find_spec("pyarrow") else {}),
    ),
    Offer("Links", "One row for each link, with its anchor.", {"CSV": "links.csv", "Excel": "links.xlsx"}),
    Offer("Sitemap", "The indexable pages of the main host.", {"XML": "sitemap.xml"}),
    Offer(
        "Markdown",
        "The pages that have main content, as files or cut at their headings.",
        {"Files": "markdown", "Chunks": "chunks.jsonl"},
        "main_text",
    ),
    Offer("Items", "What the rules found.", {"JSONL": "items.jsonl"}, "rules"),
    Offer("Responses", "A web archive.", {"WARC": "responses.warc.gz"}, "keep_bodies"),
]


def _write_markdown(path: str, crawl_id: int) -> None:
    if note := export_to(path, crawl_id, "markdown"):
        Path(path).with_name("NOTE.txt").write_text(note + "\n")


# How each file is written, by the first part of its name.
_WRITERS: dict[str, Callable[[str, int], object]] = {
    "audit": lambda path, crawl_id: write_audit_workbook(path, audit(crawl_id, 0), AuditConfig()),
    "pages": export_to,
    "links": lambda path, crawl_id: export_to(path, crawl_id, None, Selection(of_links=True)),
    "sitemap": export_to,
    "markdown": _write_markdown,
    "chunks": lambda path, crawl_id: export_to(path, crawl_id, "chunks"),
    "items": lambda path, crawl_id: corpus.export_items(path, crawl_id, None, None),
    "responses": export_to,
}


@router.get("/downloads")
def offers(request: Request, crawl: Crawl) -> Response:
    return render(request, "downloads.html", crawl=crawl, offers=OFFERS)


@router.get("/downloads/{name}")
def download(crawl: Crawl, name: str) -> Response:
    if not any(name in offer.files.values() for offer in OFFERS):
        raise NotFoundError("There is no such file: the Downloads tab lists them all.")
    write = _WRITERS[name.partition(".")[0]]
    return downloads.written(
        name if name == "sitemap.xml" else f"crawl-{crawl.id}-{name}", lambda path: write(path, crawl.id)
    )


@router.get("/redirects")
def redirects(request: Request, crawl: Crawl, asked: Asked, verdict: str = "") -> Response:
    if not crawl.options["list_mode"]:
        raise NotFoundError("This crawl checked no list. The Audit tab has the redirects within a site.")
    if asked.format:
        fields, rows = pages.redirect_table(
            [each for each in pages.redirects(crawl.id) if verdict in ("", each.verdict)]
        )
        return downloads.table(f"crawl-{crawl.id}-redirects", asked.format, fields, rows)
    found = background.answer("redirects", [crawl], lambda: pages.redirects(crawl.id))
    shown = found and asked.of_all([each for each in found if verdict in ("", each.verdict)])
    return render(
        request, "redirects.html", crawl=crawl, shown=shown, counts=Counter(each.verdict for each in found or [])
    )


def _items_of(crawl: Status, kind: str) -> tuple[dict[str, list[str]], str]:
    """Returns the fields of each kind of item, and the kind to show."""
    if not crawl.options.get("rules"):
        raise NotFoundError("This crawl has no items: choose “Crawl again”, and give --rules.")
    fields = corpus.item_fields(crawl.id)
    if kind and kind not in fields:
        raise NotFoundError("There is no such kind of item: the Items tab lists them all.")
    return fields, kind or next(iter(fields))


@router.get("/items")
def items(request: Request, crawl: Crawl, asked: Asked, kind: str = "") -> Response:
    fields, kind = _items_of(crawl, kind)
    if asked.format:
        name = f"crawl-{crawl.id}-items.{asked.format}"
        return downloads.written(name, lambda path: corpus.export_items(path, crawl.id, None, kind))
    summaries = background.answer("item summaries", [crawl], lambda: corpus.item_summaries(crawl.id))
    shown = background.answer(
        ("items", kind, asked.page), [crawl], lambda: asked.of(windows.items(crawl.id, kind).window)
    )
    return render(request, "items.html", crawl=crawl, kind=kind, fields=fields[kind], summaries=summaries, shown=shown)
