"""The export formats. To add one, write its class and list it in FORMATS."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import asdict

from crawlyard.models.database import Record
from crawlyard.reports.chunks.splitting import DEFAULT_CHUNK_SIZE, chunks_of
from crawlyard.reports.page_columns import CustomColumns
from crawlyard.reports.pages import PageFilter
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.files import check_writable, write_pieces

from .encoding import delimited, json_array, json_lines
from .markdown import write_folder
from .markdown_pages import MarkdownPages
from .selection import EVERYTHING, Selection
from .sitemap_xml import write_sitemap
from .warc import write_warc
from .xlsx import Sheet, write_workbook

if TYPE_CHECKING:
    import pyarrow as pa


class Table(NamedTuple):
    """Rows to write. `types` gives the Parquet type of each field that is not a standard one of pages or links."""

    title: str
    fields: list[str]
    rows: Iterable[Record]
    types: Mapping[str, str] | None = None


class ExportFormat(ABC):
    """A file format that a crawl can be exported to. Every format streams, so memory does not grow with the crawl."""

    name: str
    label: str  # shown in the dashboard
    extensions: tuple[str, ...] = ()
    takes_filter = True
    takes_host = False
    takes_chunk_size = False
    follows_corpus = False  # A name then stands for its corpus, not for its last good crawl.
    # A format that has a description gets its own row among the dashboard's downloads.
    description = ""
    file_name = ""
    needs_option: str | None = None

    def check(self, path: str | None, selection: Selection) -> None:
        """Raises UsageError if this selection cannot be written to this path."""
        if selection.sitemap_host and not self.takes_host:
            raise UsageError("--host applies only to sitemaps. Add --format sitemap, or remove --host.")
        if selection.chunk_size is not None and not self.takes_chunk_size:
            raise UsageError("--chunk-size applies only to chunks. Add --format chunks, or remove --chunk-size.")
        if not self.takes_filter and replace(selection.only, ok=False) != PageFilter():
            raise UsageError(f"The {self.name} format cannot be filtered. Remove the filter, or choose another format.")
        self.check_fields(selection)
        self.check_path(path)

    def check_fields(self, selection: Selection) -> None:
        if selection.of_links:
            raise UsageError(f"Links cannot be exported as {self.name}. Choose from {', '.join(TABLE_FORMATS)}.")
        if selection.named_fields or selection.with_text:
            raise UsageError(f"The {self.name} format has fixed fields. Remove --fields and --text.")

    def check_path(self, path: str | None) -> None:
        if path:
            check_writable(path)

    @abstractmethod
    def export(self, path: str | None, crawl_id: int, selection: Selection) -> str | None:
        """Writes to a file, or to standard output if `path` is None or -. Returns a note if pages were omitted."""


class TableFormat(ExportFormat):
    """A format that can hold any rows: pages, links, items or a report."""

    is_spreadsheet = False

    def check_fields(self, selection: Selection) -> None:
        """Accepts any fields. Their names depend on the crawl, so `table` checks them."""

    def table(self, crawl_id: int, selection: Selection) -> Table:
        fields = selection.fields(crawl_id, is_spreadsheet=self.is_spreadsheet)
        rows = selection.rows(crawl_id, fields)
        if selection.of_links:
            return Table("Links", fields, rows)
        return Table("Pages", fields, rows, CustomColumns(crawl_id).types)

    def export(self, path: str | None, crawl_id: int, selection: Selection) -> None:
        self.write(path, self.table(crawl_id, selection))

    @abstractmethod
    def write(self, path: str | None, table: Table) -> None: ...


class TextFormat(TableFormat):
    """A table format that can be sent piece by piece, to a pipe or over HTTP."""

    media_type: str
    is_appendable = True

    def write(self, path: str | None, table: Table) -> None:
        write_pieces(path, self.encode(table.rows, table.fields))

    @abstractmethod
    def encode(self, rows: Iterable[Record], fields: list[str]) -> Iterator[bytes]: ...


class JsonLines(TextFormat):
    name, label, media_type = "jsonl", "JSONL", "application/x-ndjson"
    extensions = (".jsonl", ".ndjson", ".jl", "")

    def encode(self, rows: Iterable[Record], fields: list[str]) -> Iterator[bytes]:
        return json_lines(rows)


class Json(TextFormat):
    name, label, media_type, extensions = "json", "JSON", "application/json", (".json",)
    is_appendable = False

    def encode(self, rows: Iterable[Record], fields: list[str]) -> Iterator[bytes]:
        return json_array(rows)


class Csv(TextFormat):
    name, label, media_type, extensions = "csv", "CSV", "text/csv", (".csv",)
    is_spreadsheet, separator = True, ","

    def encode(self, rows: Iterable[Record], fields: list[str]) -> Iterator[bytes]:
        return delimited(rows, fields, self.separator)


class Tsv(Csv):
    name, label, media_type, extensions = "tsv", "TSV", "text/tab-separated-values", (".tsv",)
    separator = "\t"


class Excel(TableFormat):
    name, label, extensions = "xlsx", "Excel", (".xlsx",)
    is_spreadsheet = True

    def write(self, path: str | None, table: Table) -> None:
        cells = ([row[name] for name in table.fields] for row in table.rows)
        write_workbook(path, [Sheet(table.title, table.fields, cells)])


class Parquet(TableFormat):
    name, label, extensions = "parquet", "Parquet", (".parquet",)

    def check_path(self, path: str | None) -> None:
        _require_arrow()
        super().check_path(path)

    def write(self, path: str | None, table: Table) -> None:
        from .arrow import write_parquet  # an optional extra

        write_parquet(path, arrow_batches(table))


class Edges(ExportFormat):
    """The links of a crawl, in the table format that the file's extension names, or else as CSV."""

    name, label = "edges", "Edge list"

    def check(self, path: str | None, selection: Selection) -> None:
        self._file_format(path).check(path, replace(selection, of_links=True))

    def export(self, path: str | None, crawl_id: int, selection: Selection) -> None:
        self._file_format(path).export(path, crawl_id, replace(selection, of_links=True))

    def _file_format(self, path: str | None) -> ExportFormat:
        return _BY_EXTENSION.get(_extension_of(path) or ".csv", Csv())


