"""Detects crawler traps: links that may lead to an endless number of URLs.

Numbers in a URL or a title are not enough. A link is suspect only if its URL looks like a known kind of trap and, for
most kinds, it is on a page that duplicates an earlier one. A crawl follows a limited number of suspect URLs for each
URL pattern, called its allowance. A suspect page that turns out to have new content does not count against it.
"""

import hashlib
import os.path
import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol
from urllib.parse import unquote_plus

from crawlyard.crawling.records import DATA_FILE, PARSER_KIND, Document

from .urls import origin_of, target_of

MAX_REDIRECTS = 20
MAX_GROWTH = 40
MAX_SEQUENCE = 10_000
MAX_FRUITLESS_PAGES = 1000  # how many pages in a row a parser may follow without yielding anything new
_REPEAT_WEIGHT = 12  # a sequence of repeats ends twelve times sooner than one of new pages
_SEQUENCE_GRACE = 20
_LONG_SEQUENCE = MAX_SEQUENCE - 1000  # past this length, a page with new words sets the count back to it
_MAX_CONTENT_LENGTH = 20_000  # how much of the main content is searched for new words
ALLOWANCES = {
    "session ids": 100,
    "growing URLs": 100,
    "calendar": 1000,
    "filter combinations": 1000,
    "repeated items": 1000,
    "sitemaps": 50_000,
}

_TOKEN = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[a-zA-Z])(?:[0-9a-zA-Z]{16,}|[0-9a-f-]{32,36})(?![\w-])|\d{13,}")
# The hash of a commit, tree or file: 40 or 64 hex digits, under a name that repository browsers give it.
_GIT_OBJECT = re.compile(
    r"(?:[?&;](?:id2?|h|h[bp]{1,2}|rev|ref|sha|commit|at|until)=|/(?:commits?|tree|blob|blame|raw|src|rev|compare|archive|\+)/|[.-])"
    r"[0-9a-f]{40}(?:[0-9a-f]{24})?\b"
)
_SHORTEST_TOKEN = 13
_DATE_IN_URL = re.compile(
    r"(?<!\d)(?:1[6-9]|2\d)\d\d(?:[-/_.]\d\d?(?!\d)|[-/]?W\d)|[?&/](?:year|month|week|day|date|cal|calendar)[=/?]", re.I
)
_DATE_WORD = re.compile(
    r"[0-2]?\d(?:st|nd|rd|th)?|3[01](?:st|th)?|[12]\d{3}|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri"
    r"|sat|sun|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# A parameter that selects one product, article or topic, unlike a filter, which selects a list of them.
_ITEM_PARAMETER = re.compile(
    r"(?:(?:id_)?(?:produ[ck]t|prod|item|goods|article|artikel|post|topic|thread|news|doc)s?(?:[_-]?(?:id|no|nr|code))?"
    r"|id|pid|sku)=",
    re.I,
)
_NUMBER = re.compile(r"-?\d+")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, slots=True)
class Lineage:
    """Describes the chain of links and redirects that led to a URL."""

    hops: int = 0  # consecutive redirects
    growth: int = 0  # consecutive links that each made the URL longer
    sequence: int = 0  # consecutive links with the same URL pattern, weighted
    trap_pattern: str | None = None  # the suspected trap pattern, as "kind: pattern"

    @property
    def is_watched(self) -> bool:
        """Whether trap detection will probably compare the page with earlier ones, and so needs its fingerprint."""
        return self.sequence >= _SEQUENCE_GRACE or self.trap_pattern is not None


def allowance(trap_pattern: str) -> int:
    return ALLOWANCES.get(trap_pattern.partition(":")[0], 0)


def pattern_of(url: str) -> str:
    path, mark, query = target_of(url).partition("?")
    names = "&".join(f"{name}=*" for name in sorted(_parameter_names(query)))
    return (origin_of(url) + _NUMBER.sub("N", _TOKEN.sub("*", path) if len(path) > 12 else path) + mark + names)[:300]


