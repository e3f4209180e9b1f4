"""Gives the parts of a page fingerprints, by which `frontier.boilerplate` finds those that repeat across a site."""

import re
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.tree import HEADING_TAGS

from .blocks import Element, Outline
from .markdown import BLANK_LINE, Passage, image_source

MAX_LABEL_WORDS = 4
MAX_SLOGAN_WORDS = 10
MAX_BAR_WORDS = 40
MAX_SECTION_PARTS = 8
PARTS_AT_EACH_END = 100  # Boilerplate lies around the content, so the middle of a very long page is not compared.
PASSAGES_AT_EACH_END = 6
IMAGES_AT_EACH_END = 5  # enough for the logos
_COMPARED_WHOLE = ("ul", "ol", "li", "blockquote")
_BAR_NAME = re.compile(r"(?<![a-z])(?:nav|breadcrumb|pager|paginat)", re.I)
_PAGING_LINK = "a:is([rel~=prev], [rel~=next], [accesskey=p], [accesskey=n])"
_PAGING_LABEL = re.compile(
    r"\W*(?:prev|previous|next)(?: (?:page|post|article|chapter|topic))?\W*(?::.*)?", re.I | re.S
)
_DIGITS = re.compile(r"\d+")


class Fingerprints(NamedTuple):
    """`page` has those of the whole page, including the parts that are not main content.

    `cuts` say what to cut if a fingerprint is boilerplate: the fingerprint, the start and the end of a passage,
    and whether that passage is navigation or a slogan, rather than running text.
    """

    page: list[int]
    cuts: list[tuple[int, int, int, bool]]


@dataclass(slots=True)
class _Part:
    """A block, or all the blocks of a list or a quote."""

    element: int
    place: str = ""
    elements: list[Element] = field(default_factory=list)  # of its blocks
    texts: list[str] = field(default_factory=list)
    words: int = 0
    characters: int = 0
    link_characters: int = 0
    link_count: int = 0
    has_paging_link: bool = False
    is_bar: bool = False
    placeless_fingerprint: int | None = None
    fingerprint: int | None = None  # of its text and its place; None if it must never be removed

    @property
    def is_mostly_links(self) -> bool:
        return 2 * self.link_characters >= self.characters

    @property
    def is_label(self) -> bool:
        return not self.is_mostly_links and (self.words <= MAX_LABEL_WORDS or self.texts[-1].endswith(":"))


