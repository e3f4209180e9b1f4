"""Converts what was found for a field to a value of its type. Anything that is ambiguous becomes None."""

from crawlyard.crawling.parsing.text import collapse_spaces
from crawlyard.crawling.policy.urls import resolve_with_fragment

from .dates import read_date
from .elements import Found
from .languages import decimal_marks
from .numbers import Notation, read_number
from .prices import read_price
from .rules import FieldRule

Value = str | int | float | None


def typed(found: Found, rule: FieldRule, base_url: str, language: str | None) -> Value:
    if not isinstance(found.content, str) and rule.type in ("number", "price"):
        return found.content
    if not (text := collapse_spaces(str(found.content))):
        return None
    if rule.type in ("number", "price"):
        notation = Notation(rule.decimal, decimal_marks(language), found.is_for_programs)
        if rule.type == "number":
            return read_number(text, notation)
        return read_price(text, notation, [read_price(each, notation) for each in found.struck_out])
    if rule.type == "date":
        return read_date(text, rule.format, language)
    return resolve_with_fragment(base_url, str(found.content)) if rule.type == "url" else text
