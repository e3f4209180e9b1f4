"""Extracts items from a page by applying the rules, and notes why any are missing."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.extraction import MAX_VALUE_LENGTH, as_json, split_selector
from crawlyard.crawling.parsing.numeric_text import without_former_prices
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.tree import Tree
from crawlyard.crawling.records import ErrorCode, PageError

from .elements import Found, attribute_of, text_of
from .misses import MAX_EXAMPLE_LENGTH, Cause, Gap, Miss, closest, miss_of
from .rules import FieldRule, ItemRule, parse_rules
from .structured_data import DataObject, StructuredData
from .values import PageContext, Value, typed

MAX_ITEMS = 10_000  # of one kind on one page
MAX_LIST_LENGTH = 10_000
_UNREADABLE = (Cause.WRONG_TYPE, Cause.UNCLEAR)


class _Source(NamedTuple):
    """The element that one item is read from, and its structured data if it has any."""

    element: LexborNode
    own_object: DataObject | None = None


class _Reading(NamedTuple):
    """A field's value in one item, and why all or part of it is missing."""

    value: Value | list[Value]
    gap: Gap | None = None


class ItemReader:
    """Reads one page's items. `structured_data` has a list of blocks for each syntax, the most trusted first.

    Afterwards, `misses` has a reason for each kind without items, and each field that is empty or could not be read.
    """

    def __init__(
        self, tree: Tree, structured_data: list[list[Any]], base_url: str, language: str | None, size: ParsedSize
    ) -> None:
        self.misses: list[Miss] = []
        self._tree, self._size = tree, size
        self._data = StructuredData(tree, structured_data, base_url)
        self._page = PageContext(base_url, language, lambda: self._data.currencies)

    def read(self, rules: str, url: str) -> str | None:
        """Returns a page's items as JSON, with a list for each kind. Returns None if no rule applies to its URL."""
        items = {
            kind: self._items(kind, rule) for kind, rule in parse_rules(rules).items() if re.search(rule.match, url)
        }
        return as_json(items) if items else None

    def _items(self, kind: str, rule: ItemRule) -> list[dict[str, Any]]:
        if not (sources := self._sources(rule)):
            gap = self._data.why_no_object(rule.json_ld) if rule.json_ld else Gap(Cause.NO_ELEMENT)
            self.misses.append(miss_of(kind, None, gap))
            return []
        if len(sources) > MAX_ITEMS:
            raise PageError(
                ErrorCode.PARSED_TOO_LARGE, f"the page has more than {MAX_ITEMS:,} items of the kind {kind}"
            )
        columns = [self._column(kind, name, field, sources) for name, field in rule.fields.items()]
        return [dict(zip(rule.fields, values, strict=True)) for values in zip(*columns, strict=True)]

    def _sources(self, rule: ItemRule) -> list[_Source]:
        root = self._tree.parsed.root
        assert root is not None
        if rule.json_ld:
            return [_Source(root, each) for each in self._data.of_type(rule.json_ld)]
        return [_Source(node) for node in dict.fromkeys(self._tree.css(rule.each) if rule.each else [root])]

    def _column(self, kind: str, name: str, field: FieldRule, sources: list[_Source]) -> list[Value | list[Value]]:
        """Returns a field's value in each item. It is no miss if only some of the items lack the field."""
        readings = [self._reading(f"{kind}.{name}", field, source) for source in sources]
        if gaps := [reading.gap for reading in readings if reading.gap]:
            gap = closest(*gaps)
            if gap.cause is Cause.NO_ELEMENT and self._is_on_page(field):
                gap = Gap(Cause.OUTSIDE_ITEM)
            if gap.cause in _UNREADABLE or len(gaps) == len(readings):
                self.misses.append(miss_of(kind, name, gap))
        return [reading.value for reading in readings]

    def _is_on_page(self, field: FieldRule) -> bool:
        selector, _ = split_selector(field.css or "")
        return self._tree.parsed.css_first(selector) is not None

    def _reading(self, label: str, field: FieldRule, source: _Source) -> _Reading:
        candidates = self._matches(field, source)
        if field.true_if:
            is_present = any(isinstance(each, Found) for each in candidates)
            return _Reading(is_present == (field.true_if == "present"))
        values: list[Value] = []
        gap = None
        for candidate in candidates:
            outcome = typed(self._counted(candidate), field, self._page) if isinstance(candidate, Found) else candidate
            if not isinstance(outcome, Gap):
                values.append(outcome)
            else:
                gap = closest(gap, outcome)
                if outcome.cause is Cause.UNCLEAR:  # A later value must not be used in its place.
                    values.append(None)
            if values and not field.all:
                return _Reading(values[0], gap if values[0] is None else None)
            if len(values) > MAX_LIST_LENGTH:
                raise PageError(
                    ErrorCode.PARSED_TOO_LARGE, f"the list {label} has more than {MAX_LIST_LENGTH:,} values"
                )
        return _Reading(values if field.all else None, None if values and None not in values else gap)

    def _counted(self, found: Found) -> Found:
        content = str(found.content)[:MAX_VALUE_LENGTH]
        self._size.add(len(content) + 1)
        return found._replace(content=content) if isinstance(found.content, str) else found

    def _matches(self, field: FieldRule, source: _Source) -> Iterator[Found | Gap]:
        """Yields the candidates for a field's value or, if it has a regex, what that matches in them."""
        for candidate in self._candidates(field, source):
            if isinstance(candidate, Gap) or not field.regex:
                yield candidate
                continue
            has_match = False
            for match in islice(re.finditer(field.regex, str(candidate.content)), None if field.all else 1):
                has_match = True
                yield candidate._replace(content=match[1 if match.re.groups else 0] or "")
            if not has_match:
                yield Gap(Cause.NO_REGEX_MATCH, str(candidate.content)[: 2 * MAX_EXAMPLE_LENGTH])
            elif field.all and not (field.css or field.json_ld):  # The HTML would repeat the matches in the text.
                return

    def _candidates(self, field: FieldRule, source: _Source) -> Iterator[Found | Gap]:
        if field.json_ld:
            yield from self._data.candidates(field.json_ld, source.own_object, takes_all=field.all)
        elif field.css:
            selector, attribute = split_selector(field.css)
            nodes = list(dict.fromkeys(source.element.css(selector))) if selector else [source.element]
            if not nodes:
                yield Gap(Cause.NO_ELEMENT)
            for node in without_former_prices(nodes) if field.type == "price" else nodes:
                yield attribute_of(node, attribute, field) if attribute else text_of(node, field)
        else:
            yield text_of(source.element, field)
            yield Found(source.element.html or "", True)
