"""The reasons that are given when rules find nothing on a page."""

import pytest

from crawlyard.crawling.items.misses import Cause, Miss
from crawlyard.crawling.items.rules import parse_rules
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import Job, Result
from crawlyard.reports.item_reasons import CountedMiss, reasons_for
from crawlyard.services.fetch.item_notes import item_notes

SCRIPT = '<script type="application/ld+json">{}</script>'
ARTICLE = SCRIPT.format('{"@type": "Article", "headline": "", "author": {"@type": "Person", "name": "Al"}}')
BROKEN = SCRIPT.format('{"@type": "Product", "name": "a "b" c"}')
REPAIRABLE = SCRIPT.format('{"@type": "Article", "about": "Product",}')
SHELL = '<div id="root"></div><script src="/app.js"></script>'
CARDS = "<h1>Shop</h1><li><b>Ask us</b><i>$5</i><u>4.5</u><img src=a.png></li><li><u>7</u><s>New</s></li>"
PRODUCTS = 'json_ld = "Product"\nfields.v = { json_ld = "name" }'


def notes(rules, html):
    options = CrawlOptions(rules=f"[items.x]\n{rules}\n")
    result = Result(Job(1, "http://h/"), status=200, content_type="text/html", body=html.encode())
    read(result, options.parse_options)
    return list(item_notes(result, result.document, parse_rules(options.rules)))


@pytest.mark.parametrize(
    ("rules", "html", "said"),
    [
        ('match = "/p/"\nfields.v = "b"', CARDS, '`match` pattern "/p/" does not match the URL'),
        ('each = ".card"\nfields.v = "b"', CARDS, '`each` selector ".card" matches no element'),
        ('each = ".card"\nfields.v = "b"', SHELL, "empty without JavaScript. Use --render auto"),
        (PRODUCTS, CARDS, "describes no types in JSON-LD"),
        (PRODUCTS, ARTICLE, "no object of the type Product, only Article, Person"),
        (PRODUCTS, ARTICLE + BROKEN, "JSON-LD is broken"),
        (PRODUCTS, REPAIRABLE, "no object of the type Product, only Article"),
        (PRODUCTS.replace("Product", "Event"), ARTICLE + BROKEN, "no object of the type Event"),
    ],
)
def test_why_there_are_no_items(rules, html, said):
    (note,) = notes(rules, html)
    assert note.startswith("There are no items of kind x, because ")
    assert said in note


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ('".price"', 'is empty, because its selector ".price" matches no element'),
        ('{ css = ".tag", all = true }', 'is empty, because its selector ".tag" matches no element'),
        ('"h1"', "matches only outside the elements that `each` selects"),
        ('"img"', "an element that has no text"),
        ('"img::attr(alt)"', "has no attribute alt. Choose from its attributes src"),
        ("{ css = 'b', regex = 'ask' }", '`regex` "ask" does not match the text "Ask us"'),
        ("{ regex = 'SKU' }", "does not match the item's text or HTML"),
        ('{ css = "b", type = "price" }', '"Ask us" cannot be read as a price'),
        ('{ css = "i", type = "currency" }', '"$5" cannot be read as one currency. A sign such as $'),
        ('{ css = "s", type = "boolean" }', 'set true_if = "present"'),
        ('{ css = "u", type = "integer" }', 'lacks a value, because "4.5" cannot be read as an integer'),
        ('{ json_ld = "Article.title" }', "not in the structured data. Choose from the keys headline, author"),
        ('{ json_ld = "author.email" }', "Choose from the keys name"),
        ('{ json_ld = "Article.author" }', "leads to an object, not a value"),
        ('{ json_ld = "Article.headline" }', 'the value at its path "Article.headline" is empty'),
        ('{ json_ld = "Event.name" }', "no object of the type Event"),
        ('{ json_ld = "Product.name" }', "JSON-LD is broken"),
    ],
)
def test_why_a_field_is_empty(field, said):
    (note,) = notes(f'each = "li"\nfields.v = {field}', ARTICLE + BROKEN + CARDS)
    assert note.startswith("The field x.v ")
    assert said in note


def test_a_field_that_only_some_items_have_needs_no_reason():
    assert notes('each = "li"\nfields.v = "s"\nfields.w = { css = ".sale", true_if = "present" }', CARDS) == []


def test_a_crawl_gives_its_most_common_reasons_and_counts_the_rest():
    rule = parse_rules('[items.x]\nfields.v = "b::attr(id)"\n')["x"]
    causes = (Cause.NO_ELEMENT, Cause.EMPTY, Cause.NO_ATTRIBUTE, Cause.EMPTY_SHELL)
    misses = [CountedMiss(Miss("x", "v", cause), 2, "http://h/?token=secret") for cause in causes]
    first, _, _, rest = reasons_for("x", rule, {"v": 0}, misses)
    assert first.startswith("On 2 pages, such as http://h/?token=***, v is empty, because its selector")
    assert rest == "On 2 more pages, v is empty for other reasons."
    assert list(reasons_for("x", rule, {"v": 0.5}, misses)) == []


def test_a_crawl_from_an_earlier_release_has_no_recorded_reason():
    (reason,) = reasons_for("x", parse_rules('[items.x]\nfields.v = "b"\n')["x"], {}, [])
    assert reason.startswith("The crawl did not record why there are no items.")
