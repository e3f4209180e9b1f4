"""Reads the stored findings of an audit. Tokens in URLs are masked, because audits are shared with other people."""

from collections.abc import Iterator

import msgspec
from sqlmodel import col, func, select

from crawlyard.models.database import Record
from crawlyard.models.session import session_scope
from crawlyard.models.tables.answers import Audit, Finding
from crawlyard.models.tables.pages import Url
from crawlyard.reports.masking import Masker
from crawlyard.reports.queries import read_records
from crawlyard.reports.rows import Query, columns, read, read_in_chunks

from . import results
from .summary import AuditSummary

_LINKS = """
    SELECT u.url, (SELECT url FROM urls WHERE id = l.holder) AS source_url, l.target, l.anchor,
           link_placement(l.placement) AS placement
    FROM findings f JOIN urls u ON u.id = f.url_id,
         unnest(f.holders, f.targets, f.anchors, string_to_array(f.placements, NULL)) l(holder, target, anchor, placement)
    WHERE f.crawl_id = %s AND profile = %s AND check_name = %s AND position BETWEEN %s AND %s
    ORDER BY position, l.holder, l.target, l.anchor"""
_LINKS_IN_A_CHUNK = 20_000


def stored_summary(crawl_id: int, profile: str = "") -> AuditSummary | None:
    with session_scope() as session:
        audit = session.get(Audit, (crawl_id, profile))
        summary = audit.summary if audit else None
    return msgspec.convert(Masker(crawl_id).mask(summary), AuditSummary) if summary else None


def _of_check(query: Query, crawl_id: int, profile: str, check_name: str) -> Query:
    return query.where(
        col(Finding.crawl_id) == crawl_id, col(Finding.profile) == profile, col(Finding.check_name) == check_name
    )


def _with_urls(crawl_id: int, profile: str, check_name: str) -> Query:
    fields = columns(Finding, ["position", "detail", "linked_from", "reach", "cause"])
    query = select(col(Finding.url_id).label("page_id"), Url.url, *fields).join(Url, col(Url.id) == Finding.url_id)
    return _of_check(query, crawl_id, profile, check_name)


def findings_of(crawl_id: int, profile: str, check_name: str, limit: int, after: int = 0) -> list[results.Finding]:
    """Lists one check's findings, those that affect the most pages first. `after` is the last page id already seen."""
    query = _with_urls(crawl_id, profile, check_name)
    if after:
        last = _of_check(select(Finding.position), crawl_id, profile, check_name).where(col(Finding.url_id) == after)
        query = query.where(col(Finding.position) > func.coalesce(last.correlate(None).scalar_subquery(), 0))
    rows = read(query.order_by(col(Finding.position)).limit(limit), by_index=True)
    return msgspec.convert(Masker(crawl_id).mask(rows), list[results.Finding])


def every_finding_of(crawl_id: int, profile: str, check_name: str) -> Iterator[results.Finding]:
    masker = Masker(crawl_id)
    for chunk in read_in_chunks(_with_urls(crawl_id, profile, check_name), Finding.position, 2000):
        yield from msgspec.convert(masker.mask(chunk), list[results.Finding])


def every_link_of(crawl_id: int, profile: str, check_name: str) -> Iterator[Record]:
    """Yields the links that cause one check's findings."""
    sizes = select(Finding.position, func.cardinality(Finding.holders).label("links"))
    sizes = sizes.where(col(Finding.holders).is_not(None)).order_by(col(Finding.position))
    rows = read(_of_check(sizes, crawl_id, profile, check_name))
    first, links = 0, 0
    masker = Masker(crawl_id)
    for row in rows:
        links += row["links"]
        if links >= _LINKS_IN_A_CHUNK or row is rows[-1]:
            chunk = read_records(_LINKS, [crawl_id, profile, check_name, first, row["position"]])
            yield from masker.mask(chunk)
            first, links = row["position"] + 1, 0
