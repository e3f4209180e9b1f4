"""Adds microdata, webhook failures and preview images, and treats status 430 and bot challenges as blocks."""

from alembic import op

revision = "0019"
down_revision = "0018"

_COLUMNS = "ALTER TABLE documents ADD microdata jsonb; ALTER TABLE crawls ADD webhook_problem text"

_LINK_KIND = """
    CREATE OR REPLACE FUNCTION link_kind(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE lower(letter COLLATE "C")
        WHEN 'a' THEN 'a' WHEN 'm' THEN 'area' WHEN 'f' THEN 'frame' WHEN 'r' THEN 'refresh'
        WHEN 'c' THEN 'canonical' WHEN 'l' THEN 'alternate' WHEN 'h' THEN 'hreflang' WHEN 'p' THEN 'pagination'
        WHEN 'i' THEN 'image' WHEN 'j' THEN 'script' WHEN 's' THEN 'style' WHEN 'v' THEN 'media'
        WHEN 'o' THEN 'image' END"""

_CHECKED_URLS = """
    CREATE OR REPLACE VIEW checked_urls AS
    SELECT crawl_id, id, url, CASE WHEN link_type < 2 THEN 'external' ELSE 'asset' END AS kind, status, reason, detail,
           redirect_to,
           CASE WHEN state = 'queued' THEN 'queued'
                WHEN reason IN ('proxy', 'logged_out') OR detail LIKE 'robots.txt: the proxy %' THEN 'not_checked'
                WHEN status IN (401, 403, 405, 406, 407, 418, 429, 430, 451, 503, 999)
                     OR reason IN ('robots', 'access_blocked') THEN 'blocked'
                WHEN reason = 'robots_unreachable' AND detail ~ 'status (429|430|503)' THEN 'blocked'
                WHEN state = 'fetched' AND status < 400 THEN 'ok'
                WHEN state = 'skipped' AND reason NOT IN ('robots_unreachable', 'domain_down', 'trap')
                     OR reason = 'private_address' THEN 'not_checked'
                ELSE 'broken' END AS verdict
    FROM urls WHERE is_link_check"""

_REDIRECTS = """
    CREATE OR REPLACE VIEW redirects AS
    SELECT l.crawl_id, l.position, l.url, first.status AS first_status, p.url AS final_url, p.status, last.hops,
           CASE WHEN last.is_loop THEN 'redirect_loop' WHEN p.state = 'queued' THEN 'queued' ELSE p.reason END AS reason,
           p.indexable, l.expected, found.matches, l.columns,
           CASE WHEN last.hops = 0 AND p.state = 'failed' AND p.status >= 500 AND p.status <> 503 THEN 'not_redirected'
                WHEN last.hops = 0 AND (p.state <> 'fetched' OR p.status IN (401, 403)) THEN 'not_checked'
                WHEN last.hops = 0 AND NOT (found.matches IS TRUE AND p.ok) THEN 'not_redirected'
                WHEN last.is_loop OR p.reason = 'trap' THEN 'target_broken'
                WHEN p.ok IS NOT TRUE AND (p.state IN ('queued', 'skipped') OR p.status IN (401, 403, 429, 430)
                                           OR p.reason IN ('access_blocked', 'proxy', 'logged_out', 'private_address'))
                     THEN CASE WHEN NOT found.matches THEN 'wrong_target' ELSE 'not_checked' END
                WHEN p.ok IS NOT TRUE THEN 'target_broken'
                WHEN NOT found.matches THEN 'wrong_target'
                WHEN last.is_temporary THEN 'temporary'
                WHEN last.hops > 1 THEN 'chain'
                ELSE 'ok' END AS verdict
    FROM listed_urls l
    JOIN urls first ON url_key(first.crawl_id, first.role, first.url) = url_key(l.crawl_id, 'page', l.url)
    CROSS JOIN LATERAL (
        WITH RECURSIVE hop(id, next, status, hops, is_temporary) AS (
            SELECT first.id, first.redirect_to_id, first.status, 0, false
            UNION ALL SELECT u.id, u.redirect_to_id, u.status, hop.hops + 1, is_temporary OR hop.status NOT IN (301, 308)
            FROM hop JOIN urls u ON u.id = hop.next
        ) CYCLE id SET is_loop USING seen
        SELECT id, hops, is_loop, is_temporary FROM hop ORDER BY hops DESC LIMIT 1) last
    LEFT JOIN pages p ON p.id = last.id
    CROSS JOIN LATERAL (SELECT CASE WHEN l.expected IS NOT NULL THEN NOT last.is_loop
                               AND l.expected IN (p.url, regexp_replace(p.url, '^[a-z]+://[^/]+', '')) END) found(matches)"""

_URLS_TO_COMPARE = """
    CREATE OR REPLACE FUNCTION urls_to_compare(old_id int8, new_id int8, host_a text, host_b text)
    RETURNS TABLE (crawl_id int8, id int8, url text, role text, key text, state text, reason text, status int2, seed int2,
                   is_link_check bool, size int8, validator text, redirect_to_id int8, redirect_to text, title text,
                   description text, h1 text, canonical text, text_hash bytea, word_count int, content_hash bytea,
                   extracted jsonb, ok bool, is_answered bool, indexable bool)
    LANGUAGE sql STABLE ROWS 200 SET enable_seqscan = off
    BEGIN ATOMIC
        SELECT u.crawl_id, u.id, u.url, u.role, page_key(u.url, host_a, host_b) AS key, u.state, u.reason, u.status,
               u.seed, u.is_link_check, u.size, u.validator, u.redirect_to_id,
               page_key(u.redirect_to, host_a, host_b) AS redirect_to,
               d.title, d.description, d.h1, page_key(d.canonical, host_a, host_b) AS canonical, d.text_hash, d.word_count,
               d.content_hash, d.extracted, u.state = 'fetched' AND u.status < 300 AS ok,
               -- These statuses are temporary, so they say nothing about the page.
               u.state = 'fetched' OR u.state = 'failed' AND u.reason = 'http_error' AND u.status NOT IN (408, 429, 430, 503)
                   AS is_answered,
               u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
                   AND u.index_block IS NULL
                   AND page_key(coalesce(d.canonical, u.url), host_a, host_b) = page_key(u.url, host_a, host_b) AS indexable
        FROM urls u LEFT JOIN LATERAL (SELECT * FROM documents WHERE url_id = u.id LIMIT 1) d ON true
        WHERE u.crawl_id IN (old_id, new_id);
    END"""


def upgrade() -> None:
    for statement in (_COLUMNS, _LINK_KIND, _CHECKED_URLS, _REDIRECTS, _URLS_TO_COMPARE):
        op.execute(statement)
