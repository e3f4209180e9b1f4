"""Items, files and Markdown, from the command line to what is exported."""

import csv
import hashlib
import io
import json
from datetime import date
from decimal import Decimal

import pyarrow.parquet
import pytest
import yaml

from crawlyard.api import CrawlHandle
from tests.support.crawls import sql
from tests.support.files import pdf
from tests.support.site import Reply, page, redirect

RULES = """
[items.product]
match = "/cat/$"
each = "li"
fields.name = "a"
fields.price = { css = "i", type = "price" }
fields.url = { css = "a::attr(href)", type = "url" }
fields.since = { css = "time", type = "date" }
"""
CARDS = "<li><a href=1>=Oats</a><i>2,50 €</i><time>4 March 2026</time><li><a href=2>Rye</a>"
QUICK = ("--delay", "0", "--max-retries", "0")


@pytest.fixture
def shop(serve, tmp_path):
    (tmp_path / "shop.toml").write_text(RULES)
    return serve({"/": page("/cat/", text="<li>No product"), "/cat/": page(text=CARDS), "/old": redirect("/cat/")})


def test_items_are_typed_in_every_form(shop, cli, tmp_path):
    done = cli("crawl", shop.url, "--rules", "shop.toml", "--json", *QUICK)
    assert (
        "Items of kind product: 2 on 1 of 1 page; fields filled: name 100%, price 50%, url 100%, since 50%"
        in done.stderr
    )
    crawl = CrawlHandle(json.loads(done.stdout)["id"])
    url = shop.origin + "/cat/"
    data = [
        {"name": "=Oats", "price": 2.5, "url": url + "1", "since": "2026-03-04"},
        {"name": "Rye", "price": None, "url": url + "2", "since": None},
    ]
    rows = [{"url": url, "kind": "product", "position": n, "data": each} for n, each in enumerate(data, 1)]
    assert sql("SELECT url, kind, position, data FROM items WHERE crawl_id = %s ORDER BY position", crawl.id) == rows
    assert [json.loads(line) for line in cli("items", str(crawl.id)).stdout.splitlines()] == rows
    assert [item.data for item in crawl.items()] == data

    table = list(csv.reader(io.StringIO(cli("items", str(crawl.id), "--format", "csv").stdout.lstrip("\ufeff"))))
    assert table[:2] == [
        ["url", "kind", "position", "name", "price", "data.url", "since"],
        [url, "product", "1", "'=Oats", "2.5", url + "1", "2026-03-04"],
    ]
    cli("items", str(crawl.id), "--output", "items.parquet")
    parquet = pyarrow.parquet.read_table(tmp_path / "items.parquet")
    assert parquet == crawl.item_batches().read_all()
    assert parquet.select(["price", "since"]).to_pydict() == {
        "price": [Decimal("2.5"), None],
        "since": [date(2026, 3, 4), None],
    }
    assert crawl.page_batches(fields=["status"]).read_all().to_pydict() == {"status": [200, 200, 404, 404]}


def test_a_recrawl_keeps_the_rules_and_warns_of_a_redesign(shop, cli, tmp_path):
    cli("crawl", shop.url, "--rules", "shop.toml", *QUICK)
    (tmp_path / "shop.toml").unlink()
    same = cli("recrawl", shop.host).stderr
    assert "2 reused" in same
    assert "price 50%" in same
    assert "Warning" not in same
    shop.routes["/cat/"] = page(text=CARDS.replace("<i>", "<b>"))
    assert "Warning: product.price is filled in 0% of the items, down from 50%" in cli("recrawl", shop.host).stderr
    assert cli("items", shop.host, "--summary", status=1).stdout.count("Warning") == 1


def test_rules_are_tried_on_one_page(shop, cli):
    items = json.loads(cli("fetch", shop.origin + "/old", "--rules", "shop.toml", "--json").stdout)["items"]
    assert [item["data"]["name"] for item in items] == ["=Oats", "Rye"]
    assert shop.paths == ["/robots.txt", "/old", "/cat/"]
    assert '`match` pattern "/cat/$" does not match the URL' in cli("fetch", shop.url, "--rules", "shop.toml").stderr


