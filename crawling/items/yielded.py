"""Checks what the user's parser yields for one page, and converts its items to values that JSON can hold."""

import math
import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import msgspec

from crawlyard.crawling.parsing.response import Follow
from crawlyard.crawling.records import storable

from .field_types import ItemFields, common_type, type_of

MAX_VALUES = 100_000  # items and followed URLs on one page
MAX_CHARACTERS = 32_000_000
MAX_DEPTH = 50
_MAX_BITS = 1000  # about the range of a float
_MAX_DIGITS = 300
_KIND = re.compile(r"[\w-]{1,63}")
_WHAT_TO_YIELD = 'Yield a dict, a pair such as ("review", {...}), or response.follow(url)'


class OutputError(Exception):
    """The parser yielded something that cannot be stored. The message is a clause that starts with a verb."""


class TooMuchOutputError(OutputError):
    """The parser yielded more than one page may store."""


class Yielded:
    """Collects one page's items by kind, the types of their fields, and the URLs to follow."""

    def __init__(self, default_kind: str) -> None:
        self.items: dict[str, list[dict[str, Any]]] = {}
        self.fields: ItemFields = {}
        self.urls: list[str] = []
        self._default_kind = default_kind
        self._values = self._characters = 0

    def add_all(self, returned: object) -> None:
        """Adds what a call of the parser returned: a generator or a list of values, or a single value."""
        is_single = isinstance(returned, str | bytes) or _is_pair(returned) or _as_mapping(returned) is not None
        for value in returned if isinstance(returned, Iterable) and not is_single else [returned]:
            self._add(value)

    def _add(self, value: Any) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise TooMuchOutputError(f"yielded more than {MAX_VALUES:,} values for one page")
        if isinstance(value, Follow):
            self.urls.append(self._text(value.url))
        elif _is_pair(value):
            self._add_item(*value)
        elif value is not None:
            self._add_item(self._default_kind, value)

    def _add_item(self, kind: str, value: object) -> None:
        if (given := _as_mapping(value)) is None:
            raise OutputError(f"yielded a value of type {type(value).__name__}. {_WHAT_TO_YIELD}")
        if not _KIND.fullmatch(kind):
            raise OutputError(
                f"yielded the kind {kind[:70]!r}. Use at most 63 letters, digits, underscores and hyphens"
            )
        kind, item, types = f"{kind}", {}, {}
        for key, content in given.items():
            name = self._text(str(key))
            item[name] = self._plain(content, name, 1)
            is_date = isinstance(content, date) and not isinstance(content, datetime)
            types[name] = "date" if is_date else type_of(item[name])
        self.items.setdefault(kind, []).append(item)
        known = self.fields.setdefault(kind, {})
        for name, field_type in types.items():
            known[name] = common_type(known.get(name), field_type)

    def _plain(self, value: Any, field: str, depth: int) -> Any:
        """Converts a value to the types of JSON."""
        self._count(4)
        if type(value) is str:
            return self._text(value)
        if isinstance(value, int) and value.bit_length() > _MAX_BITS:
            raise OutputError(f"yielded an item whose field {field[:60]!r} has a number that is too large to store")
        if value is None or type(value) in (bool, int):
            return value
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else None
        if isinstance(value, Decimal):
            return self._decimal(value, field)
        if depth > MAX_DEPTH:
            raise OutputError(f"yielded an item whose field {field[:60]!r} is nested too deeply, or contains itself")
        if (mapping := _as_mapping(value)) is not None:
            return {self._text(str(key)): self._plain(each, field, depth + 1) for key, each in mapping.items()}
        if isinstance(value, list | tuple | Set):
            # The order of a set differs between processes, which would make an unchanged item look changed.
            members = sorted(value, key=repr) if isinstance(value, Set) else value
            return [self._plain(each, field, depth + 1) for each in members]
        return self._plain(_simplified(value, field), field, depth + 1)

    def _decimal(self, value: Decimal, field: str) -> Decimal | None:
        if not value.is_finite():
            return None
        if max(abs(value.adjusted()), len(value.as_tuple().digits)) > _MAX_DIGITS:
            raise OutputError(f"yielded an item whose field {field[:60]!r} has a number with too many digits to store")
        self._count(len(str(value)))
        return Decimal(value)

    def _text(self, text: str) -> str:
        self._count(len(text))
        return storable(text)

    def _count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise TooMuchOutputError(f"yielded more than {MAX_CHARACTERS:,} characters for one page")


def _is_pair(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and isinstance(value[0], str)


def _as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """Returns the fields of a dict, dataclass, named tuple, msgspec struct or pydantic model, and otherwise None."""
    if isinstance(value, Mapping):
        return value
    for attribute in ("__dataclass_fields__", "__struct_fields__", "__pydantic_fields__", "_fields"):
        if (names := getattr(type(value), attribute, None)) is not None:
            return {name: getattr(value, name) for name in names}
    return None


def _simplified(value: object, field: str) -> object:
    """Converts a value such as a date, a UUID, an enum or a subclass of str to a simpler one."""
    with suppress(TypeError):
        if not isinstance(value, bytes | bytearray | memoryview):  # Base64 is seldom what the user meant.
            return msgspec.to_builtins(value, enc_hook=_as_builtin)
    raise OutputError(
        f"yielded an item whose field {field[:60]!r} has a value of type {type(value).__name__}. "
        "Convert it to text, a number, a date, a list or a dict"
    )


def _as_builtin(value: object) -> object:
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    raise TypeError
