"""Reads the text or an attribute of an element that a field selects, in the way that the field's type needs."""

from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.numeric_text import numeric_text
from crawlyard.crawling.parsing.text import collapse_spaces, element_text

from .booleans import BOOLEAN_ATTRIBUTES
from .misses import Cause, Gap
from .rules import NUMERIC_TYPES, FieldRule


class Found(NamedTuple):
    """A candidate for a field's value."""

    content: str | float
    is_for_programs: bool = False  # It is from an attribute or from structured data.
    struck_out: tuple[str, ...] = ()  # the former prices that were removed from the text
    is_ambiguous: bool = False  # The markup does not show where a number ends.


def attribute_of(element: LexborNode, name: str, field: FieldRule) -> Found | Gap:
    attributes = element.attributes
    if field.type == "boolean" and name in BOOLEAN_ATTRIBUTES and not (field.regex or field.true_if):
        return Found(str(name in attributes), True)
    return Found(attributes[name] or "", True) if name in attributes else Gap(Cause.NO_ATTRIBUTE, ", ".join(attributes))


def text_of(element: LexborNode, field: FieldRule) -> Found:
    if element.tag in ("script", "style") or not any(child.is_element_node for child in element.iter()):
        return Found(collapse_spaces(element.text()))
    if field.type in NUMERIC_TYPES:
        text, struck_out, is_ambiguous = numeric_text(element, is_price=field.type == "price", decimal=field.decimal)
        return Found(text, struck_out=struck_out, is_ambiguous=is_ambiguous and not field.regex)
    # A date or a currency often has its own element, with no space between it and the words around it.
    separator = " " if field.type in ("date", "currency") and not (field.format or field.regex) else ""
    return Found(element_text(element, separator))
