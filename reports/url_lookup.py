"""Finds a URL that a crawl has seen, by its id or as a user would type it."""

import re
from unicodedata import normalize

from sqlmodel import Session, col, select

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.crawling.policy.urls import origin_of, standard_url, strip_parameters
from crawlyard.crawling.records import ASSET_KINDS, NAVIGATION_KINDS, PARSER_KIND, storable
from crawlyard.models.database import records, value
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.crawls import Crawl
from crawlyard.models.tables.pages import Url
from crawlyard.models.urls import LinkType
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import NotFoundError, UsageError

SeenUrl = Url  # A row of `urls`, or an unsaved one with no id for a URL that appears only in links.

# The row of a page, or else that of a robots.txt or a sitemap. Of several spellings, it prefers one that does not
# redirect to another, and then the given one.
_BEST_ROW = """
    SELECT coalesce(
        (SELECT id FROM equivalent_urls(%(crawl)s, %(url)s)
         ORDER BY standard_url(redirect_to) IS NOT DISTINCT FROM standard_url(url), url <> %(url)s, id LIMIT 1),
        (SELECT min(id) FROM urls WHERE url_key(crawl_id, role, url) IN (
            url_key(%(crawl)s, 'robots', %(url)s), url_key(%(crawl)s, 'sitemap', %(url)s))))"""

# The best link to the first of the given URLs that any page links to.
_BEST_LINK = f"""
    SELECT target AS url, s.depth + 1 AS depth, s.id AS found_on,
           CASE WHEN strpos('{NAVIGATION_KINDS}{PARSER_KIND}', letter) > 0 THEN {LinkType.FOLLOW}
                WHEN strpos('{ASSET_KINDS}', letter) > 0 THEN {LinkType.ASSET} ELSE {LinkType.REFERENCE} END AS link_type
    FROM urls s JOIN page_links l ON l.url_id = s.id, unnest(%(urls)s::text[]) WITH ORDINALITY wanted(target, preference),
         unnest(array_positions(targets, target)) n, lower(substr(kinds, n, 1)) letter
    WHERE s.crawl_id = %(crawl)s AND targets && %(urls)s::text[]
    ORDER BY preference, link_type, depth, found_on LIMIT 1"""


def url_by_id(url_id: int) -> SeenUrl:
    with session_scope() as session:
        if not (row := session.get(Url, url_id)):
            raise NotFoundError("There is no such page. Its crawl may have been deleted.")
        return row


def find_url(crawl_id: int, text: str) -> SeenUrl:
    """Finds a URL, given as a user would type it, or as a path on the crawl's first site."""
    if storable(text) != text:
        raise UsageError("The URL contains a NUL character or invalid Unicode. Remove it, or percent-encode it.")
    with session_scope() as session:
        crawl = session.get(Crawl, crawl_id)  # A read-only role may not load the config, which has the credentials.
        if crawl and text.startswith("/") and not text.startswith("//"):
            fetched = select(Url.url).where(Url.crawl_id == crawl_id, Url.role == "page")
            fetched = fetched.where(col(Url.status).between(200, 299))
            first = session.exec(fetched.order_by(col(Url.id)).limit(1)).first()
            text = origin_of(first or next(iter(crawl.roots), "http://-/")) + text
        url = parse_seed(text)
        stripped = strip_parameters(url, CrawlOptions.from_stored(crawl.options).stripped_parameters if crawl else ())
        forms = [text, url, stripped]  # the first for a #/ route
        if not text.isascii():  # macOS uses decomposed accents.
            forms += [parse_seed(normalize(form, text)) for form in ("NFC", "NFD")]
        either_scheme = [scheme + stripped.partition(":")[2] for scheme in ("http:", "https:")]
        if found := _find_any(session, crawl_id, forms) or _find_any(session, crawl_id, either_scheme):
            return found
    message = f"Crawl {crawl_id} has not seen {url}, because no crawled page links to it."
    raise NotFoundError(message, advice=Advice("add_url", {"crawl": crawl_id}))


def _find_any(session: Session, crawl_id: int, urls: list[str]) -> SeenUrl | None:
    db = connection_of(session)
    for url in dict.fromkeys(urls):
        if url_id := value(db, _BEST_ROW, {"crawl": crawl_id, "url": url}):
            return session.get(Url, url_id)
    # Links are matched by their text, so the usual spellings are tried.
    standard = list(map(standard_url, urls))
    in_lower_case = [re.sub("%..", lambda escape: escape[0].lower(), url) for url in standard]
    links = records(db, _BEST_LINK, {"crawl": crawl_id, "urls": list(dict.fromkeys(urls + standard + in_lower_case))})
    return Url(crawl_id=crawl_id, **links[0]) if links else None
