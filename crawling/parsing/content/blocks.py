"""Splits a page into blocks of text, each of which is either kept as main content or dropped."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.text import UNSPACED, without_break_hints
from crawlyard.crawling.parsing.tree import BLOCK_TAGS, has_ancestor

_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+")
_ASCII_SEPARATORS = bytes(code if re.match(rb"\w", bytes([code])) else ord(" ") for code in range(256))
_COMMON_PUNCTUATION = "’‘“”–—…\xa0"  # often all that keeps English text from being ASCII
_CONTAINERS = (BLOCK_TAGS | {"tr", "tbody", "thead", "tfoot"}) - {"br", "hr"}
_WHOLE_TAGS = ("pre", "table", "nav", "footer")


def words_of(text: str) -> list[str]:
    if not text.isascii():
        for mark in _COMMON_PUNCTUATION:
            text = text.replace(mark, " ")
    if text.isascii():  # This gives the same words as the pattern, several times faster.
        return text.lower().encode().translate(_ASCII_SEPARATORS).decode().split()
    return _WORD.findall(without_break_hints(text).lower())


@dataclass(slots=True)
class Element:
    """An element that may contain blocks. Inline elements count as part of their parent."""

    node: LexborNode
    tag: str
    parent: int  # its index; the body is its own parent
    depth: int
    is_whole: bool = False  # it forms a single block, together with its descendants
    links: int = 0
    images: int = 0
    texts: list[LexborNode] = field(default_factory=list)  # its own text nodes, excluding those of nested elements
    pieces: list[str] = field(default_factory=list)
    link_characters: int = 0
    href: str = ""  # the target of the link around its first linked text


@dataclass(slots=True)
class Block:
    """The text of one element, without the text of the block elements inside it."""

    element: int
    text: str
    words: list[str]


@dataclass
class Outline:
    """A page's elements and blocks, each in document order."""

    elements: list[Element]
    blocks: list[Block]


def is_data_table(table: LexborNode) -> bool:
    """Checks whether a table contains data, as opposed to being used for layout."""
    if table.attributes.get("role") in ("presentation", "none") or table.css_first("h1, h2, nav"):
        return False
    if table.css_first("thead, caption, th + th"):
        return True
    has_rows_and_columns = table.css_first("tr + tr") and table.css_first("td + td, th + td")
    return bool(has_rows_and_columns) and len(table.css("table, form")) == 1


def _is_whole(node: LexborNode, tag: str) -> bool:
    """Checks whether an element is kept or dropped in one piece: code, a table of data, or a site's menu or footer.

    Split into their items, menus and footers would be a third of all blocks, and would cost as much of the time.
    """
    if tag in ("nav", "footer"):
        holds_content = node.css_first("main, [role=main], article, h1, pre")
        return not holds_content and not has_ancestor(node, ("main", "article"))
    return tag == "pre" or is_data_table(node)


def outline_of(body: LexborNode) -> Outline:
    elements = [Element(body, "body", 0, 0)]
    order: list[int] = []  # element indexes, in the order of their first text
    stack = [(body.child, 0, "")]  # the next node, the element that it is in, and the target of the link that it is in
    while stack:
        node, index, href = stack.pop()
        element = elements[index]
        while node is not None:
            tag = node.tag or ""
            if tag == "-text":
                if text := (node.text_content or "").strip():
                    if not element.texts:
                        order.append(index)
                    element.texts.append(node)
                    element.pieces.append(text)
                    if href:
                        element.link_characters += len(text)
                        element.href = element.href or href
            elif tag == "img":
                element.images += 1
            elif (child := node.child) is not None:
                stack.append((node.next, index, href))
                if tag == "a" and (target := node.attrs.get("href")):
                    href = target
                    element.links += 1
                elif (tag in _CONTAINERS or "-" in tag) and not element.is_whole:
                    is_whole = tag in _WHOLE_TAGS and _is_whole(node, tag)
                    elements.append(element := Element(node, tag, index, element.depth + 1, is_whole))
                    index = len(elements) - 1
                node = child
                continue
            node = node.next
    texts = ((index, " ".join(elements[index].pieces)) for index in order)
    return Outline(elements, [Block(index, text, words_of(text)) for index, text in texts])
