"""Quirks of real sites and servers, tested with complete crawls."""

import gzip
from collections import Counter

import pytest

from crawlyard.reports.analysis.search import index_and_search
from crawlyard.reports.status import unreadable_sitemaps
from crawlyard.services.crawl_requests.storage import request_of
from crawlyard.services.start import start_crawl
from tests.integration.audit.flawless import findings
from tests.support.crawls import Crawl, sql
from tests.support.site import Reply, in_turn, page, redirect, robots

SCRIPT = {"content_type": "text/javascript"}
TEXT = "<p>Enough text for the page to count as loaded.</p>"


def test_a_guessed_sitemap_is_found_and_only_declared_ones_are_reported_as_unreadable(serve, crawl):
    guessing = serve({"/": page(), "/a": page(), "/wp-sitemap.xml": "<urlset><url><loc>/a</loc></url></urlset>"})
    done = crawl(guessing, sitemaps=True)
    assert (done.outcomes, unreadable_sitemaps(done.id, 9)) == ({"/": 200, "/a": 200}, [])
    naming = serve({"/": page(), "/robots.txt": robots("Sitemap: /gone.xml\nSitemap: /home.xml"), "/home.xml": page()})
    causes = [row["cause"] for row in unreadable_sitemaps(crawl(naming, sitemaps=True).id, 9)]
    assert causes == ["status 404", "it is an HTML page, not a sitemap"]


def test_search_finds_a_word_within_a_japanese_sentence(serve, crawl):
    site = serve({"/": page("/other", text="船では自転車を運ぶ。"), "/other": page(text="車を自分で運転する。")})
    done = crawl(site)
    (hit,) = index_and_search(done.id, "自転車", 10)
    assert (hit.url, "船では«自転車»を運ぶ" in hit.snippet) == (site.url, True)


def test_search_ignores_soft_hyphens_in_the_page_and_in_the_query(serve, crawl):
    done = crawl(serve({"/": page(text="Die Fahr&shy;rad&shy;mitnahme ist frei.")}))
    assert [len(index_and_search(done.id, word, 10)) for word in ("Fahrradmitnahme", "Fahrradmit\xadnahme")] == [1, 1]


def test_an_unchanged_body_renews_the_validators(serve, crawl):
    site = serve({"/": Reply(page(), headers={"ETag": '"one"'})})
    last = crawl(site)
    site.routes["/"].headers["ETag"] = '"two"'
    for _ in range(2):
        last = Crawl(start_crawl(request_of(last.id))).wait()
    assert [each.headers["If-None-Match"] for each in site.requests if each.path == "/"] == [None, '"one"', '"two"']


def test_a_cookie_with_no_domain_stays_on_its_host(serve, crawl):
    site = serve({"*": page()})
    top, sub = (site.origin.replace(site.host, name) for name in ("shop.test", "blog.shop.test"))
    site.routes["/"] = Reply(page("/own", sub + "/other"), headers={"Set-Cookie": "a=1"})
    crawl(top + "/", scope="domain", resolve=[f"shop.test:{site.host}", f"blog.shop.test:{site.host}"])
    sent = {request.path: request.headers["Cookie"] for request in site.requests}
    assert (sent["/own"], sent["/other"]) == ("a=1", None)


def test_a_gzip_transfer_coding_is_decoded(serve, crawl):
    body = gzip.compress(b"<title>Packed</title>")
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: gzip, chunked\r\n\r\n"
    site = serve({"/": lambda _: head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)})
    assert crawl(site).pages["/"]["title"] == "Packed"


def test_a_proxy_that_refuses_is_named(serve, crawl):
    proxy = serve({"*": Reply(status=407)})
    done = crawl(serve({}), proxy=proxy.origin, ignore_robots=True, max_retries=0)
    assert (done.outcomes, "407" in done.pages["/"]["detail"]) == ({"/": "proxy"}, True)


def test_an_external_link_is_not_reported_as_broken_when_the_proxy_fails(serve, crawl):
    site, external = serve({}), serve({})
    proxy = serve({site.url: page(external.url), site.url + "robots.txt": robots(""), "*": Reply(status=407)})
    done = crawl(site, proxy=proxy.origin, check_external=True, max_retries=0)
    assert sql("SELECT verdict FROM checked_urls WHERE crawl_id = %s", done.id) == [{"verdict": "not_checked"}]


