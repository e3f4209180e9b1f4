"""Extracts items from a page by applying the rules."""

import html
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.extraction import MAX_VALUE_LENGTH, as_json, split_selector
from crawlyard.crawling.parsing.graph import Graph, Node, type_names
from crawlyard.crawling.parsing.numeric_text import without_former_prices
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.tree import Tree
from crawlyard.crawling.records import ErrorCode, PageError

from .elements import Found, text_of
from .rules import FieldRule, ItemRule, parse_rules
from .values import Value, is_of_type, typed

MAX_ITEMS = 10_000  # of one kind on one page


class _Object(NamedTuple):
    """An object of the page's structured data, and the graph in which its references are looked up."""

    node: Node
    graph: Graph


class _Source(NamedTuple):
    """The element that one item is read from, and its structured data if it has any."""

    element: LexborNode
    own_object: _Object | None = None


class ItemReader:
    """Reads one page's items. `structured_data` has a list of blocks for each syntax, the most trusted first."""

    def __init__(
        self, tree: Tree, structured_data: list[list[Any]], base_url: str, language: str | None, size: ParsedSize
    ) -> None:
        self._tree, self._structured_data, self._size = tree, structured_data, size
        self._base_url, self._language = base_url, language

    def read(self, rules: str, url: str) -> str | None:
        """Returns a page's items as JSON, with a list for each kind. Returns None if no rule applies to its URL."""
        items = {
            kind: [self._item(rule, source) for source in self._sources(kind, rule)]
            for kind, rule in parse_rules(rules).items()
            if re.search(rule.match, url)
        }
        return as_json(items) if items else None

    @cached_property
    def _objects(self) -> list[_Object]:
        graphs = (Graph(blocks, self._base_url) for blocks in self._structured_data)
        return [_Object(node, graph) for graph in graphs for node in graph.objects()]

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
        """Returns the first value of the field's type. If that is ambiguous, a later one is not used in its place."""
        for found in self._candidates(field, source):
            content = found.content
            if field.regex:
                if not (match := re.search(field.regex, str(content))):
                    continue
                content = match[1 if match.re.groups else 0] or ""
            if isinstance(content, str):
                content = self._size.counted(content[:MAX_VALUE_LENGTH])
            found = found._replace(content=content)
            value = typed(found, field, self._base_url, self._language)
            if value is not None or is_of_type(found, field):
                return value
        return None

    def _candidates(self, field: FieldRule, source: _Source) -> Iterator[Found]:
        if field.json_ld:
            yield from self._in_structured_data(field.json_ld.split("."), source.own_object)
        elif field.css:
            selector, attribute = split_selector(field.css)
            nodes = source.element.css(selector) if selector else [source.element]
            for node in without_former_prices(nodes) if field.type == "price" else nodes:
                yield Found(node.attributes.get(attribute) or "", True) if attribute else text_of(node, field)
        else:
            yield text_of(source.element, field)
            yield Found(source.element.html or "", True)

    def _in_structured_data(self, path: list[str], own: _Object | None) -> Iterator[Found]:
        starts = [own] if own else self._objects
        if path[0][:1].isupper():
            name, *path = path
            within = [_Object(node, own.graph) for node in own.graph.objects(own.node)] if own else starts
            starts = _of_type(name, within)[:1]  # Any others are other things, such as related products.
        for node, graph in starts:
            yield from (Found(value, True) for value in _values_at(node, path, graph))


def _of_type(name: str, objects: list[_Object]) -> list[_Object]:
    """Lists the objects of a type from the first syntax that has any, because pages often say the same in two."""
    found = [each for each in objects if name in type_names(each.node)]
    return [each for each in found if each.graph is found[0].graph]


def _values_at(content: Any, path: list[str], graph: Graph) -> Iterator[str | float]:
    """Yields the scalar values at a path of keys, following references. The path is applied to each member of a list."""
    if isinstance(content, list):
        for member in content:
            yield from _values_at(member, path, graph)
    elif isinstance(content, dict):
        yield from _values_at(graph.whole(content).get(path[0]) if path else content.get("@value"), path[1:], graph)
    elif isinstance(content, str) and path:  # A bare URL can be a reference too.
        if len(referenced := graph.whole({"@id": content})) > 1:
            yield from _values_at(referenced, path, graph)
    elif isinstance(content, str):
        yield re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), content)  # many sites escape it as HTML
    elif content is not None and not path:
        yield str(content).lower() if isinstance(content, bool) else content
