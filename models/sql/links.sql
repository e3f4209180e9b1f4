-- Links are stored as arrays on the row of their page. These views unpack them.

-- The kind of a link, from the letter that is stored. A capital letter means nofollow.
CREATE OR REPLACE FUNCTION link_kind(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE lower(letter COLLATE "C")
    WHEN 'a' THEN 'a' WHEN 'm' THEN 'area' WHEN 'f' THEN 'frame' WHEN 'r' THEN 'refresh'
    WHEN 'c' THEN 'canonical' WHEN 'l' THEN 'alternate' WHEN 'h' THEN 'hreflang' WHEN 'p' THEN 'pagination'
    WHEN 'i' THEN 'image' WHEN 'j' THEN 'script' WHEN 's' THEN 'style' WHEN 'v' THEN 'media'
    WHEN 'o' THEN 'image' WHEN 'y' THEN 'parser' WHEN 'b' THEN 'pagination' END;

-- The part of the page that a link is in, from the letter that is stored.
CREATE OR REPLACE FUNCTION link_placement(letter text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE letter WHEN 'n' THEN 'navigation' WHEN 'h' THEN 'header' WHEN 'f' THEN 'footer' WHEN 'c' THEN 'content' END;

-- One row for each link or asset on a page. A target that was never requested may have no row in `urls`, and so no id.
CREATE OR REPLACE VIEW all_links AS
SELECT s.crawl_id, s.id AS source_id, l.position, s.url AS source_url,
       t.id AS target_id, l.target AS target_url, t.status AS target_status,
       link_kind(l.letter) AS kind, l.anchor, l.rel, l.fragment, ascii(l.letter) < 97 AS nofollow,
       t.state IS NOT NULL AND NOT t.is_link_check OR url_host(l.target) = url_host(s.url) AS internal,
       link_placement(l.placement) AS placement
FROM urls s
JOIN page_links p ON p.url_id = s.id AND p.anchors IS NOT NULL
CROSS JOIN unnest(p.targets, string_to_array(p.kinds, NULL), p.anchors, p.rels, p.fragments,
                  string_to_array(p.placements, NULL))
    WITH ORDINALITY l(target, letter, anchor, rel, fragment, placement, position)
LEFT JOIN urls t ON url_key(t.crawl_id, t.role, t.url) = url_key(s.crawl_id, 'page', l.target);

-- Only the links that a visitor can follow.
CREATE OR REPLACE VIEW links AS SELECT * FROM all_links WHERE kind IN ('a', 'area', 'frame', 'refresh');

-- The external links and assets whose status was checked, with a verdict.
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
FROM urls WHERE is_link_check;

-- The internal links, external links and assets of each HTML page.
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
WHERE p.ok AND EXISTS (SELECT FROM documents WHERE url_id = p.id AND file_kind IS NULL);
