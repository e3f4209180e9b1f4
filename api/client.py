"""Start a crawl, wait for it and read its pages, from Python. It uses the same settings as the command."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlmodel import Session, col, select

from crawlyard.api.crawl_requests import new_request
from crawlyard.crawling.options import CrawlOptions
from crawlyard.frontier import control
from crawlyard.models import Link, Page
from crawlyard.models.crawls import find_crawl
from crawlyard.models.pool import engine
from crawlyard.reports.status import Status
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.tasks.maintenance.outbox import settle
from crawlyard.tasks.monitor import current_status

from .stack import opened

__all__ = [
    "CrawlHandle",
    "CrawlOptions",
    "Crawlyard",
    "CrawlyardError",
    "Link",
    "Page",
    "Status",
    "open_crawlyard",
    "session",
]
_CHUNK = 200


def session() -> Session:
    """For queries of your own on `Page`, `Link` and the other SQLModel classes. The database must be running."""
    return Session(engine)


@dataclass(frozen=True)
class CrawlHandle:
    id: int

    def status(self) -> Status:
        return current_status(self.id)

    def wait(self, timeout: float | None = None) -> Status:
        """Returns when the crawl is no longer running. Raises TimeoutError, and the crawl goes on."""
        started = time.monotonic()
        while (status := self.status()).state == "running":
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"crawl {self.id} is still running")
            time.sleep(0.1)
        settle(self.id)
        return status

    def pages(self) -> Iterator[Page]:
        """In the order they were found, a few at a time."""
        after = 0
        with session() as db:
            query = select(Page).where(Page.crawl_id == self.id).order_by(col(Page.id)).limit(_CHUNK)
            while chunk := db.exec(query.where(Page.id > after)).all():
                db.expunge_all()
                db.rollback()
                after = chunk[-1].id
                yield from chunk


class Crawlyard:
    def start(self, *urls: str, name: str | None = None, options: CrawlOptions | None = None) -> CrawlHandle:
        given = options.model_dump(exclude_unset=True) if options else {}
        return CrawlHandle(control.start_crawl(new_request(urls, given, name=name, seeds=None)))

    def find(self, crawl: str | int | None = None) -> CrawlHandle:
        """By id or name, or the latest of all."""
        return CrawlHandle(find_crawl(crawl))


@contextmanager
def open_crawlyard() -> Iterator[Crawlyard]:
    """Whatever parts are embedded run until the block ends."""
    with opened(workers=True, creates_tables=True):
        yield Crawlyard()
