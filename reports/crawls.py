"""Lists of crawls."""

from sqlalchemy import literal_column
from sqlmodel import col, func, select

from crawlyard.models.crawls import CORPUS_NOTE, RUN_SECONDS
from crawlyard.models.session import session_scope
from crawlyard.models.tables import Crawl

from .rows import columns, read
from .status import STATUS_COLUMNS, Status, status_from


def list_crawls(limit: int, before: int | None = None, name: str | None = None, offset: int = 0) -> list[Status]:
    """Lists crawls, latest first: all, or those older than the crawl `before`, or those of one name."""
    query = select(*columns(Crawl, STATUS_COLUMNS)).add_columns(
        literal_column(RUN_SECONDS).label("seconds"), literal_column(CORPUS_NOTE).label("corpus_note")
    )
    if before:
        query = query.where(Crawl.id < before)
    if name is not None:
        query = query.where(Crawl.name == name)
    return [status_from(row) for row in read(query.order_by(col(Crawl.id).desc()).offset(offset).limit(limit))]


def count_crawls() -> int:
    with session_scope() as session:
        return session.exec(select(func.count()).select_from(Crawl)).one()


def baseline_of(crawl: Status) -> int | None:
    """Finds the earlier crawl of the same name to compare with: the last that has not failed.

    An `ok` crawl prefers the last that was `ok` too, since more can be compared. A checked list is compared with lists.
    """
    query = select(Crawl.id).where(Crawl.name == crawl.name, Crawl.id < crawl.id, Crawl.health != "failed")
    query = query.where(col(Crawl.options).contains({"list_mode": crawl.options["list_mode"]}))
    if crawl.health == "ok":
        query = query.order_by(col(Crawl.health) != "ok")
    with session_scope() as session:
        return session.exec(query.order_by(col(Crawl.id).desc()).limit(1)).first()


def latest_of_series(prefix: str, name: str | None) -> list[int]:
    """Finds the latest crawl that has fetched something and has not failed, for each name that starts with `prefix`."""
    query = select(func.max(Crawl.id)).where(func.starts_with(Crawl.name, prefix), Crawl.fetched > 0)
    query = query.where(col(Crawl.health).is_distinct_from("failed"))
    if name is not None:
        query = query.where(Crawl.name == name)
    with session_scope() as session:
        return sorted(session.exec(query.group_by(Crawl.name)))
