"""Page records, read a chunk at a time in short transactions so that a long export never holds up vacuum."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import psycopg

from crawlyard.crawling.records import NAVIGATION_KINDS
from crawlyard.models.database import Connection, Record, as_array, records, transaction
from crawlyard.runtime.errors import UsageError, first_line

FIELDS = (
    "url", "host", "ok", "depth", "state", "reason", "detail", "status", "content_type", "timestamp", "attempts",
    "redirect_to", "title", "description", "h1", "language", "canonical", "robots", "indexable", "in_sitemap",
    "word_count", "charset", "size", "response_seconds", "content_hash", "rank", "inlinks", "own_domain_share",
    "rendered", "json_ld", "open_graph", "extracted", "main_text",
)  # fmt: skip
CHUNK = 500
_NAVIGATION = frozenset(NAVIGATION_KINDS + NAVIGATION_KINDS.upper())


@dataclass(frozen=True)
class PageFilter:
    ok: bool = False
    state: str | None = None
    reason: str | None = None
    status: str | None = None  # 404 or 4xx
    depth: int | None = None
    url: str | None = None  # a regular expression
    containing: str | None = None  # in the URL or the title

    def sql(self) -> tuple[str, dict[str, Any]]:
        conditions = {
            "state": "state = %(state)s",
            "reason": "reason = %(reason)s",
            "depth": "depth = %(depth)s",
            "url": "url ~ %(url)s",
            "containing": "(strpos(lower(url), lower(%(containing)s)) > 0 OR strpos(lower(title), lower(%(containing)s)) > 0)",
        }
        given = {name: getattr(self, name) for name in conditions if getattr(self, name) is not None}
        parts = [conditions[name] for name in given] + ["ok"] * self.ok
        if self.status:
            digits = self.status.lower().rstrip("x")
            if len(self.status) != 3 or not (digits.isascii() and digits.isdecimal()):
                raise UsageError(f"{self.status[:20]!r} is not a status: write it like 404 or 4xx.")
            parts.append(f"status BETWEEN {digits.ljust(3, '0')} AND {digits.ljust(3, '9')}")
        return " AND ".join(parts) or "true", given


def select_pages(db: Connection, query: str, parameters: dict[str, Any]) -> list[Record]:
    try:
        return records(db, query, parameters)
    except (psycopg.DataError, UnicodeError) as error:
        raise UsageError(
            f"The filter is not valid ({first_line(error)}): put \\ before a literal ( [ * or ?."
        ) from None


def page_chunks(crawl_id: int, columns: str, condition: str, given: dict[str, Any]) -> Iterator[list[Record]]:
    after = 0
    query = f"""SELECT id, {columns} FROM pages WHERE crawl_id = %(crawl)s AND id > %(after)s AND {condition}
                ORDER BY id LIMIT {CHUNK}"""
    while True:
        with transaction(by_index=True) as db:
            chunk = select_pages(db, query, given | {"crawl": crawl_id, "after": after})
        if not chunk:
            return
        after = chunk[-1]["id"]
        yield chunk


def page_records(crawl_id: int, fields: list[str], only: PageFilter) -> Iterator[Record]:
    for chunk in page_chunks(crawl_id, columns_for(fields), *only.sql()):
        yield from finished_records(chunk, fields)


def columns_for(fields: list[str]) -> str:
    return ", ".join(f'"{field}"' for field in fields if field != "links") or "url"


def finished_records(chunk: list[Record], fields: list[str]) -> Iterator[Record]:
    links = links_by_page([page["id"] for page in chunk]) if "links" in fields else {}
    for page in chunk:
        targets = (url for url, kind, _ in links.get(page["id"], ()) if kind in _NAVIGATION)
        page["links"] = list(dict.fromkeys(targets))
        yield {field: page[field] for field in fields}


def links_by_page(page_ids: list[int]) -> dict[int, list[tuple[str, str, bool]]]:
    """Each link's URL, its kind's letter, and whether it is a page of the crawl."""
    with transaction(by_index=True) as db:
        query = "SELECT url_id, targets, kinds FROM page_links WHERE url_id = ANY(%s::int8[]) AND anchors IS NOT NULL"
        found = db.execute(query, [as_array(page_ids)]).fetchall()
        ids = as_array({target for _, targets, _ in found for target in targets})
        query = "SELECT id, url, state IS NOT NULL AND NOT is_link_check FROM urls WHERE id = ANY(%s::int8[])"
        urls = {url_id: (url, is_page) for url_id, url, is_page in db.execute(query, [ids]).fetchall()}
    return {
        page: [(urls[target][0], kind, urls[target][1]) for target, kind in zip(targets, kinds, strict=True)]
        for page, targets, kinds in found
    }
