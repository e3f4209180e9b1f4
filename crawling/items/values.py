"""Turns a field's text into a value of its type. What cannot be read with certainty becomes None."""

import math
import re
from datetime import date, datetime

from dateutil import parser as dates
from price_parser import Price

from crawlyard.crawling.policy.urls import resolve_with_fragment

from .rules import FieldRule

Value = str | int | float | None

# Digits, perhaps with separators. A space or an apostrophe is one only before a group of three.
_NUMBER = re.compile(r"(?:\d|(?<![\w.])[.,](?=\d))(?:[.,]?\d|[ '’](?=\d{3}(?!\d)))*")
_MINUS_AT_END = re.compile(r"(?<![\w)%])[-−][$€£¥₹]?$")
_ISO_DATE = re.compile(r"(?<!\d)(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)(?!\d)")
_MAX_LENGTH = 200  # of a text that is searched for a date


def typed(found: str | float, rule: FieldRule, base_url: str) -> Value:
    if not isinstance(found, str) and rule.type in ("number", "price"):
        return found
    text = " ".join(str(found).split())
    if not text:
        return None
    if rule.type in ("number", "price"):
        # JSON-LD always writes a decimal point.
        decimal = rule.decimal or ("." if rule.json_ld and "," not in text else None)
        return read_number(text, decimal) if rule.type == "number" else read_price(text, decimal)
    if rule.type == "date":
        return read_date(text, rule.format)
    return resolve_with_fragment(base_url, str(found)) if rule.type == "url" else text


def read_number(text: str, decimal: str | None = None) -> int | float | None:
    """Read the first number. Unless `decimal` says otherwise, 1,234 is 1234, and both 1.234 and 4,5 are fractions."""
    if not (found := _NUMBER.search(text)) or len(digits := re.sub("[ '’]", "", found[0])) > 100:
        return None
    if decimal is None:
        is_comma = digits.count(".") > 1 or re.search(r"\..*,|^0?,|,(\d\d?|\d{4,})$", digits)
        decimal = "," if is_comma else "."
    digits = digits.replace("," if decimal == "." else ".", "").replace(",", ".")
    try:
        number = float(digits) if "." in digits else int(digits)
    except ValueError:
        return None
    return -number if _MINUS_AT_END.search(text[: found.start()][-3:]) else number


def read_price(text: str, decimal: str | None = None) -> float | None:
    """Read an amount of money, without its currency. Here 1.234 is 1234, unless `decimal` says otherwise."""
    price = Price.fromstring(text, decimal_separator=decimal)
    if (amount := price.amount_float) is None or not math.isfinite(amount):
        return None
    before = text.partition(price.amount_text)[0] if price.amount_text else ""
    return -amount if _MINUS_AT_END.search(before[-3:]) else amount


def read_date(text: str, pattern: str | None = None) -> str | None:
    """Read a date as YYYY-MM-DD. Without a pattern, one that lacks a part or has two readings, as 03/04/2026, is None."""
    try:
        if pattern:
            return datetime.strptime(text, pattern).date().isoformat()
        if found := _ISO_DATE.search(text):
            return date(int(found[1]), int(found[2]), int(found[3])).isoformat()
        readings = {
            dates.parse(text[:_MAX_LENGTH], default=default, dayfirst=is_day_first, fuzzy=True, ignoretz=True).date()
            for default, is_day_first in ((datetime(2000, 1, 1), True), (datetime(2004, 3, 2), False))
        }
    except (ValueError, ArithmeticError):
        return None
    return readings.pop().isoformat() if len(readings) == 1 else None
