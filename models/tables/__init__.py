"""The SQLModel tables. `Table.metadata` holds them all."""

from . import answers, corpus, crawls, frontier, pages
from .columns import Table
from .crawls import Crawl, CrawlStat, Domain

__all__ = ["Crawl", "CrawlStat", "Domain", "Table", "answers", "corpus", "crawls", "frontier", "pages"]
