"""Summaries of a crawl's pages, and of all crawls."""

from sqlmodel import and_, col, or_, select

from crawlyard.models.database import PLAN_FOR_SORTING, Record, records, transaction
from crawlyard.models.views import Page

from .rows import columns, read
from .totals import read_totals

# Counts the pages that were not skipped, by depth.
_PAGES_BY_DEPTH = """
    SELECT least(depth, %(deepest)s) AS depth, count(*) AS pages FROM pages
    WHERE crawl_id = %(crawl)s AND state <> 'skipped' GROUP BY 1 ORDER BY 1"""

# Groups the pages below a prefix by their next folder or file name; below the empty prefix, by origin. A file or an
# outside link that has an error or a warning is listed too, so that the counts are the audit's.
# OFFSET 0 keeps Postgres from computing `rest` anew for each use.
_BRANCHES = """
    WITH faults AS (
        SELECT url_id AS id, count(*) FILTER (WHERE severity = 'error') AS errors,
               count(*) FILTER (WHERE severity = 'warning') AS warnings
        FROM findings WHERE crawl_id = %(crawl)s AND profile = '' AND severity <> 'notice' GROUP BY 1),
    below AS (
        SELECT id, is_page, state, errors, warnings, substr(url, length(%(prefix)s) + 1) AS rest
        FROM urls LEFT JOIN faults USING (id),
             LATERAL (SELECT role = 'page' AND state IS NOT NULL AND NOT is_link_check) p(is_page)
        WHERE crawl_id = %(crawl)s AND starts_with(url, %(prefix)s) AND (is_page OR errors IS NOT NULL) OFFSET 0)
    SELECT CASE WHEN %(prefix)s = '' THEN split_part(rest, '/', 1) || '//' || split_part(rest, '/', 3) || '/'
                WHEN strpos(split_part(rest, '?', 1), '/') > 0 THEN split_part(rest, '/', 1) || '/'
                ELSE rest END COLLATE "C" AS name,
           count(*) FILTER (WHERE is_page) AS pages,
           count(*) FILTER (WHERE is_page AND state IN ('queued', 'skipped')) AS not_checked,
           coalesce(sum(errors), 0)::int AS errors,
           coalesce(sum(warnings), 0)::int AS warnings, min(id) AS id
    FROM below GROUP BY 1 ORDER BY 1"""

# Reads the pages and the audit's counts of a series' last crawls. Those that have no current audit get null.
_HISTORY = """
    SELECT * FROM (
        SELECT c.id, c.created_at, c.fetched, c.health, (
                   SELECT (SELECT coalesce(sum((t.value ->> 'count')::int), 0) FROM jsonb_each(summary -> 'totals') t
                           WHERE t.value ->> 'severity' = 'error')
                   FROM audits JOIN analyses USING (crawl_id)
                   WHERE crawl_id = c.id AND profile = '' AND kind = 'audit' AND revision = c.revision) AS errors
        FROM crawls c WHERE name = %s AND finished_at IS NOT NULL ORDER BY id DESC LIMIT %s) latest ORDER BY id"""

# Counts the pages that all crawls have still to fetch.
_QUEUED = "SELECT coalesce(sum(queued), 0)::int8 AS queued FROM crawls"

# Counts the crawls in each state.
_CRAWLS_BY_STATE = "SELECT state, count(*) FROM crawls GROUP BY 1"

# Reads the health of each name's newest ended crawl, and when the last one that did not fail ended.
_HEALTH_BY_NAME = """
    SELECT name, (array_agg(health ORDER BY id DESC))[1] AS health,
           extract(epoch FROM max(finished_at) FILTER (WHERE health <> 'failed'))::float8 AS last_success
    FROM crawls WHERE health IS NOT NULL GROUP BY name ORDER BY name"""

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


def branches(crawl_id: int, prefix: str) -> list[Record]:
    """Lists what lies directly below a folder's URL, with the stored audit's counts. Below "" lie the origins."""
    with transaction() as db:
        db.execute(PLAN_FOR_SORTING)
        rows = records(db, _BRANCHES, {"crawl": crawl_id, "prefix": prefix})
    return [row | {"is_folder": row["name"].endswith("/") and not (prefix and "?" in row["name"])} for row in rows]


def history(name: str, limit: int) -> list[Record]:
    """Lists the last ended crawls of a series, oldest first, with their pages and their errors."""
    with transaction() as db:
        return records(db, _HISTORY, [name, limit])


def totals() -> Record:
    """Sums the counters of all crawls, deleted ones included, and measures the tables."""
    with transaction() as db:
        return {
            **records(db, _QUEUED)[0],
            **records(db, _SIZES)[0],
            "names": records(db, _HEALTH_BY_NAME),
            "counters": read_totals(db),
            "crawls": dict(db.execute(_CRAWLS_BY_STATE).fetchall()),
        }
