"""Converts what was found for a field to a value of its type, or says why that is not possible."""

from collections.abc import Callable, Set
from decimal import Decimal
from typing import NamedTuple

from crawlyard.crawling.parsing.text import collapse_spaces
from crawlyard.crawling.policy.urls import resolve_with_fragment

from .booleans import read_boolean
from .currencies import has_currency, read_currency
from .dates import has_date, read_date
from .elements import Found
from .exact import MAX_FLOAT_INTEGER, Number
from .languages import decimal_marks
from .misses import Cause, Gap
from .numbers import Notation, as_integer, read_integer, read_number
from .prices import has_price, read_price
from .rules import NUMERIC_TYPES, FieldRule

Value = str | bool | Number | None

_MAX_EXACT_JSON_FLOAT = 1e13  # Above this, the cents of a JSON number may have been rounded when it was decoded.
_MAX_PRICE_DECIMALS = 9


class PageContext(NamedTuple):
    """What a page says about the meaning of its values."""

    base_url: str
    language: str | None
    declared_currencies: Callable[[], Set[str]]


def typed(found: Found, rule: FieldRule, page: PageContext) -> Value | Gap:
    """Returns a candidate's value. Its gap is UNCLEAR if it is the value that the rule wants, but cannot be read."""
    if not (text := collapse_spaces(str(found.content))):
        return Gap(Cause.EMPTY)
    if not isinstance(found.content, str) and rule.type in NUMERIC_TYPES:
        value: Value = _from_json_number(found.content, rule)
    else:
        value = None if found.is_ambiguous else _from_text(text, found, rule, page)
    if value is None:
        return Gap(Cause.UNCLEAR if _is_of_type(text, found, rule) else Cause.WRONG_TYPE, text)
    return value


def _from_json_number(number: float, rule: FieldRule) -> Number | None:
    if rule.type != "number" and isinstance(number, float) and abs(number) >= _MAX_EXACT_JSON_FLOAT:
        return None
    return as_integer(number) if rule.type == "integer" else number


def _from_text(text: str, found: Found, rule: FieldRule, page: PageContext) -> Value:
    match rule.type:
        case "integer":
            return read_integer(text, _notation(found, rule, page))
        case "number":
            number = read_number(text, _notation(found, rule, page))
            return float(number) if isinstance(number, Decimal) and abs(number) < MAX_FLOAT_INTEGER else number
        case "price":
            return _without_float_noise(read_price(text, _notation(found, rule, page), found.struck_out))
        case "currency":
            return read_currency(text, page.language, page.declared_currencies())
        case "boolean":
            return read_boolean(text)
        case "date":
            return read_date(text, rule.format, page.language)
        case "url":
            return resolve_with_fragment(page.base_url, str(found.content))
    return text


def _notation(found: Found, rule: FieldRule, page: PageContext) -> Notation:
    return Notation(rule.decimal, decimal_marks(page.language), found.is_for_programs)


def _without_float_noise(price: Number | None) -> Number | None:
    """Restores a price such as 19.99 that the shop printed from a float with too many digits, as 19.989999999999998."""
    if not isinstance(price, Decimal):
        return price
    decimals = len(f"{price:f}".partition(".")[2])
    return float(price) if decimals > _MAX_PRICE_DECIMALS and f"{float(price):.{decimals}f}" == f"{price:f}" else price


def _is_of_type(text: str, found: Found, rule: FieldRule) -> bool:
    """Checks whether a candidate holds the kind of value that the rule wants, even though it cannot be read."""
    match rule.type:
        case "integer" | "number":
            return any(map(str.isdecimal, text))
        case "price":
            return found.is_ambiguous or not isinstance(found.content, str) or has_price(text)
        case "currency":
            return has_currency(text)
        case "date":
            return not rule.format and has_date(text)
    return rule.type == "boolean"  # Any text, such as "Only 3 left", may be the answer.