def test_a_rendered_page_shows_shadow_roots_late_content_cookies_and_moved_modules(serve, crawl, renderer):
    script = """menu.attachShadow({mode: 'open'}).innerHTML = '<a href=/shadow><slot></slot></a>';
                seen.textContent = document.cookie;
                new IntersectionObserver(([e]) => { if (e.isIntersecting) more.innerHTML = '<a href=/late>x</a>' })
                    .observe(more)"""
    body = "<div id=menu>Fares</div><p id=seen></p><p style='height:3000px'>Tall</p><div id=more>...</div>"
    markup = page(text=f"{TEXT}{body}<script>{script}</script><script type=module src=/lib></script>")
    site = serve({
        "/robots.txt": Reply(status=404, headers={"Set-Cookie": "sid=hidden; HttpOnly"}),
        "/": Reply(markup, headers={"Set-Cookie": "shown=1"}),
        "/lib": redirect("/v2/main.js"),
        "/v2/main.js": Reply("import {name} from './part.js'; document.title = name", **SCRIPT),
        "/v2/part.js": Reply("export const name = 'After'", **SCRIPT),
    })  # fmt: skip
    home = crawl(site, render="always", depth=0).pages["/"]
    assert (home["title"], home["links"]) == ("After", [site.origin + "/shadow", site.origin + "/late"])
    assert "Fares shown=1 Tall" in home["text"]


def test_hash_routes_are_rendered_as_pages(serve, crawl, renderer):
    script = "<script>document.title = location.hash || 'Home'</script>"
    site = serve({"/": page("#/fares", text=TEXT + script)})
    done = crawl(site, render="always", hash_routes=True)
    assert {path: record["title"] for path, record in done.pages.items()} == {"/": "Home", "/#/fares": "#/fares"}
    assert set(site.paths) == {"/robots.txt", "/"}


def test_a_pages_own_requests_obey_the_rules_and_their_wait_is_not_counted(serve, crawl, renderer):
    script = """fetch('/private'); fetch('/logout'); fetch('/item', {method: 'DELETE'});
                Promise.all([1, 2, 3, 4, 5, 6].map(n => fetch('/data/' + n))).then(() => document.title = 'Done')"""
    routes = {"/robots.txt": robots("User-agent: *\nDisallow: /private"), "*": "{}"}
    site = serve(routes | {"/": page(text=f"{TEXT}<script>{script}</script>")})
    home = crawl(site, render="always", cookie=["sid=1"], delay=1, timeout=4).pages["/"]
    assert (home["title"], "robots.txt disallows" in home["detail"]) == ("Done", True)
    assert sorted(site.paths) == ["/", *(f"/data/{number}" for number in range(1, 7)), "/robots.txt"]
    assert min(site.gaps()) > 0.9


def test_status_430_is_a_rate_limit_and_never_a_broken_link(serve, crawl):
    external = serve({"/": Reply(status=430)})
    routes = {"/once": in_turn(Reply(status=430), page()), "/always": Reply(status=430)}
    done = crawl(serve(routes | {"/": page(*routes, external.url)}), check_external=True, max_retries=1)
    assert done.outcomes == {"/": 200, "/once": 200, "/always": "http_error"}
    assert failures_by_check(done) == {"access_blocked": 2}


@pytest.mark.parametrize(
    ("status", "header", "vendor"),
    [(202, "x-amzn-waf-action", "AWS WAF"), (405, "x-amzn-waf-action", "AWS WAF"), (403, "cf-mitigated", "Cloudflare")],
)
def test_a_header_marks_a_bot_challenge_whatever_its_body(serve, crawl, status, header, vendor):
    challenge = Reply("", status, {header: "challenge"})
    external = serve({"/": challenge, "/robots.txt": challenge})
    done = crawl(serve({"/": page("/a", external.url), "/a": challenge}), check_external=True)
    assert (done.outcomes["/a"], vendor in done.pages["/a"]["detail"]) == ("access_blocked", True)
    assert failures_by_check(done) == {"access_blocked": 2}


def failures_by_check(done):
    names = (each["check_name"] for each in findings(done))
    return Counter(name for name in names if name.startswith(("broken", "no_answer", "access")))


@pytest.mark.parametrize(
    ("content_type", "disposition"),
    [
        ("application/octet-stream", 'attachment; filename="notes.TXT"'),
        ("application/force-download", "attachment; filename*=UTF-8''n%C3%B6tes.txt"),
        ("text/html", "attachment; filename=notes.txt"),
    ],
)
def test_a_file_may_be_named_only_in_content_disposition(serve, crawl, content_type, disposition):
    file = Reply("The ferry leaves at nine.", headers={"Content-Disposition": disposition}, content_type=content_type)
    done = crawl(serve({"/": page("/get?id=1"), "/get?id=1": file}), download=["text"])
    query = "SELECT file_kind FROM documents JOIN urls ON id = url_id WHERE crawl_id = %s AND depth = 1"
    assert sql(query, done.id) == [{"file_kind": "text"}]


def test_a_downloaded_file_may_be_larger_than_a_page_unless_a_limit_is_given(serve, crawl):
    body = "x" + " " * 11 * 1024**2
    site = serve({"/": page("/a", "/a.txt"), "/a": body, "/a.txt": Reply(body, content_type="text/plain")})
    assert crawl(site, download=["text"]).outcomes == {"/": 200, "/a": "too_large", "/a.txt": 200}
    assert crawl(site, download=["text"], max_bytes="10MiB").outcomes["/a.txt"] == "too_large"
