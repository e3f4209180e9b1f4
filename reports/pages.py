"""Reads page records in chunks, with short transactions, so that a long export never blocks vacuum."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import col, func, select, true

from crawlyard.crawling.records import NAVIGATION_KINDS
from crawlyard.models.database import Record, as_array, transaction
from crawlyard.models.views import Page
from crawlyard.runtime.errors import UsageError, first_line

from .page_columns import CustomColumns
from .rows import Condition, columns, is_among, read_in_chunks
from .segments import Segments
from .text_filter import contains_text

CHUNK = 500
_NAVIGATION = frozenset(NAVIGATION_KINDS + NAVIGATION_KINDS.upper())

_PAGE_LINKS = "SELECT url_id, targets, kinds FROM page_links WHERE url_id = ANY(%s::int8[]) AND anchors IS NOT NULL"


@dataclass(frozen=True)
class PageFilter:
    """Selects the pages that match every field that is set."""

    ok: bool = False
    state: str | None = None  # a state, or not_skipped
    reason: str | None = None
    status: str | None = None  # 404 or 4xx
    depth: int | None = None
    url: str | None = None  # a regular expression
    containing: str | None = None  # in the URL or the title
    segment: str | None = None
    has: str | None = None  # a field of --extract or --contains that is neither empty nor false
    lacks: str | None = None
    min_depth: int | None = None

    def __post_init__(self) -> None:
        if self.status:
            _status_range(str(self.status))

    def conditions(self, crawl_id: int) -> list[Condition]:
        exact = {"reason": self.reason, "depth": self.depth}
        found: list[Condition] = [getattr(Page, name) == wanted for name, wanted in exact.items() if wanted is not None]
        if self.state:
            found.append(col(Page.state) != "skipped" if self.state == "not_skipped" else col(Page.state) == self.state)
        if self.ok:
            found.append(col(Page.ok) == true())
        if self.url is not None:
            found.append(col(Page.url).regexp_match(self.url))
        if self.containing is not None:
            found.append(contains_text(crawl_id, self.containing))
        if self.min_depth is not None:
            found.append(col(Page.depth) >= self.min_depth)
        if self.status:
            found.append(col(Page.status).between(*_status_range(str(self.status))))
        if self.segment or self.has or self.lacks:
            found += self._custom_conditions(CustomColumns(crawl_id))
        return found

    def _custom_conditions(self, custom: CustomColumns) -> Iterator[Condition]:
        if self.segment:
            custom.segments.require(self.segment)
            yield sa.literal(self.segment) == sa.any_(segments_of_page(custom.segments))
        if self.has:
            yield ~_is_empty(self.has, custom)
        if self.lacks:
            yield _is_empty(self.lacks, custom)


def segments_of_page(segments: Segments) -> sa.ColumnElement[Any]:
    names, patterns = (sa.cast(each, ARRAY(sa.Text)) for each in segments.arguments)
    return func.segments_of(Page.url, names, patterns)


def _is_empty(field: str, custom: CustomColumns) -> Condition:
    """Tests a field of --extract or --contains. It is null, so neither true nor false, if the page was not searched."""
    types = {column.key: column.type for column in custom.columns.values() if column.source == "extracted"}
    if field not in types:
        remedy = f"Choose from {', '.join(types)}." if types else "Crawl with --extract or --contains to add one."
        raise UsageError(f"The crawl has no field {field[:50]!r}. {remedy}")
    empty = ["false"] if types[field] == "bool" else ["null", '""', "[]"]
    value = sa.cast(func.jsonb_extract_path(Page.extracted, field), sa.Text)
    return (func.nullif(value, "null") if types[field] == "bool" else value).in_(empty)


def _status_range(status: str) -> tuple[int, int]:
    digits = status.lower().rstrip("x")
    if len(status) != 3 or not (digits.isascii() and digits.isdecimal()):
        raise UsageError(f"{status[:20]!r} is not a status code. Use a code such as 404, or a class such as 4xx.")
    return int(digits.ljust(3, "0")), int(digits.ljust(3, "9"))


@contextmanager
def translate_filter_errors() -> Iterator[None]:
    """Turns a Postgres error about a filter, such as an invalid regular expression, into a UsageError."""
    try:
        yield
    except (psycopg.DataError, UnicodeError) as error:
        remedy = "Put \\ before a literal ( [ * or ?."
        raise UsageError(f"The filter is not valid ({first_line(error)}). {remedy}") from None


def page_chunks(crawl_id: int, fields: Sequence[str], conditions: Sequence[Condition]) -> Iterator[list[Record]]:
    """Yields the id and these fields of the pages that meet the conditions, in the order they were found."""
    query = select(*columns(Page, ["id", *fields])).where(Page.crawl_id == crawl_id, *conditions)
    with translate_filter_errors():
        yield from read_in_chunks(query, Page.id, CHUNK)


def page_records(
    crawl_id: int, fields: list[str], only: PageFilter, page_ids: list[int] | None = None
) -> Iterator[Record]:
    """Yields the pages that pass the filter and are in `page_ids`, if given. `fields` may have `links` and `text`."""
    conditions = only.conditions(crawl_id) + ([] if page_ids is None else [is_among(Page.id, page_ids)])
    custom = CustomColumns(crawl_id)
    chunks = page_chunks(crawl_id, custom.sources([field for field in fields if field != "links"]), conditions)
    return (record for chunk in chunks for record in as_records(chunk, fields, custom))


def as_records(pages: list[Record], fields: list[str], custom: CustomColumns) -> Iterator[Record]:
    """Yields these fields of pages that were read with their id and `custom.sources(fields)`."""
    links = _navigation_links([page["id"] for page in pages]) if "links" in fields else {}
    custom.fill_in(pages, fields)
    for page in pages:
        page["links"] = links.get(page["id"], [])
        yield {field: page[field] for field in fields}


def _navigation_links(page_ids: list[int]) -> dict[int, list[str]]:
    """Lists the distinct URLs that each page links to."""
    with transaction(by_index=True) as db:
        found = db.execute(_PAGE_LINKS, [as_array(page_ids)]).fetchall()
    return {
        page: list(dict.fromkeys(url for url, kind in zip(targets, kinds, strict=True) if kind in _NAVIGATION))
        for page, targets, kinds in found
    }
