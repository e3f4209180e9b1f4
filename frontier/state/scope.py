"""Widens a crawl's scope, and finds the previously seen URLs that the wider scope includes.

The folders of the start URLs are in `crawls.roots`. Folders that they redirect to are rows of `redirect_roots`, so that
adding one rewrites nothing and each process reads only the new rows.
"""

from collections import defaultdict
from collections.abc import Iterable

from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.urls import folder_of
from crawlyard.frontier.config import CrawlConfig, cached_config
from crawlyard.models.database import Connection, as_array, as_json, insert, value, values
from crawlyard.models.urls import LinkType

from .url_cache import CHUNK

MAX_PLACE_LENGTH = 300  # Longer values may not fit in an index.

_ADD_SEED_ROOTS = """UPDATE crawls SET version = version + 1, roots = roots || ARRAY(SELECT json_array_elements_text(%s))
                     WHERE id = %s"""
_REDIRECT_ROOTS_AFTER = "SELECT folder FROM redirect_roots WHERE crawl_id = %s AND position > %s"

# The next chunk of a crawl's URL ids, each with its URL unless it is one of the crawl's own pages or files. Comparing
# pairs stops the planner from using the primary key, which would scan the rows of other crawls.
_URLS_AFTER = f"""SELECT id, CASE WHEN role = 'page' AND (state IS NULL OR is_link_check) THEN url END FROM urls
                  WHERE (crawl_id, id) > (%(crawl)s, %(after)s) AND crawl_id <= %(crawl)s
                  ORDER BY crawl_id, id LIMIT {CHUNK}"""
# The URL ids whose `place` starts with any of the given prefixes. `OFFSET 0` forces one range scan for each prefix.
_INDEXED_UNDER = """
    SELECT DISTINCT unnest(url_ids) FROM json_array_elements_text(%s) root, LATERAL (
        SELECT url_ids FROM out_of_scope_urls WHERE crawl_id = %s AND place >= root AND place < root || chr(1114111)
        OFFSET 0) indexed"""
# The given URLs that a navigation link points to and that are not yet pages of the crawl.
_NOT_YET_PAGES = f"""SELECT id, url FROM urls WHERE id = ANY(%s::int8[])
                     AND link_type <= {LinkType.NOFOLLOW} AND (state IS NULL OR is_link_check) ORDER BY id"""
_DROP_INDEX = """WITH dropped AS (DELETE FROM out_of_scope_urls WHERE crawl_id = %(crawl)s)
                        UPDATE crawls SET last_filed_url_id = 0 WHERE id = %(crawl)s"""


class CrawlScope:
    """The scope as one transaction sees it. Widening it requires the lock on the crawl's row."""

    def __init__(self, db: Connection, config: CrawlConfig, redirect_roots: int) -> None:
        self._db, self._crawl_id, self._redirect_roots = db, config.crawl_id, redirect_roots
        self._committed = config.scope
        # Additions are kept separate, because other threads share the config and this transaction could roll back.
        self._added = Scope(config.options.scope, [])
        self._has_grown = False
        if config.redirect_roots_read < redirect_roots:
            for folder in values(db, _REDIRECT_ROOTS_AFTER, [config.crawl_id, config.redirect_roots_read]):
                config.scope.add(folder)
            config.redirect_roots_read = redirect_roots

    def __contains__(self, url: str) -> bool:
        return url in self._committed or (self._has_grown and url in self._added)

    def has_host_of(self, url: str) -> bool:
        return self._committed.has_host_of(url) or self._added.has_host_of(url)

    def widen(self, urls: Iterable[str], *, by_redirect: bool) -> list[str]:
        """Adds these URLs to the scope, and returns the folders that were added."""
        roots = []
        for url in urls:
            if url not in self:
                self._added.add(url)
                self._has_grown = True
                roots.append(folder_of(url))
        if roots and by_redirect:
            self._save_redirect_roots(roots)
        elif roots:
            self._db.execute(_ADD_SEED_ROOTS, [as_json(roots), self._crawl_id])
        return roots

    def _save_redirect_roots(self, roots: list[str]) -> None:
        numbered = enumerate(roots, self._redirect_roots + 1)
        rows = [{"crawl_id": self._crawl_id, "position": position, "folder": root} for position, root in numbered]
        insert(self._db, "redirect_roots", rows)
        self._redirect_roots += len(roots)
        self._db.execute("UPDATE crawls SET redirect_roots = %s WHERE id = %s", [self._redirect_roots, self._crawl_id])

    def links_under(self, roots: list[str]) -> list[int]:
        """Returns the ids of the known URLs that these new folders bring into scope. Flush the URL cache first."""
        self._index_new_urls()
        indexed = values(self._db, _INDEXED_UNDER, [as_json(list(map(self._place_of, roots))), self._crawl_id])
        found = self._db.execute(_NOT_YET_PAGES, [as_array(indexed)]).fetchall() if indexed else []
        return [url_id for url_id, url in found if url in self]

    def _place_of(self, url: str) -> str:
        return self._committed.place_of(url)[:MAX_PLACE_LENGTH]

    def _index_new_urls(self) -> None:
        """Adds the URLs that were found since the scope last widened to `out_of_scope_urls`.

        Unlike an index on `urls`, this costs nothing while the scope stays the same. Call `UrlCache.lock_for_adding`
        first, so that no lower id can be committed later.
        """
        db, crawl_id = self._db, self._crawl_id
        last_id = value(db, "SELECT last_filed_url_id FROM crawls WHERE id = %s", [crawl_id])
        while found := db.execute(_URLS_AFTER, {"crawl": crawl_id, "after": last_id}).fetchall():
            by_place = defaultdict(list)
            for url_id, url in found:
                if url:
                    by_place[self._place_of(url)].append(url_id)
            rows = [
                {"crawl_id": crawl_id, "place": place, "first_url_id": ids[0], "url_ids": ids}
                for place, ids in by_place.items()
            ]
            insert(db, "out_of_scope_urls", rows)
            last_id = found[-1][0]
        db.execute("UPDATE crawls SET last_filed_url_id = %s WHERE id = %s", [last_id, crawl_id])

    def drop_index(self) -> None:
        """Deletes the crawl's rows of `out_of_scope_urls`. They are rebuilt if the scope widens again."""
        self._db.execute(_DROP_INDEX, {"crawl": self._crawl_id})


def current_scope(db: Connection, crawl_id: int) -> CrawlScope:
    """Returns the scope as it was last committed. The crawl must exist."""
    query = "SELECT version, redirect_roots FROM crawls WHERE id = %s"
    version, redirect_roots = db.execute(query, [crawl_id]).fetchall()[0]
    config = cached_config(db, crawl_id, version)
    assert config
    return CrawlScope(db, config, redirect_roots)
