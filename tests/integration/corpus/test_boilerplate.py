"""What repeats across a site's pages is left out of their Markdown."""

import pytest

from crawlyard.api import Crawlyard
from tests.support.audit_site import prose
from tests.support.crawls import sql
from tests.support.site import page
from tests.support.tracked_site import TrackedSite

NOTICE = "Every ferry in this guide is run by the harbor company, which may change its timetable without any notice."
CODE = "pip install ferry"


def chapter(number, notice=NOTICE, folder=""):
    bar = f"""<table class=bar><tr><th colspan=3>Chapter {number} of the guide to ferries<tr>
              <td><a href=/{folder}{max(number - 1, 0)}>Prev</a><td><a href=/>Up</a><td><a href=/{folder}0>Home</a></table>"""
    return page(
        title=f"Chapter {number}",
        text=f"""<main><h1>Chapter {number}</h1><p>{prose(number, 40)}.</p>{bar}<p>{notice}</p><h2>Description</h2>
                 <p>Run this command:</p><pre>{CODE}</pre><p>Note</p><p>Ünique {prose(-number - 1, 40)}.</p></main>""",
    )


def guide(count, folder="", **options):
    chapters = {f"/{folder}{number}": chapter(number, folder=folder, **options) for number in range(count)}
    return chapters | {"/": page(*chapters)}


def cleaned(number):
    return (
        f"# Chapter {number}\n\n{prose(number, 40)}.\n\n## Description\n\nRun this command:\n\n```\n{CODE}\n```\n\n"
        f"Note\n\nÜnique {prose(-number - 1, 40)}."
    )


@pytest.fixture
def tracked(serve, start):
    return TrackedSite(serve({}), start)


def markdown_of(crawl, tracked):
    rows = sql("SELECT url, main_text FROM pages WHERE crawl_id = %s", crawl.id)
    return {row["url"].removeprefix(tracked.site.origin): row["main_text"] for row in rows}


def test_repeated_blocks_go_in_any_order_and_headings_labels_and_code_stay(tracked):
    forward = markdown_of(tracked.crawl(guide(8), main_text=True), tracked)
    assert [forward[f"/{number}"] for number in range(8)] == list(map(cleaned, range(8)))
    tracked.name += "-backward"
    backward = tracked.crawl({}, *(f"{tracked.site.origin}/{number}" for number in range(7, -1, -1)), main_text=True)
    assert markdown_of(backward, tracked) == forward


def test_a_folder_has_boilerplate_of_its_own(tracked):
    others = {f"/post{number}": page(text=f"<p>{prose(f'post{number}')}") for number in range(12)}
    routes = guide(6, "docs/") | others
    found = markdown_of(tracked.crawl(routes | {"/": page(*routes)}, main_text=True), tracked)
    assert found["/docs/3"] == cleaned(3)


def test_values_that_share_their_links_or_a_price_stay(tracked):
    def product(number):
        links = "".join(f"<tr><td>{name} {number}<td><a href=/{name}>{name}</a>" for name in ("brand", "size", "color"))
        content = f"<table>{links}</table><ul><li><a href=/wool>wool</a> {number}</ul>"
        content += f"<p>$19.99 <a href=/tax>net</a></p><p>{NOTICE}</p>"
        content += (
            f"<dl><dt id=care>Care<dd><p>{prose(f'care{number}', 20)}</p><p>It may be washed in a machine.</p></dl>"
        )
        return page(
            text=f"<main><h1>Hat {number}</h1><p>{prose(number, 40)}.</p>{content}<p>{prose(-number, 40)}.</main>"
        )

    hats = {f"/{number}": product(number) for number in range(1, 9)}
    found = markdown_of(tracked.crawl({"/": page(*hats), **hats}, main_text=True, depth=1), tracked)["/3"]
    assert [text in found for text in ("color 3", "[wool]", "$19.99", "washed", NOTICE)] == [*[True] * 4, False]


def test_a_content_selector_that_matches_nothing_is_reported(tracked, cli):
    tracked.site.routes.update(guide(2))
    options = ("--main-text", "--content-selector", "main")
    summary = cli("crawl", tracked.site.url, "--name", tracked.name, "--delay", 0, "--keep-bodies", *options).stderr
    assert f"On 1 of 3 pages, such as {tracked.site.url}, no element matched --content-selector" in summary
    assert "no element matched" in cli("fetch", tracked.site.url, "--format", "markdown", *options).stderr
    assert "no element matched" not in cli("reparse", tracked.name, "--content-selector", "html").stderr


def test_copies_and_variants_of_a_page_keep_their_text(tracked):
    text = prose("shirt", 60)
    copies = {f"/copy/{number}": chapter(0, folder="copy/") for number in range(6)}
    variants = {f"/shirt/{number}": page(text=f"<h1>Shirt in size {number}</h1><p>{text}") for number in range(6)}
    found = markdown_of(tracked.crawl({"/": page(*copies, *variants), **copies, **variants}, main_text=True), tracked)
    assert NOTICE in found["/copy/1"]
    assert text in found["/shirt/1"]


def test_boilerplate_never_puts_an_unchanged_page_in_the_updates(tracked):
    tracked.crawl(guide(3), main_text=True)
    assert NOTICE in tracked.pages["/1"]["main_text"]  # Three pages are too few to tell.
    tracked.news()
    tracked.crawl(guide(8), main_text=True)
    assert tracked.news() == {"/": "changed"} | {f"/{number}": "added" for number in range(3, 8)}
    assert tracked.pages["/1"]["main_text"] == cleaned(1)

    routes = guide(8, notice=NOTICE.replace("harbor", "island"))
    routes["/2"] = routes["/2"].replace("Ünique", "Edited")
    tracked.crawl(routes, main_text=True)
    assert tracked.news() == {"/2": "changed"}


def test_a_small_crawl_or_a_deleted_one_does_not_bring_boilerplate_back(tracked):
    first = tracked.crawl(guide(8), main_text=True)
    tracked.news()
    tracked.crawl({}, f"{tracked.site.origin}/1", main_text=True, depth=0)
    first.delete()
    assert [tracked.pages[f"/{number}"]["main_text"] for number in (1, 2)] == [cleaned(1), cleaned(2)]
    assert tracked.news() == {}
    assert sql("SELECT scope FROM boilerplate WHERE crawl_id = %s", first.id) == []


def test_reused_and_reparsed_pages_are_cleaned_too(tracked, cli):
    first = tracked.crawl(guide(8), keep_bodies=True)
    cli("reparse", first.id, "--main-text")
    assert markdown_of(first, tracked)["/4"] == cleaned(4)
    assert "9 reused" in cli("recrawl", tracked.name).stderr
    assert markdown_of(Crawlyard().find(tracked.name), tracked)["/4"] == cleaned(4)

    cli("reparse", first.id, "--content-selector", "main", "--drop-selector", "table")
    assert markdown_of(first, tracked)["/4"] == cleaned(4).replace("## Description", f"{NOTICE}\n\n## Description")


def test_a_selector_needs_main_text(tracked, cli):
    assert (
        "--drop-selector needs --main-text" in cli("crawl", tracked.site.url, "--drop-selector", "p", status=2).stderr
    )
    assert (
        "not a CSS selector" in cli("crawl", tracked.site.url, "--main-text", "--drop-selector", "p[", status=2).stderr
    )
