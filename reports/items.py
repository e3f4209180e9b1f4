"""Reads a crawl's extracted items, and computes the fill rate of their fields."""

from collections.abc import Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from crawlyard.crawling.items.exact import decode_items
from crawlyard.crawling.items.field_types import (
    ItemFields,
    add_fields,
    common_type,
    decode_fields,
    is_filled,
    type_of_rule,
)
from crawlyard.crawling.items.rules import Rules, parse_rules
from crawlyard.crawling.parsing.parser_reference import ParserReference
from crawlyard.models.database import Record, transaction, value
from crawlyard.reports.queries import read_records, read_value, read_values
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import percent

from .item_reasons import read_misses, reasons_for, why_no_page
from .paging import Paging, every_result_page

CHUNK = 200  # pages
_SAMPLE = 10_000  # items
OWN_COLUMNS = {"url": "text", "kind": "text", "position": "integer"}
COLLAPSE = 0.5  # A rate below this fraction of the previous crawl's rate gets a warning.

_NEXT_PAGES = f"""SELECT id, url, items::text, item_fields FROM urls JOIN documents ON url_id = id
                  WHERE crawl_id = %s AND id > %s AND items IS NOT NULL ORDER BY id LIMIT {CHUNK + 1}"""

_YIELDED_FIELDS = """SELECT item_fields FROM urls JOIN documents ON url_id = id
                     WHERE crawl_id = %s AND item_fields <> '[]' GROUP BY 1 ORDER BY min(id)"""
_PARSED_PAGES = "SELECT count(item_fields) FROM urls JOIN documents ON url_id = id WHERE crawl_id = %s"

# Counts, for each kind, the pages that match its URL pattern, the pages that have an item, and the items.
_KIND_COUNTS = """
    SELECT kind.key, count(*), count(*) FILTER (WHERE kind.value <> '[]'), sum(jsonb_array_length(kind.value))
    FROM urls JOIN documents ON url_id = id, jsonb_each(items) kind WHERE crawl_id = %s GROUP BY 1"""
# Counts the values that `is_filled` accepts.
_FIELD_COUNTS = """SELECT kind, field.key, count(*) FROM items, jsonb_each(data) field
                   WHERE crawl_id = %s AND field.value <> '""' AND NOT field.value <@ '[null]' GROUP BY 1, 2"""

# Finds the latest earlier crawl with the same name that extracted items of a kind.
_BASELINE = """
    SELECT old.id FROM crawls new JOIN crawls old ON old.name = new.name AND old.id < new.id
    WHERE new.id = %s AND old.health <> 'failed'
      AND coalesce(old.options ->> 'rules', old.options ->> 'parser') IS NOT NULL
      AND EXISTS (SELECT FROM urls JOIN documents ON url_id = id WHERE crawl_id = old.id AND items -> %s <> '[]')
    ORDER BY old.id DESC LIMIT 1"""


class Item(Struct):
    """One match of a rule, or one item that the parser yielded.

    `position` counts from 1 within its page and kind, and a date is text as YYYY-MM-DD. A number is an int or a
    float, or a Decimal if a float would lose some of its digits.
    """

    url: str
    kind: str
    position: int
    data: dict[str, Any]


class ItemSummary(Struct):
    """The number of items of one kind. `pages` counts the pages whose URL matches the rule's `match` pattern.

    `fill_rates` gives each field's share of values that are not null or empty. It has no entries if there are no items.
    `warnings` lists the rates that fell by more than half since the last crawl with the same name that had such items.
    If the kind is `from_parser`, `pages` counts all the pages that the parser was given.
    `reasons` says why a rule found no items, left a field empty or could not read a value, and what to do about it.
    """

    kind: str
    items: int
    pages: int
    pages_with_items: int
    fill_rates: dict[str, float]
    warnings: list[str]
    from_parser: bool = False
    reasons: list[str] = []


