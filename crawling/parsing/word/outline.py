"""Works out the heading level and the list number of each paragraph. Word stores neither in the text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .package import attribute, integer

BULLET = "-"
_MAX_INHERITANCE = 10  # Styles may be based on each other in a circle.
_MAX_SPELLED = 4000  # Larger numbers are written in digits, whatever their format.
_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"),
    (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip


class Outline:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in styles.findall("style")}
        self._definitions = {attribute(each, "abstractNumId"): each for each in numbering.findall("abstractNum")}
        self._lists = {attribute(each, "numId"): each for each in numbering.findall("num")}
        self._counts: dict[str | None, dict[int, int]] = defaultdict(dict)  # by definition, and then by depth
        self._started: set[tuple[Element, int]] = set()

    def heading_level(self, paragraph: Element) -> int:
        """Returns a number from 1 to 6, or 0 if the paragraph is not a heading."""
        for each in self._with_styles(paragraph):
            if named := re.fullmatch(r"heading ([1-9])", attribute(each.find("name")) or "", re.I):
                return min(int(named[1]), 6)
            if (level := integer(each.find("pPr/outlineLvl"), -1)) >= 0:
                return min(level + 1, 6) if level < 9 else 0
        return 0

    def count(self, paragraph: Element) -> tuple[str, int]:
        """Advances the paragraph's list, and returns its label, such as "2.1" or BULLET, and its depth."""
        instance = self._lists.get(attribute(self._property(paragraph, "pPr/numPr/numId")))
        if instance is None:
            return "", 0
        depth = integer(self._property(paragraph, "pPr/numPr/ilvl"), 0)
        definition = attribute(instance.find("abstractNumId"))
        levels = _by_depth(self._definitions.get(definition, instance).findall("lvl"))
        levels |= _by_depth(instance.findall("lvlOverride/lvl"))
        if depth not in levels:
            return "", 0

        # Lists that share a definition continue each other's numbers, unless one of them asks to start again.
        counts = self._counts[definition]
        restart = _by_depth(instance.findall("lvlOverride[startOverride]")).get(depth)
        if restart is not None and (instance, depth) not in self._started:
            self._started.add((instance, depth))
            counts[depth] = integer(restart.find("startOverride"), 1)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else integer(levels[depth].find("start"), 0)
        for deeper in [each for each in counts if each > depth]:
            del counts[deeper]
        return _label(levels, counts, depth), depth

    def _property(self, paragraph: Element, path: str) -> Element | None:
        return next((found for each in self._with_styles(paragraph) for found in each.iterfind(path)), None)

    def _with_styles(self, paragraph: Element) -> Iterator[Element]:
        """Yields the paragraph, its style, and the styles that this is based on."""
        yield paragraph
        name = attribute(paragraph.find("pPr/pStyle"))
        for _ in range(_MAX_INHERITANCE):
            if (style := self._styles.get(name)) is None:
                return
            yield style
            name = attribute(style.find("basedOn"))


def _by_depth(elements: list[Element]) -> dict[int, Element]:
    return {integer(element, 0, "ilvl"): element for element in elements}


def _label(levels: dict[int, Element], counts: dict[int, int], depth: int) -> str:
    """Fills in a level's template, in which %1 stands for the current number of the top level."""
    if attribute(levels[depth].find("numFmt")) == "bullet":
        return BULLET

    def number(placeholder: re.Match[str]) -> str:
        if (level := levels.get(index := int(placeholder[1]) - 1)) is None:
            return ""
        style = "decimal" if levels[depth].find("isLgl") is not None else attribute(level.find("numFmt"))
        return _spell(counts.setdefault(index, integer(level.find("start"), 0)), style or "decimal")

    return re.sub(r"%([1-9])", number, (attribute(levels[depth].find("lvlText")) or "")[:100]).strip()


def _spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not (0 < number < _MAX_SPELLED and style.endswith(("Letter", "Roman"))):
        return str(number).zfill(2 if style == "decimalZero" else 1)
    text = ""
    if style.endswith("Letter"):
        repeats, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) * (repeats + 1)
    else:
        for value, numeral in _ROMAN:
            repeats, number = divmod(number, value)
            text += numeral * repeats
    return text.upper() if style.startswith("upper") else text
