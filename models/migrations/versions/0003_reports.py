"""The views behind the reports, and the function `diff`."""

from alembic import op

revision = "0003"
down_revision = "0002"

_VIEWS = {
    "latest_pages": """
        SELECT c.name, p.* FROM (SELECT name, max(id) AS id FROM crawls WHERE state = 'finished' GROUP BY name) c
        JOIN pages p ON p.crawl_id = c.id
    """,
    "site_map": """
        SELECT p.crawl_id, p.id, p.url,
               coalesce(l.internal, '{}') AS internal_links, coalesce(l.external, '{}') AS external_links,
               coalesce(l.assets, '{}') AS assets
        FROM pages p, LATERAL (
            SELECT array_agg(url ORDER BY first) FILTER (WHERE NOT is_asset AND internal) AS internal,
                   array_agg(url ORDER BY first) FILTER (WHERE NOT is_asset AND NOT internal) AS external,
                   array_agg(url ORDER BY first) FILTER (WHERE is_asset) AS assets
            FROM (SELECT target_url AS url, internal, kind IN ('image', 'script', 'style', 'media') AS is_asset,
                         min(position) AS first
                  FROM all_links WHERE source_id = p.id
                  AND kind NOT IN ('canonical', 'alternate', 'hreflang', 'pagination') GROUP BY 1, 2, 3) each) l
        WHERE p.ok AND p.word_count IS NOT NULL
    """,
    "checked_urls": """
        SELECT crawl_id, id, url, CASE WHEN via < 2 THEN 'external' ELSE 'asset' END AS kind, status, reason, detail,
               redirect_to,
               CASE WHEN state = 'queued' THEN 'queued'
                    WHEN status IN (401, 403, 405, 406, 407, 418, 429, 451, 503, 999) OR reason = 'robots' THEN 'blocked'
                    WHEN reason = 'robots_unreachable' AND detail ~ 'status (429|503)' THEN 'blocked'
                    WHEN state = 'fetched' AND status < 400 THEN 'ok'
                    WHEN state = 'skipped' AND reason NOT IN ('robots_unreachable', 'domain_down', 'trap')
                         OR reason = 'private_address' THEN 'not_checked'
                    ELSE 'broken' END AS verdict
        FROM urls WHERE is_check
    """,
    "audit": """
        SELECT f.crawl_id, f.severity, f.check_name, f.url_id AS page_id, u.url, f.detail, f.linked_from
        FROM findings f LEFT JOIN urls u ON u.id = f.url_id
    """,
    "duplicates": """
        SELECT l.crawl_id, l.kind, l.cluster, l.url_id AS page_id, u.url, other.url AS similar_to, l.similarity
        FROM likenesses l JOIN urls u ON u.id = l.url_id JOIN urls other ON other.id = l.similar_to
    """,
    "redirects": """
        SELECT l.crawl_id, l.position, l.url, first.status AS first_status, p.url AS final_url, p.status, last.hops,
               CASE WHEN last.is_loop THEN 'redirect_loop' WHEN p.state = 'queued' THEN 'queued' ELSE p.reason END AS reason,
               p.indexable, l.expected,
               CASE WHEN l.expected IS NOT NULL THEN NOT last.is_loop
                    AND l.expected IN (p.url, regexp_replace(p.url, '^[a-z]+://[^/]+', '')) END AS matches,
               l.columns
        FROM listed_urls l
        JOIN urls first ON url_key(first.crawl_id, first.role, first.url) = url_key(l.crawl_id, 'page', l.url)
        CROSS JOIN LATERAL (
            WITH RECURSIVE hop(id, next, hops) AS (
                SELECT first.id, first.redirect_to_id, 0
                UNION ALL SELECT u.id, u.redirect_to_id, hop.hops + 1 FROM hop JOIN urls u ON u.id = hop.next
            ) CYCLE id SET is_loop USING seen
            SELECT id, hops, is_loop FROM hop ORDER BY hops DESC LIMIT 1) last
        LEFT JOIN pages p ON p.id = last.id
    """,
}

# With two hosts given, their URLs are compared by path.
_SAME_PAGE = """
    CREATE FUNCTION crawlyard.page_key(url text, host_a text, host_b text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN host_a IS NOT NULL AND ARRAY[split_part(url, '/', 3), url_host(url)] && ARRAY[host_a, host_b]
                THEN regexp_replace(url, '^[a-z]+://[^/]+', '') ELSE url END
"""

