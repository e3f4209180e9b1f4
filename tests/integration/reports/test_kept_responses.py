"""The view `kept_responses`, and `CrawlHandle.html`."""

import pytest

from crawlyard.api import CrawlyardError, NotFoundError
from crawlyard.crawling.http.compression import unpacked
from tests.support.crawls import sql
from tests.support.site import Reply, page, redirect, robots


def test_the_view_has_the_headers_and_the_compressed_body(serve, crawl):
    home = Reply(page("/gone"), headers={"Set-Cookie": "sid=heather", "X-Cache": "HIT"})
    result = crawl(serve({"/": home}), keep_bodies=True)
    found, gone = sql("SELECT * FROM kept_responses WHERE crawl_id = %s ORDER BY page_id", result.id)
    assert (unpacked(found["body"]).decode(), found["rendered_body"], found["withheld"]) == (home.body, None, False)
    assert ["X-Cache", "HIT"] in found["headers"]
    assert "heather" not in str(found["headers"])
    assert (gone["status"], gone["body"]) == (404, None)


def test_html_is_decoded_as_the_parser_decodes_it_and_survives_a_recrawl(serve, crawl, yard):
    declared, plain = page(title="Привет", head="<meta charset=koi8-r>"), page(title="Café €")
    encoded = {
        "/meta": (declared, Reply(declared.encode("koi8-r"), content_type="text/html")),
        "/header": (plain, Reply(plain.encode("cp1252"), content_type="text/html; charset=iso-8859-1")),
        "/bom": (plain, Reply(plain.encode("utf-16"), content_type="text/html; charset=utf-8")),
        "/untyped": (plain, Reply(plain, content_type=None)),
    }
    site = serve({"/": page(*encoded), "/empty": Reply("")} | {path: reply for path, (_, reply) in encoded.items()})
    first = yard.find(crawl(site, site.url + "empty", keep_bodies=True).id)
    second = first.recrawl()
    second.wait()
    first.delete()
    for path, (html, _) in encoded.items():
        assert second.html(path) == second.html(site.origin + path, original=True) == html
        assert f"<title>{second.show(path).page.title}</title>" in html
    assert second.html("/empty") == ""


def test_a_url_without_html_gets_the_reason(serve, crawl, yard):
    causes = {
        "/old": "it redirects to http",
        "/gone": "it returned 404",
        "/notes.txt": "its content type is text/plain",
        "/logo.png": "its content type is image/png",
        "/private": "the URL was not requested",
        "/broken": "the URL failed",
    }
    site = serve({
        "/": page(*causes),
        "/old": redirect("/"),
        "/notes.txt": Reply("Notes", content_type="text/plain"),
        "/logo.png": Reply(b"\x89PNG", content_type="image/png"),
        "/broken": Reply(status=500),
        "/robots.txt": robots("User-agent: *\nDisallow: /private"),
    })  # fmt: skip
    kept = yard.find(crawl(site, keep_bodies=True, download=["text"], max_retries=0).id)
    for path, cause in (causes | {"/unknown": "has not seen"}).items():
        with pytest.raises(NotFoundError, match=cause):
            kept.html(path)
    with pytest.raises(CrawlyardError, match="ran without --keep-bodies"):
        yard.find(crawl(site, max_retries=0).id).html("/")


def test_a_rendered_page_has_both_versions(serve, renderer, crawl, yard):
    html = page(head="<meta charset=windows-1252>", text="<script>document.write('<h1>Caf' + 'é</h1>')</script>")
    site = serve({"/": Reply(html.encode("cp1252"), content_type="text/html")})
    rendered = yard.find(crawl(site, keep_bodies=True, render="always").id)
    assert "<h1>Café</h1>" in rendered.html("/")
    assert rendered.html("/", original=True) == html
