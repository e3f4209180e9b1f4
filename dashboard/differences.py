"""Marks the parts that differ between two values."""

import re
from difflib import SequenceMatcher

from crawlyard.reports.analysis.edits import find_edits

Pieces = list[tuple[str, bool]]
_LONGEST_KEPT = 500


def differences(old: str, new: str) -> tuple[Pieces, Pieces]:
    """Splits both texts into pieces, each with a flag that is True if it differs. Long unchanged ones are shortened."""
    edits = list(find_edits(old, new))
    return (
        _pieces(old, [(edit.old_start, edit.old_end) for edit in edits]),
        _pieces(new, [(edit.new_start, edit.new_end) for edit in edits]),
    )


def url_differences(old: str, new: str) -> tuple[Pieces, Pieces]:
    """Works like `differences`, but compares the scheme, the folders and the other parts of two URLs."""
    old_parts, new_parts = (re.findall(r"\w+|.", url) for url in (old, new))
    edits = SequenceMatcher(None, old_parts, new_parts).get_opcodes()
    return (
        [("".join(old_parts[start:end]), kind != "equal") for kind, start, end, _, _ in edits if start < end],
        [("".join(new_parts[start:end]), kind != "equal") for kind, _, _, start, end in edits if start < end],
    )


def _pieces(text: str, changed: list[tuple[int, int]]) -> Pieces:
    pieces, position = [], 0
    for start, end in changed:
        pieces += [(_shortened(text[position:start]), False), (text[start:end], True)]
        position = end
    return [piece for piece in (*pieces, (_shortened(text[position:]), False)) if piece[0]]


def _shortened(text: str) -> str:
    half = _LONGEST_KEPT // 2
    return text if len(text) <= _LONGEST_KEPT else f"{text[:half]} … {text[-half:]}"
