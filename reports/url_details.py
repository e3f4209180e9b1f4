"""One URL: what is stored about it, what links to it, and why it was or was not fetched."""

from crawlyard.crawling.policy.robots import forbidding_rule
from crawlyard.crawling.policy.seeds import parse_seed
from crawlyard.crawling.policy.urls import origin_of, strip_parameters
from crawlyard.models.config import load_config
from crawlyard.models.database import Connection, Record, records, transaction, value
from crawlyard.models.urls import LinkType
from crawlyard.runtime.errors import NotFoundError

from .analysis.refresh import is_current
from .audit.checks import CHECKS_BY_NAME
from .reasons import REASONS

_NO_SUCH_PAGE = "There is no such page: its crawl may have been deleted."
_BY_URL = "SELECT id FROM urls WHERE url_key(crawl_id, role, url) = url_key(%s, 'page', %s)"


def find_url(crawl_id: int, text: str) -> int:
    """Takes a URL as people type it, or a path on the crawl's first site."""
    with transaction() as db:
        config = load_config(db, crawl_id)
        if config and text.startswith("/") and not text.startswith("//"):
            query = (
                "SELECT url FROM urls WHERE crawl_id = %s AND status BETWEEN 200 AND 299 AND role = 'page' ORDER BY id"
            )
            text = origin_of(value(db, query + " LIMIT 1", [crawl_id]) or next(iter(config.roots), "http://-/")) + text
        url = parse_seed(text)
        forms = [url, strip_parameters(url, config.options.stripped_parameters if config else ())]
        if "://" not in text:
            forms += [scheme + forms[-1].partition(":")[2] for scheme in ("http:", "https:")]
        if found := next(filter(None, (value(db, _BY_URL, [crawl_id, form]) for form in forms)), None):
            return int(found)
    raise NotFoundError(f"Crawl {crawl_id} has not seen {url}: no page links to it. `crawlyard add` queues it.")


def inbound_links(db: Connection, url_id: int, limit: int) -> list[Record]:
    """Ranking notes the first pages that link to each URL. For more than those, the crawl's links are searched."""
    crawl_id, sources, inlinks = db.execute(
        "SELECT crawl_id, sources, inlinks FROM urls LEFT JOIN ranks ON url_id = id WHERE id = %s", [url_id]
    ).fetchall()[0]
    is_noted = sources and (len(sources) >= min(inlinks, limit)) and is_current(db, crawl_id, "rank")
    span = "(SELECT {}(id) FROM urls WHERE crawl_id = %(crawl)s)"
    among = "= ANY(%(sources)s::int8[])" if is_noted else f"BETWEEN {span.format('min')} AND {span.format('max')}"
    return records(
        db,
        f"""SELECT s.id AS page_id, s.url, link_kind(substr(p.kinds, n, 1)) AS kind, p.anchors[n] AS anchor, p.rels[n] AS rel
            FROM (SELECT * FROM page_links WHERE url_id {among} AND url_id <> %(id)s AND %(id)s = ANY(targets)
                  AND anchors IS NOT NULL LIMIT %(limit)s) p
            JOIN urls s ON s.id = p.url_id, unnest(array_positions(p.targets, %(id)s::int8)) n
            ORDER BY s.id, n LIMIT %(limit)s""",
        {"id": url_id, "limit": limit, "crawl": crawl_id, "sources": sources},
    )


def outbound_links(db: Connection, url_id: int, limit: int) -> list[Record]:
    return records(
        db,
        """SELECT target_id AS page_id, target_url AS url, kind, anchor, rel, target_status AS status, internal
           FROM all_links WHERE source_id = %s ORDER BY position LIMIT %s""",
        [url_id, limit],
    )


def links_of(url_id: int, limit: int) -> Record:
    with transaction() as db:
        if not (url := value(db, "SELECT url FROM urls WHERE id = %s", [url_id])):
            raise NotFoundError(_NO_SUCH_PAGE)
        return {
            "url": url,
            "inbound": inbound_links(db, url_id, limit),
            "outbound": outbound_links(db, url_id, limit),
        }


def explain_url(url_id: int, links: int = 10) -> Record:
    with transaction() as db:
        if not (found := records(db, "SELECT * FROM urls WHERE id = %s", [url_id])):
            raise NotFoundError(_NO_SUCH_PAGE)
        row = found[0]
        tries = records(
            db, "SELECT attempt, at, seconds, status, reason, detail FROM tries WHERE url_id = %s ORDER BY 1", [url_id]
        )
        if row["attempts"] and not tries:
            tries = [
                {"attempt": 1, "at": row["fetched_at"]} | {k: row[k] for k in ("seconds", "status", "reason", "detail")}
            ]
        return {
            "url": row["url"],
            "crawl_id": row["crawl_id"],
            "state": row["state"],
            "reason": row["reason"] if row["state"] != "queued" else None,
            "explanation": _explanation(db, row),
            "depth": row["depth"],
            "path": _path_from_seed(db, url_id),
            "linked_from": inbound_links(db, url_id, links) if links else [],
            "tries": tries,
            "redirect_to": row["redirect_to"],
        }


def _path_from_seed(db: Connection, url_id: int) -> list[str]:
    path: list[str] = value(
        db,
        """WITH RECURSIVE way AS (
               SELECT url, found_on, 0 AS step FROM urls WHERE id = %s
               UNION ALL SELECT u.url, u.found_on, step + 1 FROM way JOIN urls u ON u.id = way.found_on WHERE step < 50)
           SELECT array_agg(url ORDER BY step DESC) FROM way""",
        [url_id],
    )
    return path


def _explanation(db: Connection, row: Record) -> str:
    if row["state"] is None:
        if row["link_type"] >= LinkType.ASSET:
            return "Not crawled: pages use or name it, but none has a link to it."
        return "Not crawled: it lies outside the crawl's --scope."
    if row["state"] == "queued":
        return "It waits for a retry." if row["attempts"] else "It waits for its turn."
    if row["state"] == "fetched":
        return f"Fetched, with status {row['status']}." + (f" Note: {row['detail']}." if row["detail"] else "")
    detail = row["detail"] or (row["status"] and f"status {row['status']}")
    if row["reason"] == "robots":
        query = "SELECT rules FROM origins WHERE crawl_id = %s AND origin = %s"
        detail = forbidding_rule(value(db, query, [row["crawl_id"], origin_of(row["url"])]) or "", row["url"])
    return (
        f"{row['state'].capitalize()}: {REASONS.get(row['reason'], row['reason'])}{f' ({detail})' if detail else ''}."
    )


def page_details(url_id: int) -> Record:
    with transaction() as db:
        found = records(db, "SELECT * FROM pages WHERE id = %s", [url_id])
        query = """SELECT check_name AS "check", severity, detail FROM findings
                   WHERE crawl_id = %s AND check_name = ANY(%s) AND url_id = %s"""
        details = explain_url(url_id, links=0)
        findings = records(db, query, [details["crawl_id"], list(CHECKS_BY_NAME), url_id])
    page = found[0] if found else {"url": details["url"], "crawl_id": details["crawl_id"]}
    return page | {"explanation": details["explanation"], "tries": details["tries"], "findings": findings}
