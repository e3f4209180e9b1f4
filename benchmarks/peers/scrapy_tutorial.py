"""Scrapy as its tutorial would write it, with its default concurrency and no delay."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import scrapy
from scrapy.crawler import CrawlerProcess
from task import FOLLOWS, OUTPUT, SEEDS


class Spider(scrapy.Spider):
    name = "tutorial"
    start_urls = SEEDS
    allowed_domains = tuple(urlsplit(seed).hostname for seed in SEEDS)

    def parse(self, response: Any) -> Iterator[Any]:
        if not isinstance(response, scrapy.http.HtmlResponse):
            return
        words = " ".join(response.xpath("//body//text()[not(parent::script or parent::style)]").getall()).split()
        links = [
            {"url": response.urljoin(a.attrib["href"]), "anchor": a.xpath("string()").get(), "rel": a.attrib.get("rel")}
            for a in response.css("a[href]")
        ]
        yield {
            "url": response.url,
            "status": response.status,
            "title": response.css("title::text").get(),
            "description": response.css("meta[name=description]::attr(content)").get(),
            "h1": response.css("h1").xpath("string()").get(),
            "language": response.css("html::attr(lang)").get(),
            "canonical": response.css("link[rel=canonical]::attr(href)").get(),
            "robots": response.css("meta[name=robots]::attr(content)").get(),
            "text": " ".join(words),
            "word_count": len(words),
            "links": links,
        }
        if FOLLOWS == "all" or response.url in SEEDS:
            yield from response.follow_all([link["url"] for link in links if link["url"].startswith("http")])


process = CrawlerProcess({"FEEDS": {OUTPUT: {"format": "jsonlines"}}, "ROBOTSTXT_OBEY": True, "LOG_LEVEL": "ERROR"})
process.crawl(Spider)
process.start()
