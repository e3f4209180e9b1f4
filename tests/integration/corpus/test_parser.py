"""--parser, from the command to the exports, the corpus and the dashboard."""

import csv
import io
import json
import runpy
from datetime import date
from pathlib import Path

import pyarrow.parquet
import pytest

from crawlyard import api
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.storage import request_of
from tests.support.crawls import Crawl, execute, sql
from tests.support.parsers import as_json, write_parser
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, page, redirect, robots

EXAMPLE = Path(__file__).parents[3] / "docs/examples/shop_scraper.py"
TITLES = """
    import words
    def product(response):
        title = response.html.css_first("title").text()
        if title == "broken":
            raise ValueError("no price here")
        yield {"name": words.PREFIX + title}
"""


@pytest.fixture
def titles(tmp_path):
    """A parser that has a helper module, and fails on a page with the title `broken`."""
    write_parser(tmp_path, "PREFIX = 'a '", "words.py")
    return write_parser(tmp_path, TITLES)


def names(handle):
    return sorted(item.data["name"] for item in handle.items())


def recrawl(handle, **options):
    again = handle.recrawl(options=api.CrawlOptions(**options))
    Crawl(again.id).wait().check_books()
    return again


def test_the_example_scrapes_a_listing_its_products_and_their_reviews(serve, cli, tmp_path):
    def product(sku, name, price):
        tags = "<i class=tag>Deck gear</i><i class=tag>New</i>"
        return page("/about", text=f"<main data-sku={sku}><h1>{name}</h1><b class=price>{price}</b>{tags}</main>")

    def reviews(sku, stars, then=None):
        return as_json({"sku": sku, "reviews": [{"stars": stars, "date": "2026-03-04"}], "next": then})

    site = serve(
        {
            "/products": page(
                "/about", text="<p class=product><a href=/p/r1>Rope</a></p><a rel=next href=?page=2>2</a>"
            ),
            "/products?page=2": page(text="<p class=product><a href=/old>Oar</a></p>"),
            "/old": redirect("/p/o2"),
            "/p/r1": product("r1", "Rope", "$4.50"),
            "/p/o2": product("o2", "Oar", "$1,200"),
            "/api/reviews?sku=r1&page=1": reviews("r1", 5, "?sku=r1&page=2"),
            "/api/reviews?sku=r1&page=2": reviews("r1", 3),
            "/api/reviews?sku=o2&page=1": reviews("o2", 4),
        }
    )
    done = cli(
        "crawl", site.origin + "/products", "--parser", f"{EXAMPLE}:product", "--parser-links-only", "--delay", 0
    )
    assert "Items of kind review: 3 on 3 of 7 pages; fields filled: sku 100%, stars 100%, day 100%" in done.stderr
    assert sorted(site.paths) == sorted([*site.routes, "/robots.txt"])
    rows = csv.reader(io.StringIO(cli("items", "--kind", "product", "--format", "csv").stdout))
    assert [row[3:] for row in rows] == [
        ["sku", "name", "price", "tags"],
        ["r1", "Rope", "4.5", '["Deck gear","New"]'],
        ["o2", "Oar", "1200", '["Deck gear","New"]'],
    ]
    cli("items", "--kind", "review", "--output", "reviews.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "reviews.parquet").to_pydict()
    assert (sorted(table["stars"]), set(table["day"])) == ([3, 4, 5], {date(2026, 3, 4)})
    assert "the parser did not yield the URL" in cli("why", site.origin + "/about").stdout
    assert "it followed only the parser's links" in cli("audit").stdout


def test_the_example_can_be_tested_on_a_saved_page(tmp_path):
    (tmp_path / "list.html").write_text("<p class=product><a href=/p/1>Rope</a>")
    response = api.Response.from_file(tmp_path / "list.html", url="https://shop.test/products")
    assert list(runpy.run_path(EXAMPLE)["product"](response)) == [api.Follow("https://shop.test/p/1")]


def test_followed_urls_are_ordinary_links(serve, crawl, tmp_path):
    source = """
        def product(response):
            yield {"total": response.headers.get("X-Total"), "cookie": response.headers.get("Set-Cookie")}
            for url in response.json():
                yield response.follow(url)
    """
    other = serve({"/": page()})
    links = ["/private", other.url, "/1", "/1?utm_source=x", "/", "/logo.png"]
    site = serve(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /private"),
            "/": as_json(links, headers={"X-Total": "3", "Set-Cookie": "a=b"}),
            "/1": as_json(["/2"]),
            "/logo.png": Reply("image", content_type="image/png"),
        }
    )
    done = crawl(site, parser=write_parser(tmp_path, source), depth=1)
    assert done.outcomes == {"/": 200, "/1": 200, "/logo.png": 200, "/2": "depth", "/private": "robots"}
    assert (sorted(site.paths), other.paths) == (["/", "/1", "/logo.png", "/robots.txt"], [])
    items = sql("SELECT data FROM items WHERE crawl_id = %s ORDER BY page_id", done.id)
    assert [row["data"] for row in items] == [{"total": "3", "cookie": None}, {"total": None, "cookie": None}]
    assert sql("SELECT DISTINCT kind FROM all_links WHERE crawl_id = %s", done.id) == [{"kind": "parser"}]
    assert not sql("SELECT 1 FROM kept_responses WHERE crawl_id = %s", done.id)


