"""Parses HTML into a tree whose text keeps the words of neighboring blocks apart."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from selectolax.lexbor import LexborNode

from .display import parse_as_displayed

BLOCK_TAGS = {
    "address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr",
    "legend", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th", "ul",
}  # fmt: skip
HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
LINKING_TAGS = {
    "a", "area", "audio", "embed", "frame", "iframe", "image", "img", "link", "object", "script", "source", "track", "use",
    "video",
}  # fmt: skip
_LINK_OR_ID = re.compile(r"<a|\sid\s*=", re.I)


def is_same(first: LexborNode | None, second: LexborNode | None) -> bool:
    """Checks whether two nodes are one. `==` would serialize both, and take nodes with the same HTML for equal."""
    return first is not None and second is not None and first.mem_id == second.mem_id


def element_starting_with(node: LexborNode) -> LexborNode | None:
    """Returns a node's parent, if no element with content comes before the node in it."""
    parent = node.parent
    first = parent and next((child for child in parent.iter() if child.child is not None), None)
    return parent if is_same(first, node) else None


def ancestors_of(node: LexborNode) -> Iterator[LexborNode]:
    """Yields a node's parent, then that one's parent, and so on."""
    parent = node.parent
    while parent is not None:
        yield parent
        parent = parent.parent


def has_ancestor(node: LexborNode, tags: tuple[str, ...]) -> bool:
    parent = node.parent
    while parent is not None and parent.tag not in tags:
        parent = parent.parent
    return parent is not None


class Tree:
    """A parsed page, with a space added around each block element. Its elements are indexed by tag in a single pass."""

    def __init__(self, markup: str, *, scripting: bool = True) -> None:
        self.parsed = parse_as_displayed(markup, scripting=scripting)
        self.css = self.parsed.css
        by_tag = defaultdict[str | None, list[LexborNode]](list)
        self.headings: list[LexborNode] = []
        self.linking: list[LexborNode] = []  # the elements that may refer to a URL
        for node in self.parsed.root.traverse() if self.parsed.root else ():
            by_tag[tag := node.tag].append(node)
            if tag in BLOCK_TAGS:
                node.insert_before(" ")
                node.insert_after(" ")
                if tag in HEADING_TAGS:
                    self.headings.append(node)
            elif tag in LINKING_TAGS:
                self.linking.append(node)
        self._by_tag = dict(by_tag)

    def tags(self, name: str) -> list[LexborNode]:
        """Lists the elements with this tag that have not been removed, in document order."""
        return [node for node in self._by_tag.get(name, ()) if node.parent is not None]

    def with_role(self, role: str) -> list[LexborNode]:
        """Lists the elements with this ARIA role that have not been removed."""
        return [node for node, its_role in self._roles if its_role == role and node.parent is not None]

    def noscripts(self) -> Iterator["Tree"]:
        """Parses each `<noscript>` that may contain links or ids, one at a time, because a gallery can have thousands."""
        for node in self.tags("noscript"):
            if _LINK_OR_ID.search(markup := node.text()):
                yield Tree(markup, scripting=False)

    @cached_property
    def _roles(self) -> list[tuple[LexborNode, str | None]]:
        return [(node, node.attrs.get("role")) for node in self.css("[role]")]