def after_redirect(url: str, lineage: Lineage) -> Lineage:
    trap_pattern = f"endless redirects: {origin_of(url)}/*" if lineage.hops >= MAX_REDIRECTS else None
    return Lineage(lineage.hops + 1, lineage.growth, lineage.sequence, trap_pattern)


def fingerprint(url: str, document: Document) -> int:
    """Hashes a page's words to detect repeated pages. It ignores random ids, calendar dates and words from its URL."""
    return _hash(" ".join(sorted(_words_of(url, document, document.text))))


def items_fingerprint(document: Document) -> int:
    return _hash(f"items:{document.items}")


def links_of_parser(document: Document) -> set[str]:
    """Returns the links that are judged by the parser's items instead of by the page's text, which JSON does not have."""
    links, is_data = document.links, document.file_kind == DATA_FILE
    if not is_data and PARSER_KIND not in links.kinds:
        return set()
    return {url for url, kind in zip(links.targets, links.kinds, strict=True) if is_data or kind == PARSER_KIND}


def word_fingerprints(url: str, document: Document) -> set[int]:
    """Hashes each word of a page's main content, except numbers: a trap can show endless new counts and times."""
    start = document.main_start
    words = _words_of(url, document, document.text[start : start + min(document.main_length, _MAX_CONTENT_LENGTH)])
    return {_hash(f"word:{word}") for word in words if not word.isdecimal()}


def _words_of(url: str, document: Document, text: str) -> set[str]:
    """Returns the words of a page's title and of this text, and the file names of its images."""
    pieces = set(f"{document.title or ''} {text}".split(" "))
    plain = " ".join([piece if len(piece) < _SHORTEST_TOKEN else _TOKEN.sub("", piece) for piece in pieces])
    words = set(_WORD.findall(plain.lower()))
    echoes = set(_WORD.findall(unquote_plus(target_of(url)).lower()))
    echoes |= {str(abs(int(word) + step)) for word in echoes if word.isdecimal() and len(word) < 19 for step in (-1, 1)}
    words -= echoes
    if _DATE_IN_URL.search(target_of(url)):
        words = {word for word in words if not _DATE_WORD.fullmatch(word)}
    links = document.links
    images = (target for target, kind in zip(links.targets, links.kinds, strict=True) if kind == "i")
    return words | {image.rpartition("/")[2] for image in images}


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


class PageContent(Protocol):
    """Tells trap detection whether a page repeats earlier pages of its crawl, or has new words."""

    @property
    def is_repeat(self) -> bool:
        """Whether an earlier page had the same words."""

    @property
    def has_new_words(self) -> bool:
        """Whether its main content has a word that was on none of the pages compared so far."""

    @property
    def has_new_items(self) -> bool:
        """Whether its items differ from those of every page compared so far."""


