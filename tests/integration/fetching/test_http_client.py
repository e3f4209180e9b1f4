"""The HTTP client against real servers, covering each way it differs from requests, urllib3 and http.client."""

import contextlib
import http.client
import socket
import ssl
import threading
import time

import pytest
import trustme

from crawlyard.crawling.http import addresses
from crawlyard.crawling.http.client import AskAgainError, Client
from crawlyard.crawling.http.cookies import MAX_COOKIES, Cookies
from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.records import ErrorCode, Job
from tests.support.site import Reply, in_turn, page

OK = b"HTTP/1.1 200 OK\r\n"
HTML = b"Content-Type: text/html\r\n"
HELLO = HTML + b"Content-Length: 5\r\n\r\nhello"
CHUNKS = b"\r\n5\r\nhello\r\n0\r\n\r\n"


@pytest.fixture
def connect():
    with contextlib.ExitStack() as clients:

        def start(seed_origins=(), **options):
            checked = CrawlOptions(**{"allow_private": True, "timeout": 5} | options)
            credentials = OriginCredentials(checked, frozenset(seed_origins))
            return clients.enter_context(contextlib.closing(Client(checked, Cookies([]), credentials)))

        yield start


@pytest.fixture
def looked_up(monkeypatch):
    """Replaces the resolver with one that resolves no names, and returns the list of names that were looked up."""
    names, real = [], socket.getaddrinfo

    def getaddrinfo(host, *args, **kwargs):
        if addresses.as_address(host):
            return real(host, *args, **kwargs)
        names.append(host)
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


def fetch(client, url, **more):
    return client.fetch(Job(1, url), **more)


def connections_to(site):
    return len({request.handler.client_address for request in site.requests})


def named(site, host):
    return site.url.replace(site.host, host)


def tls_for(host):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(context)
    return context, authority.cert_pem.bytes().decode()


@pytest.mark.parametrize("opening", [OK + b"X-Drip: ", OK + HTML + b"\r\n"])
def test_the_deadline_covers_the_whole_response(serve, connect, opening):
    def drip(request):
        request.handler.wfile.write(opening)
        for _ in range(200):
            if site.closing.wait(0.02):
                break
            request.handler.wfile.write(b"x")

    site = serve({"/": drip})
    assert fetch(connect(timeout=0.2), site.url).error is ErrorCode.TIMEOUT


def test_the_connected_address_is_checked(serve, connect, looked_up):
    site = serve({"/": page()})
    client = connect(allow_private=False, resolve=[f"shop.test:{site.host}"])
    assert fetch(client, site.url).error is fetch(client, named(site, "shop.test")).error is ErrorCode.PRIVATE_ADDRESS
    assert not site.requests


@pytest.mark.parametrize("status", [b"100 Continue", b"102 Processing", b"103 Early Hints"])
def test_1xx_responses_are_skipped(serve, connect, status):
    site = serve({"/": (b"HTTP/1.1 " + status + b"\r\nLink: </a.css>\r\n\r\n") * 2 + OK + HELLO, "/next": "next"})
    client = connect()
    first = fetch(client, site.url)
    assert (first.status, first.body, first.header("link")) == (200, b"hello", None)
    assert fetch(client, site.url + "next").body == b"next"
    assert connections_to(site) == 1


@pytest.mark.parametrize("target", ["/a?", "/%7e%41", "//a//b", "/x?q=[1]|%zz", "/a;b?%2f"])
def test_the_target_is_sent_byte_for_byte(serve, connect, target):
    site, proxy = serve({}), serve({})
    fetch(connect(), site.origin + target)
    fetch(connect(proxy=proxy.origin), site.origin + target)
    assert (site.paths, proxy.paths) == ([target], [site.origin + target])


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(OK + b"X-Filler: a\r\n" * 500 + HELLO, id="many headers"),
        pytest.param(OK + b"X-Filler: " + b"a" * 100_000 + b"\r\n" + HELLO, id="long header"),
        pytest.param(OK + b"no colon\r\nbad name: 1\r\n\xe9: 1\r\n" + HELLO, id="malformed lines"),
        pytest.param(OK + b"X-Filler: a\rb\r\n" + HELLO, id="bare CR"),
        pytest.param(OK + b"Content-Type : text/html \r\nContent-Length : 5\r\n\r\nhello", id="spaces"),
        pytest.param(OK + b"Content-Type:\r\n text/html\r\nContent-Length:\r\n 5\r\n\r\nhello", id="folded"),
        pytest.param(OK + b"Content-Length: 5\r\n" + HELLO, id="two lengths"),
        pytest.param(OK + HTML + b"Content-Length: 5, 5\r\n\r\nhello", id="list of lengths"),
        pytest.param(OK + HTML + b"Transfer-Encoding: chunked\r\n" + CHUNKS, id="chunked"),
        pytest.param(OK + HTML + b"Transfer-Encoding: identity, chunked\r\n" + CHUNKS, id="list of codings"),
        pytest.param(OK + HELLO.replace(b"html", b"html; charset"), id="charset with no value"),
        pytest.param(b"HTTP/2 200\r\n" + HELLO, id="HTTP/2"),
    ],
)
def test_a_nonstandard_response_is_read(serve, connect, reply):
    result = fetch(connect(), serve({"/": reply}).url)
    assert (result.error, result.body) == (None, b"hello")
    assert result.content_type.partition(";")[0].strip() == "text/html"


