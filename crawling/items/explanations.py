"""Explains why a rule found nothing, and what to do about it. One page and a whole crawl get the same words."""

from typing import NamedTuple

from crawlyard.crawling.parsing.extraction import split_selector

from .misses import Cause, Miss
from .rules import FieldRule, ItemRule
from .structured_data import type_in_path

MATCH_REMEDY = "The pattern is a regular expression that is searched for in the whole URL, such as /products/"
_SEE_THE_HTML = (
    "Compare it with the output of `crawlyard fetch URL --format html`. If JavaScript adds the element, use "
    "--render always"
)
_SEPARATORS = 'If it has an unclear separator, as 1,250 does, set `decimal` to "." or ","'
# For each type: how it is named in a sentence, and what to do about a value that may be one but cannot be read.
_TYPES = {
    "integer": (
        "an integer",
        f"For a fraction or a number of over 64 bits, use the type number or text. {_SEPARATORS}",
    ),
    "number": ("a number", f"An abbreviation such as 1.2k is not read. {_SEPARATORS}"),
    "price": ("a price", f"If it has several amounts, select only the current price. {_SEPARATORS}"),
    "currency": (
        "one currency",
        "A sign such as $ or kr is read only if the page's language names its country, and the page declares no other "
        'currency. Select one price, or a code as with json_ld = "offers.priceCurrency"',
    ),
    "boolean": ("true or false", 'To test whether an element or a `regex` is found, set true_if = "present"'),
    "date": ("a date", 'If the order of the day and the month is unclear, set a `format` such as "%d/%m/%Y"'),
    "url": ("an HTTP URL", ""),
}


class Explanation(NamedTuple):
    """A clause that can follow "because", and the sentences that say what to do, without the last period."""

    cause: str
    remedy: str


def explain_miss(miss: Miss, rule: ItemRule) -> Explanation:
    field = rule.fields[miss.field] if miss.field else None
    match miss.cause:
        case Cause.EMPTY_SHELL:
            return Explanation("the page is empty without JavaScript", "Use --render auto to run it")
        case Cause.BROKEN_JSON_LD:
            return Explanation(
                f"the page's JSON-LD is broken: {miss.example}",
                "Use `css` or `regex` instead, or have the site fix it",
            )
        case Cause.NO_OBJECT:
            return _explain_missing_object(miss, rule, field)
    if field is None:
        return Explanation(f"its `each` selector {_quoted(rule.each)} matches no element", _SEE_THE_HTML)
    if miss.cause in (Cause.WRONG_TYPE, Cause.UNCLEAR):
        return _explain_unreadable(miss, field)
    if miss.cause is Cause.NO_REGEX_MATCH:
        searched = f"the text {_quoted(miss.example)}" if field.css or field.json_ld else "the item's text or HTML"
        return Explanation(
            f"its `regex` {_quoted(field.regex)} does not match {searched}",
            "Check the pattern, which is case-sensitive unless it begins with (?i)",
        )
    return _explain_path(miss, field) if field.json_ld else _explain_selector(miss, rule, field)


def _explain_missing_object(miss: Miss, rule: ItemRule, field: FieldRule | None) -> Explanation:
    name = type_in_path(field.json_ld or "") if field else rule.json_ld
    if not miss.example:
        return Explanation(
            "the page describes no types in JSON-LD, microdata or RDFa",
            "Use CSS selectors instead or, if JavaScript adds the data, --render always",
        )
    holder = "the item's" if field and rule.json_ld else "the page's"
    return Explanation(
        f"{holder} structured data has no object of the type {name}, only {miss.example}",
        "Name one of those types exactly, or use CSS selectors instead",
    )


def _explain_path(miss: Miss, field: FieldRule) -> Explanation:
    path = f"its path {_quoted(field.json_ld)}"
    choices = f"Choose from the keys {miss.example}" if miss.example else ""
    see_the_data = "Compare it with `json_ld` in the output of `crawlyard fetch URL --json`"
    if miss.cause is Cause.NOT_A_VALUE:
        return Explanation(
            f"{path} leads to an object, not a value", f"Add a key to the path. {choices or see_the_data}"
        )
    if miss.cause is Cause.NO_PATH:
        return Explanation(f"{path} has a key that is not in the structured data", choices or see_the_data)
    return Explanation(f"the value at {path} is empty", "Use another key, or `css`")


def _explain_selector(miss: Miss, rule: ItemRule, field: FieldRule) -> Explanation:
    selector = f"its selector {_quoted(field.css)}"
    _, attribute = split_selector(field.css or "")
    match miss.cause:
        case Cause.NO_ELEMENT:
            return Explanation(f"{selector} matches no element", _SEE_THE_HTML)
        case Cause.OUTSIDE_ITEM:
            return Explanation(
                f"{selector} matches only outside the elements that `each` selects",
                f"Change {_quoted(rule.each)} to an element that contains the field",
            )
        case Cause.NO_ATTRIBUTE:
            return Explanation(
                f"{selector} matches an element that has no attribute {attribute}",
                f"Choose from its attributes {miss.example}" if miss.example else "Remove ::attr to read its text",
            )
    if field.regex:
        return Explanation(f"its `regex` {_quoted(field.regex)} captures no text", "Put the value in the first group")
    if attribute:
        return Explanation(f"{selector} matches an attribute that is empty", _SEE_THE_HTML.replace("element", "value"))
    return Explanation(
        f"{selector} matches an element that has no text",
        'To read an attribute, add ::attr(NAME). To test whether the element is there, set true_if = "present". If '
        "JavaScript adds the text, use --render always",
    )


def _explain_unreadable(miss: Miss, field: FieldRule) -> Explanation:
    name, remedy = _TYPES[field.type]
    if miss.cause is Cause.WRONG_TYPE:
        remedy = "Check the `format`" if field.format else "Select the part that has the value, or use the type text"
    return Explanation(f"{_quoted(miss.example)} cannot be read as {name}", remedy)


def _quoted(text: str | None) -> str:
    return f'"{text}"'
