"""Encodes records as a stream of JSON, CSV or TSV bytes."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from crawlyard.models.database import Record

_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
# These are valid in JSON, but terminals interpret them and some readers treat them as line breaks.
_ESCAPES = {chr(code).encode(): b"\\u%04x" % code for code in (0x7F, *range(0x80, 0xA0), 0x2028, 0x2029)}


def to_json(content: object) -> bytes:
    encoded = _encode(content)
    if b"\xc2" in encoded or b"\xe2\x80" in encoded:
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


def cell(content: object) -> object:
    """Converts a value to a CSV cell. A leading apostrophe stops a spreadsheet from running it as a formula."""
    if isinstance(content, bool):
        return str(content).lower()
    if isinstance(content, datetime):
        return content.isoformat()
    if isinstance(content, list):
        content = " ".join(map(str, content))
    if isinstance(content, dict):
        content = to_json(content).decode()
    if isinstance(content, str) and (
        content.startswith(_FORMULA_STARTS) or content.lstrip().startswith(_FORMULA_STARTS)
    ):
        return "'" + content
    return content


def delimited(rows: Iterable[Record], fields: list[str], separator: str) -> Iterator[bytes]:
    """Yields the lines of a CSV or TSV file. CSV starts with a byte order mark, without which Excel misreads UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator="\r\n" if separator == "," else "\n")

    def line(cells: Iterable[object]) -> bytes:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(map(cell, cells))
        return buffer.getvalue().encode()

    yield ("\ufeff".encode() if separator == "," else b"") + line(fields)
    for row in rows:
        yield line(row[field] for field in fields)
