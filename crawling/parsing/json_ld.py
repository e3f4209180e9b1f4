"""Reads a page's JSON-LD, including the blocks that are not quite valid JSON."""

import html
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .tree import Tree

_WRAPPING = re.compile(r"^\s*(?:/[/*]\s*)?(?:<!\[CDATA\[|<!--)(?:\s*\*/)?|(?:/[/*]\s*)?(?:\]\]>|-->)(?:\s*\*/)?\Z")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)", re.S)
_STRING_OR_STRAY_MARK = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])|[,;]\s*+\Z", re.S)
_ESCAPE_OR_CONTROL = re.compile(r"""(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\'|[\\\x00-\x1f]""")


def read_json_ld(tree: Tree) -> tuple[list[Any], str | None]:
    """Returns the blocks that can be read, and the error of the first that is not valid JSON."""
    blocks, error = [], None
    for text in _scripts(tree):
        found, problem = _read_script(text)
        blocks += found
        error = error or problem
    return blocks, error


def unreadable_json_ld(tree: Tree) -> list[tuple[str, str]]:
    """Lists the text and the error of each block that cannot be read or repaired."""
    scripts = ((text, *_read_script(text)) for text in _scripts(tree))
    return [(text, error) for text, blocks, error in scripts if error and not blocks]


def _scripts(tree: Tree) -> Iterator[str]:
    for node in tree.tags("script"):
        if (node.attributes.get("type") or "").strip().lower().startswith("application/ld+json"):
            yield _WRAPPING.sub("", node.text().strip())


def _read_script(text: str) -> tuple[list[Any], str | None]:
    try:
        return [msgspec.json.decode(text)], None
    except (msgspec.DecodeError, RecursionError) as problem:
        return _repaired(text), str(problem)[:200]


def _repaired(text: str) -> list[Any]:
    """Reads a block despite mistakes that leave no doubt about its meaning, such as comments and raw line breaks."""
    if '"' not in text:  # The template escaped the whole block as HTML.
        text = html.unescape(text)
    text = _COMMENT.sub(lambda found: found[1] or " ", text)
    text = _STRING_OR_STRAY_MARK.sub(lambda found: _ESCAPE_OR_CONTROL.sub(_escaped, found[1] or ""), text)
    try:
        blocks: list[Any] = msgspec.json.decode(f"[{text}]")  # Some templates list objects without the brackets.
    except (msgspec.DecodeError, RecursionError):
        return []
    return blocks


def _escaped(found: re.Match[str]) -> str:
    return found[1] or f"\\u{ord(found[0][-1]):04x}"