_DIFF = """
    CREATE FUNCTION crawlyard.diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
    RETURNS TABLE (url text, change text, old text, new text) LANGUAGE sql STABLE
    BEGIN ATOMIC
    WITH RECURSIVE side AS NOT MATERIALIZED (
        SELECT u.crawl_id, u.id, u.url, u.role, page_key(u.url, host_a, host_b) AS key, u.state, u.reason, u.status,
               u.seed, u.redirect_to_id, page_key(u.redirect_to, host_a, host_b) AS redirect_to,
               d.title, d.description, d.h1, page_key(d.canonical, host_a, host_b) AS canonical, d.text_hash, d.word_count,
               u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
                   AND page_key(coalesce(d.canonical, u.url), host_a, host_b) = page_key(u.url, host_a, host_b) AS indexable
        FROM urls u LEFT JOIN documents d ON d.url_id = u.id
        WHERE u.state IS NOT NULL AND NOT u.is_check AND u.role <> 'robots'),
    a AS MATERIALIZED (SELECT * FROM side WHERE crawl_id = old_id),
    b AS MATERIALIZED (SELECT * FROM side WHERE crawl_id = new_id),
    missed AS MATERIALIZED (
        SELECT a.*, b.state AS new_state, b.reason AS new_reason FROM a LEFT JOIN b USING (key, role)
        WHERE a.state = 'fetched' AND b.state IS DISTINCT FROM 'fetched'),
    -- What the new crawl knew of but could not fetch, and all that lay behind it.
    unreached(id) AS (
        SELECT id FROM missed WHERE new_state IS NOT NULL OR role = 'sitemap' OR seed > 0
            OR EXISTS (SELECT FROM crawls WHERE id = new_id AND (state <> 'finished' OR stop_reason IS NOT NULL))
        UNION
        SELECT next FROM unreached JOIN urls u USING (id), unnest(
            (SELECT targets FROM page_links WHERE url_id = u.id) || u.redirect_to_id
            || ARRAY(SELECT url_id FROM sitemap_entries WHERE sitemap_id = u.id)) next
        WHERE next IN (SELECT id FROM missed)),
    finding AS (
        SELECT f.crawl_id, f.check_name, f.url_id, u.url, page_key(u.url, host_a, host_b) AS key
        FROM findings f JOIN urls u ON u.id = f.url_id WHERE f.crawl_id IN (old_id, new_id))
    SELECT url, CASE WHEN id IN (SELECT id FROM unreached) THEN 'not_checked' ELSE 'gone' END, status::text,
           coalesce(new_reason, new_state)
    FROM missed WHERE role = 'page' AND (new_reason = 'robots' AND indexable) IS NOT TRUE
    UNION ALL
    SELECT url, 'indexable', 'true', 'false' FROM missed WHERE role = 'page' AND new_reason = 'robots' AND indexable
    UNION ALL
    SELECT b.url, CASE WHEN a.state IS NULL THEN 'added' ELSE 'not_checked' END, coalesce(a.reason, a.state), b.status::text
    FROM b LEFT JOIN a USING (key, role) WHERE role = 'page' AND b.state = 'fetched' AND a.state IS DISTINCT FROM 'fetched'
    UNION ALL
    SELECT b.url, field.name, field.old, field.new FROM a JOIN b USING (key, role), LATERAL (VALUES
        ('status', a.status::text, b.status::text, a.status <> b.status),
        ('redirect', a.redirect_to, b.redirect_to, a.redirect_to IS DISTINCT FROM b.redirect_to),
        ('title', a.title, b.title, a.title IS DISTINCT FROM b.title),
        ('description', a.description, b.description, a.description IS DISTINCT FROM b.description),
        ('h1', a.h1, b.h1, a.h1 IS DISTINCT FROM b.h1),
        ('canonical', a.canonical, b.canonical, a.canonical IS DISTINCT FROM b.canonical),
        ('indexable', a.indexable::text, b.indexable::text, a.indexable <> b.indexable),
        ('text', a.word_count || ' words', b.word_count || ' words', a.text_hash IS DISTINCT FROM b.text_hash)
        ) field(name, old, new, differs)
    WHERE role = 'page' AND a.state = 'fetched' AND b.state = 'fetched' AND differs
      AND (field.name = 'status' OR a.status = b.status)
    UNION ALL
    SELECT f.url, 'finding_new', NULL, f.check_name FROM finding f WHERE f.crawl_id = new_id
      AND NOT EXISTS (SELECT FROM finding WHERE crawl_id = old_id AND (check_name, key) = (f.check_name, f.key))
      AND EXISTS (SELECT FROM analyses WHERE crawl_id = old_id AND kind = 'audit')
    UNION ALL
    SELECT f.url, 'finding_fixed', f.check_name, NULL FROM finding f WHERE f.crawl_id = old_id
      AND NOT EXISTS (SELECT FROM finding WHERE crawl_id = new_id AND (check_name, key) = (f.check_name, f.key))
      AND NOT EXISTS (SELECT FROM unreached WHERE id = f.url_id)
      AND NOT EXISTS (SELECT FROM b WHERE b.key = f.key AND b.state <> 'fetched')
      -- An asset or an outside link counts as fixed only if the new crawl would have checked it.
      AND (EXISTS (SELECT FROM a WHERE a.id = f.url_id) OR NOT EXISTS (SELECT FROM unreached) AND (
          SELECT count(DISTINCT (options -> 'check_assets', options -> 'check_external')) = 1
          FROM crawls WHERE id IN (old_id, new_id)))
      AND EXISTS (SELECT FROM analyses WHERE crawl_id = new_id AND kind = 'audit');
    END
"""


def upgrade() -> None:
    for name, query in _VIEWS.items():
        op.execute(f"CREATE VIEW crawlyard.{name} AS {query}")
    op.execute(_SAME_PAGE)
    op.execute(_DIFF)
    op.execute("""
        CREATE VIEW crawlyard.changes AS
        SELECT a.id AS old_crawl_id, b.id AS new_crawl_id, d.* FROM crawls a, crawls b, diff(a.id, b.id) d WHERE a.id <> b.id
    """)
