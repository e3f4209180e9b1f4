"""Deletes a crawl's pages, and the shared content that only they used.

A running crawl locks each text or body that it reuses FOR KEY SHARE. Deletion skips those rows, locks the others, and
only then checks whether they are used. This way, neither needs to lock a whole table.
"""

from collections import Counter

from crawlyard.models.database import COMMAND_LIMITS, Connection, as_array, transaction, value, values
from crawlyard.services.corpus.sync import keep_copies

CHUNK = 500  # contents deleted in one transaction
URL_CHUNK = 2000  # URLs deleted in one transaction

# The tables with no foreign key to `urls`, where nothing cascades, and their URL id columns.
URL_TABLES = dict.fromkeys(("documents", "responses", "page_links", "tries", "ranks"), "url_id")
URL_TABLES["sitemap_entries"] = "sitemap_id"
# For each table of shared content, the table and the two columns that refer to it.
CONTENT_USERS = {
    "texts": ("documents", "text_hash", "main_text_hash"),
    "bodies": ("responses", "body_hash", "rendered_hash"),
}

# Checks whether another crawl may be copying pages from this one. A cancelled crawl can still have batches in flight.
_IS_BEING_REUSED = """SELECT EXISTS (SELECT FROM crawls c WHERE %s = ANY(reuses)
                      AND (state IN ('running', 'paused') OR EXISTS (SELECT FROM leases WHERE crawl_id = c.id)))"""
# The rows are locked in order, so that two deleters of one crawl cannot deadlock.
_NEXT_URLS = "SELECT id FROM urls WHERE crawl_id = %s AND id > %s ORDER BY id LIMIT %s FOR UPDATE"
_DELETE_BOILERPLATE_IF_EMPTY = """DELETE FROM boilerplate WHERE crawl_id = %(crawl)s
                                  AND NOT EXISTS (SELECT FROM urls WHERE crawl_id = %(crawl)s AND id > %(after)s)"""
# Records these URLs' texts or bodies as candidates for deletion.
_RELEASE_CONTENT = """
    INSERT INTO released_content (kind, hash)
    SELECT DISTINCT '{table}', hash FROM {users}, unnest(ARRAY[{first}, {second}]) hash
    WHERE url_id = ANY(%s::int8[]) AND hash IS NOT NULL"""

# Claims the next candidates that no other deleter is working on.
_NEXT_RELEASED = f"""SELECT id, hash FROM released_content WHERE kind = %s AND id > %s
                     ORDER BY id LIMIT {CHUNK} FOR UPDATE SKIP LOCKED"""

_IS_UNUSED = """NOT EXISTS (SELECT FROM {users} WHERE {first} = c.hash)
                AND NOT EXISTS (SELECT FROM {users} WHERE {second} = c.hash)"""
# Locks the contents that seem unused, except those that a writer has locked.
_LOCK_UNUSED = f"SELECT hash FROM {{table}} c WHERE hash = ANY(%b::bytea[]) AND {_IS_UNUSED} FOR UPDATE SKIP LOCKED"
# A statement of its own, so that it sees the pages of a writer that committed just before the lock was taken.
_DELETE_UNUSED = f"DELETE FROM {{table}} c WHERE hash = ANY(%b::bytea[]) AND {_IS_UNUSED}"
# Skipped contents remain candidates, because their writer may still roll back.
_DELETE_CANDIDATES = f"""DELETE FROM released_content r WHERE id = ANY(%s::int8[])
                         AND NOT EXISTS (SELECT FROM {{table}} c WHERE c.hash = r.hash AND {_IS_UNUSED})"""
_RELEASE_ALL_UNUSED = f"""
    INSERT INTO released_content (kind, hash) SELECT '{{table}}', hash FROM {{table}} c WHERE {_IS_UNUSED}
    AND NOT EXISTS (SELECT FROM released_content r WHERE kind = '{{table}}' AND r.hash = c.hash)"""


def _for_table(statement: str, table: str) -> str:
    users, first, second = CONTENT_USERS[table]
    return statement.format(table=table, users=users, first=first, second=second)


def delete_pages_of(crawl_id: int) -> Counter[str]:
    """Deletes the pages of a crawl whose row is gone, and counts the rows by table.

    Their texts and bodies become candidates for `delete_unused_content`. It uses short transactions, because an open
    one blocks vacuum, and a running crawl's frontier then fills with dead rows.
    """
    with transaction(limits=COMMAND_LIMITS) as db:
        if value(db, _IS_BEING_REUSED, [crawl_id]):
            # A page that is being copied must be seen with all the targets of its links, or not at all.
            return _delete_urls(db, crawl_id, values(db, _NEXT_URLS, [crawl_id, 0, None]))
    deleted: Counter[str] = Counter()
    after = 0
    while True:
        with transaction(by_index=True, limits=COMMAND_LIMITS) as db:
            if not (url_ids := values(db, _NEXT_URLS, [crawl_id, after, URL_CHUNK])):
                return deleted
            deleted += _delete_urls(db, crawl_id, url_ids)
        after = url_ids[-1]


def _delete_urls(db: Connection, crawl_id: int, url_ids: list[int]) -> Counter[str]:
    ids = [as_array(url_ids)]
    keep_copies(db, ids[0])
    for table in CONTENT_USERS:
        db.execute(_for_table(_RELEASE_CONTENT, table), ids)
    deleted: Counter[str] = Counter()
    for table, column in (URL_TABLES | {"urls": "id"}).items():
        deleted[table] = db.execute(f"DELETE FROM {table} WHERE {column} = ANY(%s::int8[])", ids).rowcount
    db.execute(_DELETE_BOILERPLATE_IF_EMPTY, {"crawl": crawl_id, "after": max(url_ids, default=0)})
    return deleted


def release_all_unused_content() -> None:
    """Makes every unused text and body a candidate for `delete_unused_content`. It scans the whole tables."""
    for table in CONTENT_USERS:
        with transaction(limits=COMMAND_LIMITS) as db:
            db.execute(_for_table(_RELEASE_ALL_UNUSED, table))


def delete_unused_content() -> Counter[str]:
    """Deletes the candidate texts and bodies that no page uses, in short transactions, and counts them by table."""
    deleted: Counter[str] = Counter()
    for table in CONTENT_USERS:
        after = 0
        while True:
            with transaction(by_index=True, limits=COMMAND_LIMITS) as db:
                if not (candidates := dict(db.execute(_NEXT_RELEASED, [table, after]).fetchall())):
                    break
                deleted[table] += _delete_if_unused(db, table, list(candidates.values()))
                db.execute(_for_table(_DELETE_CANDIDATES, table), [list(candidates)])
            after = max(candidates)
    return deleted


def _delete_if_unused(db: Connection, table: str, hashes: list[bytes]) -> int:
    locked = values(db, _for_table(_LOCK_UNUSED, table), [hashes])
    return db.execute(_for_table(_DELETE_UNUSED, table), [locked]).rowcount if locked else 0
