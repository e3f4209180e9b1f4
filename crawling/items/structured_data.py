"""Finds the objects and values that rules ask for in a page's JSON-LD, microdata and RDFa."""

import html
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from crawlyard.crawling.parsing.graph import Graph, Node, type_names
from crawlyard.crawling.parsing.json_ld import unreadable_json_ld
from crawlyard.crawling.parsing.tree import Tree

from .elements import Found
from .misses import Cause, Gap

_SCHEMA_TERM = re.compile(r"https?://(?:www\.)?schema\.org/\w+")


class DataObject(NamedTuple):
    """An object of the page's structured data, and the graph in which its references are looked up."""

    node: Node
    graph: Graph


class StructuredData:
    """One page's structured data. `syntaxes` has a list of blocks for each syntax, the most trusted first."""

    def __init__(self, tree: Tree, syntaxes: list[list[Any]], base_url: str) -> None:
        self._tree, self._syntaxes, self._base_url = tree, syntaxes, base_url

    @cached_property
    def _objects(self) -> list[DataObject]:
        graphs = (Graph(blocks, self._base_url) for blocks in self._syntaxes)
        return [DataObject(node, graph) for graph in graphs for node in graph.objects()]

    @cached_property
    def _unreadable_blocks(self) -> list[tuple[str, str]]:
        return unreadable_json_ld(self._tree)

    @cached_property
    def currencies(self) -> set[str]:
        """The codes that the page gives as a `priceCurrency`, or in Open Graph tags."""
        codes = [each.node.get("priceCurrency") for each in self._objects]
        codes += [tag.attributes.get("content") for tag in self._tree.css('meta[property$="price:currency"]')]
        return {code.strip().upper() for code in codes if isinstance(code, str)}

    def of_type(self, name: str) -> list[DataObject]:
        return _of_type(name, self._objects)

    def why_no_object(self, name: str, among: list[DataObject] | None = None) -> Gap:
        """Explains why the page, or a part of it, has no object of a type."""
        types = (each for node, _ in (self._objects if among is None else among) for each in type_names(node))
        return self._broken_block_with(name) or Gap(Cause.NO_OBJECT, ", ".join(dict.fromkeys(types)))

    def candidates(self, dotted_path: str, own: DataObject | None, *, takes_all: bool) -> Iterator[Found | Gap]:
        """Yields the values at a path, within the item's own object if it has one. Gaps say why there may be none."""
        path, starts = dotted_path.split("."), [own] if own else self._objects
        if name := type_in_path(dotted_path):
            within = [DataObject(node, own.graph) for node in own.graph.objects(own.node)] if own else starts
            # For a single value, any other objects are other things, such as related products.
            path, starts = path[1:], _of_type(name, within)[: None if takes_all else 1]
            if not starts:
                yield self.why_no_object(name, within)
        elif not own and not (starts := [each for each in starts if path[0] in each.node]):
            yield self._broken_block_with(path[0]) or Gap(Cause.NO_PATH if self._objects else Cause.NO_OBJECT)
        graph_with_values = None
        for node, graph in starts:
            if takes_all and graph_with_values not in (None, graph):  # The next syntax would repeat them.
                return
            for candidate in _values_at(node, path, graph):
                graph_with_values = graph if isinstance(candidate, Found) else graph_with_values
                yield candidate

    def _broken_block_with(self, word: str) -> Gap | None:
        return next((Gap(Cause.BROKEN_JSON_LD, error) for text, error in self._unreadable_blocks if word in text), None)


def type_in_path(dotted_path: str) -> str | None:
    """Returns the type that a path such as Product.name begins with."""
    return dotted_path.partition(".")[0] if dotted_path[:1].isupper() else None


def _of_type(name: str, objects: list[DataObject]) -> list[DataObject]:
    """Lists the objects of a type from the first syntax that has any, because pages often say the same in two."""
    found = [each for each in objects if name in type_names(each.node)]
    return [each for each in found if each.graph is found[0].graph]


def _values_at(content: Any, path: list[str], graph: Graph) -> Iterator[Found | Gap]:
    """Yields the scalar values at a path of keys, following references. The path is applied to each member of a list."""
    if content is None or content == []:
        yield Gap(Cause.EMPTY)
    elif isinstance(content, list):
        for member in content:
            yield from _values_at(member, path, graph)
    elif isinstance(content, dict):
        node = graph.whole(content)
        key = path[0] if path else "@id" if _SCHEMA_TERM.fullmatch(str(node.get("@id"))) else "@value"
        if key in node:
            yield from _values_at(node[key], path[1:], graph)
        else:
            keys = ", ".join(each for each in node if not each.startswith("@"))
            yield Gap(Cause.NO_PATH if path else Cause.NOT_A_VALUE, keys)
    elif path:  # A bare URL can be a reference too.
        referenced = graph.whole({"@id": content}) if isinstance(content, str) else {}
        yield from _values_at(referenced, path, graph) if len(referenced) > 1 else [Gap(Cause.NO_PATH)]
    elif isinstance(content, str):  # Many sites escape it as HTML.
        yield Found(re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), content), True)
    else:
        yield Found(str(content).lower() if isinstance(content, bool) else content, True)
