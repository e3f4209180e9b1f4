"""Politeness, measured in the site's request log. Only minimum waits are asserted, as a busy machine adds delay."""

import itertools
import statistics
import time

import pytest

from crawlyard.frontier import upkeep
from crawlyard.services import control
from tests.support.crawls import execute
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, in_turn, page, redirect, robots

LOG_LAG = 0.06  # the site's thread may log one request late, which makes the next gap look short


def assert_spaced(site, delay):
    assert min(site.gaps()) >= delay - LOG_LAG
    assert statistics.mean(site.gaps()) >= delay * 0.98


def test_the_delay_holds_across_workers_and_crawls_which_take_turns(cluster, serve, start):
    cluster.start_worker("fetch").ready()
    site = serve(fan(8) | {"/0": redirect("/1"), "/2": in_turn(Reply(status=500), page())})
    crawls = [start(site, delay=0.15, user_agent=[agent]) for agent in "ab"]
    assert [each.wait().status.counts["fetched"] for each in crawls] == [9, 9]
    assert_spaced(site, 0.15)
    agents = [request.headers["User-Agent"] for request in site.requests]
    assert max(len(list(run)) for _, run in itertools.groupby(agents)) <= 5


def test_the_stricter_crawl_sets_the_request_rate(serve, start):
    site = serve(fan(300))
    start(site, delay=0.15).until_fetched(2)
    start(site, delay=0, max_pages=5).wait()
    assert_spaced(site, 0.15)


def test_connections_are_limited_and_used(cluster, serve, crawl):
    cluster.start_worker("fetch").ready()
    site = serve({})
    site.routes |= fan(30, site.slowly(0.1, page()))
    crawl(site, connections=3)
    assert max(request.in_flight for request in site.requests) == 3


def test_crawl_delay_counts_from_the_request_for_robots(serve, start):
    site = serve(fan(4) | {"/robots.txt": robots("User-agent: *\nCrawl-delay: 0.4")})
    start(site).until(lambda status: status.holdups and status.holdups[0].kind == "crawl_delay").wait()
    assert_spaced(site, 0.4)


@pytest.mark.parametrize(
    ("reply", "outcomes"),
    [
        (robots("User-agent: *\nDisallow: /\n\nUser-agent: crawlyard\nDisallow: /0"), {"/": 200, "/0": "robots"}),
        (redirect("/rules"), {"/": 200, "/0": "robots"}),
        (in_turn(Reply(status=500), robots("User-agent: *\nDisallow: /0")), {"/": 200, "/0": "robots"}),
        (robots("#" * 600_000 + "\nUser-agent: *\nDisallow: /"), {"/": 200, "/0": 200}),
        (Reply(status=403), {"/": 200, "/0": 200}),
        (redirect("/robots.txt"), {"/": 200, "/0": 200}),
        (Reply(status=500), {"/": "robots_unreachable"}),
        (lambda _: None, {"/": "robots_unreachable"}),
    ],
)
def test_robots_txt(serve, crawl, reply, outcomes):
    site = serve(fan(1) | {"/robots.txt": reply, "/rules": robots("User-agent: *\nDisallow: /0")})
    assert crawl(site).outcomes == outcomes
    assert {path for path in site.paths if path in ("/", "/0")} == {path for path in outcomes if outcomes[path] == 200}


def test_robots_txt_is_read_again_after_a_day(serve, start):
    site = serve(fan(200) | {"/robots.txt": in_turn(robots(""), robots("User-agent: *\nDisallow: /"))})
    running = start(site, delay=0.1).until_fetched(2)
    execute("UPDATE origins SET fetched_at = now() - interval '1 day' WHERE crawl_id = %s", running.id)
    upkeep.reread_stale_robots(*upkeep.crawls_with_stale_robots())
    assert running.wait().check_books().status.reasons["skipped"]["robots"] > 100


def test_nofollow_and_its_flags(serve, crawl):
    site = serve(
        {
            "/": page("/meta", "/header", text='<a rel="nofollow" href="/marked">x</a>'),
            "/meta": page("/behind-meta", head='<meta name="ROBOTS" content="none">'),
            "/header": Reply(page("/behind-header"), headers={"X-Robots-Tag": "nofollow"}),
            "*": page(),
        }
    )

    def unfollowed(**options):
        return {path for path, outcome in crawl(site, **options).outcomes.items() if outcome == "nofollow"}

    assert unfollowed() == {"/marked", "/behind-meta", "/behind-header"}
    assert unfollowed(follow_nofollow=True) == {"/behind-meta", "/behind-header"}
    assert unfollowed(ignore_robots=True) == {"/marked"}


@pytest.mark.parametrize("seconds", [1, 7])
def test_retry_after_pauses_the_whole_domain(serve, start, seconds):
    site = serve(fan(4) | {"/0": in_turn(Reply(status=429, headers={"Retry-After": seconds}), page())})
    running = start(site, connections=1)
    if seconds > 5:
        running.until(lambda status: status.holdups and status.holdups[0].kind == "paused")
    assert set(running.wait().outcomes.values()) == {200}
    assert site.gaps()[site.paths.index("/0")] >= seconds


def test_a_rate_limiting_domain_is_fully_crawled_without_using_up_retries(serve, crawl):
    served = [0.0]

    def limited(_):
        if time.monotonic() - served[0] < 0.08:
            return Reply(status=429, headers={"Retry-After": "0"})
        served[0] = time.monotonic()
        return page()

    result = crawl(serve(fan(25, limited)), max_retries=0)
    assert set(result.outcomes.values()) == {200}
    assert 0 < result.status.retries < 25


@pytest.mark.parametrize("reply", [lambda _: None, Reply(status=503, headers={"Retry-After": "0"})])
def test_a_dead_domain_is_abandoned_until_a_retry(serve, crawl, reply):
    site = serve(fan(1000, reply))
    result = crawl(site, max_retries=1, backoff=0.01)
    assert len(site.requests) < 60
    assert result.status.reasons["skipped"]["domain_down"] > 900
    site.routes |= fan(1000)
    assert control.retry(result.id) == 1000
    assert set(result.wait().check_books().outcomes.values()) == {200}


def test_a_broken_section_does_not_mark_its_domain_as_down(serve, crawl):
    site = serve(fan(200) | {f"/{number}": Reply(status=500) for number in range(25)})
    assert crawl(site).status.counts == {"queued": 0, "fetched": 176, "failed": 25, "skipped": 0}


def test_hanging_domains_and_a_huge_crawl_do_not_block_a_small_crawl(serve, start, crawl):
    stuck = [serve({}) for _ in range(3)]
    for site in stuck:
        site.routes |= fan(2000, site.hang)
    huge = start(*stuck, timeout=100, connections=60)
    wait_until(lambda: all(len(site.requests) > 20 for site in stuck))
    assert crawl(serve(fan(20))).status.counts["fetched"] == 21
    assert huge.status.counts["fetched"] == 3
