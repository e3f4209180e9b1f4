"""The columns that a crawl adds to its page lists and exports: its own fields, attached metrics and segments."""

from collections.abc import Collection
from typing import NamedTuple

from crawlyard.crawling.parsing.extraction import parse_rule, parse_search
from crawlyard.models.database import Record

from .queries import read_records
from .segments import Segments

FIELDS = (
    "url", "host", "ok", "depth", "state", "reason", "detail", "status", "content_type", "timestamp", "attempts",
    "redirect_to", "title", "description", "h1", "language", "canonical", "robots", "indexable", "in_sitemap",
    "word_count", "charset", "size", "response_seconds", "content_hash", "rank", "inlinks", "own_domain_share",
    "rendered", "json_ld", "open_graph", "extracted", "main_text", "not_indexable_reason", "title_length", "headings",
    "structured_data_types",
)  # fmt: skip
# The label of each `not_indexable_reason`.
INDEXABILITY = {
    "indexable": "Indexable",
    "noindex": "Noindex",
    "canonical": "Canonicalised",
    "unavailable_after": "Expired",
    "refresh": "Meta refresh",
    "redirect": "Redirect",
    "robots": "Blocked by robots.txt",
    "client_error": "Client error (4xx)",
    "server_error": "Server error (5xx)",
    "other_status": "Status other than 200",
    "failed": "Could not be read",
    "not_requested": "Not requested",
    "queued": "Not requested yet",
}
SEGMENTS = "segments"
_RESERVED = {*FIELDS, SEGMENTS, "id", "links", "text", "traffic", "metrics"}
_SETTINGS = "SELECT options, metric_names, rank_by FROM crawls LEFT JOIN attachments USING (name) WHERE id = %s"


class Column(NamedTuple):
    """A key of one of a page's JSON fields, and the Parquet type of its values."""

    source: str  # `extracted` or `metrics`
    key: str
    type: str


class CustomColumns:
    """One crawl's own columns. If a name is taken, the column gets the prefix `extracted_` or `attached_`."""

    def __init__(self, crawl_id: int) -> None:
        rows = read_records(_SETTINGS, [crawl_id])
        options, metrics = (rows[0]["options"], rows[0]["metric_names"] or []) if rows else ({}, [])
        self.segments = Segments.of_options(options)
        self.rank_by: str | None = rows[0]["rank_by"] if rows else None  # the metric that is called `traffic`
        found = [
            Column("extracted", rule.name, "texts" if rule.takes_all else "text")
            for rule in map(parse_rule, options.get("extract", ()))
        ]
        found += [Column("extracted", parse_search(rule).name, "bool") for rule in options.get("contains", ())]
        found += [Column("metrics", name, "number") for name in metrics]
        self.columns: dict[str, Column] = {}
        for column in found:
            name = column.key
            while name in _RESERVED or name in self.columns:
                name = f"{'attached' if column.source == 'metrics' else 'extracted'}_{name}"
            self.columns[name] = column

    @property
    def types(self) -> dict[str, str]:
        """The Parquet type of each column, in the order in which they are written."""
        types = {name: column.type for name, column in self.columns.items()}
        return types | {SEGMENTS: "texts"} if self.segments.names else types

    def sources(self, fields: Collection[str]) -> list[str]:
        """Lists the columns of the view `pages` to read for these fields."""
        sources = {name: column.source for name, column in self.columns.items()} | {SEGMENTS: "url"}
        return list(dict.fromkeys(sources.get(name, name) for name in fields))

    def fill_in(self, pages: list[Record], fields: Collection[str]) -> None:
        """Adds the custom columns among `fields` to pages that were read with their `sources`."""
        wanted = {name: column for name, column in self.columns.items() if name in fields}
        segments = self.segments.of_urls([page["url"] for page in pages]) if SEGMENTS in fields else None
        for page in pages:
            page |= {name: (page[column.source] or {}).get(column.key) for name, column in wanted.items()}
            if segments is not None:
                page[SEGMENTS] = segments[page["url"]]
