"""Finds the stored links that a wider scope includes.

A broad crawl widens its scope for each start URL that redirects, and reading every stored link each time would take
quadratic time. So the out-of-scope links are indexed by site and folder in `out_of_scope_links`. The index is updated
only when the scope widens, and is dropped when the crawl ends. A crawl whose scope stays the same never builds it.
"""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from crawlyard.crawling.policy.urls import origin_of
from crawlyard.frontier.targets import PAGES_AT_A_TIME, Link, Targets
from crawlyard.models.database import Connection, as_array, as_json, values
from crawlyard.models.urls import LinkType

from .scope import CrawlScope
from .url_cache import UrlCache

_FETCHED = "SELECT id FROM urls WHERE crawl_id = %s AND state = 'fetched' AND role <> 'robots'"
_ADD_UNINDEXED = "INSERT INTO unindexed_urls SELECT %s, unnest(%s::int8[]) ON CONFLICT DO NOTHING"
_TAKE_UNINDEXED = "DELETE FROM unindexed_urls WHERE crawl_id = %s RETURNING url_id"
# The redirect targets and sitemap entries of the given URLs that are not pages of the crawl, each with its best link.
_OTHER_TARGETS = """
    SELECT url, link_type, depth, found_on FROM urls WHERE role = 'page' AND (state IS NULL OR is_link_check)
    AND id = ANY(ARRAY(SELECT redirect_to_id FROM urls WHERE id = ANY(%(ids)s::int8[])
                       UNION SELECT url_id FROM sitemap_entries WHERE sitemap_id = ANY(%(ids)s::int8[])))
    ORDER BY id"""
_ADD_TO_INDEX = "INSERT INTO out_of_scope_links (crawl_id, place, links) SELECT %s, key, value FROM json_each(%s)"
# The links whose `place` starts with any of the given prefixes. `OFFSET 0` forces one range scan for each prefix.
_INDEXED_UNDER = """
    SELECT links::text FROM json_array_elements_text(%s) root, LATERAL (
        SELECT id, links FROM out_of_scope_links WHERE crawl_id = %s AND place >= root AND place < root || chr(1114111)
        OFFSET 0) indexed
    ORDER BY id"""
_DROP = """WITH links AS (DELETE FROM out_of_scope_links WHERE crawl_id = %(crawl)s),
                urls AS (DELETE FROM unindexed_urls WHERE crawl_id = %(crawl)s)
           UPDATE crawls SET has_link_index = false WHERE id = %(crawl)s"""


def _best_of(links: Iterable[Link]) -> list[Link]:
    """Keeps the best link to each URL."""
    best: dict[str, Link] = {}
    for link in links:
        if link.url not in best or link.priority < best[link.url].priority:
            best[link.url] = link
    return list(best.values())


class OutOfScopeLinks:
    """One crawl's index of out-of-scope links. It requires the lock on the crawl's row."""

    def __init__(self, db: Connection, crawl_id: int, scope: CrawlScope, targets: Targets, *, exists: bool) -> None:
        self._db, self._crawl_id, self._scope, self._targets = db, crawl_id, scope, targets
        self._exists = exists

    def note_sources(self, url_ids: list[int]) -> None:
        """Records that the links of these fetched URLs are new, or start from a new depth."""
        if self._exists and url_ids:
            self._db.execute(_ADD_UNINDEXED, [self._crawl_id, as_array(url_ids)])

    def update(self) -> None:
        """Brings the index up to date. Flush the URL cache first, and widen the scope afterwards."""
        url_ids = sorted(values(self._db, _TAKE_UNINDEXED if self._exists else _FETCHED, [self._crawl_id]))
        if url_ids and not self._exists:
            self._db.execute("UPDATE crawls SET has_link_index = true WHERE id = %s", [self._crawl_id])
            self._exists = True
        for start in range(0, len(url_ids), PAGES_AT_A_TIME):
            self._add_links_of(url_ids[start : start + PAGES_AT_A_TIME])

    def _add_links_of(self, url_ids: list[int]) -> None:
        sources = UrlCache(self._db, self._crawl_id).by_ids(url_ids)
        others = [Link(*row) for row in self._db.execute(_OTHER_TARGETS, {"ids": as_array(url_ids)}).fetchall()]
        by_place, scope = defaultdict(list), self._scope
        for link in [*self._targets.stored_links(list(sources.values())), *others]:
            if link.link_type <= LinkType.NOFOLLOW and link.url not in scope:
                by_place[scope.place_of(link.url)].append(link)
            elif link.is_script_or_style and not scope.has_host_of(link.url):
                by_place[self._place_of_scripts(link.url)].append(link)
        best = {place: _best_of(links) for place, links in by_place.items()}
        self._db.execute(_ADD_TO_INDEX, [self._crawl_id, as_json(best)])

    def _place_of_scripts(self, url: str) -> str:
        """A site's scripts and styles share one place, because they need rows as soon as any folder is in scope."""
        return "scripts of " + self._scope.place_of(origin_of(url) + "/")

    def under(self, roots: list[str]) -> list[Link]:
        """Returns the best link to each URL that needs a row because of these new folders, shallowest first."""
        if not self._exists:
            return []
        places = {*map(self._scope.place_of, roots), *map(self._place_of_scripts, roots)}
        found = values(self._db, _INDEXED_UNDER, [as_json(places), self._crawl_id])
        links = (link for encoded in found for link in msgspec.json.decode(encoded, type=list[Link]))
        needed = _best_of(link for link in links if link.is_script_or_style or link.url in self._scope)
        return sorted(needed, key=lambda link: link.depth)

    def drop(self) -> None:
        """Deletes the index. It is rebuilt if the scope widens again."""
        if self._exists:
            self._db.execute(_DROP, {"crawl": self._crawl_id})
            self._exists = False
