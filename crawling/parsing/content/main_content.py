"""Keeps the blocks of a page that are its main content, and returns them as Markdown."""

from collections.abc import Callable
from typing import NamedTuple

from crawlyard.crawling.parsing.display import parse_as_displayed
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.records import storable

from .blocks import outline_of
from .choice import Choice, choose
from .clutter import remove, remove_clutter
from .features import Floats, PageFeatures
from .markdown import MarkdownWriter
from .metadata import read_metadata
from .model import shipped_model


class MainContent(NamedTuple):
    markdown: str
    heading_ids: list[tuple[str, str | None]]


def describe(markup: str) -> PageFeatures | None:
    """Parses a page and splits it into blocks. Returns None if it has no text."""
    parsed = parse_as_displayed(markup, scripting=False)
    if parsed.body is None:
        return None
    metadata = read_metadata(parsed)
    remove_clutter(parsed.body)
    outline = outline_of(parsed.body)
    return PageFeatures(outline, metadata) if outline.blocks else None


def main_content(
    markup: str, base_url: str, size: ParsedSize, predict: Callable[[PageFeatures], Floats] | None = None
) -> MainContent | None:
    """Extracts a page's main content. `predict` replaces the bundled model."""
    if not (page := describe(markup)):
        return None
    if not (kept := choose(page, (predict or shipped_model().chances)(page))).any():
        return None
    _remove_other_blocks(page, kept)
    writer = MarkdownWriter(base_url, size)
    markdown = storable(writer.write(page.outline.elements[0].node))
    return MainContent(markdown, writer.heading_ids) if markdown else None


def _remove_other_blocks(page: PageFeatures, kept: Choice) -> None:
    elements = page.outline.elements
    has_content = page.sum_within(kept.astype(float)) > 0.5
    for block, is_kept in zip(page.outline.blocks, kept, strict=True):
        if not is_kept and has_content[block.element]:
            remove(elements[block.element].texts)
    remove([each.node for index, each in enumerate(elements) if has_content[each.parent] and not has_content[index]])
