"""Reports on one URL: its stored data, its links, and why it was or was not fetched."""

import re
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlmodel import Session, col, select

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.own_site import is_off_limits
from crawlyard.crawling.policy.robots import Robots
from crawlyard.crawling.policy.urls import origin_of
from crawlyard.crawling.reasons import PARSER_ERROR, advice_for, explain
from crawlyard.crawling.records import PARSER_KIND
from crawlyard.models.database import Record, records, value, values
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.analyses import Finding, Rank
from crawlyard.models.tables.crawls import Crawl
from crawlyard.models.tables.frontier import Origin
from crawlyard.models.tables.pages import Try as TryRow
from crawlyard.models.urls import LinkType, clicks
from crawlyard.models.views import Page
from crawlyard.reports.queries import read_records
from crawlyard.runtime.advice import Advice

from .analysis.cache import is_current
from .audit.check import SEVERITIES, About, Severity
from .audit.checks import CHECKS_BY_NAME
from .rows import Query, columns, rows_of
from .url_lookup import SeenUrl

# The other pages `s` of a crawl that link to a URL, with their links `l`.
PAGES_LINKING_TO_URL = """
    urls s JOIN page_links l ON l.url_id = s.id
    WHERE s.crawl_id = %(crawl)s AND s.url <> %(url)s AND %(url)s = ANY(targets) AND anchors IS NOT NULL"""

_INBOUND_LINKS = f"""
    SELECT id AS page_id, url, link_kind(substr(kinds, n, 1)) AS kind, anchors[n] AS anchor, rels[n] AS rel
    FROM (SELECT s.id, s.url, l.* FROM {PAGES_LINKING_TO_URL} {{}} ORDER BY s.id LIMIT %(limit)s) p,
         unnest(array_positions(targets, %(url)s)) n
    ORDER BY id, n LIMIT %(limit)s"""
_AMONG_SOURCES = "AND s.id = ANY(%(sources)s::int8[])"

_WAS_YIELDED = f"""
    SELECT EXISTS (SELECT FROM urls s JOIN page_links l ON l.url_id = s.id, unnest(array_positions(targets, %(url)s)) n
                   WHERE s.crawl_id = %(crawl)s AND substr(kinds, n, 1) = '{PARSER_KIND}')"""

_OUTBOUND_LINKS = """SELECT target_id AS page_id, target_url AS url, target_status AS status, kind, anchor, rel, internal
                     FROM all_links WHERE source_id = %s ORDER BY position LIMIT %s"""

# The findings of these checks are on a link's target, but it is the linking page that needs to be fixed.
_BROKEN_LINK_CHECKS = [
    name for name, check in CHECKS_BY_NAME.items() if check.about is About.TARGET and check.severity == "error"
]
_BROKEN_LINKS = """
    SELECT DISTINCT targets[n] AS url, anchors[n] AS anchor, url_id AS page_id, check_name AS check, severity, detail
    FROM findings, unnest(array_positions(holders, %(id)s::int8)) n
    WHERE crawl_id = %(crawl)s AND profile = '' AND check_name = ANY(%(checks)s) ORDER BY url, anchor, check_name"""

# The path by which a URL was discovered, beginning at a start URL.
_PATH_FROM_SEED = """
    WITH RECURSIVE way AS (
        SELECT url, found_on, 1 AS step FROM urls WHERE id = %s
        UNION ALL SELECT u.url, u.found_on, step + 1 FROM way JOIN urls u ON u.id = way.found_on WHERE step < 50)
    SELECT url FROM way ORDER BY step DESC"""

# Lists the URLs whose redirects lead to the given URL.
REDIRECTS_TO = """
    WITH RECURSIVE step AS MATERIALIZED (
        SELECT id, url, status, redirect_to_id FROM urls
        WHERE crawl_id = (SELECT crawl_id FROM urls WHERE id = %(id)s) AND redirect_to_id IS NOT NULL AND id <> %(id)s),
    way AS (SELECT *, 1 AS hops FROM step WHERE redirect_to_id = %(id)s
            UNION ALL SELECT step.*, hops + 1 FROM way JOIN step ON step.redirect_to_id = way.id)
    SELECT id AS page_id, url, status, hops, count(*) OVER () AS total FROM way"""

_HOST_FAILURE = re.compile(r"robots\.txt: (?!status )(.+)")  # The first request to a host is for its robots.txt.
_ROLES = {"robots": "This is a robots.txt file. ", "sitemap": "This URL was requested as a sitemap. "}


