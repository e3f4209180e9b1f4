"""Changing a crawl while it runs, and after it has ended."""

import json

from crawlyard.reports.analysis.refresh import refresh
from crawlyard.services import control
from tests.support.crawls import sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, in_turn, page, robots


def has_no_leases(crawl):
    return not sql("SELECT 1 FROM leases WHERE crawl_id = %s", crawl.id)


def test_pause_stops_requests_and_resume_watches_to_the_end(cli, serve, start):
    site = serve(fan(400))
    running = start(site, delay=0.1, name="paused crawl").until_fetched(2)
    cli("pause", "paused crawl")
    wait_until(lambda: has_no_leases(running))
    assert running.check_books().status.counts["fetched"] == len(site.requests) - 1 < 400
    cli("set", running.id, "--delay", "0")
    assert json.loads(cli("resume", running.id, "--json").stdout)["counts"]["fetched"] == 401
    assert len(site.requests) == 402


def test_cancel_keeps_what_was_fetched_and_is_final(cli, serve, start):
    running = start(serve(fan(400)), delay=0.1).until_fetched(2)
    cli("cancel", running.id)
    wait_until(lambda: has_no_leases(running))
    assert set(running.check_books().outcomes.values()) == {200, "cancelled"}
    assert "was cancelled" in cli("resume", running.id, status=1).stderr


def test_retry_requests_only_failed_pages(cli, serve, crawl):
    site = serve(fan(2) | {"/1": in_turn(Reply(status=500), page("/new")), "/new": page()})
    result = crawl(site, max_retries=0)
    site.requests.clear()
    cli("retry", result.id)
    assert site.paths == ["/1", "/new"]
    assert result.check_books().pages["/1"]["attempts"] == 2


def test_add_widens_the_scope_to_links_already_seen(cli, serve, crawl):
    other = serve({"*": page()})
    result = crawl(serve({"/": page(other.url + "linked")}))
    cli("add", result.id, other.url)
    assert result.check_books().outcomes == {"/": 200, other.url: 200, other.url + "linked": 200}


def test_raising_a_limit_continues_an_ended_crawl(cli, serve, crawl):
    site = serve(fan(9) | {"/0": page("/deep"), "/deep": page()})
    result = crawl(site, max_pages=3, depth=1, exclude=["/8$"])
    cli("set", result.id, "--max-pages", "none")
    assert (result.status.counts["fetched"], result.status.stop_reason) == (9, None)
    cli("set", result.id, "--depth", "2", "--exclude", "none")
    assert set(result.check_books().outcomes.values()) == {200}
    assert len(site.paths) == len(set(site.paths)) == 12


def test_a_new_rule_applies_to_what_is_queued(serve, start):
    site = serve(fan(400))
    running = start(site, delay=0.1).until_fetched(2)
    control.change_options(running.id, {"exclude": [r"/\d\d\d$"], "delay": 0})
    assert running.wait().check_books().status.counts == {"queued": 0, "fetched": 101, "failed": 0, "skipped": 300}


def test_max_time_ends_a_crawl_which_can_then_continue(serve, crawl):
    result = crawl(serve(fan(400)), delay=0.1, max_time=1)
    assert result.status.stop_reason == "max_time"
    control.change_options(result.id, {"max_time": None, "delay": 0})
    assert result.wait().check_books().status.counts["fetched"] == 401


def test_why_shows_the_rule_the_links_and_the_attempts(cli, serve, crawl):
    site = serve({"/": page("/private/a", "/flaky"), "/flaky": in_turn(Reply(status=502), page())})
    site.routes["/robots.txt"] = robots("User-agent: *\nDisallow: /other\nDisallow: /private/")
    result = crawl(site)
    output = cli("why", site.url + "private/a").stdout
    assert "Disallow: /private/" in output
    assert f"{site.url}  link with the text 'to /private/a'" in output
    explanation = json.loads(cli("why", result.id, "/flaky", "--json").stdout)
    assert [attempt["status"] for attempt in explanation["tries"]] == [502, 200]
    assert "no crawled page links to it" in cli("why", "/unknown", status=1).stderr


def test_delete_removes_all_of_a_crawl_and_leaves_other_crawls_intact(cli, serve, crawl):
    site = serve({"/": page("/a", text="in both"), "/a": in_turn(page(text="only in the first"), page())})
    first, second = crawl(site), crawl(site)
    refresh(second.id, "rank")
    before = second.pages
    cli("delete", first.id)
    assert second.pages == before
    assert not sql("SELECT 1 FROM texts WHERE text = 'only in the first'")
    assert not sql("SELECT 1 FROM page_links LEFT JOIN urls ON id = url_id WHERE id IS NULL")
    assert "There is no crawl" in cli("status", first.id, status=1).stderr
