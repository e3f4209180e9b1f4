"""Encodes records as a stream of JSON, CSV or TSV bytes."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal

import msgspec

from crawlyard.models.database import Record

_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
# These are valid in JSON, but terminals interpret them, YAML forbids them, or some readers treat them as line breaks.
_UNSAFE_CODES = (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)
_ESCAPES = {chr(code).encode(): b"\\u%04x" % code for code in _UNSAFE_CODES}
_UNSAFE_STARTS = (b"\x7f", b"\xc2", b"\xe2\x80", b"\xef\xbb", b"\xef\xbf")
# Spreadsheets may also split a CSV file at semicolons and tabs. The csv module cannot be told to quote those.
_NEEDS_QUOTES = {",": re.compile(r'[",;\t\r\n]'), "\t": re.compile(r'["\t\r\n]')}


def to_json(content: object) -> bytes:
    encoded = _encode(content)
    if any(start in encoded for start in _UNSAFE_STARTS):
        for character, escape in _ESCAPES.items():
            encoded = encoded.replace(character, escape)
    return encoded


def json_lines(rows: Iterable[Record]) -> Iterator[bytes]:
    return (to_json(row) + b"\n" for row in rows)


def json_array(rows: Iterable[object]) -> Iterator[bytes]:
    opening = b"["
    for row in rows:
        yield opening + to_json(row)
        opening = b",\n"
    yield b"[]\n" if opening == b"[" else b"]\n"


def as_one_value(content: object) -> object:
    """Joins a list of words, URLs or numbers with spaces, and converts any other list or dict to JSON."""
    if isinstance(content, list | tuple) and all(type(item) in (str, int, float) for item in content):
        return " ".join(map(str, content))
    return to_json(content).decode() if isinstance(content, list | tuple | dict) else content


def cell(content: object) -> object:
    """Converts a value to a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula."""
    if isinstance(content, bool):
        return str(content).lower()
    if isinstance(content, datetime):
        return content.isoformat()
    if isinstance(content, Decimal):
        return f"{content:f}"
    content = as_one_value(content)
    if isinstance(content, str) and (
        content.startswith(_FORMULA_STARTS) or content.lstrip().startswith(_FORMULA_STARTS)
    ):
        return "'" + content
    return content


def delimited(rows: Iterable[Record], fields: list[str], separator: str) -> Iterator[bytes]:
    """Yields the lines of a CSV or TSV file. CSV starts with a byte order mark, without which Excel misreads UTF-8."""
    needs_quotes, ending = _NEEDS_QUOTES[separator].search, "\r\n" if separator == "," else "\n"

    def quoted(content: object) -> str:
        text = "" if content is None else str(cell(content))
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    def line(cells: Iterable[object]) -> bytes:
        return ((separator.join(map(quoted, cells)) or '""') + ending).encode()  # Readers skip a blank line.

    yield ("\ufeff".encode() if separator == "," else b"") + line(fields)
    for row in rows:
        yield line(row[field] for field in fields)