def test_a_feed_that_is_a_start_url_is_parsed_and_followed_in_every_recrawl(serve, crawl, yard, tmp_path):
    site = serve({"/post": page()})
    feed = f"<rss><channel><item><link>{site.origin}/post</link></item></channel></rss>"
    site.routes["/"] = Reply(feed, content_type="application/rss+xml")
    parser = write_parser(tmp_path, "def product(response):\n    yield {'name': response.text[:5]}")
    first = yard.find(crawl(site, parser=parser).id)
    assert names(first) == names(recrawl(first, max_age=3600)) == ["<!doc", "<rss>"]


def test_data_responses_add_no_findings_to_the_audit(serve, crawl, yard, tmp_path):
    source = "def product(response):\n    yield from map(response.follow, ['/a.json', '/b.json', '/c.xml'])"
    data = {"/a.json": as_json([]), "/b.json": as_json([]), "/c.xml": Reply("<a/>", content_type="text/xml")}
    site = serve({"/": page(*data)} | data)
    without, parsed = (
        yard.find(crawl(site, name=f"{site.host} {len(options)}", **options).id)
        for options in ({}, {"parser": write_parser(tmp_path, source)})
    )
    found = [{each.check: each.count for each in handle.audit().checks} for handle in (without, parsed)]
    assert found[1] == found[0]
    assert parsed.status().counts["fetched"] == 4
    assert not sql("SELECT 1 FROM duplicate_pages WHERE crawl_id = %s", parsed.id)
    assert not list(parsed.duplicates())


def test_a_paginated_api_is_not_taken_for_a_trap(serve, crawl, tmp_path):
    """Its cursors look like session ids, of which a crawl follows 100, and JSON has no text to tell its pages apart."""
    source = "def product(response):\n    yield response.json()\n    yield from map(response.follow, response.json()['next'])"
    paths = ["/", *(f"/api?limit=5&cursor=a1b2c3d4e5f6a7b8c9d0{number:04x}" for number in range(130))]
    site = serve({path: as_json({"id": at, "next": paths[at + 1 : at + 2]}) for at, path in enumerate(paths)})
    status = crawl(site, parser=write_parser(tmp_path, source)).status
    assert (status.counts["fetched"], status.health) == (131, "ok")


def test_an_exception_is_recorded_on_its_page_which_is_still_stored(serve, cli, cluster, client, titles, yard):
    site = serve({"/": page("/bad", "/good"), "/bad": page("/beyond", title="broken"), "*": page()})
    summary = cli("crawl", site.url, "--parser", "shop.py:product", "--delay", 0).stderr
    detail = "the parser raised ValueError: no price here (shop.py, line 5)"
    assert "4 fetched (1 with a parser error)" in summary
    assert f"On {site.origin}/bad, {detail}." in summary
    assert "The parser failed on 1 of 4 pages" in summary
    done = Crawl(yard.find(site.host).id, site.origin).check_books()
    bad = done.pages["/bad"]
    assert (bad["ok"], bad["title"], bad["reason"], bad["detail"]) == (True, "broken", "parser_error", detail)
    assert (done.status.health, done.status.unread, done.status.options["parser"]) == ("partial", 0, titles)
    assert 'raise ValueError("no price here")' in cluster.workers[0].logs()
    assert "Audited 4 HTML pages" in cli("audit").stdout
    assert "no price here" in cli("why", site.origin + "/bad").stdout
    assert f"run `crawlyard recrawl {done.id}`" in cli("retry", done.id).stderr
    assert "reason=parser_error" in client.get(f"/crawls/{done.id}").text


