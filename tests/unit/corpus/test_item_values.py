"""A price, a number or a date is right or null, whatever else its element holds."""

from datetime import date

import pytest
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlyard.crawling.items.dates import read_date

from .test_items import items

LANGUAGES = [
    "cs",
    "de",
    "de-CH",
    "en",
    "en-GB",
    "es",
    "es-MX",
    "fi",
    "fr",
    "hu",
    "it",
    "ja",
    "nl",
    "pl",
    "pt-BR",
    "ru",
    "sv",
]


def value(kind, markup, language="en", css="#v"):
    (item,) = items(
        f'fields.v = {{ css = "{css}", type = "{kind}" }}', f"<html lang='{language}'><div id=v>{markup}</div>"
    )
    return item["v"]


@pytest.mark.parametrize(
    ("markup", "amount"),
    [
        ("<del>$99</del> <ins>$79</ins>", 79), ("$79 <s>$99</s>", 79), ("<i class=old-price>$99</i> $79", 79),
        ("<i style='text-decoration: line-through'>$99</i>$79", 79), ("<del>$99</del> Sold out", None),
        ("<del>$99</del> <i>Ursprünglich: $99.</i> <ins>$79</ins> <i>Aktuell: $79.</i>", 79),
        ("Was $99, now $79", 79), ("$79 Save $20", 79), ("$20 off $79", 79), ("$79 + $5 shipping", 79), ("$99 $79", None),
        ("$4.50 ($0.30/oz)", 4.5), ("$24$12/month", None), ("From 26 to 50 €", 26), ("10 € – 20 €", 10),
        ("SKU 12345 $19.99", 19.99), ("USB 3 hub $24.99", 24.99), ("SKU 12345 $ 19.99", 19.99), ("19,99 € 3 reviews", 19.99),
        ("USB 3 €90", 90), ("ALL 4 for EUR 10", 10), ("SKU 12345", None), ("12 reviews", None), ("Price: 12", 12),
        ("214, 75 zł", 214.75), ("<i>214,</i>\n<i>75</i> zł", 214.75), ("64€90", 64.9), ("1 064<sup>€90</sup>", 1064.9),
        ("<i>$19</i><i>99</i>", 19.99), ("<i>1.299</i><sup>00</sup> €", 1299), ("$19 99", None), ("19 99 zł", None),
        ("<i>$1<!-- -->25</i>", 125), ("$ .75", 0.75), ("2 pairs from $349", 349),
        ("$5<i>3</i>", 5), ("1.234 €", 1234), ("$3.459", None), ("KWD 3.459", 3.459), ("3万円", None),
        ("Regular price $79.00 Unit price $3.95 / per oz", 79), ("Regular price $25.00 or 4 payments of $6.25", 25),
        ("Regular price $99 Sale price $79", 79), ("Regular price $25 Gift wrap $3", None), ("€89€98", None),
        ("$25.00 Shipping calculated at checkout. Free over $50", 25), ("Reduced from $99 to $79", 79),
        ("<del>$99</del> <i>Save $20</i>", None), ("Sold out. Shipping $4.99", None), ("You save $20", 20),
        ("<p>$19</p>\n<p>120 sold</p>", None), ("<i>iPhone 15</i> <i>999 €</i>", None), ("<i>$49</i><i>20% off</i>", 49),
        ("<p>$303</p><p>95</p> new", None), ("<p>$303</p><p class=cents>95</p>", 303.95),
        ("99¢", None), ("50p", None), ("£1.5m", None), ("1,2 M€", None), ("₹1.25 Cr", None), ("R$ 450 mil", None),
        ("１，９８０円", 1980), ("1万2000円", None), ("۱۲۵٬۰۰۰ تومان", 125000),
    ],
)  # fmt: skip
def test_prices(markup, amount):
    assert value("price", markup) == amount


@pytest.mark.parametrize(("css", "amount"), [("bdi", 32), ("del", 40), ("del bdi", 40), ("#v", 32)])
def test_a_former_price_is_read_only_if_the_selector_matches_no_other(css, amount):
    assert value("price", "<del><bdi>£40.00</bdi></del> <ins><bdi>£32.00</bdi></ins>", css=css) == amount


