"""Reads a page's metadata, which hints at the type of page and at its main content."""

import re
from itertools import pairwise
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from .blocks import words_of

Phrases = set[tuple[str, str]]  # pairs of consecutive words

_MAX_JSON_LD_LENGTH = 100_000
_TYPE = re.compile(r'"@type": ?"(\w+)')
_DESCRIPTIVE_VALUE = re.compile(
    r'"(description|articleBody|text|name|headline|reviewBody)": ?"([^"\\]*(?:\\.[^"\\]*)*)'
)
_ORIGIN = re.compile(r"^(?:\w+:)?//[^/]*")
# Each pattern is matched against the page's schema.org and Open Graph types, and the path of its canonical URL.
_KINDS = (
    re.compile(r"article|posting|/blog|/news"),
    re.compile(r"product\b|/products?/|/p/"),
    re.compile(r"collection|itemlist|categor|/c/|/shop"),
    re.compile(r"discussion|qapage|forum|thread|topic|question"),
    re.compile(r"faqpage|service"),
)


class Metadata(NamedTuple):
    title_words: set[str]
    phrases: tuple[Phrases, ...]  # those of its description, and of the descriptions and the names in its JSON-LD
    tokens: list[str]  # its declared types, the words of its title and canonical path, and the class names of its body
    measures: list[float]  # which of `_KINDS` it matches, and the form of its canonical path


def read_metadata(parsed: LexborHTMLParser) -> Metadata:
    def attribute(selector: str, name: str) -> str:
        node = parsed.css_first(selector)
        return (node.attributes.get(name) or "")[:2000] if node else ""

    title = parsed.css_first("title")
    title_words = words_of(title.text()[:500] if title else "")
    description = attribute("meta[name=description], meta[property='og:description']", "content")
    json_ld = " ".join(node.text() for node in parsed.css("script[type*='ld+json']"))[:_MAX_JSON_LD_LENGTH]
    values = _DESCRIPTIVE_VALUE.findall(json_ld)
    texts = " ".join(value for key, value in values if key in ("description", "articleBody", "text"))
    names = " ".join(value for key, value in values if key in ("name", "headline"))
    types = [*dict.fromkeys(_TYPE.findall(json_ld)), "og:" + attribute("meta[property='og:type']", "content")]
    url = attribute("link[rel=canonical]", "href") or attribute("meta[property='og:url']", "content")
    path = _ORIGIN.sub("", url).lower()
    tokens = [f"@{name.lower()}" for name in types] + title_words + [f"/{word}" for word in words_of(path)]
    tokens += [f".{word}" for word in re.findall("[a-z]{3,}", attribute("body", "class"))]
    declared = " ".join([*types, path]).lower()
    measures = [float(bool(kind.search(declared))) for kind in _KINDS]
    measures += [path.rstrip("/").count("/") if url else -1, path.count("-"), len(title_words)]
    phrases = tuple(set(pairwise(words_of(text))) for text in (description, texts, names))
    return Metadata(set(title_words), phrases, tokens, measures)
