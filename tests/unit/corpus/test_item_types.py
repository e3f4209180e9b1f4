"""Integers, booleans, currencies and lists, and numbers that keep every digit."""

import json
from decimal import Decimal

import pytest

from crawlyard.crawling.items.booleans import read_boolean
from crawlyard.crawling.items.currencies import read_currency
from crawlyard.crawling.items.exact import decode_items, exact_number
from crawlyard.crawling.items.field_types import common_type, is_filled
from crawlyard.crawling.items.yielded import OutputError, Yielded
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import ErrorCode, Job, PageError, Result
from crawlyard.reports.export.number_columns import Extent, exact_type, fitted
from crawlyard.runtime.errors import CrawlyardError, UsageError

BIG = 2**53 + 1


def value(rule, body, language=""):
    html = f'<html lang="{language}"><body>{body}'
    result = Result(Job(1, "http://h/"), status=200, content_type="text/html; charset=utf-8", body=html.encode())
    read(result, CrawlOptions(rules=f"[items.x]\nfields.v = {{ {rule} }}\n").parse_options)
    if result.error:
        raise PageError(result.error, result.detail)
    assert not result.detail
    return decode_items(result.document.items)["x"][0]["v"]


def json_ld(content):
    return f'<script type="application/ld+json">{content if isinstance(content, str) else json.dumps(content)}</script>'


@pytest.mark.parametrize(
    ("text", "language", "number"),
    [("1,234 reviews", "en", 1234), ("1.234", "de", 1234), ("1 234 567", "fr", 1234567), ("1’234", "de-CH", 1234),
     ("12,34,567", "hi", 1234567), ("١٢٣", "ar", 123), ("−3", "", -3), ("0", "", 0), ("12.0", "en", 12), ("1e3", "", 1000),
     (str(BIG), "", BIG), (f"{BIG}.00", "", BIG), ("9,223,372,036,854,775,807", "en", 2**63 - 1), (str(2**63), "", None),
     ("4.5 (120)", "en", None), ("1.000", "en", None), ("1,000", "de", None), ("1.250", "es", None), ("1.2k", "", None),
     ("1.0000000000000000001", "", None), ("none", "", None)],
)  # fmt: skip
def test_integers(text, language, number):
    assert repr(value('css = "b", type = "integer"', f"<b>{text}</b>", language)) == repr(number)


def test_decimal_overrules_the_language_of_an_integer():
    assert value('css = "b", type = "integer", decimal = ","', "<b>1.000</b>", "en") == 1000


@pytest.mark.parametrize(
    ("field_type", "written", "number"),
    [("integer", BIG, BIG), ("integer", "7.0", 7), ("integer", "7.5", None), ("integer", f"{BIG}.0", None),
     ("integer", 2**64, None), ("integer", "true", None), ("number", BIG, BIG), ("number", f'"{BIG}.5"', Decimal(f"{BIG}.5")),
     ("number", '"3.14159265358979323846"', 3.141592653589793), ("price", "19.99", 19.99),
     ("price", '"-99999999999999.99"', Decimal("-99999999999999.99")), ("price", "99999999999999.99", None),
     ("price", '"19.989999999999998"', 19.99), ("price", '"1.000000000000000001"', Decimal("1.000000000000000001"))],
)  # fmt: skip
def test_a_number_in_json_ld_is_exact_or_null(field_type, written, number):
    assert repr(value(f'json_ld = "n", type = "{field_type}"', json_ld(f'{{"n": {written}}}'))) == repr(number)


@pytest.mark.parametrize(
    ("text", "number"),
    [("19.90", 19.9), ("1e-5", 1e-5), ("0.30000000000000004", 0.1 + 0.2), (f"{BIG}.0", BIG), ("6.02e23", 602 * 10**21),
     ("99999999999999.99", Decimal("99999999999999.99"))],
)  # fmt: skip
def test_a_number_is_a_float_only_if_that_keeps_its_digits(text, number):
    assert repr(exact_number(text)) == repr(number)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [("TRUE", True), ("Yes.", True), ("1", True), ("✔️", True), ("Oui", True), ("In stock", True), ("no", False),
     ("0", False), ("Sold out!", False), ("out_of_stock", False), ("https://schema.org/InStock", True),
     ("http://schema.org/OutOfStock", False), ("https://schema.org/False", False), ("https://schema.org/PreOrder", None),
     ("Available soon", None), ("No longer sold out", None), ("-1", None), ("2", None), ("n/a", None)],
)  # fmt: skip
def test_booleans(text, meaning):
    assert read_boolean(text) is meaning


