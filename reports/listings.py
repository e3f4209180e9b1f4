"""Lists of a crawl's pages, site map entries, duplicates and redirects."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from sqlmodel import col, func, select

from crawlyard.models.database import Record
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.views import DuplicateRow, Page, RedirectRow, SiteMapRow
from crawlyard.runtime.errors import UsageError

from .analysis.refresh import refresh
from .pages import CHUNK, PageFilter, explaining_bad_filters
from .rows import columns, read, read_in_chunks, rows_of

LISTED = (
    "id", "url", "state", "status", "reason", "depth", "title", "word_count", "response_seconds", "inlinks", "rank",
    "indexable",
)  # fmt: skip
# What a list can be sorted by, before the id. No key is ever null, so that a list can go on after any page.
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
REDIRECT_FIELDS = [
    "url",
    "first_status",
    "final_url",
    "status",
    "hops",
    "reason",
    "indexable",
    "expected",
    "matches",
    "verdict",
]
VERDICTS = ("ok", "temporary", "chain", "wrong_target", "target_broken", "not_redirected", "not_checked")


def sort_order(sort: str) -> list[Any]:
    """Returns what to order by for a key of SORTS, with a minus for descending."""
    if sort.removeprefix("-") not in SORTS:
        raise UsageError(
            f"Cannot sort by {sort[:30]!r}: choose from {', '.join(SORTS)}, with - in front for descending."
        )
    keys = [*SORTS[sort.removeprefix("-")], col(Page.id)]
    return [key.desc() for key in keys] if sort.startswith("-") else keys


def list_pages(crawl_id: int, only: PageFilter, sort: str, limit: int, after: int | None = None) -> list[Record]:
    """Lists the pages that pass a filter.

    `sort` is a key of SORTS, with a minus for descending. `after` is the id of the last page already seen.
    """
    keys, order, descends = sort_order(sort.removeprefix("-")), sort_order(sort), sort.startswith("-")
    # The ids first, so that the sort reads only the tables that it needs.
    ids = select(Page.id).where(Page.crawl_id == crawl_id, *only.conditions()).order_by(*order).limit(limit)
    if after:
        last = select(*keys).where(Page.id == after).correlate(None).scalar_subquery()
        ids = ids.where(sa.tuple_(*keys) < last if descends else sa.tuple_(*keys) > last)
    is_listed = col(Page.id) == sa.any_(func.array(ids.correlate(None).scalar_subquery()))
    with explaining_bad_filters(), session_scope() as session:
        connection_of(session).execute("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '64MB'")
        return rows_of(session, select(*columns(Page, LISTED)).where(is_listed).order_by(*order))


def site_map(crawl_id: int) -> Iterator[Record]:
    """Yields each HTML page's internal links, external links and assets."""
    query = select(*columns(SiteMapRow, ["id", "url", "internal_links", "external_links", "assets"]))
    for chunk in read_in_chunks(query.where(SiteMapRow.crawl_id == crawl_id), SiteMapRow.id, CHUNK):
        for entry in chunk:
            del entry["id"]
            yield entry


def duplicate_clusters(crawl_id: int) -> list[Record]:
    """Refreshes a crawl's duplicates and lists their clusters, largest first."""
    refresh(crawl_id, "duplicates")
    keys = columns(DuplicateRow, ["kind", "cluster", "page_id"])
    query = select(*keys, *columns(DuplicateRow, ["url", "similarity", "similar_to"]))
    rows = read(query.where(DuplicateRow.crawl_id == crawl_id).order_by(*keys))
    clusters: list[Record] = [
        {"kind": kind, "pages": [{name: row[name] for name in ("url", "similarity", "similar_to")} for row in members]}
        for (kind, _), members in groupby(rows, lambda row: (row["kind"], row["cluster"]))
    ]
    return sorted(clusters, key=lambda cluster: -len(cluster["pages"]))


def redirects(crawl_id: int) -> list[Record]:
    """Lists where each URL of the crawl's --list ended up, in the list's order."""
    query = select(*columns(RedirectRow, [*REDIRECT_FIELDS, "columns"])).where(RedirectRow.crawl_id == crawl_id)
    return read(query.order_by(col(RedirectRow.position)))
