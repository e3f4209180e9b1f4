"""Chooses one spelling for URLs that differ only in their escapes, such as /%d1%86/ and /%D1%86/.

Some servers redirect every spelling but their own. So a crawl keeps the first spelling that it finds, and does not
convert it to the standard one. If another spelling must be requested, the row has it in `request_url`.
"""

from crawlyard.crawling.policy.urls import standard_url
from crawlyard.models.database import Connection, as_json

# The spelling that the crawl has for each URL, or else one that worked in the last good crawl of its name. Without the
# latter, the choice would depend on the order of the requests, and a page could leave the corpus under one spelling and
# join it under another.
_STORED = """
    WITH previous AS (
        SELECT max(id) AS id FROM crawls WHERE name = %(name)s AND id < %(crawl)s AND health <> 'failed')
    SELECT wanted, found.url FROM previous, json_array_elements_text(%(urls)s) wanted, LATERAL (
        SELECT url FROM (SELECT true AS is_own, * FROM equivalent_urls(%(crawl)s, wanted)
                         UNION ALL SELECT false, * FROM equivalent_urls(previous.id, wanted)
                         WHERE previous.id IS NOT NULL AND status BETWEEN 200 AND 299) each
        ORDER BY is_own DESC, url = wanted DESC, redirect_to IS NULL DESC, id LIMIT 1) found
    WHERE found.url <> wanted"""


class Spellings:
    """Remembers its choices, so that they also hold for URLs that are not saved yet."""

    def __init__(self, db: Connection, crawl_id: int, crawl_name: str) -> None:
        self._db, self._given = db, {"crawl": crawl_id, "name": crawl_name}
        self._chosen: dict[str, str] = {}  # by standard URL

    def choose(self, urls: list[str]) -> dict[str, str]:
        """Maps each of these page URLs, which have no row of their own, to the spelling that the crawl uses."""
        standard = {url: standard_url(url) for url in urls}
        if undecided := [url for url in urls if standard[url] not in self._chosen]:
            stored = dict[str, str](self._db.execute(_STORED, self._given | {"urls": as_json(undecided)}).fetchall())
            for url in undecided:
                self._chosen.setdefault(standard[url], stored.get(url, url))
        return {url: self._chosen[standard[url]] for url in urls}

    def forget(self) -> None:
        self._chosen.clear()
