"""Keeps what the audit's checks need, and gives findings their reach, their causes and their coverage."""

from alembic import op

revision = "0009"
down_revision = "0008"

_TABLES = """
    ALTER TABLE urls ADD traits int2, ADD index_block text, ADD validator text, ADD certificate_ends timestamptz;
    ALTER TABLE documents ADD facts jsonb;
    ALTER TABLE page_links ADD placements text;
    ALTER TABLE sitemap_entries ADD lastmod text, ADD alternates jsonb;

    ALTER TABLE findings ADD profile text NOT NULL DEFAULT '', ADD position int8, ADD reach int NOT NULL DEFAULT 1,
        ADD cause text, ADD holders int8[], ADD targets text[], ADD anchors text[], ADD placements text,
        DROP CONSTRAINT findings_pkey, ADD PRIMARY KEY (crawl_id, profile, check_name, url_id);
    UPDATE findings SET position = url_id, reach = greatest(jsonb_array_length(linked_from), 1);
    ALTER TABLE findings ALTER position SET NOT NULL;
    CREATE INDEX findings_in_order ON findings (crawl_id, profile, check_name, position);
    CREATE TABLE audits (
        crawl_id int8 REFERENCES crawls ON DELETE CASCADE, profile text, summary jsonb NOT NULL,
        comparable text[] NOT NULL, PRIMARY KEY (crawl_id, profile));
    UPDATE analyses SET revision = -1 WHERE kind IN ('audit', 'duplicates')"""

_VIEWS = """
    CREATE FUNCTION link_placement(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE letter WHEN 'n' THEN 'navigation' WHEN 'h' THEN 'header' WHEN 'f' THEN 'footer' WHEN 'c' THEN 'content' END;

    CREATE OR REPLACE VIEW pages AS
    SELECT u.crawl_id, u.id, u.url, url_host(u.url) AS host,
           u.state = 'fetched' AND u.status BETWEEN 200 AND 299 AS ok,
           u.depth, u.state,
           CASE WHEN u.state <> 'queued' THEN u.reason END AS reason,
           CASE WHEN u.state <> 'queued' THEN u.detail END AS detail,
           u.status, u.content_type, u.fetched_at AS timestamp, u.attempts, u.redirect_to,
           d.title, d.description, d.h1, d.language, d.canonical, coalesce(u.directives, '{}') AS robots,
           u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
               AND u.index_block IS NULL AND coalesce(d.canonical, u.url) = u.url AS indexable,
           EXISTS (SELECT FROM sitemap_entries e WHERE e.url_id = u.id) AS in_sitemap,
           d.word_count, d.charset, u.size, u.seconds AS response_seconds,
           encode(d.content_hash, 'hex') AS content_hash, r.rank, r.inlinks, r.own_domain_share,
           d.rendered, d.json_ld, d.open_graph, d.extracted, t.text, m.text AS main_text
    FROM urls u
    LEFT JOIN documents d ON d.url_id = u.id
    LEFT JOIN texts t ON t.hash = d.text_hash
    LEFT JOIN texts m ON m.hash = d.main_text_hash
    LEFT JOIN ranks r ON r.url_id = u.id
    WHERE u.role = 'page' AND u.state IS NOT NULL AND NOT u.is_link_check;

    CREATE OR REPLACE VIEW all_links AS
    SELECT s.crawl_id, s.id AS source_id, l.position, s.url AS source_url,
           l.target_id, t.url AS target_url, t.status AS target_status,
           link_kind(l.letter) AS kind, l.anchor, l.rel, l.fragment, ascii(l.letter) < 97 AS nofollow,
           t.state IS NOT NULL AND NOT t.is_link_check OR url_host(t.url) = url_host(s.url) AS internal,
           link_placement(l.placement) AS placement
    FROM urls s
    JOIN page_links p ON p.url_id = s.id AND p.anchors IS NOT NULL
    CROSS JOIN unnest(p.targets, string_to_array(p.kinds, NULL), p.anchors, p.rels, p.fragments,
                      string_to_array(p.placements, NULL))
        WITH ORDINALITY l(target_id, letter, anchor, rel, fragment, placement, position)
    LEFT JOIN urls t ON t.id = l.target_id;

    CREATE OR REPLACE VIEW links AS SELECT * FROM all_links WHERE kind IN ('a', 'area', 'frame', 'refresh');

    CREATE OR REPLACE VIEW audit AS
    SELECT f.crawl_id, f.severity, f.check_name, f.url_id AS page_id, u.url, f.detail, f.linked_from, f.reach, f.cause
    FROM findings f LEFT JOIN urls u ON u.id = f.url_id WHERE f.profile = '';

    CREATE VIEW audit_links AS
    SELECT f.crawl_id, f.severity, f.check_name, f.url_id AS page_id, s.url AS source_url, l.target, l.anchor,
           link_placement(l.placement) AS placement
    FROM findings f
    CROSS JOIN unnest(f.holders, f.targets, f.anchors, string_to_array(f.placements, NULL))
        l(holder, target, anchor, placement)
    JOIN urls s ON s.id = l.holder WHERE f.profile = '';

    CREATE OR REPLACE VIEW redirects AS
    SELECT l.crawl_id, l.position, l.url, first.status AS first_status, p.url AS final_url, p.status, last.hops,
           CASE WHEN last.is_loop THEN 'redirect_loop' WHEN p.state = 'queued' THEN 'queued' ELSE p.reason END AS reason,
           p.indexable, l.expected, found.matches, l.columns,
           CASE WHEN last.hops = 0 AND p.state = 'failed' AND p.status >= 500 AND p.status <> 503 THEN 'not_redirected'
                WHEN last.hops = 0 AND (p.state <> 'fetched' OR p.status IN (401, 403)) THEN 'not_checked'
                WHEN last.hops = 0 AND NOT (found.matches IS TRUE AND p.ok) THEN 'not_redirected'
                WHEN last.is_loop OR p.reason = 'trap' THEN 'target_broken'
                WHEN p.ok IS NOT TRUE AND (p.state IN ('queued', 'skipped') OR p.status IN (401, 403, 429)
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


def upgrade() -> None:
    op.execute("SET LOCAL search_path = crawlyard, public")
    for statement in (*_TABLES.split(";"), *_VIEWS.split(";")):
        op.execute(statement)
