"""Reads what a page says about itself, which hints at its kind and at its main content."""

import re
from itertools import pairwise
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from .blocks import words_of

_MAX_CHARACTERS = 100_000  # of JSON-LD
# Each is looked for among the page's schema.org and Open Graph types, and in the path of its canonical URL.
_KINDS = [
    re.compile(pattern)
    for pattern in (
        r"article|posting|/blog|/news",
        r"product\b|/products?/|/p/",
        r"collection|itemlist|categor|/c/|/shop",
        r"discussion|qapage|forum|thread|topic|question",
        r"faqpage|service",
    )
]


class Metadata(NamedTuple):
    title_words: set[str]
    phrases: set[tuple[str, str]]  # the pairs of words in its description and its JSON-LD
    kinds: list[bool]


def read_metadata(parsed: LexborHTMLParser) -> Metadata:
    def attributes(selector: str, name: str) -> str:
        return " ".join(node.attributes.get(name) or "" for node in parsed.css(selector)[:20])

    title = parsed.css_first("title")
    json_ld = " ".join(node.text() for node in parsed.css("script[type*='ld+json']"))[:_MAX_CHARACTERS]
    words = words_of(attributes("meta[name=description], meta[property='og:description']", "content")[:5000] + json_ld)
    types = re.findall(r'"@type": ?"(\w+)', json_ld)
    types += [attributes("meta[property='og:type']", "content"), attributes("link[rel=canonical]", "href")]
    said = " ".join(types).lower()
    return Metadata(
        set(words_of(title.text() if title else "")),
        set(pairwise(words)),
        [bool(kind.search(said)) for kind in _KINDS],
    )
