"""Detects pages that repeat earlier pages of their crawl. The caller must hold the lock on the crawl's row."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from crawlyard.crawling.policy.traps import fingerprint, items_fingerprint, word_fingerprints
from crawlyard.crawling.records import Document
from crawlyard.models.database import Connection, as_array, values

from .url_cache import UrlRow

_STORED = "SELECT fingerprint FROM unnest(%s::int8[]) n JOIN fingerprints ON crawl_id = %s AND fingerprint = n"


class ContentFingerprints:
    """The fingerprints of the pages and words that trap detection has checked."""

    def __init__(self, db: Connection, crawl_id: int) -> None:
        self._db, self._crawl_id = db, crawl_id
        self._by_url_id: dict[int, int] = {}
        self._seen: set[int] = set()
        self._unsaved: set[int] = set()

    def preload(self, pages: Iterable[tuple[UrlRow, Document]]) -> None:
        """Looks up the fingerprints of these pages in one query."""
        new = {row.id: fingerprint(row.url, document) for row, document in pages if row.id not in self._by_url_id}
        self._by_url_id |= new
        self._load(set(new.values()))

    def add_page(self, row: UrlRow, document: Document) -> bool:
        """Records a page's fingerprint, and returns whether it is new."""
        self.preload([(row, document)])
        return self._add({self._by_url_id[row.id]})

    def add_words(self, row: UrlRow, document: Document) -> bool:
        """Records the words of a page's main content, and returns whether any is new."""
        words = word_fingerprints(row.url, document)
        self._load(words)
        return self._add(words)

    def add_items(self, document: Document) -> bool:
        """Records a page's items, and returns whether no earlier page had the same ones."""
        items = {items_fingerprint(document)}
        self._load(items)
        return self._add(items)

    def _load(self, fingerprints: set[int]) -> None:
        if unknown := fingerprints - self._seen:
            self._seen.update(values(self._db, _STORED, [as_array(unknown), self._crawl_id]))

    def _add(self, fingerprints: set[int]) -> bool:
        new = fingerprints - self._seen
        self._seen |= new
        self._unsaved |= new
        return bool(new)

    def save(self) -> None:
        if self._unsaved:
            query = "INSERT INTO fingerprints SELECT %s, unnest(%s::int8[])"
            self._db.execute(query, [self._crawl_id, as_array(self._unsaved)])
            self._unsaved = set()


@dataclass
class ComparedPage:
    """Implements `PageContent` for trap detection. Each comparison runs at most once, and only when it is needed."""

    fingerprints: ContentFingerprints
    row: UrlRow
    document: Document

    @cached_property
    def is_repeat(self) -> bool:
        return not self.fingerprints.add_page(self.row, self.document)

    @cached_property
    def has_new_words(self) -> bool:
        return self.fingerprints.add_words(self.row, self.document)

    @cached_property
    def has_new_items(self) -> bool:
        return self.fingerprints.add_items(self.document)
