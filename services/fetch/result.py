"""Describes a fetched page, with the same fields as a page of a crawl's export."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from crawlyard.crawling.http.compression import unpacked
from crawlyard.crawling.items.exact import decode_items
from crawlyard.crawling.items.rules import parse_rules
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.graph import listed, type_names
from crawlyard.crawling.parsing.html import header_text
from crawlyard.crawling.policy.retries import failure_reason
from crawlyard.crawling.policy.urls import host_of, without_secrets
from crawlyard.crawling.reasons import NO_SELECTED_CONTENT
from crawlyard.crawling.records import (
    FOLLOWABLE_KINDS,
    NAVIGATION_KINDS,
    PARSER_KIND,
    Document,
    Links,
    Result,
    storable,
)
from crawlyard.reports.items import Item

_SECRET_HEADER = re.compile(
    r"token|secret|password|api-?key|authorization|authentication-info|session|[cx]srf|jwt|cookie"
)


class Redirect(Struct):
    """A response that led to another URL. Parameters that are named like secrets are masked."""

    url: str
    status: int
    target: str


class FetchedPage(Struct, kw_only=True):
    """The last page that a URL led to. Up to `text`, the fields are the standard ones of a crawl's export."""

    url: str
    host: str
    ok: bool = False
    depth: int = 0
    state: str
    reason: str | None = None
    detail: str | None = None
    status: int | None = None
    content_type: str | None = None
    timestamp: datetime | None = None
    attempts: int = 0
    redirect_to: str | None = None
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    language: str | None = None
    canonical: str | None = None
    robots: list[str] = []
    indexable: bool = False
    in_sitemap: bool = False  # This needs a whole crawl, as do `rank`, `inlinks` and `own_domain_share`.
    word_count: int | None = None
    charset: str | None = None
    size: int | None = None
    response_seconds: float | None = None
    content_hash: str | None = None
    rank: float | None = None
    inlinks: int | None = None
    own_domain_share: float | None = None
    rendered: bool | None = None
    json_ld: list[Any] | None = None
    open_graph: dict[str, str] | None = None
    extracted: dict[str, Any] | None = None
    main_text: str | None = None
    not_indexable_reason: str | None = None
    title_length: int | None = None
    headings: list[str] | None = None
    structured_data_types: list[str] | None = None
    links: list[str] = []
    text: str | None = None

    redirects: list[Redirect] = []
    headers: dict[str, str] = {}  # by lowercase name, with secrets masked; a repeated header has one value on each line
    items: list[Item] = []
    followed_urls: list[str] = []  # what the parser yields, and the links of the kinds that --follow names
    sitemap_urls: list[str] = []  # if the URL is a sitemap or a feed
    problem: str | None = None  # why the page could not be fetched or read, as sentences
    traceback: str | None = None  # if the user's parser raised an exception
    html: str | None = None  # as it was parsed, so after any rendering

    def as_record(self) -> dict[str, Any]:
        """Returns every field except the HTML."""
        return {name: content for name, content in asdict(self).items() if name != "html"}


def skipped_page(url: str, reason: str, detail: str | None) -> FetchedPage:
    page = FetchedPage(url=url, host=host_of(url), state="skipped", reason=reason, detail=detail)
    page.not_indexable_reason = "robots" if reason == "robots" else "not_requested"
    return page


def page_of(result: Result, attempts: int, options: CrawlOptions) -> FetchedPage:
    """Converts a parsed result, as the store stage and the `pages` view do. A test compares the two."""
    url, failure = result.job.url, failure_reason(result)
    page = FetchedPage(
        url=url,
        host=host_of(url),
        ok=result.is_success,
        state="failed" if failure else "fetched",
        reason=failure or result.defect,
        detail=result.detail,
        status=result.status,
        content_type=result.content_type,
        timestamp=datetime.fromtimestamp(result.sent_at, UTC) if result.sent_at else None,
        attempts=attempts,
        redirect_to=result.redirect_to,
        robots=result.directives,
        size=result.size,
        response_seconds=result.response_seconds,
        sitemap_urls=[*result.sitemap.sitemaps, *result.sitemap.pages] if result.sitemap else [],
    )
    if document := result.document:
        _add_document(page, document)
        if options.content_selector and document.fingerprints:  # Only content that the model chose has them.
            page.detail = page.detail or NO_SELECTED_CONTENT
        page.items = _items_of(document, url, options)
        followed_kinds = PARSER_KIND + "".join(FOLLOWABLE_KINDS[kind] for kind in options.follow)
        page.followed_urls = _targets(document.links, followed_kinds)
        page.rendered, page.html = result.is_rendered, None if document.file_kind else _html_of(result)
    page.not_indexable_reason = _why_not_indexable(page, result)
    page.indexable = page.not_indexable_reason is None
    return page


def _why_not_indexable(page: FetchedPage, result: Result) -> str | None:
    status = page.status or 0
    if status >= 400:
        return "server_error" if status >= 500 else "client_error"
    if page.state == "failed":
        return "failed"
    if status != 200:
        return "redirect" if status >= 300 else "other_status"
    if "noindex" in page.robots:
        return "noindex"
    return result.index_block or (None if page.canonical in (None, page.url) else "canonical")


def _add_document(page: FetchedPage, document: Document) -> None:
    for name in ("title", "description", "h1", "language", "canonical", "word_count", "charset", "text"):
        setattr(page, name, getattr(document, name))
    for name in ("json_ld", "open_graph", "extracted"):
        setattr(page, name, json.loads(getattr(document, name) or "null"))
    page.content_hash, page.main_text = document.content_hash.hex(), document.main_text or None
    page.links = _targets(document.links, NAVIGATION_KINDS)
    page.title_length = len(page.title) if page.title else None
    page.headings = None if document.file_kind else document.headings
    blocks = [*(page.json_ld or ()), *json.loads(document.microdata or "[]")]
    tops = [top for block in blocks for top in listed(block) if isinstance(top, dict)]
    items = [*tops, *(item for top in tops for item in listed(top.get("@graph")) if isinstance(item, dict))]
    page.structured_data_types = sorted({name for item in items for name in type_names(item)})


def _items_of(document: Document, url: str, options: CrawlOptions) -> list[Item]:
    """Lists a page's items. As in a crawl, each has all the fields of its kind's rule, even if the parser yielded it."""
    rules = parse_rules(options.rules) if options.rules else {}
    return [
        Item(url, kind, position, dict.fromkeys(rules[kind].fields if kind in rules else ()) | data)
        for kind, items in decode_items(document.items).items()
        for position, data in enumerate(items, 1)
    ]


def _targets(links: Links, kinds: str) -> list[str]:
    """Lists the distinct targets of the links of these kinds."""
    pairs = zip(links.targets, links.kinds.lower(), strict=True)
    return list(dict.fromkeys(url for url, kind in pairs if kind in kinds))


def _html_of(result: Result) -> str | None:
    if result.response and result.response.rendered:
        return unpacked(result.response.rendered[1]).decode()
    if result.response and result.response.body:
        return decode(unpacked(result.response.body[1]), result.content_type)[0]
    return None


def masked_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Masks the values of cookies, of headers that are named like secrets, and of such parameters in URLs."""
    lines: dict[str, list[str]] = {}
    for name, text in headers:
        name, text = name.lower(), storable(header_text(text))
        if name == "set-cookie":
            text = re.sub(r"^([^=;]*=)?[^;]*", r"\1***", text)
        elif _SECRET_HEADER.search(name):
            text = "***"
        lines.setdefault(name, []).append(without_secrets(text))
    return {name: "\n".join(each) for name, each in lines.items()}
