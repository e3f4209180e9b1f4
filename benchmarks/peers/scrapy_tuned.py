"""Scrapy as an expert would tune it: lxml directly, its own seen-set, high concurrency, extras off."""

from collections.abc import Iterator
from typing import Any

import scrapy
from lxml_fields import fields_of
from scrapy.crawler import CrawlerProcess
from task import OUTPUT, SEEDS, new_links


class Spider(scrapy.Spider):
    name = "tuned"
    start_urls = SEEDS

    def parse(self, response: Any) -> Iterator[Any]:
        if b"html" not in response.headers.get("Content-Type", b""):
            return
        record = fields_of(response.url, response.body)
        yield record
        for url in new_links(record):
            yield scrapy.Request(url, dont_filter=True)


process = CrawlerProcess(
    {
        "FEEDS": {OUTPUT: {"format": "jsonlines"}},
        "ROBOTSTXT_OBEY": True,
        "LOG_LEVEL": "ERROR",
        "CONCURRENT_REQUESTS": 64,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 64,
        "DOWNLOAD_DELAY": 0,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REFERER_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "MEMUSAGE_ENABLED": False,
        "DOWNLOADER_STATS": False,
    }
)
process.crawl(Spider)
process.start()
