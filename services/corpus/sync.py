"""Decides which crawls are merged into the corpus of their name, and keeps it up to date."""

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.health import SOME_SAME_PAGE
from crawlyard.models.database import (
    ANALYSIS_LIMITS,
    Connection,
    Limits,
    Record,
    as_json,
    lock_part_of_crawl,
    records,
    transaction,
    value,
)
from crawlyard.reports.queries import read_value, read_values

from .chunk_feeds import update_feeds
from .merge import merge_pages

# The crawl `c` has ended without failing, and its current revision has not been considered for merging.
_IS_PENDING = """c.health <> 'failed' AND NOT EXISTS (
    SELECT FROM analyses WHERE crawl_id = c.id AND kind = 'corpus' AND revision = c.revision)"""
_CRAWL = """SELECT id, name, identity, scope_hash, health_reasons, options, revision, created_at, finished_at
            FROM crawls c WHERE id = %s"""

# Creates the corpus or locks its row, so that its cursors are committed in order.
_OPEN_CORPUS = """
    INSERT INTO corpora (name, identity, first_cursor) VALUES (%(name)s, %(identity)s, nextval('corpus_cursors'))
    ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id"""
_NOTE_REVISION = """
    INSERT INTO analyses (crawl_id, kind, revision, notes, at) VALUES (%s, 'corpus', %s, %s, clock_timestamp())
    ON CONFLICT (crawl_id, kind) DO UPDATE SET revision = excluded.revision, notes = excluded.notes, at = excluded.at"""
# Selects the crawl that was last merged into a corpus. Later crawls must extract at least the same fields.
# Any command on an ended crawl has it merged again, so the order is by when the crawls ended.
LAST_MERGED = """
    SELECT merged.id FROM crawls merged JOIN analyses a ON a.crawl_id = merged.id AND a.kind = 'corpus'
    WHERE merged.name = {name} AND merged.health IS DISTINCT FROM 'failed' AND a.notes ->> 'left_out' IS NULL
    ORDER BY least(merged.finished_at, a.at) DESC, merged.id DESC LIMIT 1"""

_LOCK_CORPORA_OF_PAGES = """
    SELECT FROM corpora WHERE id IN (SELECT corpus_id FROM corpus_pages WHERE page_id = ANY(%s::int8[])) FOR UPDATE"""
_KEEP_COPIES = """
    UPDATE corpus_pages SET page_id = NULL, kept_copy = page_copy(page_id) || jsonb_build_object('main_hash', main_hash(page_id))
    WHERE page_id = ANY(%s::int8[])"""

# The corpus `s` has no crawl of its identity left, apart from the given ones.
_IS_UNUSED = """NOT EXISTS (
    SELECT FROM crawls WHERE name = s.name AND identity = s.identity AND id <> ALL(%(crawls)s::int8[]))"""
_FORGET_CRAWLS = "DELETE FROM analyses WHERE kind = 'corpus' AND crawl_id IN (SELECT id FROM crawls WHERE name = %s)"


def crawls_to_merge(name: str | None = None) -> list[int]:
    """Lists the crawls that await merging into their corpus, oldest first. `name` limits it to one crawl name."""
    query = f"SELECT id FROM crawls c WHERE {'name = %(name)s' if name else 'true'} AND {_IS_PENDING} ORDER BY id"
    return read_values(query, {"name": name})


def update_corpus(name: str | None = None, limits: Limits = ANALYSIS_LIMITS) -> None:
    """Merges the crawls that await merging into their corpus. `name` limits it to one crawl name."""
    for crawl_id in crawls_to_merge(name):
        with transaction(by_index=True, limits=limits) as db:
            lock_part_of_crawl(db, crawl_id, "exists", shared=True)
            _merge_if_it_fits(db, crawl_id)


def update_corpus_of(crawl_id: int, limits: Limits = ANALYSIS_LIMITS) -> None:
    if name := read_value("SELECT name FROM crawls WHERE id = %s", [crawl_id]):
        update_corpus(name, limits)


def _merge_if_it_fits(db: Connection, crawl_id: int) -> None:
    pending = f"{_CRAWL} AND {_IS_PENDING}"
    if not (found := records(db, pending, [crawl_id])):
        return
    corpus_id = value(db, _OPEN_CORPUS, found[0])
    for crawl in records(db, pending, [crawl_id]):  # another process may have merged it while this one waited
        mismatch = _mismatch(db, crawl)
        note = mismatch and f"Crawl {crawl_id} is not merged into the corpus of {crawl['name']}, because {mismatch}."
        db.execute(_NOTE_REVISION, [crawl_id, crawl["revision"], as_json({"left_out": note})])
        if not mismatch:
            merge_pages(db, corpus_id, crawl)
            update_feeds(db, corpus_id)


def _mismatch(db: Connection, crawl: Record) -> str | None:
    """Returns why a crawl cannot be merged into its corpus and what to do about it, or None if it can."""
    if value(db, "SELECT identity <> %(identity)s FROM corpora WHERE name = %(name)s", crawl):
        return (
            "it used a different login, --resolve, Accept-Language header or local folder. "
            "To renew a cookie or API key, use a recrawl. To build a second corpus, crawl with another --name"
        )
    if any(reason["code"] == SOME_SAME_PAGE for reason in crawl["health_reasons"]):
        return "part of the site may be down. The next crawl will be merged if it finds the same pages"
    query = f"SELECT id, options FROM crawls WHERE id = ({LAST_MERGED.format(name='%(name)s')})"
    for last_id, options in db.execute(query, crawl).fetchall():
        wanted, own = (CrawlOptions.from_stored(each).extraction for each in (options, crawl["options"]))
        if missing := sorted(wanted - own):
            return (
                f"it ran without {', '.join(missing)}, which crawl {last_id} had. Crawl again with the same extraction "
                f"options, or with another --name. If the corpus no longer needs that data, delete crawl {last_id}"
            )
    return None


def keep_copies(db: Connection, url_ids: str) -> None:
    """Copies pages that are about to be deleted into any corpus that refers to them. `url_ids` is an array literal."""
    if db.execute(_LOCK_CORPORA_OF_PAGES, [url_ids]).rowcount:
        db.execute(_KEEP_COPIES, [url_ids])


def corpora_deleted_with(crawl_ids: list[int]) -> list[str]:
    """Lists the crawl names whose corpus would be deleted along with these crawls."""
    query = f"""SELECT name FROM corpora s WHERE name IN (SELECT name FROM crawls WHERE id = ANY(%(crawls)s::int8[]))
                AND {_IS_UNUSED} ORDER BY name"""
    return read_values(query, {"crawls": crawl_ids})


def delete_if_unused(db: Connection, name: str) -> None:
    """Deletes a name's corpus if no crawl of the same user and site variant is left, so others can build a new one."""
    db.execute("SELECT FROM corpora WHERE name = %s FOR UPDATE", [name])  # serializes concurrent deletions
    statement = f"DELETE FROM corpora s WHERE name = %(name)s AND {_IS_UNUSED} RETURNING id"
    if corpus_id := value(db, statement, {"name": name, "crawls": []}):
        db.execute("DELETE FROM corpus_pages WHERE corpus_id = %s", [corpus_id])
        db.execute(_FORGET_CRAWLS, [name])
