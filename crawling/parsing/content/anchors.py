"""Finds the headings and reference entries of the main content, and the #fragment that leads to each."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.text import without_break_hints
from crawlyard.crawling.parsing.tree import element_starting_with, is_same
from crawlyard.crawling.records import Anchor

from .markdown import Passage


def anchors_of(passages: list[Passage]) -> Iterator[Anchor]:
    for index, passage in enumerate(passages):
        yield from (Anchor(_text_of(heading), _id_of_heading(heading)) for heading in passage.headings)
        if passage.term is not None and (term_id := _own_id(passage.term)):
            length = _end_of_entry(passage.term, passages, index) - passage.start
            yield Anchor(_text_of(passage.term), term_id, length)


def _text_of(node: LexborNode) -> str:
    return without_break_hints(node.text()).strip()[:500]


def _own_id(node: LexborNode) -> str | None:
    """Returns the id of an element, of an anchor inside it, or of an empty anchor just before it."""
    if named := node.css_first("[id], a[name]"):
        return named.id or named.attributes.get("name")
    before = node.prev
    while before is not None and before.is_empty_text_node:
        before = before.prev
    if before is not None and before.tag == "a" and before.child is None:
        return before.id or before.attributes.get("name")
    return None


def _id_of_heading(heading: LexborNode) -> str | None:
    """Returns a heading's own id, or else that of an element that starts with it."""
    if own := _own_id(heading):
        return own
    node = heading
    while (parent := element_starting_with(node)) is not None and parent.tag not in ("body", "main"):
        if name := parent.id or (parent.tag == "a" and parent.attributes.get("name")):
            return name
        node = parent
    return None


def _end_of_entry(term: LexborNode, passages: list[Passage], index: int) -> int:
    """Returns the offset at which a term's definition ends. Other terms may come between, unless one has an id."""
    end, has_definition = passages[index].end, False
    for later in range(index + 1, len(passages)):
        node: LexborNode | None = passages[later].first_node
        while node is not None and not is_same(node.parent, term.parent):
            node = node.parent
        if node is None or (node.tag != "dd" and (has_definition or _own_id(node))):
            break
        if node.tag == "dd":
            end, has_definition = passages[later].end, True
    return end
