"""Real workers crawl sites, and the tests check the stored rows."""

from datetime import UTC, datetime

import psycopg
import pytest

from tests.support.crawls import execute, sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, in_turn, page, redirect, robots


def test_a_page_is_stored_with_every_field(serve, crawl):
    home = """<html lang="de"><title> Hello\n world </title><meta name="description" content="About us">
        <meta name="robots" content="noarchive"><link rel="canonical" href="/"><script>var hidden</script>
        <h1>First <em>one</em></h1><h1>Second</h1><p>Some</p><p>words</p>
        <a href="/b#top" rel="Next">Bee</a> <a href="a">Ay</a> <a href="/b">again</a> <a href="http://other.test/">out</a>"""
    site = serve({"/": home, "/a": page(), "/b": page("/")})
    result = crawl(site)
    record = result.pages["/"]
    assert record["timestamp"] <= datetime.now(UTC)
    assert len(record["content_hash"]) == 64
    expected = {
        "host": site.host, "ok": True, "depth": 0, "state": "fetched", "status": 200, "attempts": 1,
        "title": "Hello world", "description": "About us", "h1": "First one", "language": "de", "canonical": site.url,
        "robots": ["noarchive"], "text": "First one Second Some words Bee Ay again out", "word_count": 9,
        "links": [site.url + "b", site.url + "a", "http://other.test/"],
    }  # fmt: skip
    assert {name: record[name] for name in expected} == expected
    links = sql("SELECT anchor, rel, internal FROM links WHERE source_url = %s ORDER BY position", site.url)
    assert [tuple(link.values()) for link in links] == [
        ("Bee", "next", True),
        ("Ay", None, True),
        ("again", None, True),
        ("out", None, False),
    ]
    assert sorted(site.paths) == ["/", "/a", "/b", "/robots.txt"]


def test_postgres_refuses_a_second_row_for_a_url(serve, crawl):
    site = serve({"/": page("/a\\b?\\" + "x" * 6000)})
    result = crawl(site)
    assert len(result.pages) == 2
    with pytest.raises(psycopg.errors.UniqueViolation):
        execute("UPDATE urls SET url = %s WHERE crawl_id = %s AND depth = 1", site.url, result.id)


def test_pages_are_requested_breadth_first_on_one_connection(serve, crawl):
    site = serve({"/": page("/a", "/b"), "/a": page("/a/1"), "/b": page("/b/1"), "*": page()})
    crawl(site, connections=1)
    assert site.paths == ["/robots.txt", "/", "/a", "/b", "/a/1", "/b/1"]
    assert len({request.handler for request in site.requests}) == 1


def test_depth_is_corrected_when_a_shorter_path_is_found(serve, start):
    site = serve({"/": page("/late", "/1"), "/1": page("/2"), "/2": page("/3"), "/3": page("/4"), "*": page()})
    site.routes["/late"] = lambda _: wait_until(lambda: "/4" in running.pages) and page("/hop")
    site.routes["/hop"] = redirect("/3")
    running = start(site, depth=3)
    pages = running.wait().check_books().pages
    assert {path: record["depth"] for path, record in pages.items()} == {
        "/": 0, "/late": 1, "/1": 1, "/2": 2, "/hop": 2, "/3": 2, "/4": 3,
    }  # fmt: skip
    assert pages["/4"]["ok"]


@pytest.mark.parametrize(
    ("options", "skipped"),
    [
        ({"depth": 1}, {"/docs/a/deep": "depth"}),
        ({"exclude": ["shop"]}, {"/shop": "excluded"}),
        ({"include": ["/docs/a"]}, {"/shop": "excluded"}),
        ({"max_pages": 3}, {"/docs/a/deep": "max_pages"}),
        ({"max_pages_per_domain": 3}, {"/docs/a/deep": "max_pages_per_domain"}),
    ],
)
def test_limits_skip_with_their_reason(serve, crawl, options, skipped):
    site = serve({"/docs/": page("a", "/shop"), "/docs/a": page("a/deep"), "*": page()})
    result = crawl(site.url + "docs/", **options)
    assert result.outcomes == dict.fromkeys(["/docs/", "/docs/a", "/shop", "/docs/a/deep"], 200) | skipped
    assert not set(skipped) & set(site.paths)
    assert result.status.stop_reason == next((name for name in options if name.startswith("max")), None)


