"""JavaScript sites, in a real Chromium."""

import json
import os

import psutil
import pytest

from crawlyard.crawling.browser.page_requests import PageRequests
from crawlyard.crawling.browser.renderer import Browser
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.records import Job, Result
from tests.support.audit_site import good
from tests.support.processes import run
from tests.support.site import Reply, fan, robots

SHELL = '<!doctype html><title>Loading</title><div id="root"></div><script src="/app.js"></script>'
APP = """fetch("/api", {method: "POST", body: location.pathname}).then(reply => reply.json()).then(route => {
    document.title = route.title;
    root.innerHTML = `<h1>${route.title}</h1><p>Text that only a script can bring.</p><img src="/photo.png">
                      <iframe src="/private"></iframe>` + route.links.map(link => `<a href="${link}">on</a>`).join("");
});"""
ROUTE_COUNT = 16  # three levels of links; each route costs a second or more of CPU


def render(browser, result, **given):
    options = CrawlOptions(delay=0, ignore_robots=True, **given)
    browser.render(
        result, options, PageRequests(Client(options, Cookies([])), options, ActionRules.CERTAIN, 0, None, None)
    )


def route(request):
    number = int(request.body[1:] or 0)
    links = [f"/{child}" for child in range(7 * number + 1, min(7 * number + 8, ROUTE_COUNT))]
    return Reply(json.dumps({"title": f"Route {number}", "links": links}), content_type="application/json")


def test_auto_starts_no_browser_for_a_static_site_and_crawls_every_route_of_an_app(renderer, serve, crawl):
    static = crawl(serve(fan(3, good("static", body="<script>var a</script>"))), render="auto")
    assert {record["rendered"] for record in static.pages.values()} == {False}
    assert len(psutil.Process(renderer.process.pid).children(recursive=True)) == 1
    app = serve({"*": SHELL, "/app.js": Reply(APP, content_type="text/javascript"), "/api": route})
    app.routes["/robots.txt"] = robots("User-agent: *\nDisallow: /private")
    result = crawl(app, render="auto")
    assert {record["title"] for record in result.pages.values() if record["ok"]} == {
        f"Route {number}" for number in range(ROUTE_COUNT)
    }
    assert result.outcomes["/private"] == "robots"
    assert not {"/photo.png", "/private"} & set(app.paths)
    assert app.paths.count("/7") == app.paths.count("/app.js") == 1


def test_a_page_that_hangs_or_crashes_the_browser_fails_alone(renderer, serve, crawl):
    routes = {
        "/0": "<script>while (true) {}</script>",
        "/1": "<script>const a = []; while (true) a.push(new Array(1e7).fill(1.5))</script>",
        "/2": good("moves", body="<script>alert('hi'); location = '/landing'</script>"),
        "/landing": good("landing"),
    }
    outcomes = crawl(serve(fan(3) | routes), render="always", timeout=10).outcomes
    assert outcomes.pop("/1") in ("render_error", "render_timeout")
    assert outcomes == {"/": 200, "/0": "render_timeout", "/2": 200, "/landing": 200}


@pytest.mark.parametrize("allow_private", [True, False])
def test_scripts_reach_private_addresses_only_if_the_crawl_may(serve, allow_private):
    inner = serve({"*": Reply("inner secret", content_type="text/plain")})
    script = f"""<body>Enough text for the page to count as loaded.<link rel="prefetch" href="{inner.url}prefetch"><script>
        new WebSocket("{inner.url.replace("http", "ws")}socket"); navigator.sendBeacon("{inner.url}beacon");
        window.open("{inner.url}popup");
        fetch("{inner.url}fetch").then(reply => reply.text()).then(text => document.body.append(text))</script>"""
    result = Result(Job(1, inner.url), body=script.encode(), content_type="text/html")
    browser = Browser()
    try:
        render(browser, result, allow_private=allow_private)
    finally:
        browser.close()
    assert (b"inner secret" in result.body) is allow_private
    assert inner.paths == ["/fetch"] * allow_private


def test_a_scripts_requests_and_their_redirects_use_pinned_addresses(serve, monkeypatch):
    looked_up = []
    monkeypatch.setattr("crawlyard.crawling.http.addresses._look_up", lambda host, _: looked_up.append(host))
    site = serve({"/data": Reply("pinned data", content_type="text/plain")})
    url = site.url.replace(site.host, "shop.test")
    site.routes["/moved"] = Reply(status=302, headers={"Location": url.replace("shop.test", "SHOP.test.") + "data"})
    script = """<body>Enough text for the page to count as loaded.<script>
        fetch("/moved").then(reply => reply.text()).then(text => document.body.append(text))</script>"""
    result = Result(Job(1, url), body=script.encode(), content_type="text/html")
    browser = Browser()
    try:
        render(browser, result, allow_private=True, resolve=[f"shop.test:{site.host}"])
    finally:
        browser.close()
    assert b"pinned data" in result.body
    assert not looked_up


def test_browsers_are_replaced_after_a_number_of_pages(serve, monkeypatch):
    monkeypatch.setattr("crawlyard.crawling.browser.renderer.PAGES_PER_BROWSER", 2)
    site, browser, seen = serve({}), Browser(), []
    try:
        for _ in range(3):
            render(browser, Result(Job(1, site.url), body=good("a").encode()))
            grandchildren = [each for child in psutil.Process().children() for each in child.children()]
            seen.append({each.pid for each in grandchildren if "chrom" in each.name() and each.status() != "zombie"})
    finally:
        browser.close()
    assert seen[0] == seen[1] != seen[2]
    assert len(seen[2]) == 1


def test_without_chromium_the_crawl_says_so_before_it_starts(serve, embedded, tmp_path):
    env = embedded | {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    assert "playwright install chromium" in run("crawl", serve({}).url, "--render", "auto", env=env, status=1).stderr
    assert not os.path.exists(env["CRAWLYARD_HOME"])
