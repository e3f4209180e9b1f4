"""Full-text search. The index is built on first use, so it costs nothing for a crawl that is never searched."""

import itertools
import re
from collections.abc import Callable
from dataclasses import replace

from msgspec import Struct

from crawlyard.crawling.parsing.text import UNSPACED
from crawlyard.models.database import Connection, as_json
from crawlyard.reports.paging import Paging, ResultPage
from crawlyard.reports.queries import read_records

from .cache import compute_if_stale

MAX_INDEXED_CHARACTERS = 200_000  # a tsvector holds 1 MB
HIT_START, HIT_END = "«", "»"
_LANGUAGES = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "nb": "norwegian", "fi": "finnish",
    "ru": "russian", "tr": "turkish", "hu": "hungarian", "ro": "romanian", "el": "greek", "ar": "arabic",
}  # fmt: skip
_MAIN_TEXT = f"substr(t.text, d.main_start + 1, least(d.main_length, {MAX_INDEXED_CHARACTERS}))"

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_ADDED_SPACE = re.compile(
    f"(?<=[{UNSPACED}]){HIT_END} +{HIT_START}(?=[{UNSPACED}])"  # within one hit
    f"| +(?={HIT_START}?[{UNSPACED}])|(?<=[{UNSPACED}]) +|(?<=[{UNSPACED}]{HIT_END}) +"
)


def _spaced(text: str) -> str:
    """Returns SQL that puts spaces around each character of a language written without spaces, such as Chinese."""
    return f"regexp_replace({text}, '[{UNSPACED}]', ' \\& ', 'g')"


def _as_phrases(words: str) -> str:
    """Quotes each run of characters from a language without spaces, so that a query matches it as a phrase."""
    parts = words.split('"')  # every other part is in quotes already
    quotes = itertools.cycle(['"{}"', " {} "])
    return '"'.join(_spell_out(part, form) for part, form in zip(parts, quotes, strict=False))


def _spell_out(text: str, form: str) -> str:
    return _UNSPACED_RUN.sub(lambda run: form.format(" ".join(run[0])), text)


# Indexes the crawl's new pages. A page that declares no language is treated as English.
_INDEX_PAGES = f"""
    INSERT INTO search_entries
    SELECT u.id, name, setweight(to_tsvector(name::regconfig, {_spaced("concat_ws(' ', d.title, d.h1)")}), 'A')
                    || setweight(to_tsvector(name::regconfig, {_spaced("coalesce(d.description, '')")}), 'B')
                    || to_tsvector(name::regconfig, {_spaced(_MAIN_TEXT)})
    FROM urls u JOIN documents d ON d.url_id = u.id JOIN texts t ON t.hash = d.text_hash,
         coalesce(%s::json ->> lower(split_part(coalesce(d.language, 'en'), '-', 1)), 'simple') name
    WHERE u.crawl_id = %s AND NOT EXISTS (SELECT FROM search_entries WHERE url_id = u.id)"""

# Finds the best matches, searching each page in its own language, and builds their snippets.
_SEARCH = f"""
    WITH queries AS MATERIALIZED (
        SELECT name, websearch_to_tsquery(name::regconfig, %(words)s) AS query FROM unnest(%(names)s::text[]) name),
    best AS (
        SELECT u.id, u.url, name, query, ts_rank(s.words, query, 1) AS score, count(*) OVER () AS total
        FROM queries JOIN search_entries s ON s.language = name AND s.words @@ query
        JOIN urls u ON u.id = s.url_id AND u.crawl_id = %(crawl)s
        ORDER BY score DESC, u.id OFFSET %(offset)s LIMIT %(limit)s)
    SELECT best.id, url, d.title, score, total,
           ts_headline(name::regconfig, {_spaced(_MAIN_TEXT)}, query, %(style)s) AS snippet
    FROM best JOIN documents d ON d.url_id = best.id JOIN texts t ON t.hash = d.text_hash
    ORDER BY score DESC, best.id"""


class SearchHit(Struct):
    """A page that matches a search. The snippet marks the matches «like this»."""

    id: int
    url: str
    title: str | None
    score: float
    snippet: str


def compute(db: Connection, crawl_id: int) -> None:
    db.execute(_INDEX_PAGES, [as_json(_LANGUAGES), crawl_id])
    db.execute("ANALYZE search_entries")


def search(crawl_id: int, words: str, paging: Paging) -> ResultPage[SearchHit]:
    """Searches the index without updating it. `words` can contain "a phrase", `or` and -word."""
    lengths = "MaxWords=40, MinWords=12, ShortWord=0" if _UNSPACED_RUN.search(words) else "MaxWords=18, MinWords=6"
    given = {
        "words": _as_phrases(words[:1000].replace("\x00", " ")),
        "names": [*set(_LANGUAGES.values()), "simple"],
        "crawl": crawl_id,
        "limit": paging.limit + 1,
        "offset": paging.position,
        "style": f"StartSel={HIT_START}, StopSel={HIT_END}, MaxFragments=2, {lengths}",
    }
    hits = read_records(_SEARCH, given)
    if paging.position and not hits:
        return ResultPage([], None, search(crawl_id, words, replace(paging, after=0, offset=0)).total)
    total = max((hit.pop("total") for hit in hits), default=0)
    for hit in hits:
        hit["snippet"] = _ADDED_SPACE.sub("", hit["snippet"])
    return paging.page((SearchHit(**hit) for hit in hits), total=total)


def index_and_search(
    crawl_id: int, words: str, limit: int, before_indexing: Callable[[], object] = tuple
) -> list[SearchHit]:
    """Adds any new pages to the index, and returns the best matches."""
    compute_if_stale(crawl_id, "search", compute, before_indexing)
    return search(crawl_id, words, Paging(limit)).items
