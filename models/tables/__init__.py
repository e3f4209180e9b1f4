"""The SQLModel tables. `Table.metadata` holds them all."""

from . import analyses, corpus, crawls, frontier, pages
from .columns import Table
from .crawls import Crawl, CrawlStat, Domain

__all__ = ["Crawl", "CrawlStat", "Domain", "Table", "analyses", "corpus", "crawls", "frontier", "pages"]
