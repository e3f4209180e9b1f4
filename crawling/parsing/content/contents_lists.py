"""Finds tables of contents. They differ from page to page, so comparing a site's pages cannot find them."""

import re

from selectolax.lexbor import LexborNode

_MAYBE_CONTENTS = """:is(div, nav, aside, section, details, ul, ol, dl):is(
    [class*=toc i], [id*=toc i], [role=doc-toc], [class*=contents i], [id*=contents i], [aria-label*=contents i],
    [class*=on-this-page i], [aria-label*='on this page' i])"""
_CONTENTS_NAME = re.compile(r"(?<![a-z])(?:toc(?:tree)?|table.?of.?contents|on.this.page)(?![a-z])", re.I)
_VAGUE_NAME = re.compile(r"(?<![a-z])contents(?![a-z])", re.I)  # It also names the main content, and a kind of layout.
_WORD = re.compile(r"[^\W\d_]{2,}")
_MAX_TITLE_WORDS = 4


def contents_lists(body: LexborNode) -> list[LexborNode]:
    """Lists the elements that are named as a table of contents, and have only links, their numbers and a title."""
    return [node for node in body.css(_MAYBE_CONTENTS) if _is_contents(node)]


def _is_contents(node: LexborNode) -> bool:
    names = " ".join(node.attrs.get(name) or "" for name in ("class", "id", "role", "aria-label"))
    if not _CONTENTS_NAME.search(names) and not (_VAGUE_NAME.search(names) and _leads_into_pages(node)):
        return False
    if not node.css_first("li a[href], dt a[href]") or node.css_first("h1, pre"):
        return False
    linked_words = sum(len(_WORD.findall(link.text(separator=" "))) for link in node.css("a[href]"))
    return len(_WORD.findall(node.text(separator=" "))) - linked_words <= _MAX_TITLE_WORDS


def _leads_into_pages(node: LexborNode) -> bool:
    return node.css_first("a[href]:not([href*='#'])") is None
