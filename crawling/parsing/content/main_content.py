"""Keeps the blocks of a page that are its main content, and returns them as Markdown."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlyard.crawling.parsing.display import parse_as_displayed
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.tree import ancestors_of
from crawlyard.crawling.records import Anchor, ContentOptions

from .anchors import anchors_of
from .blocks import outline_of
from .choice import Choice, choose
from .clutter import remove, remove_clutter
from .features import PageFeatures
from .fingerprints import Fingerprints, PageParts
from .markdown import BLANK_LINE, MarkdownWriter
from .metadata import read_metadata
from .model import shipped_model
from .structure import Floats

_DEFAULTS = ContentOptions()


class MainContent(NamedTuple):
    markdown: str
    anchors: list[Anchor]
    fingerprints: Fingerprints | None  # None if the user's selector chose the content, which nothing overrules


def main_content(
    markup: str,
    base_url: str,
    size: ParsedSize,
    predict: Callable[[PageFeatures], Floats] | None = None,
    options: ContentOptions = _DEFAULTS,
) -> MainContent | None:
    """Extracts a page's main content. `predict` replaces the bundled model."""
    parts = None
    if not (roots := _selected_content(markup, options)):
        if not (page := describe(markup, options)):
            return None
        if not (kept := choose(page, (predict or shipped_model().chances)(page))).any():
            return None
        parts, roots = PageParts(page.outline), [page.outline.elements[0].node]
        _remove_other_blocks(page, kept, options)
    if not (passages := MarkdownWriter(base_url, size, options).write(roots)):
        return None
    markdown = BLANK_LINE.join(passage.markdown for passage in passages)
    return MainContent(markdown, list(anchors_of(passages)), parts.fingerprints(passages) if parts else None)


def describe(markup: str, options: ContentOptions = _DEFAULTS) -> PageFeatures | None:
    """Parses a page and splits it into blocks. Returns None if it has no text."""
    parsed = parse_as_displayed(markup, scripting=False)
    if parsed.body is None:
        return None
    metadata = read_metadata(parsed)
    remove(_outermost(parsed, options.drop_selector))
    if parsed.body is None:
        return None
    remove_clutter(parsed.body)
    outline = outline_of(parsed.body)
    return PageFeatures(outline, metadata) if outline.blocks else None


def _selected_content(markup: str, options: ContentOptions) -> list[LexborNode]:
    """Returns the visible elements that --content-selector matches, without what --drop-selector matches."""
    if not options.content_selector:
        return []
    parsed = parse_as_displayed(markup, scripting=False)
    remove(_outermost(parsed, options.drop_selector))
    if parsed.body is None:
        return []
    remove_clutter(parsed.body, is_overruled=True)
    return _outermost(parsed, options.content_selector)


def _outermost(parsed: LexborHTMLParser, selectors: tuple[str, ...]) -> list[LexborNode]:
    """Lists the elements of the body that match any selector and are not inside another match, in document order."""
    if not selectors or parsed.body is None:
        return []
    selector = ", ".join(selectors)
    if (first := parsed.css_first(selector)) and first.tag == "html":
        return [parsed.body]
    matches = {node.mem_id: node for node in parsed.body.css(selector)}
    return [node for node in matches.values() if not any(each.mem_id in matches for each in ancestors_of(node))]


def _remove_other_blocks(page: PageFeatures, kept: Choice, options: ContentOptions) -> None:
    elements = page.outline.elements
    has_content = page.sum_within(kept.astype(float)) > 0.5
    if options.keep_images:
        has_content |= _holds_image_of_content(page, kept)
    for block, is_kept in zip(page.outline.blocks, kept, strict=True):
        if not is_kept and has_content[block.element]:
            remove(elements[block.element].texts)
    remove([each.node for index, each in enumerate(elements) if has_content[each.parent] and not has_content[index]])


def _holds_image_of_content(page: PageFeatures, kept: Choice) -> Choice:
    """Returns, for each element, whether it holds an image whose surrounding text is mostly main content."""
    elements, holds_image = page.outline.elements, np.zeros(len(page.outline.elements), bool)
    words, kept_words = page.words_within, page.sum_within(kept * page.sizes)
    for index in (index for index, element in enumerate(elements) if element.images):
        path = [index]
        while path[-1] and (words[path[-1]] < 0.01 or elements[path[-1]].tag == "figure"):
            path.append(elements[path[-1]].parent)
        is_in_margin = any(elements[each].tag in ("header", "footer", "nav", "aside") for each in path[:-1])
        holds_image[path] |= 2 * kept_words[path[-1]] > words[path[-1]] and not is_in_margin
    return holds_image
