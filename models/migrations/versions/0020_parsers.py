"""Adds what the user's parser and --follow need, and gives existing crawls the defaults of the new options."""

from alembic import op

revision = "0020"
down_revision = "0019"

_COLUMNS = "ALTER TABLE documents ADD item_fields jsonb, ADD parser_hash text"

_NEWER_OPTIONS = """
    UPDATE crawls SET options = jsonb_build_object(
        'follow', jsonb_build_array(), 'parser', NULL, 'parser_links_only', false, 'parser_hash', NULL,
        'wait_for', NULL, 'click', NULL, 'max_clicks', 20) || options"""

_LINK_KIND = """
    CREATE OR REPLACE FUNCTION link_kind(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE lower(letter COLLATE "C")
        WHEN 'a' THEN 'a' WHEN 'm' THEN 'area' WHEN 'f' THEN 'frame' WHEN 'r' THEN 'refresh'
        WHEN 'c' THEN 'canonical' WHEN 'l' THEN 'alternate' WHEN 'h' THEN 'hreflang' WHEN 'p' THEN 'pagination'
        WHEN 'i' THEN 'image' WHEN 'j' THEN 'script' WHEN 's' THEN 'style' WHEN 'v' THEN 'media'
        WHEN 'o' THEN 'image' WHEN 'y' THEN 'parser' WHEN 'b' THEN 'pagination' END"""

_SITE_MAP = """
    CREATE OR REPLACE VIEW site_map AS
    SELECT p.crawl_id, p.id, p.url, coalesce(l.internal, '{}') AS internal_links,
           coalesce(l.external, '{}') AS external_links, coalesce(l.assets, '{}') AS assets
    FROM pages p, LATERAL (
        SELECT array_agg(url ORDER BY first) FILTER (WHERE NOT is_asset AND internal) AS internal,
               array_agg(url ORDER BY first) FILTER (WHERE NOT is_asset AND NOT internal) AS external,
               array_agg(url ORDER BY first) FILTER (WHERE is_asset) AS assets
        FROM (SELECT target_url AS url, internal, kind IN ('image', 'script', 'style', 'media') AS is_asset,
                     min(position) AS first
              FROM all_links WHERE source_id = p.id
              AND kind NOT IN ('canonical', 'alternate', 'hreflang', 'pagination', 'parser') GROUP BY 1, 2, 3) each) l
    WHERE p.ok AND EXISTS (SELECT FROM documents WHERE url_id = p.id AND file_kind IS NULL)"""

_CRAWL_SCOPE = """
    CREATE OR REPLACE FUNCTION crawl_scope(crawl int8) RETURNS uuid LANGUAGE sql STABLE
    RETURN (SELECT md5(ROW(
        (SELECT jsonb_object_agg(key, CASE key WHEN 'parser' THEN 'true' ELSE value END)
         FROM jsonb_each(c.options) WHERE value NOT IN ('null', 'false', '[]')
         AND key IN ('scope', 'include', 'exclude', 'sitemaps', 'follow_nofollow', 'ignore_robots', 'allow_unsafe',
                     'list_mode', 'hash_routes', 'strip_param', 'keep_params', 'base_url', 'follow', 'parser',
                     'parser_links_only')),
        (SELECT sum(hashtextextended(url, 0)) FROM urls
         WHERE crawl_id = c.id AND seed > 0 AND found_on IS NULL AND c.options ->> 'folder' IS NULL))::text)::uuid
    FROM crawls c WHERE id = crawl)"""

# Its definition has not changed, but it expands `*` to the columns of `documents`.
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
    for statement in (_COLUMNS, _NEWER_OPTIONS, _LINK_KIND, _SITE_MAP, _CRAWL_SCOPE, _URLS_TO_COMPARE):
        op.execute(statement)