def test_a_parser_that_cannot_be_loaded_is_refused_before_any_request(serve, cli, tmp_path):
    site = serve({"/": page()})
    write_parser(tmp_path, "def product(response)")
    refused = cli("crawl", site.url, "--parser", "shop.py:product", status=2).stderr
    assert "SyntaxError: expected ':' (shop.py, line 1)" in refused
    assert (site.paths, "Traceback" in refused) == ([], False)


def test_a_worker_that_cannot_import_the_parser_pauses_the_crawl(serve, start, cli, client, yard, titles, tmp_path):
    site = serve(fan(20))
    (tmp_path / "words.py").unlink()
    paused = start(site, parser=titles).wait().check_books()
    assert (paused.status.state, paused.status.counts["queued"], paused.status.counts["failed"]) == ("paused", 1, 0)
    for shown in (cli("status", paused.id).stdout, client.get(f"/crawls/{paused.id}").text):
        assert "a worker cannot load its parser: importing shop.py raised ModuleNotFoundError" in shown
        assert "credentials" not in shown
    write_parser(tmp_path, "PREFIX = ''", "words.py")
    cli("resume", paused.id)
    assert (paused.check_books().status.health, len(names(yard.find(paused.id)))) == ("ok", 21)
    assert recrawl(yard.find(paused.id)).status().cache_hits == 21


def test_a_module_in_the_current_folder_works_on_workers_that_run_elsewhere(serve, cli, tmp_path):
    write_parser(tmp_path, "PREFIX = 'a '", "scrapers/words.py")
    write_parser(tmp_path, TITLES.replace("import words", "from . import words"), "scrapers/shop.py")
    cli("crawl", serve({"/": page()}).url, "--parser", "scrapers.shop:product")
    assert json.loads(cli("items").stdout)["data"] == {"name": "a A page"}


@pytest.mark.parametrize("max_age", [None, 3600])
def test_a_page_is_reused_only_if_the_same_code_succeeded_on_it(serve, crawl, yard, titles, tmp_path, max_age):
    site = serve({"/": page("/bad", "/good"), "/bad": page(title="broken"), "/good": page()})
    first = yard.find(crawl(site, parser=titles, max_age=max_age).id)
    same = recrawl(first)
    assert (same.status().cache_hits, same.status().parser_errors, names(same)) == (2, 1, ["a A page"] * 2)
    write_parser(tmp_path, "PREFIX = 'b '", "words.py")
    changed = recrawl(same)
    assert (changed.status().cache_hits, names(changed)) == (0, ["b A page"] * 2)


def test_a_scheduled_run_uses_the_code_as_it_is_then(serve, crawl, yard, titles, tmp_path):
    site = serve({"/": page()})
    first = crawl(site, parser=titles)
    schedule = schedules.add_schedule(request_of(first.id), "0 0 1 1 *", "UTC", None)
    write_parser(tmp_path, "PREFIX = 'b '", "words.py")
    execute("UPDATE schedules SET next_at = now() WHERE id = %s", schedule.id)
    schedules.fire_due_schedule(schedule.id)  # A worker may be quicker.
    (run,) = wait_until(lambda: sql("SELECT id FROM crawls WHERE schedule_id = %s", schedule.id))
    schedules.remove_schedule(schedule.name)
    assert names(yard.find(Crawl(run["id"]).wait().id)) == ["b A page"]


