"""Describes blocks by tokens, such as words, tags and class names. The model has weights for each common token."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .blocks import Element, Outline

Tokens = Sequence[Sequence[str]]  # for each block, or for each element

# A word in a class name or a path. Two letters, or letters before a digit, are usually part of a generated name.
_NAME = re.compile(r"(?:[A-Za-z][a-z]{2,}+|\bad\b)(?!\d[a-zA-Z\d])")
_TAGS_OF_ROLES: dict[str | None, str] = {"main": "main", "navigation": "nav"}
_NAMING_ATTRIBUTES = ("class", "id", "role", "itemprop", "itemtype", "data-testid", "aria-label")
_SHAPES = bytes.maketrans(
    b"bcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ123456789", b"a" * 25 + b"A" * 25 + b"0" * 9
)
_RUN = re.compile(rb"(.)(?=\1)")
_NUMBER = re.compile(r"\d+")
_LINK = re.compile(r"([a-z]+:)?(//[^/]*)?([^?#]*)(.?)", re.S)


@lru_cache(maxsize=20_000)
def _names_in(value: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str.lower, _NAME.findall(value))))


def names_of(element: Element) -> tuple[str, ...]:
    """Lists an element's tag, and the words in its class, id, role and label."""
    attributes = element.node.attributes
    if not attributes or element.tag == "body":
        return (f"<{element.tag}>",)
    tag = f"<{_TAGS_OF_ROLES.get(attributes.get('role'), element.tag)}>"
    names = _names_in(" ".join(filter(None, map(attributes.get, _NAMING_ATTRIBUTES)))[:300])
    return (tag, *names, "[hidden]") if attributes.get("aria-hidden") == "true" else (tag, *names)


def block_tokens(outline: Outline) -> dict[str, Tokens]:
    elements = [outline.elements[block.element] for block in outline.blocks]
    return {
        "words": [block.words[:30] for block in outline.blocks],
        "opening": [_opening(block.text[:30]) for block in outline.blocks],
        "headings": _headings_above(outline),
        "inline": [_inline_markup(element) for element in elements],
        "path": [_path(outline.elements, element) for element in elements],
        "link": [_link(element.href[:200]) if element.href else () for element in elements],
    }


@lru_cache(maxsize=20_000)
def _opening(start: str) -> tuple[str, ...]:
    """Describes how a text starts: its first characters, its first two words, and its shape, such as `$0.0` or `Aa a`."""
    plain = _NUMBER.sub("0", start.lower())
    shape = _RUN.sub(b"", start[:14].encode("ascii", "replace").translate(_SHAPES)).decode()
    return plain, " ".join(plain.split()[:2]) + "…", "=" + shape


def _headings_above(outline: Outline) -> Tokens:
    """Lists the words of the headings that each block appears under, such as "Related posts"."""
    tokens, above, words = [], dict[str, list[str]](), list[str]()
    for block in outline.blocks:
        if (tag := outline.elements[block.element].tag) in ("h1", "h2", "h3", "h4"):
            above = {level: each for level, each in above.items() if level < tag}
            above[tag] = [] if tag == "h1" else block.words[:6]
            words = [word for each in above.values() for word in each]
        tokens.append(words)
    return tokens


def _inline_markup(element: Element) -> list[str]:
    """Lists the tags and class names of the inline elements around an element's first text."""
    tokens: list[str] = []
    node, end = element.texts[0].parent, element.node.mem_id
    while node is not None and node.mem_id != end and len(tokens) < 20:
        tokens += [f"<{node.tag}>", *_names_in((node.attrs.get("class") or "")[:300])]
        node = node.parent
    return tokens


def _path(elements: list[Element], element: Element) -> tuple[str, ...]:
    parent = elements[element.parent]
    return f"{parent.tag}>{element.tag}", f"{elements[parent.parent].tag}>{parent.tag}>{element.tag}"


@lru_cache(maxsize=20_000)
def _link(href: str) -> tuple[str, ...]:
    """Describes a link's target by its form and by the start of its path, such as `tag` or `author`, but not by its host."""
    parts = _LINK.match(href)
    assert parts is not None
    scheme, host, path, suffix = parts.groups("")
    form = f"{'//' if host else scheme}{'/x' * min(path.rstrip('/').count('/'), 4)}{suffix}"
    return f"={form}", *_NAME.findall(path)[:3]
