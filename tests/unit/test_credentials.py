"""Which origin gets which credentials, which proxy a URL gets, and what is masked."""

from dataclasses import replace

import pytest

from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.http.proxies import Proxies, proxies_in_environment
from crawlyard.crawling.login.cookie_file import cookies_in
from crawlyard.crawling.login.credentials import OriginCredentials, is_sign_in_link
from crawlyard.crawling.login.headers import basic_authorization
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.typed_urls import password_in
from crawlyard.crawling.policy.urls import origin_of, without_secrets
from crawlyard.crawling.records import PageError
from crawlyard.runtime.errors import UsageError


def credentials_for(*seeds, **options):
    return OriginCredentials(CrawlOptions(**options)).with_first_seeds(seeds, [])


@pytest.mark.parametrize(
    ("seed", "target", "is_carried"),
    [
        ("http://shop.test/", "http://www.shop.test/", True),
        ("http://shop.test/", "https://shop.test/", True),
        ("http://shop.test/", "https://www.shop.test/en/", True),
        ("https://www.shop.test/", "https://shop.test/", True),
        ("http://shop.test:8080/", "https://shop.test:8443/", True),
        ("https://shop.test/", "http://shop.test/", False),
        ("https://shop.test/", "http://www.shop.test/", False),
        ("https://shop.test/", "https://shop.test:8443/", False),
        ("http://shop.test/", "https://blog.shop.test/", False),
        ("http://blog.shop.test/", "https://shop.test/", False),
        ("http://shop.test/", "https://www.shop.test.other.test/", False),
    ],
)
@pytest.mark.parametrize("is_in_url", [False, True])
def test_credentials_follow_only_www_and_https_redirects(seed, target, is_carried, is_in_url):
    before = credentials_for(seed, **{"url_passwords": {origin_of(seed): "a:b"}} if is_in_url else {"auth": "a:b"})
    after = before.after_redirect(seed, target)
    assert before.headers_for(origin_of(target)) == {}
    assert after.headers_for(origin_of(target)) == ({"Authorization": "Basic YTpi"} if is_carried else {})
    assert after.are_dropped_by(seed, target) is not is_carried


def test_a_redirect_from_an_origin_without_credentials_gains_none():
    credentials = credentials_for("http://a.test/", "http://b.test/", url_passwords={"http://a.test": "a:b"})
    assert credentials.after_redirect("http://b.test/", "https://a.test/") is credentials
    assert not credentials.are_dropped_by("http://b.test/", "https://c.test/")


A, B, C = (f"http://{name}.test" for name in "abc")


def with_c_added(credentials, password=None):
    passwords = credentials.options.url_passwords | ({C: password} if password else {})
    credentials = replace(credentials, options=credentials.options.model_copy(update={"url_passwords": passwords}))
    return credentials.with_added_seeds([f"{A}/more", f"{C}/"], [], Scope("host", [f"{A}/", f"{B}/"]))


def test_an_added_origin_gets_a_harmless_header_but_no_key():
    added = with_c_added(credentials_for(f"{A}/", header=["Accept-Language: de", "X-Key: 1"]))
    assert (added.headers_for(C), added.are_sent_to(f"{C}/")) == ({"Accept-Language": "de"}, False)


@pytest.mark.parametrize(
    ("options", "added_password", "expected"),
    [
        ({}, None, ["new:1", "new:1", None]),
        ({}, "cy:1", ["new:1", "new:1", "cy:1"]),
        ({"cookie": ["sid=1"]}, "cy:1", ["new:1", "new:1", "cy:1"]),
        ({"url_passwords": {A: "ann:1"}}, "cy:1", ["new:1", None, "cy:1"]),
        ({"url_passwords": {A: "ann:1"}, "header": ["Accept-Language: de"]}, None, ["new:1", None, None]),
        ({"url_passwords": {A: "ann:1"}, "logged_in": ".me"}, None, ["new:1", None, None]),
        ({"url_passwords": {A: "ann:1"}, "auth": "bob:1"}, None, ["ann:1", "new:1", None]),
    ],
)
def test_credentials_that_are_given_later_reach_no_new_origin(options, added_password, expected):
    first = with_c_added(credentials_for(f"{A}/", f"{B}/", **options), added_password)
    changed = first.changed_options({"auth": "new:1", "cookie": ["sid=2"]})
    again = OriginCredentials(changed, other_origins=first.other_origins)
    again = again.with_first_seeds([f"{origin}/" for origin in (A, B, C)], [])
    sent = [again.headers_for(origin).get("Authorization") for origin in (A, B, C)]
    assert sent == [login and basic_authorization(login) for login in expected]
    assert "Cookie" not in again.headers_for(C)


def test_auth_does_not_guess_which_of_two_passwords_to_replace():
    credentials = credentials_for(f"{A}/", f"{B}/", url_passwords={A: "ann:1", B: "bob:1"})
    with pytest.raises(UsageError, match="several passwords"):
        credentials.changed_options({"auth": "ann:2"})


@pytest.mark.parametrize(
    ("lines", "target", "is_lost"),
    [
        (["shop.test FALSE / FALSE 0 sid 1"], "https://app.shop.test/", True),
        (["shop.test FALSE / TRUE 0 sid 1"], "http://shop.test/", True),
        (
            ["#HttpOnly_shop.test FALSE / TRUE 0 sid 1", ".shop.test TRUE / FALSE 0 _ga 1"],
            "https://app.shop.test/",
            True,
        ),
        (
            ["#HttpOnly_.shop.test TRUE / TRUE 0 sid 1", "shop.test FALSE / FALSE 0 csrf 1"],
            "https://app.shop.test/",
            False,
        ),
    ],
)
def test_cookies_that_a_redirect_leaves_behind(lines, target, is_lost):
    cookies = Cookies([])
    cookies.add(cookies_in("\n".join(lines).replace(" ", "\t")))
    assert cookies.are_lost_between("https://shop.test/", target) is is_lost