def test_a_mistake_in_the_rules_stops_the_crawl_before_any_request(shop, cli, tmp_path):
    (tmp_path / "shop.toml").write_text(RULES.replace('"price" }', '"prize" }'))
    assert "items.product.fields.price" in cli("crawl", shop.url, "--rules", "shop.toml", status=2).stderr
    assert shop.paths == []


def test_files_are_searched_compared_and_not_audited_as_html(serve, crawl):
    def served(body):
        return Reply(body, content_type="application/pdf")

    files = {
        "/a.pdf": served(pdf("Winter tides")),
        "/b.pdf": served(pdf("Winter tides")),
        "/c.pdf": served(b"%PDF-1.5"),
    }
    files["/locked.pdf"] = served(pdf("Secret", is_locked=True))
    site = serve({"/": page(*files, "/d.txt"), "/d.txt": Reply("Not asked for", content_type="text/plain"), **files})
    first = crawl(site, download=["pdf"])
    assert first.outcomes == {
        "/": 200,
        "/a.pdf": 200,
        "/b.pdf": 200,
        "/c.pdf": "damaged_file",
        "/locked.pdf": "locked_file",
        "/d.txt": 200,
    }
    assert first.pages["/d.txt"]["text"] is None
    handle = CrawlHandle(first.id)
    assert {first.path(hit.url) for hit in handle.search("tides")} == {"/a.pdf", "/b.pdf"}
    assert [[first.path(each.url) for each in cluster.pages] for cluster in handle.duplicates()] == [
        ["/a.pdf", "/b.pdf"]
    ]
    assert [first.path(entry.url) for entry in handle.site_map()] == ["/"]
    about_files = {each.check for each in handle.audit().checks if any(".pdf" in one.url for one in each.examples)}
    assert about_files == {"duplicate_exact", "no_answer"}
    assert [first.path(each.url) for each in handle.findings("no_answer")] == ["/c.pdf"]

    site.routes["/a.pdf"] = served(pdf("Summer tides"))
    (second := handle.recrawl()).wait(90)
    assert {first.path(each.url) for each in second.diff().changes if each.change == "text"} == {"/a.pdf"}
    assert {each.text for each in second.pages() if each.url.endswith("/b.pdf")} == {"Winter tides"}


def test_markdown_exports_as_files_and_as_chunks(serve, cli, tmp_path):
    prose = "<p>The tide comes in twice a day, and about fifty minutes later each day than the day before.</p>"
    article = f"<main><h1>Tides</h1>{prose}<h2 id='été'>Summer</h2>{prose.replace('fifty', 'sixty')}</main>"
    site = serve({"/docs/tides.html": page(title='Tides: "high" #1', text=article)})
    url = site.origin + "/docs/tides.html"
    cli("crawl", url, *QUICK)
    assert "--main-text" in cli("export", site.host, "--format", "chunks", status=2).stderr
    cli("recrawl", site.host, "--main-text")
    assert "the name of a folder" in cli("export", site.host, "--format", "markdown", status=2).stderr
    cli("export", site.host, "--format", "markdown", "--output", "docs")
    (file,) = (tmp_path / "docs").rglob("*.md")
    _, front, markdown = file.read_text().split("---\n")
    assert file.parent.name == "docs"
    assert yaml.safe_load(front).items() >= {"url": url, "title": 'Tides: "high" #1'}.items()
    chunks = [json.loads(line) for line in cli("export", site.host, "--format", "chunks").stdout.splitlines()]
    assert [(each["url"], each["headings"]) for each in chunks] == [
        (url, ["Tides"]),
        (url + "#%C3%A9t%C3%A9", ["Tides", "Summer"]),
    ]
    assert "\n\n".join(each["text"] for each in chunks) == markdown.strip()
    assert chunks[1]["hash"] == hashlib.sha256(chunks[1]["text"].encode()).hexdigest()


@pytest.mark.parametrize(
    ("file_format", "printed"), [("csv", "\ufeffurl,n\n"), ("table", "url  n\n"), ("json", "[]\n")]
)
def test_sql_prints_its_header_for_no_rows(cli, file_format, printed):
    assert (
        cli("sql", "SELECT url, 1 AS n FROM pages WHERE url LIKE '%s' AND false", "--format", file_format).stdout
        == printed
    )
