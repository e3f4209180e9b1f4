"""Checks that apply to all screens: escaping, layout and accessibility."""

import pytest
import requests
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.crawls import Crawl, execute, sql
from tests.support.site import Reply, page

from .steps import link, loaded, opened_crawl

HOSTILE = "<img src=x onerror=alert(1)>\"'></title><script>alert(2)</script>"
CRAWL_SCREENS = ["", "/pages", "/audit", "/audit/h1_missing", "/duplicates", "/tree", "/diff", "/items", "/downloads"]
CRAWL_SCREENS += ["/settings", "/again", "/delete", "/search?q=alert", "/diff?value=x", "/inlinks?url=http://out.test/"]
CRAWL_SCREENS += ["/segments", "/traffic", "/audit?segment=odd", "/pages?columns=status,url,title,h1,canonical,clicks"]
PAGE_SCREENS = ["", "/links/in", "/links/out", "/links/redirects", "/markdown"]


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_screens_escape_html_fit_the_window_and_pass_axe(open_tab, base, serve, crawl, scheme, width):
    escaped = HOSTILE.replace("<", "&lt;")
    anchor = f'<a href="/1?{escaped.replace(chr(34), "")}">{escaped}</a><a href="/gone">{escaped}</a>'
    anchor += f'<a href="http://out.test/">{escaped}</a>'
    site = serve(
        {"*": page("javascript:alert(3)", "/" + "long" * 100, title="earlier", text=anchor), "/gone": Reply(status=404)}
    )
    options = {"name": HOSTILE + scheme, "main_text": True, "rules": '[items.link]\nfields.text = "a"\n'}
    crawl(site, **options)
    site.routes["*"] = site.routes["*"].replace("earlier", escaped)
    root = f"/crawls/{crawl(site, **options).id}"
    requests.post(f"{base}{root}/segments", {"segments": f"odd = 1|{HOSTILE}"}).raise_for_status()
    clicks = f"Page\tClicks\t{HOSTILE}\n{site.url}\t5\t1\n{site.url}2?{HOSTILE}\t3\t2\n"
    requests.post(f"{base}{root}/traffic", files={"file": ("clicks.tsv", clicks)}).raise_for_status()
    tab = open_tab(base, color_scheme=scheme, viewport={"width": width, "height": 700})
    tab.goto(f"{root}/search?q=/")
    expect(tab.locator("dd", has_text=HOSTILE).first).to_be_visible()
    listed = requests.post(base, {"list": f"url\tnote\n{site.url}1?{HOSTILE}\t{HOSTILE}", "goal": "redirects"})
    Crawl(int(listed.url.rpartition("/")[2])).wait()
    requests.post(f"{base}/schedules", {"crawl": root.rpartition("/")[2], "when": "0 3 1 1 *"}).raise_for_status()
    occurrences = (
        f"{root}/audit/broken_page/{sql('SELECT max(id) FROM urls WHERE status = 404 AND role = %s', 'page')[0]['max']}"
    )
    paths = [
        listed.url + "/redirects",
        occurrences,
        "/",
        "/schedules",
        f"/schedules/{sql('SELECT max(id) FROM schedules')[0]['max']}",
        "/workers",
        "/api/docs",
        *(root + end for end in CRAWL_SCREENS),
    ]
    for path in [*paths, *(tab.url + end for end in PAGE_SCREENS)]:
        assert tab.goto(path).status == 200, path
        expect(loaded(tab).locator("[data-chart]:not(:has(canvas)), #viewer:not(:has(.opblock))")).to_have_count(0)
        tab.evaluate("document.querySelectorAll('details:not([data-folder])').forEach((each) => (each.open = true))")
        assert tab.locator("main img, main script, [href^=javascript]").count() == 0, path
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
        violations = Axe().run(tab).response["violations"]
        serious = [
            (each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")
        ]
        assert serious == [], path
    execute("DELETE FROM schedules WHERE name = %s", options["name"])


def test_the_keyboard_alone_starts_a_crawl_and_reaches_a_finding(tab, serve):
    def move_to(text):
        for _ in range(60):
            tab.keyboard.press("Tab")
            if tab.evaluate("document.activeElement.id || document.activeElement.textContent") == text:
                return
        pytest.fail(f"the Tab key does not reach {text}")

    tab.goto("/")
    move_to("urls")
    tab.keyboard.type(serve({"/": page("/gone")}).url + "\n")
    opened_crawl(tab)
    expect(link(tab, "Client errors (4xx)")).to_be_visible()
    move_to("Client errors (4xx)")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("1–1 of 1")).to_be_visible()
