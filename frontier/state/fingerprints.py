"""Tells whether a page repeats an earlier one of its crawl. The caller holds the crawl's row."""

from collections.abc import Iterable

from crawlyard.crawling.policy.traps import fingerprint
from crawlyard.crawling.records import Document
from crawlyard.models.database import Connection, as_array, values

from .url_cache import UrlRow


class ContentFingerprints:
    def __init__(self, db: Connection, crawl_id: int) -> None:
        self._db, self._crawl_id = db, crawl_id
        self._of_page: dict[int, int] = {}
        self._seen: set[int] = set()
        self._unsaved: list[int] = []

    def preload(self, pages: Iterable[tuple[UrlRow, Document]]) -> None:
        """Looks up the fingerprints of these pages in one query."""
        if new := {row.id: fingerprint(row.url, document) for row, document in pages if row.id not in self._of_page}:
            self._of_page |= new
            query = (
                "SELECT fingerprint FROM unnest(%s::int8[]) n JOIN fingerprints ON crawl_id = %s AND fingerprint = n"
            )
            self._seen.update(values(self._db, query, [as_array(new.values()), self._crawl_id]))

    def is_repeat(self, row: UrlRow, document: Document) -> bool:
        """Tells whether an earlier page had the same fingerprint. Only those that were asked about count."""
        self.preload([(row, document)])
        if (mark := self._of_page[row.id]) in self._seen:
            return True
        self._seen.add(mark)
        self._unsaved.append(mark)
        return False

    def save(self) -> None:
        if self._unsaved:
            query = "INSERT INTO fingerprints SELECT %s, unnest(%s::int8[])"
            self._db.execute(query, [self._crawl_id, as_array(self._unsaved)])
            self._unsaved = []
