"""JSON-LD, microdata and RDFa, as items and the audit read them."""

import json

import pytest

from crawlyard.reports.audit.structured_data import issues_in
from tests.unit.test_html_parsing import parsed

from .test_items import items

PRODUCT = 'json_ld = "Product"\nfields.name = { json_ld = "name" }\nfields.price = { json_ld = "offers.price", type = "price" }'
MICRODATA = """<div itemscope itemtype="http://schema.org/Product" itemref=more><h1 itemprop="name alternateName">Oar</h1>
    <p itemprop=offers itemscope itemtype="https://schema.org/Offer"><b itemprop=price><del>40</del> 31.00</b></p></div>
    <a id=more itemprop=url href=/oar>Link</a>"""
RDFA = """<div vocab="https://schema.org/"><div typeof=Product><h1 property="name schema:alternateName">Oar</h1>
    <p property=offers typeof=Offer><b property=price content=31.00>31,-</b></p><a property=url href=/oar>Link</a></div></div>"""


def script(content):
    return f'<script type="application/ld+json">{content if isinstance(content, str) else json.dumps(content)}</script>'


@pytest.mark.parametrize(
    ("block", "blocks"),
    [
        ('{"a": "one\n\ttwo"}', [{"a": "one\n\ttwo"}]),
        ('// it\'s "generated"\n{"a": /* link */ "http://h/*x*/"}', [{"a": "http://h/*x*/"}]),
        ('{"a": [1, ",]",], /* more */ };', [{"a": [1, ",]"]}]),
        (r'{"a": "it\'s 5\" \d"}', [{"a": "it's 5\" \\d"}]),
        ('{"a": 1}, {"a": 2}', [{"a": 1}, {"a": 2}]),
        ('{"a": "a 5" nail"}', None),
        ("{&quot;a&quot;: 1}", [{"a": 1}]),
        ('{"a": }', None),
        ("", None),
    ],
)
def test_invalid_json_ld_is_reported_and_is_read_if_its_meaning_is_clear(block, blocks):
    document = parsed(script(block)).document
    assert (json.loads(document.json_ld or "null"), bool(document.json_ld_error)) == (blocks, True)


@pytest.mark.parametrize("author", [{"@id": "http://h/#a"}, {"@id": "/#a", "@type": "Person"}, "http://h/#a"])
def test_a_reference_is_followed_into_another_block(author):
    html = script({"@type": "Article", "author": author}) + script(
        {"@type": "Person", "@id": "/#a", "name": "A. Writer"}
    )
    assert items('fields.by = { json_ld = "Article.author.name" }', html) == [{"by": "A. Writer"}]
    assert items('json_ld = "Person"\nfields.name = { json_ld = "name" }', html) == [{"name": "A. Writer"}]


def test_different_products_with_one_id_do_not_share_a_price():
    products = [{"name": "Oar", "offers": {"price": 31}}, {"name": "Rope"}]
    html = script([{"@type": "Product", "@id": "#product"} | each for each in products])
    assert items(PRODUCT, html) == [{"name": "Oar", "price": 31}, {"name": "Rope", "price": None}]


@pytest.mark.parametrize("html", [MICRODATA, RDFA], ids=["microdata", "RDFa"])
def test_microdata_and_rdfa_have_the_form_of_json_ld(html):
    assert json.loads(parsed(html).document.microdata) == [{
        "@context": "https://schema.org", "@type": "Product", "name": "Oar", "alternateName": "Oar",
        "offers": {"@type": "Offer", "price": "31.00"}, "url": "http://h/oar",
    }]  # fmt: skip
    assert items(PRODUCT, html) == [{"name": "Oar", "price": 31}]
    without_price = json.loads(parsed(html.replace("=price", "=sku")).document.microdata)
    assert [kind for kind, _ in issues_in(without_price)] == ["incomplete"]


def test_a_product_in_two_syntaxes_is_one_item():
    html = script({"@type": "Product", "name": "Oar", "offers": {"price": 30}}) + MICRODATA
    assert items(PRODUCT, html) == [{"name": "Oar", "price": 30}]


def test_other_vocabularies_are_ignored():
    html = '<p typeof="mw:File"></p><p typeof=Product></p><p itemscope itemtype="http://data-vocabulary.org/Product">'
    assert parsed(html).document.microdata is None


def test_items_that_refer_to_each_other_do_not_lose_the_page():
    names = " ".join(f"i{number}" for number in range(12))
    html = "".join(
        f'<p id={name} itemscope itemtype=//schema.org itemprop=a itemref="{names}"></p>' for name in names.split()
    )
    result = parsed("<title>Kept</title>" + html.replace("=//", "=https://"))
    assert (result.document.title, "microdata" in result.detail) == ("Kept", True)


@pytest.mark.parametrize(
    ("price", "amount"),
    [
        ("<b itemprop=price>$19<sup>99</sup></b>", 19.99),
        ("<del><b itemprop=price>$99</b></del><b itemprop=price>$79</b>", 79),
    ],
)
def test_a_price_in_microdata_is_read_like_any_other(price, amount):
    html = f"<p itemscope itemtype=https://schema.org/Product><i itemprop=offers itemscope>{price}</i>"
    assert items(PRODUCT, html) == [{"name": None, "price": amount}]


def test_a_product_does_not_borrow_the_price_of_a_related_one():
    html = script({"@type": "Product", "isRelatedTo": {"@type": "Product", "offers": {"price": 5}}})
    assert items('fields.price = { json_ld = "Product.offers.price", type = "price" }', html) == [{"price": None}]
