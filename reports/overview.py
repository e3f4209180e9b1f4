"""Summaries of a crawl's pages, and of all crawls."""

from sqlmodel import and_, col, or_, select

from crawlyard.models.content.totals import read_totals
from crawlyard.models.database import Record, records, transaction
from crawlyard.models.views import Page

from .rows import columns, read

# Counts the pages that were not skipped, by depth.
_PAGES_BY_DEPTH = """
    SELECT least(depth, %(deepest)s) AS depth, count(*) AS pages FROM pages
    WHERE crawl_id = %(crawl)s AND state <> 'skipped' GROUP BY 1 ORDER BY 1"""

# Groups the pages below a prefix by their next folder or file name; below the empty prefix, by origin.
# OFFSET 0 keeps Postgres from computing `rest` anew for each use.
_BRANCHES = """
    WITH below AS (
        SELECT id, state = 'failed' OR state = 'fetched' AND status >= 400 AS is_faulty,
               substr(url, length(%(prefix)s) + 1) AS rest
        FROM pages WHERE crawl_id = %(crawl)s AND starts_with(url, %(prefix)s) OFFSET 0),
    named AS (
        SELECT id, is_faulty,
               CASE WHEN %(prefix)s = '' THEN split_part(rest, '/', 1) || '//' || split_part(rest, '/', 3) || '/'
                    WHEN strpos(split_part(rest, '?', 1), '/') > 0 THEN split_part(rest, '/', 1) || '/'
                    ELSE rest END COLLATE "C" AS name
        FROM below)
    SELECT name, count(*) AS pages, count(*) FILTER (WHERE is_faulty) AS faults, min(id) AS id FROM named
    WHERE name > %(after)s OR %(after)s = '' GROUP BY name ORDER BY name LIMIT %(limit)s"""

# Counts the pages that all crawls have still to fetch.
_QUEUED = "SELECT coalesce(sum(queued), 0)::int8 AS queued FROM crawls"

# Counts the crawls in each state.
_CRAWLS_BY_STATE = "SELECT state, count(*) FROM crawls GROUP BY 1"

# Measures all our tables, and those that a recrawl reuses.
_SIZES = """
    SELECT coalesce(sum(size), 0)::int8 AS database_bytes,
           coalesce(sum(size) FILTER (WHERE relname IN ('documents', 'texts', 'page_links', 'bodies', 'responses')), 0)::int8
               AS cache_bytes
    FROM (SELECT relname, pg_total_relation_size(oid) AS size FROM pg_class
          WHERE relkind = 'r' AND relnamespace = 'crawlyard'::regnamespace) tables"""


def pages_by_depth(crawl_id: int, deepest: int) -> list[Record]:
    """Counts the pages at each depth. The last row takes in all that lie deeper."""
    with transaction() as db:
        return records(db, _PAGES_BY_DEPTH, {"crawl": crawl_id, "deepest": deepest})


def recent_failures(crawl_id: int, limit: int) -> list[Record]:
    """Lists the latest pages that failed or answered with an error."""
    is_faulty = or_(Page.state == "failed", and_(Page.state == "fetched", col(Page.status) >= 400))
    query = select(*columns(Page, ["id", "url", "state", "status", "reason", "detail"]))
    return read(query.where(Page.crawl_id == crawl_id, is_faulty).order_by(col(Page.timestamp).desc()).limit(limit))


def branches(crawl_id: int, prefix: str, limit: int, after: str = "") -> list[Record]:
    """Lists what lies directly below a folder's URL. Below the empty prefix lie the origins."""
    with transaction() as db:
        db.execute("SET LOCAL work_mem = '64MB'")
        return records(db, _BRANCHES, {"crawl": crawl_id, "prefix": prefix, "after": after, "limit": limit})


def totals() -> Record:
    """Sums the counters of all crawls, deleted ones included, and measures the tables."""
    with transaction() as db:
        return {
            **records(db, _QUEUED)[0],
            **records(db, _SIZES)[0],
            "counters": read_totals(db),
            "crawls": dict(db.execute(_CRAWLS_BY_STATE).fetchall()),
        }
