"""The bounds on patterns, on a page's parsed size, and on DNS."""

import re
import socket
import threading

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crawlyard.crawling.http import addresses
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.policy.patterns import TimeBudget, UrlPattern
from crawlyard.crawling.policy.urls import strip_parameters
from crawlyard.crawling.records import Fault, Job, ParseOptions, Result

PIECES = [
    *"ab/.|^$*+?(){}[]-,1# ",
    *[
        r"\b",
        r"\B",
        r"\d",
        r"\W",
        r"\s",
        r"\A",
        r"\Z",
        r"\1",
        r"\[",
        r"\x61",
        r"\141",
        r"\N{SOLIDUS}",
        r"(?:",
        r"(?=",
        r"(?!",
        r"(?<=",
        r"(?<!",
        r"(?>",
        r"(?i:",
        r"(?#[)",
        r"(?P<n>",
        r"(?P=n)",
    ],
    *[
        "(a)",
        "(a|b)",
        "{,2}",
        "{2}",
        "{1,}",
        "{,}",
        "{01}",
        "{e}",
        "{e<=1}",
        "[[:alpha:]]",
        "[^a]",
        "[a-b]",
        "[]a]",
        "[a&&b]",
        "[a--b]",
        "(?(1)a|b)",
        "(?=a)",
    ],
]
TEXTS = ["a", "b", "aa", "ab/", "A1", "a{e}", "a{,2}", "a{}", ":]", "a]", "[", "/a-b/", "a#", "&", "http://h/aab?1"]


def search(pattern, url):
    return UrlPattern(pattern).search(url, TimeBudget(1, 0))


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@given(st.sampled_from(["", "(?i)", "(?x)", "(?a)"]), st.lists(st.sampled_from(PIECES), max_size=5))
def test_a_pattern_matches_what_re_matches(flags, pieces):
    try:
        expected = re.compile(flags + "".join(pieces))
    except re.error:
        assume(False)
    for text in TEXTS:
        assert search(expected.pattern, text) == bool(expected.search(text)), text


def test_a_pattern_that_backtracks_gets_an_answer_or_says_that_it_has_none():
    url = "http://h/blog/how-we-made-our-crawler-ten-times-faster-in-one-week.html"
    assert search("/blog/([a-z0-9]+-?)+/$", url) is False
    assert search(r"(?=/)/(a|aa)+\1$", "http://h/" + "a" * 80 + "!") is None


@pytest.mark.parametrize(
    ("name", "query", "is_dropped"),
    [
        ("*a*a*a*a*a*a*a*b", "a" * 5000, False),
        ("*a*a*b", "xAaab=1", True),
        ("a*b*b", "ab", False),
        ("a*b*", "a=b", False),
        ("a**", "a", True),
    ],
    ids=range(5),
)
def test_wildcards_in_a_parameter_name(name, query, is_dropped):
    assert (strip_parameters(f"http://h/?{query}", (name,)) == "http://h/") == is_dropped


def parsed(body, url="http://h/", role="page", **options):
    result = Result(Job(1, url, role), status=200, content_type="text/html", body=body.encode(), max_bytes=10 << 20)
    read(result, ParseOptions(**options))
    return result


def test_a_page_fails_once_its_links_swell():
    base = f'<base href="/{"x" * 7000}/">'
    assert parsed(base + "".join(f"<a href=p{n}>l</a>" for n in range(10_000))).fault is Fault.PARSED_TOO_LARGE
    assert len(parsed(base + "<a href=p>l</a>" * 10_000).document.links.targets) == 1


def test_links_text_and_fields_count_together(monkeypatch):
    monkeypatch.setattr("crawlyard.crawling.parsing.size.MAX_PARSED_CHARACTERS", 0)  # which leaves --max-bytes
    links = f'<base href="/{"x" * 7000}/">' + "".join(f"<a href=p{n}>l</a>" for n in range(600))
    text = "<div>" * 70 + "y" * 100_000
    assert parsed(links + text).document
    assert parsed(text, extract=("all[]=div",)).document
    assert parsed(links + text, extract=("all[]=div",)).fault is Fault.PARSED_TOO_LARGE
    assert parsed(links + "y" * 7_000_000).fault is Fault.PARSED_TOO_LARGE


def test_a_sitemap_fails_once_its_urls_swell():
    body = "<urlset>" + "".join(f"<url><loc>p{n}</loc></url>" for n in range(10_000))
    assert parsed(body, f"http://h/{'x' * 7000}/map.xml", "sitemap").fault is Fault.PARSED_TOO_LARGE
    assert len(parsed(body, "http://h/map.xml", "sitemap").sitemap.pages) == 10_000


@pytest.fixture
def asked(monkeypatch):
    """Replaces the resolver with one that hangs on every name but `quick.test`, and lists the names."""
    names, over = [], threading.Event()

    def getaddrinfo(host, *_, **__):
        names.append(host)
        if host != "quick.test":
            over.wait()
            raise socket.gaierror(socket.EAI_AGAIN, "no answer")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(addresses, "_resolver", addresses._Resolver())
    yield names
    over.set()


@pytest.mark.parametrize("proxy", [None, "http://proxy.test:1"])
def test_a_look_up_ends_with_the_timeout(asked, proxy):
    result = Client(CrawlOptions(timeout=0.1, proxy=proxy), Cookies([])).fetch(Job(1, "http://hangs.test/"))
    assert result.fault is Fault.TIMEOUT
    assert "DNS gave no answer for hangs.test" in result.detail


def test_look_ups_that_hang_are_shared_and_starve_no_other(asked, monkeypatch):
    monkeypatch.setattr(addresses, "LOOK_UP_SECONDS", 0)
    assert not any(addresses.is_private_host(f"{number % 100}.test") for number in range(300))
    assert addresses.addresses_of("quick.test", seconds=30) == addresses.addresses_of("quick.test") == ("127.0.0.1",)
    assert len(asked) == len(set(asked))
