"""What a crawl hands over: redirect verdicts, items and files."""

from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background, downloads
from crawlyard.reports import listings
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.audit.report import audit
from crawlyard.reports.audit.workbook import write_audit_workbook
from crawlyard.reports.export.formats import FORMATS, TABLE_FORMATS, export_to
from crawlyard.reports.export.items import export_items
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.items import item_summaries, rules_of
from crawlyard.reports.redirects import list_redirects, redirect_table
from crawlyard.reports.status import Status
from crawlyard.runtime.errors import NotFoundError

from .rendering import Asked, Crawl, render

router = APIRouter(prefix="/crawls/{crawl}")


class Offer(NamedTuple):
    """A row of the Downloads tab. `files` maps each link's text to its file, and `needs` names an option."""

    title: str
    about: str
    files: dict[str, str]
    needs: str | None = None


def _table_files(stem: str) -> dict[str, str]:
    formats = [each for each in TABLE_FORMATS.values() if each.name != "parquet" or find_spec("pyarrow")]
    return {each.label: stem + each.extensions[0] for each in formats}


_OWN_ROWS = {each.file_name: each for each in FORMATS.values() if each.description}
OFFERS = [
    Offer("Audit", "Every finding, the links behind them, and which checks ran.", {"Excel": "audit.xlsx"}),
    Offer("Pages", "One row for each URL. Excel truncates a cell at 32,767 characters.", _table_files("pages")),
    Offer("Links", "One row for each link, with its anchor text.", _table_files("links")),
    Offer("Items", "The items that the rules extracted.", {"JSONL": "items.jsonl"}, "rules"),
    *(Offer(each.label, each.description, {each.label: name}, each.needs_option) for name, each in _OWN_ROWS.items()),
]


def _write(path: str, crawl_id: int, name: str) -> None:
    if name == "audit.xlsx":
        write_audit_workbook(path, audit(crawl_id, 0), AuditConfig())
    elif name == "items.jsonl":
        export_items(path, crawl_id)
    elif name in _OWN_ROWS:
        if (note := export_to(path, crawl_id, _OWN_ROWS[name].name)) and Path(path).is_dir():
            Path(path).with_name("NOTE.txt").write_text(note + "\n")
    else:
        export_to(path, crawl_id, None, Selection(of_links=name.startswith("links")))


@router.get("/downloads")
def offers(request: Request, crawl: Crawl) -> Response:
    return render(request, "downloads.html", crawl=crawl, offers=OFFERS)


@router.get("/downloads/{name}")
def download(crawl: Crawl, name: str) -> Response:
    if not any(name in offer.files.values() for offer in OFFERS):
        raise NotFoundError("There is no such file: the Downloads tab lists them all.")
    return downloads.written(
        name if name == "sitemap.xml" else f"crawl-{crawl.id}-{name}", lambda path: _write(path, crawl.id, name)
    )


@router.get("/redirects")
def redirects(request: Request, crawl: Crawl, asked: Asked, verdict: str = "") -> Response:
    if not crawl.options["list_mode"]:
        raise NotFoundError("This crawl checked no list. The Audit tab has the redirects within a site.")
    if asked.format:
        fields, rows = redirect_table([each for each in list_redirects(crawl.id) if verdict in ("", each.verdict)])
        return downloads.table(f"crawl-{crawl.id}-redirects", asked.format, fields, rows)
    found = background.answer("redirects", [crawl], lambda: list_redirects(crawl.id))
    shown = found and asked.of_all([each for each in found if verdict in ("", each.verdict)])
    return render(
        request, "redirects.html", crawl=crawl, shown=shown, counts=Counter(each.verdict for each in found or [])
    )


def _items_of(crawl: Status, kind: str) -> tuple[dict[str, list[str]], str]:
    """Returns the fields of each kind of item, and the kind to show."""
    if not crawl.options["rules"]:
        raise NotFoundError("This crawl has no items: choose “Crawl again”, and give --rules.")
    fields = {name: list(rule.fields) for name, rule in rules_of(crawl.id).items()}
    if kind and kind not in fields:
        raise NotFoundError("There is no such kind of item: the Items tab lists them all.")
    return fields, kind or next(iter(fields))


@router.get("/items")
def items(request: Request, crawl: Crawl, asked: Asked, kind: str = "") -> Response:
    fields, kind = _items_of(crawl, kind)
    if asked.format:
        name = f"crawl-{crawl.id}-items.{asked.format}"
        return downloads.written(name, lambda path: export_items(path, crawl.id, None, kind))
    summaries = background.answer("item summaries", [crawl], lambda: item_summaries(crawl.id))
    shown = background.answer(
        ("items", kind, asked.page), [crawl], lambda: asked.of(listings.items(crawl.id, kind).page)
    )
    return render(request, "items.html", crawl=crawl, kind=kind, fields=fields[kind], summaries=summaries, shown=shown)
