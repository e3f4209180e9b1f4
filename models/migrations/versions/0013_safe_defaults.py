"""Records where a crawl's credentials may go, and prepares for encrypting every secret."""

from alembic import op

revision = "0013"
down_revision = "0012"

_COLUMNS = """
    ALTER TABLE credentials ADD other_origins text[] NOT NULL DEFAULT '{}', ADD redirects jsonb NOT NULL DEFAULT '{}',
        ADD sign_in_links text[] NOT NULL DEFAULT '{}';
    CREATE INDEX sites_with_clear_cookies ON sites (id) WHERE jsonb_typeof(cookies) = 'array' AND cookies <> '[]'"""

# Earlier crawls did not note which links are actions, and may have read pages without their credentials.
_STOP_REUSE = """
    ALTER TABLE crawls ADD is_reusable bool NOT NULL DEFAULT false;
    ALTER TABLE crawls ALTER is_reusable SET DEFAULT true;
    UPDATE crawls SET reuses = '{}' WHERE state IN ('running', 'paused')"""

# Format 1 kept a schedule's secrets among its other options.
_SPLIT_SCHEDULE_SECRETS = """
    UPDATE schedules SET request = request || jsonb_build_object(
        'options', (request -> 'options') - names,
        'secrets', (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(request -> 'options')
                    WHERE key = ANY(names)))
    FROM (VALUES (ARRAY['auth', 'cookie', 'header', 'proxy', 'webhook', 'on_pages_broker'])) secret(names)
    WHERE NOT request ? 'secrets'"""

# A hash of what decides which pages a crawl can reach. The last part tells whether the crawl has credentials. It used to
# read the secrets themselves, so it took any encrypted one, such as a webhook, for a login.
_EXTENT = """
    CREATE OR REPLACE FUNCTION crawl_extent(crawl int8) RETURNS uuid LANGUAGE sql STABLE
    RETURN (SELECT md5(ROW(
        (SELECT jsonb_object_agg(key, value) FROM jsonb_each(c.options) WHERE value NOT IN ('null', 'false', '[]')
         AND key IN ('scope', 'include', 'exclude', 'sitemaps', 'follow_nofollow', 'ignore_robots', 'list_mode', 'render',
                     'hash_routes', 'strip_param', 'keep_params', 'user_agent', 'base_url')),
        (SELECT sum(hashtextextended(url, 0)) FROM urls
         WHERE crawl_id = c.id AND seed > 0 AND found_on IS NULL AND c.options ->> 'folder' IS NULL),
        EXISTS (SELECT FROM credentials WHERE crawl_id = c.id AND origins <> '{}'))::text)::uuid
    FROM crawls c WHERE id = crawl)"""

_CORRECT_EXTENTS = """
    WITH mistaken AS MATERIALIZED (
        SELECT crawl_id, crawl_extent(crawl_id) AS extent FROM credentials WHERE options ? 'encrypted' AND origins = '{}')
    UPDATE corpus_pages c SET extent = m.extent FROM mistaken m JOIN urls u USING (crawl_id) WHERE c.page_id = u.id"""


def upgrade() -> None:
    op.execute("SET LOCAL search_path = crawlyard, public")
    for statement in (
        *_COLUMNS.split(";"),
        *_STOP_REUSE.split(";"),
        _SPLIT_SCHEDULE_SECRETS,
        _EXTENT,
        _CORRECT_EXTENTS,
    ):
        op.get_bind().exec_driver_sql(statement)
