"""Reads the changes to a corpus, in cursor order."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from msgspec import Struct

from crawlyard.models.database import transaction, value
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.paging import Paging, every_result_page
from crawlyard.reports.queries import read_records
from crawlyard.reports.status import current_status
from crawlyard.runtime.errors import UsageError

from .sync import update_corpus

CHUNK = 200

# A page that changes again gets a later cursor, so continuing from the last cursor misses nothing.
_NEXT_UPDATES = f"""
    SELECT CASE WHEN gone_because IS NOT NULL THEN 'gone' WHEN added_cursor > %(since)s THEN 'added' ELSE 'changed' END
               AS change,
           url, cursor, gone_because AS reason, first_seen, last_changed, last_confirmed,
           coalesce(kept_copy, page_copy(page_id)) AS page
    FROM corpus_pages WHERE corpus_id = (SELECT id FROM corpora WHERE name = %(name)s) AND cursor > %(after)s
    ORDER BY cursor LIMIT {CHUNK + 1}"""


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


def read_updates(crawl: str | int, since: int, after: int = 0) -> Iterator[Update]:
    """Returns the latest change of each page that has changed after a cursor, with its content unless it is gone.

    `crawl` is a name, or the id of one of its crawls. `after` is the cursor of the last update already read.
    """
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

    def read_page(paging: Paging) -> Iterator[Update]:
        rows = read_records(_NEXT_UPDATES, {"name": name, "since": since, "after": paging.after}, by_index=True)
        for row in rows:
            fields: Any = (row.pop("page") or {}) | row
            yield Update(**{name: fields.get(name) for name in Update.__struct_fields__})

    return chain.from_iterable(
        every_result_page(read_page, lambda update: update.cursor, Paging(CHUNK, max(since, after)))
    )
