-- The pages of a crawl, and what was extracted from them.

-- The key of the unique index on `urls`. It is a hash, because a URL can be too long for an index.
CREATE OR REPLACE FUNCTION url_key(crawl_id int8, role text, url text) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN substr(sha256(int8send(crawl_id) || decode(role || replace(url, E'\\', E'\\\\'), 'escape')), 1, 16);

-- The host of a URL, without its port.
CREATE OR REPLACE FUNCTION url_host(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(split_part(url, '/', 3), '[:][0-9]+$', '');

-- One row for each page that a crawl queued, fetched, failed or skipped.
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

-- The crawl that each name refers to: the newest one that ended without failing or, if there is none, the newest.
CREATE OR REPLACE VIEW latest_crawls AS
SELECT name, coalesce(max(id) FILTER (WHERE health <> 'failed'), max(id)) AS crawl_id FROM crawls GROUP BY name;

-- The pages of those crawls.
CREATE OR REPLACE VIEW latest_pages AS SELECT c.name, p.* FROM latest_crawls c JOIN pages p USING (crawl_id);

-- One row for each item that the rules or the parser extracted.
CREATE OR REPLACE VIEW items AS
SELECT u.crawl_id, u.url, kind.key AS kind, item.position, item.data, u.id AS page_id
FROM urls u JOIN documents d ON d.url_id = u.id AND d.items IS NOT NULL, jsonb_each(d.items) kind,
     jsonb_array_elements(kind.value) WITH ORDINALITY item(data, position);

-- One row for each URL of a --list, with its final URL and a verdict.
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
                           AND l.expected IN (p.url, regexp_replace(p.url, '^[a-z]+://[^/]+', '')) END) found(matches);

-- The pages whose URL is a sign-in link, so that a role that may not read `credentials` can mask them in its reports.
-- A start URL that does not redirect is more likely a page with a random id than a sign-in link.
CREATE OR REPLACE VIEW sign_in_pages AS
SELECT c.crawl_id, u.id AS page_id FROM credentials c, unnest(c.sign_in_links) link, urls u
WHERE url_key(u.crawl_id, u.role, u.url) = url_key(c.crawl_id, 'page', link) AND u.status BETWEEN 300 AND 399;
