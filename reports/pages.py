"""Reads page records in chunks, with short transactions, so that a long export never blocks vacuum."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from string import punctuation
from urllib.parse import quote

import psycopg
from sqlmodel import col, or_, select, true

from crawlyard.crawling.records import NAVIGATION_KINDS
from crawlyard.models.database import Record, as_array, transaction
from crawlyard.models.views import Page
from crawlyard.runtime.errors import UsageError, first_line

from .rows import Condition, columns, is_among, read_in_chunks

FIELDS = (
    "url", "host", "ok", "depth", "state", "reason", "detail", "status", "content_type", "timestamp", "attempts",
    "redirect_to", "title", "description", "h1", "language", "canonical", "robots", "indexable", "in_sitemap",
    "word_count", "charset", "size", "response_seconds", "content_hash", "rank", "inlinks", "own_domain_share",
    "rendered", "json_ld", "open_graph", "extracted", "main_text",
)  # fmt: skip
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

    def conditions(self) -> list[Condition]:
        exact = {"reason": self.reason, "depth": self.depth}
        found: list[Condition] = [getattr(Page, name) == wanted for name, wanted in exact.items() if wanted is not None]
        if self.state:
            found.append(col(Page.state) != "skipped" if self.state == "not_skipped" else col(Page.state) == self.state)
        if self.ok:
            found.append(col(Page.ok) == true())
        if self.url is not None:
            found.append(col(Page.url).regexp_match(self.url))
        if self.containing is not None:
            # Stored URLs are percent-encoded ASCII, so the faster C collation can be used.
            in_url = col(Page.url).collate("C").icontains(quote(self.containing, safe=punctuation), autoescape=True)
            found.append(or_(in_url, col(Page.title).icontains(self.containing, autoescape=True)))
        if self.status:
            found.append(col(Page.status).between(*_status_range(str(self.status))))
        return found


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
    conditions = only.conditions() + ([] if page_ids is None else [is_among(Page.id, page_ids)])
    chunks = page_chunks(crawl_id, [field for field in fields if field != "links"], conditions)
    return _records(chunks, fields)


def _records(chunks: Iterator[list[Record]], fields: list[str]) -> Iterator[Record]:
    for chunk in chunks:
        links = _navigation_links([page["id"] for page in chunk]) if "links" in fields else {}
        for page in chunk:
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
