"""Adds what the user's parser and --follow need, and gives existing crawls the defaults of the new options."""

from alembic import op

revision = "0020"
down_revision = "0019"

_COLUMNS = "ALTER TABLE documents ADD item_fields jsonb, ADD parser_hash text"

_NEWER_OPTIONS = """
    UPDATE crawls SET options = jsonb_build_object(
        'follow', jsonb_build_array(), 'parser', NULL, 'parser_links_only', false, 'parser_hash', NULL) || options"""

_LINK_KIND = """
    CREATE OR REPLACE FUNCTION link_kind(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE lower(letter COLLATE "C")
        WHEN 'a' THEN 'a' WHEN 'm' THEN 'area' WHEN 'f' THEN 'frame' WHEN 'r' THEN 'refresh'
        WHEN 'c' THEN 'canonical' WHEN 'l' THEN 'alternate' WHEN 'h' THEN 'hreflang' WHEN 'p' THEN 'pagination'
        WHEN 'i' THEN 'image' WHEN 'j' THEN 'script' WHEN 's' THEN 'style' WHEN 'v' THEN 'media'
        WHEN 'o' THEN 'image' WHEN 'y' THEN 'parser' END"""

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


def upgrade() -> None:
    for statement in (_COLUMNS, _NEWER_OPTIONS, _LINK_KIND, _SITE_MAP, _CRAWL_SCOPE):
        op.execute(statement)
