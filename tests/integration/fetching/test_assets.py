"""Checking the assets that a page does not name in its body: preview images, and what its stylesheets load."""

import gzip

import pytest

from crawlyard.crawling.policy.traps import MAX_REDIRECTS
from tests.integration.audit.flawless import findings
from tests.support.crawls import sql
from tests.support.site import Reply, page

IMAGE = Reply(b"GIF89a", content_type="image/gif")
STYLED = "<link rel=stylesheet href=/css/site.css>"


def css(text, **more):
    return Reply(text, content_type="text/css", **more)


def broken_assets(done):
    """Maps each broken asset to the pages that use it, each with the stylesheet that names the asset, if any."""
    query = "SELECT url, linked_from FROM findings f JOIN urls ON id = url_id WHERE f.crawl_id = %s AND check_name = %s"
    findings(done)
    return {
        done.path(row["url"]): {
            f"{each['url']} {each['anchor'] or ''}".replace(done.origin, "").strip() for each in row["linked_from"]
        }
        for row in sql(query, done.id, "broken_asset")
    }


def test_what_a_stylesheet_and_its_imports_load_is_checked(serve, crawl):
    site = serve({
        "/": page(head=STYLED),
        "/css/site.css": css("@import 'more.css'; a { background: url(../lost.png), url(/here.gif) } /* url(/no) */"),
        "/css/more.css": css(gzip.compress(b"@font-face { src: url('a.woff2') }"), headers={"Content-Encoding": "gzip"}),
        "/here.gif": IMAGE,
    })  # fmt: skip
    done = crawl(site, check_assets=True).check_books()
    assert broken_assets(done) == {"/lost.png": {"/ in /css/site.css"}, "/css/a.woff2": {"/ in /css/more.css"}}
    assert (list(done.pages), "/here.gif" in site.paths) == (["/"], True)


def test_a_stylesheet_that_is_also_a_page_is_read_only_when_assets_are_checked(serve, crawl):
    site = serve({"/": page("/css/site.css", head=STYLED), "/css/site.css": css("a { background: url(/lost.png) }")})
    assert crawl(site).outcomes == {"/": 200, "/css/site.css": 200}
    assert "/lost.png" not in site.paths
    assert broken_assets(crawl(site, check_assets=True, max_age=3600)) == {"/lost.png": {"/ in /css/site.css"}}


def test_a_stylesheet_over_the_size_limit_is_read_in_part_and_is_not_broken(serve, crawl):
    site = serve({"/": page(head=STYLED), "/css/site.css": css("a { background: url(/lost.png) }" + " " * 5000)})
    assert list(broken_assets(crawl(site, check_assets=True, max_bytes=1000))) == ["/lost.png"]


def test_endless_imports_end(serve, crawl):
    site = serve({"/": page(head=STYLED), "*": lambda request: css(f"@import '{request.path}x';")})
    crawl(site, check_assets=True)
    assert sum(path.startswith("/css/") for path in site.paths) == MAX_REDIRECTS + 1


@pytest.mark.parametrize("attribute", ["property=og:image", "name=twitter:image"])
def test_a_preview_image_is_checked(serve, crawl, attribute):
    done = crawl(serve({"/": page(head=f"<meta {attribute} content=/card.png>")}), check_assets=True)
    assert broken_assets(done) == {"/card.png": {"/"}}
    assert "image_alt_missing" not in {each["check_name"] for each in findings(done)}
    links = sql("SELECT kind, rel FROM all_links WHERE crawl_id = %s", done.id)
    assert links == [{"kind": "image", "rel": attribute.partition("=")[2]}]
