"""Main content as Markdown, its chunks, and the names of its files."""

import json
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import Job, ParseOptions, Result
from crawlyard.reports.export.markdown import file_name, sections

PROSE = (
    "<p>Sourdough needs only flour, water and salt, but it asks for patience, since the dough rises over a whole night.</p>",
    "<p>Bake it in a covered pot for the first twenty minutes, and then without the lid until the crust is dark.</p>",
)
MENU = "<header><nav><a href=/>Home</a> <a href=/shop>Shop</a> <a href=/about>About us</a></nav></header>"


def document_of(html):
    result = Result(Job(1, "http://h/docs/bread/"), status=200, content_type="text/html", body=html.encode())
    read(result, ParseOptions(main_text=True))
    assert not result.detail
    return result.document


def in_article(content, before=""):
    article = f"<main><h1>Bread</h1>{PROSE[0]}{content}{PROSE[1]}</main>"
    return document_of(
        f"<title>Bread</title>{before}{MENU}{article}<footer>© The Bakery. All rights reserved.</footer>"
    )


def rendered(content):
    """What a reader of the Markdown gets."""
    return LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(in_article(content).main_text))


def test_navigation_is_left_out():
    assert in_article("").main_text == "\n\n".join(["# Bread", *(each[3:-4] for each in PROSE)])


CODE = "def rise():\n\tif  cold:\n\n\n        wait('<8h> & *more*')  \n```"
ESCAPED = CODE.replace("&", "&amp;").replace("<", "&lt;")
LINES = ESCAPED.split("\n")


@pytest.mark.parametrize(
    "markup",
    [
        f'<pre><code class="language-python">{ESCAPED}</code></pre>',
        f'<div class="highlight-python notranslate"><div class=highlight><pre><span></span>{ESCAPED}\n</pre></div></div>',
        f"<ol><li><p>Write this.</p><ul><li><pre data-lang=python>{ESCAPED}</pre></li></ul></li></ol>",
        f"<blockquote><pre class=lang-python>{'<br>'.join(LINES)}</pre></blockquote>",
        f"<pre class=language-python>{''.join(f'<div><b>{line}</b><br></div>' for line in LINES)}<button>Copy</button></pre>",
        f"<pre class=language-python>{''.join(f'<span class=line>{line}</span>' for line in LINES)}</pre>",
        f"<table class=language-python><tr><td class=linenos><pre>1\n2</pre><td><pre>{ESCAPED}</pre></table>",
        f"<table><tr><th>Step<th>Code<tr><td>One<td><pre class=language-python>{ESCAPED}</pre></table>",
    ],
    ids=["plain", "sphinx", "in lists", "br", "an element for each line", "empty lines", "line numbers", "in a cell"],
)
def test_code_keeps_its_lines_indentation_and_language(markup):
    blocks = rendered(markup).css("pre code")
    assert [(block.attributes["class"], block.text()) for block in blocks] == [("language-python", CODE + "\n")]


def test_a_table_keeps_every_cell():
    table = """<table><tr><th>Flour<th>Uses<th>Vegan<tr><td>Rye | dark<td><ul><li>loaves<li><a href=rolls>rolls</a></ul>
               <td><img src=y.png alt=yes><tr><td><td colspan=2>none<tr><td>Oat<td><code>a|b</code><td>no</table>"""
    rows = [[cell.text(separator=" ") for cell in row.css("th, td")] for row in rendered(table).css("tr")]
    assert [[cell.replace("<br>", " ").replace("-", "").split() for cell in row] for row in rows] == [
        [["Flour"], ["Uses"], ["Vegan"]],
        [["Rye", "|", "dark"], ["loaves", "rolls"], ["yes"]],
        [[], ["none"], []],
        [["Oat"], ["a|b"], ["no"]],
    ]


def test_links_are_resolved_in_every_kind_of_block():
    content = """<h2 id=x>On <a href="../rye">rye</a><a class=headerlink href="#x">¶</a></h2>
        <p>Read <a href="a (1).pdf#page=2">the [long] guide</a>, <a href="?b">see <code>b</code></a>, <a href="#x">above</a>,
        <code><a href="/c">c</a></code> or <a href="mailto:a@h">write</a>, but never <a href="javascript:x()">this</a>.</p>"""
    assert [link.attributes["href"] for link in rendered(content).css("a")] == [
        "http://h/docs/rye",
        "http://h/docs/bread/a%20%281%29.pdf#page=2",
        "http://h/docs/bread/?b",
        "http://h/docs/bread/#x",
        "http://h/c",
        "mailto:a@h",
    ]
    assert (
        "](http://cdn/x/a)"
        in in_article("<p>Read <a href=a>the guide</a> first.</p>", "<base href=//cdn/x/>").main_text
    )


