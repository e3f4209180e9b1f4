"""Infers the types of the fields in a parser's items, so that a table can have a typed column for each field."""

import msgspec

# For each kind of item, the type of each field, in the order that they were yielded. None means only null so far.
ItemFields = dict[str, dict[str, str | None]]

JSON = "json"  # lists, dicts, and fields whose type varies
_NUMBERS = {"integer", "number", "price"}
_STRINGS = {"text", "url", "date"}


def type_of(value: object) -> str | None:
    """Returns the column type for a JSON value."""
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, int):
        return "integer" if abs(value) < 2**63 else JSON
    if isinstance(value, float):
        return "number"
    return None if value is None else "text" if isinstance(value, str) else JSON


def common_type(first: str | None, second: str | None) -> str | None:
    """Returns a column type that can hold the values of both types."""
    if first == second or not (first and second):
        return first or second
    return "number" if {first, second} <= _NUMBERS else "text" if {first, second} <= _STRINGS else JSON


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
