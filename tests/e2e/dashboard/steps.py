"""Browser steps that several test files share."""

import csv
import io
import re
from pathlib import Path

import openpyxl
from playwright.sync_api import expect

from tests.support.crawls import Crawl

GUIDE = Path(__file__).parents[3] / "docs" / "dashboard.md"


def link(tab, name):
    return tab.get_by_role("link", name=name, exact=True)


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def field(tab, label):
    return tab.get_by_label(label, exact=True)


def expand(tab, *titles):
    for title in titles:
        tab.locator("summary").get_by_text(title, exact=True).click()


def fill_in(tab, url, *groups, goal="Only crawl"):
    """Fills in the start URL of a new crawl, and expands these groups of options."""
    tab.goto("/")
    field(tab, goal).check()
    field(tab, "Site to crawl").fill(url)
    expand(tab, "Options", *groups)


def upload(tab, label, content):
    field(tab, f"{label}, from a file").set_input_files({"name": "file", "mimeType": "text/plain", "buffer": content})


def opened_crawl(tab, origin=""):
    """Waits for a crawl's overview, and returns that crawl."""
    tab.wait_for_url(re.compile(r"/crawls/\d+$"))
    return Crawl(int(tab.url.rpartition("/")[2]), origin)


def loaded(tab):
    """Waits until the screen has no loading notice, and returns the tab."""
    expect(tab.get_by_text(re.compile("Loading the |Comparing the crawls"))).to_have_count(0)
    return tab


def download(tab, name):
    with tab.expect_download() as started:
        link(tab, name).click()
    return started.value.path().read_bytes()


def downloaded_column(tab, name):
    """Downloads the list on screen in both formats, which must agree, and returns one column."""
    in_csv = [row[name] for row in csv.DictReader(io.StringIO(download(tab, "CSV").decode("utf-8-sig")))]
    head, *rows = openpyxl.load_workbook(io.BytesIO(download(tab, "Excel"))).active.values
    assert [str(row[head.index(name)] or "") for row in rows] == in_csv
    return in_csv
