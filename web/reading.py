"""Turns a fetched response into what is stored."""

from .compression import decompress
from .html import header_text, read_html
from .media import HTML_TYPES, UNKNOWN_TYPES, looks_like_html, may_be_sitemap, media_type
from .records import Fault, FaultError, Result
from .robots import page_directives, robots_text
from .sitemaps import read_sitemap
from .urls import MAX_URL_LENGTH, resolve, strip_parameters

REDIRECTS = {301, 302, 303, 307, 308}


def read(result: Result) -> None:
    """Fills in the result and drops its body. Any bytes give storable fields or a named fault."""
    try:
        if not result.fault:
            result.directives = page_directives(map(header_text, result.headers.get("x-robots-tag", [])))
            if result.status in REDIRECTS:
                _read_redirect(result)
            elif result.body is not None:
                _read_body(result.body, result)
    except FaultError as error:
        result.fail(error.fault, str(error))
    except Exception as error:  # a bug that one page brings out must cost only that page
        result.fail(Fault.PARSE_ERROR, f"{type(error).__name__}: {error}")
    result.body = None
    result.headers = {}
    result.stripped_parameters = ()


def _read_redirect(result: Result) -> None:
    """With no usable Location the status is still a final answer, which leads nowhere."""
    location = result.header("location")
    if target := location and resolve(result.job.url, header_text(location)):
        result.redirect_to = strip_parameters(target, result.stripped_parameters)[: MAX_URL_LENGTH + 1]
    elif location:
        result.detail = f"the Location is not an http(s) URL: {header_text(location)[:200]}"
    else:
        result.detail = "the redirect has no Location"


def _read_body(body: bytes, result: Result) -> None:
    is_robots = result.job.role == "robots"
    if codings := result.headers.get("content-encoding"):
        body = decompress(body, codings, result.max_bytes, keep_start=is_robots)
    result.size = len(body)
    if is_robots:
        result.robots = robots_text(body)
        return
    if may_be_sitemap(result):
        result.sitemap = read_sitemap(body, result.job.url, result.max_bytes, result.stripped_parameters)
    kind = media_type(result.content_type)
    is_html = kind in HTML_TYPES or (kind in UNKNOWN_TYPES and looks_like_html(body))
    if is_html and result.sitemap is None and result.job.role == "page":
        result.document = read_html(body, result)