def test_http_client_is_not_patched_for_the_whole_process(serve, connect):
    site = serve({"/": OK + b"X-Filler: a\r\n" * 148 + HELLO})  # 150 headers
    assert fetch(connect(), site.url).body == b"hello"
    with contextlib.closing(http.client.HTTPConnection(site.origin.removeprefix("http://"), timeout=5)) as plain:
        plain.request("GET", "/")
        with pytest.raises(http.client.HTTPException, match="got more than 100 headers"):
            plain.getresponse()


def test_a_204_has_no_chunks_to_wait_for(serve, connect):
    site = serve({"/": b"HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n"})
    assert connect().fetch_resource(site.url, "GET", {}, None).body == b""


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        pytest.param(OK + (b"X-Filler: " + b"a" * 5000 + b"\r\n") * 60 + HELLO, ErrorCode.TOO_LARGE, id="headers"),
        pytest.param(Reply("a" * 5000), ErrorCode.TOO_LARGE, id="body with a length"),
        pytest.param(
            OK + HTML + b"Connection: close\r\n\r\n" + b"a" * 5000, ErrorCode.TOO_LARGE, id="body without a length"
        ),
        pytest.param(OK + b"Connection: close\r\n", ErrorCode.CONNECTION, id="truncated headers"),
        pytest.param(b"220 not HTTP\r\n", ErrorCode.CONNECTION, id="not HTTP"),
    ],
)
def test_a_response_that_is_too_large_or_broken_fails(serve, connect, reply, error):
    assert fetch(connect(max_bytes=2000), serve({"/": reply}).url).error is error


def test_a_malformed_location_is_kept(serve, connect):
    result = fetch(connect(), serve({"/": Reply(status=301, headers={"Location": "http://[::"})}).url)
    assert (result.status, result.error, result.header("location")) == (301, None, "http://[::")


def test_the_rate_limit_turn_starts_after_connecting_and_covers_the_write(connect):
    @contextlib.contextmanager
    def turn():
        with listener.accept()[0] as peer:
            with pytest.raises(BlockingIOError):
                peer.recv(100, socket.MSG_DONTWAIT)
            yield 0.0
            peer.settimeout(5)
            assert peer.recv(1000).startswith(b"GET / HTTP/1.1\r\n")
            peer.sendall(OK + HELLO)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(5)
        assert fetch(connect(), f"http://127.0.0.1:{listener.getsockname()[1]}/", turn=turn()).body == b"hello"


def test_waiting_for_the_turn_does_not_use_up_the_deadline(serve, connect, monkeypatch):
    @contextlib.contextmanager
    def turn():
        real = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: real() + 100)
        yield 100.0

    assert fetch(connect(), serve({"/": "hello"}).url, turn=turn()).body == b"hello"


def test_only_a_stale_connection_is_retried_immediately(serve, connect):
    site, client = serve({"/": in_turn("hello", None)}), connect()
    fetch(client, site.url)
    with pytest.raises(AskAgainError):
        fetch(client, site.url, may_be_stale=True)
    assert fetch(client, site.url, may_be_stale=True).error is ErrorCode.CONNECTION


def test_closing_the_client_closes_its_idle_connections(connect):
    client, peers = connect(), []

    @contextlib.contextmanager
    def answer():
        yield 0.0
        peers.append(listener.accept()[0])
        peers[0].recv(1000)
        peers[0].sendall(OK + HELLO)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert fetch(client, f"http://127.0.0.1:{listener.getsockname()[1]}/", turn=answer()).body == b"hello"
    with peers[0] as peer:
        peer.settimeout(5)
        client.close()
        assert peer.recv(1) == b""


