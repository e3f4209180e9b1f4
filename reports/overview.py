"""Summarizes the pages of a crawl, and all crawls, for the dashboard."""

from sqlmodel import and_, col, or_, select

from crawlyard.crawling.policy.urls import standard_url
from crawlyard.models.database import PLAN_FOR_SORTING, Record, records, transaction, value
from crawlyard.models.views import Page
from crawlyard.reports.queries import read_records

from .rows import columns, read
from .totals import read_totals

_PAGES_BY_DEPTH = """
    SELECT least(depth, %(deepest)s) AS depth, count(*) AS pages FROM pages
    WHERE crawl_id = %(crawl)s AND state <> 'skipped' AND depth IS NOT NULL GROUP BY 1 ORDER BY 1"""

# Groups the pages under a prefix by their next path segment, or by origin if the prefix is empty. Assets and external
# links with errors or warnings are included, so that the counts match the audit. OFFSET 0 computes `rest` only once.
_BRANCHES = """
    WITH issues AS (
        SELECT url_id AS id, count(*) FILTER (WHERE severity = 'error') AS errors,
               count(*) FILTER (WHERE severity = 'warning') AS warnings
        FROM findings WHERE crawl_id = %(crawl)s AND profile = '' AND severity <> 'notice' GROUP BY 1),
    below AS (
        SELECT id, is_page, state, errors, warnings, substr(standard_url(url), length(%(prefix)s) + 1) AS rest
        FROM urls LEFT JOIN issues USING (id),
             LATERAL (SELECT role = 'page' AND state IS NOT NULL AND NOT is_link_check) p(is_page)
        WHERE crawl_id = %(crawl)s AND (is_page OR errors IS NOT NULL) AND starts_with(standard_url(url), %(prefix)s)
        OFFSET 0)
    SELECT CASE WHEN %(prefix)s = '' THEN split_part(rest, '/', 1) || '//' || split_part(rest, '/', 3) || '/'
                WHEN strpos(split_part(rest, '?', 1), '/') > 0 THEN split_part(rest, '/', 1) || '/'
                ELSE rest END COLLATE "C" AS name,
           count(*) FILTER (WHERE is_page) AS pages,
           count(*) FILTER (WHERE is_page AND state IN ('queued', 'skipped')) AS not_checked,
           coalesce(sum(errors), 0)::int AS errors,
           coalesce(sum(warnings), 0)::int AS warnings, min(id) AS id
    FROM below GROUP BY 1 ORDER BY 1"""

# `errors` is null for a crawl that has changed since its audit. Attaching traffic data sets only the revision to -1.
_HISTORY = """
    SELECT * FROM (
        SELECT c.id, c.created_at, c.fetched, c.health, (
                   SELECT (SELECT coalesce(sum(coalesce(t.value ->> 'issues', t.value ->> 'count')::int), 0)
                           FROM jsonb_each(summary -> 'totals') t
                           WHERE t.value ->> 'severity' = 'error')
                   FROM audits JOIN analyses USING (crawl_id)
                   WHERE crawl_id = c.id AND profile = '' AND kind = 'audit' AND revision IN (c.revision, -1)) AS errors
        FROM crawls c WHERE name = %s AND finished_at IS NOT NULL ORDER BY id DESC LIMIT %s) latest ORDER BY id"""

# Reads the health of each name's newest ended crawl, and when the last one that did not fail ended.
_HEALTH_BY_NAME = """
    SELECT name, (array_agg(health ORDER BY id DESC))[1] AS health,
           extract(epoch FROM max(finished_at) FILTER (WHERE health <> 'failed'))::float8 AS last_success
    FROM crawls WHERE health IS NOT NULL GROUP BY name ORDER BY name"""

# The size of all our tables, and of those that a recrawl reuses.
_SIZES = """
    SELECT coalesce(sum(size), 0)::int8 AS database_bytes,
           coalesce(sum(size) FILTER (WHERE relname IN ('documents', 'texts', 'page_links', 'bodies', 'responses')), 0)::int8
               AS cache_bytes
    FROM (SELECT relname, pg_total_relation_size(oid) AS size FROM pg_class
          WHERE relkind = 'r' AND relnamespace = 'crawlyard'::regnamespace) tables"""


def pages_by_depth(crawl_id: int, deepest: int) -> list[Record]:
    """Counts the linked pages that were not skipped at each depth. The last row includes all deeper pages."""
    return read_records(_PAGES_BY_DEPTH, {"crawl": crawl_id, "deepest": deepest})


def recent_failures(crawl_id: int, limit: int) -> list[Record]:
    """Lists the latest pages that failed or returned an error status."""
    has_error = or_(Page.state == "failed", and_(Page.state == "fetched", col(Page.status) >= 400))
    query = select(*columns(Page, ["id", "url", "state", "status", "reason", "detail"]))
    return read(query.where(Page.crawl_id == crawl_id, has_error).order_by(col(Page.timestamp).desc()).limit(limit))


def branches(crawl_id: int, prefix: str) -> list[Record]:
    """Lists the children of a folder URL, with the stored audit's counts. An empty prefix lists the origins."""
    prefix = standard_url(prefix)
    with transaction() as db:
        db.execute(PLAN_FOR_SORTING)
        rows = records(db, _BRANCHES, {"crawl": crawl_id, "prefix": prefix})
    return [
        row
        | {"url": prefix + row["name"], "is_folder": row["name"].endswith("/") and not (prefix and "?" in row["name"])}
        for row in rows
    ]


def top_branches(crawl_id: int) -> tuple[str, list[Record]]:
    """Returns the URL of the folder that shows a site's structure, and its children, followed by what lies outside it.

    That is the origin that has most of the pages or, within it, the deepest folder that has all of them.
    """
    prefix, rows, outside = "", branches(crawl_id, ""), list[Record]()
    while rows:
        largest, pages = max(rows, key=lambda row: row["pages"]), sum(row["pages"] for row in rows)
        if not largest["is_folder"] or not (largest["pages"] == pages if prefix else largest["pages"] > pages / 2):
            break
        outside += [row | {"name": row["url"]} for row in rows if row is not largest]
        prefix, rows = largest["url"], branches(crawl_id, largest["url"])
    return prefix, rows + outside


def history(name: str, limit: int) -> list[Record]:
    """Lists the last ended crawls with a name, oldest first, with their page and error counts."""
    return read_records(_HISTORY, [name, limit])


def totals() -> Record:
    """Sums the counters of all crawls, deleted ones included, and measures the tables."""
    with transaction() as db:
        return {
            "queued": value(db, "SELECT coalesce(sum(queued), 0)::int8 FROM crawls"),
            **records(db, _SIZES)[0],
            "names": records(db, _HEALTH_BY_NAME),
            "counters": read_totals(db),
            "crawls": dict(db.execute("SELECT state, count(*) FROM crawls GROUP BY 1").fetchall()),
        }
