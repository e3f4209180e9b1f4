"""Treats URLs that differ only in their escapes as one. The stored URLs of crawls and corpora keep their spelling."""

from alembic import op

revision = "0026"
down_revision = "0025"

_STANDARD_ESCAPES = """
    CREATE OR REPLACE FUNCTION standard_escapes(content text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (SELECT string_agg(CASE
                WHEN n = 1 THEN piece
                WHEN length(code) < 2 OR btrim(code, '0123456789ABCDEF') <> '' THEN '%' || piece
                WHEN code BETWEEN '30' AND '39' OR code BETWEEN '41' AND '5A' OR code BETWEEN '61' AND '7A'
                     OR code IN ('2D', '2E', '5F', '7E') THEN encode(decode(code, 'hex'), 'escape') || substr(piece, 3)
                ELSE '%' || code || substr(piece, 3) END, '' ORDER BY n) COLLATE "default"
            FROM (SELECT piece, n, upper(left(piece, 2) COLLATE "C") AS code
                  FROM string_to_table(content, '%') WITH ORDINALITY each(piece, n) OFFSET 0) pieces)"""

_STANDARD_URL = """
    CREATE OR REPLACE FUNCTION standard_url(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN strpos(url, '%') > 0 THEN standard_escapes(url) ELSE url END"""

_EQUIVALENT_URLS = """
    CREATE OR REPLACE FUNCTION equivalent_urls(crawl int8, wanted text)
    RETURNS TABLE (id int8, url text, state text, status int2, redirect_to text, is_link_check bool, is_listed bool)
    LANGUAGE sql STABLE ROWS 1
    BEGIN ATOMIC
        SELECT id, url, state, status, redirect_to, is_link_check, is_listed FROM urls
        WHERE strpos(url, '%') = 0 AND url_key(crawl_id, role, url) = url_key(crawl, 'page', standard_url(wanted))
        UNION ALL
        SELECT id, url, state, status, redirect_to, is_link_check, is_listed FROM urls
        WHERE strpos(url, '%') > 0 AND url_key(crawl_id, role, standard_url(url)) = url_key(crawl, 'page', standard_url(wanted))
        OFFSET 0;
    END"""

_PAGES = """
    CREATE OR REPLACE VIEW pages AS
    SELECT u.crawl_id, u.id, u.url, url_host(u.url) AS host,
           u.state = 'fetched' AND u.status BETWEEN 200 AND 299 AS ok,
           CASE WHEN u.depth < 1000000000 THEN u.depth END AS depth, u.state,  -- See UNLINKED_DEPTH.
           CASE WHEN u.state <> 'queued' THEN u.reason END AS reason,
           CASE WHEN u.state <> 'queued' THEN u.detail END AS detail,
           u.status, u.content_type, u.fetched_at AS timestamp, u.attempts, u.redirect_to,
           d.title, d.description, d.h1, d.language, d.canonical, coalesce(u.directives, '{}') AS robots,
           u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
               AND u.index_block IS NULL AND coalesce(d.canonical, u.url) = u.url AS indexable,
           EXISTS (SELECT FROM sitemap_entries e WHERE e.url_id = u.id) AS in_sitemap,
           d.word_count, d.charset, u.size, u.seconds AS response_seconds,
           encode(d.content_hash, 'hex') AS content_hash, r.rank, r.inlinks, r.own_domain_share,
           d.rendered, d.json_ld, d.open_graph, d.extracted, t.text,
           CASE WHEN d.fingerprints IS NULL THEN m.text
                ELSE without_boilerplate(m.text, d.fingerprints, u.crawl_id, u.url) END AS main_text,
           CASE WHEN u.state = 'queued' THEN 'queued'
                WHEN u.reason = 'robots' THEN 'robots'
                WHEN u.state = 'skipped' THEN 'not_requested'
                WHEN u.status >= 500 THEN 'server_error'
                WHEN u.status >= 400 THEN 'client_error'
                WHEN u.state = 'failed' THEN 'failed'
                WHEN u.status >= 300 THEN 'redirect'
                WHEN u.status <> 200 THEN 'other_status'
                WHEN 'noindex' = ANY(u.directives) THEN 'noindex'
                WHEN u.index_block IS NOT NULL THEN u.index_block
                WHEN d.canonical <> u.url THEN 'canonical' END AS not_indexable_reason,
           length(d.title) AS title_length, d.headings,
           CASE WHEN d.url_id IS NOT NULL THEN structured_data_types(d.json_ld, d.microdata) END AS structured_data_types,
           (SELECT (metrics ->> rank_by)::float8 FROM crawls c JOIN attachments USING (name) JOIN attached_urls USING (name)
            WHERE c.id = u.crawl_id AND url_hash = md5(standard_url(u.url))::uuid) AS traffic,
           (SELECT metrics FROM crawls c JOIN attached_urls USING (name)
            WHERE c.id = u.crawl_id AND url_hash = md5(standard_url(u.url))::uuid) AS metrics
    FROM urls u
    LEFT JOIN documents d ON d.url_id = u.id
    LEFT JOIN texts t ON t.hash = d.text_hash
    LEFT JOIN texts m ON m.hash = d.main_text_hash
    LEFT JOIN ranks r ON r.url_id = u.id
    WHERE u.role = 'page' AND u.state IS NOT NULL AND NOT u.is_link_check"""