def test_cookies_are_renewed_expired_and_limited(serve, connect):
    def setting(*cookies):
        return OK + "".join(f"Set-Cookie: {cookie}\r\n" for cookie in cookies).encode() + HELLO

    many = [f"c{number}=1" for number in range(MAX_COOKIES + 5)]
    replies = setting("id=new", "a=1", "big=" + "x" * 5000), setting("a=; Max-Age=0"), setting(*many)
    site = serve({"/": in_turn(*replies)})
    client = connect([site.origin], cookie=["id=old", "own=1"])
    for _ in replies:
        fetch(client, site.url)
    sent = [set(request.headers["Cookie"].split("; ")) for request in site.requests]
    assert sent == [{"id=old", "own=1"}, {"own=1", "id=new", "a=1"}, {"own=1", "id=new"}]
    assert len(client.cookies.saved()) == MAX_COOKIES


def test_a_script_can_post(serve, connect):
    site = serve({"/": lambda request: Reply(request.body)})
    for body in (b"a=1", b"", None):
        assert connect().fetch_resource(site.url, "POST", {}, body).body == (body or b"")
    assert [request.headers["Content-Length"] for request in site.requests] == ["3", "0", "0"]


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_certificates_are_loaded_once_and_verified(serve, connect, monkeypatch):
    context, bundle = tls_for("127.2.0.2")
    site = serve({"/": "hello"}, host="127.2.0.2", tls=context)
    assert fetch(connect(), site.url).error is ErrorCode.TLS
    assert fetch(connect(insecure=True), site.url).body == b"hello"
    assert fetch(connect(ca_bundle=bundle), site.url).body == b"hello"
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", None)
    assert fetch(connect(ca_bundle=bundle), site.url).body == b"hello"


@pytest.mark.parametrize("speaks_tls", [False, True])
def test_a_proxy_gets_its_password(serve, connect, speaks_tls):
    context, bundle = tls_for("127.2.0.3")
    site, proxy = serve({}), serve({"*": "hello"}, host="127.2.0.3", tls=context if speaks_tls else None)
    client = connect(proxy=proxy.origin.replace("//", "//me:pw@"), ca_bundle=bundle)
    assert fetch(client, site.url).body == b"hello"
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="


def test_https_goes_through_a_proxys_tunnel(serve, connect):
    context, bundle = tls_for("127.2.0.4")
    site, asked = serve({}, host="127.2.0.4"), []

    def tunnel():
        with listener.accept()[0] as peer:
            asked.append(peer.recv(1000).split()[:2])
            peer.sendall(OK + b"\r\n")
            with context.wrap_socket(peer, server_side=True) as secure:
                asked.append(secure.recv(1000).split()[:2])
                secure.sendall(OK + HELLO)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tunnel, daemon=True).start()
        client = connect(proxy=f"127.0.0.1:{listener.getsockname()[1]}", ca_bundle=bundle)
        assert fetch(client, site.url.replace("http", "https") + "%7e").body == b"hello"
    assert asked == [[b"CONNECT", site.origin.removeprefix("http://").encode()], [b"GET", b"/%7e"]]


@pytest.mark.parametrize("pinned", ["shop.test", "SHOP.Test", "shop.test."])
@pytest.mark.parametrize("host", ["shop.test", "shop.test."])
def test_a_pinned_name_is_not_looked_up(serve, connect, looked_up, pinned, host):
    site = serve({"/": "hello"})
    client, url = connect(resolve=[f"{pinned}:{site.host}"]), named(site, host)
    assert fetch(client, url).body == client.fetch_resource(url, "GET", {}, None).body == b"hello"
    assert site.requests[0].headers["Host"] == url.split("/")[2]
    assert not looked_up
    assert fetch(client, named(site, "other.test")).error is ErrorCode.DNS
    assert looked_up == ["other.test"]


def test_pinned_names_are_not_looked_up_when_there_is_a_proxy(serve, connect, looked_up):
    proxy = serve({"*": "hello"})
    pins = [f"proxy.test:{proxy.host}", "shop.test:127.0.0.9"]
    guarded = connect(proxy=named(proxy, "proxy.test"), resolve=pins, allow_private=False)
    assert fetch(guarded, "http://shop.test/").error is ErrorCode.PRIVATE_ADDRESS
    assert fetch(connect(proxy=named(proxy, "proxy.test"), resolve=pins), "http://shop.test/").body == b"hello"
    assert not looked_up
