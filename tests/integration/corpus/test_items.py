"""Typed items keep their values in every output, and a crawl says why its rules found nothing."""

import csv
import io
import json
from datetime import date
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from crawlyard.api import CrawlHandle
from tests.support.crawls import sql
from tests.support.processes import wait_until
from tests.support.site import Reply, page, redirect, robots

QUICK = ("--delay", "0", "--max-retries", "0", "--json")
BIG = 2**53 + 1
HUGE_PRICE = Decimal("99999999999999.99")
RULES = """
[items.row]
each = "li"
fields.id = { css = "b", type = "integer" }
fields.count = { css = "b", type = "number" }
fields.price = { css = "i", type = "price" }
fields.currency = { css = "i", type = "currency" }
fields.new = { css = "em", true_if = "present" }
fields.tags = { css = "u", all = true }
fields.prices = { css = "i", type = "price", all = true }
fields.days = { css = "time", type = "date", all = true }
"""
ROWS = f"""<li><b>{BIG}</b><i>€{HUGE_PRICE}</i><i>€9 €7</i><em></em><u>a b</u><u>c</u><time>4 March 2026</time>
           <li><b>0</b><i>£19.99</i>"""
DATA = [
    {"id": BIG, "count": BIG, "price": HUGE_PRICE, "currency": "EUR", "new": True, "tags": ["a b", "c"],
     "prices": [HUGE_PRICE, None], "days": ["2026-03-04"]},
    {"id": 0, "count": 0, "price": Decimal("19.99"), "currency": "GBP", "new": False, "tags": [],
     "prices": [Decimal("19.99")], "days": []},
]  # fmt: skip
PARSER = """
from decimal import Decimal

def extra(response):
    yield {"mixed": 9007199254740993, "cost": Decimal("0.123456789012345678"), "vast": 2**64 + 1}
    yield {"mixed": 0.5, "cost": 2}
"""


def exactly(text):
    return json.loads(text, parse_float=Decimal)


@pytest.fixture
def crawl_with(serve, cli, tmp_path):
    """Crawls a site with these rules. Returns the site, the crawl and its summary."""

    def run(routes, rules, *flags, status=0):
        (tmp_path / "rules.toml").write_text(rules)
        site = serve(routes)
        done = cli("crawl", site.url, "--rules", "rules.toml", *QUICK, *flags, status=status)
        return site, CrawlHandle(json.loads(done.stdout)["id"]), done.stderr

    return run


def test_json_and_python_keep_every_digit(crawl_with, cli, client):
    site, crawl, summary = crawl_with({"/": page(text=ROWS)}, RULES)
    assert "id 100%, count 100%, price 100%, currency 100%, new 100%, tags 50%, prices 100%, days 50%" in summary
    stored = sql("SELECT data::text FROM items WHERE crawl_id = %s ORDER BY position", crawl.id)
    assert [exactly(row["data"]) for row in stored] == DATA
    assert [item["data"] for item in exactly(cli("items", str(crawl.id), "--json").stdout)] == DATA
    assert [item["data"] for item in exactly(client.get(f"/api/crawls/{crawl.id}/items").text)["items"]] == DATA
    assert exactly(cli("updates", site.host).stdout)["items"] == {"row": DATA}
    fetched = exactly(cli("fetch", site.url, "--rules", "rules.toml", "--json").stdout)
    assert [item["data"] for item in fetched["items"]] == DATA
    assert [item.data["price"] for item in crawl.items()] == [HUGE_PRICE, 19.99]
    assert str(HUGE_PRICE) in client.get(f"/crawls/{crawl.id}/items").text
    assert "1 reused" in cli("recrawl", site.host).stderr
    assert [exactly(line)["data"] for line in cli("items", site.host).stdout.splitlines()] == DATA