class _Sources(NamedTuple):
    """Where a crawl's items come from: its rules, and the name of its parser's function."""

    rules: Rules
    function: str | None

    @property
    def rule_fields(self) -> ItemFields:
        return {
            kind: {name: type_of_rule(field) for name, field in rule.fields.items()}
            for kind, rule in self.rules.items()
        }


def _sources_of(crawl_id: int) -> _Sources:
    options = read_value("SELECT options FROM crawls WHERE id = %s", [crawl_id]) or {}
    rules = parse_rules(options["rules"]) if options.get("rules") else {}
    return _Sources(rules, ParserReference.parse(options["parser"]).function if options.get("parser") else None)


def _required_sources(crawl_id: int) -> _Sources:
    if not any(sources := _sources_of(crawl_id)):
        advice = Advice("recrawl_with", {"crawl": crawl_id, "flag": "--rules FILE"})
        raise UsageError(f"Crawl {crawl_id} has no items, because it ran without --rules or --parser.", advice=advice)
    return sources


def _all_fields(crawl_id: int, sources: _Sources) -> ItemFields:
    """Returns the fields of the rules, and those that the parser has yielded, in the order that they first appeared."""
    fields = sources.rule_fields
    if sources.function:
        for stored in read_values(_YIELDED_FIELDS, [crawl_id]):
            add_fields(fields, decode_fields(stored))
        if not fields:
            fields[sources.function] = {}
    return fields


def fields_of(crawl_id: int, kind: str | None = None) -> ItemFields:
    """Returns the fields of each kind of item, or of one kind. Raises UsageError if the crawl has no such kind."""
    sources = _required_sources(crawl_id)
    fields = _all_fields(crawl_id, sources)
    if kind is None:
        return fields
    if kind not in fields and kind != sources.function:
        raise UsageError(f"Unknown item kind {kind[:70]!r}. Choose from {', '.join(islice(fields, 50))}.", "kind")
    return {kind: fields.get(kind, {})}


def every_item(crawl_id: int, kind: str | None = None) -> Iterator[Item]:
    """Returns the items of a crawl, page by page, with their fields in the order of the rules or the parser."""
    rules = _required_sources(crawl_id).rule_fields
    if kind is not None:
        fields_of(crawl_id, kind)

    def read_page(paging: Paging) -> list[Record]:
        return read_records(_NEXT_PAGES, [crawl_id, paging.after], by_index=True)

    pages = chain.from_iterable(every_result_page(read_page, itemgetter("id"), Paging(CHUNK)))
    return (item for page in pages for item in _items_on(page, rules) if kind in (None, item.kind))


def _items_on(page: Record, rules: ItemFields) -> Iterator[Item]:
    items, yielded = decode_items(page["items"]), decode_fields(page["item_fields"] or [])
    for kind in rules | yielded:
        for position, data in enumerate(items.get(kind, ()), 1):
            names = [*rules.get(kind, ()), *(name for name in yielded.get(kind, ()) if name in data)]
            yield Item(page["url"], kind, position, {name: data.get(name) for name in names})


def column_of(field: str) -> str:
    """Returns the name of a field's column in a table of items."""
    return f"data.{field}" if field in OWN_COLUMNS else field


def column_types(crawl_id: int, kind: str | None) -> dict[str, str]:
    """Returns the type of each column in a table of items. A parser's field gets a type that holds all its values."""
    types: dict[str, str | None] = dict(OWN_COLUMNS)
    has_parser = _sources_of(crawl_id).function
    for fields in fields_of(crawl_id, kind).values():
        for name, field_type in fields.items():
            known = types.get(column_of(name))
            if known not in (None, field_type) and not has_parser:
                raise UsageError(
                    f"The field {name} has different types in different kinds of item. Use --kind to choose one kind.",
                    "kind",
                )
            types[column_of(name)] = common_type(known, field_type)
    return {name: column_type or "text" for name, column_type in types.items()}


