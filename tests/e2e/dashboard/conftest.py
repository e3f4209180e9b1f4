"""Fixtures for a dashboard process that uses the test cluster's workers, and for a real Chromium."""

import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

from crawlyard.crawling.browser.chromium import chromium_on_path
from tests.support.dashboard import serving
from tests.support.site import Site

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def base(cluster):
    """The URL of a dashboard that has no password and may crawl private addresses."""
    with contextlib.closing(Site({})) as flower, serving(cluster, allow_private="1", flower_url=flower.url) as address:
        yield address


@pytest.fixture(scope="package")
def locked(cluster):
    """The URL of a dashboard that has a password and refuses private addresses."""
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
    """Opens tabs. The test fails on a script error, a content security policy violation or a request to another server."""
    tabs, errors = [], []

    def record_error(message):
        if message.type == "error" and not any(
            f"status of {status}" in message.text for status in (401, 404, 413, 422)
        ):
            errors.append(message.text)

    def open_tab(address, **options):
        tabs.append(tab := browser.new_page(base_url=address, **options))
        tab.on("console", record_error)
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
