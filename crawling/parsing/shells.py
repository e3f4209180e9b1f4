"""Recognises the pages whose content only JavaScript would fill in."""

import re

from crawlyard.crawling.records import NAVIGATION_KINDS, Document

from .text import count_words

SHELL_WORDS = 50
_WORDS_BESIDE_A_HEADING = 20
_SCRIPT = re.compile(rb"<script(?![^<>]{0,200}json)", re.I)
_EMPTY_MOUNT = re.compile(
    rb"""<(?:app-root|main|\w+\s[^<>]{0,200}?\bid=["']?(?:root|app|__next|__nuxt|main|content)\b)[^<>]{0,200}>"""
    rb"\s*(?:loading[^<]{0,20})?</",
    re.I,
)
_PLACEHOLDER = re.compile(r"^$|\bloading\b|\bjavascript\b|\bplease wait\b", re.I)
_OTHER_CONTENT = re.compile(rb"<(?:form|video|audio|object|embed)\b", re.I)


def may_be_shell(body: bytes, document: Document) -> bool:
    """Tells whether a page is worth rendering: it has a script, and hardly any content or an app's empty element."""
    if document.word_count >= 4 * SHELL_WORDS or not _SCRIPT.search(body):
        return False
    is_bare = document.word_count < SHELL_WORDS and "a" not in document.links.kinds.lower() and not document.h1
    return is_bare or bool(_EMPTY_MOUNT.search(body))


def is_empty_shell(body: bytes, document: Document) -> bool:
    """Tells whether a page has nothing to read until it is rendered.

    It is stricter than `may_be_shell`: a needless rendering costs only time, but an unread page makes a crawl partial.
    """
    links = document.links
    if not may_be_shell(body, document) or "r" in links.kinds:  # a refresh makes it a redirect
        return False
    if count_words(document.main_text or "") >= SHELL_WORDS:  # some forums put the whole thread into <noscript>
        return False
    if not _EMPTY_MOUNT.search(body):
        shows_something = not set(links.kinds.lower()).isdisjoint(NAVIGATION_KINDS + "i") or _OTHER_CONTENT.search(body)
        return not shows_something and bool(_PLACEHOLDER.search(document.text))
    link_words = set(" ".join(filter(None, links.anchors)).split())
    words_outside_links = sum(count_words(word) for word in document.text.split() if word not in link_words)
    return words_outside_links < (_WORDS_BESIDE_A_HEADING if document.h1 else SHELL_WORDS)