@pytest.mark.parametrize(
    ("kind", "text", "language", "expected"),
    [
        ("number", "1,250", "de", 1.25), ("number", "1.234", "de-DE", 1234), ("number", "19.99", "de", 19.99),
        ("number", "1.234", "de-CH", 1.234), ("number", "1,250", "en", 1250), ("number", "1,250", "x-unknown", 1250),
        ("number", "1,250", "es", None), ("number", "1,250", "es-MX", 1250), ("number", "1,250", "es-ES", 1.25),
        ("price", "1,250 €", "de", 1.25), ("price", "$1,250", "es", 1250), ("price", "$15.000", "es", 15000),
        ("price", "250,000₫", "vi", None), ("price", "1,299 TL", "tr", None), ("price", "250.000₫", "vi", 250000),
        ("number", "<i>4.9</i> <i>930 reviews</i>", "en", 4.9), ("number", "1.2m views", "en", None),
        ("date", "<i>Jane Doe</i><i>March 3<sup>rd</sup>, 2026</i>", "en", "2026-03-03"),
        ("date", "<i>Views 1</i><i>3 March 2026</i>", "en", "2026-03-03"),
        ("date", "03.04.2026", "de", "2026-04-03"), ("date", "03/04/2026", "en-GB", "2026-04-03"),
        ("date", "03/04/2026", "en-US", None), ("date", "26/03/04", "ja", None), ("date", "12/25/2026", "fr", "2026-12-25"),
        ("date", "3 listopada 2026", "pl", "2026-11-03"), ("date", "3 listopada 2026", "hr", "2026-10-03"),
        ("date", "3 listopada 2026", "en", None),
    ],
)  # fmt: skip
def test_the_pages_language_settles_an_ambiguous_value(kind, text, language, expected):
    assert value(kind, text, language) == expected


@pytest.mark.parametrize(("language", "expected"), [("en", 1.25), ("de", None)])
def test_an_attribute_may_be_written_for_programs_or_for_people(language, expected):
    assert value("number", "<b data-kg=1.250></b>", language, "b::attr(data-kg)") == expected


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("5 min read · March 3, 2026", "2026-03-03"), ("March 3, 2026 · 5 min read", "2026-03-03"),
        ("2 March 3, 2026", "2026-03-03"), ("mar 14 ott 2025", "2025-10-14"), ("1er février 2026", "2026-02-01"),
        ("3 de marzo de 2026", "2026-03-03"), ("the 3rd of March, 2026", "2026-03-03"), ("03-Mar-26", "2026-03-03"),
        ("Tue, 03 Mar 2026 10:00:00 GMT", "2026-03-03"), ("Tue Mar 3 10:00:00 UTC 2026", "2026-03-03"),
        ("20260303", "2026-03-03"), ("25/12/24", "2024-12-25"), ("3 posts 2026 · Sept. 4, 2026", "2026-09-04"),
        ("12 comments, March 2026", None), ("10:15 March 2026", None), ("March 3", None), ("3–5 March 2026", None),
        ("March 3-5, 2026", None), ("25/03/2569", None), ("1404/12/12", None), ("Vol. 12, March 2026", None),
        ("Version 3.13.11 - March 3, 2026", "2026-03-03"), ("25.03.26", "2026-03-25"),
    ],
)  # fmt: skip
def test_dates(text, day):
    assert read_date(text) == day


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(LANGUAGES),
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["medium", "long", "full"]),
)
def test_a_date_is_read_as_its_language_writes_it(language, day, length):
    text = format_date(day, length, language.replace("-", "_"))
    assert value("date", f"12 · {text} · 5 min", language) == day.isoformat()


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(LANGUAGES), st.integers(1, 10**9), st.sampled_from(["EUR", "USD", "CHF", "PLN"]))
def test_a_price_is_read_as_its_language_writes_it(language, cents, currency):
    text = format_currency(cents / 100, currency, locale=language.replace("-", "_"))
    assert value("price", f"Art. 12345: {text} (3 left)", language) == cents / 100


@pytest.mark.parametrize("wrapper", ["price--has-compare-at", "product--counter-strike"])
def test_a_class_on_the_element_around_both_prices_strikes_out_neither(wrapper):
    assert value("price", f"<p class={wrapper}><s><b>$99</b></s> <b>$79</b></p>", css="b") == 79


@pytest.mark.parametrize(
    ("kind", "first", "second", "expected"),
    [("price", "$99 $79", "$5", None), ("price", "20% off", "$5", 5), ("date", "03/04/2026", "2020-01-01", None)],
)
def test_a_later_match_does_not_replace_an_ambiguous_one(kind, first, second, expected):
    assert value(kind, f"<b>{first}</b><b>{second}</b>", css="b") == expected
