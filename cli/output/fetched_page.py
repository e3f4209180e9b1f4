"""Prints the page that `fetch` returned."""

import re
from collections.abc import Iterable
from http import HTTPStatus

from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.reasons import NO_SELECTED_CONTENT
from crawlyard.reports.export.encoding import to_json
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.wording import plural, size
from crawlyard.services.fetch.result import FetchedPage

from .terminal import as_text, say, show

_FIELDS = (
    "title", "description", "h1", "language", "canonical", "robots", "indexable", "word_count", "charset", "rendered",
    "json_ld", "open_graph", "extracted", "main_text",
)  # fmt: skip
_MAX_FIELD_LENGTH = 300
_MAX_URLS = 50
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def show_content(page: FetchedPage, content_format: str) -> None:
    """Prints only the page's HTML or Markdown."""
    if content := page.html if content_format == "html" else page.main_text:
        # A byte order mark overrides a <meta> tag that names the charset in which the page was sent.
        needs_mark = content_format == "html" and decode(content.encode(), "text/html")[0] != content
        lines = re.sub(r"\r\n?|\f", "\n", content)  # These are white space, but would be printed as escapes.
        show(("\ufeff" if needs_mark else "") + lines.removesuffix("\n"))
        if page.detail == NO_SELECTED_CONTENT:
            say(f"Note: {page.detail}.")
    elif not page.problem:
        missing = "no HTML" if content_format == "html" else "no main content"
        raise CrawlyardError(f"The response has {missing}. Remove --format to see what it has.")


def show_overview(page: FetchedPage) -> None:
    """Prints the status, and a section for each part of the page that is not empty."""
    show(without_secrets(page.url))
    show(_outcome(page))
    _section("Redirects", [f"{each.status} {each.url} -> {each.target}" for each in page.redirects])
    _section("Headers", [f"{name}: {line}" for name, text in page.headers.items() for line in text.split("\n")])
    if page.word_count is not None:
        fields = {name: _shortened(getattr(page, name)) for name in _FIELDS}
        _section("Fields", [f"{name:12} {text}" for name, text in fields.items() if text])
    _url_section("Links", page.links)
    _url_section("Other URLs to follow", page.followed_urls)
    _url_section("URLs in the sitemap", page.sitemap_urls)
    _section(f"Items ({len(page.items):,})", [f"{item.kind} {to_json(item.data).decode()}" for item in page.items])


def _outcome(page: FetchedPage) -> str:
    if page.status is None:
        return f"{page.state.capitalize()} ({page.reason})"
    parts = [
        f"{page.status} {_PHRASES.get(page.status, '')}".strip(),
        as_text(page.content_type),
        "" if page.size is None else size(page.size),
        f"{page.response_seconds:.2f} s",
    ]
    return ", ".join(filter(None, parts))


def _shortened(content: object) -> str:
    is_nested = isinstance(content, dict) or (
        isinstance(content, list) and not all(type(each) is str for each in content)
    )
    text = to_json(content).decode() if is_nested else as_text(content)
    if len(text) <= _MAX_FIELD_LENGTH:
        return text
    return f"{text[:_MAX_FIELD_LENGTH]}… ({plural(len(text), 'character')}; --json prints them all)"


def _url_section(title: str, urls: list[str]) -> None:
    lines = list(map(without_secrets, urls[:_MAX_URLS]))
    if hidden := len(urls) - len(lines):
        lines.append(f"and {hidden:,} more; --json lists them all")
    _section(f"{title} ({len(urls):,})", lines)


def _section(title: str, lines: Iterable[str]) -> None:
    if text := "\n".join(f"  {line}" for line in lines):
        show(f"\n{title}:\n{text}")
