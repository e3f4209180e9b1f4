"""Chooses the blocks of a page's main content, given how likely the model thinks each one is."""

import numpy as np
from numpy.typing import NDArray

from crawlyard.crawling.parsing.tree import HEADING_TAGS

from .features import Floats, PageFeatures

Choice = NDArray[np.bool_]  # for each block, whether it is kept

_MAIN = "main, [role=main]"
# If this share of an element's words is kept, all of its running text is kept. The values come from cross-validation.
_MOST_OF_PARENT, _MOST_OF_GRANDPARENT, _MOST_OF_MANUAL = 0.8, 0.9, 0.7
_MIN_TABLE_PROBABILITY = 0.2  # for a table at the edge of the content, which may be just a table of links


def choose(page: PageFeatures, chances: Floats) -> Choice:
    """Selects the blocks most likely to be main content, with the cutoff that maximizes the expected F1 score."""
    is_boilerplate = _find_boilerplate(page)
    chances = chances * ~is_boilerplate
    order = np.argsort(-chances, kind="stable")
    content = chances * page.sizes
    expected = np.cumsum(content[order]) / (np.cumsum(page.sizes[order]) + content.sum())
    return _fill_gaps(page, chances, chances >= chances[order[expected.argmax()]]) & ~is_boilerplate


def _find_boilerplate(page: PageFeatures) -> Choice:
    """Finds the blocks in a footer or a navigation menu outside the page's <main>."""
    elements, is_boilerplate = page.outline.elements, np.zeros(len(page.sizes), bool)
    if not elements[0].node.css_first(_MAIN):
        return is_boilerplate
    is_in_main = [False] * len(elements)
    for index, element in enumerate(elements):
        is_in_main[index] = is_in_main[element.parent] or page.names[index][0] in ("<main>", "<article>")
        if element.tag in ("footer", "nav") and not is_in_main[index] and not element.node.css_first(_MAIN):
            is_boilerplate |= page.are_within(index)
    return is_boilerplate


def _fill_gaps(page: PageFeatures, chances: Floats, kept: Choice) -> Choice:
    """Adds the blocks that the content would be incomplete without: code, tables, running text and headings."""
    tags = np.array([page.outline.elements[block.element].tag for block in page.outline.blocks])
    kept_words, words = page.sum_within(kept * page.sizes), page.sum_within(page.sizes)
    shares = kept_words / (words + 1e-6)
    region = int((kept_words / (words + kept_words[0])).argmax())  # the element that best fits what is kept
    is_between = np.maximum.accumulate(kept) & np.maximum.accumulate(kept[::-1])[::-1]
    parents, grandparents = page.ancestors[:2]
    is_among_content = (shares[parents] > _MOST_OF_PARENT) | (shares[grandparents] > _MOST_OF_GRANDPARENT)
    is_among_content &= is_between | ((tags == "li") & (shares[parents] > _MOST_OF_PARENT))
    is_manual = shares[region] > _MOST_OF_MANUAL and (tags[kept] == "pre").any()  # if so, short entries matter too
    belongs = (tags == "pre") | ((tags == "table") & (is_between | (chances > _MIN_TABLE_PROBABILITY)))
    belongs |= np.isin(tags, ("p", "li", "dt", "dd")) & (is_among_content | is_manual)
    is_inside = page.are_within(region)
    kept = np.asarray(kept | (belongs & is_inside))
    for index in reversed(range(len(kept) - 1)):  # backward, so that a heading above a kept subheading is kept too
        if tags[index] in HEADING_TAGS and is_inside[index] and kept[index + 1]:
            kept[index] = True
    return kept