def test_scope_path_stays_below_the_start_url_and_scope_any_has_no_limit(serve, crawl):
    other = serve({"/": page()})
    site = serve({"/docs/": page("a", "/shop", other.url), "*": page()})
    assert set(crawl(site.url + "docs/", scope="path").pages) == {"/docs/", "/docs/a"}
    assert not other.paths
    assert crawl(site.url + "docs/", scope="any").outcomes[other.url] == 200


def test_only_a_typed_start_url_extends_the_scope_by_redirecting(serve, crawl):
    new = serve({"/": page("/a"), "/a": page()})
    old = serve({"/": redirect(new.url)})
    assert crawl(listed=[old.url]).outcomes == {"/": 301}
    assert crawl(old).outcomes == {"/": 301, new.url: 200, new.url + "a": 200}


def test_temporary_errors_are_retried_and_permanent_ones_are_not(serve, crawl):
    site = serve({"/": page("/flaky", "/missing", "/broken", "/408", "/hangs")})
    site.routes |= {
        "/flaky": in_turn(Reply(status=502), Reply(status=500), page()),
        "/broken": Reply(status=500),
        "/408": in_turn(Reply(status=408), page()),
        "/hangs": site.hang,
    }
    pages = crawl(site, timeout=0.5, max_retries=2, backoff=0.2).pages
    assert {path: (r["state"], r["reason"], r["attempts"]) for path, r in pages.items() if path != "/"} == {
        "/flaky": ("fetched", None, 3),
        "/missing": ("fetched", None, 1),
        "/broken": ("failed", "http_error", 3),
        "/408": ("fetched", None, 2),
        "/hangs": ("failed", "timeout", 3),
    }
    first, second = site.gaps("/broken")
    assert first >= 0.2
    assert second >= 0.4


def test_user_agents_rotate_and_the_default_names_crawlyard(serve, crawl):
    site = serve(fan(5))
    crawl(site)
    assert {request.headers["User-Agent"].split("/")[0] for request in site.requests} == {"crawlyard"}
    site.requests.clear()
    crawl(site, user_agent=["one", "two"])
    assert {request.headers["User-Agent"] for request in site.requests} == {"one", "two"}


def test_the_body_of_a_download_is_not_waited_for(serve, crawl):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/zip\r\nContent-Length: 9000000000\r\n\r\n"
    result = crawl(serve({"/": page("/big.zip"), "/big.zip": lambda _: head, "/robots.txt": robots("")}))
    assert (result.pages["/big.zip"]["ok"], result.pages["/big.zip"]["size"]) == (True, 9_000_000_000)


def test_each_stage_has_its_own_worker_and_queue(celery_setup):
    queues = wait_until(lambda: celery_setup.app.control.inspect(limit=3, timeout=10).active_queues())
    assert {name.split("-")[0]: served[0]["name"] for name, served in queues.items()} == {
        "fetch": "fetch",
        "parse": "parse",
        "store": "store",
    }


def test_anchors_are_stored_as_they_are(serve, crawl):
    anchors = {"/0": ["null", "NULL", "{a,b}", "é ツ", "it's"], "/1": ['say "hi"', "a\\b", "\\N", "bell\x07"]}
    pages = {path: "".join(f'<a href="/">{text}</a>' for text in texts) for path, texts in anchors.items()}
    site = serve({"/": page(*anchors)} | pages)
    crawl(site)
    for path, texts in anchors.items():
        stored = sql("SELECT anchor FROM links WHERE source_url = %s ORDER BY position", site.url + path[1:])
        assert [link["anchor"] for link in stored] == texts
