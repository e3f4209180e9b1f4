-- The changes between two crawls. `host_a` and `host_b` are two hosts to treat as one site.

-- The URLs `starts`, and those of the URLs `among` that they lead to by links, redirects and sitemaps.
-- A site may be thousands of links deep, so each step uses only indexes, and a binary search of the multirange.
CREATE OR REPLACE FUNCTION reachable_urls(starts int8[], among int8multirange) RETURNS SETOF int8 LANGUAGE sql STABLE
SET enable_nestloop = on SET enable_hashjoin = off SET enable_mergejoin = off SET enable_seqscan = off SET jit = off
BEGIN ATOMIC
    WITH RECURSIVE reached(id) AS (
        SELECT unnest(starts)
        UNION
        SELECT next FROM reached, LATERAL (
            SELECT unnest(
                ARRAY(SELECT (SELECT t.id FROM urls t
                              WHERE url_key(t.crawl_id, t.role, t.url) = url_key(u.crawl_id, 'page', target))
                      FROM page_links, unnest(targets) target WHERE url_id = u.id)
                || u.redirect_to_id || ARRAY(SELECT url_id FROM sitemap_entries WHERE sitemap_id = u.id))
            FROM urls u WHERE u.id = reached.id) step(next)
        WHERE among IS NOT NULL AND next <@ among)
    SELECT id FROM reached;
END;

-- The URLs of two crawls, with the fields that are compared. A redirect to another spelling of the same URL is left out,
-- because it has the key of its target.
CREATE OR REPLACE FUNCTION urls_to_compare(old_id int8, new_id int8, host_a text, host_b text)
RETURNS TABLE (crawl_id int8, id int8, url text, role text, key text, state text, reason text, status int2, seed int2,
               is_link_check bool, size int8, validator text, redirect_to_id int8, redirect_to text, title text,
               description text, h1 text, canonical text, text_hash bytea, word_count int, content_hash bytea,
               extracted jsonb, robots text, data_hash int8, items_hash int8, alternates_hash int8, is_copy bool,
               ok bool, is_answered bool, indexable bool)
LANGUAGE sql STABLE ROWS 200 SET enable_seqscan = off
BEGIN ATOMIC
    SELECT u.crawl_id, u.id, u.url, u.role, page_key(u.url, host_a, host_b) AS key, u.state, u.reason, u.status,
           u.seed, u.is_link_check, u.size, u.validator, u.redirect_to_id,
           page_key(u.redirect_to, host_a, host_b) AS redirect_to,
           d.title, d.description, d.h1, page_key(d.canonical, host_a, host_b) AS canonical, d.text_hash, d.word_count,
           d.content_hash, d.extracted,
           CASE WHEN u.directives <> '{}' OR u.index_block IS NOT NULL
                THEN directives_to_compare(u.directives, u.index_block) END,
           jsonb_hash_extended(jsonb_build_array(d.json_ld, d.microdata), 0), jsonb_hash_extended(coalesce(d.items, '{}'), 0),
           -- Anything that can change the page's hreflang annotations. Scripts may do so in every crawl.
           jsonb_hash_extended(jsonb_build_array(
               CASE WHEN EXISTS (SELECT FROM page_links WHERE url_id = u.id AND kinds ~ '[hH]' OFFSET 0)
                    THEN jsonb_build_array(d.content_hash, d.headers -> 'link', CASE WHEN d.rendered THEN u.id END) END,
               (SELECT jsonb_agg(alternates) FROM sitemap_entries WHERE url_id = u.id AND alternates IS NOT NULL)), 0),
           EXISTS (SELECT FROM duplicate_pages WHERE crawl_id = u.crawl_id AND kind IN ('exact', 'near')
                   AND url_id = u.id OFFSET 0),
           u.state = 'fetched' AND u.status < 300 AS ok,
           -- These statuses are temporary, so they say nothing about the page.
           u.state = 'fetched' OR u.state = 'failed' AND u.reason = 'http_error' AND u.status NOT IN (408, 429, 430, 503)
               AS is_answered,
           u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
               AND u.index_block IS NULL
               AND page_key(coalesce(d.canonical, u.url), host_a, host_b) = page_key(u.url, host_a, host_b) AS indexable
    FROM urls u LEFT JOIN LATERAL (
        SELECT title, description, h1, canonical, text_hash, word_count, content_hash, extracted, json_ld, microdata, items,
               headers, rendered
        FROM documents WHERE url_id = u.id LIMIT 1) d ON true
    WHERE u.crawl_id IN (old_id, new_id)
      AND (u.redirect_to <> u.url AND standard_url(u.redirect_to) = standard_url(u.url)) IS NOT TRUE;
