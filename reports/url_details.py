"""Reports on one URL: its stored data, its links, and why it was or was not fetched."""

from datetime import datetime
from typing import Any
from unicodedata import normalize

from msgspec import Struct
from sqlmodel import Session, col, func, select

from crawlyard.crawling.policy.robots import Robots
from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.crawling.policy.urls import origin_of, strip_parameters
from crawlyard.crawling.reasons import advice_for, explain
from crawlyard.frontier.config import load_config
from crawlyard.models.database import Record, records, value
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.analyses import Finding, Rank
from crawlyard.models.tables.crawls import Crawl
from crawlyard.models.tables.frontier import Origin
from crawlyard.models.tables.pages import Try as TryRow
from crawlyard.models.tables.pages import Url
from crawlyard.models.urls import LinkType
from crawlyard.models.views import Page
from crawlyard.reports.queries import read_records
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import NotFoundError

from .analysis.cache import is_current
from .audit.check import Severity
from .audit.checks import CHECKS_BY_NAME
from .rows import Query, columns, rows_of

# These select the rows of `page_links` that link to a URL: from the given pages, or from its whole crawl.
_HAS_LINK = "url_id <> %(id)s AND %(id)s = ANY(targets) AND anchors IS NOT NULL"
_LINKS_FROM_SOURCES = f"url_id = ANY(%(sources)s::int8[]) AND {_HAS_LINK}"
LINKS_TO_URL = f"""
    url_id BETWEEN (SELECT min(id) FROM urls WHERE crawl_id = %(crawl)s) AND (SELECT max(id) FROM urls WHERE crawl_id = %(crawl)s)
    AND {_HAS_LINK}"""

_INBOUND_LINKS = """
    SELECT s.id AS page_id, s.url, link_kind(substr(p.kinds, n, 1)) AS kind, p.anchors[n] AS anchor, p.rels[n] AS rel
    FROM (SELECT * FROM page_links WHERE {} LIMIT %(limit)s) p
    JOIN urls s ON s.id = p.url_id, unnest(array_positions(p.targets, %(id)s::int8)) n
    ORDER BY s.id, n LIMIT %(limit)s"""

_OUTBOUND_LINKS = """SELECT target_id AS page_id, target_url AS url, target_status AS status, kind, anchor, rel, internal
                     FROM all_links WHERE source_id = %s ORDER BY position LIMIT %s"""

# The path by which a URL was discovered, beginning at a start URL.
_PATH_FROM_SEED = """
    WITH RECURSIVE way AS (
        SELECT url, found_on, 0 AS step FROM urls WHERE id = %s
        UNION ALL SELECT u.url, u.found_on, step + 1 FROM way JOIN urls u ON u.id = way.found_on WHERE step < 50)
    SELECT array_agg(url ORDER BY step DESC) FROM way"""

# Lists the URLs whose redirects lead to the given URL.
REDIRECTS_TO = """
    WITH RECURSIVE step AS MATERIALIZED (
        SELECT id, url, status, redirect_to_id FROM urls
        WHERE crawl_id = (SELECT crawl_id FROM urls WHERE id = %(id)s) AND redirect_to_id IS NOT NULL AND id <> %(id)s),
    way AS (SELECT *, 1 AS hops FROM step WHERE redirect_to_id = %(id)s
            UNION ALL SELECT step.*, hops + 1 FROM way JOIN step ON step.redirect_to_id = way.id)
    SELECT id AS page_id, url, status, hops, count(*) OVER () AS total FROM way"""


class InboundLink(Struct):
    """A link from the page `url`."""

    page_id: int
    url: str
    kind: str
    anchor: str | None
    rel: str | None


class OutboundLink(Struct):
    """A link to `url`."""

    page_id: int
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
    """The reason why a URL was or was not fetched. `path` leads from a start URL to it."""

    url: str
    crawl_id: int
    state: str | None
    reason: str | None
    explanation: str
    advice: Advice | None
    depth: int
    path: list[str]
    linked_from: list[InboundLink]
    tries: list[Try]
    redirect_to: str | None


class PageFinding(Struct):
    """What an audit check found on one page."""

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

    def flattened(self) -> dict[str, Any]:
        """Returns the page's fields and the other details in one dict, for printing."""
        fields = {"url": self.url, "crawl_id": self.crawl_id}
        if self.page:
            fields = {name: getattr(self.page, name) for name in type(self.page).model_fields}
        return fields | {name: getattr(self, name) for name in ("explanation", "advice", "tries", "findings")}


def find_url(crawl_id: int, text: str) -> int:
    """Returns the id of a URL, given as a user would type it, or as a path on the crawl's first site."""
    with session_scope() as session:
        config = load_config(connection_of(session), crawl_id)
        if config and text.startswith("/") and not text.startswith("//"):
            fetched = select(Url.url).where(Url.crawl_id == crawl_id, Url.role == "page")
            fetched = fetched.where(col(Url.status).between(200, 299))
            first = session.exec(fetched.order_by(col(Url.id)).limit(1)).first()
            text = origin_of(first or next(iter(config.roots), "http://-/")) + text
        url = parse_seed(text)
        stripped = strip_parameters(url, config.options.stripped_parameters if config else ())
        forms = [text, url, stripped]  # the first for a #/ route
        if not text.isascii():  # macOS uses decomposed accents.
            forms += [parse_seed(normalize(form, text)) for form in ("NFC", "NFD")]
        forms += [scheme + stripped.partition(":")[2] for scheme in ("http:", "https:")]
        key = func.url_key(Url.crawl_id, Url.role, Url.url)  # the index is on this, not on the URL itself
        for form in forms:
            if found := session.exec(select(Url.id).where(key == func.url_key(crawl_id, "page", form))).first():
                return found
    message = f"Crawl {crawl_id} has not seen {url}, because no crawled page links to it."
    raise NotFoundError(message, advice=Advice("add_url", {"crawl": crawl_id}))


