"""Reads a page's schema.org microdata and RDFa into objects that have the form of JSON-LD."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

from selectolax.lexbor import LexborNode

from crawlyard.crawling.policy.urls import resolve_with_fragment

from .graph import Node
from .numeric_text import SEPARATOR, numeric_text, without_former_prices
from .size import ParsedSize
from .text import element_text
from .tree import Tree

MAX_DEPTH = 20  # of items within items
MAX_TEXT_LENGTH = 10_000  # A property such as articleBody repeats the text of the page.
MAX_ELEMENTS = 200_000  # With `itemref`, a small page can make items visit each other without end.
_SCHEMA_ORG = re.compile(r"https?://(?:www\.)?schema\.org/?|schema:", re.I)
_URL_ATTRIBUTES = {"a": "href", "area": "href", "link": "href", "object": "data"}
_URL_ATTRIBUTES |= dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src")
_PRICES = ("price", "lowPrice", "highPrice")
_VALUE_ATTRIBUTES = {"time": "datetime", "data": "value", "meter": "value"}


class _Reader:
    """Reads one of the two syntaxes. They differ mainly in the names of their attributes."""

    scope: ClassVar[str]  # starts an item
    type: ClassVar[str]
    property: ClassVar[str]
    id: ClassVar[str]

    def __init__(self, tree: Tree, base_url: str, size: ParsedSize) -> None:
        self._tree, self._base_url, self._size = tree, base_url, size
        self._read: set[int] = set()  # the elements whose items have been read
        self._elements_left = MAX_ELEMENTS

    def items(self) -> Iterator[Node]:
        """Yields the items that are not a property of another. One that is marked as a property may belong to none."""
        scopes = self._tree.css(f"[{self.scope}][{self.type}]")
        for element in sorted(scopes, key=lambda each: self.property in each.attrs):
            if element.mem_id not in self._read and self._is_schema_org(element):
                yield {"@context": "https://schema.org"} | self._item(element, ())

    def _is_schema_org(self, element: LexborNode) -> bool:
        return bool(_SCHEMA_ORG.search(element.attrs.get(self.type) or ""))

    def _referenced(self, element: LexborNode) -> list[LexborNode]:
        """Lists the elements elsewhere on the page that hold more of an item's properties."""
        return []

    def _item(self, element: LexborNode, outer: tuple[int, ...]) -> Node:
        self._read.add(element.mem_id)
        values: dict[str, list[Any]] = {}
        if types := _names(element.attrs.get(self.type)):
            values["@type"] = types
        if name := element.attrs.get(self.id):
            values["@id"] = [name]
        outer = (*outer, element.mem_id)
        holders: dict[str, list[LexborNode]] = {}
        for holder in self._properties(element) if len(outer) < MAX_DEPTH else ():
            for name in _names(holder.attrs.get(self.property)) if holder.mem_id not in outer else ():
                holders.setdefault(name, []).append(holder)
        for name, nodes in holders.items():
            is_price = name in _PRICES
            for holder in without_former_prices(nodes) if is_price else nodes:
                value = self._item(holder, outer) if self.scope in holder.attrs else self._value(holder, is_price)
                self._size.add(len(name) + len(value))
                values.setdefault(name, []).append(value)
        return {name: found[0] if len(found) == 1 else found for name, found in values.items()}

    def _properties(self, item: LexborNode) -> Iterator[LexborNode]:
        """Yields the elements that hold an item's properties, without entering the items inside it."""
        pending = [*item.iter(), *self._referenced(item)][::-1]
        while pending:
            if (element := pending.pop()).is_element_node:
                self._elements_left -= 1
                if self._elements_left < 0:
                    raise OverflowError
                attributes = element.attributes
                if attributes.get(self.property):
                    yield element
                if self.scope not in attributes:
                    pending += reversed(list(element.iter()))

    def _value(self, element: LexborNode, is_price: bool) -> str | Node:
        attributes, tag = element.attributes, element.tag or ""
        if "content" in attributes:
            return (attributes["content"] or "")[:MAX_TEXT_LENGTH]
        if address := attributes.get(_URL_ATTRIBUTES.get(tag, "")):
            return (resolve_with_fragment(self._base_url, address) or address)[:MAX_TEXT_LENGTH]
        if value := attributes.get(_VALUE_ATTRIBUTES.get(tag, "")):
            return value[:MAX_TEXT_LENGTH]
        if is_price:  # The element holds only one amount, so digits that are set apart belong to it.
            return numeric_text(element, is_price=True).text.replace(SEPARATOR, " ")[:MAX_TEXT_LENGTH]
        return element_text(element)[:MAX_TEXT_LENGTH]


class _Microdata(_Reader):
    scope, type, property, id = "itemscope", "itemtype", "itemprop", "itemid"

    @cached_property
    def _by_id(self) -> dict[str | None, LexborNode]:
        return {element.id: element for element in reversed(self._tree.css("[id]"))}

    def _referenced(self, element: LexborNode) -> list[LexborNode]:
        names = dict.fromkeys((element.attrs.get("itemref") or "").split())
        return [self._by_id[name] for name in names if name in self._by_id]


class _Rdfa(_Reader):
    scope, type, property, id = "typeof", "typeof", "property", "resource"

    def _is_schema_org(self, element: LexborNode) -> bool:
        if ":" in (element.attrs.get(self.type) or ""):
            return super()._is_schema_org(element)
        node: LexborNode | None = element
        while node is not None and node.is_element_node:
            if "vocab" in node.attrs:
                return bool(_SCHEMA_ORG.match(node.attrs["vocab"] or ""))
            node = node.parent
        return False

    def _item(self, element: LexborNode, outer: tuple[int, ...]) -> Node:
        item = super()._item(element, outer)
        # A link that has a type, such as a breadcrumb, describes the page that it leads to.
        address = element.attrs.get("href") and resolve_with_fragment(self._base_url, element.attrs["href"] or "")
        return {"@id": address} | item if address else item

    def _value(self, element: LexborNode, is_price: bool) -> str | Node:
        return {"@id": name} if (name := element.attrs.get(self.id)) else super()._value(element, is_price)


def _names(attribute: str | None) -> list[str]:
    """Lists the types or properties in an attribute, without the address of schema.org."""
    return list(dict.fromkeys(filter(None, _SCHEMA_ORG.sub("", attribute or "").split())))[:MAX_DEPTH]


def read_microdata(tree: Tree, base_url: str, size: ParsedSize) -> list[Node]:
    """Returns the page's top-level microdata items, and then its RDFa items."""
    if not tree.parsed.css_first("[itemtype], [typeof]"):
        return []
    return [item for reader in (_Microdata, _Rdfa) for item in reader(tree, base_url, size).items()]
