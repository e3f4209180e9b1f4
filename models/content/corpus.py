"""Keeps each series' corpus in step with its crawls. The rules are in the SQL function `update_corpus`."""

from crawlyard.models.database import ANALYSIS_LIMITS, Connection, lock_part_of_crawl, transaction, value, values

# Lists the ended crawls of a series that have changed since its corpus took them in.
_NOT_TAKEN_IN = """
    SELECT id FROM crawls c WHERE name = %s AND finished_at IS NOT NULL AND NOT EXISTS (
        SELECT FROM analyses WHERE crawl_id = c.id AND kind = 'corpus' AND revision = c.revision) ORDER BY id"""

_LOCK_CORPORA_OF_PAGES = """
    SELECT FROM corpora WHERE id IN (SELECT corpus_id FROM corpus_pages WHERE page_id = ANY(%s::int8[])) FOR UPDATE"""
_KEEP_COPIES = """
    UPDATE corpus_pages SET page_id = NULL, kept_copy = page_copy(page_id) || jsonb_build_object('main_hash', main_hash(page_id))
    WHERE page_id = ANY(%s::int8[])"""

_DELETE_IF_UNUSED = """
    WITH unused AS (DELETE FROM corpora s WHERE name = %s AND NOT EXISTS (SELECT FROM crawls WHERE name = s.name) RETURNING id)
    DELETE FROM corpus_pages WHERE corpus_id = (TABLE unused)"""


def update_corpus(name: str) -> None:
    """Takes a series' ended crawls into its corpus, oldest first. It is quick when there is nothing to do."""
    with transaction() as db:
        crawl_ids = values(db, _NOT_TAKEN_IN, [name])
    for crawl_id in crawl_ids:
        with transaction(by_index=True, limits=ANALYSIS_LIMITS) as db:
            lock_part_of_crawl(db, crawl_id, "exists", shared=True)
            db.execute("SELECT update_corpus(%s)", [crawl_id])


def update_corpus_of(crawl_id: int) -> None:
    """Does the same for the series of this crawl."""
    with transaction() as db:
        name = value(db, "SELECT name FROM crawls WHERE id = %s", [crawl_id])
    if name:
        update_corpus(name)


def keep_copies(db: Connection, url_ids: str) -> None:
    """Copies into the corpus those of the pages that it still needs, before they are deleted. `url_ids` is a literal."""
    if db.execute(_LOCK_CORPORA_OF_PAGES, [url_ids]).rowcount:
        db.execute(_KEEP_COPIES, [url_ids])


def delete_if_unused(db: Connection, name: str) -> None:
    """Deletes the corpus of a series that has no crawl left."""
    db.execute("SELECT FROM corpora WHERE name = %s FOR UPDATE", [name])  # so that the last of two deleters sees none
    db.execute(_DELETE_IF_UNUSED, [name])
