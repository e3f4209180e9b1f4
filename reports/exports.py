"""Exports of a crawl. Each streams, so memory does not grow with the crawl."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from ..runtime.errors import UsageError
from ..runtime.files import check_writable, write_pieces
from .formats import encoded
from .pages import FIELDS, PageFilter, page_records

FORMATS = ("jsonl", "json", "csv", "tsv")
_EXTENSIONS = {"": "jsonl", ".ndjson": "jsonl", ".jl": "jsonl"} | {f".{name}": name for name in FORMATS}
_ON_REQUEST = ("text",)


@dataclass(frozen=True)
class Selection:
    only: PageFilter = field(default_factory=PageFilter)
    with_text: bool = False
    named_fields: str | None = None

    def fields(self, file_format: str) -> list[str]:
        """A spreadsheet's cell is too small for a page's links, so tables have them only on request."""
        if self.named_fields is None:
            names = [*FIELDS, *["links"] * (file_format not in ("csv", "tsv"))]
        else:
            names = [name.strip() for name in self.named_fields.split(",")]
        known = (*FIELDS, "links", *_ON_REQUEST)
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"There is no field {unknown[0][:50]!r}: choose from {', '.join(known)}.")
        return list(dict.fromkeys(names + ["text"] * self.with_text))


EVERYTHING = Selection()


def check_export(path: str | None, file_format: str | None, selection: Selection = EVERYTHING) -> str:
    """Returns the format."""
    extension = PurePath(path or "").suffix.lower()
    if not (file_format := file_format or _EXTENSIONS.get(extension)):
        raise UsageError(f"No format goes by {extension}: end the file's name in {', '.join(list(_EXTENSIONS)[3:])}.")
    selection.fields(file_format)
    if path:
        check_writable(path)
    return file_format


def export_pieces(crawl_id: int, file_format: str, selection: Selection = EVERYTHING) -> Iterator[bytes]:
    fields = selection.fields(file_format)
    return encoded(page_records(crawl_id, fields, selection.only), fields, file_format)


def export_to(
    path: str | None, crawl_id: int, file_format: str | None = None, selection: Selection = EVERYTHING
) -> None:
    write_pieces(path, export_pieces(crawl_id, check_export(path, file_format, selection), selection))
