"""Which proxy URLs are accepted, and how they are read."""

import pytest

from crawlyard.crawling.http.addresses import is_local_name
from crawlyard.crawling.http.proxy_urls import SocksProxy, parse_socks
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.runtime.errors import UsageError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("socks5://p.test", SocksProxy("p.test", 1080, "", "", False)),
        ("SOCKS5H://P.test:80/", SocksProxy("p.test", 80, "", "", True)),
        ("socks5://a%40b:c%2F:d@[::1]:9050", SocksProxy("[::1]", 9050, "a@b", "c/:d", False)),
    ],
)
def test_a_socks_url_is_read(text, expected):
    assert parse_socks(CrawlOptions(proxy=text).proxy) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("socks4://me:tulip@p.test", "http, https, socks5 or socks5h"),
        ("ftp://me:tulip@p.test", "http, https, socks5 or socks5h"),
        ("socks5://", "must have the form"),
        ("socks5://me:tulip", "must have the form"),
        ("socks5://me:12/tulip@p.test", "must have the form"),
        ("socks5://tulip@p.test", "both a user name and a password"),
        (f"socks5://me:{'tulip' * 26}@p.test", "at most 127 bytes"),
    ],
)
def test_a_mistake_is_explained_without_the_password(text, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        CrawlOptions.checked({"proxy": text})
    assert "tulip" not in str(raised.value)


def test_local_names_are_recognized_without_dns():
    assert all(map(is_local_name, ["localhost", "wiki", "LOCALHOST.", "a.localhost", "db.internal", "nas.local"]))
    assert not any(map(is_local_name, ["example.com", "local.example.com", "internal.test", "abc.onion"]))
