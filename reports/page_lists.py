"""Lists the pages of a crawl, filtered and sorted."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import sqlalchemy as sa
from msgspec import Struct
from sqlmodel import col, func, or_, select

from crawlyard.models.database import PLAN_FOR_SORTING, Record, value
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.views import Page
from crawlyard.runtime.errors import UsageError

from .analysis.refresh import rank_if_ended, refresh
from .page_columns import CustomColumns
from .pages import CHUNK, PageFilter, as_records, segments_of_page, translate_filter_errors
from .paging import Paging, ResultPage, every_result_page
from .rows import columns, is_among, read
from .segments import OTHER, Segments

# Collations differ between servers, and the embedded one has only C, so accents are removed here.
_WITHOUT_ACCENTS = func.regexp_replace(func.normalize(Page.title, sa.text("NFKD")), r"[\u0300-\u036f]", "", "g")
_TITLE = func.replace(func.translate(func.lower(_WITHOUT_ACCENTS), "æøœłđðþı", "aoolddti"), "ß", "ss").collate("C")

# The column that each key sorts by. `found` is the order of the ids.
SORTS: dict[str, Any] = {
    "found": None,
    "url": Page.url,
    "title": Page.title,
    "status": Page.status,
    "depth": Page.depth,
    "words": Page.word_count,
    "time": Page.response_seconds,
    "inlinks": Page.inlinks,
    "rank": Page.rank,
    "title_length": Page.title_length,
    "traffic": Page.traffic,
}


class ListedPage(Struct):
    """The main fields of a page. `columns` has the crawl's own: extracted fields, attached metrics and `segments`."""

    id: int
    url: str
    state: str
    status: int | None
    reason: str | None
    depth: int | None
    title: str | None
    word_count: int | None
    response_seconds: float | None
    inlinks: int | None
    rank: float | None
    indexable: bool
    not_indexable_reason: str | None
    title_length: int | None
    h1: str | None
    headings: list[str] | None
    structured_data_types: list[str] | None
    traffic: float | None
    columns: dict[str, Any]


class SegmentPages(Struct):
    """Counts the pages of one segment. `broken` are those that failed or returned an error status."""

    segment: str
    urls: int = 0
    indexable: int = 0
    redirects: int = 0
    broken: int = 0
    traffic: float | None = None


def sorts_by_rank(sort: str) -> bool:
    """Returns whether a sort key is computed by the rank analysis."""
    return sort.removeprefix("-") in ("rank", "inlinks")


def _sort_keys(sort: str) -> list[Any]:
    """Returns the values to sort by, all in one direction, so that blanks come last. Keyset pagination allows no nulls."""
    if (name := sort.removeprefix("-")) not in SORTS:
        raise UsageError(f"Cannot sort by {sort[:30]!r}. Choose from {', '.join(SORTS)}. Prefix - for descending.")
    if name in ("found", "url"):
        return [Page.url, Page.id] if name == "url" else [Page.id]
    if name == "title":
        is_blank, key = func.coalesce(Page.title, "") == "", func.coalesce(_TITLE, "")
    else:
        is_blank, key = SORTS[name].is_(None), func.coalesce(SORTS[name], 0)
    return [~is_blank if sort.startswith("-") else is_blank, key, Page.id]


def _sorted_ids(crawl_id: int, only: PageFilter, sort: str) -> Any:
    order = [sa.desc(key) if sort.startswith("-") else key for key in _sort_keys(sort)]
    return select(Page.id).where(Page.crawl_id == crawl_id, *only.conditions(crawl_id)).order_by(*order)


def _read_in_order(page_ids: list[int], fields: list[str], custom: CustomColumns) -> Iterator[Record]:
    sources = custom.sources(["id", *(field for field in fields if field != "links")])
    query = select(*columns(Page, sources)).where(is_among(Page.id, page_ids))
    by_id = {row["id"]: row for row in read(query, by_index=True)}
    return as_records([by_id[page_id] for page_id in page_ids if page_id in by_id], fields, custom)


def _listed_pages(crawl_id: int, page_ids: list[int]) -> Iterator[ListedPage]:
    custom, standard = CustomColumns(crawl_id), [name for name in ListedPage.__struct_fields__ if name != "columns"]
    for row in _read_in_order(page_ids, [*standard, *custom.types], custom):
        yield ListedPage(columns={name: row.pop(name) for name in custom.types}, **row)


