"""Summaries of a crawl's pages, and of all crawls."""

from datetime import datetime

from crawlyard.models.database import Record, records, transaction, value, values

from .audit.checks import SEVERITIES

_PAGES = "FROM urls WHERE crawl_id = %(crawl)s AND role = 'page' AND state IS NOT NULL AND NOT is_link_check"
_IS_FAULTY = "(state = 'failed' OR state = 'fetched' AND status >= 400)"


def pages_by_depth(crawl_id: int, deepest: int) -> list[Record]:
    """The last row takes in all that lie deeper."""
    query = f"SELECT least(depth, %(deepest)s) AS depth, count(*) AS pages {_PAGES} AND state <> 'skipped' GROUP BY 1 ORDER BY 1"
    with transaction() as db:
        return records(db, query, {"crawl": crawl_id, "deepest": deepest})


def recent_failures(crawl_id: int, limit: int) -> list[Record]:
    query = f"SELECT id, url, state, status, reason, detail {_PAGES} AND {_IS_FAULTY} ORDER BY fetched_at DESC LIMIT %(limit)s"
    with transaction() as db:
        return records(db, query, {"crawl": crawl_id, "limit": limit})


def branches(crawl_id: int, prefix: str, limit: int, after: str = "") -> list[Record]:
    """What lies directly below a folder's URL; below the empty prefix lie the origins."""
    if prefix:
        name = "CASE WHEN strpos(split_part(rest, '?', 1), '/') > 0 THEN split_part(rest, '/', 1) || '/' ELSE rest END"
    else:
        name = "split_part(rest, '/', 1) || '//' || split_part(rest, '/', 3) || '/'"
    with transaction() as db:
        db.execute("SET LOCAL work_mem = '64MB'")
        return records(
            db,
            f"""SELECT name, count(*) AS pages, count(*) FILTER (WHERE is_faulty) AS faults, min(id) AS id
                FROM (SELECT id, is_faulty, {name} COLLATE "C" AS name
                      FROM (SELECT id, {_IS_FAULTY} AS is_faulty, substr(url, length(%(prefix)s) + 1) AS rest
                            {_PAGES} AND starts_with(url, %(prefix)s) OFFSET 0) below) named
                WHERE name > %(after)s OR %(after)s = '' GROUP BY name ORDER BY name LIMIT %(limit)s""",
            {"crawl": crawl_id, "prefix": prefix, "after": after, "limit": limit},
        )


def duplicates_after(crawl_id: int, after: tuple[str, int, int], limit: int) -> list[Record]:
    with transaction() as db:
        return records(
            db,
            """SELECT l.*, url FROM (SELECT kind, cluster, url_id AS id, similarity FROM likenesses
                   WHERE crawl_id = %s AND (kind, cluster, url_id) > (%s, %s, %s) ORDER BY 1, 2, 3 LIMIT %s) l
               JOIN urls USING (id) ORDER BY 1, 2, 3""",
            [crawl_id, *after, limit],
        )


def analysis_state(crawl_id: int, kind: str) -> tuple[datetime | None, bool, int]:
    """When it was computed, whether it is worth computing now, and the crawl's revision."""
    with transaction() as db:
        found = db.execute(
            """SELECT a.at, a.at IS NULL OR a.revision <> c.revision
                      AND (c.state <> 'running' OR a.at < now() - interval '1 min'),
                      c.revision FROM crawls c LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = %s WHERE c.id = %s""",
            [kind, crawl_id],
        ).fetchone()
    return (found[0], found[1], found[2]) if found else (None, False, 0)


def severity_totals(summary: list[Record]) -> dict[str, int]:
    return {name: sum(group["count"] for group in summary if group["severity"] == name) for name in SEVERITIES}


def latest_of_series(prefix: str, name: str | None) -> list[int]:
    """For each series whose name starts so, the latest crawl that has fetched something."""
    query = """SELECT max(id) FROM crawls WHERE starts_with(name, %s) AND name = coalesce(%s, name) AND fetched > 0
               GROUP BY name ORDER BY 1"""
    with transaction() as db:
        return values(db, query, [prefix, name])


def totals() -> Record:
    """Over all crawls that have not been deleted."""
    sums = ("queued", "fetched", "failed", "skipped", "bytes", "cache_hits", "cache_misses", "bytes_saved")
    size = """SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::int8 FROM pg_class
              WHERE relkind = 'r' AND relnamespace = 'crawlyard'::regnamespace"""
    with transaction() as db:
        (found,) = records(
            db, f"SELECT {', '.join(f'coalesce(sum({name}), 0)::int8 AS {name}' for name in sums)} FROM crawls"
        )
        return found | {
            "tallies": dict(
                db.execute("SELECT key, sum(value::int8)::int8 FROM crawls, jsonb_each(tallies) GROUP BY 1").fetchall()
            ),
            "crawls": dict(db.execute("SELECT state, count(*) FROM crawls GROUP BY 1").fetchall()),
            "database_bytes": value(db, size),
            "cache_bytes": value(
                db, size + " AND relname IN ('documents', 'texts', 'page_links', 'bodies', 'responses')"
            ),
        }
