"""Adds URLs to the frontier, and takes them out. A queued URL is either in that table or in exactly one lease."""

from collections.abc import Mapping
from typing import NamedTuple

from crawlyard.crawling.policy.urls import origin_of
from crawlyard.models.database import Connection, as_array, as_json
from crawlyard.models.urls import ROBOTS_DEPTH

from .url_cache import UrlRow

# Two special wait values, which are stored in `due_at` as -infinity and infinity.
AT_ONCE = float("-inf")  # The URL has never been postponed.
AFTER_ROBOTS = float("inf")  # The URL becomes due when its origin's robots.txt has been fetched.
_DUE_AT = {AT_ONCE: "-infinity", AFTER_ROBOTS: "infinity"}

_INSERT = """
    INSERT INTO frontier
    SELECT crawl_domain_id, depth, url_id, coalesce(due_at, clock_timestamp() + wait * interval '1 s'), origin
    FROM json_to_recordset(%s) n(crawl_domain_id int8, depth int, url_id int8, due_at timestamptz, wait float8, origin text)"""

_CHANGE_DEPTHS = """
    UPDATE frontier f SET depth = n.new FROM json_to_recordset(%s) n(crawl_domain_id int8, url_id int8, old int, new int)
    WHERE (f.crawl_domain_id, f.depth, f.url_id) = (n.crawl_domain_id, n.old, n.url_id)"""

# Removes the URLs that start with a prefix, except robots.txt. Returns their remaining waits, deepest first.
_TAKE_BY_PREFIX = f"""
    WITH taken AS (
        DELETE FROM frontier f WHERE crawl_domain_id = ANY(%s::int8[]) AND depth > {ROBOTS_DEPTH}
        AND starts_with((SELECT url FROM urls WHERE id = f.url_id), %s) RETURNING *)
    SELECT url_id, CASE WHEN isfinite(due_at) THEN extract(epoch FROM due_at - now())::float8 END
    FROM taken ORDER BY depth DESC, url_id DESC"""

# Removes the URLs that are waiting for an origin's robots.txt. `+ 0` stops the planner from scanning the whole domain.
_TAKE_AWAITING = """
    WITH taken AS (DELETE FROM frontier WHERE awaited_origin = %s AND crawl_domain_id + 0 = %s RETURNING depth, url_id)
    SELECT url_id FROM taken ORDER BY depth DESC, url_id DESC"""

# Empties the frontier of a crawl or of one domain. Pages that were tried fail with their last reason, and the rest are
# skipped. A single domain keeps its robots.txt requests, because other domains may have redirected theirs to it.
_DROP = f"""
    WITH gone AS (
        DELETE FROM frontier
        WHERE crawl_domain_id IN (SELECT id FROM crawl_domains WHERE crawl_id = %(crawl)s AND id = coalesce(%(id)s, id))
          AND (depth > {ROBOTS_DEPTH} OR %(id)s::int8 IS NULL)
        RETURNING url_id),
    ended AS (
        UPDATE urls SET state = CASE WHEN attempts > 0 AND role = 'page' THEN 'failed' ELSE 'skipped' END,
                        reason = CASE WHEN attempts > 0 AND role = 'page' THEN reason ELSE %(reason)s END
        FROM gone WHERE id = url_id
        RETURNING role = 'page' AND NOT is_link_check AS is_page, crawl_domain_id, state, reason, url)
    SELECT is_page, crawl_domain_id, state, reason, count(*), array_agg(url) FILTER (WHERE state = 'failed')
    FROM ended GROUP BY 1, 2, 3, 4"""

# Removes as many due URLs as each domain wants, in the given order.
_TAKE_DUE = """
    WITH picked AS (
        SELECT f.* FROM unnest(%s::int8[], %s::int[]) w(id, wanted), LATERAL (
            SELECT crawl_domain_id, depth, url_id FROM frontier WHERE crawl_domain_id = w.id AND due_at <= now()
            ORDER BY {order} LIMIT w.wanted FOR UPDATE SKIP LOCKED) f),
    taken AS (
        DELETE FROM frontier f USING picked p
        WHERE (f.crawl_domain_id, f.depth, f.url_id) = (p.crawl_domain_id, p.depth, p.url_id) RETURNING p.*)
    SELECT crawl_domain_id, array_agg(url_id ORDER BY depth, url_id) FROM taken GROUP BY crawl_domain_id"""
