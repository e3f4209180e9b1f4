"""The result screens tell the truth about one shared crawl."""

import contextlib
import csv
import io
import json

import pytest
import requests
from playwright.sync_api import expect

from tests.support.audit_site import PNG, good
from tests.support.crawls import Crawl
from tests.support.site import Reply, Site, page, redirect, robots

from .steps import button, download, downloaded_column, expand, field, link, loaded

TITLES = {"/blog/post-11": "Zebra", "/blog/caf%C3%A9": "Éclair", "/blog/apple": "apple", "/blog/eel": "Eel in C#"}
SITEMAP = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>{}</loc></url></urlset>'
NOWHERE = "http://127.7.0.9:9/"


@pytest.fixture(scope="module")
def shop(cluster):
    """A crawl with link checks. It has the attributes `root`, `site` and `external`."""
    external = Site({"/alive": page(), "/dead": Reply(status=404)})
    routes = {path: page("/", title=title) for path, title in TITLES.items()}
    routes |= {f"/deep/{depth}": page(f"/deep/{depth + 1}" if depth < 11 else "/", title="") for depth in range(1, 12)}
    links = [*TITLES, "/%d1%86/", "/deep/1", "/tools/links", "/tools/zip", external.url + "alive", NOWHERE]
    routes |= {
        "/": good("home", *links, body='<img src="/logo.png" alt="Logo">'),
        "/%d1%86/": good("tse"),
        "/tools/links": good("links", "/tools/moved", external.url + "dead"),
        "/tools/moved": redirect("/tools/was-here"),
        "/tools/zip": Reply(bytes(2_500_000), content_type="application/zip"),
        "/logo.png": PNG,
    }
    with contextlib.closing(external), contextlib.closing(Site(routes)) as site:
        routes["/robots.txt"] = robots(f"Sitemap: {site.url}sitemap.xml")
        routes["/sitemap.xml"] = Reply(SITEMAP.format(site.url), content_type="application/xml")
        done = Crawl.start(site, check_external=True, check_assets=True, sitemaps=True).wait()
        done.root, done.site, done.external = f"/crawls/{done.id}", site, external
        yield done


def search(tab, shop, text):
    tab.goto(f"{shop.root}/downloads")
    tab.get_by_role("searchbox").fill(text)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    return loaded(tab).locator("#tab")


def column(tab, label):
    position = [text.strip() for text in tab.locator("thead th").all_inner_texts()].index(label)
    return tab.locator(f"tbody td:nth-child({position + 1})")


def test_a_checked_url_says_that_it_was_not_crawled(tab, shop, cli):
    checked = "Only its status was checked, and it returned 200."
    expect(search(tab, shop, shop.external.url + "alive")).to_contain_text(f"outside the crawl's “Scope”. {checked}")
    expect(search(tab, shop, "/logo.png")).to_contain_text(
        f"as an asset or in a tag such as a canonical, never in a link. {checked}"
    )
    expect(search(tab, shop, NOWHERE)).to_contain_text("its host could not be reached (Connection refused)")
    assert f"outside the crawl's --scope. {checked}" in cli("why", str(shop.id), shop.external.url + "alive").stdout


def test_search_finds_any_spelling_and_the_sites_own_files(tab, shop):
    for text in ("/ц/", shop.site.url + "%D1%86/"):
        expect(search(tab, shop, text)).to_contain_text("All about tse")
    expect(search(tab, shop, "robots.txt")).to_contain_text("This is a robots.txt file. Fetched, with status 200.")
    expect(search(tab, shop, shop.site.url + "sitemap.xml")).to_contain_text("requested as a sitemap")


def test_the_structure_shows_the_folders_despite_a_dead_external_link(tab, shop):
    tab.goto(shop.root)
    tiles = json.loads(tab.get_by_label("Chart: Site structure").get_attribute("data-chart"))["tiles"]
    assert {tile["name"]: tile["errors"] > 0 for tile in tiles}.items() >= {"blog/": False, "tools/": True}.items()

    link(tab, "Tree").click()
    entries = loaded(tab).locator("#branches > li .url")
    expect(entries).to_have_text(["(index page)", "ц/", "blog/", "deep/", "tools/", shop.external.url, NOWHERE])
    tab.goto(f"{shop.root}/tree?prefix={shop.site.url}tools/")
    link(tab, "Errors").click()
    expect(entries.first).to_have_text("was-here")
    assert downloaded_column(tab, "url")[0] == shop.site.url + "tools/was-here"


def test_a_page_shows_its_broken_links_first_and_a_check_downloads_their_anchors(tab, shop, cli):
    first = search(tab, shop, "/tools/links").locator("section").first
    expect(first.get_by_role("heading")).to_have_text("2 broken links on this page")
    expect(first.locator("tr", has_text="“to /tools/moved”")).to_contain_text("Client errors (4xx): status 404")
    expect(first.locator("tr", has_text=shop.external.url + "dead")).to_contain_text("Broken external links")
    assert len(json.loads(cli("show", str(shop.id), "/tools/links", "--json").stdout)["broken_links"]) == 2

    tab.goto(f"{shop.root}/audit/broken_page")
    assert downloaded_column(tab, "anchors") == ["to /tools/moved"]


