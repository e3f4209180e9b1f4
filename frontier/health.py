"""Collects the evidence that `crawling.policy.health` needs to assess an ended crawl, and stores the verdict."""

from collections import Counter

from msgspec.structs import replace

from crawlyard.crawling.items.losses import ItemComparison, ItemCounts
from crawlyard.crawling.policy.health import Comparison, Evidence, PageCounts, StartUrl, assess
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.reasons import EMPTY_SHELL, INCOMPLETE, PARSER_ERROR
from crawlyard.models.database import Connection, Record, as_json, records
from crawlyard.models.urls import UNLINKED_DEPTH

from .crawls import tallied

# Whether the URL `u` returned a page. An empty body is excluded, because it usually means that the server crashed.
IS_PAGE = """u.role = 'page' AND NOT u.is_link_check AND u.state = 'fetched' AND u.status BETWEEN 200 AND 299
             AND u.size IS DISTINCT FROM 0"""
IS_READ_PAGE = f"{IS_PAGE} AND u.reason IS DISTINCT FROM '{EMPTY_SHELL}'"

_SAVE_SCOPE_HASH = """
    UPDATE crawls SET scope_hash = crawl_scope(id) WHERE id = %s RETURNING id, state, tallies, options, is_accepted"""

# Selects the last good crawl with this name, preferring a recent one with the same scope and login. That may have been
# a small trial, so this also selects the largest crawl since the last one that ran to completion or was accepted.
_BASELINES = """
    WITH earlier AS (
        SELECT old.id, old.fetched, old.state, old.tallies, old.options, old.is_accepted,
               old.scope_hash = new.scope_hash AS has_same_scope, old.identity = new.identity AS is_same_visitor,
               old.is_accepted OR old.state = 'finished' AND old.stop_reason IS NULL
                                  AND old.options -> 'depth' = new.options -> 'depth' AS is_complete
        FROM crawls new, LATERAL (SELECT * FROM crawls WHERE name = new.name AND id < new.id AND health <> 'failed'
                                  ORDER BY id DESC LIMIT 50) old
        WHERE new.id = %s),
    alike AS (SELECT * FROM earlier WHERE has_same_scope AND is_same_visitor)
    (SELECT * FROM earlier ORDER BY has_same_scope DESC, is_same_visitor DESC, id DESC LIMIT 1)
    UNION
    (SELECT * FROM alike WHERE id >= coalesce((SELECT max(id) FROM alike WHERE is_complete), 0)
     ORDER BY fetched DESC, id DESC LIMIT 1)
    ORDER BY id DESC"""

# Returns the fields of `PageCounts`. Files are distinguished by URL. Plain text and JSON are distinguished by size,
# because they may be an error message that is served in place of every page.
_COUNT_PAGES = f"""
    WITH page AS MATERIALIZED (
        SELECT coalesce(encode(d.text_hash, 'hex'), file) AS text,
               CASE WHEN d.url_id IS NULL THEN file ELSE md5(ROW(d.title, d.h1, d.word_count)::text) END AS outline,
               d.main_length - length(d.h1) AS body_length
        FROM urls u LEFT JOIN documents d ON d.url_id = u.id AND d.file_kind IS NULL,
             coalesce(substring(u.content_type FROM 'text/plain|json') || coalesce(u.size, -1), u.url) file
        WHERE u.crawl_id = %(counted)s AND {IS_READ_PAGE} AND {{condition}})
    SELECT count(*), count(DISTINCT text COLLATE "C"),
           coalesce((SELECT count(*) FROM page GROUP BY outline COLLATE "C" ORDER BY 1 DESC LIMIT 1), 1),
           coalesce((SELECT count(*) FROM page WHERE body_length < 500 GROUP BY body_length ORDER BY 1 DESC LIMIT 1), 1)
    FROM page"""
# Counts the items of each kind that the parser yielded.
_COUNT_ITEMS = f"""
    SELECT kind ->> 0, sum(jsonb_array_length(d.items -> (kind ->> 0)))::int8
    FROM urls u JOIN documents d ON d.url_id = u.id, jsonb_array_elements(d.item_fields) kind
    WHERE u.crawl_id = %(counted)s AND {IS_PAGE} AND {{condition}} GROUP BY 1 ORDER BY 2 DESC"""
# Counts, for each field of those items, the values that are not null or empty.
_COUNT_FIELDS = f"""
    SELECT kind ->> 0, field.key, count(*) FILTER (WHERE field.value NOT IN ('null', '""', '[]'))
    FROM urls u JOIN documents d ON d.url_id = u.id, jsonb_array_elements(d.item_fields) kind,
         jsonb_array_elements(d.items -> (kind ->> 0)) item, jsonb_each(item) field
    WHERE u.crawl_id = %(counted)s AND {IS_PAGE} AND {{condition}} GROUP BY 1, 2 ORDER BY 1, 2"""