def _counted(crawl_id: int) -> dict[str, ItemSummary]:
    sources = _sources_of(crawl_id)
    with transaction() as db:
        kinds = {kind: counts for kind, *counts in db.execute(_KIND_COUNTS, [crawl_id])}
        filled = {(kind, field): count for kind, field, count in db.execute(_FIELD_COUNTS, [crawl_id])}
        parsed_pages = value(db, _PARSED_PAGES, [crawl_id]) if sources.function else 0
    summaries = {}
    for kind, fields in _all_fields(crawl_id, sources).items():
        pages, pages_with_items, items = kinds.get(kind, (0, 0, 0))
        rates = {field: filled.get((kind, field), 0) / items for field in fields if items}
        from_parser = kind not in sources.rules
        pages = max(pages, parsed_pages) if from_parser else pages
        summaries[kind] = ItemSummary(kind, items, pages, pages_with_items, rates, [], from_parser)
    return summaries


def item_summaries(crawl_id: int, only_kind: str | None = None) -> list[ItemSummary]:
    """Counts the items of each kind, explains what is missing, and warns of drops since an earlier crawl of this name."""
    rules = _required_sources(crawl_id).rules
    misses = read_misses(crawl_id) if rules else []
    counted, earlier = _counted(crawl_id), dict[int, dict[str, ItemSummary]]()
    kinds = list(counted if only_kind is None else fields_of(crawl_id, only_kind))
    summaries = [counted.get(kind) or ItemSummary(kind, 0, 0, 0, {}, [], from_parser=True) for kind in kinds]
    for summary in summaries:
        if (rule := rules.get(summary.kind)) and summary.pages:
            summary.reasons = list(reasons_for(summary.kind, rule, summary.fill_rates, misses))
        elif rule:
            summary.reasons = [why_no_page(crawl_id, rule)]
        old_id = read_value(_BASELINE, [crawl_id, summary.kind])
        if old_id and old_id not in earlier:
            earlier[old_id] = _counted(old_id)
        if old_id and (old := earlier[old_id].get(summary.kind)):
            summary.warnings = [f"{warning} in crawl {old_id}" for warning in collapses(old, summary)]
    return summaries


def empty_kinds(crawl_id: int, only_kind: str | None = None) -> list[ItemSummary]:
    """Summarizes the kinds whose rule found no items, or left a field always empty."""
    rules = _required_sources(crawl_id).rules
    unseen = {(kind, field) for kind, rule in rules.items() if only_kind in (None, kind) for field in rule.fields}
    # Counting takes as long as an export, and the first items usually show that every field has values.
    sample = islice(every_item(crawl_id, only_kind), _SAMPLE)
    while unseen and (item := next(sample, None)):
        unseen -= {(item.kind, field) for field, content in item.data.items() if is_filled(content)}
    summaries = item_summaries(crawl_id, only_kind) if unseen else []
    return [each for each in summaries if each.kind in rules and not (each.items and all(each.fill_rates.values()))]


def collapses(old: ItemSummary, new: ItemSummary) -> Iterator[str]:
    """Yields a warning for each fill rate, or share of pages with items, that has fallen by more than half."""
    if not new.pages and not new.from_parser:
        yield f"the rule for {new.kind} applies to 0 pages, down from {old.pages:,}"
        return
    share, old_share = new.pages_with_items / (new.pages or 1), old.pages_with_items / old.pages
    if share < COLLAPSE * old_share:
        pages = "pages" if new.from_parser else "matching pages"
        yield f"{new.kind} items are found on {percent(share)} of the {pages}, down from {percent(old_share)}"
    # A parser can leave a field out, while a rule's field is always there unless the user has removed it.
    missing = dict.fromkeys(old.fill_rates, 0.0) if new.from_parser and new.items else {}
    for field, rate in (missing | new.fill_rates).items():
        if rate < COLLAPSE * (old_rate := old.fill_rates.get(field, 0)):
            yield f"{new.kind}.{field} is filled in {percent(rate)} of the items, down from {percent(old_rate)}"
