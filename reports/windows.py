"""Parts of long lists by their position, each with the length of its whole list. Screens page through these."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlmodel import func, select

from crawlyard.crawling.policy.urls import SECRET_IN_URL
from crawlyard.models.database import Record, records, transaction, value
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.views import Page

from .analysis.search import search
from .listings import LISTED, sort_order
from .pages import CHUNK, PageFilter, explaining_bad_filters
from .rows import columns, is_among, read
from .url_details import LINKS_TO_URL, REDIRECTS_TO


class Window(NamedTuple):
    rows: list[Any]
    total: int


class Listing(NamedTuple):
    """A list as SQL: what to select, from where, and in which order."""

    fields: str
    source: str
    order: str
    given: Record

    def window(self, offset: int, limit: int) -> Window:
        query = f"SELECT {self.fields} FROM {self.source} ORDER BY {self.order} OFFSET %(offset)s LIMIT %(limit)s"
        with transaction() as db:
            db.execute("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '64MB'")
            rows = records(db, query, self.given | {"offset": offset, "limit": limit})
            is_all = not offset and len(rows) < limit
            return Window(rows, len(rows) if is_all else value(db, f"SELECT count(*) FROM {self.source}", self.given))

    def rows(self) -> Iterator[Record]:
        """Yields the whole list. The rows are read first, so that a slow download keeps no transaction open."""
        with transaction() as db:
            found = records(db, f"SELECT {self.fields} FROM {self.source} ORDER BY {self.order}", self.given)
        return iter(found)


_OF_CHECK = "f.crawl_id = %(crawl)s AND profile = '' AND check_name = %(check)s"
_URL_OF = "(SELECT url FROM urls WHERE id = {})"


def findings(crawl_id: int, check: str, cause: str | None) -> Listing:
    """One check's findings, or those with one cause. `links` counts the links or other items behind each."""
    fields = f"""url_id AS page_id, {_URL_OF.format("url_id")} AS url, detail, reach, cause, linked_from,
                 coalesce(cardinality(holders), 0) AS links"""
    # The audit's summary names its causes with their tokens masked.
    has_cause = r"cause = %(cause)s OR (%(is_masked)s AND regexp_replace(cause, %(secret)s, '\1***', 'gi') = %(cause)s)"
    source = f"findings f WHERE {_OF_CHECK} AND (%(cause)s::text IS NULL OR {has_cause})"
    given = {
        "crawl": crawl_id,
        "check": check,
        "cause": cause,
        "is_masked": "***" in (cause or ""),
        "secret": SECRET_IN_URL,
    }
    return Listing(fields, source, "position", given)


def finding_links(crawl_id: int, check: str, page_id: int) -> Listing:
    """The links, or other items, behind one finding."""
    fields = f"holder AS page_id, {_URL_OF.format('holder')} AS source_url, target, anchor, link_placement(letter) AS placement"
    source = f"""findings f,
                 unnest(holders, targets, anchors, string_to_array(placements, NULL)) l(holder, target, anchor, letter)
                 WHERE {_OF_CHECK} AND url_id = %(page)s"""
    return Listing(fields, source, "holder, target, anchor", {"crawl": crawl_id, "check": check, "page": page_id})


def duplicates(crawl_id: int) -> Listing:
    """The stored duplicates, cluster by cluster, the largest first."""
    fields = f"""kind, cluster, members, url_id AS page_id, {_URL_OF.format("url_id")} AS url, similarity,
                 {_URL_OF.format("similar_to")} AS similar_to"""
    source = """(SELECT *, count(*) OVER (PARTITION BY kind, cluster) AS members FROM likenesses
                 WHERE crawl_id = %(crawl)s) alike"""
    return Listing(fields, source, "members DESC, kind, cluster, url_id", {"crawl": crawl_id})


def items(crawl_id: int, kind: str) -> Listing:
    source = "items WHERE crawl_id = %(crawl)s AND kind = %(kind)s"
    return Listing("page_id, url, position, data", source, "page_id, position", {"crawl": crawl_id, "kind": kind})


def links(crawl_id: int, page_id: int, direction: str) -> Listing:
    """The links `in` to a URL or `out` of it, or the URLs whose `redirects` lead to it."""
    given = {"crawl": crawl_id, "id": page_id}
    if direction == "redirects":
        return Listing("page_id, url, status, hops", f"({REDIRECTS_TO}) way", "hops, page_id", given)
    if direction == "out":
        fields = "target_id AS page_id, target_url AS url, target_status AS status, kind, anchor, rel"
        return Listing(fields, "all_links WHERE source_id = %(id)s", "position", given)
    fields = f"""url_id AS page_id, {_URL_OF.format("url_id")} AS url, (SELECT status FROM urls WHERE id = url_id) AS status,
                 link_kind(substr(kinds, n, 1)) AS kind, anchors[n] AS anchor, rels[n] AS rel"""
    source = f"page_links, unnest(array_positions(targets, %(id)s::int8)) n WHERE {LINKS_TO_URL}"
    return Listing(fields, source, "url_id, n", given)


def hits(crawl_id: int, words: str, offset: int, limit: int | None) -> Window:
    """The pages whose text has the words, the best first."""
    return Window(*search(crawl_id, words, limit, offset))


def _page_ids(crawl_id: int, only: PageFilter, sort: str) -> Any:
    return select(Page.id).where(Page.crawl_id == crawl_id, *only.conditions()).order_by(*sort_order(sort))


def _in_order(page_ids: list[int], fields: list[str]) -> list[Record]:
    query = select(*columns(Page, dict.fromkeys(["id", *fields]))).where(is_among(Page.id, page_ids))
    by_id = {row["id"]: row for row in read(query, by_index=True)}
    return [by_id[page_id] for page_id in page_ids if page_id in by_id]


def pages(crawl_id: int, only: PageFilter, sort: str, offset: int, limit: int) -> Window:
    """The main fields of some of the pages that pass a filter."""
    query, is_filtered = _page_ids(crawl_id, only, sort), only != PageFilter()
    with explaining_bad_filters(), session_scope() as session:
        db = connection_of(session)
        db.execute("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '64MB'")
        counted = query.add_columns(func.count().over()) if is_filtered else query
        found = session.connection().execute(counted.offset(offset).limit(limit)).all()
        if not is_filtered:
            total = value(db, "SELECT queued + fetched + failed + skipped FROM crawls WHERE id = %s", [crawl_id])
        elif found or not offset:
            total = found[0][1] if found else 0
        else:
            total = session.exec(select(func.count()).select_from(query.subquery())).one()
    return Window(_in_order([row[0] for row in found], list(LISTED)), total or 0)


def sorted_pages(crawl_id: int, only: PageFilter, sort: str, fields: list[str]) -> Iterator[Record]:
    """Yields these fields of all the pages that pass a filter, in the order of a list."""
    with explaining_bad_filters(), session_scope() as session:
        page_ids = list(session.exec(_page_ids(crawl_id, only, sort)))
    chunks = (page_ids[start : start + CHUNK] for start in range(0, len(page_ids), CHUNK))
    return (row for chunk in chunks for row in _in_order(chunk, fields))
