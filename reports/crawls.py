"""Lists of crawls."""

from sqlalchemy import literal_column
from sqlmodel import col, func, select

from crawlyard.models.crawls import RUN_SECONDS
from crawlyard.models.session import session_scope
from crawlyard.models.tables import Crawl

from .rows import columns, read
from .status import STATUS_COLUMNS, Status, status_from


def list_crawls(limit: int, before: int | None = None, name: str | None = None, offset: int = 0) -> list[Status]:
    """Lists crawls, latest first: all, or those older than the crawl `before`, or those of one name."""
    query = select(*columns(Crawl, STATUS_COLUMNS)).add_columns(literal_column(RUN_SECONDS).label("seconds"))
    if before:
        query = query.where(Crawl.id < before)
    if name is not None:
        query = query.where(Crawl.name == name)
    return [status_from(row) for row in read(query.order_by(col(Crawl.id).desc()).offset(offset).limit(limit))]


def count_crawls() -> int:
    with session_scope() as session:
        return session.exec(select(func.count()).select_from(Crawl)).one()


def baseline_of(crawl: Status) -> int | None:
    """Finds the last earlier crawl of a series that is whole. A checked list is none for a site's crawl."""
    before = crawl.id
    while earlier := list_crawls(50, before, crawl.name):
        for each in earlier:
            if each.is_whole and each.options["list_mode"] == crawl.options["list_mode"]:
                return each.id
        before = earlier[-1].id
    return None


def latest_of_series(prefix: str, name: str | None) -> list[int]:
    """Finds the latest crawl that has fetched something, for each series whose name starts with `prefix`."""
    query = select(func.max(Crawl.id)).where(func.starts_with(Crawl.name, prefix), Crawl.fetched > 0)
    if name is not None:
        query = query.where(Crawl.name == name)
    with session_scope() as session:
        return sorted(session.exec(query.group_by(Crawl.name)))
