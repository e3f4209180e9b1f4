"""Main content as Markdown, and the names of its files."""

from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlyard.crawling.parsing.content.contents_lists import contents_lists
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import ContentOptions, Job, ParseOptions, Result
from crawlyard.reports.export.markdown import file_name

PROSE = (
    "<p>Sourdough needs only flour, water and salt, but it asks for patience, since the dough rises over a whole night.</p>",
    "<p>Bake it in a covered pot for the first twenty minutes, and then without the lid until the crust is dark.</p>",
)
MENU = "<header><nav><a href=/>Home</a> <a href=/shop>Shop</a> <a href=/about>About us</a></nav></header>"


def document_of(html, options=None):
    result = Result(Job(1, "http://h/docs/bread/"), status=200, content_type="text/html", body=html.encode())
    read(result, ParseOptions(main_text=True, content=options or ContentOptions()))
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


def code_in(outer, *templates):
    lines = [line.replace(" ", "&nbsp;") for line in SAME_LINES]
    return outer.format(
        *("".join(each.format(line=line, n=n) for n, line in enumerate(lines, 1)) for each in templates)
    )


SAME_LINES = ["if cold:", "    wait()", "", "    wait()"]
HIGHLIGHTERS = {
    "Docusaurus": code_in(
        "<pre class=prism-code><code>{}</code></pre>", "<div class=token-line><span>{line}</span></div>"
    ),
    "Expressive Code": code_in(
        "<pre><code>{}</code></pre>",
        "<div class=ec-line><div class=gutter><div class=ln>{n}</div></div><div class=code>{line}</div></div>",
    ),
    "Rehype": code_in("<pre><code>{}</code></pre>", "<span data-line>{line}</span>"),
    "code without pre": code_in("<code>{}</code>", "<div>{line}</div>"),
    "CodeMirror 5": code_in(
        "<div class=CodeMirror-code>{}</div>",
        "<div><div class=CodeMirror-gutter-wrapper>{n}</div><pre class=CodeMirror-line>{line}</pre></div>",
    ),
    "CodeMirror 6": code_in("<div class=cm-content>{}</div>", "<div class=cm-line>{line}<br></div>"),
    "Monaco": code_in(
        "<div class=monaco-editor><div class=view-lines>{}</div></div>", "<div class=view-line>{line}</div>"
    ),
    "SyntaxHighlighter": code_in(
        "<div class=syntaxhighlighter><table><tr><td class=gutter>{}<td class=code><div>{}</div></table></div>",
        "<div class='line number{n}'>{n}</div>",
        "<div class='line number{n}'><code>{line}</code></div>",
    ),
    "a gist": code_in(
        "<table class=highlight>{}</table>",
        "<tr><td class='blob-num js-line-number'>{n}<td class='blob-code js-file-line'>{line}",
    ),
    "pasted from an editor": code_in(
        "<div style='font-family: Consolas; white-space: pre;'>{}</div>", "<div>{line}</div>"
    ),
    "utility classes": code_in("<div class='font-mono p-4'>{}</div>", "<div>{line}</div>"),
    "an unknown highlighter": code_in("<div class=code-block>{}</div>", "<div class=x7>{line}</div>"),
}


@pytest.mark.parametrize("markup", HIGHLIGHTERS.values(), ids=HIGHLIGHTERS)
def test_code_with_an_element_for_each_line_keeps_its_line_breaks(markup):
    page = rendered(markup)
    assert [block.text() for block in page.css("pre code")] == ["\n".join(SAME_LINES) + "\n"]
    assert len(page.css("p")) == 2  # no line numbers


@pytest.mark.parametrize("name", ["line-block", "promo-code"])
def test_other_lines_are_not_code(name):
    assert not rendered(code_in(f"<div class={name}>{{}}</div>", "<div class=line>{line}</div>")).css("pre")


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


