"""Full-text search. The index is built when it is first asked for, so a crawl that is never searched pays nothing."""

from crawlyard.models.database import Connection, Record, as_json, records, transaction

MAX_INDEXED_CHARACTERS = 200_000  # a tsvector holds 1 MB
HIT_START, HIT_END = "«", "»"
_LANGUAGES = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "nb": "norwegian", "fi": "finnish",
    "ru": "russian", "tr": "turkish", "hu": "hungarian", "ro": "romanian", "el": "greek", "ar": "arabic",
}  # fmt: skip
_MAIN_TEXT = f"substr(t.text, d.main_start + 1, least(d.main_length, {MAX_INDEXED_CHARACTERS}))"

# Indexes the crawl's pages that are not in the index yet. One that names no language is taken for English.
_INDEX_PAGES = f"""
    INSERT INTO search_entries
    SELECT u.id, name, setweight(to_tsvector(name::regconfig, concat_ws(' ', d.title, d.h1)), 'A')
                    || setweight(to_tsvector(name::regconfig, coalesce(d.description, '')), 'B')
                    || to_tsvector(name::regconfig, {_MAIN_TEXT})
    FROM urls u JOIN documents d ON d.url_id = u.id JOIN texts t ON t.hash = d.text_hash,
         coalesce(%s::json ->> lower(split_part(coalesce(d.language, 'en'), '-', 1)), 'simple') name
    WHERE u.crawl_id = %s AND NOT EXISTS (SELECT FROM search_entries WHERE url_id = u.id)"""

# Finds the best pages for the words, each in its own language, and cuts a snippet from each.
_SEARCH = f"""
    WITH queries AS MATERIALIZED (
        SELECT name, websearch_to_tsquery(name::regconfig, %(words)s) AS query FROM unnest(%(names)s::text[]) name),
    best AS (
        SELECT u.id, u.url, name, query, ts_rank(s.words, query, 1) AS score
        FROM queries JOIN search_entries s ON s.language = name AND s.words @@ query
        JOIN urls u ON u.id = s.url_id AND u.crawl_id = %(crawl)s ORDER BY score DESC, u.id LIMIT %(limit)s)
    SELECT best.id, url, d.title, score, ts_headline(name::regconfig, {_MAIN_TEXT}, query, %(style)s) AS snippet
    FROM best JOIN documents d ON d.url_id = best.id JOIN texts t ON t.hash = d.text_hash
    ORDER BY score DESC, best.id"""


def compute(db: Connection, crawl_id: int) -> None:
    """Adds the crawl's new pages to the search index."""
    db.execute(_INDEX_PAGES, [as_json(_LANGUAGES), crawl_id])
    db.execute("ANALYZE search_entries")


def search(crawl_id: int, words: str, limit: int) -> list[Record]:
    """Searches the index as it stands. `words` may hold "a phrase", or and -word."""
    given = {
        "words": words[:1000].replace("\x00", " "),
        "names": [*set(_LANGUAGES.values()), "simple"],
        "crawl": crawl_id,
        "limit": limit,
        "style": f"StartSel={HIT_START}, StopSel={HIT_END}, MaxFragments=2, MaxWords=18, MinWords=6",
    }
    with transaction() as db:
        return records(db, _SEARCH, given)
