-- The results of a redirect check.

-- Whether a page's canonical is another spelling of its own URL, or its address on the live site if it is a preview.
CREATE OR REPLACE FUNCTION is_own_canonical(url text, canonical text, is_staging bool) RETURNS bool
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    WITH part AS (
        SELECT side, regexp_replace(url_host(address), '^www[.]', '') AS host,
               lower(regexp_replace(split_part(address, '?', 1), '^[a-z]+://[^/]+|/(index[.](html?|php))?$', '', 'g'))
                   AS path,
               string_to_array(split_part(address, '?', 2), '&') AS parameters
        FROM (VALUES ('own', url), ('named', canonical)) each(side, address))
    SELECT own.path = named.path AND own.parameters @> named.parameters
           AND (is_staging OR own.host = named.host OR own.host ~ '^[0-9.]+$|:|(^|[.])localhost$'
                OR own.host ~ '^(stag(e|ing)|dev|test|preview|uat|qa)[0-9]*[.]')
    FROM part own, part named WHERE own.side = 'own' AND named.side = 'named');

-- One row for each URL of a --list, with its final URL and a verdict.
CREATE OR REPLACE VIEW redirects AS
SELECT l.crawl_id, l.position, l.url, first.status AS first_status, p.url AS final_url, p.status, last.hops,
       coalesce(found.reason, judged.not_indexable_reason) AS reason, p.indexable, l.expected, found.matches, l.columns,
       CASE WHEN last.hops = 0 AND (judged.outcome = 'unknown' OR p.status = 503) THEN 'not_checked'
            WHEN should_be_gone AND found.matches THEN 'ok'
            WHEN should_be_gone AND (first.status < 400 OR first.status IN (404, 410)) THEN 'wrong_status'
            WHEN last.hops = 0 AND judged.outcome = 'broken' THEN 'broken'
            WHEN last.hops = 0 AND found.matches IS NOT TRUE THEN 'not_redirected'
            WHEN judged.outcome = 'broken' THEN 'target_broken'
            WHEN NOT found.matches THEN 'wrong_target'
            WHEN judged.outcome = 'unknown' THEN 'not_checked'
            WHEN judged.not_indexable_reason IS NOT NULL THEN 'target_not_indexable'
            WHEN last.is_temporary THEN 'temporary'
            WHEN last.hops > 1 THEN 'chain'
            ELSE 'ok' END AS verdict
FROM listed_urls l
JOIN crawls c ON c.id = l.crawl_id
JOIN urls first ON url_key(first.crawl_id, first.role, first.url) = url_key(l.crawl_id, 'page', l.url)
CROSS JOIN LATERAL (
    WITH RECURSIVE hop(id, next, status, hops, is_temporary) AS (
        SELECT first.id, first.redirect_to_id, first.status, 0, false
        UNION ALL SELECT u.id, u.redirect_to_id, u.status, hop.hops + 1, is_temporary OR hop.status NOT IN (301, 308)
        FROM hop JOIN urls u ON u.id = hop.next
    ) CYCLE id SET is_loop USING seen
    SELECT id, hops, is_loop, is_temporary FROM hop ORDER BY hops DESC LIMIT 1) last
LEFT JOIN pages p ON p.id = last.id
CROSS JOIN coalesce(l.expected IN ('404', '410', 'gone'), false) should_be_gone
CROSS JOIN LATERAL (
    SELECT CASE WHEN should_be_gone THEN coalesce(first.status = 410 OR first.status = 404 AND l.expected <> '410', false)
                WHEN l.expected IS NOT NULL
                THEN NOT last.is_loop AND standard_url(l.expected) IN (
                    standard_url(p.url), regexp_replace(standard_url(p.url), '^[a-z]+://[^/]+', '')) END AS matches,
           CASE WHEN last.is_loop THEN 'redirect_loop'
                WHEN p.state = 'queued' THEN 'queued'
                -- The first request to a host is for its robots.txt, so that is where a dead host shows.
                WHEN p.reason = 'robots_unreachable' THEN coalesce(
                    (SELECT reason FROM urls WHERE reason IN ('dns', 'connection', 'tls', 'timeout') AND hops = 0
                     AND url_key(crawl_id, role, url)
                         = url_key(l.crawl_id, 'robots', substring(p.url FROM '^[a-z]+://[^/]+') || '/robots.txt')),
                    p.reason)
                ELSE p.reason END AS reason) found
CROSS JOIN LATERAL (
    SELECT CASE WHEN found.reason IN ('redirect_loop', 'trap', 'domain_down', 'dns', 'connection', 'tls', 'timeout',
                                      'truncated') THEN 'broken'
                WHEN p.state IN ('queued', 'skipped') OR p.status IN (401, 403, 429, 430)
                     OR p.reason IN ('access_blocked', 'proxy', 'logged_out', 'private_address') THEN 'unknown'
                -- A file that is too large for the crawler still works for visitors.
                WHEN p.status BETWEEN 200 AND 299 THEN 'works'
                ELSE 'broken' END AS outcome,
           CASE WHEN p.not_indexable_reason IN ('noindex', 'unavailable_after', 'refresh', 'robots') AND p.ok
                THEN p.not_indexable_reason
                WHEN p.not_indexable_reason = 'canonical' AND p.canonical IS NOT NULL
                     AND (p.canonical = l.url AND url_host(l.url) NOT IN (p.host, 'www.' || p.host)
                          AND p.host <> 'www.' || url_host(l.url)
                          OR NOT is_own_canonical(p.url, p.canonical, (c.options ->> 'staging')::bool))
                THEN 'canonical' END AS not_indexable_reason) judged;