class InboundLink(Struct):
    """A link from the page `url`."""

    page_id: int
    url: str
    kind: str
    anchor: str | None
    rel: str | None


class OutboundLink(Struct):
    """A link to `url`. `page_id` can be None if the URL was never requested."""

    page_id: int | None
    url: str
    kind: str
    anchor: str | None
    rel: str | None
    status: int | None
    internal: bool


class Links(Struct):
    """The links to and from a URL."""

    url: str
    inbound: list[InboundLink]
    outbound: list[OutboundLink]


class Try(Struct):
    """One request for a URL."""

    attempt: int
    at: datetime
    seconds: float
    status: int | None
    reason: str | None
    detail: str | None


class Explanation(Struct):
    """The reason why a URL was or was not fetched. `path` leads to it from a start URL, or from a sitemap."""

    url: str
    crawl_id: int
    state: str | None
    reason: str | None
    explanation: str
    advice: Advice | None
    depth: int | None
    path: list[str]
    linked_from: list[InboundLink]
    tries: list[Try]
    redirect_to: str | None


class PageFinding(Struct):
    """What an audit check found on one page."""

    check: str
    severity: Severity
    detail: str | None


class BrokenLink(Struct):
    """A page's link to `url`, which is broken or redirects to a broken URL. `page_id` is that of the broken one."""

    url: str
    anchor: str | None
    page_id: int
    check: str
    severity: Severity
    detail: str | None


class PageDetails(Struct):
    """Everything that is stored about a URL. `page` is None if the crawl found the URL but never queued it."""

    url: str
    crawl_id: int
    page: Page | None
    explanation: str
    advice: Advice | None
    tries: list[Try]
    findings: list[PageFinding]
    broken_links: list[BrokenLink]

    def flattened(self) -> dict[str, Any]:
        """Returns the page's fields and the other details in one dict, for printing."""
        fields = {"url": self.url, "crawl_id": self.crawl_id}
        if self.page:
            fields = {name: getattr(self.page, name) for name in type(self.page).model_fields}
        others = ("explanation", "advice", "tries", "findings", "broken_links")
        return fields | {name: getattr(self, name) for name in others}


def _inbound_links(session: Session, row: SeenUrl, limit: int) -> list[InboundLink]:
    """Lists the links to a URL. It avoids searching all links if the PageRank analysis saved enough linking pages."""
    db, rank = connection_of(session), session.get(Rank, row.id) if row.id else None
    sources = rank.sources if rank and len(rank.sources) >= min(rank.inlinks, limit) else []
    condition = _AMONG_SOURCES if sources and is_current(db, row.crawl_id, "rank") else ""
    given = {"url": row.url, "limit": limit, "crawl": row.crawl_id, "sources": sources}
    return [InboundLink(**link) for link in records(db, _INBOUND_LINKS.format(condition), given)]


def links_of(row: SeenUrl, limit: int) -> Links:
    """Lists the links to and from a URL, at most `limit` of each."""
    with session_scope() as session:
        outbound = [OutboundLink(**link) for link in records(connection_of(session), _OUTBOUND_LINKS, [row.id, limit])]
        return Links(row.url, _inbound_links(session, row, limit), outbound)


def redirects_to(url_id: int, limit: int) -> list[Record]:
    """Lists up to `limit` URLs that redirect to this one, in any number of hops. Each row's `total` counts them all."""
    return read_records(REDIRECTS_TO + " ORDER BY hops, id LIMIT %(limit)s", {"id": url_id, "limit": limit})


def _tries(session: Session, row: SeenUrl) -> list[Try]:
    """Lists the requests for a URL. A URL that was requested only once has no rows in `tries`."""
    query = select(*columns(TryRow, Try.__struct_fields__)).where(TryRow.url_id == row.id).order_by(col(TryRow.attempt))
    tries = [Try(**each) for each in rows_of(session, query)]
    if row.attempts and row.fetched_at and not tries:
        return [Try(1, row.fetched_at, row.seconds or 0, row.status, row.reason, row.detail)]
    return tries


