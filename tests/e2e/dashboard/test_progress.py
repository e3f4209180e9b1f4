"""What the Overview tab says about a running crawl and about an ended one's health."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.crawls import sql
from tests.support.site import Reply, fan

from .steps import button, link

# Keeps every text that an element has had, so that a test sees a state however briefly it was shown.
RECORD = """(id) => {
  window.texts = [];
  const note = () => texts.push(document.getElementById(id)?.textContent.trim() ?? "");
  new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
  note();
}"""


def watching(open_tab, base, crawl):
    tab = open_tab(base)
    tab.goto(f"/crawls/{crawl.id}")
    return tab


@pytest.mark.slow
def test_a_site_that_is_down_hangs_or_is_slow_has_one_true_cause(open_tab, base, serve, start):
    """The three sites are crawled at once, because each takes several rounds of requests to show."""
    down, hanging, slow = (serve(fan(60)) for _ in range(3))
    hanging.routes |= {f"/{number}": hanging.hang for number in range(60)}
    slow.routes |= {f"/{number}": slow.slowly(7, "<title>Slow</title>") for number in range(60)}
    crawls = [start(down, delay=5, backoff=5), start(hanging, timeout=7, backoff=5), start(slow)]
    tabs = down_tab, hanging_tab, slow_tab = [watching(open_tab, base, crawl) for crawl in crawls]
    crawls[0].until_fetched(1)
    down.close()
    down.routes.clear()
    down.routes["*"] = lambda _: None  # for the connection that is still open
    causes = [f"{down.host} refuses connections", "not respond", "is slow, with a response time of 7."]
    for tab, cause in reversed(list(zip(tabs, causes, strict=True))):
        expect(tab.locator("#bottleneck")).to_contain_text(cause)
        tab.evaluate(RECORD, "bottleneck")
    fetched = crawls[2].status.counts["fetched"]
    crawls[2].until_fetched(fetched + 1)
    expect(slow_tab.locator("#fetched")).not_to_have_text(str(fetched))
    for tab, cause in zip(tabs, causes, strict=True):
        assert [text for text in tab.evaluate("texts") if cause not in text] == []
    for tab, site in ((down_tab, down), (hanging_tab, hanging)):
        assert (tab.inner_text("#rate"), tab.inner_text("#left")) == ("0", "unknown")
        expect(tab.get_by_role("row", name=site.host)).not_to_contain_text(" ms")
    expect(slow_tab.get_by_role("row", name=slow.host)).to_contain_text(re.compile(r"7,\d{3} ms"))
    for crawl in crawls[:2]:
        assert not sql("SELECT FROM pages WHERE crawl_id = %s AND status IS NULL AND response_seconds >= 0", crawl.id)


def test_the_time_left_is_fair_from_the_start_and_a_double_click_pauses(open_tab, base, serve, start):
    crawl = start(serve(fan(40)), delay=0.25)
    tab = watching(open_tab, base, crawl)
    tab.evaluate(RECORD, "left")
    expect(tab.locator("#left")).not_to_have_text("unknown")
    expect(tab.locator("#fetched")).not_to_have_text(re.compile("^[01]$"))
    assert [text for text in tab.evaluate("texts") if not re.fullmatch(r"unknown|(under|about) [12]\d s", text)] == []
    # The second click comes after the page has shown the result of the first.
    box = button(tab, "Pause").bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    tab.mouse.click(*spot)
    expect(tab.locator("h1")).to_contain_text("paused")
    under_the_pointer = tab.evaluate_handle("([x, y]) => document.elementFromPoint(x, y)", spot).as_element()
    assert (under_the_pointer.inner_text(), under_the_pointer.is_disabled()) == ("Pause", True)
    tab.mouse.click(*spot)
    assert crawl.status.state == "paused"


def test_an_idle_crawl_list_shows_new_crawls_and_why_one_failed(tab, serve, crawl):
    site = serve(fan(2))
    good = crawl(site)
    tab.goto("/")
    site.routes = {"*": Reply(status=403)}
    crawl(site)
    row = tab.get_by_role("row", name=site.host).first
    expect(row).to_contain_text("failed")
    expect(row).to_contain_text("403")
    row.get_by_role("link").click()
    expect(tab.locator("#health")).to_have_text("failed")
    link(tab, f"#{good.id}").click()
    expect(tab.locator("#health")).to_have_text("ok")
