"""The form that starts a crawl from a goal, a sheet of redirects or a config file."""

import tomllib

from playwright.sync_api import expect

from tests.support.site import fan, page, redirect

from .steps import button, download, expand, field, fill_in, link, opened_crawl, upload


def test_the_goal_chooses_the_options(tab, serve):
    site = serve(fan(1))
    names = ("sitemaps", "check_external", "main_text")
    for goal, expected in {"Audit a site": [True, True, False], "Collect content": [True, False, True]}.items():
        fill_in(tab, site.url, "Speed", "Content", goal=goal)
        expect(tab.locator("#extract-hint")).to_contain_text("Example: tags[]=a.tag::attr(href)")
        field(tab, "Delay between requests").fill("0")
        button(tab, "Start crawl").click()
        options = opened_crawl(tab).wait().status.options
        assert [options[name] for name in names] == expected


def test_options_that_depend_on_each_other_are_reported_with_all_other_errors(tab):
    fill_in(tab, "", "Limits", "Content", "Login")
    for label, text in {
        "Maximum pages": "x",
        "Click": ".more",
        "Selectors to drop": "nav",
        "Login fields": "a=b",
    }.items():
        field(tab, label).fill(text)
    button(tab, "Start crawl").click()
    expect(tab.get_by_role("alert")).to_contain_text("5 marked fields")
    expect(tab.locator("#render-problem")).to_have_text("“Click” needs a browser, so it also needs “Run JavaScript”.")
    expect(tab.locator("#main_text-problem")).to_have_text(
        "“Selectors to drop” needs “Keep main content as Markdown”. Add that option."
    )
    expect(tab.locator("#login-problem")).to_contain_text("needs the URL of the login page")


def test_a_sheet_of_old_and_new_urls_is_offered_a_redirect_check(tab, serve):
    site = serve({"/old": redirect("/new"), "/new": page()})
    rows = f"{site.url}old;{site.url}new\r\n{site.url}older;{site.url}new\r\n"
    for sheet, answer in ((f"Old URL;New URL\r\n{rows}", "Use the list as start URLs"), (rows, "Check the redirects")):
        requests_before = len(site.requests)
        fill_in(tab, "", "List of URLs", "Speed")
        field(tab, "Delay between requests").fill("0")
        upload(tab, "List", sheet.encode())
        button(tab, "Start crawl").click()
        expect(tab.get_by_text("This list has old and new URLs")).to_be_visible()
        assert len(site.requests) == requests_before
        button(tab, answer).click()
        assert opened_crawl(tab).wait().status.options["list_mode"] == (answer == "Check the redirects")


def test_a_config_file_starts_changes_and_repeats_a_crawl_and_can_be_downloaded(tab, serve):
    site = serve(fan(3))
    tab.goto("/")
    field(tab, "Run a config file").check()
    field(tab, "Config").fill(f"urls = ['{site.url}']\n[crawl]\nheader = 'X-Key: ${{HOME}}'")
    button(tab, "Start crawl").click()
    expect(tab.locator("#config-problem")).to_contain_text("at crawl.header: an uploaded file cannot read the variable")
    field(tab, "Config").fill("")
    config = (
        f"\ufeffname = 'from a file'\r\nurls = ['{site.url}']\r\n[crawl]\r\ndelay = 0\r\nheader = 'X-Key: tulip'\r\n"
    )
    upload(tab, "Config", config.encode())
    button(tab, "Start crawl").click()
    first = opened_crawl(tab).wait()
    assert (first.status.name, site.requests[-1].headers["X-Key"]) == ("from a file", "tulip")

    link(tab, "Settings").click()
    field(tab, "Config").fill("[crawl]\nscope = 'any'")
    button(tab, "Apply config").click()
    expect(tab.locator("#config-problem")).to_contain_text("cannot be changed during a crawl. Choose “Crawl again”")
    field(tab, "Config").fill("[segments]\nfirst = '/0'")
    button(tab, "Apply config").click()
    expect(tab.get_by_text("The config was applied.")).to_be_visible()
    link(tab, "Settings").click()
    saved = tomllib.loads(download(tab, "download its config").decode())
    assert (saved["segments"], saved["crawl"]["header"]) == ({"first": "/0"}, ["X-Key: ${CRAWL_HEADER_X_KEY}"])

    link(tab, "Crawl again").first.click()
    expand(tab, "Config file")
    field(tab, "Config").fill("[crawl]\ndelay = 0\nmax_pages = 2")
    button(tab, "Start crawl").click()
    expect(tab.get_by_text("these no longer apply: “Headers”")).to_be_visible()
    assert opened_crawl(tab).wait().status.counts["fetched"] == 2
