"""Any bytes give storable fields or a named fault."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.parsing.sitemaps import read_sitemap
from crawlyard.crawling.policy.urls import TRACKING_PARAMETERS, normalise, resolve, strip_parameters
from crawlyard.crawling.records import Fault, Job, ParseOptions, Result

PIECES = [
    "<a href='", "'>", "</a>", "<title>", "<base href=", "<meta charset=", "utf-16", "shift_jis", ">", "\x00", "&#0;", "&#xD800;",
    "<main>", "<h1>", "<footer>",
    "<p id='", "<img srcset='", "<script type=application/ld+json>", '"\\u0000"', "</script>", "#%00",
    "<meta property=og:x content='", "<meta name=robots content='", "<template>", "<svg>", "<frameset>",
    "<table>", " hidden ",
    "<urlset><url><loc>", "</loc></url>", "http://", "//", "?", "%", "..", "\\", "@", ":", "[", ";jsessionid=1", "utm_a=1&", "é",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join)
bodies = st.lists(texts.map(str.encode) | st.binary(max_size=8), max_size=4).map(b"".join)


def parsed(body, content_type="text/html", role="page", **rules):
    body = body.encode() if isinstance(body, str) else body
    result = Result(Job(1, "http://h/a/b", role), status=200, content_type=content_type, body=body, max_bytes=10**7)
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


@given(texts)
def test_normalising_twice_changes_nothing(reference):
    if url := resolve("http://h/a/b?c", reference):
        assert normalise(url) == url
        stripped = strip_parameters(url, TRACKING_PARAMETERS)
        assert strip_parameters(normalise(stripped), TRACKING_PARAMETERS) == stripped


@given(
    bodies,
    st.sampled_from(["text/html", None, "application/xhtml+xml", "text/html; charset=utf-16"]),
    st.sampled_from(["page", "sitemap", "robots"]),
)
def test_any_bytes_give_a_storable_result(body, content_type, role):
    result = parsed(body, content_type, role, extract=("all[]=*", "id=p::attr(id)"))
    assert result.fault is not Fault.PARSE_ERROR, result.detail
    document = result.document
    nested = (
        [json.loads(text) for text in (document.json_ld, document.open_graph, document.extracted) if text]
        if document
        else []
    )
    assert not [text for text in strings_in([result, *nested]) if b"\x00" in text.encode()]


@given(st.text(st.sampled_from(" \t\n\x1c\x85\xa0\u2003\u3000\u200baé")))
def test_white_space_collapses_as_split_would(text):
    assert parsed(f"<meta charset=utf-8><p>{text}").document.text == " ".join(text.split())


@given(
    st.lists(st.text("abc&=?/é'", max_size=8), min_size=1), st.integers(0, 2), st.sampled_from(["", "\ufeff", "\n\n"])
)
def test_a_sitemap_gives_back_what_it_lists(paths, layers, opening):
    entries = "".join(f"<url><loc> http://h/{path.replace('&', '&amp;')} </loc></url>" for path in paths)
    body = f'{opening}<?xml version="1.0" encoding="UTF-8"?><urlset>{entries}</urlset>'.encode()
    for _ in range(layers):
        body = gzip.compress(body)
    assert read_sitemap(body, "http://h/s.xml", 10**6).pages == list(
        dict.fromkeys(normalise(f"http://h/{path}") for path in paths)
    )


def test_a_sitemap_expands_no_entity():
    body = b'<!DOCTYPE x [<!ENTITY e "boom">]><urlset><url><loc>http://h/&e;</loc></url></urlset>'
    assert read_sitemap(body, "http://h/", 1000).pages == ["http://h/&e;"]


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
    assert parsed("".join(f"<a href=/{number}></a>" for number in range(100_001))).fault is Fault.TOO_MANY_LINKS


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
