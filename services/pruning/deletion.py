"""Deletes a crawl's pages, and the shared content that only they used.

A writer locks each text or body that it reuses FOR KEY SHARE. The deleter passes over those, locks the others, and only
then looks for their users. So neither needs a lock on more than the rows that it touches.
"""

from collections import Counter

from crawlyard.models.database import COMMAND_LIMITS, Connection, as_array, transaction, value, values
from crawlyard.services.corpus.sync import keep_copies

CHUNK = 500  # contents deleted in one transaction
URL_CHUNK = 2000  # URLs deleted in one transaction

# These tables have no foreign key to `urls`, so nothing cascades. Each is named with its column of URL ids.
URL_TABLES = {
    "documents": "url_id",
    "responses": "url_id",
    "page_links": "url_id",
    "tries": "url_id",
    "sitemap_entries": "sitemap_id",
    "ranks": "url_id",
    "search_entries": "url_id",
}
# Each table of shared content, with the table that uses it and the two columns that do.
CONTENT_USERS = {
    "texts": ("documents", "text_hash", "main_text_hash"),
    "bodies": ("responses", "body_hash", "rendered_hash"),
}

# Tells whether another crawl may be copying pages from this one. A cancelled one may still have some on their way.
_IS_BEING_REUSED = """SELECT EXISTS (SELECT FROM crawls c WHERE %s = ANY(reuses)
                      AND (state IN ('running', 'paused') OR EXISTS (SELECT FROM leases WHERE crawl_id = c.id)))"""
# Locks a crawl's next URLs. In order, so that two deleters of one crawl cannot deadlock.
_NEXT_URLS = "SELECT id FROM urls WHERE crawl_id = %s AND id > %s ORDER BY id LIMIT %s FOR UPDATE"
# Notes the hashes that these URLs' documents or responses hold.
_RELEASE_CONTENT = """
    INSERT INTO released_content (kind, hash)
    SELECT DISTINCT '{table}', hash FROM {users}, unnest(ARRAY[{first}, {second}]) hash
    WHERE url_id = ANY(%s::int8[]) AND hash IS NOT NULL"""

# Takes the next notes that no other deleter is working on.
_NEXT_RELEASED = f"""SELECT id, hash FROM released_content WHERE kind = %s AND id > %s
                     ORDER BY id LIMIT {CHUNK} FOR UPDATE SKIP LOCKED"""

_IS_UNUSED = """NOT EXISTS (SELECT FROM {users} WHERE {first} = c.hash)
                AND NOT EXISTS (SELECT FROM {users} WHERE {second} = c.hash)"""
# Locks the contents that seem unused, but for those that a writer holds.
_LOCK_UNUSED = f"SELECT hash FROM {{table}} c WHERE hash = ANY(%b::bytea[]) AND {_IS_UNUSED} FOR UPDATE SKIP LOCKED"
# A statement of its own, so that it sees the pages of a writer that committed just before the lock was taken.
_DELETE_UNUSED = f"DELETE FROM {{table}} c WHERE hash = ANY(%b::bytea[]) AND {_IS_UNUSED}"
# Keeps the notes of contents that were passed over, since their writer may yet roll back.
_DELETE_SETTLED_NOTES = f"""DELETE FROM released_content r WHERE id = ANY(%s::int8[])
                            AND NOT EXISTS (SELECT FROM {{table}} c WHERE c.hash = r.hash AND {_IS_UNUSED})"""
# Notes every content that seems unused, and has no note yet.
_NOTE_ALL_UNUSED = f"""INSERT INTO released_content (kind, hash) SELECT '{{table}}', hash FROM {{table}} c
                       WHERE {_IS_UNUSED}
                       AND NOT EXISTS (SELECT FROM released_content r WHERE kind = '{{table}}' AND r.hash = c.hash)"""


def _for_table(statement: str, table: str) -> str:
    users, first, second = CONTENT_USERS[table]
    return statement.format(table=table, users=users, first=first, second=second)


def delete_pages_of(crawl_id: int) -> Counter[str]:
    """Deletes the pages of a crawl whose row is gone, and counts the rows by table.

    It notes their texts and bodies for `delete_unused_content`. Its transactions are short: while one is open, Postgres
    can clear no dead row, and the frontier of a running crawl fills with those.
    """
    with transaction(limits=COMMAND_LIMITS) as db:
        if value(db, _IS_BEING_REUSED, [crawl_id]):
            # A page that is being copied must be seen with all the targets of its links, or not at all.
            return _delete_urls(db, values(db, _NEXT_URLS, [crawl_id, 0, None]))
    deleted: Counter[str] = Counter()
    after = 0
    while True:
        with transaction(by_index=True, limits=COMMAND_LIMITS) as db:
            if not (url_ids := values(db, _NEXT_URLS, [crawl_id, after, URL_CHUNK])):
                return deleted
            deleted += _delete_urls(db, url_ids)
        after = url_ids[-1]


def _delete_urls(db: Connection, url_ids: list[int]) -> Counter[str]:
    ids = [as_array(url_ids)]
    keep_copies(db, ids[0])
    for table in CONTENT_USERS:
        db.execute(_for_table(_RELEASE_CONTENT, table), ids)
    deleted: Counter[str] = Counter()
    for table, column in (URL_TABLES | {"urls": "id"}).items():
        deleted[table] = db.execute(f"DELETE FROM {table} WHERE {column} = ANY(%s::int8[])", ids).rowcount
    return deleted


def note_all_unused_content() -> None:
    """Notes for `delete_unused_content` every text and body that no page uses. It reads the whole tables."""
    for table in CONTENT_USERS:
        with transaction(limits=COMMAND_LIMITS) as db:
            db.execute(_for_table(_NOTE_ALL_UNUSED, table))


def delete_unused_content() -> Counter[str]:
    """Deletes the noted texts and bodies that no page uses, and counts them by table.

    Its transactions are short. The next call does what is left.
    """
    deleted: Counter[str] = Counter()
    for table in CONTENT_USERS:
        after: int | None = 0
        while after is not None:
            with transaction(by_index=True, limits=COMMAND_LIMITS) as db:
                after, count = _delete_chunk(db, table, after)
            deleted[table] += count
    return deleted


def _delete_chunk(db: Connection, table: str, after: int) -> tuple[int | None, int]:
    """Deals with the notes that follow an id. Returns the last one's id, or None, and how many contents it deleted."""
    notes: dict[int, bytes] = dict(db.execute(_NEXT_RELEASED, [table, after]).fetchall())
    if not notes:
        return None, 0
    count = 0
    if locked := values(db, _for_table(_LOCK_UNUSED, table), [list(notes.values())]):
        count = db.execute(_for_table(_DELETE_UNUSED, table), [locked]).rowcount
    db.execute(_for_table(_DELETE_SETTLED_NOTES, table), [list(notes)])
    return max(notes), count
