"""Exports of a crawl. Each streams, so memory does not grow with the crawl."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from sqlmodel import col, select

from crawlyard.models.database import Record
from crawlyard.models.views import Link
from crawlyard.reports.analysis.refresh import rank_if_ended
from crawlyard.reports.pages import FIELDS, PageFilter, page_chunks, page_records
from crawlyard.reports.rows import columns, is_among, read
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.files import check_writable, write_pieces

from .formats import encoded, json_lines
from .sitemap_xml import write_sitemap

if TYPE_CHECKING:
    import pyarrow as pa

ROW_FORMATS = ("jsonl", "json", "csv", "tsv")
FORMATS = (*ROW_FORMATS, "xlsx", "parquet", "sitemap", "edges", "warc", "markdown", "chunks")
_EXTENSIONS = {f".{name}": name for name in (*ROW_FORMATS, "xlsx", "parquet", "warc")} | {
    ".xml": "sitemap",
    ".warc.gz": "warc",
}
_OTHER_EXTENSIONS = {"": "jsonl", ".ndjson": "jsonl", ".jl": "jsonl"}
_ON_REQUEST = ("text",)
LINK_FIELDS = ["source_url", "target_url", "kind", "anchor", "rel", "nofollow", "internal", "target_status"]


@dataclass(frozen=True)
class Selection:
    """Which pages and fields an export holds."""

    only: PageFilter = field(default_factory=PageFilter)
    with_text: bool = False
    named_fields: str | None = None
    of_links: bool = False
    sitemap_host: str | None = None

    def fields(self, file_format: str) -> list[str]:
        """Lists the fields to write. A cell is too small for a page's links, so tables have them only on request."""
        if self.of_links or file_format == "edges":
            return LINK_FIELDS
        if self.named_fields is None:
            names = [*FIELDS, *["links"] * (file_format not in ("csv", "tsv", "xlsx"))]
        else:
            names = [name.strip() for name in self.named_fields.split(",")]
        known = (*FIELDS, "links", *_ON_REQUEST)
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"There is no field {unknown[0][:50]!r}: choose from {', '.join(known)}.")
        return list(dict.fromkeys(names + ["text"] * self.with_text))


EVERYTHING = Selection()


def check_export(path: str | None, file_format: str | None, selection: Selection = EVERYTHING) -> str:
    """Refuses an export that could not be written, and returns its format."""
    name = (path or "").lower()
    extension = ".warc.gz" if name.endswith(".warc.gz") else PurePath(name).suffix
    if not (file_format := file_format or (_EXTENSIONS | _OTHER_EXTENSIONS).get(extension)):
        raise UsageError(f"No format goes by {extension}: end the file's name in {', '.join(_EXTENSIONS)}.")
    if file_format not in FORMATS:
        raise UsageError(f"There is no format {file_format[:50]!r}: choose from {', '.join(FORMATS)}.")
    if file_format == "parquet":
        require_arrow()
    if file_format in ("markdown", "chunks") and (selection.named_fields or selection.with_text):
        raise UsageError(f"A {file_format} export has fixed fields: leave out --fields and --text.")
    if selection.of_links and file_format in ("sitemap", "warc", "markdown", "chunks"):
        raise UsageError(f"Links cannot be written as {file_format}: choose csv, tsv, json, jsonl, xlsx or parquet.")
    if file_format in ("sitemap", "warc") and replace(selection.only, ok=False) != PageFilter():
        raise UsageError(f"A {file_format} export takes no filter: leave it out, or choose another format.")
    if selection.sitemap_host and file_format != "sitemap":
        raise UsageError("--host chooses the host of a sitemap: add --format sitemap, or leave it out.")
    selection.fields(file_format)
    selection.only.conditions()
    if file_format == "markdown":
        _check_folder(path)
    elif path:
        check_writable(path)
    return file_format


def require_arrow() -> None:
    if not find_spec("pyarrow"):
        raise UsageError("Parquet and Arrow need an extra: install crawlyard with [parquet].")