@pytest.mark.parametrize(
    ("rule", "body", "meaning"),
    [
        ('css = "input::attr(checked)", type = "boolean"', "<input checked>", True),
        ('css = "input::attr(disabled)", type = "boolean"', "<input disabled=false>", True),
        ('css = "input::attr(checked)", type = "boolean"', "<input><input checked>", False),
        ('css = "input::attr(checked)", type = "boolean"', "<p>", None),
        ('css = "p::attr(aria-checked)", type = "boolean"', "<p aria-checked=false>", False),
        ('css = "p::attr(data-sale)", type = "boolean"', "<p>", None),
        ('css = "b", type = "boolean"', "<b>Only 3 left</b><b>Sold out</b>", None),
        ('json_ld = "free", type = "boolean"', json_ld({"free": False}), False),
        ('json_ld = "a", type = "boolean"', json_ld({"a": {"@id": "https://schema.org/InStock"}}), True),
        ('json_ld = "a", type = "boolean"', json_ld({"a": ["BackOrder", "InStock"]}), None),
        ('css = ".sale", true_if = "present"', "<i class=sale></i>", True),
        ('css = ".sale", true_if = "present"', "<i></i>", False),
        ('css = ".sale", true_if = "absent", type = "boolean"', "<i></i>", True),
        ('css = "input::attr(checked)", true_if = "present"', "<input>", False),
        ('css = "i", regex = "Sale", true_if = "present"', "<i>New</i>Sale", False),
        ('json_ld = "Product.sku", true_if = "present"', json_ld({"@type": "Product", "sku": 0}), True),
    ],
)
def test_booleans_in_markup(rule, body, meaning):
    assert value(rule, body) is meaning


@pytest.mark.parametrize(
    ("text", "language", "code"),
    [("24,50 €", None, "EUR"), ("usd", None, "USD"), ("ALL", None, "ALL"), ("CHF 1'299.50", None, "CHF"), ("£5", "en", "GBP"),
     ("£5", "ar-EG", "EGP"), ("5 zł", None, "PLN"), ("R$ 5", "en-US", "BRL"), ("US $5", "en-CA", "USD"), ("C $5", "en-US", "CAD"),
     ("CAD$5", "en-US", "CAD"), ("CAD $5", "en-US", "CAD"), ("$5 CAD", "en-US", "CAD"), ("$5 (CAD)", "en-US", "CAD"),
     ("$9.99 CAD $7.99 CAD", "en", "CAD"), ("10 € 8 €", None, "EUR"), ("1,000円", None, "JPY"), ("5 Euro", None, "EUR"),
     ("$5", "en-US", "USD"), ("$5", "fr-CA", "CAD"), ("$5", "es-MX", "MXN"), ("$5", "en_au", "AUD"),
     ("Vitamin C $5", "en-US", "USD"), ("990 Ft", "hu", "HUF"),
     ("5 kr", "sv", "SEK"), ("kr. 5", "da", "DKK"), ("5,- kr", "nb", "NOK"), ("￥5", "ja", "JPY"), ("¥5", "zh", "CNY"),
     ("5元", "zh-TW", "TWD"), ("R 5", "en-ZA", "ZAR"), ("Rs. 5", "en-IN", "INR"),
     ("$5", None, None), ("$5", "en", None), ("$5", "es", None), ("$5", "fr", None), ("$5", "en-GB", None), ("$5", "en-XX", None),
     ("$5", "{{lang}}", None), ("5 kr", "en", None), ("¥5", "en-US", None), ("5美元", "zh-CN", None), ("XY$5", "en-US", None),
     ("€10 or £9", None, None), ("€10 $11", "en-US", None), ("$10 (about 14 CAD)", "en-US", None), ("$10 CAD 14", "en-US", None),
     ("Prices in CAD: from $10", "en-US", None), ("TOP 10", None, None), ("AMD Ryzen", None, None), ("AMD 7950X", None, None),
     ("5,00 $ US", "fr-CA", None), ("5,00 $US", "fr-CA", None), ("$5 cad", "en-US", None), ("Mex$ 5", "en-US", None),
     ("$CA 5", "en-US", None), ("$5 CUP", "en-US", None), ("u$s 5", "es-AR", None), ("$5 off", "en-US", "USD"),
     ("all", None, None), ("Try", None, None), ("6 Ft cable", "en", None), ("XXX", None, None), ("19.99", "en-US", None)],
)  # fmt: skip
def test_currencies(text, language, code):
    assert read_currency(text, language) == code


@pytest.mark.parametrize(
    ("declaration", "code"),
    [("", "USD"), (json_ld({"priceCurrency": "USD"}), "USD"), (json_ld({"priceCurrency": "AUD"}), None),
     ('<meta property="og:price:currency" content="CAD">', None)],
)  # fmt: skip
def test_a_declared_currency_can_contradict_the_language(declaration, code):
    assert value('css = "b", type = "currency"', f"{declaration}<b>$5</b>", "en-US") == code


REVIEWS = json_ld([{"@type": "Review", "author": name, "tags": [name, "x"]} for name in ("Al", "Bo")])
SAME_IN_MICRODATA = '<p itemscope itemtype="https://schema.org/Review"><b itemprop=author>Al</b>'


