"""Which pages enter and leave a name's corpus, and the updates that report it."""

import json
import threading

import pytest

from crawlyard.api import Crawlyard, UsageError
from tests.support.crawls import sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, page, redirect, robots
from tests.support.tracked_site import TrackedSite

ROUTES = {
    "/": page("/a", "/hub"),
    "/a": page(text="Apples"),
    "/hub": page("/b"),
    "/b": page(text="Beans"),
}


@pytest.fixture
def tracked_site(serve, start):
    def begin(routes=ROUTES, **options):
        made = TrackedSite(serve(dict(routes)), start)
        made.first = made.crawl(**options)
        assert made.news() == dict.fromkeys(routes, "added")
        return made

    return begin


def test_a_page_is_removed_only_on_evidence_and_may_return(tracked_site):
    shop = tracked_site(fan(5))
    before = shop.pages
    links = page("/0", "/1", "/2", "/3", "/new")
    gone = {"/0": Reply(status=404), "/1": Reply(status=410), "/2": redirect("/3")}
    shop.crawl({"/": links, "/new": page(), **gone})
    assert shop.news() == {
        "/": "changed",
        "/new": "added",
        "/0": "404",
        "/1": "410",
        "/2": "redirect",
        "/4": "unlinked",
    }
    old, same, changed = before["/3"], shop.pages["/3"], shop.pages["/"]
    assert (same["first_seen"], same["last_changed"]) == (old["first_seen"], old["last_changed"])
    assert same["last_confirmed"] > old["last_confirmed"]
    assert changed["first_seen"] < changed["last_changed"] == changed["last_confirmed"]
    shop.crawl({"/0": page()})
    assert shop.news() == {"/0": "added"}
    assert set(shop.pages) == {"/", "/0", "/3", "/new"}


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"/": Reply(status=503)}, {}),
        ({"/hub": Reply(status=500)}, {}),
        ({"/hub": Reply(status=403)}, {}),
        ({"/hub": lambda _: None}, {}),
        ({"/hub": Reply("")}, {}),
        ({"/robots.txt": Reply(status=500)}, {}),
        ({"/robots.txt": robots("User-agent: *\nDisallow: /hub")}, {}),
        ({}, {"max_pages": 2}),
        ({}, {"depth": 0}),
        ({}, {"exclude": ["hub"]}),
    ],
    ids=["503", "500", "403", "hang-up", "empty", "no robots.txt", "forbidden", "max pages", "depth", "exclude"],
)
def test_an_outage_or_a_limit_removes_no_page(tracked_site, changes, options):
    shop = tracked_site()
    shop.crawl(changes, **options)
    assert shop.news() == {}
    assert shop.pages["/b"]["text"] == "Beans"


@pytest.mark.parametrize("home", [page("/status", text="Back soon"), redirect("/status", 302)], ids=["200", "302"])
def test_a_maintenance_page_changes_nothing(tracked_site, home):
    shop = tracked_site(fan(11))
    shop.crawl({"/": home, "/status": page(text="Back soon")})
    assert shop.news() == {}


def test_a_crawl_of_other_start_urls_removes_no_page(tracked_site):
    shop = tracked_site()
    shop.crawl({}, shop.site.origin + "/hub")
    assert shop.news() == {}


@pytest.mark.parametrize(
    "layout",
    [
        "<nav>{token}</nav><main>{words}</main><aside>{token}</aside>",
        "<div>{token}</div><h1>Apples</h1><p>{words}<footer>{token}</footer>",
        "<div id=header>{token}</div><p>{words}<div class=footer>Made at {token}</div>",
        "<input type=hidden value={token}><p>{words}<footer>{token}</footer>",
    ],
)
def test_a_new_token_in_the_navigation_is_not_a_change(tracked_site, layout):
    shop = tracked_site({"/": layout.format(token="10:01", words="Ripe")})
    shop.crawl({"/": layout.format(token="11:02", words="Ripe")})
    assert shop.news() == {}
    shop.crawl({"/": layout.format(token="12:03", words="Sold out")})
    assert shop.news() == {"/": "changed"}


def test_pages_stay_in_the_corpus_until_every_crawl_of_the_name_is_deleted(tracked_site):
    shop = tracked_site(rules="[items.fruit]\nfields.name = 'body'")
    before = shop.pages
    outage = shop.crawl({"/": Reply(status=503)})
    shop.first.delete()
    assert shop.pages == before
    kept = {each.url: each for each in Crawlyard().updates(shop.name)}[shop.site.origin + "/a"]
    assert (kept.text, kept.items) == ("Apples", {"fruit": [{"name": "Apples"}]})
    last = shop.crawl(ROUTES | {"/b": page(text="Peas")}, rules="[items.fruit]\nfields.name = 'body'")
    assert shop.news() == {"/b": "changed"}
    outage.delete()
    last.delete()
    assert sql("SELECT url FROM corpus_pages WHERE starts_with(url, %s)", shop.site.url) == []


def test_a_crawl_that_ends_late_does_not_undo_a_newer_one(tracked_site):
    shop = tracked_site()
    release = threading.Event()
    shop.site.routes["/b"] = lambda _: release.wait(60) and ROUTES["/b"]
    slow = shop.begin()
    wait_until(lambda: shop.site.paths.count("/b") == shop.site.paths.count("/a") == 2)
    shop.crawl({"/a": page(text="Apricots")}, shop.site.origin + "/a")
    assert shop.news() == {"/a": "changed"}
    release.set()
    slow.wait(90)
    assert shop.news() == {}
    assert shop.pages["/a"]["text"] == "Apricots"


def test_a_consumer_that_stops_anywhere_misses_nothing(tracked_site):
    shop = tracked_site(fan(4))
    shop.cursor = list(Crawlyard().updates(shop.name))[1].cursor
    shop.crawl({"/0": page(text="New"), "/3": page(text="New")})
    assert shop.news() == {"/1": "added", "/2": "added", "/3": "added", "/0": "changed"}


def test_a_retry_and_a_reparse_reach_the_corpus(tracked_site):
    shop = tracked_site({"/": page()}, keep_bodies=True)
    second = shop.crawl({"/": page("/new"), "/new": Reply(status=500)}, keep_bodies=True)
    assert shop.news() == {"/": "changed"}
    shop.site.routes["/new"] = page()
    second.retry()
    second.wait(90)
    assert shop.news() == {"/new": "added"}
    second.reparse(rules="[items.x]\nmatch = 'new'\nfields.title = 'title'")
    assert shop.news() == {"/new": "changed"}


def test_the_command_and_arrow_give_the_same_updates(tracked_site, cli):
    shop = tracked_site()
    lines = [json.loads(line) for line in cli("updates", shop.name, "--since", "0").stdout.splitlines()]
    table = Crawlyard().update_batches(shop.name).read_all()
    assert table.column_names == list(lines[0])
    assert table["cursor"].to_pylist() == [line["cursor"] for line in lines]
    assert cli("updates", shop.name, "--since", str(lines[-1]["cursor"])).stdout == ""
    with pytest.raises(UsageError, match="not a valid cursor"):
        Crawlyard().updates(shop.name, 10**30)
