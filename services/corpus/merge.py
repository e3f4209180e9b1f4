"""Writes the pages of one crawl into a corpus. For each URL, the newest response wins."""

from crawlyard.crawling.reasons import EMPTY_SHELL, INCOMPLETE, PARSER_ERROR
from crawlyard.frontier.health import IS_PAGE, IS_READ_PAGE
from crawlyard.models.database import Connection, Record, value
from crawlyard.models.urls import LinkType, Seed

# The reason of the copy `old` that the corpus has, or ''. `kept_copy` holds the page once its crawl has been deleted.
_OLD_REASON = "coalesce(old.kept_copy ->> 'reason', (SELECT reason FROM urls WHERE id = old.page_id), '')"
_OLD_SIZE = "coalesce((old.kept_copy ->> 'size')::int8, (SELECT size FROM urls WHERE id = old.page_id))"
_OLD_WORDS = (
    "coalesce((old.kept_copy ->> 'word_count')::int, (SELECT word_count FROM documents WHERE url_id = old.page_id))"
)

# The page `u` may show only a passing problem, compared with `old`. Either it is a short plain text from which nothing
# was read, such as "Rate limit exceeded" with status 200, or it lacks the element of --wait-for and has lost text.
_IS_DOUBTFUL = f"""CASE
    WHEN u.size < 1000 AND coalesce(u.content_type, 'text/plain') ~* '^text/plain'
    THEN old.text_hash IS NOT NULL AND u.size <> {_OLD_SIZE}
         AND NOT EXISTS (SELECT FROM documents WHERE url_id = u.id AND (word_count > 0 OR items IS NOT NULL))
    WHEN u.detail ~ '^no element matched --wait-for'
    THEN (SELECT word_count FROM documents WHERE url_id = u.id) < {_OLD_WORDS} END IS TRUE"""
# Another good crawl has also received a page for `u` since `old`, and the corpus did not take that one either.
_IS_REPEATED = """EXISTS (
    SELECT FROM crawls other JOIN urls earlier
    ON url_key(earlier.crawl_id, earlier.role, earlier.url) = url_key(other.id, 'page', u.url)
    WHERE other.name = %(name)s AND other.id <> u.crawl_id AND other.health <> 'failed' AND other.finished_at > old.as_of
      AND earlier.fetched_at > old.as_of AND earlier.status = u.status AND earlier.reason IS NULL)"""
# A page with a defect may have items, so it is added, but it never replaces a better copy. A doubtful page replaces
# one only when a second crawl confirms it.
_MAY_REPLACE = f"""CASE
    WHEN u.reason = '{PARSER_ERROR}' THEN {_OLD_REASON} = '{PARSER_ERROR}'
    WHEN u.reason = '{EMPTY_SHELL}' THEN {_OLD_REASON} = '{EMPTY_SHELL}' OR old.text_hash = excluded.text_hash
    WHEN u.reason = '{INCOMPLETE}' THEN {_OLD_REASON} <> ''
    WHEN {_IS_DOUBTFUL} THEN {_IS_REPEATED}
    ELSE true END"""

# A hash of the fields of the page `u` that count as its content, given a hash of its Markdown.
_FIELDS_HASH = """md5(ROW(d.title, d.description, d.canonical, {markdown}, d.extracted, d.items,
                          'noindex' = ANY(coalesce(u.directives, '{{}}')),
                          CASE WHEN d.url_id IS NULL THEN u.size END)::text)::uuid"""
_CLEANED_MARKDOWN = "(SELECT md5(main_text) FROM pages WHERE id = u.id)"

# Adds the crawl's good pages, and replaces older copies. The texts are read only where their hashes differ.
# A page has changed only if its Markdown differs both with and without the boilerplate. So neither a new menu nor a
# new verdict on what is boilerplate puts it in the updates.
# A reused page keeps the time of its first response, but a new link to it restores it.
_ADD_GOOD_PAGES = f"""
    INSERT INTO corpus_pages AS old (key, corpus_id, page_id, cursor, added_cursor, first_seen, last_changed,
                                     last_confirmed, as_of, scope_hash, fields_hash, cleaned_fields_hash, text_hash, url)
    SELECT key, %(corpus)s, id, next, next, fetched_at, fetched_at, fetched_at, fetched_at, %(scope_hash)s, fields_hash,
           cleaned_fields_hash, text_hash, url
    FROM (SELECT url_key(%(corpus)s, 'page', u.url) AS key, u.id, u.url, u.fetched_at, d.text_hash,
                 nextval('corpus_cursors') AS next,
                 {_FIELDS_HASH.format(markdown="d.main_text_hash")} AS fields_hash,
                 CASE WHEN d.fingerprints IS NOT NULL THEN {_FIELDS_HASH.format(markdown=_CLEANED_MARKDOWN)} END
                     AS cleaned_fields_hash
          FROM urls u LEFT JOIN documents d ON d.url_id = u.id
          WHERE u.crawl_id = %(id)s AND {IS_PAGE} ORDER BY u.id) good
    ON CONFLICT (key) DO UPDATE SET
        (cursor, last_changed) = (
            SELECT CASE WHEN has_changed THEN excluded.cursor ELSE old.cursor END,
                   CASE WHEN has_changed THEN excluded.last_changed ELSE old.last_changed END
            FROM (SELECT CASE WHEN old.gone_because IS NOT NULL THEN true
                              WHEN old.fields_hash <> excluded.fields_hash
                              THEN (old.cleaned_fields_hash = excluded.cleaned_fields_hash) IS NOT TRUE
                              WHEN old.text_hash IS NOT DISTINCT FROM excluded.text_hash THEN false
                              ELSE coalesce(old.kept_copy ->> 'main_hash', main_hash(old.page_id))
                                   IS DISTINCT FROM main_hash(excluded.page_id) END OFFSET 0) once(has_changed)),
        added_cursor = CASE WHEN old.gone_because IS NULL THEN old.added_cursor ELSE excluded.cursor END,
        first_seen = CASE WHEN old.cursor = 0 THEN excluded.first_seen ELSE old.first_seen END,
        page_id = excluded.page_id, last_confirmed = excluded.last_confirmed, as_of = excluded.as_of,
        scope_hash = excluded.scope_hash, fields_hash = excluded.fields_hash, text_hash = excluded.text_hash,
        cleaned_fields_hash = excluded.cleaned_fields_hash, gone_because = NULL, kept_copy = NULL
    WHERE (excluded.as_of >= old.as_of OR old.gone_because = 'unlinked' AND %(created_at)s > old.as_of)
      AND (old.gone_because IS NOT NULL OR (SELECT {_MAY_REPLACE} FROM urls u WHERE u.id = excluded.page_id))"""

