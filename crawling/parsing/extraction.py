"""Extracts Open Graph data, and the custom fields of --extract and --contains."""

import re
from dataclasses import dataclass
from functools import lru_cache

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from crawlyard.crawling.policy.patterns import TextPattern, check_regex

from .size import ParsedSize
from .text import collapse_spaces
from .tree import Tree

MAX_MATCHES = 1000
MAX_VALUE_LENGTH = 100_000
_encode = msgspec.json.Encoder(decimal_format="number").encode
_RULE = re.compile(r"(?P<name>[\w-]{1,63})(?P<all>\[\])?\s*=(?P<selector>.+)", re.S)
_SEARCH = re.compile(r"(?P<name>[\w-]{1,63})\s*=(?P<pattern>.+)", re.S)
_SELECTOR = re.compile(r"(.*?)(?:::text|::attr\(([^()\s]+)\))?", re.S)


@dataclass(frozen=True)
class Rule:
    name: str
    selector: str
    attribute: str | None
    takes_all: bool


@dataclass(frozen=True)
class Search:
    name: str
    pattern: TextPattern


@lru_cache(maxsize=256)
def parse_search(text: str) -> Search:
    """Parses a --contains rule, such as `analytics=G-ABC123`."""
    if not (found := _SEARCH.fullmatch(text.strip())):
        raise ValueError(f"{text[:100]!r} must have the form NAME=REGEX, such as analytics=G-ABC123")
    return Search(found["name"], TextPattern(check_regex(found["pattern"])))


@lru_cache(maxsize=256)
def parse_rule(text: str) -> Rule:
    """Parses an --extract rule, such as `price=.price` (the first match) or `images[]=img::attr(src)` (every match)."""
    if not (found := _RULE.fullmatch(text.strip())):
        raise ValueError(f"{text!r} must have the form NAME=SELECTOR, such as price=.price or images[]=img::attr(src)")
    selector, attribute = split_selector(found["selector"])
    return Rule(found["name"], check_selector(selector), attribute, bool(found["all"]))


@lru_cache(maxsize=1024)
def split_selector(text: str) -> tuple[str, str | None]:
    """Splits off a final ::text or ::attr(NAME). Returns the validated selector, which may be empty, and the attribute."""
    found = _SELECTOR.fullmatch(text.strip())
    assert found
    selector = found[1].strip()
    return selector and check_selector(selector), found[2] and found[2].lower()


def check_selector(selector: str, examples: str = "div.price or a::attr(href)") -> str:
    """Returns a CSS selector unchanged, or raises ValueError if it is not valid."""
    try:
        if "::" in re.sub(r""""[^"]*"|'[^']*'""", "", selector):
            raise SelectolaxError
        LexborHTMLParser("<p>").css(selector)
    except SelectolaxError:
        raise ValueError(f"{selector!r} is not a CSS selector. Use one such as {examples}") from None
    return selector


def as_json(content: object) -> str:
    """Encodes as JSON, replacing NUL, which Postgres rejects."""
    encoded = _encode(content).decode()
    return re.sub(r"\\\\|\\u0000", lambda found: found[0].replace("0000", "fffd"), encoded)


def _value(node: LexborNode, attribute: str | None) -> str | None:
    if attribute:
        return (node.attributes[attribute] or "")[:MAX_VALUE_LENGTH] if attribute in node.attributes else None
    return collapse_spaces(node.text())[:MAX_VALUE_LENGTH]


def extract(tree: Tree, rules: tuple[str, ...], size: ParsedSize) -> dict[str, object]:
    fields: dict[str, object] = {}
    for rule in map(parse_rule, rules):
        values = (
            size.counted(value)
            for node in tree.css(rule.selector)[:MAX_MATCHES]
            if (value := _value(node, rule.attribute)) is not None
        )
        fields[rule.name] = list(values) if rule.takes_all else next(values, None)
    return fields


def search(markup: str, rules: tuple[str, ...]) -> dict[str, bool | None]:
    """Returns whether the HTML matches each --contains rule. The answer is None if the search timed out."""
    return {rule.name: rule.pattern.search(markup) for rule in map(parse_search, rules)}


def read_open_graph(meta: dict[str, list[str]]) -> str | None:
    found = {name[3:100]: values[0][:MAX_VALUE_LENGTH] for name, values in meta.items() if name.startswith("og:")}
    return as_json(found) if found else None