class LinkSource:
    """Checks a page's newly discovered links for signs of a trap."""

    def __init__(
        self, url: str, lineage: Lineage, new_links: list[str], content: PageContent, of_parser: Set[str] = frozenset()
    ) -> None:
        self._of_parser = of_parser
        self._url, self._lineage, self._new_links, self._content = url, lineage, new_links, content
        self._path, _, self._query = url.partition("?")

    @cached_property
    def _pattern(self) -> str:
        return pattern_of(self._url)

    @cached_property
    def _links_to_new_items(self) -> bool:
        """Whether the page links to new items, which makes a listing page useful regardless of its own text."""
        return any(
            pattern_of(link).partition("?")[0] != self._pattern.partition("?")[0]
            and not (_DATE_IN_URL.search(target_of(link)) or _TOKEN.search(link) or _added_piece(self._url, link))
            for link in self._new_links
        )

    @cached_property
    def _offers_filters(self) -> bool:
        own = _parameter_names(self._query)
        queries = [query for path, _, query in (link.partition("?") for link in self._new_links) if path == self._path]
        return len({name for query in queries for name in _parameter_names(query)} - own) >= 3

    def brought_something_new(self) -> bool:
        """Checks whether a suspect page has new content, or links to some."""
        if self._links_to_new_items:
            return True
        # Each combination of filters lists another selection of the same products, so it seldom repeats a whole page.
        is_filter = (self._lineage.trap_pattern or "").startswith("filter")
        return not self._content.is_repeat and (not is_filter or self._content.has_new_words)

    def _names_another_item(self, query: str) -> bool:
        return any(map(_ITEM_PARAMETER.match, set(query.split("&")).difference(self._query.split("&"))))

    @cached_property
    def _fruitless_pages(self) -> int:
        """Counts the pages in a row, up to this one, on which the parser found neither new items nor several new URLs."""
        so_far = self._lineage.sequence
        if len(self._of_parser & set(self._new_links)) > 1:
            return 0
        return 0 if so_far >= _SEQUENCE_GRACE and self._content.has_new_items else min(so_far, MAX_FRUITLESS_PAGES) + 1

    def lineage_of(self, link: str) -> Lineage:
        if link in self._of_parser:  # The user chose it, and an API's cursors and filters look like the usual traps.
            is_endless = self._fruitless_pages > MAX_FRUITLESS_PAGES
            pattern = f"the parser finds no new items: {pattern_of(link)}" if is_endless else None
            return Lineage(sequence=self._fruitless_pages, trap_pattern=pattern)
        piece = _added_piece(self._url, link)
        growth = self._lineage.growth + 1 if piece else 0
        sequence = self._sequence(link)
        return Lineage(0, growth, sequence, self._trap_pattern(link, piece, growth, sequence))

    def _sequence(self, link: str) -> int:
        so_far = self._lineage.sequence
        if pattern_of(link) != self._pattern:
            return 0
        if so_far < _SEQUENCE_GRACE:
            return so_far + 1
        if self._links_to_new_items:
            return 0
        if self._content.is_repeat:
            return so_far + _REPEAT_WEIGHT
        return _LONG_SEQUENCE if so_far >= _LONG_SEQUENCE and self._content.has_new_words else so_far + 1

    def _trap_pattern(self, link: str, piece: str, growth: int, sequence: int) -> str | None:
        origin, target = origin_of(link), target_of(link)
        path, _, query = link.partition("?")
        if growth > MAX_GROWTH:
            return f"endless growth: {origin}/*"
        if sequence > MAX_SEQUENCE:
            return f"endless sequence: {pattern_of(link)}"
        if path == self._path and (count := query.count("&") + 1) >= 2:
            is_exploding = count >= 3 and self._offers_filters
            if (is_exploding or self._content.is_repeat) and not self._links_to_new_items and not _TOKEN.search(query):
                # Items have their own allowance. Otherwise the sorted and filtered lists next to them would use it up.
                kind = "repeated items" if self._names_another_item(query) else "filter combinations"
                return f"{'calendar' if _DATE_IN_URL.search(target) else kind}: {path[:300]}?*"
        if growth >= 2 and piece.strip("/0123456789"):
            times = target_of(self._url).count(piece)
            if times >= 1 and (self._content.is_repeat or times >= 4):
                return f"growing URLs: {origin}/*"
            if growth >= 3 and self._content.is_repeat and not self._links_to_new_items:
                return f"filter combinations: {origin}/*"
        if _TOKEN.search(_GIT_OBJECT.sub("", target)) and self._content.is_repeat:
            return f"session ids: {origin}/*"
        if _DATE_IN_URL.search(target) and self._content.is_repeat and not self._links_to_new_items:
            return f"calendar: {origin}/*"
        return None


def _parameter_names(query: str) -> set[str]:
    return {part.partition("=")[0] for part in query.split("&") if part}


def _added_piece(url: str, link: str) -> str:
    """Returns the inserted text if `link` is `url` with one insertion, or else an empty string."""
    added = len(link) - len(url)
    if added <= 0:
        return ""
    start = len(os.path.commonprefix([url, link]))
    return link[start : start + added] if link.endswith(url[start:]) else ""
