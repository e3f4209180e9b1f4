-- The responses that --keep-bodies stored.

-- One row for each stored response. The bodies are compressed with zstd.
-- A response can contain session tokens. So a role that may not read the tables themselves gets nothing of the responses
-- to a crawl with credentials, and no header that is named like a secret.
CREATE OR REPLACE VIEW kept_responses AS
SELECT u.crawl_id, u.id AS page_id, u.url, u.status, u.content_type, u.fetched_at AS timestamp,
       CASE WHEN access.is_full THEN r.headers WHEN NOT shown.withheld THEN (
           SELECT coalesce(jsonb_agg(header ORDER BY position), '[]')
           FROM jsonb_array_elements(r.headers) WITH ORDINALITY h(header, position)
           WHERE header ->> 0 !~* 'cookie|auth|token|secret|session|passw|key|jwt|[cx]srf|signature') END AS headers,
       CASE WHEN NOT shown.withheld THEN b.body END AS body,
       CASE WHEN NOT shown.withheld THEN rendered.body END AS rendered_body,
       shown.withheld
FROM urls u
JOIN responses r ON r.url_id = u.id
JOIN crawls c ON c.id = u.crawl_id
LEFT JOIN bodies b ON b.hash = r.body_hash
LEFT JOIN bodies rendered ON rendered.hash = r.rendered_hash
CROSS JOIN LATERAL (SELECT has_table_privilege('responses'::regclass, 'SELECT')) access(is_full)
CROSS JOIN LATERAL (SELECT NOT access.is_full AND starts_with(c.identity, 'login') IS NOT FALSE) shown(withheld);
