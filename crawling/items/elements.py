"""Reads the text of the elements that a field selects, keeping what the markup says about prices and numbers."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.text import collapse_spaces

from .rules import FieldRule

_STRUCK_TAGS = ("del", "s", "strike")
_STRUCK_CLASS = re.compile(
    r"line-through|strike|compare[-_]?at|(?<![a-z])(?:old|was)[-_]*price|price[-_]*(?:old|was)(?![a-z])", re.I
)
_MAX_ANCESTORS = 4  # A shop wraps an amount in only a few elements inside the one that strikes it out.


class Found(NamedTuple):
    """A candidate for a field's value."""

    content: str | float
    is_for_programs: bool = False  # It is from an attribute or from structured data.
    struck_out: tuple[str, ...] = ()  # the former prices that were removed from the text


def is_struck_out(node: LexborNode) -> bool:
    attributes = node.attributes
    is_styled = "line-through" in (attributes.get("style") or "") or _STRUCK_CLASS.search(attributes.get("class") or "")
    return node.tag in _STRUCK_TAGS or bool(is_styled)


def without_former_prices(nodes: list[LexborNode]) -> list[LexborNode]:
    """Drops the elements that are struck out, unless all are: then the rule asks for the former price."""
    return [node for node in nodes if not _is_in_struck_out(node)] or nodes


def _is_in_struck_out(node: LexborNode | None) -> bool:
    for _ in range(_MAX_ANCESTORS + 1):
        if node is None or not node.is_element_node:
            break
        if is_struck_out(node):
            return True
        node = node.parent
    return False


def text_of(element: LexborNode, field: FieldRule) -> Found:
    if element.tag in ("script", "style") or not any(child.is_element_node for child in element.iter()):
        return Found(collapse_spaces(element.text()))
    is_numeric = field.type in ("price", "number")
    if not is_numeric and not element.css_first("script, style"):
        return Found(collapse_spaces(element.text()))
    copy = element.clone()
    copy.strip_tags(["script", "style"], recursive=True)
    struck_out = _remove_struck_out(copy) if is_numeric and not _is_in_struck_out(element) else ()
    return Found(collapse_spaces(_with_numbers_apart(copy, field) if is_numeric else copy.text()), False, struck_out)


def _remove_struck_out(element: LexborNode) -> tuple[str, ...]:
    texts = []
    for node in reversed(element.css("del, s, strike, [style], [class]")):
        if node.mem_id != element.mem_id and is_struck_out(node):
            texts.append(collapse_spaces(node.text()))
            node.replace_with(" ")
    return tuple(texts)


def _with_numbers_apart(element: LexborNode, field: FieldRule) -> str:
    """Joins an element's texts, so that digits in neighboring elements do not run together into one number."""
    text, last_parent = "", None
    for node in element.traverse(include_text=True):
        if not (piece := node.text_content if node.is_text_node else None):
            continue
        is_raised = node.parent is not None and node.parent.tag == "sup"
        whole = re.search(r"(?<![\d.,])\d+(?:[ .,]\d{3})*([.,]?)\s*$", text[-40:].replace("\xa0", " "))
        # React splits the text of one element with comments, and that is still one number.
        parent = node.parent and node.parent.mem_id
        is_adjacent = parent != last_parent and text[-1:].isdecimal() and piece[0].isdecimal()
        if field.type == "price" and whole and (is_raised or is_adjacent) and re.fullmatch(r"\d\d\D*", piece.strip()):
            mark = "" if whole[1] else field.decimal or ("," if "." in whole[0] else ".")
            text, piece = text.rstrip() + mark, piece.lstrip()  # These are the cents.
        elif is_adjacent or (is_raised and piece.strip().isdecimal()):  # such as the mark of a footnote
            text += " | "
        text, last_parent = text + piece, parent
    return re.sub(r"([.,])[.,](?=\d\d)", r"\1", text)
