"""Encodes a form's entries for a request, by the rules of the HTML standard."""

import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote_plus

import webencodings

_LINE_BREAK = re.compile(r"\r\n?|\n")


class Entry(NamedTuple):
    name: str
    value: str
    is_file: bool = False


def form_charset(accept_charset: str, page_charset: str) -> str:
    """Returns the standard name of the first known charset in a form's `accept-charset`, or else of the page's."""
    labels = [*accept_charset.replace(",", " ").split(), page_charset]
    name: str = next(filter(None, map(webencodings.lookup, labels))).name
    return "utf-8" if name in ("utf-16le", "utf-16be", "replacement") else name


def url_encoded(entries: Sequence[Entry], charset: str) -> str:
    def escape(text: str) -> str:
        return quote_plus(_encode(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escape(entry.name)}={escape(entry.value)}" for entry in entries)


def encode_body(entries: Sequence[Entry], enctype: str, charset: str) -> tuple[bytes, str]:
    """Returns the body of a POST request, and its content type."""
    if enctype == "text/plain":
        return _encode("".join(f"{entry.name}={entry.value}\r\n" for entry in entries), charset), enctype
    if enctype == "multipart/form-data":
        boundary = secrets.token_hex(16)
        parts = "".join(f"--{boundary}\r\n{_part(entry)}\r\n" for entry in entries)
        return _encode(f"{parts}--{boundary}--\r\n", charset), f"{enctype}; boundary={boundary}"
    return url_encoded(entries, charset).encode(), "application/x-www-form-urlencoded"


def _part(entry: Entry) -> str:
    name = _LINE_BREAK.sub("%0D%0A", entry.name).replace('"', "%22")
    empty_file = '; filename=""\r\nContent-Type: application/octet-stream' if entry.is_file else ""
    return f'Content-Disposition: form-data; name="{name}"{empty_file}\r\n\r\n{entry.value}'


def _encode(text: str, charset: str) -> bytes:
    """Encodes text with CRLF line breaks. A character that the charset lacks is sent as a reference, such as &#322;."""
    encoded: bytes = webencodings.encode(_LINE_BREAK.sub("\r\n", text), charset, "xmlcharrefreplace")
    return encoded
