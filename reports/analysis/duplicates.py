"""Finds exact and near duplicates among indexable pages."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from crawlyard.crawling.records import DATA_FILE
from crawlyard.models.database import Connection, as_array, insert, value, values

from .minhash import BANDS, ROWS, Hashes, jaccard, likely_pairs, shingles, signature

NEAR = 0.8
MIN_SHINGLES = 20
_SAMPLE = 200
_ESTIMATE_SLACK = 0.15
_OWN_SHARE = 0.1  # Pages with a smaller share of unique content are compared with their boilerplate.
_CHUNK = 200

_TEXTS = """
    SELECT url_id, text, main_start, main_length FROM documents JOIN texts ON hash = text_hash
    WHERE url_id = ANY(%s::int8[])"""

# Selects the pages whose main content is marked up as such, or is mostly not link text.
_WITH_PROSE = """
    SELECT url_id FROM documents d LEFT JOIN page_links l USING (url_id) WHERE url_id = ANY(%s::int8[])
    AND (facts ? 'marks_main' OR l.anchors IS NOT NULL AND main_length > 4 * (
         SELECT coalesce(sum(length(anchor)), 0) FROM unnest(anchors, string_to_array(placements, NULL)) each(anchor, placement)
         WHERE placement IS NULL OR placement = 'c'))"""

# JSON and XML responses are read only for the user's parser. They have no words, so most pages need no lookup.
_IS_NOT_DATA = f"""(word_count > 0 OR NOT EXISTS (
    SELECT FROM documents WHERE url_id = id AND file_kind = '{DATA_FILE}' OFFSET 0))"""

# Stores the indexable pages that share a content hash, as one cluster for each hash.
_INSERT_EXACT = f"""
    INSERT INTO duplicate_pages
    SELECT %(crawl)s, 'exact', id, ids[1], CASE id WHEN ids[1] THEN ids[2] ELSE ids[1] END, 1
    FROM (SELECT array_agg(id ORDER BY id) AS ids FROM pages
          WHERE crawl_id = %(crawl)s AND indexable AND content_hash IS NOT NULL AND {_IS_NOT_DATA}
          GROUP BY content_hash HAVING count(*) > 1) clusters, unnest(ids) id"""

# Lists one indexable page for each content hash.
_DISTINCT_PAGES = """
    SELECT min(id) FROM pages WHERE crawl_id = %s AND indexable AND content_hash IS NOT NULL
    GROUP BY content_hash ORDER BY 1"""

_NOT_INDEXABLE = "SELECT count(*) FROM pages WHERE crawl_id = %s AND NOT indexable AND content_hash IS NOT NULL"


def main_texts(db: Connection, page_ids: list[int]) -> Iterator[tuple[int, bytes]]:
    """Yields each page's id and main content, in lower case."""
    for first in range(0, len(page_ids), _CHUNK):
        chunk = as_array(page_ids[first : first + _CHUNK])
        for page_id, text, start, length in db.execute(_TEXTS, [chunk], binary=True):
            yield page_id, text[start : start + length].encode().lower()


class Boilerplate:
    """The shingles that appear on most sampled pages, such as navigation that is not marked up as such."""

    def __init__(self, db: Connection, page_ids: list[int]) -> None:
        texts = main_texts(db, page_ids[:: len(page_ids) // _SAMPLE + 1])
        sample = [np.unique(shingles(text[:200_000])) for _, text in texts]
        hashes, counts = np.unique(np.concatenate([np.empty(0, np.uint64), *sample]), return_counts=True)
        self._common = hashes[(counts > len(sample) / 2) & (counts >= 4)]

    def removed_from(self, hashes: Hashes) -> Hashes:
        if not len(self._common):
            return hashes
        places = np.minimum(np.searchsorted(self._common, hashes), len(self._common) - 1)
        return hashes[self._common[places] != hashes]  # type: ignore[no-any-return]


def _near_duplicates(db: Connection, page_ids: list[int]) -> tuple[list[dict[str, float]], int]:
    boilerplate = Boilerplate(db, page_ids)
    ids: list[int] = []
    signatures = np.empty((len(page_ids), BANDS * ROWS), np.uint32)

    def compared_shingles(page_id: int, text: bytes) -> Hashes:
        """Returns a page's shingles without the boilerplate, unless the page is prose and nearly all boilerplate."""
        own = boilerplate.removed_from(hashes := shingles(text))
        is_copy = len(own) < _OWN_SHARE * len(hashes) and values(db, _WITH_PROSE, [as_array([page_id])])
        return hashes if is_copy else own

    for page_id, text in main_texts(db, page_ids):
        if len(hashes := compared_shingles(page_id, text)) >= MIN_SHINGLES:
            signatures[len(ids)] = signature(hashes)
            ids.append(page_id)

    @lru_cache(maxsize=1000)
    def shingle_set(page_id: int) -> Hashes:
        return np.unique(compared_shingles(*next(main_texts(db, [page_id]))))

    parents: dict[int, int] = {}

    def cluster_of(page_id: int) -> int:
        while (parent := parents.get(page_id, page_id)) != page_id:
            parents[page_id] = page_id = parents.get(parent, parent)
        return page_id

    closest: dict[int, tuple[float, int]] = {}
    compared: set[tuple[int, int]] = set()
    for first, second in likely_pairs(signatures[: len(ids)], NEAR - _ESTIMATE_SLACK):
        a, b = ids[first], ids[second]
        if cluster_of(a) != cluster_of(b) and (a, b) not in compared:
            compared.add((a, b))
            if (similarity := jaccard(shingle_set(a), shingle_set(b))) >= NEAR:
                low, high = sorted((cluster_of(a), cluster_of(b)))
                parents[high] = low
                for page_id, other in ((a, b), (b, a)):
                    closest[page_id] = max(closest.get(page_id, (0, 0)), (similarity, other))
    return [
        {"url_id": page_id, "cluster": cluster_of(page_id), "similar_to": other, "similarity": round(similarity, 4)}
        for page_id, (similarity, other) in closest.items()
    ], len(ids)


def compute(db: Connection, crawl_id: int) -> dict[str, int]:
    """Replaces the crawl's stored duplicates, and counts the pages that were compared and that were not."""
    db.execute("DELETE FROM duplicate_pages WHERE crawl_id = %s", [crawl_id])
    db.execute(_INSERT_EXACT, {"crawl": crawl_id})
    distinct = values(db, _DISTINCT_PAGES, [crawl_id])
    not_indexable = value(db, _NOT_INDEXABLE, [crawl_id])
    db.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off")
    near, compared = _near_duplicates(db, distinct)
    insert(db, "duplicate_pages", [{"crawl_id": crawl_id, "kind": "near", **row} for row in near])
    return {"compared": compared, "too_short": len(distinct) - compared, "not_indexable": not_indexable}