def explain_url(row: SeenUrl, links: int = 10) -> Explanation:
    """Explains why a URL was or was not fetched, and how it was discovered."""
    with session_scope() as session:
        return Explanation(
            url=row.url,
            crawl_id=row.crawl_id,
            state=row.state,
            reason=row.reason if row.state != "queued" else None,
            explanation=_explanation(session, row),
            advice=_advice(row),
            depth=clicks(row.depth),
            path=[*values(connection_of(session), _PATH_FROM_SEED, [row.found_on]), row.url],
            linked_from=_inbound_links(session, row, links),
            tries=_tries(session, row),
            redirect_to=row.redirect_to,
        )


def _explanation(session: Session, row: SeenUrl) -> str:
    if row.state is None:
        return f"Not crawled: {_why_not_a_page(session, row)}."
    if row.is_link_check:
        if row.state == "fetched":
            check = f"Only its status was checked, and it returned {row.status}."
        elif row.state == "queued":
            check = "Only its status will be checked."
        elif row.reason == "robots_unreachable" and (cause := _HOST_FAILURE.fullmatch(row.detail or "")):
            check = f"Its status could not be checked, because its host could not be reached ({cause[1]})."
        else:
            verb = "failed" if row.state == "failed" else "was skipped"
            check = f"The check of its status {verb}: {_cause(session, row)}."
        return f"Not crawled: {_why_not_a_page(session, row)}. {check}"
    return _ROLES.get(row.role, "") + _outcome(session, row)


def _why_not_a_page(session: Session, row: SeenUrl) -> str:
    options = session.exec(select(Crawl.options).where(Crawl.id == row.crawl_id)).one()
    if options["list_mode"]:
        return "the URL is not in the list, and --list follows no links"
    needs_parser = options["parser_links_only"] and row.link_type != LinkType.ASSET
    if needs_parser and not value(connection_of(session), _WAS_YIELDED, {"crawl": row.crawl_id, "url": row.url}):
        return "the parser did not yield the URL, and the crawl has --parser-links-only"
    if is_off_limits(CrawlOptions.from_stored(options), row.url):
        return explain("external")
    if row.link_type >= LinkType.ASSET:
        return "it appears only as an asset or in a tag such as a canonical, never in a link"
    return "the URL is outside the crawl's --scope"


def _outcome(session: Session, row: SeenUrl) -> str:
    if row.state == "queued":
        return f"Queued: the URL is waiting to be {'retried' if row.attempts else 'requested'}."
    if row.state == "fetched" and row.reason == PARSER_ERROR:
        return f"Fetched, with status {row.status}, but {explain(row.reason, row.detail)}."
    if row.state == "fetched":
        unread = f", but {explain(row.reason)}" if row.reason else ""
        return f"Fetched, with status {row.status}{unread}." + (f" Note: {row.detail}." if row.detail else "")
    return f"{str(row.state).capitalize()}: {_cause(session, row)}."


def _cause(session: Session, row: SeenUrl) -> str:
    """Says why a URL failed or was skipped."""
    detail = row.detail or (f"status {row.status}" if row.status else None)
    if row.reason == "robots":
        origin = session.get(Origin, (row.crawl_id, origin_of(row.url)))
        agents = session.exec(select(Crawl.options).where(Crawl.id == row.crawl_id)).one()["user_agent"]
        detail = Robots(origin.rules if origin else "", agents).forbidding_rule(row.url)
    return explain(str(row.reason), detail)


def _advice(row: SeenUrl) -> Advice | None:
    return advice_for(row.reason, row.crawl_id) if row.state != "queued" else None


def page_details(row: SeenUrl) -> PageDetails:
    with session_scope() as session:
        findings: Query = select(col(Finding.check_name).label("check"), Finding.severity, Finding.detail).where(
            Finding.crawl_id == row.crawl_id,
            Finding.profile == "",
            col(Finding.check_name).in_(list(CHECKS_BY_NAME)),  # so that the primary key can be used
            Finding.url_id == row.id,
        )
        own = sorted(rows_of(session, findings), key=lambda finding: SEVERITIES.index(finding["severity"]))
        given = {"crawl": row.crawl_id, "id": row.id, "checks": _BROKEN_LINK_CHECKS}
        return PageDetails(
            url=row.url,
            crawl_id=row.crawl_id,
            page=session.get(Page, row.id) if row.id else None,
            explanation=_explanation(session, row),
            advice=_advice(row),
            tries=_tries(session, row),
            findings=[PageFinding(**finding) for finding in own],
            broken_links=[BrokenLink(**link) for link in records(connection_of(session), _BROKEN_LINKS, given)],
        )
