"""Chooses the blocks of a page's main content, given how likely the model thinks each one is."""

import numpy as np
from numpy.typing import NDArray

from crawlyard.crawling.parsing.tree import HEADING_TAGS

from .features import PageFeatures
from .structure import Floats

Choice = NDArray[np.bool_]  # for each block, whether it is kept

# If this share of an element's words is kept, all of its running text is kept. The values come from cross-validation.
_MOST_OF_PARENT, _MOST_OF_GRANDPARENT, _MOST_OF_MANUAL = 0.8, 0.9, 0.7
_MIN_TABLE_PROBABILITY = 0.2  # for a table at the edge of the content, which may be just a table of links
_MIN_WORDS_OF_COPY, _MIN_SHARE_OF_COPIES = 5, 0.05  # An author may well repeat a label, or a sentence or two.
_MAX_BLOCKS_OF_SMALL_PAGE = 12
_RUNNING_TEXT = ("p", "li", "dt", "dd")
_HEADINGS = sorted(HEADING_TAGS)


def choose(page: PageFeatures, chances: Floats) -> Choice:
    """Selects the blocks most likely to be main content, and then makes the selection read as a whole."""
    is_menu_or_footer = _find_menus_and_footers(page)
    chances = chances * ~is_menu_or_footer
    kept = _most_likely(page, chances)
    kept_words = page.sum_within(kept * page.sizes)
    shares = kept_words / (page.words_within + 1e-6)
    region = int((kept_words / (page.words_within + kept_words[0])).argmax())  # the element that best fits what is kept
    is_inside = page.are_within(region)
    is_manual = shares[region] > _MOST_OF_MANUAL and bool(np.isin(page.tags[kept], ("pre", "dt")).any())
    kept = kept | (is_inside & _find_gaps(page, chances, kept, shares)) | _find_small_page(page)
    if is_manual:  # Its short entries matter too, and it repeats itself on purpose.
        kept |= is_inside & np.isin(page.tags, (*_RUNNING_TEXT, *_HEADINGS, "table"))
        kept[1:] |= is_inside[1:] & (kept & np.isin(page.tags, _HEADINGS))[:-1]  # what a heading introduces
    else:
        kept &= ~_find_copies(page, kept)
    return _with_headings(page, kept, is_inside) & ~is_menu_or_footer


def _most_likely(page: PageFeatures, chances: Floats) -> Choice:
    """Applies the cutoff that maximizes the expected F1 score."""
    order = np.argsort(-chances, kind="stable")
    content = chances * page.sizes
    expected = np.cumsum(content[order]) / (np.cumsum(page.sizes[order]) + content.sum())
    return np.asarray(chances >= chances[order[expected.argmax()]])


def _find_menus_and_footers(page: PageFeatures) -> Choice:
    """Finds the blocks in a footer or a navigation menu outside the page's <main>."""
    tags = page.element_tags
    holds_main = page.sum_of_descendants(tags == "<main>") > 0
    is_margin = np.isin(tags, ("<footer>", "<nav>")) & ~holds_main & holds_main[0]
    return page.are_within_any(is_margin) & ~page.are_within_any(np.isin(tags, ("<main>", "<article>")))


def _find_gaps(page: PageFeatures, chances: Floats, kept: Choice, shares: Floats) -> Choice:
    """Finds the blocks that the content would be incomplete without: code, tables and running text."""
    is_between = np.maximum.accumulate(kept) & np.maximum.accumulate(kept[::-1])[::-1]
    parents, grandparents = page.ancestors[:2]
    is_among_content = (shares[parents] > _MOST_OF_PARENT) | (shares[grandparents] > _MOST_OF_GRANDPARENT)
    is_among_content &= is_between | ((page.tags == "li") & (shares[parents] > _MOST_OF_PARENT))
    is_table = (page.tags == "table") & (is_between | (chances > _MIN_TABLE_PROBABILITY))
    return np.asarray((page.tags == "pre") | is_table | (np.isin(page.tags, _RUNNING_TEXT) & is_among_content))


def _find_small_page(page: PageFeatures) -> Choice:
    """Finds the text of a <main> that has only a few blocks. Such pages are common, but rare in the training data."""
    is_in_main = page.are_within_any(page.element_tags == "<main>")
    if is_in_main.sum() > _MAX_BLOCKS_OF_SMALL_PAGE:
        return np.zeros_like(is_in_main)
    is_in_margin = page.are_within_any(np.isin(page.element_tags, ("<nav>", "<aside>", "<footer>", "<form>")))
    return is_in_main & ~is_in_margin & np.isin(page.tags, (*_RUNNING_TEXT, *_HEADINGS, "pre", "table"))


def _find_copies(page: PageFeatures, kept: Choice) -> Choice:
    """Finds the kept blocks that repeat an earlier one in other markup, such as a quoted post or a layout for phones."""
    candidates = np.flatnonzero(kept & (page.sizes > _MIN_WORDS_OF_COPY) & (page.tags != "pre"))
    _, firsts, texts = np.unique(page.texts[candidates], return_index=True, return_inverse=True)
    is_copy = np.zeros_like(kept)
    is_copy[candidates] = page.similar[candidates] != page.similar[candidates[firsts[texts]]]
    return np.asarray(is_copy & (page.sizes @ is_copy > _MIN_SHARE_OF_COPIES * (page.sizes @ kept)))


def _with_headings(page: PageFeatures, kept: Choice, is_inside: Choice) -> Choice:
    """Adds each heading that comes just before a kept block, if it is inside the content's region or is an <h1>."""
    kept = kept.copy()
    headings = np.flatnonzero(((np.isin(page.tags, _HEADINGS) & is_inside) | (page.tags == "h1"))[:-1])
    for index in reversed(headings):  # backward, so that a heading above a kept subheading is kept too
        kept[index] |= kept[index + 1]
    return kept
