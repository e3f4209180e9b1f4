"""Reads a page's metadata, which hints at the type of page and at its main content."""

import re
from itertools import pairwise
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from .blocks import words_of

_MAX_JSON_LD_LENGTH = 100_000
# Each pattern is matched against the page's schema.org and Open Graph types, and its canonical URL.
_KINDS = (
    re.compile(r"article|posting|/blog|/news"),
    re.compile(r"product\b|/products?/|/p/"),
    re.compile(r"collection|itemlist|categor|/c/|/shop"),
    re.compile(r"discussion|qapage|forum|thread|topic|question"),
    re.compile(r"faqpage|service"),
)


class Metadata(NamedTuple):
    title_words: set[str]
    phrases: set[tuple[str, str]]  # the pairs of words in its description and its JSON-LD
    kinds: list[bool]


def read_metadata(parsed: LexborHTMLParser) -> Metadata:
    def attributes(selector: str, name: str) -> str:
        return " ".join(node.attributes.get(name) or "" for node in parsed.css(selector)[:20])

    title = parsed.css_first("title")
    json_ld = " ".join(node.text() for node in parsed.css("script[type*='ld+json']"))[:_MAX_JSON_LD_LENGTH]
    words = words_of(attributes("meta[name=description], meta[property='og:description']", "content")[:5000] + json_ld)
    types = re.findall(r'"@type": ?"(\w+)', json_ld)
    types += [attributes("meta[property='og:type']", "content"), attributes("link[rel=canonical]", "href")]
    kinds = [bool(kind.search(" ".join(types).lower())) for kind in _KINDS]
    return Metadata(set(words_of(title.text() if title else "")), set(pairwise(words)), kinds)
