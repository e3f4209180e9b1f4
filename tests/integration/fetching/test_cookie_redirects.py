"""Sites that send a first visit through other URLs to set a cookie."""

import json

from crawlyard.crawling.policy.retries import MAX_COOKIE_REDIRECTS
from tests.integration.audit.flawless import findings
from tests.support.crawls import sql
from tests.support.site import Reply, page, redirect


def behind(gate, content):
    return lambda request: content if request.headers["Cookie"] else redirect(gate, 302)


def sets_cookie(location):
    return Reply(status=302, headers={"Location": location, "Set-Cookie": "visit=1; Path=/"})


def loops(done):
    return [each["url"] for each in findings(done) if each["check_name"] == "redirect_loop"]


def test_the_first_url_is_requested_again_with_the_cookie(serve, crawl):
    site = serve({"/": behind("/hop", page("/a")), "/hop": redirect("/set"), "/set": sets_cookie("/"), "/a": page()})
    done = crawl(site, keep_bodies=True).check_books()
    assert site.paths == ["/robots.txt", "/", "/hop", "/set", "/", "/a"]
    assert done.outcomes == {"/": 200, "/hop": 301, "/set": 302, "/a": 200}
    assert (done.status.health, done.pages["/"]["redirect_to"], loops(done)) == ("ok", None, [])
    tries = sql(
        "SELECT t.status, t.reason FROM tries t JOIN urls ON id = url_id WHERE crawl_id = %s ORDER BY attempt", done.id
    )
    assert tries == [{"status": 302, "reason": "cookie_redirect"}, {"status": 200, "reason": None}]


def test_every_url_that_was_sent_on_the_same_trip_is_requested_again(serve, crawl):
    site = serve({"/set": sets_cookie("/a"), "*": behind("/set", page())})
    done = crawl(listed=[site.url + name for name in "abc"], list_mode=True).check_books()
    assert done.outcomes == {"/a": 200, "/b": 200, "/c": 200, "/set": 302}


def test_an_external_link_may_go_through_another_domain(serve, crawl):
    journal, accounts = serve({}), serve({})
    journal.routes["/"] = lambda request: page() if request.headers["Cookie"] else sets_cookie(accounts.url)
    accounts.routes["/"] = redirect(journal.url, 302)
    done = crawl(serve({"/": page(journal.url)}), check_external=True).check_books()
    assert sql("SELECT status FROM checked_urls WHERE crawl_id = %s AND url = %s", done.id, journal.url) == [
        {"status": 200}
    ]


def test_a_real_loop_ends_and_is_reported(serve, crawl):
    site = serve({"/": page("/a"), "/a": sets_cookie("/b"), "/b": sets_cookie("/a")})
    done = crawl(site).check_books()
    assert (loops(done), site.paths.count("/a")) == ([site.url + "a"], MAX_COOKIE_REDIRECTS)


def test_a_loop_without_cookies_is_requested_once(serve, crawl):
    site = serve({"/": page("/a"), "/a": redirect("/b"), "/b": redirect("/a")})
    assert (loops(crawl(site)), site.paths.count("/a")) == ([site.url + "a"], 1)


def test_a_stream_has_only_the_final_response(serve, cli, tmp_path):
    site = serve({"/": behind("/set", page()), "/set": sets_cookie("/")})
    cli("crawl", site.url, "--delay", "0", "--stream", "pages.jsonl")
    rows = map(json.loads, (tmp_path / "pages.jsonl").read_text().splitlines())
    assert [(row["url"], row["status"]) for row in rows] == [(site.url, 200), (site.url + "set", 302)]


def test_the_cache_does_not_replace_the_request_that_sets_the_cookie(serve, crawl):
    site = serve({"/": page("/a"), "/set": sets_cookie("/a"), "/a": behind("/set", page())})
    crawl(site.url + "a")
    site.routes |= {"/set": sets_cookie("/b"), "/b": behind("/set", page())}
    assert crawl(site.url + "b", max_age=3600).outcomes["/b"] == 200
