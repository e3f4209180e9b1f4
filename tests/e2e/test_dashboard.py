"""The pages, in a real Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from crawlyard.crawling.browser.chromium import chromium_on_path
from tests.support.audit_site import good
from tests.support.dashboard import serving
from tests.support.site import Reply, fan, page

expect.set_options(timeout=30_000)
ATTACK = "<img src=x onerror=alert(1)>\"'></title><script>alert(2)</script>"


@pytest.fixture(scope="module")
def base(cluster):
    with serving(cluster, allow_private="1", flower_url="http://127.0.0.1:9/") as address:
        yield address


@pytest.fixture
def tab(base, celery_setup):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_on_path())
        tab, faults = browser.new_page(base_url=base), []
        tab.on(
            "console",
            lambda message: message.type == "error" and "422" not in message.text and faults.append(message.text),
        )
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: request.url.startswith(base) or faults.append(request.url))
        yield tab
        browser.close()
    assert faults == []


def test_a_crawl_is_started_watched_paused_and_resumed(tab, serve):
    site = serve(fan(3000))
    tab.goto("/")
    tab.get_by_label("Site to crawl").fill(site.url)
    tab.get_by_text("Options").click()
    tab.get_by_label("Seconds between requests").fill("fast")
    tab.keyboard.press("Enter")
    expect(tab.get_by_label("Seconds between requests")).to_have_accessible_description(
        "--delay 'fast' is not valid: it must be a valid number."
    )
    tab.get_by_label("Seconds between requests").fill("0.05")
    tab.get_by_role("button", name="Start crawl").click()
    fetched = tab.locator("#fetched")
    expect(tab.get_by_role("img", name="Pages a second over time")).to_be_visible()
    expect(fetched).not_to_have_text(fetched.inner_text())
    expect(tab.get_by_text("limited by --delay 0.05")).to_be_visible()
    tab.get_by_role("button", name="Pause").click()
    expect(tab.locator("h1")).to_contain_text("paused")
    tab.get_by_role("button", name="Resume").click()
    expect(tab.locator("h1")).to_contain_text("running")
    expect(fetched).not_to_have_text(fetched.inner_text())
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator("h1")).to_contain_text("cancelled")


def test_a_finding_leads_to_its_page_and_on_to_the_link(tab, serve, crawl):
    site = serve({"/": good("home", "/docs/gone", "/docs/a"), "/docs/a": good("a")})
    tab.goto(f"/crawls/{crawl(site).id}")
    tab.get_by_role("link", name="Audit").click()
    tab.get_by_role("link", name="Pages that answer 4xx").click()
    tab.get_by_role("link", name="/docs/gone").click()
    expect(tab.get_by_text("Fetched, with status 404.")).to_be_visible()
    expect(tab.get_by_text("to /docs/gone")).to_be_visible()
    tab.get_by_role("link", name="Tree").click()
    folder = tab.locator("summary", has_text="docs/")
    expect(folder).to_contain_text("2 pages 1 fault")
    folder.press("Enter")
    expect(tab.get_by_role("link", name="gone")).to_be_visible()


def test_filters_live_in_the_address_and_survive_paging(tab, serve, crawl):
    result = crawl(serve(fan(70, Reply(status=404))))
    tab.goto(f"/crawls/{result.id}/pages")
    tab.get_by_label("Status").select_option("4xx")
    tab.get_by_role("button", name="Filter").click()
    tab.get_by_role("link", name="URL", exact=True).click()
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator("tbody tr")).to_have_count(20)
    assert all(part in tab.url for part in ("status=4xx", "sort=url", "after="))


def test_every_page_keeps_hostile_text_as_text_and_fits_a_phone(tab, serve, crawl):
    escaped = ATTACK.replace("<", "&lt;")
    hostile = page(
        "javascript:alert(3)",
        "/" + "long" * 100,
        title=escaped,
        text=f'<a href="/1?{escaped.replace(chr(34), "")}">{escaped}</a>',
    )
    site = serve({"/": hostile, "*": hostile})
    crawl(site, name=ATTACK, max_pages=1)
    root = f"/crawls/{crawl(site, name=ATTACK).id}"
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(f"{root}/pages")
    one_page = tab.locator("tbody a").first.get_attribute("href")
    for path in (
        "/",
        "/workers",
        "/api/docs",
        one_page,
        *(root + end for end in ("", "/pages", "/audit", "/duplicates", "/tree", "/diff", "/audit/h1_missing")),
    ):
        assert tab.goto(path).status == 200, path
        expect(tab.get_by_text("Working it out")).to_have_count(0)
        assert tab.locator("main img, main script, [href^=javascript]").count() == 0, path
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
    tab.goto(one_page)
    expect(tab.locator("dd", has_text=ATTACK).first).to_be_visible()
