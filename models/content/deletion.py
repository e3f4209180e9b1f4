"""Deletes a crawl's pages, and the shared content that only they used."""

from crawlyard.models.database import Connection, transaction

from .documents import TEXTS_LOCK

# These tables have no foreign key to `urls`, so nothing cascades. Each is named with its column of URL ids.
_TABLES = {
    "documents": "url_id",
    "page_links": "url_id",
    "tries": "url_id",
    "sitemap_entries": "sitemap_id",
    "responses": "url_id",
    "ranks": "url_id",
    "search_entries": "url_id",
}
_DELETE_UNUSED_TEXTS = """DELETE FROM texts WHERE NOT EXISTS (SELECT FROM documents WHERE text_hash = hash)
                                              AND NOT EXISTS (SELECT FROM documents WHERE main_text_hash = hash)"""
_DELETE_UNUSED_BODIES = """DELETE FROM bodies WHERE NOT EXISTS (SELECT FROM responses WHERE body_hash = hash)
                                                AND NOT EXISTS (SELECT FROM responses WHERE rendered_hash = hash)"""


def delete_pages_of(db: Connection, crawl_id: int) -> None:
    for table, column in _TABLES.items():
        db.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM urls WHERE crawl_id = %s)", [crawl_id])
    db.execute("DELETE FROM urls WHERE crawl_id = %s", [crawl_id])


def delete_unused_content() -> None:
    """Deletes the texts and bodies that no page uses."""
    with transaction() as db:
        db.execute("SELECT pg_advisory_xact_lock(%s)", [TEXTS_LOCK])
        db.execute(_DELETE_UNUSED_TEXTS)
        db.execute(_DELETE_UNUSED_BODIES)