def test_a_page_on_which_the_parser_fails_keeps_its_items_and_its_links_in_the_corpus(serve, crawl, yard, tmp_path):
    source = """
        def product(response):
            yield {"name": response.json()["name"]}
            yield from map(response.follow, response.json()["to"])
    """
    ends = {f"/{number}": as_json({"name": "end", "to": []}) for number in range(4)}
    site = serve(ends | {"/": as_json({"name": "home", "to": ["/a", "/1", "/2", "/3"]})})
    site.routes["/a"] = as_json({"name": "Rope", "to": ["/0"]})
    first = yard.find(crawl(site, parser=write_parser(tmp_path, source)).id)
    updates = list(yard.updates(site.host))
    assert {"product": [{"name": "Rope"}]} in [update.items for update in updates]
    site.routes["/a"] = as_json({"title": "Rope"})
    assert recrawl(first).status().health == "partial"
    assert list(yard.updates(site.host, since=updates[-1].cursor)) == []
    changes = sql("SELECT url, change FROM compare_crawls(%s, %s)", first.id, yard.find(site.host).id)
    assert {"url": site.origin + "/0", "change": "not_checked"} in changes
    site.routes["/a"] = as_json({"name": "Oar", "to": []})
    recrawl(first)
    changes = [(each.change, each.items) for each in yard.updates(site.host, since=updates[-1].cursor)]
    assert changes == [("changed", {"product": [{"name": "Oar"}]}), ("gone", None)]


@pytest.mark.parametrize("content_type", ["text/plain", None])
def test_a_plain_text_notice_replaces_a_page_only_if_the_next_crawl_gets_it_too(
    serve, crawl, yard, tmp_path, content_type
):
    source = """
        def product(response):
            if title := response.html.css_first("title"):
                yield {"name": title.text()}
    """
    site = serve({"/": page("/a", "/1", "/2", "/3"), "/a": page("/beyond"), "*": page()})
    first = yard.find(crawl(site, parser=write_parser(tmp_path, source)).id)
    cursor = list(yard.updates(site.host))[-1].cursor
    site.routes["/a"] = Reply("Rate limit exceeded", content_type=content_type)
    second = recrawl(first)
    assert (second.status().health, list(yard.updates(site.host, since=cursor))) == ("ok", [])
    changes = sql("SELECT url, change FROM compare_crawls(%s, %s)", first.id, second.id)
    assert {"url": site.origin + "/beyond", "change": "not_checked"} in changes
    recrawl(second)
    assert [each.change for each in yard.updates(site.host, since=cursor)] == ["changed", "gone"]


@pytest.mark.parametrize("no_price", [{"price": None}, {"price": ""}, {}])
def test_a_crawl_in_which_a_field_is_always_empty_fails(serve, crawl, yard, tmp_path, no_price):
    site = serve({"/": as_json([{"name": "Rope", "price": 2}] * 10)})
    first = yard.find(crawl(site, parser=write_parser(tmp_path, "def product(response): return response.json()")).id)
    updates = list(yard.updates(site.host))
    site.routes["/"] = as_json([{"name": "Rope"} | no_price] * 10)
    (reason,) = recrawl(first).status().health_reasons
    assert reason.message == f"No item of kind product has a value for price, but 10 did in crawl {first.id}."
    assert list(yard.updates(site.host)) == updates


def test_reparse_drops_a_field_only_by_force_and_the_corpus_then_follows(serve, crawl, yard, tmp_path):
    site = serve({"/": as_json([{"name": "Rope"}] * 10)})
    parser = write_parser(tmp_path, "def product(response): return response.json()")
    second = recrawl(yard.find(crawl(site, parser=parser, keep_bodies=True).id))
    (update,) = yard.updates(site.host)
    write_parser(tmp_path, "def product(response): return [{'name': ''}] * 10")
    with pytest.raises(api.CrawlyardError, match=r"Nothing was changed\. No item of kind product has a value for name"):
        second.reparse(parser=parser)
    assert list(yard.updates(site.host)) == [update]
    second.reparse(parser=parser, force=True)
    (changed,) = yard.updates(site.host, since=update.cursor)
    assert (second.status().health, changed.items["product"][0]) == ("ok", {"name": ""})