class PageParts:
    """The parts of a page. It must be created before anything is removed from the page."""

    def __init__(self, outline: Outline) -> None:
        self._elements = outline.elements
        self._parts = self._parts_of(outline)
        if len(self._parts) > 2 * PARTS_AT_EACH_END:
            del self._parts[PARTS_AT_EACH_END:-PARTS_AT_EACH_END]
        self._by_node = {text.mem_id: part for part in self._parts for each in part.elements for text in each.texts}
        body = outline.elements[0].node
        for node in (node for link in body.css(_PAGING_LINK) for node in link.traverse(include_text=True)):
            if node.mem_id in self._by_node:
                self._by_node[node.mem_id].has_paging_link = True
        images = body.css("img")
        self._images = {
            each.mem_id: _image_fingerprint(each) for each in images[:IMAGES_AT_EACH_END] + images[-IMAGES_AT_EACH_END:]
        }
        self._names = {0: "body"}  # The classes of <body> describe the page, not a place on it.
        for part in self._parts:
            part.place = self._place_of(part.element)
            part.is_bar = self._is_bar(part)
            part.placeless_fingerprint = self._placeless_fingerprint(part)
        for index, part in reversed(list(enumerate(self._parts))):
            part.fingerprint = self._fingerprint(index)

    def fingerprints(self, passages: list[Passage]) -> Fingerprints:
        on_page = {each for part in self._parts for each in (part.fingerprint, part.placeless_fingerprint) if each}
        cuts = []
        for index, passage in enumerate(passages):
            first, last, end = passage.first_node.mem_id, passage.last_node.mem_id, passage.end + len(BLANK_LINE)
            if first == last and first in self._images:
                cuts.append((self._images[first], passage.start, end, True))
            part = self._by_node.get(first) or self._by_node.get(last)
            if not part or self._by_node.get(last, part) is not part:
                continue
            if part.fingerprint:
                is_running_text = part.words > MAX_SLOGAN_WORDS and not (part.is_bar or part.is_mostly_links)
                cuts.append((part.fingerprint, passage.start, end, not is_running_text))
            # An unclosed tag moves a link to another place, but it is still near the top or the bottom.
            if part.placeless_fingerprint and min(index, len(passages) - 1 - index) < PASSAGES_AT_EACH_END:
                cuts.append((part.placeless_fingerprint, passage.start, end, True))
        return Fingerprints(sorted(on_page.union(self._images.values())), cuts)

    def _parts_of(self, outline: Outline) -> list[_Part]:
        wholes = [0] * len(outline.elements)  # the outermost list or quote around each element
        for index, element in enumerate(outline.elements):
            wholes[index] = wholes[element.parent] or (index if element.tag in _COMPARED_WHOLE else 0)
        parts: dict[int, _Part] = {}
        for block in outline.blocks:
            index = wholes[block.element] or block.element
            part, element = parts.get(index) or parts.setdefault(index, _Part(index)), outline.elements[block.element]
            part.elements.append(element)
            part.texts.append(block.text)
            part.words += len(block.words)
            part.characters += len(block.text)
            part.link_characters += element.link_characters
            part.link_count += element.links
        return list(parts.values())

    def _place_of(self, index: int) -> str:
        """Describes where an element is, so that a teaser in a sidebar differs from the same text in an article."""
        parent = self._elements[index].parent
        return ">".join(map(self._name_of, (index, parent, self._elements[parent].parent)))

    def _name_of(self, index: int) -> str:
        if index not in self._names:
            element = self._elements[index]
            first_class = (element.node.attrs.get("class") or "").strip().partition(" ")[0]
            self._names[index] = f"{element.tag} {_DIGITS.sub('', first_class)}"
        return self._names[index]

    def _fingerprint(self, index: int) -> int | None:
        """Returns a part's fingerprint. Those of the parts after it must be known.

        Headings and labels such as "Parameters" repeat in the content too. They are boilerplate only together with
        what they introduce, so their fingerprints include it.
        """
        part = self._parts[index]
        element = self._elements[part.element]
        if any(each.is_whole for each in part.elements) and element.node.css_first("pre"):
            return None
        if part.is_bar:  # It names the neighboring pages, so only its place repeats.
            return _hash("bar", part.place)
        if "dd" in (element.tag, self._elements[element.parent].tag):
            return None  # It says something about a reference entry, such as "Part of the stable API".
        if part.is_label and _DIGITS.search(" ".join(part.texts)) and element.tag not in HEADING_TAGS:
            return None  # It is a value, such as a price that most products happen to share.
        following = self._parts[index + 1 : index + 2 + MAX_SECTION_PARTS]
        if element.tag in HEADING_TAGS and not part.is_mostly_links:
            introduced = self._section(part, following) or following[:1]
        else:
            introduced = following[:1] if part.is_label else []
        if len(introduced) > MAX_SECTION_PARTS or not all(each.fingerprint for each in introduced):
            return None
        return _hash(part.place, *part.texts, *(str(each.fingerprint) for each in introduced))

    def _placeless_fingerprint(self, part: _Part) -> int | None:
        """Returns a fingerprint of the text alone, for a short part with a link that is no title, value or code."""
        tag, is_whole = self._elements[part.element].tag, any(each.is_whole for each in part.elements)
        if not part.link_characters or part.words > MAX_SLOGAN_WORDS or tag in ("h1", "dd") or is_whole:
            return None
        return None if _DIGITS.search(" ".join(part.texts)) else _hash(tag, *part.texts)

    def _section(self, heading: _Part, following: list[_Part]) -> list[_Part]:
        """Returns the parts under a heading, up to the next heading of its level or the end of their container."""
        section: list[_Part] = []
        container = heading.element
        for part in following:
            while not section and not self._is_within(part.element, container):
                container = self._elements[container].parent
            tag = self._elements[part.element].tag
            ends_section = tag in HEADING_TAGS and tag <= self._elements[heading.element].tag
            if ends_section or not self._is_within(part.element, container):
                break
            section.append(part)
        return section

    def _is_within(self, index: int, container: int) -> bool:
        while index > container:
            index = self._elements[index].parent
        return index == container

    def _is_bar(self, part: _Part) -> bool:
        """Checks whether a part is a short bar of links, such as "Prev, Up, Next" or a trail of breadcrumbs."""
        if not part.link_count or part.words > MAX_BAR_WORDS:
            return False
        if (part.is_mostly_links and _BAR_NAME.search(part.place)) or part.has_paging_link:
            return True
        return any(_PAGING_LABEL.fullmatch(piece) for each in part.elements if each.links for piece in each.pieces)


def _image_fingerprint(image: LexborNode) -> int:
    """Uses only the file's name, because a relative address differs from folder to folder."""
    source = image_source(image) or ""
    return _hash("image", source.rpartition("/")[2], image.attrs.get("alt") or "")


def _hash(*texts: str) -> int:
    return int.from_bytes(blake2b(" ".join(texts).encode(errors="replace"), digest_size=6).digest())
