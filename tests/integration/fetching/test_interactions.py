"""--wait-for and --click, in a real Chromium."""

import contextlib
import re

import pytest

from crawlyard.api import Crawlyard
from crawlyard.crawling.browser import interactions
from crawlyard.crawling.browser.page_requests import PageRequests
from crawlyard.crawling.browser.renderer import Browser
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.records import Job, Result
from tests.support.parsers import write_parser
from tests.support.site import Reply, page, robots

pytestmark = pytest.mark.slow

INTRODUCTION = "<h1>Shop</h1><p>Enough text for the page to count as loaded.</p>"
ADD = (
    """const add = () => list.insertAdjacentHTML('beforeend', `<li><a href="/p/${++count}">Item ${count}</a></li>`);"""
)


def listing(on_click, button='<button id="more">Load more</button>'):
    """A page with one item. The script `on_click` can call `add()` to add another."""
    script = f"let count = 0; {ADD} add(); more.onclick = async event => {{ {on_click} }};"
    return f'<!doctype html>{INTRODUCTION}<ul id="list"></ul>{button}<script>{script}</script>'


def items_in(result):
    return [int(number) for number in re.findall(rb">Item (\d+)<", result.body)]


@pytest.fixture(scope="module")
def browser():
    with contextlib.closing(Browser()) as browser:
        yield browser


@pytest.fixture
def site(serve):
    return serve({"/robots.txt": robots("User-agent: *\nDisallow: /private"), "*": Reply("ok")})


@pytest.fixture
def render(browser, site):
    def run(markup, **given):
        options = CrawlOptions(**{"delay": 0, "allow_private": True, "render": "always"} | given)
        result = Result(Job(1, site.url), body=markup.encode(), content_type="text/html")
        with contextlib.closing(Client(options, Cookies([]))) as client:
            browser.render(result, options, PageRequests(client, options, ActionRules.CERTAIN, 0, lambda _: None, None))
        assert result.error is None, result.detail
        return result

    return run


def test_a_late_element_is_waited_for(render):
    markup = listing("") + "<script>setTimeout(add, 3000)</script>"
    assert items_in(render(markup)) == [1]
    result = render(markup, wait_for="li:nth-child(2)")
    assert (items_in(result), result.detail) == ([1, 2], None)


def test_a_missing_element_does_not_use_up_the_timeout_even_on_a_busy_page(render, monkeypatch):
    monkeypatch.setattr(interactions, "ELEMENT_SECONDS", 0.5)
    monkeypatch.setattr("crawlyard.crawling.browser.renderer.MAX_SETTLE_SECONDS", 1)
    markup = INTRODUCTION + "<script>setInterval(() => document.body.append('.'), 100)</script>"
    result = render(markup, wait_for=".price", click="#more", timeout=3600)
    assert (result.detail, result.defect) == ("no element matched --wait-for", None)


def test_a_page_is_incomplete_if_the_element_is_missing_after_a_temporary_failure(render, site, monkeypatch):
    monkeypatch.setattr(interactions, "ELEMENT_SECONDS", 0.5)
    site.routes |= {"/prices": Reply(status=500), "/me": Reply(status=401)}
    assert render(INTRODUCTION + "<script>fetch('/me')</script>", wait_for=".price").defect is None
    result = render(INTRODUCTION + "<script>fetch('/prices')</script>", wait_for=".price")
    assert result.detail == f"no element matched --wait-for, and its request for {site.origin}/prices returned 500"
    assert result.defect == "incomplete"


def test_a_request_extends_the_wait_up_to_the_timeout(render, site, monkeypatch):
    monkeypatch.setattr(interactions, "ELEMENT_SECONDS", 0.5)
    monkeypatch.setattr("crawlyard.crawling.browser.renderer.MAX_SETTLE_SECONDS", 0.5)
    site.routes |= {"/slow": site.slowly(2, Reply("ok")), "/never": site.hang}
    markup = listing("") + "<script>fetch('/%s').then(add)</script>"
    assert items_in(render(markup % "slow", wait_for="li + li")) == [1, 2]
    assert render(markup % "never", wait_for="li + li", timeout=6).detail.endswith("--wait-for within --timeout")


@pytest.mark.parametrize(
    "on_click",
    [
        "await fetch('/more'); add(); if (count == 3) more.remove()",
        "add(); more.disabled = count == 3",
        "add(); history.pushState({}, '', `/page/${count}`); more.hidden = count == 3",
        "more.disabled = true; list.append(document.createElement('progress'));"
        "setTimeout(() => { list.lastChild.remove(); add(); more.disabled = count == 3 }, 1500)",
        "more.disabled = true; setTimeout(() => { add(); more.disabled = false; more.hidden = count == 3 }, 5000)",
    ],
    ids=["removed", "disabled", "hidden", "spinner", "slow"],
)
def test_clicking_continues_until_the_list_is_complete(render, on_click):
    banner = '<div style="position: fixed; inset: 0">Accept our cookies</div>'
    result = render(listing(on_click) + banner, click="#more", max_clicks=2)
    assert (items_in(result), result.detail) == ([1, 2, 3], None)


def test_a_button_in_a_shadow_root_is_clicked(render):
    markup = listing("", '<div id="more"></div>') + (
        "<script>const root = more.attachShadow({mode: 'open'}); root.innerHTML = '<button>More</button>';"
        "root.firstChild.onclick = () => { add(); root.firstChild.remove() }</script>"
    )
    assert items_in(render(markup, wait_for="button", click="button")) == [1, 2]