def test_the_summary_names_the_yielded_urls_that_were_not_followed(serve, cli, tmp_path):
    site, other = serve({"/": page(head="<link rel=next href=/2>")}), serve({})
    parser = write_parser(tmp_path, f"def product(response): yield response.follow('{other.url}')")
    summary = cli("crawl", site.url, "--parser", parser, "--parser-links-only", "--delay", 0).stderr
    assert f"Not crawled: 1 URL that the parser yielded outside the scope, such as {other.url}." in summary
    assert "1 URL that only pagination links lead to" in summary
    assert "the URL is outside the crawl's --scope" in cli("why", other.url).stdout
    (tmp_path / "urls.txt").write_text(site.url)
    assert "--list follows no URLs" in cli("crawl", "--list", "urls.txt", "--parser", parser, "--delay", 0).stderr


@pytest.mark.parametrize(("body", "code"), [("raise KeyError", "parser_error"), ("return []", "items_vanished")])
def test_a_crawl_whose_parser_broke_fails_and_replaces_nothing(serve, crawl, cli, yard, titles, tmp_path, body, code):
    site = serve(fan(2))
    first = yard.find(crawl(site, parser=titles).id)
    cli("items", site.host, "--output", "items.csv")
    good, updates = (tmp_path / "items.csv").read_text(), list(yard.updates(site.host))
    write_parser(tmp_path, f"def product(response):\n    {body}")
    broken = recrawl(first)
    assert (broken.status().health, broken.status().health_reasons[0].code) == ("failed", code)
    cli("items", broken.id, "--output", "items.csv", status=1)
    assert "Items of kind product: none" in cli("items", broken.id, "--summary", status=1).stdout
    cli("items", site.host, "--output", "items.csv")
    assert ((tmp_path / "items.csv").read_text(), list(yard.updates(site.host))) == (good, updates)


def test_fields_that_vary_get_columns_that_hold_them_all(serve, crawl, cli, client, yard, tmp_path):
    source = """
        def product(response):
            yield {"url": "/a", "price": 2, "size": "L", "never": None, "huge": 2**70}
            yield {"price": 2.5, "size": 42, "offer": {"sold": True}, "new": False}
            yield "heading", {"price": 3}
    """
    rules = "[items.heading]\nfields.title = 'title'"
    done = crawl(serve({"/": page()}), parser=write_parser(tmp_path, source), rules=rules)
    table = yard.find(done.id).item_batches().read_all().drop_columns(["url", "position"]).to_pydict()
    assert table == {
        "kind": ["heading", "heading", "product", "product"],
        "title": ["A page", None, None, None],
        "price": [None, 3.0, 2.0, 2.5],
        "data.url": [None, None, "/a", None],
        "size": [None, None, "L", "42"],
        "never": [None] * 4,
        "huge": [None, None, str(2**70), None],
        "offer": [None, None, None, '{"sold":true}'],
        "new": [None, None, None, False],
    }
    cli("items", done.id, "--output", "items.xlsx")
    assert "Choose from heading, product" in cli("items", done.id, "--kind", "review", status=2).stderr
    assert len(client.get(f"/api/crawls/{done.id}/items?kind=product").json()["items"]) == 2
    wait_until(lambda: "that the parser read" in client.get(f"/crawls/{done.id}/items?kind=product").text)
    assert "items.jsonl" in client.get(f"/crawls/{done.id}/downloads").text


def test_a_field_that_the_parser_no_longer_yields_gets_a_warning(serve, crawl, yard, tmp_path):
    site = serve({"/": as_json({"name": "Rope", "price": 2})})
    first = yard.find(crawl(site, parser=write_parser(tmp_path, "def product(response): return response.json()")).id)
    site.routes["/"] = as_json({"name": "Rope"})
    (summary,) = recrawl(first).item_summaries()
    assert summary.warnings == [f"product.price is filled in 0% of the items, down from 100% in crawl {first.id}"]


