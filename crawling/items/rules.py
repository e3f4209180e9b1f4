"""Parses a rules file, which says which items to extract from which pages, and the source and type of each field."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal, get_args

import msgspec

from crawlyard.crawling.parsing.extraction import split_selector
from crawlyard.crawling.policy.patterns import check_regex
from crawlyard.runtime import toml_files
from crawlyard.runtime.errors import UsageError

FieldType = Literal["text", "number", "price", "date", "url"]
_NAME = re.compile(r"[\w-]{1,63}")


class FieldRule(msgspec.Struct, frozen=True):
    """Where to find a field's value, and how to parse it."""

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
    json_ld: str | None = None  # a schema.org type; each object of that type is an item


Rules = dict[str, ItemRule]  # by kind


def rules_text(given: str) -> str:
    """Returns the validated text of a rules file. It is stored with the crawl, as workers may run on other machines.

    `given` is the file's path or, if it contains a line break, the text itself.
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
    """Parses and validates rules. An error message says where in the file the problem is."""
    content = toml_files.parse(text.removeprefix("\ufeff"), name)
    try:
        if set(content) != {"items"} or not isinstance(content["items"], dict) or not content["items"]:
            unknown = next(iter(content.keys() - {"items"}), None)
            cause = "no items are defined" if unknown is None else f"{unknown!r} is not a known key"
            raise ValueError(f"{cause}. Write a table such as [items.product] for each kind of item")
        return {kind: _item_rule(kind, table) for kind, table in content["items"].items()}
    except ValueError as error:
        raise UsageError(f"In {name}, {error}.") from None


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"at {place}: {error}") from None


def _item_rule(kind: str, table: Any) -> ItemRule:
    with _at(f"items.{kind}"):
        _check_name(kind)
        _check_keys(table, ItemRule)
        if not isinstance(table.get("fields"), dict) or not table["fields"]:
            raise ValueError('the item has no fields. Add one, such as fields.name = "h2"')
        if table.get("each") and table.get("json_ld"):
            raise ValueError("`each` and `json_ld` cannot be used together. Remove one of them")
    fields = {name: _field_rule(kind, name, given) for name, given in table["fields"].items()}
    rule = ItemRule(**table | {"fields": fields})
    with _at(f"items.{kind}.match"):
        check_regex(rule.match)
    with _at(f"items.{kind}.each"):
        if rule.each is not None and split_selector(rule.each) != (rule.each.strip(), None):
            raise ValueError("`each` must select elements. Remove ::text or ::attr")
    return rule


def _field_rule(kind: str, name: str, given: Any) -> FieldRule:
    with _at(f"items.{kind}.fields.{name}"):
        _check_name(name)
        given = {"css": given} if isinstance(given, str) else given
        _check_keys(given, FieldRule)
        rule = FieldRule(**given)
        if not (rule.css or rule.json_ld or rule.regex) or (rule.css and rule.json_ld):
            raise ValueError("a field needs `css`, `json_ld` or `regex`, and cannot have both `css` and `json_ld`")
        if rule.type not in get_args(FieldType):
            raise ValueError(f"there is no type {rule.type!r}. Choose from {', '.join(get_args(FieldType))}")
        if rule.decimal is not None and (rule.decimal not in (".", ",") or rule.type not in ("number", "price")):
            raise ValueError('`decimal` must be "." or ",", and applies only to the types number and price')
        if rule.format is not None:
            _check_format(rule.format, rule.type)
        if rule.css:
            split_selector(rule.css)
        check_regex(rule.regex or "")
    return rule


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError("a name must consist of at most 63 letters, digits, underscores and hyphens")


def _check_keys(table: Any, form: type[FieldRule | ItemRule]) -> None:
    known = form.__struct_fields__
    if not isinstance(table, dict):
        raise ValueError(f"it must be a table. The allowed keys are {', '.join(known)}")
    for key, content in table.items():
        if key not in known:
            guess = "".join(f"Did you mean {each}? " for each in get_close_matches(key[:50], known, 1))
            raise ValueError(f"{key[:50]!r} is not a known key. {guess}The allowed keys are {', '.join(known)}")
        if key != "fields" and not isinstance(content, str):
            raise ValueError(f"`{key}` must be a single string, in quotes")


def _check_format(pattern: str, field_type: str) -> None:
    sample = date(2001, 2, 3)
    try:
        is_whole = datetime.strptime(sample.strftime(pattern), pattern).date() == sample
    except (ValueError, re.error):
        is_whole = False
    if field_type != "date" or not is_whole:
        raise ValueError('`format` applies only to dates, and must have a day, month and year, such as "%d/%m/%Y"')