def _load_url(session: Session, url_id: int) -> Url:
    if not (row := session.get(Url, url_id)):
        raise NotFoundError("There is no such page. Its crawl may have been deleted.")
    return row


def crawl_of(url_id: int) -> int:
    with session_scope() as session:
        return _load_url(session, url_id).crawl_id


def _inbound_links(session: Session, row: Url, limit: int) -> list[InboundLink]:
    """Lists the links to a URL. It avoids searching all links if the PageRank analysis saved enough linking pages."""
    db, rank = connection_of(session), session.get(Rank, row.id)
    sources = rank.sources if rank and len(rank.sources) >= min(rank.inlinks, limit) else []
    condition = _LINKS_FROM_SOURCES if sources and is_current(db, row.crawl_id, "rank") else LINKS_TO_URL
    given = {"id": row.id, "limit": limit, "crawl": row.crawl_id, "sources": sources}
    return [InboundLink(**link) for link in records(db, _INBOUND_LINKS.format(condition), given)]


def links_of(url_id: int, limit: int) -> Links:
    """Lists the links to and from a URL, at most `limit` of each."""
    with session_scope() as session:
        row = _load_url(session, url_id)
        outbound = [OutboundLink(**link) for link in records(connection_of(session), _OUTBOUND_LINKS, [url_id, limit])]
        return Links(row.url, _inbound_links(session, row, limit), outbound)


def redirects_to(url_id: int, limit: int) -> list[Record]:
    """Lists up to `limit` URLs that redirect to this one, in any number of hops. Each row's `total` counts them all."""
    return read_records(REDIRECTS_TO + " ORDER BY hops, id LIMIT %(limit)s", {"id": url_id, "limit": limit})


def _tries(session: Session, row: Url) -> list[Try]:
    """Lists the requests for a URL. A URL that was requested only once has no rows in `tries`."""
    query = select(*columns(TryRow, Try.__struct_fields__)).where(TryRow.url_id == row.id).order_by(col(TryRow.attempt))
    tries = [Try(**each) for each in rows_of(session, query)]
    if row.attempts and row.fetched_at and not tries:
        return [Try(1, row.fetched_at, row.seconds or 0, row.status, row.reason, row.detail)]
    return tries


def explain_url(url_id: int, links: int = 10) -> Explanation:
    """Explains why a URL was or was not fetched, and how it was discovered."""
    with session_scope() as session:
        row = _load_url(session, url_id)
        return Explanation(
            url=row.url,
            crawl_id=row.crawl_id,
            state=row.state,
            reason=row.reason if row.state != "queued" else None,
            explanation=_explanation(session, row),
            advice=_advice(row),
            depth=row.depth,
            path=value(connection_of(session), _PATH_FROM_SEED, [url_id]),
            linked_from=_inbound_links(session, row, links),
            tries=_tries(session, row),
            redirect_to=row.redirect_to,
        )


def _explanation(session: Session, row: Url) -> str:
    if row.state is None:
        if row.link_type >= LinkType.ASSET:
            return "Not crawled: it appears only as an asset or in a tag such as a canonical, never in a link."
        return "Not crawled: the URL is outside the crawl's --scope."
    if row.state == "queued":
        return f"Queued: the URL is waiting to be {'retried' if row.attempts else 'requested'}."
    if row.state == "fetched":
        unread = f", but {explain(row.reason)}" if row.reason else ""
        return f"Fetched, with status {row.status}{unread}." + (f" Note: {row.detail}." if row.detail else "")
    detail = row.detail or (f"status {row.status}" if row.status else None)
    if row.reason == "robots":
        origin = session.get(Origin, (row.crawl_id, origin_of(row.url)))
        agents = session.exec(select(Crawl.options).where(Crawl.id == row.crawl_id)).one()["user_agent"]
        detail = Robots(origin.rules if origin else "", agents).forbidding_rule(row.url)
    return f"{row.state.capitalize()}: {explain(str(row.reason), detail)}."


def _advice(row: Url) -> Advice | None:
    return advice_for(row.reason, row.crawl_id) if row.state != "queued" else None


def page_details(url_id: int) -> PageDetails:
    with session_scope() as session:
        row = _load_url(session, url_id)
        findings: Query = select(col(Finding.check_name).label("check"), Finding.severity, Finding.detail).where(
            Finding.crawl_id == row.crawl_id,
            Finding.profile == "",
            col(Finding.check_name).in_(list(CHECKS_BY_NAME)),  # so that the primary key can be used
            Finding.url_id == url_id,
        )
        return PageDetails(
            url=row.url,
            crawl_id=row.crawl_id,
            page=session.get(Page, url_id),
            explanation=_explanation(session, row),
            advice=_advice(row),
            tries=_tries(session, row),
            findings=[PageFinding(**finding) for finding in rows_of(session, findings)],
        )
