"""Finds the column type of each field, from its rule or from the values that a parser yields for it."""

from decimal import Decimal

import msgspec

from .exact import MAX_INTEGER
from .rules import FieldRule

# For each kind of item, the type of each field, in the order that they were yielded. None means only null so far.
ItemFields = dict[str, dict[str, str | None]]

JSON = "json"  # lists, dicts, and fields whose type varies
LIST = "[]"  # follows the type of a list's values
_NUMBERS = ("integer", "number", "price")  # Each can hold the ones before it.
_STRINGS = {"text", "url", "date", "currency"}


def type_of_rule(rule: FieldRule) -> str:
    return ("bool" if rule.type == "boolean" else rule.type) + (LIST if rule.all else "")


def type_of(value: object) -> str | None:
    """Returns the column type for a JSON value."""
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, int):
        return "integer" if abs(value) <= MAX_INTEGER else JSON
    if isinstance(value, float):
        return "number"
    if isinstance(value, Decimal):
        return "price"
    return None if value is None else "text" if isinstance(value, str) else JSON


def common_type(first: str | None, second: str | None) -> str | None:
    """Returns a column type that can hold the values of both types."""
    if first == second or not (first and second):
        return first or second
    if first in _NUMBERS and second in _NUMBERS:
        return max(first, second, key=_NUMBERS.index)
    return "text" if {first, second} <= _STRINGS else JSON


def is_filled(value: object) -> bool:
    """Checks that a value is not null, an empty text, or a list without a value. False and zero are values."""
    return any(each is not None for each in value) if isinstance(value, list) else value not in (None, "")


def add_fields(known: ItemFields, more: ItemFields) -> None:
    for kind, fields in more.items():
        types = known.setdefault(kind, {})
        for name, field_type in fields.items():
            types[name] = common_type(types.get(name), field_type)


def encode_fields(fields: ItemFields) -> str:
    """Encodes fields as JSON arrays, because Postgres does not keep the order of an object's keys."""
    return msgspec.json.encode([(kind, list(types.items())) for kind, types in fields.items()]).decode()


def decode_fields(stored: list[tuple[str, list[tuple[str, str | None]]]]) -> ItemFields:
    return {kind: dict(types) for kind, types in stored}