def test_the_filters_agree_with_the_rows_after_going_back(tab, shop):
    tab.goto(f"{shop.root}/pages")
    for status, text in (("4xx", "was"), ("3xx", "moved")):
        field(tab, "Status").select_option(status)
        field(tab, "URL or title contains").fill(text)
        with tab.expect_navigation():
            button(tab, "Filter").click()
    tab.go_back()
    expect(column(tab, "Status")).to_have_text(["404"])
    expect(field(tab, "Status")).to_have_value("4xx")
    expect(field(tab, "URL or title contains")).to_have_value("was")

    field(tab, "Status").select_option("3xx")  # The browser's cache restores a screen as it was left.
    tab.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect(field(tab, "Status")).to_have_value("4xx")


def test_a_text_filter_ignores_spaces_case_escapes_and_fragments(tab, base, shop):
    whole = f"{shop.site.url}blog/post-11"
    typed = {"post-11 ": "Zebra", "CAFÉ": "Éclair", f"{whole}#comments": "Zebra"}
    tab.goto(f"{shop.root}/pages")
    for text, title in typed.items():
        field(tab, "URL or title contains").fill(text)
        with tab.expect_navigation():
            button(tab, "Filter").click()
        expect(column(tab, "Title")).to_have_text([title])
    expect(search(tab, shop, "CAFÉ")).to_contain_text("Éclair")

    typed = {
        "cafe\u0301": "Éclair",
        "éCLAIR": "Éclair",
        "caf%c3%a9": "Éclair",
        "/Ц/": "All about tse",
        "c#": "Eel in C#",
    }
    typed |= {f"{whole}?utm_source=a": "Zebra", "post.11": None, "ß": None, "(": None, "\\": None, "***=": None}
    for text, title in typed.items():
        found = requests.get(f"{base}/api{shop.root}/pages", {"q": text}).json()["items"]
        assert [each["title"] for each in found] == [title] * bool(title), text


def test_blank_values_sort_last_and_accented_titles_in_place(tab, base, shop):
    titles = ["All about home", "All about links", "All about tse", "apple", "Éclair", "Eel in C#", "Zebra"]
    tab.goto(f"{shop.root}/pages?state=fetched&status=200")
    for expected in (titles, titles[::-1]):
        with tab.expect_navigation():
            tab.locator("thead").get_by_text("Title").click()
        expect(column(tab, "Title")).to_have_text(expected + [""] * 12)

    for sort, name in (("-title", "title"), ("words", "word_count"), ("-words", "word_count")):
        found, after = [], 0
        while after is not None:
            part = requests.get(f"{base}/api{shop.root}/pages", {"sort": sort, "limit": 6, "after": after}).json()
            found, after = found + part["items"], part["next"]
        is_blank = [each[name] in (None, "") for each in found]
        assert (len({each["id"] for each in found}), is_blank) == (len(shop.pages), sorted(is_blank))


def test_the_last_bar_of_the_depth_chart_leads_to_its_pages(tab, shop):
    tab.goto(shop.root)
    loaded(tab).locator(".chart", has_text="Pages by depth").get_by_text("Show as a table").click()
    link(tab, "10+").click()
    expect(column(tab, "Depth")).to_have_text(["10", "11"])
    expect(field(tab, "Depth at least")).to_have_value("10")


def test_rank_is_shown_as_a_link_score(tab, shop):
    tab.goto(f"{shop.root}/pages?status=200&sort=-rank")
    expect(column(loaded(tab), "Link score").first).to_have_text("100")
    scores = list(map(int, column(tab, "Link score").all_inner_texts()))
    assert scores == sorted(scores, reverse=True)
    assert 0 <= scores[-1] < 50
    expect(search(tab, shop, "/")).to_contain_text("100 of 100")


def test_chosen_columns_stay_through_filters_and_are_downloaded(tab, shop):
    tab.goto(f"{shop.root}/pages?status=200")
    expand(tab, "Columns")
    for label in ("Status", "Title", "Depth", "Words", "Time (ms)", "Inlinks", "Link score", "Size", "H1"):
        field(tab, f"{label} column").click()
    button(tab, "Show these columns").click()
    expect(tab.locator("thead th")).to_have_text(["URL", "H1", "Size"])
    assert tab.url.endswith("?status=200&columns=url,h1,size")

    field(tab, "URL or title contains").fill("zip")
    button(tab, "Filter").click()
    expect(column(tab, "Size")).to_have_text(["2.5 MB"])
    rows = list(csv.reader(io.StringIO(download(tab, "CSV").decode("utf-8-sig"))))
    assert rows == [["url", "h1", "size"], [shop.site.url + "tools/zip", "", "2500000"]]

    expand(tab, "Columns")
    link(tab, "Reset the columns").click()
    expect(column(tab, "Status")).to_have_text(["200"])
    assert tab.goto(f"{shop.root}/pages?columns=nonsense").status == 422


def test_a_redirect_to_the_wrong_scheme_shows_the_difference(tab, base, serve):
    site = serve({"/old": redirect("/new"), "/new": page()})
    secure = site.url.replace("http:", "https:")
    listed = requests.post(base, {"list": f"Old URL,New URL\n{site.url}old,{secure}new", "goal": "redirects"})
    tab.goto(f"/crawls/{Crawl(int(listed.url.rpartition('/')[2])).wait().id}/redirects")
    expect(tab.locator("tbody div")).to_have_text([f"ends at {site.url}new 200", f"should end at {secure}new"])
    expect(tab.locator("tbody mark")).to_have_text(["http", "https"])
