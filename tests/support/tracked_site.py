"""A site that is crawled repeatedly under one name, and what its corpus reports."""

import uuid

from crawlyard.api import CrawlHandle, Crawlyard
from tests.support.crawls import sql


class TrackedSite:
    def __init__(self, site, start):
        self.site, self._start, self.name, self.cursor = site, start, f"site-{uuid.uuid4().hex}", 0

    def begin(self, *seeds, **options):
        return CrawlHandle(self._start(*seeds or [self.site], name=self.name, max_retries=0, **options).id)

    def crawl(self, changes=None, *seeds, **options):
        self.site.routes.update(changes or {})
        (handle := self.begin(*seeds, **options)).wait(90)
        return handle

    def news(self):
        updates = list(Crawlyard().updates(self.name, self.cursor))
        self.cursor = updates[-1].cursor if updates else self.cursor
        return {each.url.removeprefix(self.site.origin): each.reason or each.change for each in updates}

    @property
    def pages(self):
        rows = sql("SELECT * FROM current_pages WHERE name = %s", self.name)
        return {row["url"].removeprefix(self.site.origin): row for row in rows}
