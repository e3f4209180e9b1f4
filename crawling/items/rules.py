"""Reads a rules file: which items to take from which pages, and the source and type of each field."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal, TypeVar, get_args

import msgspec

from crawlyard.crawling.parsing.extraction import split_selector
from crawlyard.runtime import toml_files
from crawlyard.runtime.errors import UsageError

FieldType = Literal["text", "number", "price", "date", "url"]
_NAME = re.compile(r"[\w-]{1,63}")


class FieldRule(msgspec.Struct, frozen=True):
    """Where a field's value stands, and how to read it."""

    css: str | None = None
    json_ld: str | None = None  # a path, such as Product.offers.price
    regex: str | None = None
    type: str = "text"
    decimal: str | None = None  # of a number or a price
    format: str | None = None  # of a date, as for strptime


class ItemRule(msgspec.Struct, frozen=True):
    """One kind of item. With neither `each` nor `json_ld`, a page is one item."""

    fields: dict[str, FieldRule]
    match: str = ""
    each: str | None = None
    json_ld: str | None = None  # a type: each object of it is an item


Rules = dict[str, ItemRule]  # by kind
S = TypeVar("S", FieldRule, ItemRule)


class _Mistake(ValueError):
    """A mistake whose message already names its place."""


def rules_text(given: str) -> str:
    """Return the checked text of a rules file. The crawl carries it, as workers may run on other machines.

    `given` is the file's path or, if it has a line break, the text itself.
    """
    is_text = "\n" in given
    text = given if is_text else toml_files.read_text(given) + "\n"
    try:
        parse_rules(text, "the rules" if is_text else given)
    except UsageError as error:
        raise UsageError(str(error)[:1000], "rules") from None
    return text


@lru_cache(maxsize=32)
def parse_rules(text: str, name: str = "the rules") -> Rules:
    """Parse and check rules. An error names the place of the mistake."""
    content = toml_files.parse(text.removeprefix("\ufeff"), name)
    try:
        if set(content) != {"items"} or not isinstance(content["items"], dict) or not content["items"]:
            stray = "".join(f"{key!r} is not known; " for key in list(content.keys() - {"items"})[:1])
            raise ValueError(f"{stray}give a table such as [items.product] for each kind of item")
        return {kind: _item_rule(kind, table) for kind, table in content["items"].items()}
    except ValueError as error:
        raise UsageError(f"In {name}, {error}.") from None


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except _Mistake:
        raise
    except ValueError as error:
        raise _Mistake(f"at {place}: {error}") from None


def _item_rule(kind: str, table: Any) -> ItemRule:
    with _at(f"items.{kind}"):
        _check_name(kind)
        _check_keys(table, ItemRule)
        if not isinstance(table.get("fields"), dict) or not table["fields"]:
            raise ValueError('it has no fields; add one such as fields.name = "h2"')
        fields = {name: _field_rule(kind, name, given) for name, given in table["fields"].items()}
        rule = ItemRule(**table | {"fields": fields})
        if rule.each and rule.json_ld:
            raise ValueError("give `each` or `json_ld`, but not both")
    with _at(f"items.{kind}.match"):
        _check_regex(rule.match)
    with _at(f"items.{kind}.each"):
        if rule.each is not None and split_selector(rule.each) != (rule.each.strip(), None):
            raise ValueError("it chooses elements, so leave out ::text and ::attr")
    return rule


def _field_rule(kind: str, name: str, given: Any) -> FieldRule:
    with _at(f"items.{kind}.fields.{name}"):
        _check_name(name)
        given = {"css": given} if isinstance(given, str) else given
        _check_keys(given, FieldRule)
        rule = FieldRule(**given)
        if not (rule.css or rule.json_ld or rule.regex) or (rule.css and rule.json_ld):
            raise ValueError("give `css` or `json_ld`, a `regex`, or one of those two with a `regex`")
        if rule.type not in get_args(FieldType):
            raise ValueError(f"there is no type {rule.type!r}; choose from {', '.join(get_args(FieldType))}")
        if rule.decimal is not None and (rule.decimal not in (".", ",") or rule.type not in ("number", "price")):
            raise ValueError('`decimal` is "." or ",", and goes with the types number and price')
        if rule.format is not None:
            _check_format(rule.format, rule.type)
        if rule.css:
            split_selector(rule.css)
        _check_regex(rule.regex or "")
    return rule


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError("a name may have up to 63 letters, digits, _ and -; rename it")


def _check_keys(table: Any, form: type[S]) -> None:
    known = form.__struct_fields__
    if not isinstance(table, dict):
        raise ValueError(f"write it as a table, which may hold {', '.join(known)}")
    for key, content in table.items():
        if key not in known:
            guess = "".join(f"did you mean {each}? " for each in get_close_matches(key[:50], known, 1))
            raise ValueError(f"{key[:50]!r} is not known; {guess}it may hold {', '.join(known)}")
        if key != "fields" and not isinstance(content, str):
            raise ValueError(f"`{key}` must be one text, in quotes")


def _check_regex(pattern: str) -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern[:100]!r} is no regular expression ({error}); correct it") from None


def _check_format(pattern: str, field_type: str) -> None:
    sample = date(2001, 2, 3)
    try:
        is_whole = datetime.strptime(sample.strftime(pattern), pattern).date() == sample
    except (ValueError, re.error):
        is_whole = False
    if field_type != "date" or not is_whole:
        raise ValueError('`format` goes with the type date, and names its day, month and year, like "%d/%m/%Y"')