def test_tables_keep_every_digit_and_have_lists(crawl_with, cli, tmp_path):
    _, crawl, _ = crawl_with({"/": page(text=ROWS)}, RULES)
    cli("items", str(crawl.id), "--output", "items.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "items.parquet").drop_columns(["url", "kind", "position"])
    assert table.to_pylist() == [DATA[0] | {"days": [date(2026, 3, 4)]}, DATA[1]]
    assert table.schema.types[:5] == [pa.int64(), pa.int64(), pa.decimal128(38, 9), pa.string(), pa.bool_()]

    lists = ['["a b","c"]', f"[{HUGE_PRICE},null]", '["2026-03-04"]']
    _, first, second = csv.reader(io.StringIO(cli("items", str(crawl.id), "--format", "csv").stdout))
    assert first[3:] == [str(BIG), str(BIG), str(HUGE_PRICE), "EUR", "true", *lists]
    assert second[3:] == ["0", "0", "19.99", "GBP", "false", "[]", "[19.99]", "[]"]

    cli("items", str(crawl.id), "--output", "items.xlsx")
    _, first, second = openpyxl.load_workbook(tmp_path / "items.xlsx").active.values
    assert first[3:] == (str(BIG), str(BIG), str(HUGE_PRICE), "EUR", True, *lists)
    assert second[3:8] == (0, 0, 19.99, "GBP", False)


def test_a_parser_keeps_its_digits_and_those_of_the_rules(crawl_with, tmp_path):
    (tmp_path / "extra.py").write_text(PARSER)
    _, crawl, _ = crawl_with({"/": page(text=ROWS)}, RULES, "--parser", "extra.py:extra")
    assert next(crawl.items("row")).data["price"] == HUGE_PRICE
    assert crawl.item_batches("extra").read_all().select(["mixed", "cost", "vast"]).to_pydict() == {
        "mixed": [BIG, Decimal("0.5")],
        "cost": [Decimal("0.123456789012345678"), 2],
        "vast": [str(2**64 + 1), None],
    }


SHELL = '<title>App</title><div id="root"></div><script src="/app.js"></script>'
SITE = {
    "/": page("/shop", "/app", "/gone", "/old", "/feed", "/private"),
    "/shop": page(text="<li><b>Ask us</b></li>"),
    "/app": SHELL,
    "/old": redirect("/shop"),
    "/feed": Reply("{}", content_type="application/json"),
    "/robots.txt": robots("User-agent: *\nDisallow: /private"),
}
# For each kind: its rule, and a part of its reason.
MISTAKES = {
    "nowhere": ('match = "/product/"', '"/product/" matches none of the crawl\'s URLs'),
    "gone": ('match = "/gone"', "/gone returned 404"),
    "moved": ('match = "/old"', "/old redirects to"),
    "data": ('match = "/feed"', "/feed is application/json, and rules read only HTML"),
    "private": ('match = "/private"', "/private was skipped"),
    "cards": ('match = "/(shop)?$"\neach = ".card"', "On 2 pages, such as"),
    "app": ('match = "/app"\neach = "li"', "/app, there are no items, because the page is empty without JavaScript"),
    "offers": ('match = "/shop"', '/shop, price is empty, because "Ask us" cannot be read as a price'),
}
PRICE = 'fields.price = { css = "b", type = "price" }'


def test_every_report_gives_the_reason(crawl_with, cli, client):
    rules = "".join(f"[items.{kind}]\n{rule}\n{PRICE}\n" for kind, (rule, _) in MISTAKES.items())
    site, crawl, summary = crawl_with(SITE, rules)
    reasons = {each.kind: each.reasons for each in crawl.item_summaries()}
    printed = [summary, cli("items", site.host).stderr, cli("items", site.host, "--summary").stdout]
    printed.append(cli("recrawl", site.host).stderr)
    for kind, (_, said) in MISTAKES.items():
        (reason,) = reasons[kind]
        assert said in reason
        assert all(reason in text for text in printed)
    wait_until(lambda: "/gone returned 404" in client.get(f"/crawls/{crawl.id}/items?kind=gone").text)


def test_a_reparse_replaces_the_reasons_and_no_other_facts(crawl_with, cli, tmp_path):
    site, crawl, _ = crawl_with(SITE, f'[items.x]\nmatch = "/shop"\neach = ".card"\n{PRICE}', "--keep-bodies")
    query = (
        "SELECT facts - 'item_misses' AS facts FROM documents JOIN urls ON id = url_id WHERE crawl_id = %s ORDER BY id"
    )
    facts = sql(query, crawl.id)
    (tmp_path / "rules.toml").write_text(f'[items.x]\nmatch = "/shop"\neach = "li"\n{PRICE}')
    said = cli("reparse", site.host, "--rules", "rules.toml").stderr
    assert '"Ask us" cannot be read as a price' in said
    assert ".card" not in said
    (tmp_path / "rules.toml").write_text('[items.x]\nmatch = "/shop"\nfields.price = "b"')
    assert "because" not in cli("reparse", site.host, "--rules", "rules.toml").stderr
    assert "Items of kind" not in cli("items", site.host).stderr
    assert sql(query, crawl.id) == facts


@pytest.mark.parametrize(
    ("routes", "status", "said"),
    [
        ({"/": redirect("/home"), "/home": Reply(status=403)}, 1, "/home returned 403"),
        ({"/": SHELL}, 0, "That page is empty without JavaScript. To find its links"),
    ],
)
def test_the_pattern_is_not_blamed_for_a_site_that_could_not_be_read(crawl_with, routes, status, said):
    _, _, summary = crawl_with(routes, f'[items.x]\nmatch = "/product/"\n{PRICE}', status=status)
    assert said in summary
