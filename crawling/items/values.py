"""Converts what was found for a field to a value of its type. Anything that is ambiguous becomes None."""

from crawlyard.crawling.parsing.text import collapse_spaces
from crawlyard.crawling.policy.urls import resolve_with_fragment

from .dates import has_date, read_date
from .elements import Found
from .languages import decimal_marks
from .numbers import Notation, read_number
from .prices import has_price, read_price
from .rules import FieldRule

Value = str | int | float | None


def typed(found: Found, rule: FieldRule, base_url: str, language: str | None) -> Value:
    if not isinstance(found.content, str) and rule.type in ("number", "price"):
        return found.content
    if found.is_ambiguous or not (text := collapse_spaces(str(found.content))):
        return None
    if rule.type in ("number", "price"):
        notation = Notation(rule.decimal, decimal_marks(language), found.is_for_programs)
        if rule.type == "number":
            return read_number(text, notation)
        return read_price(text, notation, found.struck_out)
    if rule.type == "date":
        return read_date(text, rule.format, language)
    return resolve_with_fragment(base_url, str(found.content)) if rule.type == "url" else text


def is_of_type(found: Found, rule: FieldRule) -> bool:
    """Checks whether a candidate holds a number, a price or a date, as the rule wants, even if it cannot be read."""
    text = collapse_spaces(str(found.content))
    if rule.type == "price":
        return found.is_ambiguous or has_price(text)
    if rule.type == "number":
        return any(map(str.isdecimal, text))
    return rule.type == "date" and not rule.format and has_date(text)
