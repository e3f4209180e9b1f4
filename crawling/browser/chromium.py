"""Finds the browser that --render needs."""

import os
import shutil
from importlib.util import find_spec

from crawlyard.runtime.errors import CrawlyardError

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def chromium_on_path() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


def require_chromium() -> None:
    if not find_spec("playwright"):
        raise CrawlyardError("Rendering needs Playwright, which is not installed. Run `pip install playwright`.")
    if chromium_on_path():
        return
    from playwright.sync_api import sync_playwright  # an optional extra

    with sync_playwright() as playwright:
        if not os.path.exists(playwright.chromium.executable_path):
            raise CrawlyardError(
                "Rendering needs Chromium. Run `apt install chromium` or `playwright install chromium`."
            )
