"""Reads the changes to a corpus, in cursor order."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from msgspec import Struct

from crawlyard.crawling.items.exact import decode_exactly
from crawlyard.models.database import ANALYSIS_LIMITS, transaction, value
from crawlyard.models.privileges import is_read_only
from crawlyard.reports.chunks.splitting import DEFAULT_CHUNK_SIZE, check_chunk_size
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.export.markdown_pages import require_markdown
from crawlyard.reports.paging import Paging, every_result_page
from crawlyard.reports.queries import read_records, read_value
from crawlyard.reports.status import current_status
from crawlyard.runtime.errors import PermissionDeniedError, UsageError

from .chunk_feeds import start_feed
from .sync import LAST_MERGED, update_corpus

ROWS_AT_ONCE = 200

# A page that changes again gets a later cursor, so continuing from the last cursor misses nothing.
_NEXT_UPDATES = f"""
    SELECT CASE WHEN gone_because IS NOT NULL THEN 'gone' WHEN added_cursor > %(since)s THEN 'added' ELSE 'changed' END
               AS change,
           url, cursor, gone_because AS reason, first_seen, last_changed, last_confirmed,
           coalesce(kept_copy, page_copy(page_id))::text AS page
    FROM corpus_pages WHERE corpus_id = (SELECT id FROM corpora WHERE name = %(name)s) AND cursor > %(after)s
    ORDER BY cursor LIMIT {ROWS_AT_ONCE + 1}"""
_NEXT_CHUNK_UPDATES = f"""
    SELECT id, cursor, content, (SELECT url FROM corpus_pages WHERE key = page_key) AS page_url
    FROM feed_chunks WHERE feed_id = %s AND cursor > %s ORDER BY cursor LIMIT {ROWS_AT_ONCE + 1}"""
_FEED = "SELECT f.id FROM chunk_feeds f JOIN corpora s ON s.id = f.corpus_id WHERE name = %s AND chunk_size = %s"


class Update(Struct):
    """The latest change to a page of a corpus: `added`, `changed` or `gone`. A page that is gone has no content.

    `reason` is why it is gone: 404, 410, redirect or unlinked. `items` has the extracted items, by kind.
    """

    change: str
    url: str
    cursor: int
    reason: str | None
    first_seen: datetime
    last_changed: datetime
    last_confirmed: datetime
    crawl_id: int | None
    content_type: str | None
    title: str | None
    description: str | None
    h1: str | None
    language: str | None
    canonical: str | None
    indexable: bool | None
    word_count: int | None
    text: str | None
    main_text: str | None
    json_ld: list[Any] | None
    open_graph: dict[str, str] | None
    extracted: dict[str, Any] | None
    items: dict[str, list[dict[str, Any]]] | None


class ChunkUpdate(Struct):
    """The latest change to a chunk of a corpus: `upsert` or `delete`. A chunk to delete has no content."""

    change: str
    id: str
    cursor: int
    page_url: str
    url: str | None = None
    title: str | None = None
    headings: list[str] | None = None
    hash: str | None = None
    text: str | None = None


def read_updates(crawl: str | int, since: int, after: int = 0) -> Iterator[Update]:
    """Returns the latest change of each page that has changed after a cursor, with its content unless it is gone.

    `crawl` is a name, or the id of one of its crawls. `after` is the cursor of the last update already read.
    """
    name = _open_corpus(crawl, since)

    def read_page(paging: Paging) -> Iterator[Update]:
        rows = read_records(_NEXT_UPDATES, {"name": name, "since": since, "after": paging.after}, by_index=True)
        for row in rows:
            fields: Any = (decode_exactly(row.pop("page") or "null") or {}) | row
            yield Update(**{name: fields.get(name) for name in Update.__struct_fields__})

    return chain.from_iterable(
        every_result_page(read_page, lambda update: update.cursor, Paging(ROWS_AT_ONCE, max(since, after)))
    )


def read_chunk_updates(
    crawl: str | int, since: int, chunk_size: int | None = None, after: int = 0
) -> Iterator[ChunkUpdate]:
    """Returns the latest change of each chunk that has changed after a cursor. The first call for a size splits every page."""
    size = DEFAULT_CHUNK_SIZE if chunk_size is None else check_chunk_size(chunk_size)
    name = _open_corpus(crawl, since)
    feed_id = read_value(_FEED, [name, size]) or _start_feed(name, size)

    def read_page(paging: Paging) -> Iterator[ChunkUpdate]:
        for row in read_records(_NEXT_CHUNK_UPDATES, [feed_id, paging.after], by_index=True):
            content = row.pop("content")
            yield ChunkUpdate("upsert" if content else "delete", **row | (content or {}))

    return chain.from_iterable(
        every_result_page(read_page, lambda update: update.cursor, Paging(ROWS_AT_ONCE, max(since, after)))
    )


def _open_corpus(crawl: str | int, since: int) -> str:
    """Brings a corpus up to date, checks that the cursor belongs to it, and returns its name."""
    name = current_status(find_crawl(crawl)).name
    update_corpus(name)
    with transaction() as db:
        if not 0 <= since <= value(db, "SELECT last_value FROM corpus_cursors"):
            raise UsageError(f"{since} is not a valid cursor. Use the cursor of an earlier update, or 0.", "since")
        if since and not value(db, "SELECT first_cursor <= %s FROM corpora WHERE name = %s", [since, name]):
            raise UsageError(
                f"The cursor {since} is older than the corpus of {name}, which may have been deleted and rebuilt. "
                "Some changes could be missing, so discard your copy and start again from cursor 0.",
                "since",
            )
    return name


def _start_feed(name: str, chunk_size: int) -> int | None:
    """Returns the id of a new feed, or None if the name has no corpus yet."""
    if crawl_id := read_value(LAST_MERGED.format(name="%s"), [name]):
        require_markdown(crawl_id)
    with transaction(by_index=True, limits=ANALYSIS_LIMITS) as db:
        if is_read_only(db):
            raise PermissionDeniedError(
                f"The corpus of {name} has no chunks of this size yet, and a read-only role cannot store them. "
                f"Run `crawlyard updates {name} --chunks --chunk-size {chunk_size}` once as the owner of the tables."
            )
        if corpus_id := value(db, "SELECT id FROM corpora WHERE name = %s FOR UPDATE", [name]):
            start_feed(db, corpus_id, chunk_size)
        feed_id: int | None = value(db, _FEED, [name, chunk_size])
    return feed_id
