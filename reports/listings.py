"""Lists of pages, redirects, duplicates and changes."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from crawlyard.crawling.policy.seeds import parse_seed
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import ASSET_KINDS, NAVIGATION_KINDS
from crawlyard.models.database import Record, records, transaction
from crawlyard.runtime.errors import CrawlyardError, UsageError

from .analysis.refresh import refresh
from .pages import PageFilter, links_by_page, page_chunks, select_pages

LISTED = "id, url, state, status, reason, depth, title, word_count, response_seconds, inlinks, rank, indexable"
# What a list can be sorted by. Each key is never null, so that a page can start after the last one.
SORTS = {
    "found": "0",
    "url": "url",
    "title": "coalesce(title, '')",
    "status": "coalesce(status, 0)",
    "depth": "depth",
    "words": "coalesce(word_count, -1)",
    "time": "coalesce(response_seconds, -1)",
    "inlinks": "coalesce(inlinks, -1)",
    "rank": "coalesce(rank, -1)",
}
CHANGES = (
    "added", "gone", "status", "redirect", "title", "description", "h1", "canonical", "indexable", "text",
    "finding_new", "finding_fixed", "not_checked",
)  # fmt: skip


def list_pages(crawl_id: int, only: PageFilter, sort: str, limit: int, after: int | None = None) -> list[Record]:
    """`sort` is a key of SORTS, with a minus for descending. `after` is the id of the last page already seen."""
    if (key := SORTS.get(sort.removeprefix("-"))) is None:
        raise UsageError(
            f"Cannot sort by {sort[:30]!r}: choose from {', '.join(SORTS)}, with - in front for descending."
        )
    keys = ["id"] if key == "0" else [key, "id"]
    direction, beyond = (" DESC", "<") if sort.startswith("-") else ("", ">")
    condition, given = only.sql()
    if after:
        condition += f" AND ({', '.join(keys)}) {beyond} (SELECT {', '.join(keys)} FROM pages WHERE id = %(after)s)"
    order = ", ".join(each + direction for each in keys)
    # The ids first, so that the sort reads only the tables that it needs.
    query = f"""SELECT {LISTED} FROM pages WHERE id = ANY(ARRAY(
                    SELECT id FROM pages WHERE crawl_id = %(crawl)s AND {condition} ORDER BY {order} LIMIT %(limit)s))
                ORDER BY {order}"""
    with transaction() as db:
        db.execute("SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '64MB'")
        return select_pages(db, query, given | {"crawl": crawl_id, "after": after, "limit": limit})


def site_map(crawl_id: int) -> Iterator[Record]:
    """The same as the view `site_map`, read a chunk at a time."""
    for chunk in page_chunks(crawl_id, "url", "ok AND word_count IS NOT NULL", {}):
        links = links_by_page([page["id"] for page in chunk])
        for page in chunk:
            groups: dict[str, dict[str, None]] = {"internal_links": {}, "external_links": {}, "assets": {}}
            for url, kind, is_page in links.get(page["id"], []):
                if kind.lower() in ASSET_KINDS:
                    groups["assets"][url] = None
                elif kind.lower() in NAVIGATION_KINDS:
                    is_internal = is_page or host_of(url) == host_of(page["url"])
                    groups["internal_links" if is_internal else "external_links"][url] = None
            yield {"url": page["url"], **{name: list(urls) for name, urls in groups.items()}}


def duplicate_clusters(crawl_id: int) -> list[Record]:
    """Largest first."""
    refresh(crawl_id, "duplicates")
    with transaction() as db:
        rows = records(db, "SELECT * FROM duplicates WHERE crawl_id = %s ORDER BY kind, cluster, page_id", [crawl_id])
    clusters: list[Record] = [
        {"kind": kind, "pages": [{name: row[name] for name in ("url", "similarity", "similar_to")} for row in members]}
        for (kind, _), members in groupby(rows, lambda row: (row["kind"], row["cluster"]))
    ]
    return sorted(clusters, key=lambda cluster: -len(cluster["pages"]))


REDIRECT_FIELDS = ["url", "first_status", "final_url", "status", "hops", "reason", "indexable", "expected", "matches"]


def redirect_report(crawl_id: int) -> tuple[list[str], list[Record]]:
    """The list's own columns come after ours, with `list_` before a name that we use too."""
    with transaction() as db:
        rows = records(db, "SELECT * FROM redirects WHERE crawl_id = %s ORDER BY position", [crawl_id])
    if not rows:
        raise CrawlyardError(f"Crawl {crawl_id} had no --list. For the redirects within a site, see `crawlyard audit`.")
    names = {name: f"list_{name}" if name in REDIRECT_FIELDS else name for row in rows for name in row["columns"]}
    return [*REDIRECT_FIELDS, *names.values()], [
        {name: row[name] for name in REDIRECT_FIELDS} | {ours: row["columns"].get(name) for name, ours in names.items()}
        for row in rows
    ]


def mapped_hosts(mapping: str | None) -> list[str | None]:
    if not mapping:
        return [None, None]
    if len(sides := mapping.split("=")) != 2:
        raise UsageError("--map-host is not valid: write it like staging.example.com=example.com.")
    return [parse_seed(side).split("/")[2] for side in sides]


def changes(old_id: int, new_id: int, mapping: str | None = None) -> list[Record]:
    """Refresh both audits first, for the findings."""
    with transaction() as db:
        db.execute("SET LOCAL work_mem = '64MB'")
        query = "SELECT * FROM diff(%s, %s, %s, %s) ORDER BY array_position(%s::text[], change), url, old, new"
        parameters: list[Any] = [old_id, new_id, *mapped_hosts(mapping), list(CHANGES)]
        return records(db, query, parameters)
