"""Parsing HTML into text, links and fields."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlyard.crawling.parsing import html
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.parsing.text import count_words
from crawlyard.crawling.policy.urls import resolve
from crawlyard.crawling.records import ErrorCode, Job, ParseOptions, Result
from tests.support.strategies import texts

bodies = st.lists(texts.map(str.encode) | st.binary(max_size=8), max_size=4).map(b"".join)


def parsed(body, content_type="text/html", role="page", url="http://h/a/b", **rules):
    body = body.encode() if isinstance(body, str) else body
    result = Result(Job(1, url, role), status=200, content_type=content_type, body=body, max_bytes=10**7)
    read(result, ParseOptions(**rules))
    return result


def strings_in(content):
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict):
        yield from strings_in([*content, *content.values()])
    elif isinstance(content, list):
        for item in content:
            yield from strings_in(item)
    elif hasattr(content, "__struct_fields__"):
        yield from strings_in([getattr(content, name) for name in content.__struct_fields__])


@given(
    bodies,
    st.sampled_from(["text/html", None, "application/xhtml+xml", "text/html; charset=utf-16"]),
    st.sampled_from(["page", "sitemap", "robots"]),
)
def test_any_bytes_give_a_storable_result(body, content_type, role):
    result = parsed(body, content_type, role, extract=("all[]=*", "id=p::attr(id)"))
    assert result.error is not ErrorCode.PARSE_ERROR, result.detail
    document = result.document
    nested = (
        [json.loads(text) for text in (document.json_ld, document.open_graph, document.extracted) if text]
        if document
        else []
    )
    assert not [text for text in strings_in([result, *nested]) if b"\x00" in text.encode()]


@given(st.text(st.sampled_from(" \t\n\x1c\x85\xa0\u2003\u3000\u200baé")))
def test_white_space_collapses_as_split_would(text):
    assert parsed(f"<meta charset=utf-8><p>{text}").document.text == " ".join(text.replace("\u200b", "").split())


@pytest.mark.parametrize(
    ("body", "content_type", "charset"),
    [
        (b"\xef\xbb\xbf<meta charset=gbk>", "text/html; charset=koi8-r", "utf-8"),
        (b"<meta charset=gbk>", "text/html; charset=koi8-r", "koi8-r"),
        (b" " * 5000 + b"<meta charset=latin1>", None, "windows-1252"),
        (b"<!-- <meta charset=gbk> --><meta charset=utf-8>", None, "utf-8"),
        ("Привет, это страница на русском языке".encode("cp1251"), "text/html", "windows-1251"),
    ],
)
def test_the_charset_is_found_in_the_standards_order(body, content_type, charset):
    assert decode(body, content_type)[1] == charset


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<DIV>a</DIV>b<br>c<li>d<li>e", "a b c d e"),
        ("<b>H</b>el<!-- -->lo<pre>x</pre>", "Hello x"),
        ("a<p hidden>b</p><template>c</template><style>d</style><noscript>e</noscript>", "a"),
    ],
)
def test_text_is_what_a_browser_shows(html, text):
    assert parsed(html).document.text == text


def test_what_only_looks_like_a_tag_is_left_as_it_is():
    html = """<title>a<p>b</title><meta name=description content="a<br>b"><a href="?q=<p>" title="a<p>">x</a><p id="a<p>">
              <script type="application/ld+json">{"text": "a<p>b"}</script>"""
    document = parsed(html, extract=("t=a::attr(title)",)).document
    assert (document.title, document.description, document.links.targets) == (
        "a<p>b",
        "a<br>b",
        ["http://h/a/b?q=%3Cp%3E"],
    )
    assert (json.loads(document.json_ld), json.loads(document.extracted)) == ([{"text": "a<p>b"}], {"t": "a<p>"})
    assert document.element_ids == ["a<p>"]


def test_a_link_in_noscript_can_find_its_fragment_there():
    html = "<p id=a><noscript><a href=#b>on</a><a name=c></a></noscript><noscript><h2 ID = b>Plans</h2></noscript>"
    document = parsed(html).document
    assert (document.links.fragments, document.element_ids) == (["b"], ["a", "c", "b"])


def test_remembered_references_respect_each_pages_own_address():
    for url in ("http://h/a/one", "http://h/a/two", "http://h/b/", "https://h/"):
        references = ["", "?x", "#y", "c", "/d", "//e/", "../f", "http:g"]
        result = Result(
            Job(1, url),
            status=200,
            content_type="text/html",
            body="".join(f'<a href="{r}">{r}</a>' for r in references).encode(),
        )
        read(result, ParseOptions())
        assert result.document.links.targets == [resolve(url, reference) for reference in references]


def test_extraction_rules_open_graph_and_main_text():
    story = "This sentence is long enough to be taken for the content of an article. " * 8
    html = f"""<meta property="og:title" content="T"><nav><a href="/">Menu</a></nav><article><h1>Heading</h1><p>{story}</p>
               <img src="1.png"><img><img src="2.png"></article>"""
    document = parsed(html, extract=("h=h1::text", "images[]=img::attr(src)", "none=.x"), main_text=True).document
    assert json.loads(document.extracted) == {"h": "Heading", "images": ["1.png", "2.png"], "none": None}
    assert json.loads(document.open_graph) == {"title": "T"}
    assert document.main_text.startswith("# Heading\n")
    assert "Menu" not in document.main_text


def test_too_many_links_fail_with_their_reason():
    assert parsed("".join(f"<a href=/{number}></a>" for number in range(100_001))).error is ErrorCode.TOO_MANY_LINKS


@pytest.mark.parametrize("spelt", [str.lower, str.upper, str.title])
def test_rare_tags_count_in_any_case(spelt):
    linking = {"area href": "m", "iframe src": "f"} | dict.fromkeys(["object data", "embed src", "video src"], "v")
    linking |= dict.fromkeys(["audio src", "source src", "track src"], "v")
    for tag, kind in linking.items():
        links = parsed(f"<{spelt('base')} href=/in/><{spelt(tag)}=x>").document.links
        assert (links.targets, links.kinds) == (["http://h/in/x"], kind)
    for tag in map(spelt, ["noscript", "template", "iframe", "noframes", "noembed", "datalist", "desc"]):
        assert parsed(f"<p>seen <{tag}>unseen</{tag}>").document.text == "seen"


def test_a_reference_met_before_keeps_its_own_fragment():
    references = ["#a", "#b%20c", "x#d", "x#", "x #e", "x ", "x# f ", "?q#g", "?q#h", "mailto:a#b", "mailto:a#b"]
    links = parsed("".join(f'<a href="{each}">{n}</a>' for n, each in enumerate(references))).document.links
    assert [(url.removeprefix("http://h/a/"), mark) for url, mark in zip(links.targets, links.fragments, strict=True)] == [
        ("b", "a"), ("b", "b c"), ("x", "d"), ("x", None), ("x%20", "e"), ("x", None), ("x", "f"), ("b?q", "g"), ("b?q", "h"),
    ]  # fmt: skip


def test_blocks_separate_words_and_nothing_else_is_changed():
    body = "a<p>b</p>c</div>d<br>e<textarea>f<p>g</textarea><noscript><a href=/n><div>h</div>i</a></noscript>"
    document = parsed(body).document
    assert (document.text, document.links.anchors) == ("a b cd ef<p>g", ["h i"])


def links_of(markup, **options):
    links = parsed(markup, url="http://h/", **options).document.links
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


def test_a_css_namespace_is_not_an_asset():
    assert links_of("<style>@namespace svg url(http://h/svg); a { background: url(a.png) }</style>") == ["i a.png"]


def test_each_candidate_of_an_image_set_is_an_asset():
    style = """background: image-set('a.avif' type('image/avif') 1x, url('b.png'), 'c (2).png' 2x)"""
    markup = f'<p style="{style}"></p><link rel=preload as=image imagesrcset="d.png 1x, e.png 2x">'
    assert links_of(markup) == ["i a.avif", "i b.png", "i c%20(2).png", "i d.png", "i e.png"]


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
        "<script src='https://a1.token.awswaf.com/b2/challenge.js'></script>",
        "<script>window.KPSDK={}</script>",
        "<title>Shop</title><script src='/_fs-ch-1Tw/script.js'></script>",
        "<title>Azure WAF</title><script src='/.azwaf/jsc/challenge.js'></script>",
        "<script>window.rbzns={}</script>",
        "<title>Shop</title><form action='/errors/validateCaptcha'></form>",
        "<title>One moment, please...</title><script>check()</script>",
        "<TITLE>Access Denied</TITLE>\n<H1>Access Denied</H1>Reference&#32;&#35;18&#46;a1",
        "<title>Making sure you're not a bot!</title><form></form>",
    ],
)
def test_a_bot_wall_is_not_the_page_but_an_article_about_it_is(wall):
    assert parsed(wall).error == "access_blocked"
    assert parsed(wall + "<p>" + "word " * 200).error is None


def test_a_short_page_that_only_resembles_a_bot_wall_is_the_page():
    assert parsed("<title>Robot Check</title><p>A short film.").error is None
    assert (
        parsed("<div id=root></div><script src=/app.js></script><script src=/_Incapsula_Resource></script>").error
        is None
    )
    assert parsed("<title>Just a moment</title><a href=/a>a</a><a href=/b>b</a><a href=/c>c</a>").error is None
    assert (
        parsed("<title>Contact</title><script src='https://a1.token.awswaf.com/challenge.js'></script>").error is None
    )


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
