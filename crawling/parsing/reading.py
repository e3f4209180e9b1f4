"""Converts a fetched response into the data that is stored."""

import hashlib
import time
from collections.abc import Callable

from crawlyard.crawling.http import media
from crawlyard.crawling.http.compression import decompress, packed
from crawlyard.crawling.http.traits import Trait
from crawlyard.crawling.policy.indexing import blocking_directive, expired_directive
from crawlyard.crawling.policy.robots import page_directives, robots_text
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, resolve, standard_url, strip_parameters
from crawlyard.crawling.records import (
    MEANINGFUL_HEADERS,
    Document,
    ErrorCode,
    Links,
    PageError,
    ParseOptions,
    Result,
    storable,
)

from .bot_walls import vendor_in_headers, vendor_of_page
from .charsets import decode
from .display import parse_as_displayed
from .files import data_document, read_file
from .html import canonical_in_headers, has_noindex_tag, header_text, read_html
from .links import LinkCollector
from .shells import is_empty_shell, may_be_shell
from .sitemaps import read_sitemap
from .size import ParsedSize

REDIRECTS = {301, 302, 303, 307, 308}
_VALIDATORS = ("etag", "last-modified")


def read(result: Result, options: ParseOptions, on_document: Callable[[Result, Document], None] | None = None) -> None:
    """Parses the response into the result, or records why it cannot. Drops the body unless it must be rendered.

    `on_document` is called if the response has a document, while the result still has its body and headers.
    """
    try:
        if not result.error and not result.is_reused:
            _fail_if_blocked(result, vendor_in_headers(result))
            _read_robots_header(result, options)
            if result.status in REDIRECTS:
                _read_redirect(result, options)
            elif result.body is not None:
                _read_body(result.body, result, options)
            is_html = result.document and not result.document.file_kind
            if result.is_success and not (is_html or result.is_reused or result.needs_rendering):
                _read_file_headers(result, options)
            if on_document and result.document:
                on_document(result, result.document)
    except PageError as error:
        result.fail(error.code, str(error))
    except Exception as error:  # a bug that one page triggers must affect only that page
        result.fail(ErrorCode.PARSE_ERROR, f"{type(error).__name__}: {error}")
    if not result.needs_rendering:
        result.body = None
        result.headers = _headers_to_store(result)
        result.cookies = None
        if options.drops_responses:
            result.response = None


def _read_robots_header(result: Result, options: ParseOptions) -> None:
    """Records the directives of X-Robots-Tag, except those with which a staging site hides itself."""
    values = list(map(header_text, result.headers.get("x-robots-tag", [])))
    result.directives = page_directives(values)
    result.index_block = blocking_directive(values, time.time()) if values else None
    if result.index_block == "noindex" or "noindex" in result.directives:
        result.traits = (result.traits or 0) | Trait.NOINDEX_HEADER
    if options.staging:
        result.directives = [each for each in result.directives if each not in ("noindex", "nofollow")]
        result.index_block = expired_directive(values, time.time())


def _headers_to_store(result: Result) -> dict[str, list[str]]:
    """Returns the headers that a recrawl needs. For a reused page, only the validators can have changed."""
    headers = result.headers
    names = (*MEANINGFUL_HEADERS, *_VALIDATORS) if result.document else _VALIDATORS if result.is_reused else ()
    return {name: list(map(storable, headers[name])) for name in names if name in headers}


def _read_file_headers(result: Result, options: ParseOptions) -> None:
    """Records the validator and the canonical URL from a file's headers."""
    if media.media_type(result.content_type) not in media.HTML_TYPES:
        result.validator = storable(result.header("etag") or result.header("last-modified") or "")[:200]
    canonical = canonical_in_headers(result, options) if "link" in result.headers else None
    if canonical and standard_url(canonical) != standard_url(result.job.url):
        result.index_block = result.index_block or "canonical"


def _read_redirect(result: Result, options: ParseOptions) -> None:
    """Records a redirect's target. Without a usable Location header, the response is still final."""
    location = result.header("location")
    if target := location and resolve(result.job.url, header_text(location)):
        result.redirect_to = strip_parameters(target, options.stripped_parameters)[: MAX_URL_LENGTH + 1]
    elif location:
        result.detail = f"the Location header is not an HTTP URL: {header_text(location)[:200]}"
    else:
        result.detail = "the redirect has no Location header"


