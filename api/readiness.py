"""Refuses, before a crawl starts, what would stall it later."""

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.crawling.options import CrawlOptions
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.settings import settings


def check_ready(options: CrawlOptions) -> None:
    """Of workers on other machines nothing is known here."""
    if settings().embeds_workers and options.render:
        require_chromium()
    if settings().embeds_workers and options.on_pages and not options.on_pages_broker:
        raise UsageError("The embedded Redis is not your app's broker: give --on-pages-broker too.")
