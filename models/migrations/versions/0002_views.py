"""The views `pages`, `all_links` and `links`."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE FUNCTION crawlyard.link_kind(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
        RETURN CASE lower(letter COLLATE "C")
            WHEN 'a' THEN 'a' WHEN 'm' THEN 'area' WHEN 'f' THEN 'frame' WHEN 'r' THEN 'refresh'
            WHEN 'c' THEN 'canonical' WHEN 'l' THEN 'alternate' WHEN 'h' THEN 'hreflang' WHEN 'p' THEN 'pagination'
            WHEN 'i' THEN 'image' WHEN 'j' THEN 'script' WHEN 's' THEN 'style' WHEN 'v' THEN 'media' END
    """)
    op.execute("""
        CREATE FUNCTION crawlyard.url_host(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
        RETURN regexp_replace(split_part(url, '/', 3), '[:][0-9]+$', '')
    """)
    op.execute("""
        CREATE VIEW crawlyard.pages AS
        SELECT u.crawl_id, u.id, u.url, url_host(u.url) AS host,
               u.state = 'fetched' AND u.status BETWEEN 200 AND 299 AS ok,
               u.depth, u.state,
               CASE WHEN u.state <> 'queued' THEN u.reason END AS reason,
               CASE WHEN u.state <> 'queued' THEN u.detail END AS detail,
               u.status, u.content_type, u.fetched_at AS timestamp, u.attempts, u.redirect_to,
               d.title, d.description, d.h1, d.language, d.canonical, coalesce(u.directives, '{}') AS robots,
               u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
                   AND coalesce(d.canonical, u.url) = u.url AS indexable,
               EXISTS (SELECT FROM sitemap_entries e WHERE e.url_id = u.id) AS in_sitemap,
               d.word_count, d.charset, u.size, u.seconds AS response_seconds,
               encode(d.content_hash, 'hex') AS content_hash, r.rank, r.inlinks, r.own_domain_share,
               d.rendered, d.json_ld, d.open_graph, d.extracted, t.text, m.text AS main_text
        FROM urls u
        LEFT JOIN documents d ON d.url_id = u.id
        LEFT JOIN texts t ON t.hash = d.text_hash
        LEFT JOIN texts m ON m.hash = d.main_text_hash
        LEFT JOIN ranks r ON r.url_id = u.id
        WHERE u.role = 'page' AND u.state IS NOT NULL AND NOT u.is_check
    """)
    op.execute("""
        CREATE VIEW crawlyard.all_links AS
        SELECT s.crawl_id, s.id AS source_id, l.position, s.url AS source_url,
               l.target_id, t.url AS target_url, t.status AS target_status,
               link_kind(l.letter) AS kind, l.anchor, l.rel, l.fragment, ascii(l.letter) < 97 AS nofollow,
               t.state IS NOT NULL AND NOT t.is_check OR url_host(t.url) = url_host(s.url) AS internal
        FROM urls s
        JOIN page_links p ON p.url_id = s.id AND p.anchors IS NOT NULL
        CROSS JOIN unnest(p.targets, string_to_array(p.kinds, NULL), p.anchors, p.rels, p.fragments)
            WITH ORDINALITY l(target_id, letter, anchor, rel, fragment, position)
        LEFT JOIN urls t ON t.id = l.target_id
    """)
    op.execute("""
        CREATE VIEW crawlyard.links AS SELECT * FROM all_links WHERE kind IN ('a', 'area', 'frame', 'refresh')
    """)
