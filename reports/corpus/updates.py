"""Reads the changes to a series' corpus, in the order of their cursors."""

from collections.abc import Iterator

from crawlyard.models.content.corpus import update_corpus
from crawlyard.models.database import Record, records, transaction, value
from crawlyard.runtime.errors import UsageError

CHUNK = 200
CONTENT_FIELDS = (
    "crawl_id", "content_type", "title", "description", "h1", "language", "canonical", "indexable", "word_count", "text",
    "main_text", "json_ld", "open_graph", "extracted", "items",
)  # fmt: skip

# A row whose page changes again moves to a later cursor, so reading on from the last one misses nothing.
_NEXT_UPDATES = f"""
    SELECT CASE WHEN gone_because IS NOT NULL THEN 'gone' WHEN added_cursor > %(since)s THEN 'added' ELSE 'changed' END
               AS change,
           url, cursor, gone_because AS reason, first_seen, last_changed, last_confirmed,
           coalesce(kept_copy, page_copy(page_id)) AS page
    FROM corpus_pages WHERE corpus_id = (SELECT id FROM corpora WHERE name = %(name)s) AND cursor > %(after)s
    ORDER BY cursor LIMIT {CHUNK}"""


def read_updates(name: str, since: int, after: int = 0) -> Iterator[Record]:
    """Returns the latest change of each page that has changed after a cursor, with its content unless it is gone."""
    update_corpus(name)
    with transaction() as db:
        if not 0 <= since <= value(db, "SELECT last_value FROM corpus_cursors"):
            raise UsageError(f"{since} is no cursor of this database: give one that `updates` printed, or 0.", "since")
        if since and not value(db, "SELECT first_cursor <= %s FROM corpora WHERE name = %s", [since, name]):
            raise UsageError(
                f"The cursor {since} is older than the corpus of {name}. It may be from one that was deleted, so pages "
                "may have gone unreported. Discard your copy, and start again with the cursor 0.",
                "since",
            )
    return _read(name, since, max(since, after))


def _read(name: str, since: int, after: int) -> Iterator[Record]:
    while True:
        with transaction(by_index=True) as db:
            chunk = records(db, _NEXT_UPDATES, {"name": name, "since": since, "after": after})
        for row in chunk:
            page = row.pop("page") or {}
            yield row | {field: page.get(field) for field in CONTENT_FIELDS}
        if len(chunk) < CHUNK:
            return
        after = chunk[-1]["cursor"]
