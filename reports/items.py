"""Reads a crawl's extracted items, and computes the fill rate of their fields."""

from collections.abc import Iterator
from datetime import date
from itertools import chain
from operator import itemgetter
from typing import Any

from msgspec import Struct

from crawlyard.crawling.items.rules import Rules, parse_rules
from crawlyard.models.database import Record, transaction
from crawlyard.reports.queries import read_records, read_value
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import percent

from .paging import Paging, every_result_page

CHUNK = 200  # pages
OWN_COLUMNS = {"url": "text", "kind": "text", "position": "integer"}
COLLAPSE = 0.5  # A rate below this fraction of the previous crawl's rate gets a warning.

_NEXT_PAGES = f"""SELECT id, url, items FROM urls JOIN documents ON url_id = id
                  WHERE crawl_id = %s AND id > %s AND items IS NOT NULL ORDER BY id LIMIT {CHUNK + 1}"""

# Counts, for each kind, the pages that match its URL pattern, the pages that have an item, and the items.
_KIND_COUNTS = """
    SELECT kind.key, count(*), count(*) FILTER (WHERE kind.value <> '[]'), sum(jsonb_array_length(kind.value))
    FROM urls JOIN documents ON url_id = id, jsonb_each(items) kind WHERE crawl_id = %s GROUP BY 1"""
_FIELD_COUNTS = """SELECT kind, field.key, count(*) FROM items, jsonb_each(data) field
                   WHERE crawl_id = %s AND field.value <> 'null' GROUP BY 1, 2"""

# Finds the latest earlier crawl with the same name that extracted items of a kind.
_BASELINE = """
    SELECT old.id FROM crawls new JOIN crawls old ON old.name = new.name AND old.id < new.id
    WHERE new.id = %s AND old.health <> 'failed' AND old.options ->> 'rules' IS NOT NULL
      AND EXISTS (SELECT FROM urls JOIN documents ON url_id = id WHERE crawl_id = old.id AND items -> %s <> '[]')
    ORDER BY old.id DESC LIMIT 1"""


class Item(Struct):
    """One match of a rule. `position` counts from 1 within its page and kind, and a date is text as YYYY-MM-DD."""

    url: str
    kind: str
    position: int
    data: dict[str, Any]


class ItemSummary(Struct):
    """The number of items of one kind. `pages` counts the pages whose URL matches the rule's `match` pattern.

    `fill_rates` gives each field's share of non-null values, and is empty if there are no items. `warnings` lists the
    rates that fell by more than half since the last crawl with the same name that had such items.
    """

    kind: str
    items: int
    pages: int
    pages_with_items: int
    fill_rates: dict[str, float]
    warnings: list[str]


def _rules_or_none(crawl_id: int) -> Rules | None:
    text = read_value("SELECT options ->> 'rules' FROM crawls WHERE id = %s", [crawl_id])
    return parse_rules(text) if text else None


def rules_of(crawl_id: int, kind: str | None = None) -> Rules:
    """Returns a crawl's rules, or those of one kind. Raises UsageError if there are none."""
    if not (rules := _rules_or_none(crawl_id)):
        advice = Advice("recrawl_with", {"crawl": crawl_id, "flag": "--rules FILE"})
        raise UsageError(f"Crawl {crawl_id} has no items.", advice=advice)
    if kind is not None and kind not in rules:
        raise UsageError(f"Unknown item kind {kind[:70]!r}. Choose from {', '.join(rules)}.", "kind")
    return rules if kind is None else {kind: rules[kind]}


def every_item(crawl_id: int, kind: str | None = None) -> Iterator[Item]:
    """Returns the items of a crawl, page by page, with their fields in the order of the rules."""
    rules = rules_of(crawl_id, kind)

    def read_page(paging: Paging) -> list[Record]:
        return read_records(_NEXT_PAGES, [crawl_id, paging.after], by_index=True)

    return (
        Item(page["url"], kind, position, {name: data.get(name) for name in rule.fields})
        for page in chain.from_iterable(every_result_page(read_page, itemgetter("id"), Paging(CHUNK)))
        for kind, rule in rules.items()
        for position, data in enumerate(page["items"].get(kind, ()), 1)
    )


def _column_of(field: str) -> str:
    return f"data.{field}" if field in OWN_COLUMNS else field


def column_types(rules: Rules) -> dict[str, str]:
    types = dict(OWN_COLUMNS)
    for rule in rules.values():
        for name, field in rule.fields.items():
            if types.setdefault(_column_of(name), field.type) != field.type:
                raise UsageError(
                    f"The field {name} has different types in different kinds of item. Use --kind to choose one kind.",
                    "kind",
                )
    return types


def item_rows(crawl_id: int, kind: str | None) -> Iterator[Record]:
    """Yields the items as flat rows for a table. Every row has all the columns that `column_types` lists."""
    types = column_types(rules_of(crawl_id, kind))
    for item in every_item(crawl_id, kind):
        row = dict.fromkeys(types) | {name: getattr(item, name) for name in OWN_COLUMNS}
        for name, content in item.data.items():
            is_date = content and types[_column_of(name)] == "date"
            row[_column_of(name)] = date.fromisoformat(content) if is_date else content
        yield row


def _counted(crawl_id: int) -> dict[str, ItemSummary]:
    with transaction() as db:
        kinds = {kind: counts for kind, *counts in db.execute(_KIND_COUNTS, [crawl_id])}
        filled = {(kind, field): count for kind, field, count in db.execute(_FIELD_COUNTS, [crawl_id])}
    summaries = {}
    for kind, rule in (_rules_or_none(crawl_id) or {}).items():
        pages, pages_with_items, items = kinds.get(kind, (0, 0, 0))
        rates = {field: filled.get((kind, field), 0) / items for field in rule.fields if items}
        summaries[kind] = ItemSummary(kind, items, pages, pages_with_items, rates, [])
    return summaries


def item_summaries(crawl_id: int, only_kind: str | None = None) -> list[ItemSummary]:
    """Counts the items of each kind, and warns if their fill rates have dropped since an earlier crawl of this name."""
    rules, earlier = rules_of(crawl_id, only_kind), dict[int, dict[str, ItemSummary]]()
    summaries = {kind: summary for kind, summary in _counted(crawl_id).items() if kind in rules}
    for kind, summary in summaries.items():
        old_id = read_value(_BASELINE, [crawl_id, kind])
        if old_id and old_id not in earlier:
            earlier[old_id] = _counted(old_id)
        if old_id and (old := earlier[old_id].get(kind)):
            summary.warnings = [f"{warning} in crawl {old_id}" for warning in collapses(old, summary)]
    return list(summaries.values())


def collapses(old: ItemSummary, new: ItemSummary) -> Iterator[str]:
    """Yields a warning for each fill rate, or share of pages with items, that has fallen by more than half."""
    if not new.pages:
        yield f"the `match` pattern of {new.kind} matches 0 pages, down from {old.pages:,}"
        return
    share, old_share = new.pages_with_items / new.pages, old.pages_with_items / old.pages
    if share < COLLAPSE * old_share:
        yield f"{new.kind} items are found on {percent(share)} of the matching pages, down from {percent(old_share)}"
    for field, rate in new.fill_rates.items():
        if rate < COLLAPSE * (old_rate := old.fill_rates.get(field, 0)):
            yield f"{new.kind}.{field} is filled in {percent(rate)} of the items, down from {percent(old_rate)}"
