"""Reads and widens a crawl's scope.

The folders of the start URLs are in `crawls.roots`. Folders that they redirect to are rows of `redirect_roots`, so that
adding one rewrites nothing and each process reads only the new rows.
"""

from collections.abc import Iterable

from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.urls import folder_of
from crawlyard.frontier.config import CrawlConfig
from crawlyard.models.database import Connection, as_json, insert, values

MAX_PLACE_LENGTH = 300  # Longer values may not fit in an index.

_ADD_SEED_ROOTS = """UPDATE crawls SET version = version + 1, roots = roots || ARRAY(SELECT json_array_elements_text(%s))
                     WHERE id = %s"""
_REDIRECT_ROOTS_AFTER = "SELECT folder FROM redirect_roots WHERE crawl_id = %s AND position > %s"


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

    def place_of(self, url: str) -> str:
        return self._committed.place_of(url)[:MAX_PLACE_LENGTH]
