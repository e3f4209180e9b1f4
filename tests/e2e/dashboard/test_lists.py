"""Lists, search and downloads."""

import gzip
import io
import zipfile

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.audit_site import good, prose
from tests.support.site import Reply, page, robots

from .steps import button, download, downloaded_column, field, link


def test_a_list_keeps_its_filter_and_order_across_pages_and_downloads(tab, serve, crawl):
    titles = [f"{'aA'[number % 2]}{number:02}" for number in range(70)]
    routes = {f"/{title}": page(title=title) for title in reversed(titles)}
    tab.goto(f"/crawls/{crawl(serve({'/': page(*routes, '/gone')} | routes)).id}/pages")
    field(tab, "Status").select_option("2xx")
    field(tab, "Depth").fill("1")
    button(tab, "Filter").click()
    link(tab, "Title").click()
    link(tab, "Next").click()
    expect(tab.get_by_text("51–70 of 70")).to_be_visible()
    expect(tab.locator("tbody td:nth-child(3)")).to_have_text(titles[50:])
    assert downloaded_column(tab, "title") == titles
    link(tab, "Previous").click()
    expect(tab.get_by_text("1–50 of 70")).to_be_visible()


def test_a_finding_lists_every_source_page_and_anchor(tab, serve, crawl):
    routes = {f"/{number}": good(str(number), "/gone") for number in range(60)}
    site = serve({"/": good("home", *routes)} | routes)
    tab.goto(f"/crawls/{crawl(site).id}")
    link(tab, "Client errors (4xx)").click()
    assert downloaded_column(tab, "url") == [site.url + "gone"]
    assert "(and 40 more" in download(tab, "CSV").decode()
    link(tab, "60 occurrences").click()
    expect(tab.get_by_text("1–50 of 60")).to_be_visible()
    assert downloaded_column(tab, "anchor") == ["to /gone"] * 60
    link(tab, site.url + "gone").click()
    link(tab, "See all inlinks").click()
    assert sorted(downloaded_column(tab, "url")) == sorted(site.origin + path for path in routes)


def test_search_accepts_pasted_urls_and_words(tab, serve, crawl):
    site = serve(
        {
            "/robots.txt": robots("User-agent: *\nDisallow: /secret"),
            "/": good("home", "/café crème", "/secret"),
            "/caf%C3%A9%20cr%C3%A8me": good("coffee", text=prose("coffee") + " zebras graze"),
        }
    )
    tab.goto(f"/crawls/{crawl(site).id}")

    def find(text):
        tab.get_by_role("searchbox").fill(text)
        with tab.expect_navigation():
            tab.keyboard.press("Enter")
        return tab.locator("#tab")

    bare = site.url.removeprefix("http://")
    for text in (
        f" {site.url}café crème?utm_source=a#top ",
        f"{bare}cafe\u0301 cre\u0300me",
        "/caf%C3%A9%20cr%C3%A8me",
    ):
        expect(find(text).get_by_role("heading").first).to_have_text(f"{site.url}café crème")
    expect(find("zebra").locator("mark")).to_have_text("zebras")
    assert downloaded_column(tab, "title") == ["All about coffee"]
    expect(find(site.url + "secret")).to_contain_text("robots.txt disallows the URL")
    expect(tab.get_by_text("“to /secret”")).to_be_visible()
    expect(find(site.url + "nowhere")).to_contain_text("no crawled page links to it")


@pytest.mark.parametrize(
    ("screen", "column"), [("audit", "check"), ("duplicates", "url"), ("tree", "url"), ("diff", "url")]
)
def test_each_list_downloads_its_own_rows(tab, serve, crawl, screen, column):
    site = serve({"/": good("home", "/a", "/b"), "/a": good("a"), "/b": Reply(status=404)})
    crawl(site)
    site.routes["/b"] = good("a")
    tab.goto(f"/crawls/{crawl(site).id}/{screen}")
    assert len(downloaded_column(tab, column)) == tab.locator(".tree li, .flush tr:has(a)").count() > 1


def unpacked(content):
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def test_every_offered_file_downloads_and_a_long_cell_is_marked_as_truncated(tab, serve, crawl):
    site = serve({"/": good("home", text=prose("long", 9000))})
    done = crawl(site, main_text=True, keep_bodies=True, rules='[items.page]\nfields.name = "h1"\n')
    tab.goto(f"/crawls/{done.id}/downloads")
    names = [each.get_attribute("aria-label") for each in tab.locator("#tab a[aria-label]").all()]
    files = {name: download(tab, name) for name in names}
    assert len(files) >= 11
    for name in set(files) - {"Audit: Excel", "Pages: Parquet"}:
        assert site.url.encode() in unpacked(files[name]), name
    head, row = openpyxl.load_workbook(io.BytesIO(files["Pages: Excel"])).active.values
    assert len(cell := row[head.index("main_text")]) <= 32_767
    assert "truncated" in cell[-60:]
    assert any(name.endswith(".md") for name in zipfile.ZipFile(io.BytesIO(files["Markdown: Download"])).namelist())
