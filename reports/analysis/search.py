"""Full-text search. The index is built on first use, so it costs nothing for a crawl that is never searched."""

import itertools
import re
from collections.abc import Callable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from crawlyard.crawling.parsing.text import UNSPACED, without_break_hints
from crawlyard.models.database import Connection, as_array, as_json, records, transaction
from crawlyard.reports.paging import Paging, ResultPage

from .cache import compute_if_stale
from .search_index import MAX_INDEXED_CHARACTERS, compute, for_parser, read_segments
from .search_query import lexemes_of, parse_query, score_pages

HIT_START, HIT_END = "«", "»"
_MATCH = np.dtype([("id", np.int64), ("score", np.float64), ("language", object)])

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_ADDED_SPACE = re.compile(
    f"(?<=[{UNSPACED}]){HIT_END} +{HIT_START}(?=[{UNSPACED}])"  # within one hit
    f"| +(?={HIT_START}?[{UNSPACED}])|(?<=[{UNSPACED}]) +|(?<=[{UNSPACED}]{HIT_END}) +"
)


def _as_phrases(words: str) -> str:
    """Quotes each run of characters from a language without spaces, so that a query matches it as a phrase."""
    parts = without_break_hints(words).split('"')  # every other part is in quotes already
    quotes = itertools.cycle(['"{}"', " {} "])
    return '"'.join(_spell_out(part, form) for part, form in zip(parts, quotes, strict=False))


def _spell_out(text: str, form: str) -> str:
    return _UNSPACED_RUN.sub(lambda run: form.format(" ".join(run[0])), text)


# Each page is searched in its own language.
_QUERY_BY_LANGUAGE = """
    SELECT language, websearch_to_tsquery(language::regconfig, %s)::text
    FROM search_segments WHERE crawl_id = %s GROUP BY language"""

# The text as it was indexed, with spaces around each character of a language written without them, such as Chinese.
_SPACED_TEXT = f"""regexp_replace(substr(t.text, d.main_start + 1, least(d.main_length, {MAX_INDEXED_CHARACTERS})),
                                  '[{UNSPACED}]', ' \\& ', 'g')"""
_DESCRIBE_HITS = f"""
    SELECT id, u.url, d.title, score,
           ts_headline(hit.language::regconfig, {_SPACED_TEXT},
                       (%(queries)s::json ->> hit.language)::tsquery, %(style)s) AS snippet
    FROM unnest(%(ids)s::int8[], %(scores)s::float8[], %(languages)s::text[]) hit(id, score, language)
    JOIN urls u USING (id) JOIN documents d ON d.url_id = id JOIN texts t ON t.hash = d.text_hash
    ORDER BY score DESC, id"""


class SearchHit(Struct):
    """A page that matches a search. The snippet marks the matches «like this»."""

    id: int
    url: str
    title: str | None
    score: float
    snippet: str


def search(crawl_id: int, words: str, paging: Paging) -> ResultPage[SearchHit]:
    """Searches the index without updating it. `words` can contain "a phrase", `or` and -word."""
    lengths = "MaxWords=40, MinWords=12, ShortWord=0" if _UNSPACED_RUN.search(words) else "MaxWords=18, MinWords=6"
    words = _as_phrases(words[:1000].replace("\x00", " ").replace("<", " "))
    with transaction(by_index=True) as db:
        queries = dict(db.execute(_QUERY_BY_LANGUAGE, [for_parser(db, words), crawl_id]).fetchall())
        matches = _best_first(db, crawl_id, queries)
        shown = matches[paging.position : paging.position + paging.limit + 1]
        given = {
            "ids": as_array(shown["id"]),
            "scores": as_array(shown["score"]),
            "languages": as_array(shown["language"]),
            "queries": as_json(queries),
            "style": f"StartSel={HIT_START}, StopSel={HIT_END}, MaxFragments=2, {lengths}",
        }
        hits = records(db, _DESCRIBE_HITS, given)
    for hit in hits:
        hit["snippet"] = _ADDED_SPACE.sub("", hit["snippet"])
    return paging.page((SearchHit(**hit) for hit in hits), total=len(matches))


def _best_first(db: Connection, crawl_id: int, tsqueries: dict[str, str]) -> NDArray[np.void]:
    """Returns the id, score and language of every page that matches."""
    queries = {language: parse_query(tsquery) for language, tsquery in tsqueries.items()}
    found = [np.zeros(0, _MATCH)]
    for segment in read_segments(db, crawl_id, {language: lexemes_of(query) for language, query in queries.items()}):
        # The index may have gained a language since the queries were made.
        ids, scores = score_pages(segment, queries.get(segment.language, []))
        found.append(np.zeros(len(ids), _MATCH))
        found[-1]["id"], found[-1]["score"], found[-1]["language"] = ids, scores, segment.language
    matches = np.concatenate(found)
    return matches[np.lexsort((matches["id"], -matches["score"]))]


def index_and_search(
    crawl_id: int, words: str, limit: int, before_indexing: Callable[[], object] = tuple
) -> list[SearchHit]:
    """Adds any new pages to the index, and returns the best matches."""
    compute_if_stale(crawl_id, "search", compute, before_indexing)
    return search(crawl_id, words, Paging(limit)).items
