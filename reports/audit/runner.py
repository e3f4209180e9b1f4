"""Runs the checks, and stores their findings."""

import re
from concurrent.futures import ThreadPoolExecutor

from crawlyard.models.database import Connection, as_array, transaction, value, values
from crawlyard.reports.analysis.refresh import refresh

from .checks import CHECKS, DEEP

MAX_SOURCES = 20
_ERROR_HEADING = (
    r"^(error\W*)?(404\W*)?(error\W*)?((page |file |product )?not found|404|page (does not|doesn.t) exist"
    r"|seite nicht gefunden|page (introuvable|non trouvée)|página no encontrada)\W*(404\W*)?($|[-|–—·:] )"
)

# Build the temporary tables that the checks read.
_TABLES = (
    # The crawl's pages. `is_content`: HTML that may show in search results.
    """CREATE TEMP TABLE page ON COMMIT DROP AS
       SELECT v.id, v.url, v.depth, v.state, v.reason, v.detail, v.status, v.redirect_to, u.redirect_to_id, v.size,
              v.response_seconds, v.title, v.description, v.h1, v.indexable, v.in_sitemap, u.seed > 0 AS is_seed,
              d.title_count, d.description_count, d.h1_count, d.main_length, d.json_ld_error,
              d.url_id IS NOT NULL AS is_html, 'noindex' = ANY(v.robots) AS is_noindex,
              coalesce(v.indexable AND d.main_length < 2000
                       AND (v.title ~* %(error)s OR v.h1 ~* %(error)s), false) AS is_soft_404
       FROM pages v JOIN urls u USING (id) LEFT JOIN documents d ON d.url_id = v.id WHERE v.crawl_id = %(crawl)s""",
    # URLs whose findings name the pages that link to them, each with the URLs that redirect to it.
    """CREATE TEMP TABLE suspect ON COMMIT DROP AS
       WITH RECURSIVE found(id, alias) AS (
           SELECT id, id FROM urls WHERE crawl_id = %(crawl)s
           AND (status >= 300 OR state = 'failed' OR reason = 'robots' OR is_link_check AND state = 'skipped'
                OR id IN (SELECT id FROM page WHERE is_soft_404))
           UNION SELECT found.id, u.id FROM found JOIN urls u ON u.redirect_to_id = found.alias AND u.crawl_id = %(crawl)s)
       SELECT * FROM found""",
    "ANALYZE page, suspect",
    # The links that some check may ask about: most are plain links to healthy pages, and are left out.
    """CREATE TEMP TABLE l ON COMMIT DROP AS
       WITH raw AS (
           SELECT s.id AS source_id, s.url AS source_url, each.*
           FROM page s JOIN page_links k ON k.url_id = s.id AND k.anchors IS NOT NULL, LATERAL (
               SELECT unnest(targets) AS target_id, unnest(string_to_array(lower(kinds), NULL)) AS letter,
                      unnest(anchors) AS anchor, unnest(rels) AS rel, unnest(fragments) AS fragment) each
           WHERE letter <> 'a' OR fragment IS NOT NULL OR target_id IN (SELECT alias FROM suspect))
       SELECT raw.*, t.url AS target_url, letter = 'i' AND anchor IS NULL AND rel IS NULL AS lacks_alt,
              source_url LIKE 'https%%' AND t.url LIKE 'http:%%' AND letter ~ '[ijsvf]' AS is_mixed, false AS misses_fragment
       FROM raw JOIN urls t ON t.id = target_id""",
    "ANALYZE l",
    # Fragments that scripts act on (#/route, #!x, #a=b, #:~:text) name no element, and neither does #top.
    """WITH wanted AS (
           SELECT DISTINCT target_id, fragment FROM l
           WHERE letter IN ('a', 'm') AND fragment !~ '^(top$|!|$)|[/=]|:~:'
             AND target_id IN (SELECT id FROM page WHERE is_html)),
       missing AS (
           SELECT * FROM wanted EXCEPT SELECT url_id, unnest(element_ids) FROM documents
           WHERE url_id IN (SELECT target_id FROM wanted))
       UPDATE l SET misses_fragment = true FROM missing m WHERE (l.target_id, l.fragment) = (m.target_id, m.fragment)""",
    """CREATE TEMP TABLE hop ON COMMIT DROP AS
       WITH RECURSIVE way(start, at, hops) AS (
           SELECT id, redirect_to_id, 1 FROM page WHERE redirect_to_id IS NOT NULL
           UNION ALL SELECT start, u.redirect_to_id, way.hops + 1 FROM way JOIN urls u ON u.id = way.at
           WHERE u.redirect_to_id IS NOT NULL AND way.hops < 20)
       SELECT *, hops = 20 AS is_loop FROM way""",
    # Which pages have links from others, and which have links to others.
    """CREATE TEMP TABLE linked ON COMMIT DROP AS
       SELECT DISTINCT target_id AS id FROM (
           SELECT url_id, unnest(targets) AS target_id, unnest(string_to_array(lower(kinds), NULL)) AS letter
           FROM page_links WHERE url_id IN (SELECT id FROM page) AND anchors IS NOT NULL) each
       WHERE letter IN ('a', 'm', 'f', 'r') AND target_id <> url_id""",
    "ANALYZE hop, linked",
    """CREATE TEMP TABLE p ON COMMIT DROP AS
       SELECT page.*, is_html AND indexable AND NOT is_soft_404 AS is_content, linked.id IS NOT NULL AS is_linked,
              linked.id IS NOT NULL OR page.id IN (SELECT at FROM hop) AS is_reachable,
              EXISTS (SELECT FROM page_links k, unnest(k.targets, string_to_array(lower(k.kinds), NULL)) each(target, letter)
                      WHERE k.url_id = page.id AND target <> page.id AND letter IN ('a', 'm', 'f', 'r')
                      AND (SELECT state IS NOT NULL AND NOT is_link_check OR url_host(url) = url_host(page.url)
                           FROM urls WHERE id = target)) AS links_on
       FROM page LEFT JOIN linked USING (id)""",
    "ANALYZE p",
)

