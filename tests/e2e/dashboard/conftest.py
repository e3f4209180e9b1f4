"""The dashboard as its command serves it, beside workers that run on their own, and a real Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from crawlyard.crawling.browser.chromium import chromium_on_path
from tests.support.dashboard import serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def base(cluster):
    with serving(cluster, allow_private="1", flower_url="http://127.0.0.1:9/") as address:
        yield address


@pytest.fixture(scope="package")
def locked(cluster):
    with serving(cluster, password="sésame") as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_on_path())
        yield browser
        browser.close()


@pytest.fixture
def open_tab(browser, celery_setup):
    """Opens tabs, none of which may have a script error, break the content security policy, or ask another server."""
    tabs, errors = [], []

    def note(message):
        if message.type == "error" and not any(
            f"status of {status}" in message.text for status in (401, 404, 413, 422)
        ):
            errors.append(message.text)

    def open_tab(address, **options):
        tabs.append(tab := browser.new_page(base_url=address, **options))
        tab.on("console", note)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("request", lambda request: request.url.startswith(address) or errors.append(request.url))
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert errors == []


@pytest.fixture
def tab(open_tab, base):
    return open_tab(base)
