"""Breaks Markdown into pieces, between any two of which a chunk may end."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .sections import ENTRY_LEVEL, Section, SectionTracker, StoredAnchor

_parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
_MAX_LABEL_LENGTH = 120
_LIST_MARKERS = re.compile(r"[^\s>]")
_CELL_EDGE = re.compile(r"(?<!\\)\|")


class Rank(IntEnum):
    """How good a place to split is, best first. A heading or a reference entry has a rank below `BLOCK`."""

    BLOCK = 1000
    AFTER_INTRODUCTION = 1001  # after a caption, a label, or a sentence that ends with a colon
    INNER_BLOCK = 1002  # a list item, or a paragraph of a quote or of a code block; each level of nesting adds one
    LINE = 2000
    SENTENCE = 2001
    WORD = 2002
    AFTER_LEAD_IN = 2003  # A heading, or a table's header, belongs with what follows it.
    CHARACTER = 2004


# The places at which a line that is too long is broken, best first. The spaces in a link's text are skipped.
_BREAKS = (
    (Rank.SENTENCE, re.compile(r"\[[^\[\]]{1,200}\]\(|([.!?][\"'”’)*]* +(?![a-z])|[。！？]|<br>)")),
    (Rank.WORD, re.compile(r"\[[^\[\]]{1,200}\]\(|( +)")),
    (Rank.WORD, re.compile(r"( +)")),
)


@dataclass(slots=True)
class Piece:
    """A line, or a part of a long one. It reaches up to the start of the next piece."""

    start: int
    rank: int  # of a split just before it
    section: Section
    opener: str = ""  # what a chunk that starts here must repeat: a table's header, or a code fence
    closer: str = ""  # what a chunk that ends just before it must add
    indent: int = 0  # the spaces that it has only because it is in a list


def pieces_of(markdown: str, anchors: Sequence[StoredAnchor], max_length: int) -> list[Piece]:
    """Returns pieces whose text, and whose opener with its closer, are each at most `max_length` long."""
    lines = markdown.split("\n")
    pieces = []
    for line, piece in zip(lines, _line_pieces(markdown, lines, anchors), strict=True):
        if len(piece.opener) + len(piece.closer) > max_length:
            piece.opener = piece.closer = ""
        if line.strip():
            pieces += [piece, *_rest_of_line(line, piece, max_length)]
    return pieces


def _line_pieces(markdown: str, lines: list[str], anchors: Sequence[StoredAnchor]) -> list[Piece]:
    tracker, pieces, start = SectionTracker(anchors), [], 0
    for line in lines:
        pieces.append(Piece(start, Rank.LINE, tracker.section, indent=len(line) - len(line.lstrip(" "))))
        start += len(line) + 1
    # The parser would take a lone carriage return for the end of a line.
    blocks = [token for token in _parser.parse(markdown.replace("\r", " ")) if token.map and token.type != "inline"]
    ends = {-1: len(markdown)}  # where the open block at each level of nesting ends
    last_level, follows_introduction = None, False
    for block in blocks:
        assert block.map
        first, end = block.map
        ends[block.level] = pieces[end].start if end < len(pieces) else len(markdown)
        text = "\n".join(lines[first:end]) if block.type in ("heading_open", "paragraph_open") else ""
        level = tracker.enter(block, text, pieces[first].start, ends[block.level - 1])
        for piece in pieces[first:end]:
            piece.section = tracker.section
        if block.level == 0:
            # A heading is followed by its own text or subheading, and a term by its definition or another term.
            if last_level and (not level or level > last_level or level >= ENTRY_LEVEL):
                pieces[first].rank = Rank.AFTER_LEAD_IN
            else:
                pieces[first].rank = level or (Rank.AFTER_INTRODUCTION if follows_introduction else Rank.BLOCK)
            last_level, follows_introduction = level, _is_introduction(text)
        elif level and pieces[first].rank != Rank.AFTER_LEAD_IN:
            pieces[first].rank = level
        elif pieces[first].rank == Rank.LINE and block.type not in ("thead_open", "tbody_open", "tr_open"):
            pieces[first].rank = Rank.INNER_BLOCK + block.level
        if block.type in ("fence", "table_open"):
            _mark_inside(block, lines[first:end], pieces[first:end])
        elif block.type == "code_block":
            for piece in pieces[first:end]:
                piece.indent = 0
    return pieces


def _is_introduction(paragraph: str) -> bool:
    is_label = 0 < len(paragraph) <= _MAX_LABEL_LENGTH and not paragraph.rstrip("*)").endswith((".", "!", "?", "。"))
    return is_label or paragraph.endswith(":")


def _mark_inside(block: Token, lines: list[str], pieces: list[Piece]) -> None:
    """Notes what a split inside a code block or a table needs, so that both halves are complete."""
    is_code = block.type == "fence"
    margin, mark, rest = lines[0].partition(block.markup if is_code else "|")
    if not mark:  # a table without outer pipes
        margin, rest = "", margin
    margin = _LIST_MARKERS.sub(" ", margin)
    header_lines = 1 if is_code else 2
    opener = "".join(f"{line}\n" for line in (margin + mark + rest, *lines[1:header_lines]))
    for index, piece in enumerate(pieces[1:], 1):
        piece.indent = len(margin) - len(margin.lstrip(" "))
        piece.opener = opener if index >= header_lines else ""
        piece.closer = f"\n{margin}{mark}" if is_code else ""
        if index <= header_lines or (is_code and index == len(pieces) - 1):
            piece.rank = Rank.AFTER_LEAD_IN
        elif is_code and not lines[index - 1].strip():
            piece.rank = Rank.LINE - 1


def _rest_of_line(line: str, first: Piece, max_length: int) -> Iterator[Piece]:
    """Yields the further pieces of a line that is too long to be one."""
    is_row = bool(first.opener) and not first.closer
    margin = line[: len(line) - len(line.lstrip(" >"))] if first.opener or line.lstrip().startswith(">") else ""
    cell_edges = [found.start() for found in _CELL_EDGE.finditer(line)] if is_row else []
    for offset, rank in _breaks_in(line, 0, len(line), max_length, 0):
        opener = first.opener + margin
        opener += "| " * bisect_left(cell_edges, offset)  # The rest of a cell stays under its own column.
        fits = len(opener) + len(first.closer) <= max_length
        opener, closer = (opener, first.closer) if fits else ("", "")
        yield replace(first, start=first.start + offset, rank=rank, opener=opener, closer=closer)


def _breaks_in(line: str, start: int, end: int, max_length: int, level: int) -> Iterator[tuple[int, int]]:
    if end - start <= max_length:
        return
    if level == len(_BREAKS):
        yield from ((offset, Rank.CHARACTER) for offset in range(start + max_length, end, max_length))
        return
    rank, pattern = _BREAKS[level]
    for offset in [found.end() for found in pattern.finditer(line, start, end) if found[1] and found.end() < end]:
        # Every word as a piece of its own would be slow, and would give no better splits.
        if line[start:offset].strip() and (rank == Rank.SENTENCE or offset - start > max_length // 10):
            yield from _breaks_in(line, start, offset, max_length, level + 1)
            yield (start := offset), rank
    yield from _breaks_in(line, start, end, max_length, level + 1)