# Tells whether the crawl kept a link graph.
_HAS_LINKS = "SELECT NOT ((options ->> 'no_links')::bool OR (options ->> 'list_mode')::bool) FROM crawls WHERE id = %s"

# Starts `far` with every page but the seeds, if the crawl read a sitemap.
_CREATE_FAR = """
    CREATE TEMP TABLE far ON COMMIT DROP AS SELECT id FROM p WHERE NOT is_seed
    AND EXISTS (SELECT FROM p WHERE in_sitemap) AND EXISTS (SELECT FROM p WHERE is_seed AND is_html)"""

# Lists the seeds, unless `far` is empty.
_SEEDS_TO_WALK_FROM = "SELECT id FROM p WHERE is_seed AND EXISTS (TABLE far)"

# Takes out of `far` what the given pages link to, through redirects too, and returns it.
_WALK_ONE_LINK = """
    WITH linked AS (
        SELECT DISTINCT target AS id FROM page_links, unnest(targets, string_to_array(kinds, NULL)) each(target, letter)
        WHERE url_id = ANY(%s::int8[]) AND lower(letter) IN ('a', 'm', 'f', 'r'))
    DELETE FROM far WHERE id IN (TABLE linked UNION SELECT at FROM hop JOIN linked ON id = start) RETURNING id"""

# Reads the crawl's duplicates as JSON.
_DUPLICATES = "SELECT json_agg(d)::text FROM duplicates d WHERE crawl_id = %s"

# Turns that JSON into the table `alike`.
_CREATE_ALIKE = "CREATE TEMP TABLE alike ON COMMIT DROP AS SELECT * FROM json_populate_recordset(null::duplicates, %s)"

# Lists the hreflang codes in use.
_HREFLANG_CODES = "SELECT DISTINCT anchor FROM l WHERE letter = 'h'"

