"""Gives crawls a health and an identity, and makes the views of computed results say when they are out of date.

The new columns of existing crawls are filled by `models.migrations.backfill`, with the same rules as for new crawls.
"""

from alembic import op

revision = "0014"
down_revision = "0013"

_TABLES = """
    ALTER TABLE crawls ADD health text CONSTRAINT crawls_health CHECK (health IN ('ok', 'partial', 'failed')),
        ADD health_reasons jsonb NOT NULL DEFAULT '[]', ADD is_accepted bool NOT NULL DEFAULT false,
        ADD identity text, ADD scope_hash uuid;
    CREATE INDEX good_crawls_by_name ON crawls (name, id) WHERE health <> 'failed';
    ALTER TABLE corpora ADD identity text, ADD first_cursor int8 NOT NULL DEFAULT 0;
    DROP FUNCTION update_corpus"""

# Hashes what the user asked a crawl to cover. A built folder's files are its seeds, and may come and go.
_SCOPE = """
    CREATE FUNCTION crawl_scope(crawl int8) RETURNS uuid LANGUAGE sql STABLE
    RETURN (SELECT md5(ROW(
        (SELECT jsonb_object_agg(key, value) FROM jsonb_each(c.options) WHERE value NOT IN ('null', 'false', '[]')
         AND key IN ('scope', 'include', 'exclude', 'sitemaps', 'follow_nofollow', 'ignore_robots', 'allow_unsafe',
                     'list_mode', 'hash_routes', 'strip_param', 'keep_params', 'base_url')),
        (SELECT sum(hashtextextended(url, 0)) FROM urls
         WHERE crawl_id = c.id AND seed > 0 AND found_on IS NULL AND c.options ->> 'folder' IS NULL))::text)::uuid
    FROM crawls c WHERE id = crawl)"""

# That hash replaces `crawl_extent`, which also covered what a corpus's identity now does.
_REPLACE_EXTENTS = """
    ALTER TABLE corpus_pages RENAME extent TO scope_hash;
    WITH known AS MATERIALIZED (SELECT DISTINCT ON (1) crawl_extent(id) AS extent, id FROM crawls ORDER BY 1, id DESC),
    renewed AS MATERIALIZED (SELECT extent, crawl_scope(id) AS scope_hash FROM known)
    UPDATE corpus_pages c SET scope_hash = r.scope_hash FROM renewed r WHERE c.scope_hash = r.extent;
    DROP FUNCTION crawl_extent"""

_VIEWS = """
    CREATE VIEW latest_crawls AS
    SELECT name, coalesce(max(id) FILTER (WHERE health <> 'failed'), max(id)) AS crawl_id FROM crawls GROUP BY name;

    CREATE OR REPLACE VIEW latest_pages AS SELECT c.name, p.* FROM latest_crawls c JOIN pages p USING (crawl_id);

    CREATE VIEW analysis_status AS
    SELECT c.id AS crawl_id, k.analysis,
           CASE WHEN a.revision IS NULL THEN 'not_computed' WHEN a.revision = c.revision THEN 'current'
                ELSE 'out_of_date' END AS state,
           a.at AS computed_at
    FROM crawls c CROSS JOIN (VALUES ('audit'), ('duplicates'), ('rank')) k(analysis)
    LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = k.analysis"""

# Returns no rows. `crawlyard sql` reads the crawl and the analysis from the notice's detail.
_NOTICE = """
    CREATE FUNCTION notice_if_stale(crawl int8, kind text) RETURNS SETOF int8 LANGUAGE plpgsql STABLE ROWS 1
    SET search_path = crawlyard, public AS $$
    DECLARE problem text := (
        SELECT CASE state WHEN 'not_computed' THEN 'not computed yet' WHEN 'out_of_date' THEN 'out of date' END
        FROM analysis_status WHERE crawl_id = crawl AND analysis = kind);
    BEGIN
        IF problem IS NOT NULL THEN
            RAISE NOTICE USING MESSAGE = 'The ' || kind || ' results of crawl ' || crawl || ' are ' || problem || '.',
                DETAIL = 'crawl_id=' || crawl || ' analysis=' || kind,
                HINT = 'Workers compute them after a crawl ends. To do it now, run: crawlyard ' || kind || ' ' || crawl;
        END IF;
    END $$"""

