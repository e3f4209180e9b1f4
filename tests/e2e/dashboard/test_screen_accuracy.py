"""Screens show accurate results, or say that the results are not ready."""

import re
import socket
import threading

import pytest
import requests
from playwright.sync_api import expect

from crawlyard.services import control
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from tests.support.articles import NOTICE, articles
from tests.support.audit_site import good
from tests.support.crawls import Crawl
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, page, redirect

from .steps import button, field, link, loaded


@pytest.fixture
def closed_port():
    """A port that refuses connections. It stays bound, so that no other process can take it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_findings_are_never_missing_or_stale_on_the_first_visit(tab, serve, crawl):
    site = serve({"/": good("home", "/gone"), "/late": good("late", "/lost")})
    done = crawl(site)
    for count in (1, 2):
        first_response = tab.goto(f"/crawls/{done.id}/audit/broken_page").text()
        assert "Loading the results" in first_response or f"1–{count} of {count}" in first_response
        assert "found no issues" not in first_response
        expect(tab.locator("tbody tr")).to_have_count(count)
        control.add_urls(done.id, Seeds(typed_seeds([site.url + "late"])))
        done.wait()


def test_downloading_findings_runs_the_audit_if_no_screen_has(client, serve, crawl):
    site = serve({"/": good("home", "/gone")})
    assert site.url + "gone" in client.get(f"/crawls/{crawl(site).id}/audit/broken_page?format=csv").text


def test_a_refused_connection_is_shown_at_the_top_of_the_overview(tab, start, closed_port):
    dead = start(f"http://127.0.0.1:{closed_port}/", backoff=2, max_retries=2)
    tab.goto(f"/crawls/{dead.id}")
    expect(tab.locator("#tab p").first).to_contain_text("No pages have been fetched yet")
    expect(tab.locator("h1")).to_contain_text("failed")
    expect(tab.locator("#tab p").first).to_contain_text("Could not connect to http://127.0.0.1")


def test_a_blocked_crawl_is_shown_as_failed_and_its_pages_as_not_checked(tab, serve, crawl):
    site = serve(fan(2))
    crawl(site)
    site.routes = {"*": Reply(status=401)}
    tab.goto(f"/crawls/{crawl(site).id}")
    expect(tab.locator("h1")).to_contain_text("failed")
    expect(tab.locator("#tab p").first).to_contain_text("returned 401")
    link(tab, "Changes").click()
    expect(link(tab, "Not checked 2")).to_be_visible()


def test_a_crawl_that_lost_most_pages_is_failed_everywhere_and_can_be_accepted(tab, base, serve, crawl):
    site = serve(articles())
    first = crawl(site)
    site.routes = {"*": NOTICE}
    second = crawl(site)
    pages = requests.get(f"{base}/api/crawls/{site.host}/pages")
    assert (pages.headers["X-Crawl-Id"], len(pages.json()["items"])) == (str(first.id), 13)
    metrics = dict(line.rsplit(" ", 1) for line in requests.get(f"{base}/metrics").text.splitlines())
    assert metrics[f'crawlyard_crawl_health{{health="failed",name="{site.host}"}}'] == "1.0"
    last_success = float(metrics[f'crawlyard_last_success_timestamp_seconds{{name="{site.host}"}}'])
    assert abs(last_success - first.status.finished_at.timestamp()) < 0.001
    tab.goto(f"/crawls/{second.id}")
    expect(tab.get_by_role("alert")).to_contain_text("Most known pages have disappeared")
    tab.on("dialog", lambda dialog: dialog.accept())
    button(tab, "Accept").click()
    expect(tab.locator("h1")).to_contain_text("finished")


def test_a_redirect_chain_truncated_by_a_limit_is_not_a_new_finding(tab, serve, crawl):
    site = serve({"/": good("home", "/old"), "/old": redirect("/older"), "/older": redirect("/a"), "/a": good("a")})
    crawl(site)
    tab.goto(f"/crawls/{crawl(site, max_pages=2).id}/diff")
    expect(tab.get_by_role("navigation", name="Filter").get_by_role("link")).to_have_text(["All", "Not checked 2"])
    link(tab, "Tree").click()
    expect(tab.locator(".leaf", has=link(tab, "older"))).to_contain_text("1 not checked")


def test_a_list_check_is_not_a_baseline_for_a_crawl_of_the_site(tab, base, serve, crawl):
    site = serve(fan(2))
    Crawl(requests.post(f"{base}/api/crawls", json={"check_list": site.url + "1"}).json()["id"]).wait()
    tab.goto(f"/crawls/{crawl(site).id}")
    expect(tab.get_by_text("There is no earlier successful crawl")).to_be_visible()


def test_a_slow_crawl_of_the_same_host_is_named_as_the_bottleneck(tab, serve, start):
    site = serve(fan(500))
    slow = start(site, delay=2, name="the slow one").until_fetched(1)
    tab.goto(f"/crawls/{start(site, delay=0.01).id}")
    expect(
        tab.get_by_text(re.compile(rf"crawled by crawl {slow.id} \(the slow one\).* about \d+ min more"))
    ).to_be_visible()


def test_the_speed_is_zero_when_a_site_stops_responding(tab, serve, start):
    site = serve(fan(300))
    crawl = start(site, delay=0.05, timeout=100).until_fetched(10)
    site.routes = {"*": site.hang}
    tab.goto(f"/crawls/{crawl.id}")
    expect(tab.get_by_text(re.compile(r"has not responded for [\d.]+ s"))).to_be_visible()
    expect(tab.locator("#rate")).to_have_text("0")
    expect(tab.locator("#left")).to_have_text("unknown")


def test_the_time_left_is_at_least_the_pause_that_the_site_asks_for(tab, serve, start):
    site = serve(fan(20) | {"/10": Reply(status=429, headers={"Retry-After": "600"})})
    tab.goto(f"/crawls/{start(site, delay=0.05).id}")
    expect(tab.get_by_text("returned 429")).to_be_visible()
    expect(tab.locator("#left")).to_have_text(re.compile(r"1\d min"))
    expect(tab.locator("#rate")).to_have_text("0")


def test_a_cancelled_crawl_shows_its_final_counts(tab, serve, start):
    released = threading.Event()
    site = serve(fan(40, lambda _: released.wait(60) and page()))
    crawl = start(site)
    wait_until(lambda: len(site.requests) > 2)
    tab.goto(f"/crawls/{crawl.id}")
    tab.once("dialog", lambda dialog: dialog.accept())
    button(tab, "Cancel").click()
    expect(tab.locator("h1")).to_contain_text("cancelled")
    released.set()
    counts = crawl.until(lambda status: not status.counts["queued"]).status.counts
    for state, count in counts.items():
        expect(tab.locator(f"#{state}")).to_have_text(str(count))
    tab.goto("/")
    expect(tab.get_by_role("progressbar").first).to_have_accessible_name(f"{counts['fetched']} of 41 known URLs done")


def test_a_broken_redirect_target_shows_its_redirects_and_their_links(tab, serve, crawl):
    site = serve({"/": page("/old"), "/old": redirect("/older"), "/older": redirect("/gone")})
    tab.goto(f"/crawls/{crawl(site).id}/search?q=/gone")
    expect(tab.get_by_role("row", name="/old redirects here, in 2 hops")).to_contain_text("“to /old”")
    link(tab, "Incoming redirects").click()
    expect(tab.get_by_text("1–2 of 2")).to_be_visible()


def test_the_tree_matches_the_audit_counts_and_keeps_folders_open(tab, serve, crawl):
    paths = [f"/docs/{number}" for number in range(4)]
    site = serve({"/": good("home", *paths)} | {path: good(path, title="") for path in paths})
    tab.goto(f"/crawls/{crawl(site).id}/audit")
    expect(tab.locator("dd").first).to_have_text("4")
    link(tab, "Tree").click()
    folder = tab.locator("summary", has_text="docs/")
    expect(folder).to_contain_text("4 pages 4 errors")
    folder.press("Enter")
    link(tab, "2").click()
    expect(tab.get_by_text("Fetched, with status 200")).to_be_visible()
    tab.go_back()
    expect(link(tab, "2")).to_be_visible()
    tab.locator("canvas").first.click(position={"x": 30, "y": 30})
    expect(tab.get_by_role("navigation", name="Parent folders")).to_contain_text("docs")


def test_duplicates_say_what_was_not_compared(tab, serve, crawl):
    site = serve({"/": good("home", "/a", "/b"), "/a": page(text="short"), "/b": page(text="brief")})
    tab.goto(f"/crawls/{crawl(site).id}/duplicates")
    expect(tab.get_by_text("Checked 2 very short pages only for exact duplicates")).to_be_visible()


def test_changes_are_shown_from_old_to_new_and_a_partial_crawl_is_not_a_baseline(tab, serve, crawl):
    site = serve({"/": good("home", "/a", "/b"), "/a": good("a", h1="<h1>Red kettles</h1>"), "/b": good("b")})
    first, capped = crawl(site), crawl(site, max_pages=1)
    site.routes |= {"/a": good("a", h1="<h1>Blue kettles</h1>"), "/b": Reply(status=404)}
    last = crawl(site)
    tab.goto(f"/crawls/{last.id}")
    expect(tab.get_by_role("heading", name=f"Regressions since #{first.id}")).to_be_visible()
    link(tab, "New: Client errors (4xx)").click()
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.goto(f"/crawls/{first.id}/diff?old={last.id}&change=h1")
    expect(tab.locator("del, ins")).to_have_text(["Red", "Blue"])
    tab.locator("tbody a").click()
    expect(tab.locator("dd", has_text="Blue kettles").first).to_be_visible()
    link(tab, "Changes").click()
    field(tab, "Crawl to compare with").select_option(str(capped.id))
    button(tab, "Compare").click()
    expect(tab.get_by_text(f"Crawl #{capped.id} did not cover the whole site")).to_be_visible()
    expect(loaded(tab).get_by_role("navigation", name="Filter").get_by_role("link")).to_have_text(
        ["All", "Not checked 2"]
    )
