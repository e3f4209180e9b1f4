"""Follows the headings and reference entries of a page, to tell which section each block is in."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from crawlyard.crawling.records import Anchor

StoredAnchor = Sequence[Any]  # the fields of an `Anchor`
ENTRY_LEVEL = 7  # below the six levels of headings
_MAX_ENTRY_DEPTH = 5
_NESTED_HEADING_LEVEL = 20  # A heading in a list or a quote is below all others, and ends with that item.
_LINK_TARGET = re.compile(r"\]\(\S*?\)")
_parser = MarkdownIt("commonmark")


class Section(NamedTuple):
    headings: tuple[str, ...] = ()  # from the top down
    fragment: str | None = None


class _Open(NamedTuple):
    level: int
    title: str
    fragment: str | None
    end: int  # the offset at which it ends, unless another section starts first


class SectionTracker:
    """Takes a page's blocks in order. `section` is that of the last one."""

    def __init__(self, anchors: Sequence[StoredAnchor]) -> None:
        self._anchors = defaultdict[tuple[bool, str], deque[Anchor]](deque)
        for anchor in starmap(Anchor, anchors):
            self._anchors[anchor.entry_length is not None, _letters(anchor.text)].append(anchor)
        self._path: list[_Open] = []
        self.section = Section()

    def enter(self, block: Token, text: str, start: int, parent_end: int) -> int | None:
        """Moves on to a block. Returns its level if it begins a section or a reference entry.

        `parent_end` is where the list item or the quote around the block ends.
        """
        before = self._path
        self._path = [each for each in before if start < each.end]
        if opened := self._opened_by(block, text, start, parent_end):
            self._path = [*(each for each in self._path if each.level < opened.level), opened]
        if self._path != before:
            fragment = next((each.fragment for each in reversed(self._path) if each.fragment), None)
            self.section = Section(tuple(each.title for each in self._path), fragment)
        return opened.level if opened else None

    def _opened_by(self, block: Token, text: str, start: int, parent_end: int) -> _Open | None:
        if block.type == "heading_open":
            title = _plain_text(text[text.find(block.markup) :] if block.markup.startswith("#") else text)
            anchor = self._take(False, _letters(title))
            level = int(block.tag[1]) + (_NESTED_HEADING_LEVEL if block.level else 0)
            return _Open(level, title, anchor.id if anchor else None, parent_end)
        is_paragraph = block.type == "paragraph_open" and block.level == 0
        if is_paragraph and (anchor := self._take(True, _letters(_LINK_TARGET.sub("", text[:5000])))):
            level = ENTRY_LEVEL + sum(each.level >= ENTRY_LEVEL for each in self._path[-_MAX_ENTRY_DEPTH:])
            return _Open(level, _plain_text(text)[:200], anchor.id, start + (anchor.entry_length or 0))
        return None

    def _take(self, is_entry: bool, letters: str) -> Anchor | None:
        return same.popleft() if (same := self._anchors.get((is_entry, letters))) else None


def _plain_text(markdown: str) -> str:
    children = (child for token in _parser.parse(markdown) for child in token.children or [])
    texts = (
        " " if child.type.endswith("break") else child.content for child in children if child.type != "html_inline"
    )
    return " ".join("".join(texts).split())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)[:100]