@pytest.mark.parametrize(
    "box",
    [
        "<div class=note><h3 class=title>Note</h3>{}</div>",
        "<div class='callout is-wide'><div class=callout-header><h4>Before you start</h4></div>{}</div>",
        "<div><h2>Tip:</h2>{}</div>",
    ],
)
def test_the_title_of_a_note_is_not_a_heading(box):
    page = rendered("<h2>Flour</h2>" + box.format(PROSE[0].replace("Sourdough", "Rye")))
    assert [heading.text() for heading in page.css("h1, h2, h3, h4")] == ["Bread", "Flour"]
    assert len(page.css("p > strong")) == 1


@pytest.mark.parametrize("name", ["notes", "release-note"])
def test_a_section_that_is_not_a_note_keeps_its_heading(name):
    assert (
        "## Version 2"
        in in_article(f"<div class={name}><h2>Version 2</h2>{PROSE[0].replace('Sour', 'Rye ')}</div>").main_text
    )


@pytest.mark.parametrize(
    ("markup", "is_contents"),
    [
        (
            "<div class=toc><p>Table of Contents<dl><dt><span><a href=a>5.1. Steps</a></span></dl></div>",
            True,
        ),
        ("<nav aria-label='On this page'><ol><li>1. <a href=#a>Steps</a><li>2. <a href=#b>Flour</a></ol></nav>", True),
        ("<div class='contents local'><ul><li><a href=#a>Steps</a></ul></div>", True),
        ("<div id=contents><ul><li><a href=a>Steps</a></ul></div>", False),
        ("<ul class=stock><li><a href=#a>Steps</a> = 8192</ul>", False),
        ("<dl class=toc><dt><a href=#a>Steps</a> take the dough from the bowl to the oven</dl>", False),
    ],
)
def test_a_table_of_contents_is_never_content(markup, is_contents):
    assert bool(contents_lists(LexborHTMLParser(markup).body)) == is_contents
    assert not is_contents or "Steps" not in in_article(markup).main_text


SHOP = f"""<nav class=menu><a href=/>Home</a></nav><main><h1>Bread</h1>{PROSE[0]}<p class=advert>Buy our flour at once.</p>
    {PROSE[1]}</main><aside class=facts><p>It weighs 1 kg.<span class=advert> Buy it.</span></p><p hidden>Draft</p></aside>
    <dialog class=facts><b class=facts>It keeps</b> for a week.</dialog>"""


@pytest.mark.parametrize(
    ("options", "markdown"),
    [
        (ContentOptions((".facts",)), "It weighs 1 kg. Buy it.\n\n**It keeps** for a week."),
        (ContentOptions(("b", "h1", "main h1"), (".advert",)), "# Bread\n\n**It keeps**"),
        (ContentOptions(("aside",), (".advert",)), "It weighs 1 kg."),
        (ContentOptions(("nav",), drop_link_targets=True), "Home"),
        (ContentOptions((), ("aside", ".advert", "h1")), f"{PROSE[0][3:-4]}\n\n{PROSE[1][3:-4]}"),
        (ContentOptions((), ("body",)), None),
    ],
)
def test_selectors_overrule_the_model(options, markdown):
    document = document_of(SHOP, options)
    assert document.main_text == markdown
    assert not (options.content_selector and document.fingerprints)


def test_the_model_steps_in_if_the_content_selector_matches_nothing():
    assert document_of(SHOP, ContentOptions(("#gone",))).main_text == document_of(SHOP).main_text


def test_images_are_kept_on_request():
    images = """<figure><img src=crumb.jpg alt="An open [crumb]"></figure><div><img src="data:," data-src="/a b.png"></div>
                <p><img src=pixel.gif width=1><a href=big.jpg><img src=small.jpg alt=Small></a></p>"""
    html = f"<header><img src=logo.png></header><main><h1>Bread</h1>{PROSE[0]}{images}{PROSE[1]}</main>"
    page = LexborHTMLParser(MarkdownIt().render(document_of(html, ContentOptions(keep_images=True)).main_text))
    assert [(image.attributes["src"], image.attributes["alt"]) for image in page.css("img")] == [
        ("http://h/docs/bread/crumb.jpg", "An open [crumb]"),
        ("http://h/a%20b.png", ""),
        ("http://h/docs/bread/small.jpg", "Small"),
    ]
    assert "![" not in document_of(html).main_text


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
