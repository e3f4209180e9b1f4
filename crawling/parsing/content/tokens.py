"""Describes blocks by tokens, such as words, tags and class names. The model has a weight for each common token."""

import re
from functools import lru_cache

from .blocks import Element, Outline

Tokens = list[list[str]]  # for each block

_NAME = re.compile(r"[A-Z]?[a-z]{2,}")
_NAMING_ATTRIBUTES = ("class", "id", "role", "itemprop", "itemtype", "data-testid")
_SHAPES = str.maketrans("bcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ123456789", "a" * 25 + "A" * 25 + "0" * 9)
_RUN = re.compile(r"(.)(?=\1)")
_NUMBER = re.compile(r"\d+")


@lru_cache(maxsize=20_000)
def _names_in(value: str) -> tuple[str, ...]:
    return tuple(name.lower() for name in _NAME.findall(value))


@lru_cache(maxsize=20_000)
def _openings(start: str) -> list[str]:
    """Describes how a text starts: its first characters, its first two words, and its shape, such as `$0.0` or `Aa a`."""
    plain = _NUMBER.sub("0", start.lower())
    return [plain, " ".join(plain.split()[:2]) + "…", "=" + _RUN.sub("", start[:14].translate(_SHAPES))]


def names_of(element: Element) -> tuple[str, ...]:
    """Lists an element's tag, and the words in its class, id and role."""
    attributes = element.node.attributes
    names: tuple[str, ...] = (f"<{'main' if attributes.get('role') == 'main' else element.tag}>",)
    if not attributes or element.tag == "body":
        return names
    style = (attributes.get("style") or "").replace(" ", "")
    is_hidden = "hidden" in attributes or attributes.get("aria-hidden") == "true" or "display:none" in style
    value = " ".join(filter(None, map(attributes.get, _NAMING_ATTRIBUTES)))
    names += _names_in(value[:300])
    return (*names, "[hidden]") if is_hidden else names


def block_tokens(outline: Outline) -> dict[str, Tokens]:
    return {
        "words": [block.words[:60] for block in outline.blocks],
        "opening": [_openings(block.text[:30]) for block in outline.blocks],
        "headings": _headings_above(outline),
        "inline": [_inline_markup(outline.elements[block.element]) for block in outline.blocks],
        "path": [_path(outline.elements, outline.elements[block.element]) for block in outline.blocks],
    }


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
    tokens: list[str] = []
    node, end = element.texts[0].parent, element.node.mem_id
    while node is not None and node.mem_id != end and len(tokens) < 20:
        tokens += [f"<{node.tag}>", *_names_in((node.attrs.get("class") or "")[:300])]
        node = node.parent
    return tokens


def _path(elements: list[Element], element: Element) -> list[str]:
    parent = elements[element.parent]
    return [f"{parent.tag}>{element.tag}", f"{elements[parent.parent].tag}>{parent.tag}>{element.tag}"]