class Sitemap(ExportFormat):
    name, label, extensions, file_name = "sitemap", "XML sitemap", (".xml",), "sitemap.xml"
    description = "The indexable pages of the main host."
    takes_filter, takes_host = False, True

    def export(self, path: str | None, crawl_id: int, selection: Selection) -> str | None:
        return write_sitemap(path, crawl_id, selection.sitemap_host)


class Warc(ExportFormat):
    name, label, extensions, file_name = "warc", "WARC", (".warc", ".warc.gz"), "responses.warc.gz"
    description = "The HTTP responses, as a web archive."
    takes_filter, needs_option = False, "keep_bodies"

    def export(self, path: str | None, crawl_id: int, selection: Selection) -> None:
        write_warc(path, crawl_id)


class Markdown(ExportFormat):
    name, label, file_name, needs_option = "markdown", "Markdown", "markdown", "main_text"
    description = "The main content of each page, as a folder of Markdown files."
    follows_corpus = True

    def check_path(self, path: str | None) -> None:
        if not path or path == "-" or ((folder := Path(path).expanduser()).exists() and not folder.is_dir()):
            raise UsageError("A markdown export is a folder of files. Give --output the name of a folder.")
        check_writable(str(folder / "page.md" if folder.exists() else folder))

    def export(self, path: str | None, crawl_id: int, selection: Selection) -> str | None:
        removed = write_folder(str(path), pages := MarkdownPages(crawl_id, selection))
        return " ".join(filter(None, (pages.note, removed))) or None


class Chunks(ExportFormat):
    name, label, file_name, needs_option = "chunks", "Chunks", "chunks.jsonl", "main_text"
    description = "The main content of each page, split into parts for a search index, as JSON Lines."
    takes_chunk_size = follows_corpus = True

    def export(self, path: str | None, crawl_id: int, selection: Selection) -> str | None:
        pages, size = MarkdownPages(crawl_id, selection), selection.chunk_size or DEFAULT_CHUNK_SIZE
        chunks = (
            asdict(chunk)
            for page in pages
            for chunk in chunks_of(page["url"], page["title"], page["main_text"], page["heading_ids"] or [], size)
        )
        write_pieces(path, json_lines(chunks))
        return pages.note


_CLASSES = (JsonLines, Json, Csv, Tsv, Excel, Parquet, Sitemap, Edges, Warc, Markdown, Chunks)
FORMATS: dict[str, ExportFormat] = {each.name: each() for each in _CLASSES}
TABLE_FORMATS = {name: each for name, each in FORMATS.items() if isinstance(each, TableFormat)}
TEXT_FORMATS = {name: each for name, each in FORMATS.items() if isinstance(each, TextFormat)}
_BY_EXTENSION = {extension: each for each in FORMATS.values() for extension in each.extensions}


def _extension_of(path: str | None) -> str:
    name = (path or "").lower()
    return max((known for known in _BY_EXTENSION if name.endswith(known)), key=len) or PurePath(name).suffix


def choose_format(path: str | None, name: str | None = None, selection: Selection = EVERYTHING) -> ExportFormat:
    """Returns the named format, or else the one for the path's extension. Raises UsageError if the export cannot work."""
    if name and name not in FORMATS:
        raise UsageError(f"Unknown format {name[:50]!r}. Choose from {', '.join(FORMATS)}.")
    if not (chosen := FORMATS[name] if name else _BY_EXTENSION.get(_extension_of(path))):
        usual = ", ".join(each.extensions[0] for each in FORMATS.values() if each.extensions)
        raise UsageError(f'Unknown file extension "{_extension_of(path)}". Use one of {usual}.')
    chosen.check(path, selection)
    return chosen


def export_to(
    path: str | None, crawl_id: int, name: str | None = None, selection: Selection = EVERYTHING
) -> str | None:
    """Exports a crawl in the format that `choose_format` picks. Returns a note if pages were omitted."""
    return choose_format(path, name, selection).export(path, crawl_id, selection)


def _require_arrow() -> None:
    if not find_spec("pyarrow"):
        raise UsageError("Parquet and Arrow need the `parquet` extra. Install crawlyard[parquet].")


def arrow_batches(table: Table) -> "pa.RecordBatchReader":
    _require_arrow()
    from .arrow import batches  # an optional extra

    return batches(iter(table.rows), table.fields, table.types)