# Removes the pages that returned 404 or 410, or redirected. A URL that the corpus never had gets a hidden row with
# cursor 0, so that a crawl that ends later cannot add an older copy.
_REMOVE_GONE_PAGES = """
    INSERT INTO corpus_pages AS old (key, corpus_id, cursor, added_cursor, first_seen, last_changed, last_confirmed,
                                     as_of, scope_hash, fields_hash, url, gone_because)
    SELECT url_key(%(corpus)s, 'page', url), %(corpus)s, 0, 0, fetched_at, fetched_at, fetched_at, fetched_at,
           %(scope_hash)s, md5('')::uuid, url, CASE WHEN redirect_to IS NULL THEN status::text ELSE 'redirect' END
    FROM urls WHERE crawl_id = %(id)s AND role = 'page' AND NOT is_link_check AND state = 'fetched'
                AND (status IN (404, 410) OR redirect_to <> url)
    ON CONFLICT (key) DO UPDATE SET
        cursor = CASE WHEN old.gone_because IS NULL THEN nextval('corpus_cursors') ELSE old.cursor END,
        last_changed = CASE WHEN old.gone_because IS NULL THEN excluded.last_changed ELSE old.last_changed END,
        gone_because = coalesce(old.gone_because, excluded.gone_because),
        as_of = excluded.as_of, page_id = NULL, kept_copy = NULL
    WHERE excluded.as_of >= old.as_of"""

# The page `c` comes from an earlier crawl with the same scope, and this crawl has not confirmed it.
_IS_UNCONFIRMED = """c.corpus_id = %(corpus)s AND c.gone_because IS NULL AND c.scope_hash = %(scope_hash)s
                     AND c.as_of < %(created_at)s"""
_HAS_UNCONFIRMED_PAGES = f"SELECT EXISTS (SELECT FROM corpus_pages c WHERE {_IS_UNCONFIRMED})"

# Checks for an unread URL that may have had links: a sitemap, unless its URL was guessed; a page that was missed
# because of a limit or an error; an incomplete page, or one on which the parser failed; a doubtful page that did not
# replace the corpus's copy; or a typed start URL or a corpus page that returned no content.
_MAY_HAVE_MISSED_LINKS = f"""SELECT EXISTS (
    SELECT FROM urls u WHERE u.crawl_id = %(id)s AND NOT u.is_link_check AND u.state IS NOT NULL AND CASE
        WHEN u.role = 'sitemap' THEN u.state = 'failed'
            OR u.link_type <> {LinkType.REFERENCE} AND (u.status >= 400 OR u.detail IS NOT NULL)
        WHEN u.reason IN ('{PARSER_ERROR}', '{INCOMPLETE}') THEN true
        WHEN {IS_PAGE} AND (
            SELECT {_IS_DOUBTFUL} FROM corpus_pages old
            WHERE key = url_key(%(corpus)s, 'page', u.url) AND gone_because IS NULL AND page_id IS DISTINCT FROM u.id) THEN true
        WHEN u.role = 'robots' OR {IS_READ_PAGE} OR u.state = 'fetched' AND u.redirect_to <> u.url THEN false
        WHEN u.state <> 'fetched' AND coalesce(u.reason, '') NOT IN (
            'robots', 'excluded', 'nofollow', 'unsafe', 'url_too_long', 'outside_folder', 'too_large', 'damaged_file',
            'locked_file', 'file_too_long') THEN true
        ELSE u.seed = {Seed.TYPED} OR EXISTS (
            SELECT FROM corpus_pages WHERE key = url_key(%(corpus)s, 'page', u.url) AND gone_because IS NULL
            AND text_hash IS NOT NULL) END)"""

_REMOVE_UNLINKED_PAGES = f"""
    UPDATE corpus_pages c SET page_id = NULL, kept_copy = NULL, cursor = nextval('corpus_cursors'),
           as_of = %(created_at)s, last_changed = %(finished_at)s, gone_because = 'unlinked'
    WHERE {_IS_UNCONFIRMED} AND NOT EXISTS (
        SELECT FROM urls u WHERE url_key(u.crawl_id, u.role, u.url) = url_key(%(id)s, 'page', c.url)
        AND u.state IS NOT NULL AND NOT u.is_link_check)"""


def merge_pages(db: Connection, corpus_id: int, crawl: Record) -> None:
    """Adds a crawl's pages to a corpus, and marks the missing ones as gone. The caller must have locked the corpus."""
    given = crawl | {"corpus": corpus_id}
    db.execute(_ADD_GOOD_PAGES, given)
    db.execute(_REMOVE_GONE_PAGES, given)
    if value(db, _HAS_UNCONFIRMED_PAGES, given) and not value(db, _MAY_HAVE_MISSED_LINKS, given):
        db.execute(_REMOVE_UNLINKED_PAGES, given)