END;

-- The profile under which a crawl's findings are stored when it is audited with another crawl's settings.
CREATE OR REPLACE FUNCTION audit_profile(crawl int8, other int8) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT CASE WHEN settings = coalesce(a.options -> 'audit', '{}') THEN '' ELSE md5(settings::text) END
        FROM crawls a, crawls b, coalesce(b.options -> 'audit', '{}') settings WHERE a.id = crawl AND b.id = other);

-- What a finding is matched by. That of a check with `About.SITE` is about a host or the whole crawl, and its URL is only an
-- example, which depends on the order of the crawl. `key` is the URL's `page_key`.
CREATE OR REPLACE FUNCTION finding_key(check_name text, key text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN check_name IN ('nothing_fetched', 'sitemap_missing') THEN ''
            WHEN check_name <> ALL(ARRAY[
                'canonical_all_to_one', 'canonicals_leave_site', 'certificate_chain_incomplete', 'certificate_expired',
                'certificate_expiring', 'csp_missing', 'framing_unlimited', 'hsts_missing', 'html_uncompressed',
                'http_not_redirected', 'https_unused', 'nosniff_missing', 'robots_blocks_site', 'robots_unreachable',
                'security_headers_missing', 'site_mostly_copies', 'site_not_indexable']) THEN key
            WHEN starts_with(key, '/') THEN ''
            ELSE split_part(key, '/', 3) END;

-- The findings of the checks that ran on both crawls, under the new crawl's audit settings.
CREATE OR REPLACE FUNCTION findings_to_compare(old_id int8, new_id int8)
RETURNS TABLE (is_old bool, check_name text, url_id int8, severity text, detail text, cause text, reach int,
               holders int8[], targets text[])
LANGUAGE sql STABLE ROWS 1000 SET enable_seqscan = off
BEGIN ATOMIC
    WITH audited AS MATERIALIZED (
        SELECT crawl_id, profile, comparable FROM audits JOIN analyses USING (crawl_id)
        WHERE crawl_id IN (old_id, new_id) AND profile = audit_profile(crawl_id, new_id)
          AND kind = rtrim('audit:' || profile, ':'))
    SELECT crawl_id = old_id, check_name, url_id, severity, detail, cause, reach, holders, targets
    FROM audited JOIN findings USING (crawl_id, profile)
    WHERE crawl_id IN (old_id, new_id) AND (SELECT count(*) FROM audited) = 2
      AND check_name = ANY(ARRAY(SELECT name FROM audited, unnest(comparable) name GROUP BY name HAVING count(*) = 2));
END;

-- Compares two crawls, and returns one row for each change. `a` is the old crawl, and `b` the new one.
--
-- Postgres cannot estimate the sizes of these CTEs, and often has no statistics for a new crawl. A low estimate leads to
-- nested loops, and a high one to thousands of temporary files. Three rules keep the cost linear:
-- * The rows come from the functions `urls_to_compare` and `findings_to_compare`. Their SET keeps them from being
--   inlined, so their ROWS are the estimates, and the plan is the same for all crawls.
-- * Only hash joins are allowed.
-- * A CTE is searched with a join, or with an EXISTS that is not inside an OR or a CASE. Anywhere else, as with NOT IN,
--   Postgres may scan the whole CTE for every row.
CREATE OR REPLACE FUNCTION compare_crawls(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
RETURNS TABLE (url text, change text, old text, new text, detail text) LANGUAGE sql STABLE
SET enable_nestloop = off SET enable_mergejoin = off SET enable_hashjoin = on SET work_mem = '16MB' SET jit = off
BEGIN ATOMIC
WITH RECURSIVE every_url AS MATERIALIZED (SELECT * FROM urls_to_compare(old_id, new_id, host_a, host_b)),
side AS NOT MATERIALIZED (SELECT * FROM every_url WHERE state IS NOT NULL),
a AS NOT MATERIALIZED (SELECT * FROM side WHERE crawl_id = old_id),
b AS NOT MATERIALIZED (SELECT * FROM side WHERE crawl_id = new_id),

-- Each URL of either crawl, with what the other crawl made of it.
compared AS MATERIALIZED (
    SELECT s.id, s.url, s.role, s.seed, s.status, s.ok, s.indexable, s.crawl_id = old_id AS is_old,
           other.state AS other_state, other.reason AS other_reason, other.status AS other_status,
           s.is_answered AND NOT s.is_link_check AND other.state IS DISTINCT FROM 'fetched' AS is_one_sided,
           other.is_answered IS TRUE AS other_answered,
           -- Only a response that is not HTML has a validator. It may be an error message in plain text.
           s.ok AND other.ok AND (other.reason IS NOT NULL OR s.validator IS NULL AND other.validator IS NOT NULL)
               AS is_unread_by_other,
           s.ok AND NOT other.ok OR s.indexable AND NOT other.indexable AS is_lost,
           s.word_count >= 10 AND other.word_count < s.word_count / 10.0 AS is_emptied
    FROM side s LEFT JOIN side other
    ON (other.crawl_id, other.key, other.role) = (CASE s.crawl_id WHEN old_id THEN new_id ELSE old_id END, s.key, s.role)),
-- The URLs whose links the other crawl had no chance to follow, including those that only attached traffic data names.
unfollowed AS MATERIALIZED (
    SELECT id FROM compared WHERE ok AND other_status IN (401, 403) OR is_unread_by_other OR is_one_sided AND (
        other_state IS NOT NULL
        OR role = 'sitemap' AND (is_old OR NOT EXISTS (SELECT FROM a WHERE role = 'sitemap'))
        OR seed > 0 AND is_old
        OR (SELECT is_listed AND found_on IS NULL FROM urls u WHERE u.id = compared.id)
        OR (SELECT state <> 'finished' OR stop_reason IS NOT NULL FROM crawls
            WHERE id = CASE WHEN is_old THEN new_id ELSE old_id END))),
-- The URLs that only one crawl was able to check: those, and the undecided ones that they lead to.
undecided AS (SELECT id FROM compared WHERE is_one_sided EXCEPT TABLE unfollowed),
unknown AS MATERIALIZED (
    SELECT DISTINCT id, url FROM compared
    JOIN reachable_urls(ARRAY(TABLE unfollowed), (SELECT range_agg(int8range(id, id + 1)) FROM undecided)) id USING (id)
    WHERE is_one_sided AND NOT other_answered),
-- The old pages that are now broken, non-indexable, empty or unchecked. Their findings do not count as fixed.
worse AS MATERIALIZED (
    SELECT id FROM compared WHERE is_old AND (is_lost OR is_emptied OR ok AND is_one_sided
        OR other_state <> 'fetched' OR other_status >= 400)
    UNION SELECT id FROM unknown),
-- The URLs that a crawl did not fetch because it stopped early, and the redirects that lead to them.
redirect AS MATERIALIZED (SELECT id, redirect_to_id FROM side WHERE redirect_to_id IS NOT NULL),
unfinished(id) AS (
    SELECT id FROM side WHERE state = 'queued' OR reason IN ('cancelled', 'max_pages', 'max_pages_per_domain', 'max_time')
    UNION SELECT r.id FROM unfinished JOIN redirect r ON r.redirect_to_id = unfinished.id),
edited AS MATERIALIZED (
    SELECT b.url, a.id AS old_page, b.id AS new_page, a.extracted AS old_fields, b.extracted AS new_fields
    FROM a JOIN b USING (key, role) WHERE a.content_hash <> b.content_hash OR a.extracted <> b.extracted),

-- What the options and the ages of the two crawls allow to be compared.
setting AS MATERIALIZED (
    SELECT NOT bool_or((options ->> 'no_links')::bool) AS with_links,
           NOT bool_or((options ->> 'staging')::bool) AS with_robots_txt,
           count(DISTINCT (options -> 'rules', options -> 'parser')) = 1 AS has_same_rules,
           -- Early releases did not read microdata.
           bool_and(is_reusable OR EXISTS (
               SELECT FROM urls WHERE crawl_id = c.id AND (SELECT microdata IS NOT NULL FROM documents WHERE url_id = id)))
               AS with_microdata
    FROM crawls c WHERE id IN (old_id, new_id)),
-- The pages that both crawls read, and whose markup or items may differ.
reworked AS MATERIALIZED (
    SELECT b.url, a.id AS old_page, b.id AS new_page, a.data_hash <> b.data_hash AS in_data,
           a.items_hash <> b.items_hash AS in_items, a.alternates_hash <> b.alternates_hash AS in_alternates
    FROM a JOIN b USING (key, role) WHERE a.ok AND b.ok AND a.content_hash IS NOT NULL AND b.content_hash IS NOT NULL
      AND (a.data_hash, a.items_hash, a.alternates_hash) <> (b.data_hash, b.items_hash, b.alternates_hash)),
markup_change AS MATERIALIZED (
    SELECT url, old_page, 'structured_data' AS subject, removed, added, lost, has_shrunk
    FROM reworked, structured_data_changes(old_page, new_page, host_a, host_b, (SELECT with_microdata FROM setting))
    WHERE in_data
    UNION ALL
    SELECT url, old_page, 'hreflang', removed, added, lost, false
    FROM reworked, hreflang_changes(old_page, new_page, host_a, host_b)
    WHERE in_alternates AND (SELECT with_links FROM setting)),
-- The robots.txt of each origin that has pages. Those of external links are of no interest.
robots_txt AS MATERIALIZED (
    SELECT crawl_id = old_id AS is_old, origin || '/robots.txt' AS url, page_key(origin || '/', host_a, host_b) AS key, rules
    FROM origins o WHERE crawl_id IN (old_id, new_id) AND state = 'ok' AND (SELECT with_robots_txt FROM setting)
      AND EXISTS (SELECT FROM side s WHERE role = 'page' AND NOT is_link_check AND s.crawl_id = o.crawl_id
                  AND split_part(url, '/', 1) || '//' || split_part(url, '/', 3) = origin)),

finding AS MATERIALIZED (
    SELECT f.*, u.url, finding_key(check_name, u.key) AS key, u.key AS page_key, u.redirect_to_id, u.title, u.description
    FROM findings_to_compare(old_id, new_id) f JOIN every_url u ON u.id = url_id),
one_sided AS MATERIALIZED (
    SELECT * FROM finding f
    WHERE NOT EXISTS (SELECT FROM finding o WHERE (o.is_old, o.check_name, o.key) = (NOT f.is_old, f.check_name, f.key))),
-- The old findings that went away together with the markup that they were about.
removed AS MATERIALIZED (
    SELECT check_name, url_id FROM (
        SELECT check_name, url_id, page_key, substring(check_name FROM
            '^(?:pagination_)?(title|description|h1|canonical|language|viewport|open_graph|json_ld|structured_data|hreflang)s?_')
            AS subject
        FROM one_sided WHERE is_old AND check_name !~ '_missing$') f
    JOIN b ON b.key = page_key AND role = 'page' AND b.content_hash IS NOT NULL
    LEFT JOIN markup_change m ON m.old_page = url_id AND m.subject = replace(f.subject, 'json_ld', 'structured_data')
    WHERE f.subject IS NOT NULL
      AND (m.lost IS NOT NULL OR m.has_shrunk OR array_position(markup_of(b.id), f.subject) IS NULL)),
-- Each link that contributes to a finding. `holder` is the page that contains it.
link AS MATERIALIZED (
    SELECT l.*, s.url AS source, s.key AS source_key,
           CASE WHEN target ~ '^https?://' THEN page_key(target, host_a, host_b) ELSE target END AS target_key,
           unknown.id IS NOT NULL AS is_holder_unknown, worse.id IS NOT NULL AS is_holder_worse,
           unknown_target.url IS NOT NULL AS is_target_unknown, lost_target.url IS NOT NULL AS is_target_lost
    FROM (SELECT is_old, check_name, severity, url_id, url, key, unnest(holders) AS holder, unnest(targets) AS target
          FROM finding) l
    JOIN every_url s ON s.id = holder LEFT JOIN unknown ON unknown.id = holder LEFT JOIN worse ON worse.id = holder
    LEFT JOIN (SELECT DISTINCT url FROM unknown) unknown_target ON unknown_target.url = split_part(target, '#', 1)
    LEFT JOIN (SELECT DISTINCT url FROM compared WHERE is_old AND is_lost) lost_target
        ON lost_target.url = split_part(target, '#', 1)),
-- The findings that cannot be compared, because they depend on a page that the other crawl lacks.
doubtful AS MATERIALIZED (
    SELECT check_name, url_id FROM link WHERE holder = url_id AND target IS NOT NULL
    GROUP BY 1, 2 HAVING bool_and(is_target_unknown OR is_old AND is_target_lost)
    UNION ALL SELECT check_name, url_id FROM finding JOIN unknown ON id = redirect_to_id
    UNION ALL SELECT check_name, url_id FROM finding JOIN unfinished ON id = redirect_to_id
    UNION ALL SELECT check_name, url_id FROM (
        SELECT check_name, url_id, reach, count(*) FILTER (WHERE unknown.id IS NULL AND removed.url_id IS NULL)
                                              OVER (PARTITION BY is_old, check_name, cause) AS seen
        FROM finding LEFT JOIN unknown ON id = url_id LEFT JOIN removed USING (check_name, url_id)
        WHERE holders IS NULL AND reach > 1 AND cause IS NOT NULL) grouped
    WHERE seen = 1 AND seen < reach
    -- Of a set of duplicate pages, only the one that was crawled first is reported for its title or description.
    UNION ALL SELECT check_name, url_id FROM one_sided f
    JOIN side other ON (other.crawl_id, other.key) = (CASE WHEN is_old THEN new_id ELSE old_id END, f.page_key)
    WHERE other.is_copy AND (check_name = 'title_duplicate' AND other.title = f.title
                             OR check_name = 'description_duplicate' AND other.description = f.description)),
-- The other findings that only one crawl has.
unmatched AS MATERIALIZED (
    SELECT f.*, links.has_known_holder, links.has_worse_holder FROM one_sided f
    LEFT JOIN (SELECT check_name, url_id, bool_or(NOT is_holder_unknown) AS has_known_holder,
                      bool_or(is_holder_worse) AS has_worse_holder FROM link GROUP BY 1, 2) links USING (check_name, url_id)
    WHERE NOT EXISTS (SELECT FROM doubtful d WHERE (d.check_name, d.url_id) = (f.check_name, f.url_id))
      AND NOT EXISTS (SELECT FROM removed r WHERE (r.check_name, r.url_id) = (f.check_name, f.url_id)))

SELECT c.url, CASE WHEN unknown.id IS NULL THEN 'gone' ELSE 'not_checked' END, status::text,
       coalesce(other_reason, other_state), NULL
FROM compared c LEFT JOIN unknown USING (id)
WHERE is_old AND is_one_sided AND role = 'page' AND NOT other_answered AND (other_reason = 'robots' AND indexable) IS NOT TRUE
UNION ALL
SELECT url, 'indexable', 'true', 'false', NULL FROM compared
WHERE is_old AND is_one_sided AND role = 'page' AND other_reason = 'robots' AND indexable
UNION ALL
SELECT c.url, CASE WHEN unknown.id IS NULL THEN 'added' ELSE 'not_checked' END, coalesce(other_reason, other_state),
       status::text, NULL
FROM compared c LEFT JOIN unknown USING (id) WHERE NOT is_old AND is_one_sided AND role = 'page' AND NOT other_answered
UNION ALL
SELECT b.url, field.name, field.old, field.new, NULL FROM a JOIN b USING (key, role), LATERAL (VALUES
    ('status', a.status::text, b.status::text, a.status <> b.status),
    ('redirect', a.redirect_to, b.redirect_to, a.redirect_to IS DISTINCT FROM b.redirect_to),
    ('title', a.title, b.title, a.title IS DISTINCT FROM b.title),
    ('description', a.description, b.description, a.description IS DISTINCT FROM b.description),
    ('h1', a.h1, b.h1, a.h1 IS DISTINCT FROM b.h1),
    ('canonical', a.canonical, b.canonical, a.canonical IS DISTINCT FROM b.canonical),
    ('indexable', a.indexable::text, b.indexable::text, a.indexable <> b.indexable),
    ('robots', a.robots, b.robots, a.robots IS DISTINCT FROM b.robots),
    ('text', a.word_count || ' words', b.word_count || ' words', a.text_hash IS DISTINCT FROM b.text_hash)
    ) field(name, old, new, differs)
WHERE role = 'page' AND a.is_answered AND b.is_answered AND NOT a.is_link_check AND NOT b.is_link_check AND differs
  AND (field.name = 'status' OR a.status = b.status)
UNION ALL
-- File bodies are not downloaded. Validators are ignored across hosts, which give the same file different ones.
SELECT b.url, 'file', concat_ws(', ', a.size || ' bytes', nullif(a.validator, '')),
       concat_ws(', ', b.size || ' bytes', nullif(b.validator, '')), NULL
FROM a JOIN b USING (key, role)
WHERE role = 'page' AND a.ok AND b.ok AND a.validator IS NOT NULL AND b.validator IS NOT NULL
  AND (a.size <> b.size OR host_a IS NULL AND a.validator <> b.validator)
UNION ALL
SELECT url, 'extracted', old_fields ->> name, new_fields ->> name, name FROM edited, jsonb_object_keys(new_fields) name
WHERE old_fields -> name <> new_fields -> name
UNION ALL
SELECT url, change, removed, added, NULL FROM edited, link_changes(old_page, new_page, host_a, host_b)
WHERE (SELECT with_links FROM setting)
UNION ALL
SELECT url, subject, removed, added, 'lost: ' || lost FROM markup_change
UNION ALL
SELECT url, 'items', removed, added, kind
FROM reworked, item_changes(old_page, new_page, host_a, host_b, (SELECT has_same_rules FROM setting)) WHERE in_items
UNION ALL
SELECT url, 'robots', string_agg(rule, E'\n' ORDER BY rule) FILTER (WHERE is_old),
       string_agg(rule, E'\n' ORDER BY rule) FILTER (WHERE NOT is_old), 'rules of robots.txt'
FROM (SELECT new.url, rule, bool_and(file.is_old) AS is_old
      FROM robots_txt old JOIN robots_txt new
           ON old.key = new.key AND old.is_old AND NOT new.is_old AND old.rules <> new.rules,
           LATERAL (VALUES (true, old.rules), (false, new.rules)) file(is_old, rules),
           robots_txt_rules(without_hosts(file.rules, host_a, host_b)) rule
      GROUP BY 1, 2 HAVING bool_and(file.is_old) = bool_or(file.is_old)) differing
GROUP BY url
UNION ALL
SELECT url, 'finding_new', NULL, check_name, detail FROM unmatched f
WHERE NOT is_old AND (holders IS NULL OR has_known_holder) AND NOT EXISTS (SELECT FROM unknown WHERE id = f.url_id)
  AND NOT EXISTS (SELECT FROM a WHERE a.key = f.page_key AND a.state IN ('queued', 'skipped') AND a.reason <> 'robots')
UNION ALL
-- The new links of an error or a warning that both crawls have.
SELECT url, 'finding_new', NULL, check_name,
       'now also ' || min(CASE WHEN source = url THEN target ELSE 'linked from ' || source END)
       || CASE WHEN count(*) > 1 THEN ' and ' || count(*) - 1 || ' more' ELSE '' END
FROM link l WHERE NOT is_old AND severity <> 'notice' AND NOT is_holder_unknown AND NOT is_target_unknown
  AND EXISTS (SELECT FROM finding WHERE is_old AND (check_name, key) = (l.check_name, l.key))
  AND NOT EXISTS (SELECT FROM link WHERE is_old AND severity <> 'notice'
                  AND (check_name, key, source_key, target_key) = (l.check_name, l.key, l.source_key, l.target_key))
  AND EXISTS (SELECT FROM audits WHERE crawl_id = old_id AND profile = '')
GROUP BY url, check_name
UNION ALL
SELECT url, 'finding_fixed', check_name, NULL, detail
FROM unmatched f LEFT JOIN (SELECT DISTINCT key FROM b WHERE state = 'fetched') refetched ON refetched.key = page_key
WHERE is_old AND NOT EXISTS (SELECT FROM worse WHERE id = f.url_id)
  -- Either the URL was fetched again, or the pages that linked to it were fetched and no longer link to it.
  AND (refetched.key IS NOT NULL OR f.url_id <> ALL(holders) AND has_worse_holder IS NOT TRUE);
END;

-- The comparison, with a notice if one of its audits is out of date.
CREATE OR REPLACE FUNCTION detailed_diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
RETURNS TABLE (url text, change text, old text, new text, detail text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n::text, n::text, n::text, n::text, n::text
    FROM (VALUES (old_id, 'audit'), (new_id, 'audit')
          UNION SELECT old_id, rtrim('audit:' || audit_profile(old_id, new_id), ':')) c(id, kind),
         notice_if_stale(c.id, c.kind) n
    UNION ALL SELECT * FROM compare_crawls(old_id, new_id, host_a, host_b);
END;

-- The same, without the column `detail`.
CREATE OR REPLACE FUNCTION diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
RETURNS TABLE (url text, change text, old text, new text) LANGUAGE sql STABLE
BEGIN ATOMIC SELECT url, change, old, new FROM detailed_diff(old_id, new_id, host_a, host_b); END;

-- The changes between any two crawls. Filter it by `old_crawl_id` and `new_crawl_id`.
CREATE OR REPLACE VIEW changes AS
SELECT a.id AS old_crawl_id, b.id AS new_crawl_id, d.* FROM crawls a, crawls b, diff(a.id, b.id) d WHERE a.id <> b.id;
