"""The columns that a list of pages can show."""

from typing import Literal, NamedTuple

from crawlyard.reports.page_columns import SEGMENTS, CustomColumns
from crawlyard.runtime.errors import UsageError

from .wording import metric_name


class Column(NamedTuple):
    """How a field is shown. `sort` is a key of `SORTS`, if the list can be sorted by it."""

    label: str
    kind: Literal["text", "number", "url", "tag"] = "text"
    sort: str | None = None


# The keys are the names of the fields in an export.
_STANDARD = {
    "status": Column("Status", "tag", "status"),
    "url": Column("URL", "url", "url"),
    "title": Column("Title", sort="title"),
    "title_length": Column("Title length", "number", "title_length"),
    "description": Column("Description"),
    "h1": Column("H1"),
    "headings": Column("Headings"),
    "depth": Column("Depth", "number", "depth"),
    "word_count": Column("Words", "number", "words"),
    "size": Column("Size", "number"),
    "response_seconds": Column("Time (ms)", "number", "time"),
    "inlinks": Column("Inlinks", "number", "inlinks"),
    "rank": Column("Link score", "number", "rank"),
    "indexable": Column("Indexable"),
    "not_indexable_reason": Column("Not indexable because"),
    "canonical": Column("Canonical", "url"),
    "redirect_to": Column("Redirects to", "url"),
    "robots": Column("Robots directives"),
    "in_sitemap": Column("In a sitemap"),
    "structured_data_types": Column("Structured data"),
    "language": Column("Language"),
    "content_type": Column("Content type"),
    "rendered": Column("Rendered"),
    "timestamp": Column("Fetched at"),
}
_USUAL = ["status", "url", "title", "depth", "word_count", "response_seconds", "inlinks", "rank"]
_ON_A_PHONE = ("status", "url", "depth")


class PageColumns:
    """The columns that are available for one crawl, and those that the user chose, by field name."""

    def __init__(self, custom: CustomColumns, names: str) -> None:
        own = {name: _own_column(name, custom) for name in custom.types}
        self.available = _STANDARD | own
        self.is_chosen = bool(names)
        fields = names.split(",") if names else [*_USUAL, *custom.columns]
        if unknown := [name for name in fields if name not in self.available]:
            raise UsageError(
                f"This crawl has no column {unknown[0][:50]!r}. Open the Pages tab, and choose the columns."
            )
        self.shown = {name: self.available[name] for name in (fields if "url" in fields else ["url", *fields])}

    def is_wide(self, name: str) -> bool:
        """Checks whether a narrow window hides a column. It never hides one that the user chose."""
        return not (self.is_chosen or name in _ON_A_PHONE or self.shown[name].sort == "traffic")


def _own_column(name: str, custom: CustomColumns) -> Column:
    if name == SEGMENTS:
        return Column("Segments")
    if (column := custom.columns[name]).source == "metrics":
        return Column(metric_name(name), "number", "traffic" if column.key == custom.rank_by else None)
    return Column(name)