# These conditions select the pages of an earlier crawl that the assessed crawl should have found.
_WITHIN_DEPTH = "(u.depth <= coalesce(%(depth)s::int, u.depth) OR u.is_listed AND %(depth)s > 0)"
_SAME_URL = "SELECT FROM equivalent_urls(%(crawl)s, u.url) new"
_REQUESTED_AGAIN = f"EXISTS ({_SAME_URL} WHERE new.state IN ('fetched', 'failed') AND NOT new.is_link_check)"
# When checking a list, a URL that is gone or permanently redirected is a valid result.
_NOT_MOVED = f"EXISTS ({_SAME_URL} WHERE new.status BETWEEN 200 AND 299 OR new.status IN (302, 303, 307))"

# Counts, by status, the URLs that are gone and were requested only because attached traffic data names them.
_DEAD_ATTACHED_URLS = f"""
    SELECT status, count(*) FROM urls u WHERE crawl_id = %s AND is_listed AND depth = {UNLINKED_DEPTH}
    AND state = 'fetched' AND status IN (404, 410) AND NOT EXISTS (SELECT FROM sitemap_entries WHERE url_id = u.id)
    GROUP BY status"""

# Selects the first start URL that did not redirect or, if all did, the first one.
_START_URL = """
    SELECT url, status, reason, detail, (
               SELECT r.reason FROM urls r WHERE url_key(r.crawl_id, r.role, r.url)
               = url_key(u.crawl_id, 'robots', substring(u.url FROM '^[^/]+//[^/]+') || '/robots.txt'))
    FROM urls u WHERE crawl_id = %s AND role = 'page' AND seed > 0 ORDER BY redirect_to IS NOT NULL, id LIMIT 1"""


def save_health(db: Connection, crawl_id: int) -> None:
    """Assesses an ended crawl. Its counters must have been saved."""
    (crawl,) = records(db, _SAVE_SCOPE_HASH, [crawl_id])
    health, reasons = assess(_gather_evidence(db, crawl_id, crawl))
    masked = [replace(reason, message=without_secrets(reason.message)) for reason in reasons]
    db.execute("UPDATE crawls SET health = %s, health_reasons = %s WHERE id = %s", [health, as_json(masked), crawl_id])


def _counts_of(db: Connection, crawl: Record) -> Evidence:
    tallies = crawl["tallies"]
    statuses = Counter({int(status): pages for status, pages in tallied(tallies, "status").items()})
    if statuses[404] or statuses[410]:  # Old backlinks may lead to more dead URLs than a healthy site has pages.
        statuses -= Counter(dict(db.execute(_DEAD_ATTACHED_URLS, [crawl["id"]]).fetchall()))
    return Evidence(
        statuses=statuses,
        failed=tallied(tallies, "failed"),
        skipped=tallied(tallies, "skipped"),
        empty_shells=tallied(tallies, "fetched").get(EMPTY_SHELL, 0),
        incomplete=tallied(tallies, "fetched").get(INCOMPLETE, 0),
        parser_errors=tallied(tallies, "fetched").get(PARSER_ERROR, 0),
        is_list=crawl["options"]["list_mode"],
        is_cancelled=crawl["state"] == "cancelled",
        is_accepted=crawl["is_accepted"],
    )


def item_counts(db: Connection, crawl_id: int, condition: str = "true", given: Record | None = None) -> ItemCounts:
    """Counts what a crawl's parser yielded on the pages `u` that meet a condition, whose parameters are `given`."""
    parameters = {"counted": crawl_id, **(given or {})}
    items: dict[str, int] = dict(db.execute(_COUNT_ITEMS.format(condition=condition), parameters).fetchall())
    fields = db.execute(_COUNT_FIELDS.format(condition=condition), parameters)
    return ItemCounts(items, {(kind, field): count for kind, field, count in fields})


def _gather_evidence(db: Connection, crawl_id: int, crawl: Record) -> Evidence:
    given = {"crawl": crawl_id, "depth": crawl["options"]["depth"]}

    def count_pages(counted_id: int, condition: str) -> PageCounts:
        query = _COUNT_PAGES.format(condition=condition)
        return PageCounts(*db.execute(query, given | {"counted": counted_id}).fetchall()[0])

    evidence = _counts_of(db, crawl)
    if not evidence.has_pages:
        start_url = db.execute(_START_URL, [crawl_id]).fetchone()
        return replace(evidence, start_url=StartUrl(*start_url) if start_url else None)
    if not (baselines := records(db, _BASELINES, [crawl_id])):
        return evidence
    pages = count_pages(crawl_id, "true")
    items = item_counts(db, crawl_id) if crawl["options"]["parser"] else None
    comparisons, item_comparisons = [], []
    for old in baselines:
        expected = _expected_pages(evidence, old["has_same_scope"])
        comparisons.append(Comparison(old["id"], count_pages(old["id"], expected), pages))
        if items and old["options"]["parser"]:
            item_comparisons.append(ItemComparison(old["id"], item_counts(db, old["id"], expected, given), items))
    last_good = _counts_of(db, baselines[0]) if baselines[0]["has_same_scope"] else None
    return replace(evidence, comparisons=comparisons, item_comparisons=item_comparisons, last_good=last_good)


def _expected_pages(evidence: Evidence, has_same_scope: bool) -> str:
    if evidence.is_list:
        return _NOT_MOVED
    return _WITHIN_DEPTH if has_same_scope and not evidence.stopped_early else _REQUESTED_AGAIN
