"""Keeps the chunks of a corpus, so that it can tell which ones a change to a page has added, changed or removed."""

from collections.abc import Iterator
from typing import Any

from crawlyard.models.database import Connection, Record, as_json, records
from crawlyard.reports.chunks.splitting import chunks_of

_PAGES_AT_ONCE = 100

_START_FEED = "INSERT INTO chunk_feeds (corpus_id, chunk_size) VALUES (%s, %s) ON CONFLICT DO NOTHING"
_FEEDS = "SELECT id AS feed, corpus_id, chunk_size, page_cursor FROM chunk_feeds WHERE corpus_id = %s ORDER BY id"
_CHANGED_PAGES = f"""
    SELECT key, url, cursor, page ->> 'title' AS title, page ->> 'main_text' AS main_text, page -> 'heading_ids' AS anchors
    FROM corpus_pages, LATERAL (SELECT coalesce(kept_copy, page_copy(page_id)) OFFSET 0) once(page)
    WHERE corpus_id = %(corpus_id)s AND cursor > %(page_cursor)s ORDER BY cursor LIMIT {_PAGES_AT_ONCE}"""
# Gives a new cursor to each chunk of these pages that is new or different, and then to each that is no longer there.
_SAVE_CHUNKS = """
    INSERT INTO feed_chunks AS old (feed_id, page_key, id, cursor, content)
    SELECT %(feed)s, decode(key, 'hex'), id, nextval('corpus_cursors'), content
    FROM jsonb_to_recordset(%(chunks)s) chunk(key text, id text, content jsonb)
    ON CONFLICT (feed_id, page_key, id) DO UPDATE SET cursor = excluded.cursor, content = excluded.content
    WHERE old.content IS DISTINCT FROM excluded.content"""
_MARK_DELETED = """
    UPDATE feed_chunks SET cursor = nextval('corpus_cursors'), content = NULL
    WHERE feed_id = %(feed)s AND page_key = ANY(%(keys)s) AND content IS NOT NULL AND id <> ALL(%(ids)s::text[])"""


def start_feed(db: Connection, corpus_id: int, chunk_size: int) -> None:
    """Splits every page of a corpus into chunks of this size. The caller must have locked the corpus."""
    db.execute(_START_FEED, [corpus_id, chunk_size])
    update_feeds(db, corpus_id)


def update_feeds(db: Connection, corpus_id: int) -> None:
    """Splits the pages that have changed again, for each feed. The caller must have locked the corpus."""
    for feed in records(db, _FEEDS, [corpus_id]):
        while pages := records(db, _CHANGED_PAGES, feed):
            chunks = [chunk for page in pages for chunk in _chunk_rows(page, feed["chunk_size"])]
            db.execute(_SAVE_CHUNKS, feed | {"chunks": as_json(chunks)})
            present = {"keys": [page["key"] for page in pages], "ids": [chunk["id"] for chunk in chunks]}
            db.execute(_MARK_DELETED, feed | present)
            feed["page_cursor"] = pages[-1]["cursor"]
        db.execute("UPDATE chunk_feeds SET page_cursor = %(page_cursor)s WHERE id = %(feed)s", feed)


def _chunk_rows(page: Record, chunk_size: int) -> Iterator[dict[str, Any]]:
    for chunk in chunks_of(page["url"], page["title"], page["main_text"] or "", page["anchors"] or [], chunk_size):
        # The position is left out, because a new section would change it for every chunk below.
        content = {name: getattr(chunk, name) for name in ("url", "title", "headings", "hash", "text")}
        yield {"key": page["key"].hex(), "id": chunk.id, "content": content}
