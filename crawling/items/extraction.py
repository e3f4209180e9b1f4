"""Extracts items from a page by applying the rules."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.extraction import MAX_VALUE_LENGTH, as_json, split_selector
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.tree import Tree
from crawlyard.crawling.records import ErrorCode, PageError

from .rules import FieldRule, ItemRule, parse_rules
from .values import Value, typed

MAX_ITEMS = 10_000  # of one kind on one page


class _Source(NamedTuple):
    """The element that one item is read from, and its JSON-LD object if it has one."""

    element: LexborNode
    own_object: dict[str, Any] | None = None


class ItemReader:
    def __init__(self, tree: Tree, json_ld: str | None, base_url: str, size: ParsedSize) -> None:
        self._tree, self._json_ld, self._base_url, self._size = tree, json_ld, base_url, size

    def read(self, rules: str, url: str) -> str | None:
        """Returns a page's items as JSON, with a list for each kind. Returns None if no rule applies to its URL."""
        items = {
            kind: [self._item(rule, source) for source in self._sources(kind, rule)]
            for kind, rule in parse_rules(rules).items()
            if re.search(rule.match, url)
        }
        return as_json(items) if items else None

    @cached_property
    def _objects(self) -> list[dict[str, Any]]:
        return list(_objects_in(msgspec.json.decode(self._json_ld or "[]")))

    def _sources(self, kind: str, rule: ItemRule) -> list[_Source]:
        root = self._tree.parsed.root
        assert root is not None
        if rule.json_ld:
            sources = [_Source(root, each) for each in _of_type(rule.json_ld, self._objects)]
        else:
            sources = [_Source(node) for node in dict.fromkeys(self._tree.css(rule.each) if rule.each else [root])]
        if len(sources) > MAX_ITEMS:
            raise PageError(
                ErrorCode.PARSED_TOO_LARGE, f"the page has more than {MAX_ITEMS:,} items of the kind {kind}"
            )
        return sources

    def _item(self, rule: ItemRule, source: _Source) -> dict[str, Value]:
        return {name: self._value(field, source) for name, field in rule.fields.items()}

    def _value(self, field: FieldRule, source: _Source) -> Value:
        """Returns the first value found for a field that can be converted to the field's type."""
        for found in self._candidates(field, source):
            if field.regex:
                if not (match := re.search(field.regex, str(found))):
                    continue
                found = match[1 if match.re.groups else 0] or ""
            if isinstance(found, str):
                found = self._size.counted(found[:MAX_VALUE_LENGTH])
            if (value := typed(found, field, self._base_url)) is not None:
                return value
        return None

    def _candidates(self, field: FieldRule, source: _Source) -> Iterator[str | float]:
        if field.json_ld:
            path = field.json_ld.split(".")
            starts = [source.own_object] if source.own_object else self._objects
            if path[0][:1].isupper():
                name, *path = path
                starts = _of_type(name, _objects_in(source.own_object) if source.own_object else starts)
            yield from _values_at(starts, path)
        elif field.css:
            selector, attribute = split_selector(field.css)
            for node in source.element.css(selector) if selector else [source.element]:
                yield node.attributes.get(attribute) or "" if attribute else _text_of(node, field)
        else:
            yield _text_of(source.element, field)
            yield source.element.html or ""


def _text_of(node: LexborNode, field: FieldRule) -> str:
    if node.tag not in ("script", "style") and node.css_first("script, style, sup"):
        node = node.clone()
        node.strip_tags(["script", "style"], recursive=True)
        for superscript in node.css("sup") if field.type in ("price", "number") else ():
            if field.type == "price" and re.fullmatch(r"\d\d", superscript.text().strip()):  # cents
                superscript.insert_before(field.decimal or ".")
            elif superscript.text().isdecimal():
                superscript.insert_before(" ")
    text = " ".join(node.text().split())
    return re.sub(r"([.,])[.,](?=\d\d)", r"\1", text) if field.type == "price" else text


def _of_type(name: str, objects: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each for each in objects if name in _type_names(each.get("@type"))]


def _type_names(types: object) -> list[str]:
    """Lists the types in a `@type`, shortening https://schema.org/Product and schema:Product to Product."""
    return [re.split("[/:#]", str(name))[-1] for name in (types if isinstance(types, list) else [types])]


def _objects_in(content: Any) -> Iterator[dict[str, Any]]:
    """Yields every object in a JSON value, parents first."""
    if isinstance(content, dict):
        yield content
    if isinstance(content, dict | list):
        for inner in content.values() if isinstance(content, dict) else content:
            yield from _objects_in(inner)


def _values_at(content: Any, path: list[str]) -> Iterator[str | float]:
    """Yields the scalar values at a path of keys. The path is applied to each member of a list."""
    if isinstance(content, list):
        for member in content:
            yield from _values_at(member, path)
    elif isinstance(content, dict):
        yield from _values_at(content.get(path[0] if path else "@value"), path[1:])
    elif isinstance(content, str) and not path:
        yield re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), content)  # many sites escape it as HTML
    elif content is not None and not path:
        yield str(content).lower() if isinstance(content, bool) else content
