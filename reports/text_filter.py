"""Matches the text that a user types into a filter against the URLs and titles of pages."""

import re
from collections.abc import Callable
from unicodedata import normalize
from urllib.parse import quote, unquote

from sqlmodel import col, or_

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import normalise, standard_url, strip_parameters
from crawlyard.models.views import Page

from .queries import read_value
from .rows import Condition

# What is before the # must look like a part of a URL, unlike the C of C#.
_WITH_FRAGMENT = re.compile(r"([^#]*/[^#]*|[^#\s]{3,})#(\S*)")
_WHOLE_URL = re.compile(r"https?://[^/]+/", re.I)


def contains_text(crawl_id: int, text: str) -> Condition:
    """Tests whether a page's URL or title contains a text, whatever its case, escapes and surrounding spaces."""
    text = text.strip()
    # Stored URLs are percent-encoded ASCII, so the faster C collation can be used.
    in_url = col(Page.url).collate("C").regexp_match(_pattern(_url_part(crawl_id, text), _in_a_url), flags="i")
    return or_(in_url, col(Page.title).regexp_match(_pattern(" ".join(text.split()), _as_it_is), flags="i"))


def _url_part(crawl_id: int, text: str) -> str:
    """Decodes a part of a URL, and removes what the crawl does not store: the fragment and tracking parameters."""
    options = CrawlOptions.from_stored(read_value("SELECT options FROM crawls WHERE id = %s", [crawl_id]) or {})
    route = ""
    if found := _WITH_FRAGMENT.fullmatch(text):
        text, route = found[1], f"#{found[2]}" if options.hash_routes and found[2].startswith(("/", "!")) else ""
    if _WHOLE_URL.match(text) and (url := normalise(text)):
        text = strip_parameters(url, options.stripped_parameters)
    decoded = unquote(text + route)
    return decoded if decoded.isprintable() and "\ufffd" not in decoded else standard_url(text + route)


def _pattern(text: str, spell: Callable[[str], set[str]]) -> str:
    """Builds a regular expression for a text. It lists both cases of a letter, because the database may know only ASCII."""

    def any_form_of(letter: str) -> str:
        if letter.isascii() and letter.isalnum():
            return letter
        forms = {
            normalize(form, cased) for form in ("NFC", "NFD") for cased in (letter, letter.lower(), letter.upper())
        }
        spellings = sorted({re.sub(r"(?a)(?=[ -~])\W", r"\\\g<0>", each) for form in forms for each in spell(form)})
        return f"(?:{'|'.join(spellings)})"

    return "".join(map(any_form_of, normalize("NFC", text)))


def _as_it_is(letter: str) -> set[str]:
    return {letter}


def _in_a_url(letter: str) -> set[str]:
    escaped = quote(letter, safe="", errors="replace").replace("~", "%7E")
    return {escaped, letter, letter.replace(" ", "+")} if letter.isascii() else {escaped}