_TAKE_BREADTH_FIRST = _TAKE_DUE.format(order="depth, url_id")
_TAKE_PROBES = _TAKE_DUE.format(order="due_at, random()")

# Records when each domain's next URL is due. It is null if all of them are waiting for robots.txt.
_SAVE_NEXT_DUE = f"""
    UPDATE crawl_domains cd SET due_at = CASE
        WHEN EXISTS (SELECT FROM frontier WHERE crawl_domain_id = cd.id AND due_at <= now()) THEN now()
        ELSE (SELECT nullif(min(due_at), '{_DUE_AT[AFTER_ROBOTS]}') FROM frontier WHERE crawl_domain_id = cd.id) END
    WHERE id = ANY(%s::int8[])"""


class Dropped(NamedTuple):
    """A group of URLs to which `drop` gave the same state and reason."""

    is_page: bool
    crawl_domain_id: int
    state: str
    reason: str
    number: int
    failed_urls: list[str] | None


def add(db: Connection, waiting: list[tuple[UrlRow, float]]) -> None:
    """Adds URLs to the frontier. Each comes with its wait: a number of seconds, AT_ONCE or AFTER_ROBOTS."""
    rows = [
        {"crawl_domain_id": row.crawl_domain_id, "depth": row.depth, "url_id": row.id}
        | ({"due_at": _DUE_AT[wait]} if wait in _DUE_AT else {"wait": wait})
        | ({"origin": origin_of(row.url)} if wait == AFTER_ROBOTS else {})
        for row, wait in waiting
    ]
    if rows:
        db.execute(_INSERT, [as_json(rows)])


def change_depths(db: Connection, moved: list[tuple[UrlRow, int]]) -> None:
    """Moves URLs to their new depths. `moved` pairs each row with its old depth."""
    rows = [
        {"crawl_domain_id": row.crawl_domain_id, "url_id": row.id, "old": old, "new": row.depth} for row, old in moved
    ]
    if rows:
        db.execute(_CHANGE_DEPTHS, [as_json(rows)])


def take_by_prefix(db: Connection, crawl_domain_ids: list[int], prefix: str) -> list[tuple[int, float]]:
    """Removes the domains' URLs that start with `prefix`. Returns (URL id, seconds until due) pairs, deepest first."""
    taken = db.execute(_TAKE_BY_PREFIX, [as_array(crawl_domain_ids), prefix]).fetchall()
    return [(url_id, wait or AT_ONCE) for url_id, wait in taken]


def take_awaiting(db: Connection, crawl_domain_id: int, origin: str) -> list[tuple[int, float]]:
    """Removes the URLs that wait for an origin's robots.txt. Returns (URL id, AT_ONCE) pairs, deepest first."""
    return [(url_id, AT_ONCE) for (url_id,) in db.execute(_TAKE_AWAITING, [origin, crawl_domain_id])]


def drop(db: Connection, crawl_id: int, crawl_domain_id: int | None, reason: str) -> list[Dropped]:
    """Removes the queued URLs of a crawl or a domain, and marks them as skipped or failed."""
    return [Dropped(*row) for row in db.execute(_DROP, {"crawl": crawl_id, "id": crawl_domain_id, "reason": reason})]


def take_due(db: Connection, wanted: Mapping[int, int], *, as_probes: bool) -> dict[int, list[int]]:
    """Removes up to the wanted number of due URLs for each `crawl_domain_id`, and returns their ids by the same key.

    URLs are taken breadth first. Probes are picked at random, preferring URLs that have never been tried.
    """
    statement = _TAKE_PROBES if as_probes else _TAKE_BREADTH_FIRST
    taken: dict[int, list[int]] = dict(db.execute(statement, [as_array(wanted), as_array(wanted.values())]).fetchall())
    db.execute(_SAVE_NEXT_DUE, [as_array(wanted)])
    return taken


def delete_all(db: Connection, crawl_id: int) -> None:
    statement = "DELETE FROM frontier WHERE crawl_domain_id IN (SELECT id FROM crawl_domains WHERE crawl_id = %s)"
    db.execute(statement, [crawl_id])
