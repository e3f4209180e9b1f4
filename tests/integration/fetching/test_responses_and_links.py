"""Unusual responses, redirects, sitemaps and links, crawled through the whole pipeline."""

import base64
import contextlib
import gzip
import ssl
import zlib

import brotli
import pytest
import trustme

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.services.control import change_options
from tests.support.crawls import sql
from tests.support.site import Reply, fan, in_turn, page, redirect, robots


def urlset(*urls, tag="url"):
    root = "urlset" if tag == "url" else "sitemapindex"
    entries = "".join(f"<{tag}><loc>{url}</loc></{tag}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def test_the_stored_url_is_sent_byte_for_byte(serve, crawl):
    targets = ["/a", "/a/", "/a?", "/%7e%41", "/a//b", "/x?q=[1]|%zz", "/caf%C3%A9?q=%C3%A9"]
    site = serve({"/": page(*targets[:-1], "/café?q=é", "/a?utm_source=x"), "*": page()})
    assert sorted(crawl(site).pages) == sorted(set(site.paths) - {"/robots.txt"}) == sorted(["/", *targets])


def test_each_redirect_hop_is_a_record(serve, crawl):
    external = serve({})
    site = serve(
        {
            "/": page("/one", "/loop", "/out", "/banned", "/none", "/junk"),
            "/one": redirect("two", 302),
            "/two": redirect("/caf\xe9"),
            "/caf%E9": page(),
            "/loop": redirect("/loop"),
            "/out": redirect(external.url),
            "/banned": redirect("/private"),
            "/none": Reply(status=301),
            "/junk": redirect("http://[::"),
            "/robots.txt": robots("User-agent: *\nDisallow: /private"),
        }
    )
    result = crawl(site)
    moved = dict.fromkeys(["/two", "/loop", "/out", "/banned", "/none", "/junk"], 301)
    assert result.outcomes == {"/": 200, "/one": 302, "/caf%E9": 200, "/private": "robots"} | moved
    assert result.pages["/caf%E9"]["depth"] == 1
    assert not external.requests


def test_a_cookie_wall_is_passed_and_the_cookie_outlives_its_worker(celery_setup, serve, start):
    def require_cookie(request):
        if request.headers["Cookie"] == "seen=1":
            return page("/a")
        return Reply(status=302, headers={"Set-Cookie": "seen=1", "Location": request.path})

    site = serve({"*": require_cookie})
    running = start(site, depth=0).wait()
    celery_setup.worker.restart(force=True)
    change_options(running.id, {"depth": 1})
    assert running.wait().outcomes == {"/": 200, "/a": 200}
    assert site.paths.count("/a") == 1


def test_credentials_are_sent_only_to_start_url_origins_and_are_never_shown(celery_setup, cli, serve):
    other = serve({"*": page()})
    site = serve({"/": page("/moved", other.url), "/moved": redirect(other.url + "landing")})
    secrets = ["--header", "X-Key: sesame1", "--cookie", "id=sesame2", "--auth", "me:sesame3"]
    output = cli("crawl", site.url, "--scope", "any", "--delay", "0", "--json", *secrets)
    sent = site.requests[-1].headers
    assert (sent["X-Key"], sent["Cookie"]) == ("sesame1", "id=sesame2")
    assert base64.b64decode(sent["Authorization"].split()[1]) == b"me:sesame3"
    assert len(other.requests) == 3
    assert not any({"X-Key", "Cookie", "Authorization"} & set(request.headers) for request in other.requests)
    shown = [
        output.stdout,
        output.stderr,
        cli("export").stdout,
        cli("sql", "TABLE crawls").stdout,
        celery_setup.worker.logs(),
    ]
    assert "sesame" not in "".join(shown)


def test_a_proxy_gets_every_request(serve, crawl):
    site, proxy = serve({}), serve({"*": page("/a")})
    assert crawl(site, proxy=proxy.origin).outcomes == {"/": 200, "/a": 200}
    assert proxy.paths == [site.url + "robots.txt", site.url, site.url + "a"]
    assert not site.requests


def test_tls_is_verified(serve, crawl, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.2.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = serve(fan(2), host="127.2.0.1", tls=context)
    assert "--ca-bundle" in crawl(site).pages["/"]["detail"]
    assert crawl(site, ignore_robots=True).outcomes == {"/": "tls"}
    assert not site.requests
    assert crawl(site, ca_bundle=str(tmp_path / "ca.pem"), delay=0.01).status.statuses == {"200": 3}
    assert crawl(site, insecure=True).status.statuses == {"200": 3}


def test_private_addresses_are_refused_unless_allowed(serve, crawl):
    site = serve({"/": page()}, host="127.0.0.1")
    by_name = site.url.replace("127.0.0.1", "localhost")
    for options in ({}, {"ignore_robots": True}):
        assert set(crawl(site, by_name, allow_private=False, **options).outcomes.values()) == {"private_address"}
    assert not site.requests


def test_bodies_are_uncompressed_and_a_bad_one_costs_only_itself(serve, crawl):
    good = page(title="Grüße").encode()
    compressed = {"gzip": gzip.compress(good), "deflate": zlib.compress(good)[2:-4], "br": brotli.compress(good)}
    routes = {f"/{name}": Reply(body, headers={"Content-Encoding": name}) for name, body in compressed.items()}
    routes["/untyped"] = Reply(good, content_type=None)
    routes["/cut-once"] = in_turn(
        b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\nConnection: close\r\n\r\n<html>", Reply(good)
    )
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % len(good)
    routes["/hints"] = lambda _: b"HTTP/1.1 103 Early Hints\r\n\r\n" + head + good
    routes["/surplus"] = lambda _: head + good + head + good.replace(b"Gr", b"XX")
    bad = {
        "/bomb": Reply(gzip.compress(b" " * 50_000_000), headers={"Content-Encoding": "gzip"}),
        "/nested": "<div>" * 100_000,
        "/nul": Reply(b"<title>a\x00b\xed\xa0\x80</title>"),
    }
    result = crawl(serve({"/": page(*routes, *bad, "/" + "x" * 9000)} | routes | bad), connections=1)
    assert {result.pages[path]["title"] for path in routes} == {"Grüße"}
    assert result.pages["/nul"]["title"] == "a\ufffdb\ufffd\ufffd\ufffd"
    assert result.status.reasons["failed"] == {"too_large": 1, "too_deep": 1}
    assert result.status.reasons["skipped"] == {"url_too_long": 1}


@pytest.mark.parametrize(
    "opening", [b"HTTP/1.1 200 OK\r\nX-Drip: ", b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"]
)
def test_a_server_that_sends_a_byte_at_a_time_times_out(serve, crawl, opening):
    def drip(request):
        request.handler.wfile.write(opening)
        while not site.closing.wait(0.05):
            request.handler.wfile.write(b"x")

    site = serve({"/": drip})
    assert crawl(site, timeout=0.5, max_retries=0).outcomes == {"/": "timeout"}


def test_sitemaps_add_pages_and_record_who_lists_them(serve, crawl):
    site = serve({"/": page("/linked"), "*": page()})
    site.routes |= {
        "/robots.txt": robots(f"Sitemap: {site.url}index.xml"),
        "/index.xml": urlset(*(site.url + name for name in ("index.xml", "a.xml.gz", "b.txt")), tag="sitemap"),
        "/a.xml.gz": Reply(gzip.compress(urlset(site.url + "a").encode()), content_type="application/gzip"),
        "/b.txt": Reply(f"\ufeff\n{site.url}b\nhttp://other.test/\n", content_type="text/plain"),
    }
    assert set(crawl(site).pages) == {"/", "/linked"}
    pages = crawl(site, sitemaps=True).pages
    assert {path: r["in_sitemap"] for path, r in pages.items()} == {
        "/": False,
        "/linked": False,
        "/a": True,
        "/b": True,
    }
    assert crawl(site.url + "a.xml.gz").outcomes == {"/a.xml.gz": 200, "/a": 200}


def test_links_of_every_kind_are_recorded_and_only_navigation_is_followed(serve, crawl):
    head = """<link rel=canonical href=/c><link rel=alternate hreflang=de href=/de><link rel=stylesheet href=/s.css>
              <meta http-equiv=refresh content="5; url=/r"><script src=/j.js></script>"""
    body = '<img src=/i.png srcset="/2x.png 2x"><iframe src=/f></iframe><map><area href=/m></map>'
    site = serve({"/": Reply(page(head=head, text=body), headers={"Link": "</2>; rel=next"}), "*": page()})
    result = crawl(site)
    kinds = {
        result.path(r["target_url"]): r["kind"] for r in sql("SELECT * FROM all_links WHERE crawl_id = %s", result.id)
    }
    assert kinds == {
        "/c": "canonical", "/de": "hreflang", "/s.css": "style", "/r": "refresh", "/j.js": "script", "/i.png": "image",
        "/2x.png": "image", "/f": "frame", "/m": "area", "/2": "pagination",
    }  # fmt: skip
    assert set(result.pages) == {"/", "/r", "/f", "/m"}


@pytest.mark.parametrize("text", ["a\rX-Added: 1", "a\nX-Added: 1", "a\r\nX-Added: 1"])
def test_no_header_is_sent_with_a_line_break(serve, text):
    site = serve(fan(0))
    with contextlib.closing(Client(CrawlOptions(allow_private=True), Cookies([]))) as client:
        with pytest.raises(ValueError, match="line break"):
            client.fetch_resource(site.url, "GET", {"X-Given": text}, None)
        assert client.fetch_resource(site.url, "GET", {"X-Given": "a"}, None).status == 200
    assert [request.headers["X-Given"] for request in site.requests] == ["a"]
