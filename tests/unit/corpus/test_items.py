"""Rules files, the types of fields, and their extraction."""

import json

import pytest

from crawlyard.crawling.items.dates import read_date
from crawlyard.crawling.items.numbers import read_number
from crawlyard.crawling.items.prices import read_price
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import Job, Result
from crawlyard.reports.items import ItemSummary, collapses
from crawlyard.runtime.errors import UsageError


def items(rules, html, url="http://h/cat/"):
    result = Result(Job(1, url), status=200, content_type="text/html; charset=utf-8", body=html.encode())
    read(result, CrawlOptions(rules="[items.x]\n" + rules).parse_options)
    assert not result.detail
    return result.document.items and json.loads(result.document.items)["x"]


@pytest.mark.parametrize(
    ("text", "amount"),
    [("$1,001.99", 1001.99), ("2,50 €", 2.5), ("1.234 €", 1234), ("1 299,00 kr", 1299), ("CHF 1'299.50", 1299.5),
     ("-$5.00", -5), ("Sale - $5", 5), ("$10-$20", 10), ("Free", 0), ("Ask us", None),
     ("CHF 1’299.50", 1299.5), ("0.125 €", 0.125), ("Free shipping", None), ("3 for $10", 10), ("12 34", None),
     ("20% off", None), ("49,- €", 49), ("₹1,23,456", 123456), ("19.99", 19.99), ("$2.5M", None), ("1234.567", 1234.567)],
)  # fmt: skip
def test_prices(text, amount):
    assert read_price(text) == amount


@pytest.mark.parametrize(
    ("text", "number"),
    [("1,234 reviews", 1234), ("3.142", 3.142), ("4,5 von 5", 4.5), ("0,125", 0.125), ("1.234.567", 1234567),
     ("1.234,5", 1234.5), ("12 500 km", 12500), ("−3 °C", -3), ("Model A-7", 7), (".5", 0.5), ("No. 5.", 5), ("none", None),
     ("9" * 400, None), ("–5", -5), ("1e-5", 1e-5), ("1.2k", None), ("v1.2.13", None), ("2-3 days", 2)],
)  # fmt: skip
def test_numbers(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize(
    ("text", "day"),
    [("2026-03-04T23:30:00-05:00", "2026-03-04"), ("Posted on 4 March 2026", "2026-03-04"), ("Mar 4, 2026", "2026-03-04"),
     ("25.03.2026", "2026-03-25"), ("2026年3月4日", "2026-03-04"), ("03/04/2026", None), ("March 2026", None),
     ("3 days ago", None), ("2026-02-30", None), ("soon", None)],
)  # fmt: skip
def test_dates(text, day):
    assert read_date(text) == day


def test_a_missing_field_is_null_and_the_others_stay_in_step():
    rules = """each = "a.card"
    fields.name = "b"
    fields.link = { css = "::attr(href)", type = "url" }
    fields.day = { css = "time", type = "date", format = "%d/%m/%Y" }
    fields.grams = { regex = '([\\d.]+) g', type = "number", decimal = "," }"""
    html = """<base href="/shop/"><a class=card href="1#top"><b>Oat<script>x()</script> milk</b> 1.500 g</a>
              <a class=card href="javascript:0"><b> </b><time>03/04/2026</time></a>"""
    assert items(rules, html) == [
        {"name": "Oat milk", "link": "http://h/shop/1#top", "day": None, "grams": 1500},
        {"name": None, "link": None, "day": "2026-04-03", "grams": None},
    ]


def test_fields_come_from_json_ld():
    graph = [
        {"@type": "Organization", "name": "Shop"},
        {"@type": ["https://schema.org/Product"], "name": "Oats", "offers": [{"price": "1.500"}, {"price": 2}]},
        {"@type": "Product", "name": "Rye"},
    ]
    html = f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'
    of_page = 'fields.name = { json_ld = "Product.name" }\nfields.price = { json_ld = "offers.price", type = "price" }'
    assert items(of_page, html) == [{"name": "Oats", "price": 1.5}]
    assert items('json_ld = "Product"\n' + of_page, html) == [
        {"name": "Oats", "price": 1.5},
        {"name": "Rye", "price": None},
    ]


def test_a_type_in_a_path_is_looked_for_within_the_item():
    product = {"@type": "Product", "name": "Oats", "brand": {"@type": "Brand", "name": "A &amp; B"}}
    rules = 'json_ld = "Product"\nfields.by = { json_ld = "Brand.name" }\nfields.at = { json_ld = "Organization.name" }'
    assert items(rules, f'<script type="application/ld+json">{json.dumps(product)}</script>') == [
        {"by": "A & B", "at": None}
    ]


@pytest.mark.parametrize("markup", ["$19<sup>99</sup>", "<sup>$</sup>19.<sup>99</sup>", "19,99 €<sup>1</sup>"])
def test_raised_cents(markup):
    assert items('fields.p = { css = "b", type = "price" }', f"<b>{markup}</b>") == [{"p": 19.99}]


def test_match_chooses_the_pages():
    rules = 'match = "/cat/$"\neach = "li"\nfields.name = "b"'
    assert items(rules, "<p>Nothing") == []
    assert items(rules, "<li><b>Oats", "http://h/about") is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[items.x]\nfields.a = b", "line 2"),
        ("", "[items.product]"),
        ("[item.x]\nfields.a = 'b'", "'item' is not a known key"),
        ("[items.x]\neach = 'li'", "at items.x: the item has no fields"),
        ("[items.x]\nfeilds.a = 'b'", "Did you mean fields?"),
        ("[items.x]\nmatch = '('\nfields.a = 'b'", "at items.x.match"),
        ("[items.x]\neach = 'li['\nfields.a = 'b'", "at items.x.each"),
        ("[items.x]\nfields.a = 'b>>'", "at items.x.fields.a"),
        ("[items.x]\nfields.a = 5", "at items.x.fields.a"),
        ("[items.x]\nfields.a = { css = 'b', type = 'money' }", "no type 'money'"),
        ("[items.x]\nfields.a = { type = 'date' }", "needs `css`"),
        ("[items.x]\nfields.a = { css = 'b', type = 'date', format = 'dd/mm' }", "%d/%m/%Y"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, said):
    (file := tmp_path / "shop.toml").write_text(text)
    with pytest.raises(UsageError) as error:
        CrawlOptions.checked({"rules": str(file)})
    assert "shop.toml" in str(error.value)
    assert said in str(error.value)


def test_only_a_rate_that_falls_below_half_has_collapsed():
    old = ItemSummary("x", 40, 4, 4, {"name": 1, "price": 0.9}, [])
    assert list(collapses(old, ItemSummary("x", 10, 1, 1, {"name": 0.5, "price": 0.9, "new": 0}, []))) == []
    assert list(collapses(old, ItemSummary("x", 0, 4, 0, {}, []))) == [
        "x items are found on 0% of the matching pages, down from 100%"
    ]
    assert list(collapses(old, ItemSummary("x", 0, 0, 0, {}, []))) == ["the rule for x applies to 0 pages, down from 4"]
