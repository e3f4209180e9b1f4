"""Tries extraction rules on one page."""

import uuid
from dataclasses import replace

from msgspec import Struct

from crawlyard.crawling.reasons import explain
from crawlyard.reports.items import Item, ItemSummary, every_item, item_summaries
from crawlyard.reports.pages import PageFilter, page_records
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.services.progress import wait

from .crawl_requests.request import CrawlRequest
from .pruning.crawls import delete_by_request
from .start import start_crawl


class RulesTrial(Struct):
    """The items that rules extract from one page. `url` is its final URL, and `detail` describes any parsing problem."""

    url: str
    items: list[Item]
    summaries: list[ItemSummary]
    detail: str | None


def try_rules(request: CrawlRequest) -> RulesTrial:
    """Crawls the request's single start URL, returns its items, and deletes the crawl."""
    request = replace(request.changed({"depth": 0, "max_retries": 0}), name=f"try-rules-{uuid.uuid4().hex[:8]}")
    crawl_id = start_crawl(request)
    try:
        if problem := wait(crawl_id).login_problem:
            raise CrawlyardError(f"The trial crawl stopped because {problem}.")
        fields = ["url", "depth", "ok", "status", "reason", "detail", "word_count", "redirect_to"]
        pages = list(page_records(crawl_id, fields, PageFilter(depth=0)))
        page = next((each for each in pages if not each["redirect_to"]), pages[-1])
        if page["word_count"] is None or page["reason"]:
            problem = "it is not an HTML page" if page["ok"] else f"it returned status {page['status']}"
            problem = explain(page["reason"], page["detail"]) if page["reason"] else problem
            raise CrawlyardError(f"Could not read {page['url'][:200]}: {problem}.")
        return RulesTrial(page["url"], list(every_item(crawl_id)), item_summaries(crawl_id), page["detail"])
    finally:
        delete_by_request(crawl_id, force=True)
