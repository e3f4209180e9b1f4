"""Finds the parts that repeat across a site's pages. The view `pages` leaves them out of `main_text`.

A site is judged as a whole and by top-level folder, because a manual or a language often has a template of its own.
"""

from crawlyard.models.database import Connection, as_json

from .health import IS_READ_PAGE

MIN_PAGES = 5  # A part is boilerplate if it is on at least this many pages, and on more than half of those compared.
SAMPLE_PAGES = 100
_SCOPES_AT_ONCE = 100  # so that no statement comes near its timeout, even for a crawl of many sites

# Lists the hosts and folders that have enough pages, each with a sample. The copies of a page count once, and the
# sample is chosen by content, so the result does not depend on the order in which the pages were crawled.
_SAMPLES = f"""
    SELECT scope, (array_agg(url_id ORDER BY main_text_hash))[:{SAMPLE_PAGES}] FROM (
        SELECT DISTINCT ON (scope, d.main_text_hash) scope COLLATE "C" AS scope, d.main_text_hash, d.url_id
        FROM urls u JOIN documents d ON d.url_id = u.id, unnest(boilerplate_scopes(u.url)) scopes(scope)
        WHERE u.crawl_id = %s AND {IS_READ_PAGE} AND d.fingerprints IS NOT NULL
        ORDER BY scope, d.main_text_hash, u.url COLLATE "C") page
    GROUP BY scope HAVING count(*) >= {MIN_PAGES}"""
_ADD_REPEATED = f"""
    INSERT INTO boilerplate (crawl_id, scope, fingerprints)
    SELECT %s, scope, ARRAY(
        SELECT fingerprint::int8 FROM documents, jsonb_array_elements(fingerprints -> 0) fingerprint
        WHERE url_id = ANY(page_ids) GROUP BY 1 HAVING count(*) >= {MIN_PAGES} AND 2 * count(*) > cardinality(page_ids))
    FROM json_to_recordset(%s) sample(scope text, page_ids int8[])"""
# A crawl of a few pages cannot tell, so it uses what the name's previous crawl found. Otherwise it would bring the
# navigation back into the corpus.
_INHERIT = """
    INSERT INTO boilerplate (crawl_id, scope, fingerprints)
    SELECT %(crawl)s, scope, fingerprints FROM boilerplate WHERE crawl_id = (
        SELECT max(id) FROM crawls c WHERE name = (SELECT name FROM crawls WHERE id = %(crawl)s) AND id < %(crawl)s
        AND health <> 'failed' AND EXISTS (SELECT FROM boilerplate WHERE crawl_id = c.id))
    ON CONFLICT DO NOTHING"""


def save_boilerplate(db: Connection, crawl_id: int) -> None:
    """Replaces the boilerplate of a crawl that keeps Markdown."""
    db.execute("DELETE FROM boilerplate WHERE crawl_id = %s", [crawl_id])
    samples = [{"scope": scope, "page_ids": page_ids} for scope, page_ids in db.execute(_SAMPLES, [crawl_id])]
    for start in range(0, len(samples), _SCOPES_AT_ONCE):
        db.execute(_ADD_REPEATED, [crawl_id, as_json(samples[start : start + _SCOPES_AT_ONCE])])
    db.execute(_INHERIT, {"crawl": crawl_id})
