"""Reads an element that holds a price or a number, using its markup to tell where each number ends."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from .text import collapse_spaces, copy_without_code

SEPARATOR = " | "  # put between the digits of neighboring elements
_STRUCK_TAGS = ("del", "s", "strike")
_STRUCK_CLASS = re.compile(
    r"line-through|strike-?(?:through|out)|(?<!\S)strike[d]?(?!\S)|compare[-_]?at"
    r"|(?<![a-z])(?:old|was|strike)[-_]*price|price[-_]*(?:old|was|strike)(?![a-z])",
    re.I,
)
_MAX_ANCESTORS = 4  # A shop wraps an amount in only a few elements inside the one that strikes it out.
_ANY_NUMBER = re.compile(r"\d(?:[\d.,\s]*\d)?(?![\d%])")
_WHOLE_NUMBER_AT_END = re.compile(r"(?<![\d.,])(?P<digits>\d+(?:[\s.,]\d{3})*)(?P<mark>[.,]?)\s*$")
_CENTS = re.compile(r"\d\d(?:\s?(?:[^\w\s%]|[^\W\d]{1,3}\.?))?")  # perhaps with a currency
_CENTS_CLASS = re.compile(r"cent(?!er|re)|fraction|decimal", re.I)


class NumericText(NamedTuple):
    text: str
    struck_out: tuple[str, ...] = ()  # the former prices that were removed
    is_ambiguous: bool = False  # The digits of two elements may be one number or two.


def _is_struck_out(node: LexborNode) -> bool:
    attributes = node.attributes
    if node.tag in _STRUCK_TAGS or "line-through" in (attributes.get("style") or ""):
        return True
    # A class such as "has-compare-at" may also be on the element around both prices.
    return bool(_STRUCK_CLASS.search(attributes.get("class") or "")) and len(_ANY_NUMBER.findall(node.text())) <= 1


def _is_in_struck_out(node: LexborNode | None) -> bool:
    for _ in range(_MAX_ANCESTORS + 1):
        if node is None or not node.is_element_node:
            break
        if _is_struck_out(node):
            return True
        node = node.parent
    return False


def without_former_prices(nodes: list[LexborNode]) -> list[LexborNode]:
    """Drops the elements that are struck out, unless all are: then the former price is what was asked for."""
    return [node for node in nodes if not _is_in_struck_out(node)] or nodes


def numeric_text(element: LexborNode, *, is_price: bool, decimal: str | None = None) -> NumericText:
    """Returns an element's text without what is struck out, and with a decimal mark before a price's raised cents."""
    copy = copy_without_code(element)
    struck_out = []
    for node in () if _is_in_struck_out(element) else reversed(copy.css("del, s, strike, [style], [class]")):
        if node.mem_id != copy.mem_id and _is_struck_out(node):
            struck_out.append(collapse_spaces(node.text()))
            node.replace_with(SEPARATOR)
    text, is_ambiguous = _joined(copy, is_price, decimal)
    return NumericText(collapse_spaces(text).strip("| "), tuple(struck_out), is_ambiguous)


def _joined(element: LexborNode, is_price: bool, decimal: str | None) -> tuple[str, bool]:
    """Joins an element's texts. Also returns whether it is unclear where a number ends."""
    text, last_parent, is_ambiguous = "", None, False
    for node in element.traverse(include_text=True):
        if not (piece := node.text_content if node.is_text_node else None) or (parent := node.parent) is None:
            continue
        start, end = piece.strip(), text[-40:]
        # React splits the text of one element with comments, and that is still one number.
        if start[:1].isdecimal() and parent.mem_id != last_parent:
            whole = _WHOLE_NUMBER_AT_END.search(end)
            is_marked = parent.tag == "sup" or _CENTS_CLASS.search(parent.attributes.get("class") or "")
            may_be_cents = is_price and whole and _CENTS.fullmatch(start)
            if whole and may_be_cents and (is_marked or whole["mark"] or end[-1].isdecimal()):
                mark = "" if whole["mark"] else decimal or ("," if "." in whole["digits"] else ".")
                text, piece = text.rstrip() + mark, piece.lstrip()
            elif end.rstrip()[-1:].isdecimal() or parent.tag == "sup":  # such as the mark of a footnote
                may_be_thousands = (
                    whole and re.search(r"(?<!\d)\d{1,3}$", whole["digits"]) and re.match(r"\d{3}(?!\d)", start)
                )
                is_ambiguous |= bool(may_be_cents or may_be_thousands)
                text += SEPARATOR
        text += piece
        last_parent = parent.mem_id if start else last_parent
    return re.sub(r"([.,])[.,](?=\d\d)", r"\1", text), is_ambiguous
