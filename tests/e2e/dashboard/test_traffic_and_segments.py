"""Attaching traffic data and defining segments, and what they add to the other screens."""

import io
import re

import openpyxl
import requests
from playwright.sync_api import expect

from tests.support.audit_site import good
from tests.support.crawls import Crawl

from .steps import button, download, downloaded_column, field, link, loaded

ROUTES = {"/": good("home", "/blog/a", "/p/1"), "/blog/a": good("a", "/blog/gone"), "/p/1": good("one", h1="")}


def attach(tab, text):
    field(tab, "File").set_input_files({"name": "Pages.csv", "mimeType": "text/csv", "buffer": text.encode()})
    button(tab, "Attach").click()


def test_traffic_data_is_attached_shown_and_removed(tab, serve, crawl):
    site = serve(ROUTES)
    tab.goto(f"/crawls/{crawl(site).id}/traffic")
    expect(tab.get_by_text("No traffic data is attached.")).to_be_visible()
    button(tab, "Attach").click()
    expect(field(tab, "File")).to_have_accessible_description(re.compile("^Choose a file."))
    attach(tab, "")
    expect(tab.locator("#file-problem")).to_contain_text("The file is empty.")
    rows = ["/p/1,120,2.5", "/blog/a,30,8", "/unlinked,7,20"]
    attach(
        tab, "Top pages,Clicks,Position\n" + "\n".join(f"https://live.test{row}" for row in rows) + "\n(not set),1,1"
    )
    expect(tab.locator("#file-problem")).to_contain_text("use “Host in the file” live.test")

    field(tab, "Host in the file").fill("live.test")  # The form still has the file.
    field(tab, "Rank findings by").fill("position")
    button(tab, "Attach").click()
    expect(tab.locator("#rank_by-problem")).to_contain_text("Set “Rank findings by” to one of clicks.")
    field(tab, "Rank findings by").fill("")
    button(tab, "Attach").click()
    expect(tab.get_by_role("status").first).to_contain_text("Attached 3 URLs. This crawl has 2 of them.")
    expect(tab.get_by_role("status").first).to_contain_text("(not set)")
    expect(tab.get_by_role("row", name="Clicks ranks the findings")).to_contain_text("157")
    link(tab, "Not in crawl 1").click()
    assert downloaded_column(tab, "url") == [site.url + "unlinked"]

    link(tab, "See the busiest pages").click()
    expect(tab.locator("tbody tr").first).to_contain_text(re.compile(r"/p/1.*120\s*2.5", re.S))
    link(tab, "Audit").click()
    expect(tab.get_by_role("row", name="H1")).to_contain_text("120 clicks")

    link(tab, "Traffic").click()
    tab.once("dialog", lambda dialog: dialog.accept())
    button(tab, "Remove the traffic data").click()
    expect(tab.get_by_text("No traffic data is attached.")).to_be_visible()
    link(tab, "Pages").click()
    expect(tab.get_by_role("columnheader").last).to_have_text("Link score")


def test_segments_are_defined_and_filter_the_audit_and_the_pages(tab, base, serve, crawl):
    site = serve(ROUTES)
    root = f"/crawls/{crawl(site).id}"
    tab.goto(f"{root}/audit?segment=blog")
    expect(tab.get_by_text("This crawl has no segments. Define them on its Segments tab.")).to_be_visible()
    tab.goto(f"{root}/segments")
    for text, problem in {
        "/blog/": "Line 1 is not valid.",
        "blog = (": "In the segment “blog”, '(' is not a regular expression",
        "blog = (?P<a>b)": "not supported",
    }.items():
        field(tab, "Segments").fill(text)
        button(tab, "Save").click()
        expect(tab.locator("#segments-problem")).to_contain_text(problem)
    field(tab, "Segments").fill("blog = '^/blog/'\n\nshop = /p/\nshop = /cart")
    button(tab, "Save").click()
    expect(tab.locator("tbody td:first-child")).to_contain_text(["blog", "shop", "other"])
    expect(field(tab, "Segments")).to_have_value("blog = ^/blog/\nshop = /p/\nshop = /cart")
    link(tab, "Pages of blog").click()
    assert downloaded_column(tab, "url") == [site.url + "blog/a", site.url + "blog/gone"]

    link(tab, "Audit").click()
    for segment in ("blog", "shop"):
        field(tab, "Segment").select_option(segment)
        with tab.expect_navigation():
            button(tab, "Filter").click()
    checks = set(downloaded_column(loaded(tab), "check"))
    assert "h1_missing" in checks
    assert "broken_page" not in checks
    workbook = openpyxl.load_workbook(io.BytesIO(download(tab, "Download all findings (Excel)")))
    assert not any("blog/gone" in str(row) for sheet in workbook for row in sheet.values)
    assert "segment “shop”" in download(tab, "Download the report").decode()
    tab.go_back()
    expect(field(tab, "Segment")).to_have_value("blog")
    link(tab, "Client errors (4xx)").click()
    link(tab, "1 occurrence").click()
    expect(tab.get_by_text("Filtered by segment: blog.")).to_be_visible()
    assert downloaded_column(tab, "source_url") == [site.url + "blog/a"]

    again = Crawl(requests.post(f"{base}/api{root}/recrawl", json={}).json()["id"]).wait()
    assert again.status.options["audit"]["segments"] == {"blog": ["^/blog/"], "shop": ["/p/", "/cart"]}
    tab.goto(f"{root}/segments")
    field(tab, "Segments").fill("")
    button(tab, "Save").click()
    expect(tab.get_by_text("This crawl has no segments.")).to_be_visible()
