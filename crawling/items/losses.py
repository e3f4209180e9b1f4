"""Detects that a parser no longer finds what it found in an earlier crawl, as when the site's markup has changed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

_MIN_COMPARED_ITEMS = 10  # A kind with fewer items may lose most of them in the normal course of things.
_USUALLY_FILLED = 0.9  # A field that was filled less often is optional, so it may be missing everywhere.


class ItemCounts(NamedTuple):
    """The number of items of each kind, and for each (kind, field), the number in which it is not null or empty."""

    items: Mapping[str, int]
    filled: Mapping[tuple[str, str], int] = {}


class ItemComparison(NamedTuple):
    """What a parser yielded in an earlier good crawl, on the pages that it should have read again, and what it does now."""

    crawl_id: int
    before: ItemCounts
    after: ItemCounts


def count_items(items: Iterable[tuple[str, Mapping[str, Any]]]) -> ItemCounts:
    """Counts (kind, item) pairs that are not stored yet."""
    kinds, filled = Counter[str](), Counter[tuple[str, str]]()
    for kind, item in items:
        kinds[kind] += 1
        filled.update((kind, field) for field, content in item.items() if content not in (None, "", []))
    return ItemCounts(kinds, filled)


def lost_items(comparison: ItemComparison, *, has_errors: bool) -> Iterator[str]:
    """Yields a message for each kind that has lost most of its items."""
    before, after = comparison.before.items, comparison.after.items
    is_suspect = has_errors or not any(after.values())
    for kind, count in before.items():
        if 2 * after.get(kind, 0) < count and (is_suspect or count >= _MIN_COMPARED_ITEMS):
            counts = f"Crawl {comparison.crawl_id} had {count:,}, and the parser now yields {after.get(kind, 0):,}"
            yield f"Most items of kind {kind} have disappeared. {counts}."


def lost_fields(comparison: ItemComparison) -> Iterator[str]:
    """Yields a message for each field that nearly every item had a value for, and that none has now."""
    crawl_id, before, after = comparison
    for (kind, field), count in before.filled.items():
        was_usual = count >= max(_MIN_COMPARED_ITEMS, _USUALLY_FILLED * before.items[kind])
        if was_usual and after.items.get(kind) and not after.filled.get((kind, field)):
            yield f"No item of kind {kind} has a value for {field[:100]}, but {count:,} did in crawl {crawl_id}."
