"""Lists the pages of a crawl, filtered and sorted."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlmodel import col, func, select

from crawlyard.models.database import PLAN_FOR_SORTING, Record, value
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.views import Page
from crawlyard.runtime.errors import UsageError

from .analysis.refresh import rank_if_ended, refresh
from .pages import CHUNK, PageFilter, translate_filter_errors
from .paging import Paging, ResultPage, every_result_page
from .rows import columns, is_among, read

# The sort keys, with the id as a tiebreaker. Keyset pagination requires that they are never null.
SORTS: dict[str, list[Any]] = {
    "found": [],
    "url": [Page.url],
    "title": [func.lower(func.coalesce(Page.title, ""))],
    "status": [func.coalesce(Page.status, 0)],
    "depth": [Page.depth],
    "words": [func.coalesce(Page.word_count, -1)],
    "time": [func.coalesce(Page.response_seconds, -1)],
    "inlinks": [func.coalesce(Page.inlinks, -1)],
    "rank": [func.coalesce(Page.rank, -1)],
}


class ListedPage(Struct):
    """The main fields of a page."""

    id: int
    url: str
    state: str
    status: int | None
    reason: str | None
    depth: int
    title: str | None
    word_count: int | None
    response_seconds: float | None
    inlinks: int | None
    rank: float | None
    indexable: bool


def sorts_by_rank(sort: str) -> bool:
    """Returns whether a sort key is computed by the rank analysis."""
    return sort.removeprefix("-") in ("rank", "inlinks")


def sort_order(sort: str) -> list[Any]:
    """Returns the ORDER BY columns for a key of SORTS. A leading minus means descending."""
    if sort.removeprefix("-") not in SORTS:
        raise UsageError(f"Cannot sort by {sort[:30]!r}. Choose from {', '.join(SORTS)}. Prefix - for descending.")
    keys = [*SORTS[sort.removeprefix("-")], col(Page.id)]
    return [key.desc() for key in keys] if sort.startswith("-") else keys


def _sorted_ids(crawl_id: int, only: PageFilter, sort: str) -> Any:
    return select(Page.id).where(Page.crawl_id == crawl_id, *only.conditions()).order_by(*sort_order(sort))


def _read_in_order(page_ids: list[int], fields: Sequence[str]) -> list[Record]:
    query = select(*columns(Page, dict.fromkeys(["id", *fields]))).where(is_among(Page.id, page_ids))
    by_id = {row["id"]: row for row in read(query, by_index=True)}
    return [by_id[page_id] for page_id in page_ids if page_id in by_id]


def list_pages(
    crawl_id: int, only: PageFilter, sort: str, paging: Paging, *, refreshes_rank: bool = True
) -> ResultPage[ListedPage]:
    """Lists the pages that pass a filter. `sort` is a key of SORTS, with a leading minus for descending order.

    Rank is refreshed only for the first page of results, so that the later ones follow the same order.
    """
    query = _sorted_ids(crawl_id, only, sort)
    if paging.after:
        keys = sort_order(sort.removeprefix("-"))
        last = select(*keys).where(Page.id == paging.after).correlate(None).scalar_subquery()
        query = query.where(sa.tuple_(*keys) < last if sort.startswith("-") else sa.tuple_(*keys) > last)
    elif refreshes_rank and sorts_by_rank(sort):
        refresh(crawl_id, "rank")
    elif refreshes_rank:
        rank_if_ended(crawl_id)
    counts_rows = paging.with_total and only != PageFilter()
    with translate_filter_errors(), session_scope() as session:
        db = connection_of(session)
        db.execute(PLAN_FOR_SORTING)
        # Only ids are selected here, so that the sort reads only the tables that it needs.
        counted = query.add_columns(func.count().over()) if counts_rows else query
        found = session.connection().execute(counted.offset(paging.offset).limit(paging.limit + 1)).all()
        if not counts_rows:
            total = value(db, "SELECT queued + fetched + failed + skipped FROM crawls WHERE id = %s", [crawl_id])
        elif found or not paging.offset:
            total = found[0][1] if found else 0
        else:
            total = session.exec(select(func.count()).select_from(query.subquery())).one()
    rows = _read_in_order([row[0] for row in found], ListedPage.__struct_fields__)
    return paging.page((ListedPage(**row) for row in rows), lambda page: page.id, total or 0)


def top_ranked(crawl_id: int, limit: int) -> list[ListedPage]:
    pages = list_pages(crawl_id, PageFilter(ok=True), "-rank", Paging(limit)).items
    return [page for page in pages if page.rank is not None]


def sorted_pages(crawl_id: int, only: PageFilter, sort: str, fields: list[str]) -> Iterator[Record]:
    """Yields these fields of all the pages that pass a filter, in the order of `list_pages`."""
    with translate_filter_errors(), session_scope() as session:
        page_ids = list(session.exec(_sorted_ids(crawl_id, only, sort)))
    chunks = (page_ids[start : start + CHUNK] for start in range(0, len(page_ids), CHUNK))
    return (row for chunk in chunks for row in _read_in_order(chunk, fields))


def every_page(crawl_id: int, only: PageFilter) -> Iterator[Page]:
    """Yields the pages that pass a filter, with all their fields, in the order in which they were found."""
    query = select(Page).where(Page.crawl_id == crawl_id, *only.conditions()).order_by(col(Page.id))

    def read_page(paging: Paging) -> Sequence[Page]:
        with translate_filter_errors(), session_scope(by_index=True) as session:
            return session.exec(query.where(Page.id > paging.after).limit(paging.limit + 1)).all()

    return chain.from_iterable(every_result_page(read_page, lambda page: page.id, Paging(200)))