def _check_folder(path: str | None) -> None:
    if not path or path == "-" or ((folder := Path(path).expanduser()).exists() and not folder.is_dir()):
        raise UsageError("A markdown export is a folder of files: name a folder with --output, and not a file.")
    check_writable(str(folder / "page.md" if folder.exists() else folder))


def link_records(crawl_id: int, only: PageFilter) -> Iterator[Record]:
    """Yields the links on the pages that pass the filter."""
    query = select(*columns(Link, LINK_FIELDS)).order_by(col(Link.source_id), col(Link.position))
    for chunk in page_chunks(crawl_id, [], only.conditions()):
        for start in range(0, len(chunk), 100):
            sources = [page["id"] for page in chunk[start : start + 100]]
            yield from read(query.where(is_among(Link.source_id, sources)), by_index=True)


def _records(crawl_id: int, fields: list[str], selection: Selection) -> Iterator[Record]:
    if fields is LINK_FIELDS:
        return link_records(crawl_id, selection.only)
    if not {"rank", "inlinks", "own_domain_share"}.isdisjoint(fields):
        rank_if_ended(crawl_id)
    return page_records(crawl_id, fields, selection.only)


def export_pieces(crawl_id: int, file_format: str, selection: Selection = EVERYTHING) -> Iterator[bytes]:
    """Yields an export's bytes, for the formats that are rows of text."""
    fields = selection.fields(file_format)
    return encoded(_records(crawl_id, fields, selection), fields, "csv" if file_format == "edges" else file_format)


def page_batches(crawl_id: int, selection: Selection) -> "pa.RecordBatchReader":
    """Streams what a Parquet export would hold."""
    require_arrow()
    from .arrow import batches, types_of

    fields = selection.fields("parquet")
    return batches(_records(crawl_id, fields, selection), types_of(fields))


def write_table(
    path: str | None,
    file_format: str,
    title: str,
    rows: Iterator[Record],
    fields: list[str],
    types: Mapping[str, str] | None = None,
) -> None:
    """Writes records in a format that has rows. `types` are Parquet's, if the fields are not those of pages."""
    if file_format == "parquet":
        from .arrow import types_of, write_parquet

        write_parquet(path, rows, types or types_of(fields))
    elif file_format == "xlsx":
        from .xlsx import Sheet, write_workbook

        write_workbook(path, [Sheet(title, fields, ([row[name] for name in fields] for row in rows))])
    else:
        write_pieces(path, encoded(rows, fields, file_format))


def _export_markdown(path: str | None, crawl_id: int, file_format: str, only: PageFilter) -> str | None:
    from .markdown import MarkdownPages, chunks, write_folder

    pages = MarkdownPages(crawl_id, only)
    if file_format == "markdown":
        write_folder(str(path), pages)
    else:
        write_pieces(path, json_lines(chunks(pages)))
    return pages.note


def export_to(
    path: str | None, crawl_id: int, file_format: str | None = None, selection: Selection = EVERYTHING
) -> str | None:
    """Writes an export to a file, or to standard output if `path` is None or -. Returns a note on any pages left out."""
    file_format = check_export(path, file_format, selection)
    if file_format == "sitemap":
        return write_sitemap(path, crawl_id, selection.sitemap_host)
    if file_format in ("markdown", "chunks"):
        return _export_markdown(path, crawl_id, file_format, selection.only)
    if file_format == "warc":
        from .warc import write_warc

        write_warc(path, crawl_id)
    elif file_format in ("parquet", "xlsx"):
        fields, title = selection.fields(file_format), "Links" if selection.of_links else "Pages"
        write_table(path, file_format, title, _records(crawl_id, fields, selection), fields)
    elif file_format == "edges" and (path or "").lower().endswith(tuple(f".{name}" for name in (*ROW_FORMATS, "xlsx"))):
        export_to(path, crawl_id, None, replace(selection, of_links=True))
    else:
        write_pieces(path, export_pieces(crawl_id, file_format, selection))
    return None
