"""Finds the words that differ between two texts."""

import re
from difflib import SequenceMatcher
from os.path import commonprefix

Pieces = list[tuple[str, bool]]
_TOKEN = re.compile(r"[A-Za-z0-9\u00c0-\u052f]+|.", re.S)  # a word, or one letter of a script without spaces
_MAX_TOKENS = 200  # comparing takes quadratic time or worse
_LONGEST_PIECE = 500


def differences(old: str, new: str) -> tuple[Pieces, Pieces]:
    """Splits both texts into pieces, each with a flag that is True if it differs. Long pieces are shortened with …."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    head = commonprefix([before, after])
    before, after = before[len(head) :], after[len(head) :]
    tail = commonprefix([before[::-1], after[::-1]])[::-1]
    before, after = before[: len(before) - len(tail)], after[: len(after) - len(tail)]
    if max(len(before), len(after)) > _MAX_TOKENS:
        old_parts, new_parts = [(before, True)], [(after, True)]
    else:
        steps = SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes()
        old_parts = [(before[start:end], step != "equal") for step, start, end, _, _ in steps]
        new_parts = [(after[start:end], step != "equal") for step, _, _, start, end in steps]

    def pieces(middle: list[tuple[list[str], bool]]) -> Pieces:
        parts = [(head, False), *middle, (tail, False)]
        return [(_shortened("".join(part)), differs) for part, differs in parts if part]

    return pieces(old_parts), pieces(new_parts)


def _shortened(text: str) -> str:
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE else f"{text[:half]} … {text[-half:]}"
