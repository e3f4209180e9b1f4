"""The Downloads, Redirects and Items tabs."""

from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background, downloads
from crawlyard.dashboard.routes.parameters import Segment
from crawlyard.reports import listings
from crawlyard.reports.audit.profiles import config_of
from crawlyard.reports.audit.report import audit
from crawlyard.reports.audit.workbook import write_audit_workbook
from crawlyard.reports.export.formats import FORMATS, TABLE_FORMATS, export_to
from crawlyard.reports.export.items import export_items
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.items import fields_of, item_summaries
from crawlyard.reports.redirects import list_redirects, redirect_table
from crawlyard.runtime.errors import NotFoundError

from .rendering import Crawl, ListParams, render

router = APIRouter(prefix="/crawls/{crawl}")


class Download(NamedTuple):
    """A row of the Downloads tab. `files` maps link texts to file names. `needs` is an option that the crawl must have."""

    title: str
    about: str
    files: dict[str, str]
    needs: str | None = None


def _table_files(stem: str) -> dict[str, str]:
    formats = [each for each in TABLE_FORMATS.values() if each.name != "parquet" or find_spec("pyarrow")]
    return {each.label: stem + each.extensions[0] for each in formats}


_SPECIAL = {each.file_name: each for each in FORMATS.values() if each.description}
DOWNLOADS = [
    Download("Audit", "All findings, the links that caused them, and which checks ran.", {"Excel": "audit.xlsx"}),
    Download("Pages", "One row for each URL. Excel truncates a cell at 32,767 characters.", _table_files("pages")),
    Download("Links", "One row for each link, with its anchor text.", _table_files("links")),
    Download("Items", "The items that the rules or the parser extracted.", {"JSONL": "items.jsonl"}, "rules"),
    *(Download(each.label, each.description, {"Download": name}, each.needs_option) for name, each in _SPECIAL.items()),
]


def _write(path: str, crawl_id: int, name: str, segment: str) -> None:
    if name == "audit.xlsx":
        write_audit_workbook(path, audit(crawl_id, 0, segment=segment), config_of(crawl_id, segment=segment))
    elif name == "items.jsonl":
        export_items(path, crawl_id)
    elif name in _SPECIAL:
        if (note := export_to(path, crawl_id, _SPECIAL[name].name)) and Path(path).is_dir():
            Path(path).with_name("NOTE.txt").write_text(note + "\n")
    else:
        export_to(path, crawl_id, None, Selection(of_links=name.startswith("links")))


@router.get("/downloads")
def offers(request: Request, crawl: Crawl) -> Response:
    return render(request, "downloads.html", crawl=crawl, offers=DOWNLOADS)


@router.get("/downloads/{name}")
def download(crawl: Crawl, name: str, segment: Segment = "") -> Response:
    """Sends one of the files. `segment` applies only to the audit."""
    if not any(name in entry.files.values() for entry in DOWNLOADS):
        raise NotFoundError("This file does not exist. The Downloads tab lists the available files.")
    file_name = name if name == "sitemap.xml" else f"crawl-{crawl.id}-{name}"
    return downloads.written(file_name, lambda path: _write(path, crawl.id, name, segment))


@router.get("/redirects")
def redirects(request: Request, crawl: Crawl, params: ListParams, verdict: str = "") -> Response:
    if not crawl.options["list_mode"]:
        raise NotFoundError("This crawl did not check a list of URLs. For redirects within a site, see the Audit tab.")
    if params.format:
        fields, rows = redirect_table([each for each in list_redirects(crawl.id) if verdict in ("", each.verdict)])
        return params.download(f"crawl-{crawl.id}-redirects", fields, rows)
    found = background.cached("redirects", [crawl], lambda: list_redirects(crawl.id))
    shown = found and params.paginate([each for each in found if verdict in ("", each.verdict)])
    counts = Counter(each.verdict for each in found or [])
    return render(request, "redirects.html", crawl=crawl, shown=shown, counts=counts)


@router.get("/items")
def items(request: Request, crawl: Crawl, params: ListParams, kind: str = "") -> Response:
    if not (crawl.options["rules"] or crawl.options["parser"]):
        raise NotFoundError("This crawl did not extract items. Choose “Crawl again”, and fill in --rules.")
    fields = fields_of(crawl.id)
    kind = kind or next(iter(fields))
    if kind not in fields:
        raise NotFoundError("This crawl has no items of that kind. The Items tab lists the available kinds.")
    if params.format:
        name = f"crawl-{crawl.id}-items.{params.format}"
        return downloads.written(name, lambda path: export_items(path, crawl.id, None, kind))
    summaries = background.cached("item summaries", [crawl], lambda: item_summaries(crawl.id))
    listing = listings.items(crawl.id, kind)
    shown = background.cached(("items", kind, params.page), [crawl], lambda: params.read_page(listing.page))
    return render(
        request, "items.html", crawl=crawl, kind=kind, fields=list(fields[kind]), summaries=summaries, shown=shown
    )
