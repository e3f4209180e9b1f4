"""How Markdown is split into chunks."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlyard.crawling.records import ContentOptions
from crawlyard.reports.chunks.splitting import chunks_of
from tests.support.audit_site import prose

from .test_markdown import document_of

URL = "http://h/page"


def split(markdown, size=400):
    chunks = list(chunks_of(URL, "Title", markdown, [], size))
    assert all(0 < len(chunk.text) <= size for chunk in chunks)
    return chunks


def split_html(html, size=4000):
    document = document_of(f"<main>{html}</main>", ContentOptions(("main",)))
    return list(chunks_of(URL, "Title", document.main_text, json.loads(document.heading_ids), size))


def places(chunks):
    return [(chunk.headings, chunk.url.partition("#")[2]) for chunk in chunks]


def as_html(chunk):
    return LexborHTMLParser(MarkdownIt("commonmark").enable("table").render(chunk.text))


def paragraph(seed, words=40):
    return f"<p>{prose(seed, words)}</p>"


def test_a_chunk_has_its_headings_and_fragment():
    chunks = split_html(
        f"""<h1>Bread</h1>{paragraph(1)}<section id=mix><span id=other></span><h2>Mix <code>it</code></h2>
            <h4><a name=wet></a>Wet</h4>{paragraph(2)}<pre># not a heading</pre><h4>Dry</h4>{paragraph(3)}</section>
            <a name=bake></a> <h2>Bake</h2>{paragraph(4)}"""
    )
    assert places(chunks) == [
        (["Bread"], ""),
        (["Bread", "Mix it", "Wet"], "wet"),
        (["Bread", "Mix it", "Dry"], "mix"),
        (["Bread", "Bake"], "bake"),
    ]
    assert chunks[1].text.startswith("## Mix `it`\n\n#### Wet\n")
    assert [chunk.position for chunk in chunks] == [1, 2, 3, 4]


def test_each_reference_entry_is_a_chunk_until_its_definition_ends():
    method = f"<dl><dt id=Oven.heat>heat(<a href=/units>degrees</a>)<a href=#Oven.heat>¶</a><dd>{paragraph(3)}</dl>"
    chunks = split_html(
        f"""<h1 id=top>Tools</h1>{paragraph(1)}<dl><dt id=Oven>Oven()<dt>Oven(size)<dd>{paragraph(2)}{method}
            <dt id=bowl><code>bowl</code><dd>{paragraph(4)}</dl>{paragraph(5, 55)}""",
        size=500,
    )
    assert places(chunks) == [
        (["Tools"], "top"),
        (["Tools", "Oven()"], "Oven"),
        (["Tools", "Oven()", "heat(degrees)"], "Oven.heat"),
        (["Tools", "bowl"], "bowl"),
        (["Tools"], "top"),
    ]


def test_terms_that_share_a_definition_stay_together_and_are_not_nested():
    (chunk,) = split_html(f"<dl><dt id=set>set<dt id=frozenset>frozenset<dd>{paragraph(1)}</dl>")
    assert chunk.headings == ["frozenset"]


def test_a_heading_in_a_list_starts_a_section_that_ends_with_its_item():
    chunks = split_html(
        f"<h1>A</h1>{paragraph(1)}<ul><li><h2 id=b>B</h2>{paragraph(2)}</ul>{paragraph(3, 50)}", size=450
    )
    assert places(chunks) == [(["A"], ""), (["A", "B"], "b"), (["A"], "")]


def test_an_introduction_stays_with_what_it_introduces():
    chunks = split("\n\n".join(f"Step {n} is this:\n\n```\n{prose(n, 15)}\n```" for n in range(30)))
    assert all(chunk.text.startswith("Step") for chunk in chunks)


def test_the_rest_of_a_long_quote_is_a_quote():
    assert all(chunk.text.startswith("> ") for chunk in split("> " + prose(1, 200)))


def test_a_small_section_is_merged_and_a_heading_never_ends_a_chunk():
    html = f"<h1>A</h1><p>Short.<h2>B</h2>{paragraph(1)}<h2>C</h2><p>Short.<h2>D</h2>{paragraph(2)}<h2>E</h2><p>Short."
    chunks = split_html(html)
    assert [chunk.headings for chunk in chunks] == [["A", "B"], ["A", "D"]]
    assert not any(chunk.text.splitlines()[-1].startswith("#") for chunk in chunks)


def test_a_long_paragraph_is_split_between_sentences_and_never_inside_a_link():
    sentences = [f"Step {n} is in [part {n}. Of the guide](http://h/{n}), e.g. the first." for n in range(40)]
    chunks = split(" ".join(sentences))
    assert [each for chunk in chunks for each in re.findall(r"Step.*?first\.", chunk.text)] == sentences


@pytest.mark.parametrize("margin", ["", "  ", "> "])
def test_a_split_table_repeats_its_header(margin):
    rows = ["| Flour | Use |", "| --- | --- |", *(f"| rye {n} | {prose(n, 5)} |" for n in range(40))]
    chunks = split("- Flours\n\n" * (margin == "  ") + "\n".join(margin + row for row in rows))
    assert len(chunks) > 3
    assert all([cell.text() for cell in as_html(chunk).css("th")] == ["Flour", "Use"] for chunk in chunks)
    cells = [cell.text() for chunk in chunks for cell in as_html(chunk).css("td:first-child")]
    assert cells == [f"rye {n}" for n in range(40)]


def test_the_rest_of_a_long_cell_stays_in_its_column():
    chunks = split(f"| Flour | Use |\n| --- | --- |\n| rye | {prose(1, 200)} |")
    assert " ".join(cell.text() for chunk in chunks for cell in as_html(chunk).css("td + td")) == prose(1, 200)


@pytest.mark.parametrize(
    ("before", "first", "margin"),
    [("", "", ""), ("", "> ", "> "), ("", "1. ", "   "), ("- Outer\n  - Inner\n\n", "    ", "    ")],
)
def test_a_split_code_block_stays_fenced(before, first, margin):
    code = [line for n in range(30) for line in (f"def step_{n}():", "    # ```", f"    return {n}")]
    chunks = split(before + first + f"\n{margin}".join(["````python", *code, "````"]))
    blocks = [block for chunk in chunks for block in as_html(chunk).css("pre code")]
    assert len(blocks) == len(chunks) > 3
    assert {block.attributes["class"] for block in blocks} == {"language-python"}
    assert "".join(block.text() for block in blocks).splitlines() == code
    assert all(chunk.text.endswith("````") for chunk in chunks)


def test_the_rest_of_a_nested_list_is_not_read_as_code():
    chunks = split("- A\n  - B\n" + "".join(f"    - {prose(n, 6)}\n" for n in range(40)) + "- C")
    assert not any(as_html(chunk).css("pre") for chunk in chunks)


@pytest.mark.parametrize("edited", [0, 57, 149])
def test_an_edit_changes_only_the_chunks_around_it(edited):
    paragraphs = [prose(n, 40) for n in range(150)]
    before = {(chunk.id, chunk.hash) for chunk in split("\n\n".join(paragraphs), 4000)}
    paragraphs[edited] += " and one more"
    after = {(chunk.id, chunk.hash) for chunk in split("\n\n".join(paragraphs), 4000)}
    assert (len(after - before), dict(after).keys()) == (1, dict(before).keys())
    paragraphs.insert(edited, prose("new", 60))
    assert len({(chunk.id, chunk.hash) for chunk in split("\n\n".join(paragraphs), 4000)} - after) <= 3 < len(after) / 3


def test_ids_differ_between_pages_and_between_equal_chunks():
    markdown = f"## Same\n\n{prose(1, 40)}\n\n" * 3
    assert len({chunk.id for url in (URL, URL + "2") for chunk in chunks_of(url, None, markdown, [])}) == 6


FRAGMENTS = [
    "# ",
    "## ",
    "\n",
    "\n\n",
    "\r",
    "```",
    "~~~\n",
    "- ",
    "1. ",
    "> ",
    "    ",
    "| a ",
    "|\n| - |\n",
    ". ",
    "語",
    "[",
    "](",
]


@given(st.lists(st.tuples(st.sampled_from([*FRAGMENTS, "x", "x ", " "]), st.sampled_from([1, 1, 1, 2, 40, 300]))))
def test_any_text_fits_the_limit_and_loses_nothing(parts):
    markdown = "".join(fragment * times for fragment, times in parts)
    kept = Counter("".join(chunk.text for chunk in split(markdown, 200)))
    assert not Counter("".join(markdown.split())) - kept