_PAGE_KEY = """
    CREATE OR REPLACE FUNCTION page_key(url text, host_a text, host_b text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN host_a IS NOT NULL AND ARRAY[split_part(url, '/', 3), url_host(url)] && ARRAY[host_a, host_b]
                THEN regexp_replace(standard_url(url), '^[a-z]+://[^/]+', '') ELSE standard_url(url) END"""

_URLS_TO_COMPARE = """
    CREATE OR REPLACE FUNCTION urls_to_compare(old_id int8, new_id int8, host_a text, host_b text)
    RETURNS TABLE (crawl_id int8, id int8, url text, role text, key text, state text, reason text, status int2, seed int2,
                   is_link_check bool, size int8, validator text, redirect_to_id int8, redirect_to text, title text,
                   description text, h1 text, canonical text, text_hash bytea, word_count int, content_hash bytea,
                   extracted jsonb, robots text, data_hash int8, items_hash int8, alternates_hash int8, is_copy bool,
                   ok bool, is_answered bool, indexable bool)
    LANGUAGE sql STABLE ROWS 200 SET enable_seqscan = off
    BEGIN ATOMIC
        SELECT u.crawl_id, u.id, u.url, u.role, page_key(u.url, host_a, host_b) AS key, u.state, u.reason, u.status,
               u.seed, u.is_link_check, u.size, u.validator, u.redirect_to_id,
               page_key(u.redirect_to, host_a, host_b) AS redirect_to,
               d.title, d.description, d.h1, page_key(d.canonical, host_a, host_b) AS canonical, d.text_hash, d.word_count,
               d.content_hash, d.extracted,
               CASE WHEN u.directives <> '{}' OR u.index_block IS NOT NULL
                    THEN directives_to_compare(u.directives, u.index_block) END,
               jsonb_hash_extended(jsonb_build_array(d.json_ld, d.microdata), 0), jsonb_hash_extended(coalesce(d.items, '{}'), 0),
               -- Anything that can change the page's hreflang annotations. Scripts may do so in every crawl.
               jsonb_hash_extended(jsonb_build_array(
                   CASE WHEN EXISTS (SELECT FROM page_links WHERE url_id = u.id AND kinds ~ '[hH]' OFFSET 0)
                        THEN jsonb_build_array(d.content_hash, d.headers -> 'link', CASE WHEN d.rendered THEN u.id END) END,
                   (SELECT jsonb_agg(alternates) FROM sitemap_entries WHERE url_id = u.id AND alternates IS NOT NULL)), 0),
               EXISTS (SELECT FROM duplicate_pages WHERE crawl_id = u.crawl_id AND kind IN ('exact', 'near')
                       AND url_id = u.id OFFSET 0),
               u.state = 'fetched' AND u.status < 300 AS ok,
               -- These statuses are temporary, so they say nothing about the page.
               u.state = 'fetched' OR u.state = 'failed' AND u.reason = 'http_error' AND u.status NOT IN (408, 429, 430, 503)
                   AS is_answered,
               u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
                   AND u.index_block IS NULL
                   AND page_key(coalesce(d.canonical, u.url), host_a, host_b) = page_key(u.url, host_a, host_b) AS indexable
        FROM urls u LEFT JOIN LATERAL (
            SELECT title, description, h1, canonical, text_hash, word_count, content_hash, extracted, json_ld, microdata, items,
                   headers, rendered
            FROM documents WHERE url_id = u.id LIMIT 1) d ON true
        WHERE u.crawl_id IN (old_id, new_id)
          AND (u.redirect_to <> u.url AND standard_url(u.redirect_to) = standard_url(u.url)) IS NOT TRUE;
    END"""

