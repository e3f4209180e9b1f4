"""Parses the [items] of a config file: which items to extract from which pages, and each field's source and type."""

import re
from datetime import date, datetime
from functools import lru_cache
from typing import Any, Literal, get_args

import msgspec

from crawlyard.crawling.parsing.extraction import split_selector
from crawlyard.crawling.policy.patterns import check_regex
from crawlyard.runtime.config_file import ConfigFile, check_keys, guess
from crawlyard.runtime.errors import UsageError

FieldType = Literal["text", "integer", "number", "price", "currency", "boolean", "date", "url"]
NUMERIC_TYPES = ("integer", "number", "price")
_NAME = re.compile(r"[\w-]{1,63}")


class FieldRule(msgspec.Struct, frozen=True):
    """Where to find a field's value, and how to parse it."""

    css: str | None = None
    json_ld: str | None = None  # a path, such as Product.offers.price
    regex: str | None = None
    type: str = "text"
    decimal: str | None = None  # of an integer, a number or a price
    format: str | None = None  # of a date, as for strptime
    all: bool = False  # The value is a list of every match.
    true_if: str | None = None  # "present" or "absent": the value says whether there is a match.


class ItemRule(msgspec.Struct, frozen=True):
    """One kind of item. With neither `each` nor `json_ld`, a page is one item."""

    fields: dict[str, FieldRule]
    match: str = ""
    each: str | None = None
    json_ld: str | None = None  # a schema.org type; each object of that type is an item


Rules = dict[str, ItemRule]  # by kind


def rules_text(given: str) -> str:
    """Returns the text to store for --rules. `given` is a file's path or, if it contains a line break, its text."""
    try:
        return items_as_text(ConfigFile.parse(given, "the rules") if "\n" in given else ConfigFile.read(given))
    except UsageError as error:
        raise UsageError(str(error), "rules") from None


def items_as_text(file: ConfigFile) -> str:
    """Validates a file's [items], and returns them as TOML. They are stored, as workers may run on other machines."""
    _read_rules(file)
    if file.content.keys() == {"items"}:
        return file.text.removesuffix("\n") + "\n"
    return items_as_toml(file.content["items"])  # The other sections may contain secrets.


@lru_cache(maxsize=32)
def parse_rules(text: str) -> Rules:
    return _read_rules(ConfigFile.parse(text, "the rules"))


def items_as_toml(tables: dict[str, Any]) -> str:
    """Writes a file's [items] with one line for each field, which also keeps the fields in order."""
    import tomlkit  # Parser processes import this module, and never write TOML.

    def inline(rule: Any) -> Any:
        if not isinstance(rule, dict):
            return rule
        table = tomlkit.inline_table()
        table.update(rule)
        return table

    items = {
        kind: table | {"fields": {name: inline(rule) for name, rule in table["fields"].items()}}
        for kind, table in tables.items()
    }
    return tomlkit.dumps({"items": items})


def _read_rules(file: ConfigFile) -> Rules:
    if not (tables := file.table("items")):
        raise UsageError(f"In {file.name}, no items are defined. Write a table such as [items.product] for each kind.")
    return {kind: _item_rule(file, kind, table) for kind, table in tables.items()}


def _item_rule(file: ConfigFile, kind: str, table: Any) -> ItemRule:
    with file.at(f"items.{kind}"):
        _check_name(kind)
        _check_keys(table, ItemRule)
        if not isinstance(table.get("fields"), dict) or not table["fields"]:
            raise ValueError('the item has no fields. Add one, such as fields.name = "h2"')
        if table.get("each") and table.get("json_ld"):
            raise ValueError("`each` and `json_ld` cannot be used together. Remove one of them")
    fields = {}
    for name, given in table["fields"].items():
        with file.at(f"items.{kind}.fields.{name}"):
            fields[name] = _field_rule(name, given)
    rule = ItemRule(**table | {"fields": fields})
    with file.at(f"items.{kind}.match"):
        check_regex(rule.match)
    with file.at(f"items.{kind}.each"):
        if rule.each is not None and split_selector(rule.each) != (rule.each.strip(), None):
            raise ValueError("`each` must select elements. Remove ::text or ::attr")
    return rule


def _field_rule(name: str, given: Any) -> FieldRule:
    _check_name(name)
    given = {"css": given} if isinstance(given, str) else given
    _check_keys(given, FieldRule)
    rule = FieldRule(**{"type": "boolean" if "true_if" in given else "text"} | given)
    if not (rule.css or rule.json_ld or rule.regex) or (rule.css and rule.json_ld):
        raise ValueError("a field needs `css`, `json_ld` or `regex`, and cannot have both `css` and `json_ld`")
    if rule.type not in get_args(FieldType):
        sentences = (f"there is no type {rule.type!r}.", _type_hint(rule.type), "Choose from")
        raise ValueError(f"{' '.join(filter(None, sentences))} {', '.join(get_args(FieldType))}")
    if rule.decimal is not None and (rule.decimal not in (".", ",") or rule.type not in NUMERIC_TYPES):
        raise ValueError('`decimal` must be "." or ",", and applies only to the types integer, number and price')
    if rule.true_if is not None and (rule.true_if not in ("present", "absent") or rule.type != "boolean" or rule.all):
        raise ValueError(
            '`true_if` must be "present" or "absent". It gives one boolean, so it takes no `all` or other type'
        )
    if rule.format is not None:
        _check_format(rule.format, rule.type)
    if rule.css:
        split_selector(rule.css)
    check_regex(rule.regex or "")
    return rule


def _type_hint(name: str) -> str:
    return "For a list, set all = true." if name in ("list", "array") else guess(name, get_args(FieldType))


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ValueError("a name must consist of at most 63 letters, digits, underscores and hyphens")


def _check_keys(table: Any, form: type[FieldRule | ItemRule]) -> None:
    check_keys(table, form.__struct_fields__)
    for key, content in table.items():
        if key == "all" and not isinstance(content, bool):
            raise ValueError("`all` must be true or false, without quotes")
        if key not in ("fields", "all", "true_if") and not isinstance(content, str):
            raise ValueError(f"`{key}` must be a single string, in quotes")


def _check_format(pattern: str, field_type: str) -> None:
    sample = date(2001, 2, 3)
    try:
        is_whole = datetime.strptime(sample.strftime(pattern), pattern).date() == sample
    except (ValueError, re.error):
        is_whole = False
    if field_type != "date" or not is_whole:
        raise ValueError('`format` applies only to dates, and must have a day, month and year, such as "%d/%m/%Y"')
