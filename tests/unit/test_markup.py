"""Markup, sitemaps and robots.txt as real sites write them."""

from types import SimpleNamespace

import pytest

from crawlyard.crawling.parsing import html
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.parsing.sitemaps import read_sitemap
from crawlyard.crawling.parsing.text import count_words
from crawlyard.crawling.policy.robots import Robots
from crawlyard.crawling.policy.traps import Lineage, LinkSource
from crawlyard.crawling.records import Job, ParseOptions, Result


def parsed(markup, **options):
    result = Result(Job(1, "http://h/"), status=200, content_type="text/html; charset=utf-8", body=markup.encode())
    read(result, ParseOptions(**options))
    return result


def links_of(markup, **options):
    links = parsed(markup, **options).document.links
    return [
        f"{kind} {target.removeprefix('http://h/')}" for kind, target in zip(links.kinds, links.targets, strict=True)
    ]


@pytest.mark.parametrize(
    ("markup", "links"),
    [
        ('<svg><a xlink:href="/a"><image xlink:href="p.png"/></a><use href="#dot"/></svg>', ["a a", "i p.png"]),
        ('<svg><use href="icons.svg#dot"/></svg>', ["i icons.svg"]),
        ('<img src="data:," data-src=a.jpg data-srcset="b.jpg 2x" data-lazy=true>', ["i a.jpg", "i b.jpg"]),
        ('<img srcset="data:image/gif;base64,R0lG//AA7" data-lazy-src=a.png>', ["i a.png"]),
        (
            '<picture><source srcset="data:image/svg+xml,%3Csvg%3E" data-srcset="a.webp, b.webp 2x">',
            ["i a.webp", "i b.webp"],
        ),
        ("<object data=a.svg><embed src=fallback.svg></object>", ["v a.svg"]),
        ('<div data-bg=a.jpg></div><p data-bg="#fff" style="background:URL( b.png )">', ["i a.jpg", "i b.png"]),
        (
            "<style>@import 'a.css'; /* url(old.png) */ p{content:'url(no)';src:url(\"f.woff2\")}</style>",
            ["s a.css", "v f.woff2"],
        ),
    ],
)
def test_links_in_svg_lazy_loaders_and_css(markup, links):
    assert links_of(markup) == links


def test_hash_routes_are_pages_only_on_request():
    markup = '<a href="#/fares">a</a><a href="#!map">b</a><a href="#top">c</a><a href="#/">d</a>'
    assert links_of(markup) == ["a "] * 4
    assert links_of(markup, hash_routes=True) == ["a #/fares", "a #!map", "a ", "a "]


@pytest.mark.parametrize(
    "wall",
    [
        "<iframe src='/_Incapsula_Resource?y=2'></iframe>",
        "<title>Just a moment...</title><script>window._cf_chl_opt = {}</script>",
        "<script src='https://ct.captcha-delivery.com/c.js'></script>",
        '<div id="px-captcha"></div>',
    ],
)
def test_a_bot_wall_is_not_the_page_but_an_article_about_it_is(wall):
    assert parsed(wall).fault == "access_blocked"
    assert parsed(wall + "<p>" + "word " * 200).fault is None


def test_a_field_that_cannot_be_read_is_named_and_the_page_stays(monkeypatch):
    monkeypatch.setattr(html, "read_json_ld", lambda _: 1 / 0)
    result = parsed("<title>Kept</title><a href=/a>a</a>")
    assert (result.document.title, result.document.links.kinds) == ("Kept", "a")
    assert result.detail == "could not read JSON-LD (ZeroDivisionError)"


@pytest.mark.parametrize(
    ("text", "words"), [("déjà vu", 2), ("배는 아침에 떠난다", 3), ("我们今天坐船", 4), ("Python で書く", 3)]
)
def test_words_are_counted_with_or_without_spaces(text, words):
    assert count_words(text) == words


@pytest.mark.parametrize(("query", "is_suspect"), [("id=", False), ("session=", True)])
def test_a_commit_hash_is_no_session_id(query, is_suspect):
    source = LinkSource("http://h/log/", Lineage(), [], SimpleNamespace(is_repeat=True))
    assert bool(source.lineage_of(f"http://h/commit/?{query}{'a1' * 20}").suspicion) is is_suspect


@pytest.mark.parametrize(
    "xml",
    [
        "<rss><channel><link>http://h/</link><image><url>http://h/i.png</url></image><item><link>/a</link></item></channel></rss>",
        "<rss><channel><item><guid>http://h/a</guid></item><item><guid isPermaLink='false'>http://h/7</guid></item></channel></rss>",
        "<rdf:RDF><image><url>http://h/i.png</url></image><item><link>http://h/a</link></item></rdf:RDF>",
        "<feed><link href='/'/><entry><link rel='edit' href='/e'/><link href='/a'/><id>http://h/7</id></entry></feed>",
        "<urlset><url><loc><url><![CDATA[http://h/a]]></url></loc></url></urlset>",
        "\ufeff\n <?xml version='1.0'?><!DOCTYPE urlset PUBLIC 'x'><urlset><url><loc>\n  http://h/a\n</loc></url></urlset><b>",
        "<urlset><url> http://h/a </url></urlset>",
        "<urlset><url><image:image><image:loc>http://h/i.png</image:loc></image:image><loc>http://h/a</loc></url></urlset>",
    ],
)
def test_the_forms_of_a_sitemap(xml):
    sitemap = read_sitemap(xml.encode(), "http://h/map", 10_000)
    assert (sitemap.pages, sitemap.damage) == (["http://h/a"], None)


def test_a_sitemap_that_breaks_off_keeps_its_start_and_says_so():
    sitemap = read_sitemap(b"<sitemapindex><sitemap><loc>http://h/1.xml</loc><las", "http://h/map", 10_000)
    assert (sitemap.sitemaps, sitemap.damage) == (
        ["http://h/1.xml"],
        "its XML breaks off after 1 URLs (unclosed token)",
    )


@pytest.mark.parametrize(
    ("rules", "target", "is_allowed"),
    [
        ("Allow: /*?p=\nDisallow: /admin/", "/admin/x?p=2", False),
        ("Disallow: /*?*&\nAllow: /shop/", "/shop/x?a=1&b=2", True),
        ("Disallow: /*?", "/wiki/Why%3F", True),
        ("Disallow: /\nAllow: /%E0%E1", "/%E2%E3", False),
        ("Disallow: /café", "/caf%c3%a9", False),
        ("Disallow: /wiki/Special%3A", "/wiki/Special:Search", False),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Disallow: /*.pdf$", "/a.pdf?x", True),
        ("Disallow: /a*a$", "/a", True),
        ("Disallow: /file-%2A", "/file-*", False),
        ("Dissallow /a # a note", "/a", False),
        ("Disallow:", "/a", True),
        ("Disallow: /a\nUser-agent: other\nDisallow: /b", "/b", True),
    ],
)
def test_robots_matching(rules, target, is_allowed):
    assert Robots(f"User-agent: *\n{rules}").allows("http://h" + target) is is_allowed


def test_bans_on_the_name_sent_and_on_crawlyard_both_hold():
    text = "User-agent: AcmeBot\nDisallow: /a\n\nUser-agent: crawlyard\nDisallow: /b\n\nUser-agent: bot\nDisallow: /c"
    robots = Robots(text, ["Mozilla/5.0 (compatible; AcmeBot/1.0; +http://acme.example/bot)"])
    assert [robots.forbidding_rule(f"http://h/{name}") for name in "abc"] == ["Disallow: /a", "Disallow: /b", None]