def test_only_a_proxy_variable_with_a_password_needs_a_key():
    names = [CrawlOptions(env_proxies={"http": proxy}).secret_names for proxy in ("p:1", "ann:tulip@p:1")]
    assert names == [[], ["env_proxies"]]


def test_stored_options_are_not_validated_again():
    stored = CrawlOptions.from_stored({"exclude": ["("], "rules": "/no/such/file.toml"})
    assert stored.changed({"depth": "2"}).model_dump(include={"exclude", "depth"}) == {"exclude": ("(",), "depth": 2}


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("http://ann:p%40ss%2F%25@h/", "ann:p@ss/%"),
        ("<https://ann:a@b@h/x>", "ann:a@b"),
        ("http://token@h/", "token:"),
        ("http://h/@ann", None),
        ("h.test/?to=a:b@c", None),
    ],
)
def test_the_password_in_a_seed(text, password):
    assert password_in(text) == password


@pytest.mark.parametrize(
    ("target", "when_typed", "when_listed"),
    [
        ("/enter?token=abc", True, True),
        ("/?login_token=abc&next=/", True, True),
        ("/m/81b2c7d94e", True, False),
        ("/enter?t=3f2504e0-4f89-11d3-9a0c-0305e82c3301", True, False),
        ("/enter?code=482913", True, True),
        ("/", False, False),
        ("/list?key=price&code=DE", False, False),
        ("/blog/windows-11-review-2024?page=2", False, False),
        ("/items?page_token=abc", False, False),
        ("/plugins.php?_wpnonce=9f2c41d0aa", False, False),
    ],
)
def test_sign_in_links(target, when_typed, when_listed):
    found = [is_sign_in_link("http://h" + target, CrawlOptions(), is_typed=is_typed) for is_typed in (True, False)]
    assert found == [when_typed, when_listed]


@pytest.fixture
def proxy_for(monkeypatch):
    def choose(url, variables, **options):
        monkeypatch.setattr("os.environ", variables)
        captured = proxies_in_environment()
        monkeypatch.setattr("os.environ", {})
        return Proxies(CrawlOptions(env_proxies=captured, **options)).for_url(url)

    return choose


@pytest.mark.parametrize(
    ("url", "variables", "expected"),
    [
        ("http://a.test/", {"http_proxy": "p:1", "https_proxy": "http://q:1"}, "http://p:1"),
        ("https://a.test/", {"http_proxy": "p:1", "HTTPS_PROXY": "http://q:1"}, "http://q:1"),
        ("https://a.test/", {"http_proxy": "p:1"}, None),
        ("https://a.test/", {"all_proxy": "p:1"}, "http://p:1"),
        ("http://a.test/", {"http_proxy": "p:1", "all_proxy": "socks5://q:1"}, "http://p:1"),
        ("https://a.test/", {"ALL_PROXY": "SOCKS5H://q:1"}, "socks5h://q:1"),
        ("http://a.test/", {"http_proxy": "", "HTTP_PROXY": "p:1"}, None),
    ],
)
def test_the_proxy_variables(proxy_for, url, variables, expected):
    assert proxy_for(url, variables) == expected


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("shop.test:81", "other.test, shop.test", True),
        ("www.shop.test", ".SHOP.test", True),
        ("myshop.test", "shop.test", False),
        ("shop.test", "*", True),
        ("10.1.2.3", "localhost,10.0.0.0/8", True),
        ("10.1.2.3", "1.2.3", False),
        ("[::1]:81", "::1", True),
    ],
)
def test_no_proxy(proxy_for, host, no_proxy, is_direct):
    assert (proxy_for(f"http://{host}/", {"http_proxy": "p:1", "no_proxy": no_proxy}) is None) is is_direct


def test_flags_override_the_proxy_variables(proxy_for):
    variables = {"http_proxy": "p:1", "no_proxy": "b.test"}
    assert proxy_for("http://b.test/", variables, proxy="q:1") == "http://q:1"
    assert proxy_for("http://a.test/", variables, resolve=["a.test:127.0.0.9"]) is None


def test_a_proxy_that_cannot_be_used_is_never_bypassed(proxy_for):
    with pytest.raises(PageError, match="all_proxy is not valid"):
        proxy_for("http://a.test/", {"all_proxy": "socks4://p:1"})


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("http://h/a?access_token=s3&page=2", "http://h/a?access_token=***&page=2"),
        ("the link to http://h/?_wpnonce=s3 in the footer", "the link to http://h/?_wpnonce=*** in the footer"),
        ("http://h/?X-Amz-Credential=s3&X-Amz-Signature=s3", "http://h/?X-Amz-Credential=***&X-Amz-Signature=***"),
        ("http://h/#id_token=s3", "http://h/#id_token=***"),
        ("http://h/login?next=%2Fa%3Fapi_key%3Ds3&b=1", "http://h/login?next=%2Fa%3Fapi_key%3D***&b=1"),
        ("http://h/cb?code=0123456789abcdef", "http://h/cb?code=***"),
        ("ftp://ann:s3@h/", "ftp://ann:***@h/"),
        ("http://h:81/@ann?code=DE&keyword=tea&author=bo", "http://h:81/@ann?code=DE&keyword=tea&author=bo"),
    ],
)
def test_masking(text, masked):
    assert without_secrets(text) == masked
