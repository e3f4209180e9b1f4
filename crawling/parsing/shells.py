"""Recognizes empty shells: pages that have no content until JavaScript runs."""

import re

from selectolax.lexbor import LexborNode

from crawlyard.crawling.records import Document

from .display import parse_as_displayed
from .text import count_words

SHELL_WORDS = 50
_WORDS_BESIDE_A_HEADING = 20
_WORDS_OF_A_PLACEHOLDER = 5  # such as "Loading, please wait", in any language
_SCRIPT = re.compile(rb"<script(?![^<>]{0,200}json)", re.I)
_EMPTY_MOUNT = re.compile(
    rb"""<(?:app-root|main|\w+\s[^<>]{0,200}?\bid=["']?(?:root|app|__next|__nuxt|main|content)\b)[^<>]{0,200}>"""
    rb"\s*(?:loading[^<]{0,20})?</",
    re.I,
)
_APP_ELEMENTS = "app-root, #root, #app, #q-app, #__next, #__nuxt, #___gatsby"
_CONTENT_ELEMENTS = "main, div#main, div#content"
_PLACEHOLDER = re.compile(r"^$|\bloading\b|\bjavascript\b|\bplease wait\b", re.I)
_HIDDEN = 'body [hidden], body form[style*="none"]'
_CONTENT = "a[href], h1, form, iframe, video, audio, object, embed"


def may_be_shell(body: bytes, document: Document) -> bool:
    """Checks whether a page is worth rendering: it has a script, and almost no content or an empty app element."""
    if not _is_short_and_has_script(body, document):
        return False
    is_bare = document.word_count < SHELL_WORDS and "a" not in document.links.kinds.lower() and not document.h1
    return is_bare or bool(_EMPTY_MOUNT.search(body)) or is_empty_shell(body, document)


def is_empty_shell(body: bytes, document: Document) -> bool:
    """Checks whether a page has nothing to read until it is rendered.

    This is stricter than `may_be_shell`. Rendering needlessly only costs time, but an empty shell makes a crawl partial.
    """
    is_redirect = "r" in document.links.kinds
    if is_redirect or not _is_short_and_has_script(body, document) or _has_prose(document):
        return False
    tree = parse_as_displayed(body.decode(errors="replace"), scripting=False)
    tree.strip_tags(["script", "style", "noscript", "template"])
    for node in reversed(tree.css(_HIDDEN)):
        node.decompose()
    apps, containers = tree.css(_APP_ELEMENTS), tree.css(_CONTENT_ELEMENTS)
    if apps or containers:
        return all(map(_is_unmounted, apps)) and all(node in apps or _is_blank(node) for node in containers)
    return tree.body is not None and _is_blank(tree.body)


def _is_short_and_has_script(body: bytes, document: Document) -> bool:
    return document.word_count < 4 * SHELL_WORDS and bool(_SCRIPT.search(body))


def _has_prose(document: Document) -> bool:
    """Checks whether a page has more text outside its links than a header and a footer would contain."""
    if count_words(document.main_text or "") >= SHELL_WORDS:  # some forums put the whole thread into <noscript>
        return True
    link_words = set(" ".join(filter(None, document.links.anchors)).split())
    words = sum(count_words(word) for word in document.text.split() if word not in link_words)
    return words >= (_WORDS_BESIDE_A_HEADING if document.h1 else SHELL_WORDS)


def _is_unmounted(node: LexborNode) -> bool:
    """Checks whether an app's root element contains at most a spinner and a few words."""
    has_few_words = len(node.text(separator=" ").split()) <= _WORDS_OF_A_PLACEHOLDER
    return has_few_words and node.css_first(_CONTENT) is None


def _is_blank(node: LexborNode) -> bool:
    """Checks whether an ordinary element shows nothing, or only says that it is waiting for JavaScript."""
    text = node.text(separator=" ").strip()
    return bool(_PLACEHOLDER.search(text)) and node.css_first(f"img, {_CONTENT}") is None
