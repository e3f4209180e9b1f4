"""Connecting to servers that browsers can reach despite a dead address or an incomplete certificate chain."""

import contextlib
import socket

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from crawlyard.crawling.http import connections
from crawlyard.crawling.http.racing import alternate_families, connect_to_any
from crawlyard.crawling.http.traits import Trait
from crawlyard.crawling.records import ErrorCode
from tests.support.certificates import sign, site_with_chain
from tests.support.site import Reply, redirect

from .test_http_client import connect, fetch  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def silence():
    """Returns a function that makes an address ignore connections, by filling a listener's backlog."""
    with contextlib.ExitStack() as sockets:

        def start(address, port):
            listener = sockets.enter_context(socket.create_server((address, port), backlog=0))
            sockets.enter_context(socket.create_connection(listener.getsockname()))
            return listener.getsockname()[1]

        yield start


def test_addresses_that_never_respond_do_not_use_up_the_timeout(serve, connect, silence, monkeypatch):
    site, dead = serve({"/": "hello"}), [f"127.3.0.{number}" for number in range(1, 4)]
    port = int(site.origin.rpartition(":")[2])
    for address in dead:
        silence(address, port)
    monkeypatch.setattr(connections, "addresses_of", lambda *_: (*dead, "127.3.0.9", site.host))
    # Waiting for each address in turn would outlast pytest's own limit.
    assert fetch(connect(timeout=3600), f"http://shop.test:{port}/").body == b"hello"


def test_if_no_address_works_the_error_says_why(silence):
    port = silence("127.3.1.1", 0)
    with pytest.raises(TimeoutError):
        connect_to_any(["127.3.1.2", "127.3.1.1"], port, 0.3)
    with pytest.raises(ConnectionRefusedError):
        connect_to_any(["127.3.1.2", "127.3.1.3"], port, 30)


def test_the_other_address_family_is_tried_second():
    assert alternate_families(["a::1", "a::2", "a::3", "1.0.0.1"]) == ["a::1", "1.0.0.1", "a::2", "a::3"]


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"encode": lambda each: each.public_bytes(Encoding.PEM)},
        {"encode": lambda each: pkcs7.serialize_certificates([each], Encoding.DER)},
        {"intermediates": 2},
        {"intermediates": 2, "sent": 1},
    ],
)
def test_missing_intermediates_are_downloaded_once_and_anonymously(serve, connect, shape):
    site, authority, root = site_with_chain(serve, {"/": Reply("hello", headers={"Connection": "close"})}, **shape)
    client = connect([site.origin], ca_bundle=root, auth="me:secret", cookie=["sid=1"])
    for result in (fetch(client, site.url), fetch(client, site.url), fetch(connect(ca_bundle=root), site.url)):
        assert (result.body, result.traits) == (b"hello", Trait.INCOMPLETE_CHAIN)
    assert len(authority.requests) == shape.get("intermediates", 1) - shape.get("sent", 0)
    assert not any({"Authorization", "Cookie"} & set(request.headers) for request in authority.requests)


def test_an_issuer_may_be_behind_a_redirect(serve, connect):
    site, authority, root = site_with_chain(serve, {"/": "hello"})
    authority.routes |= {"/moved": authority.routes["/1"], "/1": redirect("/moved")}
    assert fetch(connect(ca_bundle=root), site.url).body == b"hello"


def test_a_downloaded_root_is_not_trusted(serve, connect):
    site, authority, _ = site_with_chain(serve, {"/": "hello"})
    assert fetch(connect(ca_bundle=sign("Root").pem), site.url).error is ErrorCode.TLS
    assert (authority.paths, site.paths) == (["/1", "/0"], [])


@pytest.mark.parametrize("reply", [Reply(status=404), Reply("not a certificate"), lambda _: None])
def test_an_issuer_that_cannot_be_downloaded_leaves_the_certificate_error(serve, connect, reply):
    site, authority, root = site_with_chain(serve, {"/": "hello"})
    authority.routes["/1"] = reply
    result = fetch(connect(ca_bundle=root), site.url)
    assert (result.error, "intermediate certificate" in result.detail) == (ErrorCode.TLS, True)


def test_an_issuer_at_a_private_address_is_not_requested(serve, connect, monkeypatch):
    site, authority, root = site_with_chain(serve, {"/": "hello"})
    monkeypatch.setattr(connections, "is_private", lambda address: address != site.host)
    assert fetch(connect(ca_bundle=root, allow_private=False), site.url).error is ErrorCode.TLS
    assert not authority.requests
