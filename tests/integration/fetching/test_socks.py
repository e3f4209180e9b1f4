"""Requests through a SOCKS5 proxy."""

import contextlib
import socket
import threading

import pytest

from crawlyard.crawling.http import connections
from crawlyard.crawling.http.post import post
from crawlyard.crawling.records import ErrorCode
from crawlyard.services.crawl_requests.builder import request_from_arguments
from tests.support.certificates import site_with_chain
from tests.support.site import Reply, page
from tests.support.socks import SocksServer

from .test_http_client import connect, fetch, looked_up, named, tls_for  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def socks():
    with contextlib.ExitStack() as servers:
        yield lambda **options: servers.enter_context(contextlib.closing(SocksServer(**options)))


def test_a_whole_crawl_goes_through_the_proxy(serve, crawl, socks):
    site, proxy = serve({"/": page("/a"), "/a": page()}), socks(login=("me", "p@ss:é"))
    assert crawl(site, proxy=f"socks5://me:p%40ss:%C3%A9@{proxy.address}").outcomes == {"/": 200, "/a": 200}
    assert (site.paths, proxy.carried(site)) == (["/robots.txt", "/", "/a"], True)
    assert not any("Proxy-Authorization" in request.headers for request in site.requests)


def test_socks5h_leaves_every_lookup_to_the_proxy(serve, connect, socks, looked_up):
    site = serve({"*": "hello"})
    proxy = socks(hosts={"shop.test": site.host})
    client, url = (
        connect(env_proxies={"http": f"socks5h://{proxy.address}"}, allow_private=False),
        named(site, "shop.test"),
    )
    assert fetch(client, url + "%7e").body == client.fetch_resource(url, "POST", {}, b"a").body == b"hello"
    assert (proxy.targets, site.paths, looked_up) == (["shop.test"], ["/%7e", "/"], [])


def test_with_socks5h_a_start_url_is_not_looked_up_either(looked_up):
    def allows_private(url):
        return request_from_arguments(
            [url], {"proxy": "socks5h://127.0.0.1:9"}, on_problem=pytest.fail
        ).options.allow_private

    assert [allows_private(f"http://{host}/") for host in ("hidden.example.com", "db.internal", "127.0.0.9")] == [
        False,
        True,
        True,
    ]
    assert looked_up == []


def test_socks5_is_given_the_allowed_addresses_in_turn(serve, connect, socks, monkeypatch):
    site, proxy = serve({"/": "hello"}), socks()
    monkeypatch.setattr(connections, "addresses_of", lambda *_: ("127.4.0.1", "127.4.0.2", site.host))
    monkeypatch.setattr(connections, "is_private", lambda address: address == "127.4.0.1")
    client = connect(proxy=f"socks5://{proxy.address}", allow_private=False)
    assert fetch(client, named(site, "shop.test")).body == b"hello"
    assert proxy.targets == ["127.4.0.2", site.host]


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_private_addresses_are_refused_and_pinned_ones_are_used(serve, connect, socks, scheme):
    site, proxy = serve({"/": "hello"}), socks()
    options = {"proxy": f"{scheme}://{proxy.address}", "resolve": [f"shop.test:{site.host}"]}
    for host in (site.host, "localhost", "app.localhost", "shop.test"):
        assert fetch(connect(**options, allow_private=False), named(site, host)).error is ErrorCode.PRIVATE_ADDRESS
    assert fetch(connect(**options), named(site, "shop.test")).body == b"hello"
    assert proxy.targets == [site.host]


def test_certificates_are_verified(serve, connect, socks):
    context, bundle = tls_for("127.4.1.1")
    site, proxy = serve({"/": "hello"}, host="127.4.1.1", tls=context), socks()
    assert fetch(connect(proxy=f"socks5h://{proxy.address}"), site.url).error is ErrorCode.TLS
    assert fetch(connect(proxy=f"socks5h://{proxy.address}", ca_bundle=bundle), site.url).body == b"hello"
    assert proxy.carried(site)


def test_missing_intermediates_are_downloaded_through_the_proxy(serve, connect, socks):
    (site, authority, root), proxy = site_with_chain(serve, {"/": "hello"}), socks()
    assert fetch(connect(proxy=f"socks5://{proxy.address}", ca_bundle=root), site.url).body == b"hello"
    assert (proxy.carried(site), proxy.carried(authority)) == (True, True)


def test_a_webhook_goes_through_the_proxy_and_the_next_request_does_not(serve, socks):
    hook, other, proxy = serve({"*": Reply(status=204)}), serve({"*": "ok"}), socks()
    assert post(hook.url + "a?b", b"{}", {}, 5, f"socks5h://{proxy.address}").status == 204
    assert post(other.url, b"{}", {}, 5).status == 200
    assert (hook.paths, proxy.targets) == (["/a?b"], [hook.host])


@pytest.mark.parametrize(
    ("login", "host", "cause"),
    [
        ("", "shop.test", "the proxy requires a login"),
        ("me:tulip2@", "shop.test", "the proxy rejected the login"),
        ("me:tulip@", "other.test", "the proxy could not connect to the site (Connection refused)"),
        ("me:tulip@", "abcdefghi." * 13 + "test", "the proxy cannot be sent such a long host name"),
    ],
)
def test_a_refusal_is_explained_without_the_password(serve, connect, socks, login, host, cause):
    site = serve({})
    proxy = socks(hosts={"shop.test": site.host}, login=("me", "tulip"))
    result = fetch(connect(proxy=f"socks5h://{login}{proxy.address}"), named(site, host))
    assert (result.error, result.detail.partition(". ")[0], site.paths) == (ErrorCode.PROXY, cause, [])
    assert "tulip" not in result.detail


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "is not a SOCKS5 proxy"),
        (b"", "within --timeout"),
        # Each byte arrives within the timeout, but the whole reply would outlast pytest's own limit.
        (b"\x05\x00\x05\x00\x00\x03\xff" + b"a" * 257, "within --timeout"),
    ],
    ids=["http", "silent", "slow"],
)
def test_a_broken_proxy_is_never_bypassed(serve, connect, reply, cause):
    site, finished = serve({"/": "hello"}), threading.Event()

    def drip():
        with listener.accept()[0] as peer, contextlib.suppress(OSError):
            peer.sendall(reply[:7])
            for byte in reply[7:]:
                finished.wait(0.95)
                peer.sendall(bytes([byte]))
            finished.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        client = connect(proxy=f"socks5://127.0.0.1:{listener.getsockname()[1]}", timeout=1)
        result = fetch(client, site.url)
        finished.set()
    assert (result.error, cause in result.detail) == (ErrorCode.PROXY, True)
    assert fetch(client, site.url).detail.startswith("the proxy failed (Connection refused)")
    assert not site.requests
