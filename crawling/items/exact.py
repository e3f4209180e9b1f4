"""Holds the numbers in items without losing a digit, in Python and in JSON."""

from decimal import Decimal
from typing import Any

import msgspec

Number = int | float | Decimal

MAX_INTEGER = 2**63 - 1  # The integer columns of Parquet and Postgres have 64 bits.
MAX_FLOAT_INTEGER = 2**53  # Above this, a float skips some whole numbers.


def exact_number(text: str) -> Number:
    """Converts a number such as 19.99 or 1e-5 to a float if that keeps every digit, and otherwise to an int or a Decimal."""
    if len(text) < 16 and "e" not in text.lower():  # A float always keeps 15 digits.
        return float(text)
    number = Decimal(text)
    if number.copy_abs() > MAX_FLOAT_INTEGER and number == number.to_integral_value():
        return int(number)
    return float(number) if as_decimal(float(number)) == number else number


def as_decimal(number: Number) -> Decimal:
    """Returns the decimal that a number is written as. `Decimal(19.99)` would give the float's binary value instead."""
    return Decimal(str(number))


decode_exactly = msgspec.json.Decoder(float_hook=exact_number).decode


def decode_items(text: str | None) -> dict[str, list[dict[str, Any]]]:
    """Decodes the JSON of a page's items, which has a list for each kind."""
    return decode_exactly(text or "null") or {}
