"""The long lists that the dashboard paginates and offers as downloads."""

from collections.abc import Iterator
from typing import NamedTuple

from crawlyard.crawling.policy.urls import SECRET_IN_URL
from crawlyard.models.database import PLAN_FOR_SORTING, Record, records, transaction, value
from crawlyard.reports.queries import read_records

from .paging import Paging, ResultPage
from .url_details import PAGES_LINKING_TO_URL, REDIRECTS_TO
from .url_lookup import SeenUrl


class Listing(NamedTuple):
    """The parts of a list's SQL query, and its parameters."""

    fields: str
    source: str
    order: str
    given: Record

    def page(self, paging: Paging) -> ResultPage[Record]:
        query = f"SELECT {self.fields} FROM {self.source} ORDER BY {self.order} OFFSET %(offset)s LIMIT %(limit)s"
        with transaction() as db:
            db.execute(PLAN_FOR_SORTING)
            rows = records(db, query, self.given | {"offset": paging.position, "limit": paging.limit + 1})
            is_whole_list = not paging.position and len(rows) <= paging.limit
            total = len(rows) if is_whole_list else value(db, f"SELECT count(*) FROM {self.source}", self.given)
        return paging.page(rows, total=total)

    def rows(self) -> Iterator[Record]:
        """Yields the whole list. The rows are read first, so that a slow download keeps no transaction open."""
        return iter(read_records(f"SELECT {self.fields} FROM {self.source} ORDER BY {self.order}", self.given))


_OF_CHECK = "f.crawl_id = %(crawl)s AND profile = %(profile)s AND check_name = %(check)s"
# The anchor of each link in `linked_from` or, for a finding about the links on a page, those of these links.
_ANCHORS = """CASE WHEN linked_from IS NULL THEN ARRAY(SELECT DISTINCT unnest(array_remove(anchors[:1000], NULL)) ORDER BY 1)
                   ELSE ARRAY(SELECT jsonb_array_elements(linked_from) ->> 'anchor') END"""
_URL_OF = "(SELECT url FROM urls WHERE id = {})"


def findings(
    crawl_id: int, profile: str, check: str, cause: str | None, issue: int | None, *, with_repeats: bool
) -> Listing:
    """Lists one check's findings, or those of one cause or issue. `links` counts each finding's links or items."""
    fields = f"""url_id AS page_id, {_URL_OF.format("url_id")} AS url, detail, reach, cause, linked_from, issue, occurrences,
                 traffic, linking_traffic, coalesce(cardinality(holders), 0) AS links, {_ANCHORS} AS anchors"""
    # The cause comes from the audit's summary, where tokens are masked.
    has_cause = r"cause = %(cause)s OR (%(is_masked)s AND regexp_replace(cause, %(secret)s, '\1***', 'gi') = %(cause)s)"
    source = f"findings f WHERE {_OF_CHECK} AND (%(cause)s::text IS NULL OR {has_cause})"
    source += " AND issue = %(issue)s" if issue else "" if with_repeats else " AND occurrences > 0"
    given = {"crawl": crawl_id, "check": check, "cause": cause, "issue": issue, "secret": SECRET_IN_URL}
    return Listing(fields, source, "position", given | {"profile": profile, "is_masked": "***" in (cause or "")})


def finding_links(crawl_id: int, profile: str, check: str, page_id: int) -> Listing:
    """Lists the links or other items that cause one finding."""
    fields = f"holder AS page_id, {_URL_OF.format('holder')} AS source_url, target, anchor, link_placement(letter) AS placement"
    source = f"""findings f,
                 unnest(holders, targets, anchors, string_to_array(placements, NULL)) l(holder, target, anchor, letter)
                 WHERE {_OF_CHECK} AND url_id = %(page)s"""
    given = {"crawl": crawl_id, "profile": profile, "check": check, "page": page_id}
    return Listing(fields, source, "holder, target, anchor", given)


def duplicates(crawl_id: int) -> Listing:
    """Lists the stored duplicates by cluster, largest first."""
    fields = f"""kind, cluster, members, url_id AS page_id, {_URL_OF.format("url_id")} AS url, similarity,
                 {_URL_OF.format("similar_to")} AS similar_to"""
    source = """(SELECT *, count(*) OVER (PARTITION BY kind, cluster) AS members FROM duplicate_pages
                 WHERE crawl_id = %(crawl)s) clusters"""
    return Listing(fields, source, "members DESC, kind, cluster, url_id", {"crawl": crawl_id})


def items(crawl_id: int, kind: str) -> Listing:
    """Lists the items of a kind. Their `data` is JSON text, because the driver would round its longest numbers."""
    source = "items WHERE crawl_id = %(crawl)s AND kind = %(kind)s"
    return Listing("page_id, url, position, data::text", source, "page_id, position", {"crawl": crawl_id, "kind": kind})


def links(row: SeenUrl, direction: str) -> Listing:
    """Lists the links `in` to a URL or `out` of it, or the `redirects` that lead to it."""
    given = {"crawl": row.crawl_id, "id": row.id, "url": row.url}
    if direction == "redirects":
        return Listing("page_id, url, status, hops", f"({REDIRECTS_TO}) way", "hops, page_id", given)
    if direction == "out":
        fields = "target_id AS page_id, target_url AS url, target_status AS status, kind, anchor, rel"
        return Listing(fields, "all_links WHERE source_id = %(id)s", "position", given)
    fields = "id AS page_id, url, status, link_kind(substr(kinds, n, 1)) AS kind, anchors[n] AS anchor, rels[n] AS rel"
    source = f"(SELECT * FROM {PAGES_LINKING_TO_URL}) p, unnest(array_positions(targets, %(url)s)) n"
    return Listing(fields, source, "id, n", given)
