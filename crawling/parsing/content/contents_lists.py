"""Removes a page's own table of contents. It differs on every page, so comparing pages cannot find it."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from crawlyard.crawling.policy.urls import resolve

from .clutter import remove

_LETTER = re.compile(r"[^\W\d_]")
_MAX_TITLE_WORDS = 4
_MAX_BOX_CHILDREN = 4


def remove_contents_lists(body: LexborNode, base_url: str) -> None:
    """Removes each list that has nothing but links to parts of this page, with its title if the two share a box."""
    lists = [node for node in body.css(":is(ul, ol, dl):not(:is(ul, ol, dl) *)") if _is_contents(node, base_url)]
    remove([_box_of(node) for node in lists])


def _is_contents(node: LexborNode, base_url: str) -> bool:
    def leads_into_page(link: LexborNode) -> bool:
        address, _, fragment = (link.attrs.get("href") or "").partition("#")
        is_route = fragment.startswith(("/", "!"))
        return bool(fragment) and not is_route and (not address or resolve(base_url, address) == base_url)

    if not (first := node.css_first("a[href]")) or not leads_into_page(first):
        return False
    links = node.css("a[href]")
    linked_letters = sum(len(_LETTER.findall(link.text())) for link in links)
    return all(map(leads_into_page, links)) and linked_letters >= len(_LETTER.findall(node.text()))


def _box_of(contents: LexborNode) -> LexborNode:
    box, words = contents, len(contents.text().split())
    while (parent := box.parent) is not None and parent.tag in ("div", "nav", "aside", "details"):
        is_small = len(list(islice(parent.iter(), _MAX_BOX_CHILDREN + 1))) <= _MAX_BOX_CHILDREN
        if not is_small or len(parent.text().split()) - words > _MAX_TITLE_WORDS or parent.css_first("h1, pre, img"):
            break
        box = parent
    return box