_REDIRECTS = """
    CREATE OR REPLACE VIEW redirects AS
    SELECT l.crawl_id, l.position, l.url, first.status AS first_status, p.url AS final_url, p.status, last.hops,
           coalesce(found.reason, judged.not_indexable_reason) AS reason, p.indexable, l.expected, found.matches, l.columns,
           CASE WHEN last.hops = 0 AND (judged.outcome = 'unknown' OR p.status = 503) THEN 'not_checked'
                WHEN should_be_gone AND found.matches THEN 'ok'
                WHEN should_be_gone AND (first.status < 400 OR first.status IN (404, 410)) THEN 'wrong_status'
                WHEN last.hops = 0 AND judged.outcome = 'broken' THEN 'broken'
                WHEN last.hops = 0 AND found.matches IS NOT TRUE THEN 'not_redirected'
                WHEN judged.outcome = 'broken' THEN 'target_broken'
                WHEN NOT found.matches THEN 'wrong_target'
                WHEN judged.outcome = 'unknown' THEN 'not_checked'
                WHEN judged.not_indexable_reason IS NOT NULL THEN 'target_not_indexable'
                WHEN last.is_temporary THEN 'temporary'
                WHEN last.hops > 1 THEN 'chain'
                ELSE 'ok' END AS verdict
    FROM listed_urls l
    JOIN crawls c ON c.id = l.crawl_id
    JOIN urls first ON url_key(first.crawl_id, first.role, first.url) = url_key(l.crawl_id, 'page', l.url)
    CROSS JOIN LATERAL (
        WITH RECURSIVE hop(id, next, status, hops, is_temporary) AS (
            SELECT first.id, first.redirect_to_id, first.status, 0, false
            UNION ALL SELECT u.id, u.redirect_to_id, u.status, hop.hops + 1, is_temporary OR hop.status NOT IN (301, 308)
            FROM hop JOIN urls u ON u.id = hop.next
        ) CYCLE id SET is_loop USING seen
        SELECT id, hops, is_loop, is_temporary FROM hop ORDER BY hops DESC LIMIT 1) last
    LEFT JOIN pages p ON p.id = last.id
    CROSS JOIN coalesce(l.expected IN ('404', '410', 'gone'), false) should_be_gone
    CROSS JOIN LATERAL (
        SELECT CASE WHEN should_be_gone THEN coalesce(first.status = 410 OR first.status = 404 AND l.expected <> '410', false)
                    WHEN l.expected IS NOT NULL
                    THEN NOT last.is_loop AND standard_url(l.expected) IN (
                        standard_url(p.url), regexp_replace(standard_url(p.url), '^[a-z]+://[^/]+', '')) END AS matches,
               CASE WHEN last.is_loop THEN 'redirect_loop'
                    WHEN p.state = 'queued' THEN 'queued'
                    -- The first request to a host is for its robots.txt, so that is where a dead host shows.
                    WHEN p.reason = 'robots_unreachable' THEN coalesce(
                        (SELECT reason FROM urls WHERE reason IN ('dns', 'connection', 'tls', 'timeout') AND hops = 0
                         AND url_key(crawl_id, role, url)
                             = url_key(l.crawl_id, 'robots', substring(p.url FROM '^[a-z]+://[^/]+') || '/robots.txt')),
                        p.reason)
                    ELSE p.reason END AS reason) found
    CROSS JOIN LATERAL (
        SELECT CASE WHEN found.reason IN ('redirect_loop', 'trap', 'domain_down', 'dns', 'connection', 'tls', 'timeout',
                                          'truncated') THEN 'broken'
                    WHEN p.state IN ('queued', 'skipped') OR p.status IN (401, 403, 429, 430)
                         OR p.reason IN ('access_blocked', 'proxy', 'logged_out', 'private_address') THEN 'unknown'
                    -- A file that is too large for the crawler still works for visitors.
                    WHEN p.status BETWEEN 200 AND 299 THEN 'works'
                    ELSE 'broken' END AS outcome,
               CASE WHEN p.not_indexable_reason IN ('noindex', 'unavailable_after', 'refresh', 'robots') AND p.ok
                    THEN p.not_indexable_reason
                    WHEN p.not_indexable_reason = 'canonical' AND p.canonical IS NOT NULL
                         AND (p.canonical = l.url AND url_host(l.url) NOT IN (p.host, 'www.' || p.host)
                              AND p.host <> 'www.' || url_host(l.url)
                              OR NOT is_own_canonical(p.url, p.canonical, (c.options ->> 'staging')::bool))
                    THEN 'canonical' END AS not_indexable_reason) judged"""

_INDEX = """
    CREATE INDEX urls_by_standard_url ON urls (url_key(crawl_id, role, standard_url(url))) WHERE strpos(url, '%') > 0"""

_ATTACHED_URLS = """
    WITH old AS (DELETE FROM attached_urls WHERE url <> standard_url(url) RETURNING name, standard_url(url) AS url, metrics)
    INSERT INTO attached_urls SELECT name, md5(url)::uuid, url, metrics FROM old ON CONFLICT DO NOTHING"""


def upgrade() -> None:
    op.execute("ALTER TABLE urls RENAME robots_next_url TO request_url")
    functions = (_STANDARD_ESCAPES, _STANDARD_URL, _EQUIVALENT_URLS, _PAGE_KEY, _URLS_TO_COMPARE)
    for statement in (*functions, _PAGES, _REDIRECTS, _INDEX, _ATTACHED_URLS):
        op.execute(statement)
