"""Resolving, normalising and displaying URLs."""

from types import SimpleNamespace

import pytest
from hypothesis import given

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.traps import Lineage, LinkSource
from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.crawling.policy.urls import TRACKING_PARAMETERS, normalise, resolve, strip_parameters, without_secrets
from tests.support.strategies import texts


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


@pytest.mark.parametrize(("query", "is_suspect"), [("id=", False), ("session=", True)])
def test_a_commit_hash_is_not_a_session_id(query, is_suspect):
    source = LinkSource("http://h/log/", Lineage(), [], SimpleNamespace(is_repeat=True))
    assert bool(source.lineage_of(f"http://h/commit/?{query}{'a1' * 20}").trap_pattern) is is_suspect


@given(texts)
def test_normalising_twice_changes_nothing(reference):
    if url := resolve("http://h/a/b?c", reference):
        assert normalise(url) == url
        stripped = strip_parameters(url, TRACKING_PARAMETERS)
        assert strip_parameters(normalise(stripped), TRACKING_PARAMETERS) == stripped
