"""Extracts a page's visible text."""

import re

from selectolax.lexbor import LexborNode

from .hidden import remove_hidden
from .tree import Tree

_INVISIBLE = [
    "script", "noscript", "template", "title", "iframe", "noframes", "noembed", "datalist", "desc", "annotation",
    "annotation-xml",
]  # fmt: skip
# Scripts that are written without spaces, as ranges for a regular expression.
_CHINESE_AND_JAPANESE = "\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
_SOUTHEAST_ASIAN = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese and Khmer
UNSPACED = _CHINESE_AND_JAPANESE + _SOUTHEAST_ASIAN
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_WORD_LENGTHS = ((re.compile(f"[{_CHINESE_AND_JAPANESE}]+"), 1.7), (re.compile(f"[{_SOUTHEAST_ASIAN}]+"), 4.5))
_EDGE = "\x00"  # marks the edges of the main content; the parser never leaves a NUL in the text
_ASCII_SPACES = "\n\f\t\r\v\x1c\x1d\x1e\x1f"


def count_words(text: str) -> int:
    """Counts space-separated words. For scripts without spaces, it estimates the count from the typical word length."""
    if text.isascii() or not _UNSPACED_RUN.search(text):
        return text.count(" ") + bool(text)
    estimate = sum(max(len(run) / letters, 1) for pattern, letters in _WORD_LENGTHS for run in pattern.findall(text))
    return round(estimate) + sum(any(map(str.isalnum, word)) for word in _UNSPACED_RUN.sub(" ", text).split())


def without_break_hints(text: str) -> str:
    """Removes soft hyphens and zero-width spaces. They only control line breaks, and they stop a word from matching."""
    return text.replace("\xad", "").replace("\u200b", "").replace("\u2060", "").replace("\ufeff", "")


def collapse_spaces(text: str) -> str:
    """Puts a text on one line, without break hints. Splitting ASCII text into words would take 9% of a crawl's CPU."""
    if not text.isascii():
        return " ".join(without_break_hints(text).split())
    for space in _ASCII_SPACES:
        text = text.replace(space, " ")
    return " ".join(filter(None, map(str.strip, text.split("  "))))


def copy_without_code(element: LexborNode) -> LexborNode:
    """Returns a copy of an element without its scripts and styles, whose source would count as text."""
    copy = element.clone()
    copy.strip_tags(["script", "style"], recursive=True)
    return copy


def element_text(element: LexborNode, separator: str = "") -> str:
    """Returns an element's text on one line, without its scripts and styles."""
    if element.css_first("script, style"):
        element = copy_without_code(element)
    return collapse_spaces(element.text(separator=separator))


def remove_invisible(tree: Tree) -> None:
    for tag in _INVISIBLE:
        for node in reversed(tree.tags(tag)):
            node.decompose()
    if tree.parsed.body is not None:
        remove_hidden(tree.parsed.body)


def visible_text(tree: Tree) -> tuple[str, int, int]:
    """Returns a page's text, and the start and length of its main content: <main>, or else from header to footer."""
    if (body := tree.parsed.body) is None:
        return "", 0, 0
    mains = tree.tags("main") or tree.with_role("main") or tree.tags("article")
    if len(mains) == 1 and mains[0].tag not in ("html", "body"):
        mains[0].insert_before(_EDGE)
        mains[0].insert_after(_EDGE)
    else:
        _mark_between_header_and_footer(tree, body)
    parts = [collapse_spaces(part) for part in body.text_lexbor().split(_EDGE)]
    text = " ".join(filter(None, parts))
    if len(parts) != 3 or not parts[1]:
        return text, 0, len(text)
    return text, len(parts[0]) + bool(parts[0]), len(parts[1])


def _mark_between_header_and_footer(tree: Tree, body: LexborNode) -> None:
    """Marks the main content as starting at the H1, or else after the header, and ending at the footer."""
    if headings := tree.tags("h1"):
        headings[0].insert_before(_EDGE)
    elif headers := tree.tags("header") or tree.css("body #header, body > .header") or tree.tags("nav"):
        headers[0].insert_after(_EDGE)
    elif first := body.child:
        first.insert_before(_EDGE)
    footers = tree.tags("footer") or tree.css("body #footer, body .footer") or tree.with_role("contentinfo")
    if footers:
        footers[-1].insert_before(_EDGE)
    else:
        body.insert_child(_EDGE)
