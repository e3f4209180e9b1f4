"""Decides which responses have a body worth downloading."""

import re
from collections.abc import Sequence
from email.message import Message

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.robots import MAX_ROBOTS_BYTES
from crawlyard.crawling.records import Result

MAX_SITEMAP_BYTES = 50 * 1024**2
HTML_TYPES = {"text/html", "application/xhtml+xml"}
UNKNOWN_TYPES = {"", "unknown/unknown", "application/unknown", "*/*"}
_SITEMAP_TYPES = {"text/plain", "text/xml", *(f"application/{name}xml" for name in ("", "x-", "rss+", "atom+", "rdf+"))}
_FILE_TYPES = {
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
}
_FILE_EXTENSIONS = {"pdf": "pdf", "docx": "docx", "md": "markdown", "markdown": "markdown", "txt": "text"}
# These types only tell a browser to save the file, so its name must say what it is.
_DOWNLOAD_TYPE = re.compile(r"\w+/(x-)?(octet-?stream|binary|zip|msword|(force-?|ms)?download)")
_TEXT_TYPE = re.compile(
    r"text/(?!css$).+|application/(?:[\w.+-]*\+|x-)?(?:(?:nd)?json(?:l|lines|p)?|xml|(?:java|ecma)script|csv|yaml)"
)
_TEXT_EXTENSIONS = (".json", ".jsonl", ".ndjson", ".xml", ".csv", ".tsv", ".txt")
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def media_type(content_type: str | None) -> str:
    essence = re.split("[;,]", content_type or "", maxsplit=1)[0].strip().lower()
    return essence if "/" in essence else ""


def may_be_sitemap(result: Result) -> bool:
    """Checks whether to try parsing the body as a sitemap. Any start URL may turn out to be one."""
    if result.job.role == "sitemap":
        return True
    path = result.job.url.partition("?")[0]
    has_sitemap_name = path.endswith((".xml", ".xml.gz", ".txt.gz")) or "sitemap" in path
    return result.job.is_seed and (has_sitemap_name or media_type(result.content_type) in _SITEMAP_TYPES)


def is_stylesheet(result: Result) -> bool:
    return result.job.role in ("page", "link_check") and media_type(result.content_type) == "text/css"


def may_be_truncated(result: Result) -> bool:
    """Checks whether a body that is too large is read up to the limit, instead of failing."""
    return result.job.role == "robots" or is_stylesheet(result)


def wanted_file_kind(result: Result, download: Sequence[str]) -> str | None:
    """Returns the response's file type if --download includes it. `text` also includes Markdown."""
    if not download or result.job.role != "page":
        return None
    declared = media_type(result.content_type)
    by_header = _kind_by_name(attachment_name(result))
    by_name = by_header or _kind_by_name(result.job.url.partition("?")[0])
    if declared == "text/plain":
        kind: str | None = by_name or "text"
    elif declared in UNKNOWN_TYPES or _DOWNLOAD_TYPE.fullmatch(declared):
        kind = by_name
    else:
        kind = _FILE_TYPES.get(declared) or by_header
    return kind if kind in download or (kind == "markdown" and "text" in download) else None


def is_text(result: Result, body: bytes = b"") -> bool:
    """Checks whether a response is text, such as JSON, XML or CSV: by its type, or else its name or its first bytes."""
    declared = media_type(result.content_type)
    if _DOWNLOAD_TYPE.fullmatch(declared) or declared == "application/vnd.ms-excel":  # as Windows calls CSV
        name = attachment_name(result) or result.job.url.partition("?")[0]
        return name.lower().endswith(_TEXT_EXTENSIONS)
    return not looks_binary(body[:512]) if declared in UNKNOWN_TYPES else bool(_TEXT_TYPE.fullmatch(declared))


def attachment_name(result: Result) -> str:
    """Returns the file name in the Content-Disposition header, or an empty string."""
    if not (value := result.header("content-disposition")):
        return ""
    message = Message()
    message["Content-Disposition"] = value
    try:
        return message.get_filename("")
    except TypeError:  # The standard library raises this if a name is given both whole and in numbered parts.
        return ""


def _kind_by_name(name: str) -> str | None:
    return _FILE_EXTENSIONS.get(name.rpartition(".")[2].lower())


def body_limit(result: Result, options: CrawlOptions) -> int:
    """Returns how many bytes of the body to accept, or 0 if the headers are enough."""
    if not result.is_success or result.status == 204:
        return 0
    if result.job.role == "robots":
        return MAX_ROBOTS_BYTES
    if is_stylesheet(result):
        return options.max_page_bytes if options.check_assets and not options.no_links else 0
    if result.job.role == "link_check":
        return 0
    if wanted_file_kind(result, options.download) and not may_be_sitemap(result):
        return options.max_file_bytes
    kind = media_type(result.content_type)
    if result.job.role == "page" and kind in HTML_TYPES:
        return options.max_page_bytes
    if may_be_sitemap(result):
        return max(MAX_SITEMAP_BYTES, options.max_page_bytes)
    return options.max_page_bytes if kind in UNKNOWN_TYPES or (options.parser and is_text(result)) else 0


def looks_binary(start: bytes) -> bool:
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return False
    return start.startswith(b"%PDF-") or bool(_BINARY_BYTE.search(start))


def is_html(body: bytes, content_type: str | None) -> bool:
    """Checks whether a response is an HTML page: by its content type or, if that is unknown, by its first bytes."""
    kind = media_type(content_type)
    return kind in HTML_TYPES or (kind in UNKNOWN_TYPES and looks_like_html(body))


def looks_like_html(body: bytes) -> bool:
    start = body[:1024].replace(b"\x00", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n\x0c").lower()
    return b"<html" in start if start.startswith(b"<?xml") else bool(re.match(rb"<[a-z!]", start))