@pytest.mark.parametrize(
    ("rule", "body", "values"),
    [
        ('css = "b, .a"', "<b class=a>x</b><b> </b><b>y z</b><b>x</b>", ["x", "y z", "x"]),
        ('css = "b"', "<p>", []),
        ('css = "a::attr(href)", type = "url"', "<a href=1></a><a></a><a href=javascript:0></a>", ["http://h/1"]),
        ('css = "b", type = "price"', "<b>$5</b><b>Ask us</b><b>$9 $7</b><del><b>$8</b></del>", [5, None]),
        ('css = "b", type = "integer"', "<b>0</b><b>1.5</b><b>2</b>", [0, None, 2]),
        ('css = "b", type = "number"', "<b>0.5</b><b>2</b>", [0.5, 2]),
        ('css = "b", type = "currency"', "<b>€1</b><b>$2</b><b>3</b>", ["EUR", None]),
        ('css = "b", type = "date"', "<b>4 March 2026</b><b>soon</b>", ["2026-03-04"]),
        ('css = "input::attr(checked)", type = "boolean"', "<input><input checked>", [False, True]),
        ("css = 'b', regex = '#(\\w+)'", "<b>#a #b</b><b>none</b><b>#c</b>", ["a", "b", "c"]),
        ("regex = '#(\\w+)'", "<b>#a </b><a href=#top>#b</a>", ["a", "b"]),
        ("regex = 'id=.(\\d+)', type = 'integer'", "<b id=1>a</b><b id=2>b</b>", [1, 2]),
        ('json_ld = "Review.author"', REVIEWS + SAME_IN_MICRODATA, ["Al", "Bo"]),
        ('json_ld = "author"', REVIEWS + SAME_IN_MICRODATA, ["Al", "Bo"]),
        ('json_ld = "tags"', REVIEWS, ["Al", "x", "Bo", "x"]),
    ],
)
def test_lists(rule, body, values):
    assert value(f"{rule}, all = true", body) == values


def test_a_list_is_never_truncated():
    assert len(value('css = "b", all = true', "<b>x</b>" * 10_000)) == 10_000
    with pytest.raises(PageError, match=r"the list x\.v has more than 10,000 values") as error:
        value('css = "b", all = true', "<b>x</b>" * 10_001)
    assert error.value.code is ErrorCode.PARSED_TOO_LARGE


@pytest.mark.parametrize(
    ("rule", "said"),
    [('all = "true"', "`all` must be true or false"), ('type = "bool"', "Did you mean boolean?"),
     ('type = "list"', "set all = true"), ('true_if = "yes"', '"present" or "absent"'),
     ("true_if = true", '"present" or "absent"'),
     ('true_if = "present", all = true', "one boolean"), ('true_if = "present", type = "price"', "one boolean"),
     ('type = "currency", decimal = ","', "integer, number and price")],
)  # fmt: skip
def test_a_mistake_in_a_field_is_explained(rule, said):
    with pytest.raises(UsageError) as error:
        CrawlOptions.checked({"rules": f'[items.x]\nfields.v = {{ css = "b", {rule} }}\n'})
    assert said in str(error.value)


def test_false_and_zero_fill_a_field():
    assert all(map(is_filled, [False, 0, [0], [None, "a"]]))
    assert not any(map(is_filled, [None, "", [], [None]]))


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [("integer", "number", "number"), ("price", "number", "price"), ("currency", "text", "text"), ("text[]", "text", "json")],
)  # fmt: skip
def test_a_column_holds_both_types(first, second, common):
    assert common_type(first, second) == common


@pytest.mark.parametrize(
    ("field_type", "largest", "scale", "column_type"),
    [("number", 2**53, 20, "number"), ("number", BIG, 0, "integer"), ("number", BIG, 1, "decimal(9)"),
     ("number", 2**63, 0, "decimal(9)"), ("number", 10**40, 0, "json"), ("price", 0, 0, "decimal(9)"),
     ("price", 1, 17, "decimal(17)"), ("price", 10**29, 2, "json"), ("price", 0, 39, "json")],
)  # fmt: skip
def test_a_parquet_column_is_wide_enough(field_type, largest, scale, column_type):
    assert exact_type(field_type, Extent(Decimal(largest), scale)) == column_type


@pytest.mark.parametrize(("column_type", "number"), [("number", BIG), ("integer", 1.5), ("decimal(9)", 1e-10)])
def test_a_value_that_arrives_after_its_column_was_chosen_is_not_rounded(column_type, number):
    with pytest.raises(CrawlyardError, match="Export them again"):
        fitted(column_type, number)


@pytest.mark.parametrize("text", ["1e400", "1e-400"])
def test_a_parser_cannot_yield_a_decimal_that_is_too_long(text):
    with pytest.raises(OutputError, match="too many digits"):
        Yielded("x").add_all({"price": Decimal(text)})
