"""Deletes a crawl's pages, and the shared content that only they used.

A writer locks each text or body that it reuses FOR KEY SHARE. The deleter passes over those, locks the others, and only
then looks for their users. So neither needs a lock on more than the rows that it touches.
"""

from crawlyard.models.database import COMMAND_LIMITS, Connection, transaction, values

CHUNK = 500  # contents deleted in one transaction

# These tables have no foreign key to `urls`, so nothing cascades. Each is named with its column of URL ids.
_TABLES = {
    "page_links": "url_id",
    "tries": "url_id",
    "sitemap_entries": "sitemap_id",
    "ranks": "url_id",
    "search_entries": "url_id",
}
# Each table of shared content, with the table that uses it and the two columns that do.
_USERS = {
    "texts": ("documents", "text_hash", "main_text_hash"),
    "bodies": ("responses", "body_hash", "rendered_hash"),
}

# Deletes a crawl's documents or responses, and notes the hashes that they held.
_DELETE_USERS = """
    WITH gone AS (DELETE FROM {users} WHERE url_id IN (SELECT id FROM urls WHERE crawl_id = %s)
                  RETURNING {first}, {second})
    INSERT INTO released_content (kind, hash)
    SELECT DISTINCT '{table}', hash FROM gone, unnest(ARRAY[{first}, {second}]) hash WHERE hash IS NOT NULL"""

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


def _for_table(statement: str, table: str) -> str:
    users, first, second = _USERS[table]
    return statement.format(table=table, users=users, first=first, second=second)


def delete_pages_of(db: Connection, crawl_id: int) -> None:
    """Deletes a crawl's pages, and notes their texts and bodies for `delete_unused_content`."""
    for table in _USERS:
        db.execute(_for_table(_DELETE_USERS, table), [crawl_id])
    for table, column in _TABLES.items():
        db.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM urls WHERE crawl_id = %s)", [crawl_id])
    db.execute("DELETE FROM urls WHERE crawl_id = %s", [crawl_id])


def delete_unused_content() -> None:
    """Deletes the noted texts and bodies that no page uses, in short transactions. The next call does what is left."""
    for table in _USERS:
        after: int | None = 0
        while after is not None:
            with transaction(by_index=True, limits=COMMAND_LIMITS) as db:
                after = _delete_chunk(db, table, after)


def _delete_chunk(db: Connection, table: str, after: int) -> int | None:
    """Deals with the notes that follow an id. Returns the last one's id, or None if there are none."""
    notes: dict[int, bytes] = dict(db.execute(_NEXT_RELEASED, [table, after]).fetchall())
    if not notes:
        return None
    if locked := values(db, _for_table(_LOCK_UNUSED, table), [list(notes.values())]):
        db.execute(_for_table(_DELETE_UNUSED, table), [locked])
    db.execute(_for_table(_DELETE_SETTLED_NOTES, table), [list(notes)])
    return max(notes)