# Removes the last audit's findings.
_DELETE_FINDINGS = "DELETE FROM findings WHERE crawl_id = %s"

# Stores a finding for each row of a check's SELECT.
_INSERT_FINDINGS = """
    INSERT INTO findings (crawl_id, check_name, severity, url_id, detail)
    SELECT %(crawl)s, %(name)s, %(severity)s, id, left(detail::text, 500) FROM ({select}) found(id, detail)"""

# Stores a finding for each URL of a check's SELECT, with its first detail and the number of the others.
_INSERT_MERGED_FINDINGS = """
    INSERT INTO findings (crawl_id, check_name, severity, url_id, detail)
    SELECT %(crawl)s, %(name)s, %(severity)s, id, left(min(detail) || CASE WHEN count(DISTINCT detail) > 1
           THEN ' and ' || count(DISTINCT detail) - 1 || ' more' ELSE '' END, 500)
    FROM ({select}) found(id, detail) GROUP BY id"""

# Notes, on the findings of the named checks, the first pages that link to each URL.
_SOURCES = f"""
    UPDATE findings f SET linked_from = s.sources FROM (
        SELECT id, jsonb_agg(jsonb_build_object('url', source_url, 'anchor', anchor) ORDER BY source_id) AS sources
        FROM (SELECT id, source_id, source_url, min(anchor) AS anchor, row_number() OVER (PARTITION BY id ORDER BY source_id) AS n
              FROM suspect JOIN l ON target_id = alias GROUP BY 1, 2, 3) numbered
        WHERE n <= {MAX_SOURCES} GROUP BY id) s
    WHERE f.crawl_id = %(crawl)s AND f.check_name = ANY(%(names)s) AND f.url_id = s.id"""


def is_language_code(code: str) -> bool:
    """Tells whether search engines take this code: ISO 639-1, then perhaps a script and an ISO 3166-1 region."""
    from langcodes import tag_is_valid

    has_the_form = re.fullmatch(r"[a-z]{2}(-[a-z]{4})?(-(?!uk|eu|un)[a-z]{2})?", code.lower())
    return code.lower() == "x-default" or bool(has_the_form and tag_is_valid(code))


def _find_far_pages(db: Connection) -> None:
    """Fills `far` with the pages over DEEP links from a seed. A sitemap puts every page at depth 1, so links are walked."""
    db.execute(_CREATE_FAR)
    reached = values(db, _SEEDS_TO_WALK_FROM)
    for _ in range(DEEP):
        reached = values(db, _WALK_ONE_LINK, [as_array(reached)])


def _duplicates_as_json(crawl_id: int) -> str:
    """Refreshes the duplicates and returns them as JSON, since the audit's snapshot is too old to see them."""
    refresh(crawl_id, "duplicates")
    with transaction() as db:
        return str(value(db, _DUPLICATES, [crawl_id]) or "[]")


def compute(db: Connection, crawl_id: int) -> None:
    """Runs every check, and replaces the crawl's findings."""
    given = {"crawl": crawl_id, "error": _ERROR_HEADING, "has_links": value(db, _HAS_LINKS, [crawl_id])}
    with ThreadPoolExecutor() as pool:  # it keeps Python busy while the statements keep Postgres busy
        duplicates = pool.submit(_duplicates_as_json, crawl_id)
        for statement in _TABLES:
            db.execute(statement, given)
        _find_far_pages(db)
        db.execute(_CREATE_ALIKE, [duplicates.result()])
    given["bad_languages"] = [code for code in values(db, _HREFLANG_CODES) if not is_language_code(code)]
    db.execute(_DELETE_FINDINGS, [crawl_id])
    for check in CHECKS:
        statement = _INSERT_MERGED_FINDINGS if check.merges_rows else _INSERT_FINDINGS
        db.execute(statement.format(select=check.query), given | {"name": check.name, "severity": check.severity})
    db.execute(_SOURCES, given | {"names": [check.name for check in CHECKS if check.names_sources]})
