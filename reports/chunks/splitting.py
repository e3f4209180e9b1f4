"""Splits one page's Markdown into chunks.

Filling each chunk to the limit would move every later split after an edit. So a text is split at its best place, and
then each half in turn. Among equally good places, a hash of the text that follows decides, which an edit elsewhere
does not change.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from urllib.parse import quote

from msgspec import Struct

from crawlyard.runtime.errors import UsageError

from .pieces import Piece, Rank, pieces_of
from .sections import Section, StoredAnchor

DEFAULT_CHUNK_SIZE = 4000
MIN_CHUNK_SIZE, MAX_CHUNK_SIZE = 200, 10_000_000
MIN_SECTION_LENGTH = 100  # A shorter section is merged with a neighbor.
_OPENING_LENGTH = 40  # how much of its text identifies a place


class Chunk(Struct):
    """A part of a page's Markdown. `url` leads to its section, and `hash` is the SHA-256 of its text."""

    id: str
    url: str
    page_url: str
    title: str | None
    position: int
    headings: list[str]
    hash: str
    text: str


def check_chunk_size(size: int) -> int:
    if not MIN_CHUNK_SIZE <= size <= MAX_CHUNK_SIZE:
        message = f"The chunk size counts characters, and must be between {MIN_CHUNK_SIZE} and {MAX_CHUNK_SIZE:,}."
        raise UsageError(message, "chunk_size")
    return size


def chunks_of(
    url: str, title: str | None, markdown: str, anchors: Sequence[StoredAnchor], size: int = DEFAULT_CHUNK_SIZE
) -> Iterator[Chunk]:
    """Yields the chunks of a page. An id depends on the page, the headings and the chunk's first words."""
    seen = Counter[str]()
    for position, (section, opening, text) in enumerate(_Splitter(markdown, anchors, size).parts(), 1):
        place = repr((url, section.headings, opening))
        seen[place] += 1
        fragment = quote(section.fragment or "", safe="/:@!$&*+,;=?")
        yield Chunk(
            id=_sha256(f"{place} {seen[place]}")[:32],
            url=f"{url}#{fragment}" if fragment and "#" not in url else url,
            page_url=url,
            title=title,
            position=position,
            headings=list(section.headings),
            hash=_sha256(text),
            text=text,
        )


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class _Splitter:
    """Works on ranges of pieces. A range includes `first`, and excludes `end`."""

    def __init__(self, markdown: str, anchors: Sequence[StoredAnchor], size: int) -> None:
        self._markdown, self._size = markdown, size
        self._pieces = [*pieces_of(markdown, anchors, size // 2 - 10), Piece(len(markdown), 0, Section())]
        self._openings = [
            markdown[piece.start : min(after.start, piece.start + _OPENING_LENGTH)].strip()
            for piece, after in pairwise(self._pieces)
        ]
        seen = Counter[str]()
        self._priorities = []
        for piece, opening in zip(self._pieces, self._openings, strict=False):
            seen[opening] += 1
            self._priorities.append((piece.rank, _sha256(f"{opening} {seen[opening]}")))

    def parts(self) -> Iterator[tuple[Section, str, str]]:
        """Yields the section, the first words and the text of each chunk."""
        ranges = [(0, len(self._openings))] if self._openings else []
        while ranges:
            first, end = ranges.pop()
            if split := self._best_split(first, end):
                ranges += [(split, end), (first, split)]
            else:
                yield self._section_of(first, end), self._openings[first], self._text(first, end)

    def _best_split(self, first: int, end: int) -> int | None:
        pieces, last = self._pieces, self._pieces[end]
        is_too_long = len(self._text(first, end)) > self._size

        def leaves_enough(index: int, length: int) -> bool:
            return min(pieces[index].start - pieces[first].start, last.start - pieces[index].start) >= length

        def cost(index: int) -> tuple[int, int, str]:
            rank, tie_breaker = self._priorities[index]
            if not leaves_enough(index, min(MIN_SECTION_LENGTH, self._size // 4)):
                return Rank.WORD, 2, tie_breaker
            return rank, rank >= Rank.BLOCK and not leaves_enough(index, self._size // 4), tie_breaker

        best = min(range(first + 1, end), key=cost, default=None)
        return best if best and (is_too_long or cost(best)[0] < Rank.BLOCK) else None

    def _section_of(self, first: int, end: int) -> Section:
        """Returns the chunk's first section that has enough text of its own, or else the one in which its text starts."""
        lengths = Counter[Section]()
        for piece, after in pairwise(self._pieces[first : end + 1]):
            lengths[piece.section] += after.start - piece.start
        long_enough = (section for section, length in lengths.items() if length >= MIN_SECTION_LENGTH)
        while first + 1 < end and self._pieces[first + 1].rank == Rank.AFTER_LEAD_IN:
            first += 1
        return next(long_enough, self._pieces[first].section)

    def _text(self, first: int, end: int) -> str:
        start, after = self._pieces[first], self._pieces[end]
        text = start.opener + self._markdown[start.start : after.start].rstrip() + after.closer
        return _unindented(text, start.indent) if start.indent else text


def _unindented(text: str, indent: int) -> str:
    """Moves the rest of a list item to the margin. Without its marker, indented text would be read as code."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if line.strip():
            indent = min(indent, len(line) - len(line.lstrip(" "))) if index else indent
            lines[index] = line[:indent].lstrip(" ") + line[indent:]
    return "\n".join(lines)
