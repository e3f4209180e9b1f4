"""Converts a field's text to a value of its type. Text that is ambiguous or cannot be parsed becomes None."""

import re
from datetime import date, datetime

from dateutil import parser as dates

from crawlyard.crawling.policy.urls import resolve_with_fragment

from .rules import FieldRule

Value = str | int | float | None

# Digits, with optional separators and exponent. A space or an apostrophe is a separator only before three digits.
_NUMBER = re.compile(r"((?:\d|(?<![\w.])[.,](?=\d))(?:[.,]?\d|[ '’](?=\d{3}(?!\d))){0,100})([eE][-+]?\d\d?(?!\w))?")
_GROUPED = re.compile(r"\d*|\d{1,3}(,\d{2,3})*,\d{3}")  # India groups by two
_CURRENCY = r"[$¢£¥฿₠-₿円元]|\b(?:[A-Z]{3}|kr|zł|Kč|Ft|lei|Rs|руб)\b\.?"
_CURRENCY_BEFORE = re.compile(f"(?:{_CURRENCY}) ?[-−–]?$")
_CURRENCY_AFTER = re.compile(f"(?:[.,][-–])? ?(?:{_CURRENCY})")
_MINUS_BEFORE = re.compile(r"(?<![\w)%])[-−–][$£¥₠-₿]?$")
_SCALE_AFTER = re.compile(r"[kKMB]\b| ?(?:thousand|[mb]illion|Mio|bn)\b")
_ISO_DATE = re.compile(r"(?<!\d)(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)(?!\d)")
_MAX_LENGTH = 200  # how much of a text is searched for a date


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
    """Reads the first number. Unless `decimal` says otherwise, 1,234 is 1234, and both 1.234 and 4,5 are fractions."""
    found = _NUMBER.search(text)
    return _value_of(found, decimal, grouping_marks=",") if found else None


def read_price(text: str, decimal: str | None = None) -> float | None:
    """Reads the first number next to a currency, or else the only number. By default, 1.234 is read as 1234."""
    numbers = list(_NUMBER.finditer(text))
    amounts = [
        each for each in numbers if _CURRENCY_BEFORE.search(_before(each)) or _CURRENCY_AFTER.match(text, each.end())
    ]
    if not amounts and (len(numbers) != 1 or "%" in text):
        return 0 if text.lower() == "free" else None
    return _value_of((amounts or numbers)[0], decimal, grouping_marks=".,")


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - 8, 0) : found.start()]


def _value_of(found: re.Match[str], decimal: str | None, grouping_marks: str) -> int | float | None:
    """Converts a match of _NUMBER. The `grouping_marks` are read as thousands separators in 1,234 or 1.234."""
    digits = re.sub("[ '’]", "", found[1])
    if len(digits) > 50 or _SCALE_AFTER.match(found.string, found.end()):
        return None
    if decimal is None:
        marks = re.findall("[.,]", digits) or ["."]
        groups = marks.count(marks[-1]) > 1 or re.fullmatch(rf"[1-9]\d?\d?[{grouping_marks}]\d{{3}}", digits)
        decimal = {".": ",", ",": "."}[marks[-1]] if groups else marks[-1]
    whole, _, fraction = digits.partition(decimal)
    if not _GROUPED.fullmatch(whole := whole.replace(".", ",")) or (fraction and not fraction.isdecimal()):
        return None
    whole = whole.replace(",", "")
    number = float(f"{whole}.{fraction}{found[2] or ''}") if fraction or found[2] else int(whole)
    return -number if _MINUS_BEFORE.search(_before(found)) else number


def read_date(text: str, pattern: str | None = None) -> str | None:
    """Parses a date into YYYY-MM-DD. Without a pattern, an incomplete or ambiguous date such as 03/04/2026 gives None."""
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
