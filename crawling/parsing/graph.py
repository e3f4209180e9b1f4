"""A page's structured data as a graph, in which an object's `@id` can stand for the object."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

Node = dict[str, Any]

_NAMING_PROPERTIES = ("name", "headline", "sku", "price")


def listed(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def type_names(node: Node) -> list[str]:
    """Lists an object's types, shortening https://schema.org/Product and schema:Product to Product."""
    return [re.split("[/:#]", name)[-1] for name in listed(node.get("@type")) if isinstance(name, str)]


def _objects_in(content: Any) -> Iterator[Node]:
    """Yields every object in a JSON value, parents first."""
    if isinstance(content, dict):
        yield content
    if isinstance(content, dict | list):
        for inner in content.values() if isinstance(content, dict) else content:
            yield from _objects_in(inner)


class Graph:
    """Joins the objects that have the same `@id`. Relative ids are resolved against `base_url`."""

    def __init__(self, blocks: list[Any], base_url: str = "") -> None:
        self._blocks, self._base_url = blocks, base_url
        parts = defaultdict[str, list[Node]](list)
        for node in _objects_in(blocks):
            if name := self._id_of(node):
                parts[name].append(node)
        self._by_id = {
            name: {key: value for node in reversed(nodes) for key, value in node.items()}
            for name, nodes in parts.items()
            if _describe_one_thing(nodes)
        }

    def _id_of(self, node: Node) -> str | None:
        name = node.get("@id")
        try:
            return urljoin(self._base_url, name) if name and isinstance(name, str) else None
        except ValueError:
            return None

    def whole(self, node: Node) -> Node:
        """Returns an object with the properties that the page gives it elsewhere."""
        known = self._by_id.get(self._id_of(node) or "")
        return known | node if known else node

    def objects(self, within: Node | None = None) -> list[Node]:
        """Lists each object once, parents first: those of the page, or those in one object and those that it refers to."""
        found: dict[str | int, Node] = {}
        for node in _objects_in(self._blocks if within is None else within):
            name = self._id_of(node)
            found.setdefault(name if name and name in self._by_id else id(node), self.whole(node))
        return list(found.values())


def _describe_one_thing(nodes: list[Node]) -> bool:
    """Checks that objects do not contradict each other. Some templates give every product of a list the same id."""
    return all(len({str(node[key]) for node in nodes if key in node}) <= 1 for key in _NAMING_PROPERTIES)