@pytest.mark.parametrize(
    "text",
    [
        "# Not a heading, only a sign",
        "1. Not a list at all",
        "Use &lt;b&gt; and *stars* or [a](b) in __init__ as you like",
    ],
)
def test_text_stays_text(text):
    paragraphs = rendered(f"<p>{text}</p>").css("p")
    assert paragraphs[1].text() == LexborHTMLParser(text).text()


@pytest.mark.parametrize(
    "notice",
    [
        "<div role=dialog><p>{0} {0}</p></div>",
        "<dialog open><p>{0}</p></dialog>",
        "<div><p>{0} {0} {0}</p><div><button>Accept all</button></div></div>",
    ],
)
def test_notices_and_dialogs_are_left_out(notice):
    notice = notice.format("We would like to store cookies in your browser, in order to learn how this site is used.")
    assert in_article(notice).main_text == in_article("", notice).main_text == in_article("").main_text


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<p>It holds 10<sup>6</sup> cells, or so they say.</p>", "10^6 cells"),
        ("<p>Use <math alttext='\\frac12'><mn>1</mn><mn>2</mn></math> of the flour for it.</p>", "Use `\\frac12` of"),
        ("<p>It is written <ruby>麺<rt>めん</rt></ruby> in Japan, as you know.</p>", "麺(めん)"),
        ("<p>It tastes so good!<a href=/c>Try it</a> for yourself today.</p>", "good\\![Try it]"),
        ("<p>There are two ways to do this.\n1) Wait for it to rise.</p>", "this. 1) Wait"),
        ("<ol start=100><li>Knead it well for a while.</li><ul><li>Use both of your hands.</ul><li>Rest it.</ol>",
         "100. Knead it well for a while.\n     - Use both of your hands.\n101. Rest it."),
        ("<table><tr><th>A<th>B<tr><td><svg aria-label=yes></svg><td><form><button>Buy</button></form></table>", "| yes | Buy |"),
        ("<section><p>" + "It keeps a cookie with your consent. " * 4 + "<a name=x>Accept-Language</a></section>", "cookie"),
    ],
)  # fmt: skip
def test_meaning_survives(markup, markdown):
    assert markdown in in_article(markup).main_text


@pytest.mark.parametrize(
    ("main", "markdown"), [("<h1>Contact</h1><p>Write to us.", "# Contact\n\nWrite to us."), ("<img>", None)]
)
def test_a_footer_outside_main_is_never_content(main, markdown):
    assert document_of(f"<main>{main}</main><footer>{PROSE[0]}</footer>").main_text == markdown


def test_a_page_about_cookies_is_not_a_consent_notice():
    page = f"<body><h1>Cookies</h1>{PROSE[0]}{PROSE[1]}<button>Accept the challenge</button>"
    assert "Sourdough" in document_of(page).main_text


@pytest.mark.parametrize("html", ["", "<frameset></frameset>", "<img src=a>", "<script>x</script>"])
def test_a_page_without_text_has_no_main_content(html):
    assert document_of(html).main_text is None


def test_deep_nesting_loses_no_text():
    assert document_of("<blockquote><b>" * 1500 + "Deep down").main_text.count("Deep down") == 1


def test_chunks_have_their_heading_path_and_fragment():
    content = f"""<section id=mix><span id=other></span><h2>Mix <code>it</code></h2><h4><a name=wet></a>Wet</h4>{PROSE[0]}
                  <pre># not a heading</pre><h4>Dry</h4>{PROSE[1].replace("Bake", "Rest")}</section><h2 id=bake>Bake</h2>"""
    document = in_article(content.replace("Sourdough", "Rye"))
    parts = list(sections(document.main_text, json.loads(document.heading_ids)))
    assert [(path, fragment) for path, fragment, _ in parts] == [
        (["Bread"], None),
        (["Bread", "Mix it", "Wet"], "wet"),
        (["Bread", "Mix it", "Dry"], "mix"),
        (["Bread", "Bake"], "bake"),
    ]
    assert parts[1][2].startswith("## Mix `it`\n\n#### Wet\n")
    assert "\n\n".join(text for _, _, text in parts) == document.main_text


@given(st.text(), st.sampled_from(["h", "[::1]:8080", "..", "h." * 200]))
def test_any_url_gives_a_safe_file_name(path, host):
    name = file_name(f"http://{host}/%2e%2e/../CON/{path}")
    assert not PurePosixPath(name).is_absolute()
    for part in name.parts:
        assert len(part.encode()) <= 255
        assert part not in ("..", "con")
        assert set(part).isdisjoint('<>:"\\|?*\x00')


def test_urls_that_look_alike_get_different_files():
    paths = ["a", "A", "a.html", "a?b", "a/", "a/index.html"]
    assert len({str(file_name(f"http://h/{path}")).lower() for path in paths}) == len(paths)