@pytest.mark.parametrize(
    ("on_click", "options", "items", "note"),
    [
        ("add()", {"max_clicks": 2}, [1, 2, 3], "after 2 clicks, because it reached --max-clicks"),
        ("add(); list.append('x'.repeat(3000))", {"max_bytes": 5000}, [1, 2], "the page reached --max-bytes"),
        ("if (count < 2) add()", {}, [1, 2], "after 2 clicks, because the last click added nothing"),
        ("list.innerHTML = ''; add()", {}, [1], "the last click added nothing"),
        ("location = '/page/2?token=tulip'", {}, [1], "/page/2?token=***"),
        ("history.pushState({}, '', '/other'); document.body.innerHTML = 'Other'", {}, [1], "leads to another page"),
        ("add()", {"click": "button:lexbor-contains('Load')"}, [1], "the browser does not support its selector"),
    ],
    ids=["clicks", "bytes", "no effect", "replaces", "navigates", "changes route", "selector"],
)
def test_the_detail_says_why_clicking_stopped(render, site, on_click, options, items, note):
    result = render(listing(on_click), **{"click": "#more"} | options)
    assert (items_in(result), note in result.detail) == (items, True), result.detail
    assert result.is_incomplete is ("reached" in note)
    assert (result.header("refresh"), site.paths) == (None, [])


def test_a_failed_request_is_not_taken_for_the_end_of_the_list(render, site):
    site.routes["/more"] = Reply(status=500)
    result = render(listing("more.remove(); if ((await fetch('/more')).ok) add()"), click="#more")
    assert result.detail == "--click stopped after 1 click, because a request failed, so the page may be incomplete"


def test_an_endless_list_is_kept_when_time_runs_out(render):
    result = render(listing("add()"), click="#more", max_clicks=1000, timeout=6)
    assert "because it reached --timeout" in result.detail
    assert len(items_in(result)) > 1


def test_clicks_obey_the_rules_for_requests(render, site, monkeypatch):
    monkeypatch.setattr(interactions, "CLICK_SECONDS", 0.5)
    requests = "fetch('/private'), fetch('/cart?add=1'), fetch('/p/1', {method: 'DELETE'}), fetch('/allowed')"
    result = render(listing(f"await Promise.all([{requests}]); add()"), click="#more")
    assert all(cause in result.detail for cause in ("added nothing", "look like actions", "robots.txt disallows"))
    form = '<form method="post" action="/subscribe"><button id="more">Go</button></form>'
    assert "leads to another page" in render(listing("", form), click="#more").detail
    render(listing("await fetch('/inner'); add()"), click="#more", allow_private=False, ignore_robots=True)
    assert set(site.paths) - {"/robots.txt"} == {"/allowed"}


def test_a_crawl_follows_the_links_that_clicks_load_and_keeps_its_delay(renderer, serve, crawl):
    site = serve({"/": listing("await fetch('/more'); add()"), "*": page(text=INTRODUCTION)})
    done = crawl(site, render="auto", click="#more", max_clicks=2, delay=1)
    assert done.outcomes == {"/": "incomplete", "/p/1": 200, "/p/2": 200, "/p/3": 200}
    assert ("--max-clicks" in done.pages["/"]["detail"], done.pages["/p/1"]["detail"]) == (True, None)
    assert min(site.gaps("/more")) > 0.95


def test_a_list_that_stops_early_is_reported_and_removes_nothing_from_the_corpus(renderer, serve, crawl, cli):
    markup = listing("add(); if (count == 3) more.remove()")
    site = serve({"/": markup, "*": page(text=INTRODUCTION)})
    crawl(site, render="auto", click="#more")
    updates = list(Crawlyard().updates(site.host))
    summary = cli("recrawl", site.host, "--max-clicks", 1).stderr
    assert "3 fetched (1 incomplete)" in summary
    assert "Health: partial" in summary
    assert f"On {site.url}, --click stopped after 1 click, because it reached --max-clicks" in summary
    assert list(Crawlyard().updates(site.host, since=updates[-1].cursor)) == []
    assert "gone" not in cli("diff", site.host).stdout


def test_a_page_that_once_lacks_the_element_removes_nothing_from_the_corpus(renderer, serve, crawl):
    site = serve({"/": listing(""), "*": page(text=INTRODUCTION)})
    crawl(site, render="always", wait_for="li, title")
    cursor = list(Crawlyard().updates(site.host))[-1].cursor
    site.routes["/"] = INTRODUCTION + '<a href="/p/2"></a>'
    crawl(site, render="always", wait_for="li, title")
    assert [each.url for each in Crawlyard().updates(site.host, since=cursor)] == [site.origin + "/p/2"]


def test_a_page_is_still_incomplete_after_a_reparse_clears_its_parser_error(renderer, serve, crawl, cli, tmp_path):
    site = serve({"/": listing("add()"), "*": page(text=INTRODUCTION)})
    parser = write_parser(tmp_path, "def product(response): assert '/p/' in response.url")
    done = crawl(site, render="auto", click="#more", max_clicks=1, parser=parser, keep_bodies=True)
    assert done.outcomes["/"] == "parser_error"
    cli("reparse", done.id, "--parser", write_parser(tmp_path, "def product(response): pass"))
    assert (done.check_books().outcomes["/"], done.status.health) == ("incomplete", "partial")
