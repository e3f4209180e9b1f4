"""The pure decisions, in tables."""

import pytest

from crawlyard.crawling.http.addresses import domain_of, is_private
from crawlyard.crawling.policy.retries import MAX_RETRY_AFTER, backoff_seconds, retry_after_seconds
from crawlyard.crawling.policy.robots import MAX_CRAWL_DELAY, Robots, page_directives
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.throttle import Throttle
from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.crawling.policy.urls import TRACKING_PARAMETERS, resolve, strip_parameters, without_secrets
from crawlyard.crawling.records import Job, Result


@pytest.mark.parametrize(
    ("reference", "charset", "url"),
    [
        (" \t../c\n ", "utf-8", "http://h/c"),
        ("\\x\\y#z", "utf-8", "http://h/x/y"),
        ("//Bücher.example:80", "utf-8", "http://xn--bcher-kva.example/"),
        ("é?é", "windows-1252", "http://h/a/%C3%A9?%E9"),
        ("http://user:secret@h/", "utf-8", "http://h/"),
        ("javascript:go()", "utf-8", None),
    ],
)
def test_links_resolve_as_in_a_browser(reference, charset, url):
    assert resolve("http://h/a/b", reference, charset) == url


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/?utm_source=a&id=1", "/?id=1"),
        ("/a;jsessionid=1?x", "/a?x"),
        ("/?sid=507f1f77bcf86cd799439011", "/?sid=507f1f77bcf86cd799439011"),
        ("/?utm_zone=31&UTM_Medium=mail", "/?utm_zone=31"),
        ("/?cfid=1", "/?cfid=1"),
        ("/?CFID=1&CFTOKEN=83&id=2", "/?id=2"),
        ("/?", "/?"),
        ("/?gclid=1", "/"),
    ],
)
def test_tracking_parameters_are_dropped(before, after):
    assert strip_parameters("http://h" + before, TRACKING_PARAMETERS) == "http://h" + after


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.b.example.co.uk", "example.co.uk"),
        ("me.github.io", "me.github.io"),
        ("www.shop.xn--55qx5d.cn", "shop.xn--55qx5d.cn"),
        ("127.0.0.2", "127.0.0.2"),
        ("localhost", "localhost"),
    ],
)
def test_domains(host, domain):
    assert domain_of(host) == domain


@pytest.mark.parametrize(("kind", "inside"), [("path", 1), ("host", 2), ("domain", 3), ("any", 4)])
def test_scopes_widen_step_by_step(kind, inside):
    urls = [
        "http://www.example.com/docs/b",
        "https://example.com/docs2",
        "https://blog.example.com/",
        "https://badexample.com/",
    ]
    assert [url for url in urls if url in Scope(kind, ["https://example.com/docs/a"])] == urls[:inside]


def test_private_addresses_in_every_spelling():
    private = [
        "127.0.0.1",
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fe80::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert [address for address in [*private, "93.184.216.34", "2606:4700::1"] if is_private(address)] == private


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("99999999", MAX_RETRY_AFTER),
        ("Thu, 01 Jan 1970 00:00:30 GMT", 30),
        ("soon", None),
        ("-1", None),
        ("²", None),
    ],
)
def test_retry_after(header, seconds):
    assert retry_after_seconds(Result(Job(1, "http://h/"), headers={"retry-after": [header]}), now=0) == seconds


def test_backoff_doubles_with_a_quarter_of_jitter():
    for failures, least in ((1, 5), (2, 10), (3, 20)):
        assert all(least <= backoff_seconds(5, failures) <= 1.25 * least for _ in range(50))


def test_the_throttle_eases_off_and_recovers_but_never_passes_the_limit():
    throttle = Throttle(last_sent=0)
    throttle.note_rate_limit(sent=0, now=0, retry_after=0, backoff=5, delay=0.5, is_retry=False)
    assert throttle.next_send(0.5) == 1
    for seconds, connections in ((0.1, 4), (3, 1), (0.1, 4)):
        for _ in range(10):
            throttle.note_latency(seconds)
            throttle.note_served()
        assert throttle.connections(4) == connections
    assert throttle.next_send(0.5) == 0.5


def test_robots_groups_and_caps():
    assert Robots("User-agent: crawl\nDisallow: /").allows("http://h/a")
    assert not Robots("User-agent: CrawlYard/2\nDisallow: /a$").allows("http://h/a")
    assert Robots("User-agent: *\nCrawl-delay: 1e9").crawl_delay == MAX_CRAWL_DELAY
    assert page_directives(["googlebot: noindex", "crawlyard: nofollow", "max-snippet: 5"]) == [
        "nofollow",
        "max-snippet: 5",
    ]


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "https://example.com/"),
        ("localhost:8000/a", "http://localhost:8000/a"),
        ("<HTTP://Example.com>", "http://example.com/"),
    ],
)
def test_typed_seeds(typed, url):
    assert parse_seed(typed) == url


def test_secrets_in_a_url_are_hidden_for_showing():
    assert without_secrets("http://h/a?page=2&api_key=1&Token=x;b=3") == "http://h/a?page=2&api_key=***&Token=***;b=3"