def _read_body(body: bytes, result: Result, options: ParseOptions) -> None:
    if codings := result.headers.pop("content-encoding", None):
        body = result.body = decompress(body, codings, result.max_bytes, keep_start=media.may_be_truncated(result))
    if result.job.role == "robots":
        result.size, result.robots = len(body), robots_text(body)
        return
    if media.is_stylesheet(result):
        result.stylesheet_links = _read_stylesheet(body, result, options)
        return
    if result.is_rendered:
        result.document = _read_page(body, result, options)
        if result.response and not options.drops_responses:
            result.response.rendered = packed(body)
        return
    result.size = len(body)
    if _is_unchanged(body, result):
        result.is_reused = True
        return
    if result.response and not options.drops_responses:
        result.response.body = packed(body)
    if media.may_be_sitemap(result):
        result.sitemap = read_sitemap(body, result.job.url, result.max_bytes, options.stripped_parameters)
        result.detail = result.sitemap.damage if result.sitemap else result.detail
    if result.job.role == "sitemap" and result.sitemap is None:
        is_page = media.looks_like_html(body) and b"<html" in body[:2000].lower()
        result.detail = (
            "it is an HTML page, not a sitemap" if is_page else "it is not a sitemap, a feed or a list of URLs"
        )
    if result.job.role == "page" and result.sitemap is None:
        _read_document(body, result, options)
    is_unread = result.job.role == "page" and not (result.document or result.needs_rendering)
    if options.parser and is_unread and media.is_text(result, body):
        result.document = data_document(body, result, options)


def _read_document(body: bytes, result: Result, options: ParseOptions) -> None:
    """Reads an HTML page or a file that --download asks for, or marks the page as needing to be rendered."""
    file_kind = media.wanted_file_kind(result, options.download)
    # A download script may forget to replace the default type of text/html, or may return an error page instead.
    if media.is_html(body, result.content_type) and (not file_kind or media.looks_like_html(body)):
        must_render = options.render == "always" or "#" in result.job.url
        document = None if must_render else _read_page(body, result, options)
        result.needs_rendering = document is None or (
            options.render == "auto" and _needs_browser(body, document, options)
        )
        result.is_noindex_before_rendering = result.needs_rendering and has_noindex_tag(body, result.content_type)
        result.document = None if result.needs_rendering else document
        result.is_empty_shell = result.document is not None and is_empty_shell(body, result.document)
    elif file_kind:
        result.document = read_file(body, file_kind, result, options)


def _needs_browser(body: bytes, document: Document, options: ParseOptions) -> bool:
    """Checks whether a page may be empty without JavaScript, or has an element for --click."""
    if may_be_shell(body, document):
        return True
    if not options.click:
        return False
    markup = decode(body, f"text/html; charset={document.charset}")[0]
    return parse_as_displayed(markup).css_first(options.click) is not None


def _read_stylesheet(body: bytes, result: Result, options: ParseOptions) -> Links:
    collector = LinkCollector(result.job.url, "utf-8", options, ParsedSize())
    collector.add_css(body.decode(errors="replace"))
    return collector.links()


def _read_page(body: bytes, result: Result, options: ParseOptions) -> Document:
    document = read_html(body, result, options)
    _fail_if_blocked(result, vendor_of_page(body, document))
    return document


def _fail_if_blocked(result: Result, vendor: str | None) -> None:
    if vendor:
        result.directives = []  # they belong to the block page, not the requested page
        raise PageError(ErrorCode.ACCESS_BLOCKED, f"{vendor} returned a bot challenge with status {result.status}")


def _is_unchanged(body: bytes, result: Result) -> bool:
    if not (cached := result.job.cached) or cached.headers is None or result.status != 200:
        return False
    same_headers = all(result.headers.get(name) == cached.headers.get(name) for name in MEANINGFUL_HEADERS)
    return same_headers and hashlib.sha256(body).digest() == cached.content_hash
