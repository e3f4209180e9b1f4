-- The pages of a crawl, and what was extracted from them.

-- The key of the unique index on `urls`. It is a hash, because a URL can be too long for an index.
CREATE OR REPLACE FUNCTION url_key(crawl_id int8, role text, url text) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN substr(sha256(int8send(crawl_id) || decode(role || replace(url, E'\\', E'\\\\'), 'escape')), 1, 16);

-- A text with its escapes in upper case, and with those of letters, digits and `-._~` decoded.
CREATE OR REPLACE FUNCTION standard_escapes(content text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT string_agg(CASE
            WHEN n = 1 THEN piece
            WHEN length(code) < 2 OR btrim(code, '0123456789ABCDEF') <> '' THEN '%' || piece
            WHEN code BETWEEN '30' AND '39' OR code BETWEEN '41' AND '5A' OR code BETWEEN '61' AND '7A'
                 OR code IN ('2D', '2E', '5F', '7E') THEN encode(decode(code, 'hex'), 'escape') || substr(piece, 3)
            ELSE '%' || code || substr(piece, 3) END, '' ORDER BY n) COLLATE "default"
        FROM (SELECT piece, n, upper(left(piece, 2) COLLATE "C") AS code
              FROM string_to_table(content, '%') WITH ORDINALITY each(piece, n) OFFSET 0) pieces);

-- The spelling that all equivalent URLs share. Postgres inlines it, so a URL without escapes costs almost nothing.
CREATE OR REPLACE FUNCTION standard_url(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN strpos(url, '%') > 0 THEN standard_escapes(url) ELSE url END;

-- The rows that a crawl has for a page's URL, in any spelling. `OFFSET 0` forces an index lookup for each URL.
CREATE OR REPLACE FUNCTION equivalent_urls(crawl int8, wanted text)
RETURNS TABLE (id int8, url text, state text, status int2, redirect_to text, is_link_check bool, is_listed bool)
LANGUAGE sql STABLE ROWS 1
BEGIN ATOMIC
    SELECT id, url, state, status, redirect_to, is_link_check, is_listed FROM urls
    WHERE strpos(url, '%') = 0 AND url_key(crawl_id, role, url) = url_key(crawl, 'page', standard_url(wanted))
    UNION ALL
    SELECT id, url, state, status, redirect_to, is_link_check, is_listed FROM urls
    WHERE strpos(url, '%') > 0 AND url_key(crawl_id, role, standard_url(url)) = url_key(crawl, 'page', standard_url(wanted))
    OFFSET 0;
END;

-- The host of a URL, without its port.
CREATE OR REPLACE FUNCTION url_host(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(split_part(url, '/', 3), '[:][0-9]+$', '');

-- The segments that a URL is in, or `other`. `names` has the segment of each pattern.
CREATE OR REPLACE FUNCTION segments_of(url text, names text[], patterns text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT coalesce(array_agg(DISTINCT name), '{other}') FROM unnest(names, patterns) segment(name, pattern)
        WHERE url ~ pattern OR substr(url, strpos(substr(url, 9), '/') + 8) ~ pattern);

-- The types of the top-level items in a page's JSON-LD, microdata and RDFa.
CREATE OR REPLACE FUNCTION structured_data_types(json_ld jsonb, microdata jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN coalesce(json_ld, microdata) IS NULL THEN '{}' ELSE ARRAY(
    SELECT DISTINCT regexp_replace(name #>> '{}', '^.*[/:#]', '') COLLATE "C"
    FROM unnest(ARRAY[json_ld, microdata]) blocks,
         unnest(ARRAY['$[*]."@type"[*]', '$[*]."@graph"[*]."@type"[*]']::jsonpath[]) path, jsonb_path_query(blocks, path) name
    WHERE jsonb_typeof(name) = 'string' ORDER BY 1) COLLATE "default" END;

-- One row for each URL that `crawlyard attach` stored for a name. `traffic` is the metric that ranks findings.
CREATE OR REPLACE VIEW traffic AS
SELECT name, u.url, (u.metrics ->> a.rank_by)::float8 AS traffic, u.metrics
FROM attachments a JOIN attached_urls u USING (name);

-- One row for each page that a crawl queued, fetched, failed or skipped.
CREATE OR REPLACE VIEW pages AS
SELECT u.crawl_id, u.id, u.url, url_host(u.url) AS host,
       u.state = 'fetched' AND u.status BETWEEN 200 AND 299 AS ok,
       CASE WHEN u.depth < 1000000000 THEN u.depth END AS depth, u.state,  -- See UNLINKED_DEPTH.
       CASE WHEN u.state <> 'queued' THEN u.reason END AS reason,
       CASE WHEN u.state <> 'queued' THEN u.detail END AS detail,
       u.status, u.content_type, u.fetched_at AS timestamp, u.attempts, u.redirect_to,
       d.title, d.description, d.h1, d.language, d.canonical, coalesce(u.directives, '{}') AS robots,
       u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
           AND u.index_block IS NULL AND coalesce(d.canonical, u.url) = u.url AS indexable,
       EXISTS (SELECT FROM sitemap_entries e WHERE e.url_id = u.id) AS in_sitemap,
       d.word_count, d.charset, u.size, u.seconds AS response_seconds,
       encode(d.content_hash, 'hex') AS content_hash, r.rank, r.inlinks, r.own_domain_share,
       d.rendered, d.json_ld, d.open_graph, d.extracted, t.text,
       CASE WHEN d.fingerprints IS NULL THEN m.text
            ELSE without_boilerplate(m.text, d.fingerprints, u.crawl_id, u.url) END AS main_text,
       CASE WHEN u.state = 'queued' THEN 'queued'
            WHEN u.reason = 'robots' THEN 'robots'
            WHEN u.state = 'skipped' THEN 'not_requested'
            WHEN u.status >= 500 THEN 'server_error'
            WHEN u.status >= 400 THEN 'client_error'
            WHEN u.state = 'failed' THEN 'failed'
            WHEN u.status >= 300 THEN 'redirect'
            WHEN u.status <> 200 THEN 'other_status'
            WHEN 'noindex' = ANY(u.directives) THEN 'noindex'
            WHEN u.index_block IS NOT NULL THEN u.index_block
            WHEN d.canonical <> u.url THEN 'canonical' END AS not_indexable_reason,
       length(d.title) AS title_length, d.headings,
       CASE WHEN d.url_id IS NOT NULL THEN structured_data_types(d.json_ld, d.microdata) END AS structured_data_types,
       (SELECT (metrics ->> rank_by)::float8 FROM crawls c JOIN attachments USING (name) JOIN attached_urls USING (name)
        WHERE c.id = u.crawl_id AND url_hash = md5(standard_url(u.url))::uuid) AS traffic,
       (SELECT metrics FROM crawls c JOIN attached_urls USING (name)
        WHERE c.id = u.crawl_id AND url_hash = md5(standard_url(u.url))::uuid) AS metrics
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

-- The pages whose URL is a sign-in link, so that a role that may not read `credentials` can mask them in its reports.
-- A start URL that does not redirect is more likely a page with a random id than a sign-in link.
CREATE OR REPLACE VIEW sign_in_pages AS
SELECT c.crawl_id, u.id AS page_id FROM credentials c, unnest(c.sign_in_links) link, urls u
WHERE url_key(u.crawl_id, u.role, u.url) = url_key(c.crawl_id, 'page', link) AND u.status BETWEEN 300 AND 399;