def list_pages(
    crawl_id: int, only: PageFilter, sort: str, paging: Paging, *, refreshes_rank: bool = True
) -> ResultPage[ListedPage]:
    """Lists the pages that pass a filter. `sort` is a key of SORTS, with a leading minus for descending order.

    Rank is refreshed only for the first page of results, so that the later ones follow the same order.
    """
    if refreshes_rank and not paging.after and sorts_by_rank(sort):
        refresh(crawl_id, "rank")
    elif refreshes_rank and not paging.after:
        rank_if_ended(crawl_id)
    page_ids, total = _ids_on_page(crawl_id, only, sort, paging)
    return paging.page(_listed_pages(crawl_id, page_ids), lambda page: page.id, total)


def list_page_fields(
    crawl_id: int, only: PageFilter, sort: str, fields: list[str], paging: Paging
) -> ResultPage[Record]:
    """Works like `list_pages`, but returns the id and these fields, and uses the stored rank."""
    page_ids, total = _ids_on_page(crawl_id, only, sort, paging)
    rows = _read_in_order(page_ids, ["id", *fields], CustomColumns(crawl_id))
    return paging.page(rows, lambda page: page["id"], total)


def _ids_on_page(crawl_id: int, only: PageFilter, sort: str, paging: Paging) -> tuple[list[int], int]:
    """Returns the ids on one page of a list, and the length of the whole list."""
    query = _sorted_ids(crawl_id, only, sort)
    if paging.after:
        keys = _sort_keys(sort)
        last = select(*keys).where(Page.id == paging.after).correlate(None).scalar_subquery()
        query = query.where(sa.tuple_(*keys) < last if sort.startswith("-") else sa.tuple_(*keys) > last)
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
    return [row[0] for row in found], total or 0


def pages_by_segment(crawl_id: int, only: PageFilter) -> list[SegmentPages]:
    """Counts the pages that pass a filter in each of the crawl's segments."""
    segments = Segments.of_crawl(crawl_id)
    segments.require(only.segment or OTHER)
    is_error = or_(col(Page.state) == "failed", col(Page.status) >= 400)
    counted = [col(Page.indexable), col(Page.redirect_to).is_not(None), is_error]
    name = func.unnest(segments_of_page(segments)).column_valued("segment", joins_implicitly=True)
    totals = [name, func.count(), *(func.count().filter(each) for each in counted), func.sum(Page.traffic)]
    query = sa.select(*totals).where(col(Page.crawl_id) == crawl_id, *only.conditions(crawl_id)).group_by(name)
    with translate_filter_errors(), session_scope() as session:
        found = {row[0]: SegmentPages(*row) for row in session.connection().execute(query.select_from(Page))}
    return [found.get(each, SegmentPages(each)) for each in segments.names]


def top_ranked(crawl_id: int, limit: int) -> list[ListedPage]:
    pages = list_pages(crawl_id, PageFilter(ok=True), "-rank", Paging(limit)).items
    return [page for page in pages if page.rank is not None]


def sorted_pages(crawl_id: int, only: PageFilter, sort: str, fields: list[str]) -> Iterator[Record]:
    """Yields these fields of all the pages that pass a filter, in the order of `list_pages`."""
    with translate_filter_errors(), session_scope() as session:
        page_ids = list(session.exec(_sorted_ids(crawl_id, only, sort)))
    chunks = (page_ids[start : start + CHUNK] for start in range(0, len(page_ids), CHUNK))
    custom = CustomColumns(crawl_id)
    return (row for chunk in chunks for row in _read_in_order(chunk, fields, custom))


def every_page(crawl_id: int, only: PageFilter) -> Iterator[Page]:
    """Yields the pages that pass a filter, with all their fields, in the order in which they were found."""
    query = select(Page).where(Page.crawl_id == crawl_id, *only.conditions(crawl_id)).order_by(col(Page.id))

    def read_page(paging: Paging) -> Sequence[Page]:
        with translate_filter_errors(), session_scope(by_index=True) as session:
            return session.exec(query.where(Page.id > paging.after).limit(paging.limit + 1)).all()

    return chain.from_iterable(every_result_page(read_page, lambda page: page.id, Paging(200)))
