"""Reading cookies.txt."""

import pytest

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.login.cookie_file import cookies_in, for_domains, read_cookie_file
from crawlyard.crawling.policy.urls import host_of
from crawlyard.runtime.errors import UsageError

GOOD = "shop.test\tFALSE\t/\tFALSE\t0\tsid\t1"
ODD = [
    "{}",
    "{}\tTRUE\t/",
    "{}\tTRUE\t/\tFALSE\tnever\tn\tv",
    "{}\tTRUE\t/\tFALSE\t0\tn\ta\tb",
    "{}\tTRUE\t/\tFALSE\t0\tn\t\0",
]


@pytest.fixture
def sent(tmp_path):
    """Returns the cookies that a file with this text gives to a URL."""

    def read(text, url="http://shop.test/"):
        (tmp_path / "cookies.txt").write_text(text)
        lines = read_cookie_file(read_cookie_file(str(tmp_path / "cookies.txt")))  # as when options are checked twice
        cookies = Cookies([])
        cookies.add(cookies_in(for_domains(lines, {domain_of(host_of(url))})))
        return cookies.sent_to(url, http_only=False)

    return read


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("shop.test:8080", "http://shop.test:8080/"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1:8000", "http://127.0.0.1:8000/"),
        ("::1", "http://[::1]:8000/"),
        ("Bücher.test", "http://xn--bcher-kva.test/"),
        (".shop.test", "http://www.shop.test/"),
    ],
)
def test_the_ways_to_write_a_host(sent, host, url):
    assert sent(GOOD.replace("shop.test", host), url) == {"sid": "1"}


def test_a_trailing_tab_is_ignored(sent):
    assert sent(GOOD + "\t") == {"sid": "1"}


def test_a_cookie_of_one_host_stays_there(sent):
    assert sent(GOOD, "http://www.shop.test/") == {}


def test_fields_may_be_separated_by_spaces(sent):
    assert sent("shop.test    FALSE   /   FALSE  4102444800.6  sid a b\nshop.test FALSE / FALSE 0 empty") == {
        "sid": "a b",
        "empty": "",
    }


@pytest.mark.parametrize("value", ["a\u00a0b", "a\u2028b", "語"])
def test_a_value_is_sent_as_its_bytes(sent, value):
    assert sent(GOOD + value)["sid"].encode("latin-1") == f"1{value}".encode()


@pytest.mark.parametrize("line", ODD)
def test_an_odd_line_matters_only_if_it_is_for_this_site(sent, line):
    assert sent(f"{line.format('other.test')}\n{line.format('[')}\n{GOOD}") == {"sid": "1"}
    with pytest.raises(UsageError, match=r"A line for www\.shop\.test"):
        sent(f"{line.format('www.shop.test')}\n{GOOD}")


@pytest.mark.parametrize("text", ["", "# Netscape HTTP Cookie File", '[{"name": "sid"}]', "a b c d 5 f g"])
def test_a_file_of_another_kind_is_refused(sent, text):
    with pytest.raises(ValueError, match="Netscape format"):
        sent(text)
