"""Extracts a page's visible text."""

import re

from selectolax.lexbor import LexborNode

from .tree import HEADING_TAGS, Tree, has_ancestor

_INVISIBLE = [
    "script", "noscript", "template", "title", "iframe", "noframes", "noembed", "datalist", "desc", "annotation",
    "annotation-xml",
]  # fmt: skip
_PANEL_NAME = re.compile(r"(?<![a-z])(?:accordion|tabs?[-_]*(?:pane|content)|tab(?!\S))", re.I)
_POPUP_ROLES = ("dialog", "alertdialog", "menu", "listbox", "tooltip", "navigation")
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
    if not (hidden := tree.css("[hidden]")):
        return
    controls = tree.css("[aria-controls]:is([role=tab], [aria-expanded]):not([aria-haspopup])")
    panel_ids = {name for control in controls for name in (control.attributes["aria-controls"] or "").split()}
    for node in reversed(hidden):
        is_kept = node.tag in ("html", "body") or node.attributes["hidden"] == "until-found"
        if not is_kept and not _is_closed_panel(node, panel_ids):
            node.decompose()


def _is_closed_panel(node: LexborNode, panel_ids: set[str]) -> bool:
    """Checks whether a hidden element is a tab or an accordion section that the visitor can open, but not a menu."""
    attributes = node.attributes
    if (role := attributes.get("role")) == "tabpanel":
        return True
    if role in _POPUP_ROLES or node.tag in ("nav", "dialog"):
        return False
    is_labelled_region = role == "region" and "aria-labelledby" in attributes
    names = " ".join([attributes.get("class") or "", *attributes])
    is_panel = node.id in panel_ids or is_labelled_region or _PANEL_NAME.search(names) or _follows_closed_heading(node)
    is_in_menu = has_ancestor(node, ("nav",)) or (
        has_ancestor(node, ("header",)) and not has_ancestor(node, ("main", "article"))
    )
    return bool(is_panel) and not is_in_menu


def _follows_closed_heading(node: LexborNode) -> bool:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    is_heading = before is not None and before.tag in (*HEADING_TAGS, "dt", "button")
    return before is not None and is_heading and before.css_matches("[aria-expanded=false]:not([aria-haspopup])")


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