# Each view gets a first branch that has no rows, and calls that function for the crawls that the query asks about. The
# branch takes its columns from the function, because Postgres would drop it unread if a filter could never match a NULL.
_GUARDED_VIEWS = """
    CREATE OR REPLACE VIEW audit AS
    SELECT c.id AS crawl_id, n::text AS severity, n::text AS check_name, n AS page_id, n::text AS url, n::text AS detail,
           to_jsonb(n) AS linked_from, n::int AS reach, n::text AS cause
    FROM crawls c, notice_if_stale(c.id, 'audit') n
    UNION ALL
    SELECT f.crawl_id, f.severity, f.check_name, f.url_id, u.url, f.detail, f.linked_from, f.reach, f.cause
    FROM findings f LEFT JOIN urls u ON u.id = f.url_id WHERE f.profile = '';

    CREATE OR REPLACE VIEW audit_links AS
    SELECT c.id AS crawl_id, n::text AS severity, n::text AS check_name, n AS page_id, n::text AS source_url,
           n::text AS target, n::text AS anchor, n::text AS placement
    FROM crawls c, notice_if_stale(c.id, 'audit') n
    UNION ALL
    SELECT f.crawl_id, f.severity, f.check_name, f.url_id, s.url, l.target, l.anchor, link_placement(l.placement)
    FROM findings f
    CROSS JOIN unnest(f.holders, f.targets, f.anchors, string_to_array(f.placements, NULL))
        l(holder, target, anchor, placement)
    JOIN urls s ON s.id = l.holder WHERE f.profile = '';

    CREATE OR REPLACE VIEW duplicates AS
    SELECT c.id AS crawl_id, n::text AS kind, n AS cluster, n AS page_id, n::text AS url, n::text AS similar_to,
           n::float8 AS similarity
    FROM crawls c, notice_if_stale(c.id, 'duplicates') n
    UNION ALL
    SELECT l.crawl_id, l.kind, l.cluster, l.url_id, u.url, other.url, l.similarity
    FROM likenesses l JOIN urls u ON u.id = l.url_id JOIN urls other ON other.id = l.similar_to;

    ALTER FUNCTION detailed_diff RENAME TO compare_crawls"""

# A diff lists new and fixed findings, so it depends on both audits.
_GUARDED_DETAILED_DIFF = """
    CREATE FUNCTION detailed_diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
    RETURNS TABLE (url text, change text, old text, new text, detail text) LANGUAGE sql STABLE
    BEGIN ATOMIC
        SELECT n::text, n::text, n::text, n::text, n::text
        FROM (VALUES (old_id), (new_id)) c(id), notice_if_stale(c.id, 'audit') n
        UNION ALL SELECT * FROM compare_crawls(old_id, new_id, host_a, host_b);
    END"""
_GUARDED_DIFF = """
    CREATE OR REPLACE FUNCTION diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
    RETURNS TABLE (url text, change text, old text, new text) LANGUAGE sql STABLE
    BEGIN ATOMIC SELECT url, change, old, new FROM detailed_diff(old_id, new_id, host_a, host_b); END"""


def upgrade() -> None:
    op.execute("SET LOCAL search_path = crawlyard, public")
    for statement in (
        *_TABLES.split(";"),
        _SCOPE,
        *_REPLACE_EXTENTS.split(";"),
        *_VIEWS.split(";"),
        _NOTICE,
        *_GUARDED_VIEWS.split(";"),
        _GUARDED_DETAILED_DIFF,
        _GUARDED_DIFF,
    ):
        op.get_bind().exec_driver_sql(statement)
