"""Reads the findings that the last audit stored."""

from collections.abc import Iterator

from sqlmodel import col, func, select

from crawlyard.models.database import Record
from crawlyard.models.session import session_scope
from crawlyard.models.tables.answers import Finding
from crawlyard.models.views import AuditRow
from crawlyard.reports.rows import Query, read, read_in_chunks


def _of_check(crawl_id: int, check_name: str) -> Query:
    query = select(AuditRow.page_id, AuditRow.url, AuditRow.detail, AuditRow.linked_from)
    return query.where(AuditRow.crawl_id == crawl_id, AuditRow.check_name == check_name)


def finding_counts(crawl_id: int) -> dict[str, int]:
    """Counts the findings of each check that has any."""
    query = select(Finding.check_name, func.count()).where(Finding.crawl_id == crawl_id).group_by(Finding.check_name)
    with session_scope() as session:
        return dict(session.exec(query).all())


def findings_of(crawl_id: int, check_name: str, limit: int, after: int = 0) -> list[Record]:
    """Lists one check's findings. `after` is the id of the last page already seen."""
    query = _of_check(crawl_id, check_name).where(col(AuditRow.page_id) > after)
    return read(query.order_by(col(AuditRow.page_id)).limit(limit), by_index=True)


def every_finding_of(crawl_id: int, check_name: str) -> Iterator[Record]:
    """Yields all of one check's findings."""
    for chunk in read_in_chunks(_of_check(crawl_id, check_name), AuditRow.page_id, 2000):
        yield from chunk