def test_reparse_runs_a_parser_on_the_kept_bodies(serve, crawl, cli, yard, titles, tmp_path):
    site = serve(
        {"/": Reply(page("/bad", "/good"), headers={"X-Name": "home"}), "/bad": page(title="broken"), "/good": page()}
    )
    done = crawl(site, parser=titles, keep_bodies=True)
    handle, requests = yard.find(done.id), len(site.requests)
    write_parser(tmp_path, "def item(response):\n    yield {'name': response.headers['X-Name']}", "new.py")
    failed = cli("reparse", done.id, "--parser", "new.py:item", "--force", status=1).stderr
    assert "Reparsed 1 page. 2 pages could not be parsed" in failed
    assert "Items of kind item: 1 on 1 of 3 pages" in failed
    assert "yield {'name': response.headers['X-Name']}" in failed
    assert (names(handle), done.status.parser_errors) == (["a A page", "home"], 1)
    fixed = write_parser(tmp_path, "def item(response):\n    yield {'name': response.url[-3:]}", "new.py", "item")
    assert handle.reparse(parser=fixed) == api.Reparsed(done=3, failed=0)
    assert (done.check_books().status.health, done.pages["/bad"]["detail"], len(site.requests)) == (
        "ok",
        None,
        requests,
    )
    assert [list(update.items) for update in yard.updates(site.host)] == [["item"]] * 3
    assert recrawl(handle).status().cache_hits == 0  # The new code may follow other URLs.


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        ("return []", ["--parser", "shop.py:product"], "had 3, and the parser now yields 0"),
        ("raise KeyError", ["--parser", "shop.py:product"], "raised KeyError (shop.py, line 2)"),
        ("yield {'draft': 1}", ["--extract", "name=title"], "The code of the crawl's parser has changed"),
    ],
)
def test_reparse_keeps_the_items_from_a_broken_or_unwanted_parser(
    serve, crawl, cli, yard, titles, tmp_path, body, arguments, message
):
    handle = yard.find(crawl(serve(fan(2)), parser=titles, keep_bodies=True).id)
    before = names(handle), handle.status().options
    write_parser(tmp_path, f"def product(response):\n    {body}")
    assert message in cli("reparse", handle.id, *arguments, status=1 if "--parser" in arguments else 2).stderr
    assert (names(handle), handle.status().options) == before


def test_a_parser_can_never_be_set_over_http(serve, crawl, client, titles, tmp_path):
    site = serve({"/": page()})
    plain, parsed = crawl(site), crawl(site, parser=titles, name=f"{site.host} parsed")
    for value in (titles, "/no/such/file.py:product"):  # The reply must not reveal whether a file exists.
        options = {"options": {"parser": value}}
        for address, more in (
            ("/api/crawls", {"urls": [site.url]}),
            ("/api/schedules", {"urls": [site.url], "cron": "@daily"}),
            (f"/api/crawls/{plain.id}/recrawl", {}),
            (f"/api/crawls/{parsed.id}/recrawl", {}),
        ):
            refused = client.post(address, json=options | more)
            assert (refused.is_client_error, "parser cannot be set over HTTP" in refused.text) == (True, True)
        assert client.patch(f"/api/crawls/{plain.id}", json={"parser": value}).is_client_error
    for screen in ("/", f"/crawls/{parsed.id}/again", f"/crawls/{parsed.id}/settings"):
        assert 'name="parser' not in client.get(screen).text
    assert '"parser":' not in client.get("/api/openapi.json").text

    def posted(address, **form):
        reply = client.post(address, data=form | {"parser": "/other.py:product"}, follow_redirects=False)
        return Crawl(int(reply.headers["location"].partition("?")[0].split("/")[2])).wait().status.options["parser"]

    assert [posted("/", urls=site.url), posted(f"/crawls/{parsed.id}/again")] == [None, titles]


@pytest.mark.parametrize(
    ("render", "detail"), [("auto", None), (None, "The page is empty without JavaScript, so it may need --render auto")]
)
def test_the_parser_gets_the_rendered_page_or_a_hint_that_it_needs_one(
    serve, crawl, renderer, tmp_path, render, detail
):
    source = "def product(response):\n    yield {response.headers['X-Name']: response.html.css_first('h1').text()}"
    shell = '<title>Shop</title><div id="root"></div><script src="/app.js"></script>'
    script = Reply("root.innerHTML = '<h1>Caf\\u00e9</h1>'", content_type="text/javascript")
    site = serve(
        {"/": Reply(shell, headers={"X-Name": "name"}, content_type="text/html; charset=koi8-r"), "/app.js": script}
    )
    done = crawl(site, parser=write_parser(tmp_path, source), render=render)
    items = [row["data"] for row in sql("SELECT data FROM items WHERE crawl_id = %s", done.id)]
    assert items == ([{"name": "Café"}] if render else [])
    assert (done.pages["/"]["detail"] or "").rpartition("). ")[2] == (detail or "")
