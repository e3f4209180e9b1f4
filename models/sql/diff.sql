-- The changes between two crawls. `host_a` and `host_b` are two hosts to treat as one site.

-- The key by which the pages of two crawls are matched.
CREATE OR REPLACE FUNCTION page_key(url text, host_a text, host_b text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN host_a IS NOT NULL AND ARRAY[split_part(url, '/', 3), url_host(url)] && ARRAY[host_a, host_b]
            THEN regexp_replace(url, '^[a-z]+://[^/]+', '') ELSE url END;

-- The keys of the URLs that a page links to, for the given kinds of link.
CREATE OR REPLACE FUNCTION link_targets(page_id int8, letters text, host_a text, host_b text) RETURNS SETOF text
LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT page_key(target, host_a, host_b)
    FROM page_links, unnest(targets, string_to_array(lower(kinds), NULL)) l(target, letter)
    WHERE url_id = page_id AND anchors IS NOT NULL AND strpos(letters, letter) > 0;
END;

-- The first three items of a list, followed by a count of the rest.
CREATE OR REPLACE FUNCTION some_of(items text[]) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(array_to_string(items[1:3], ' '), '')
       || CASE WHEN cardinality(items) > 3 THEN ' and ' || cardinality(items) - 3 || ' more' ELSE '' END;

-- Compares two crawls, and returns one row for each change.
CREATE OR REPLACE FUNCTION compare_crawls(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
RETURNS TABLE (url text, change text, old text, new text, detail text) LANGUAGE sql STABLE
BEGIN ATOMIC
WITH RECURSIVE side AS NOT MATERIALIZED (
    SELECT u.crawl_id, u.id, u.url, u.role, page_key(u.url, host_a, host_b) AS key, u.state, u.reason, u.status,
           u.seed, u.is_link_check, u.size, u.validator, page_key(u.redirect_to, host_a, host_b) AS redirect_to,
           d.title, d.description, d.h1, page_key(d.canonical, host_a, host_b) AS canonical, d.text_hash, d.word_count,
           d.content_hash, d.extracted, u.state = 'fetched' AND u.status < 300 AS ok,
           -- 408, 429 and 503 are temporary, so they say nothing about the page.
           u.state = 'fetched' OR u.state = 'failed' AND u.reason = 'http_error' AND u.status NOT IN (408, 429, 503)
               AS is_answered,
           u.state = 'fetched' AND u.status = 200 AND 'noindex' <> ALL(coalesce(u.directives, '{}'))
               AND u.index_block IS NULL
               AND page_key(coalesce(d.canonical, u.url), host_a, host_b) = page_key(u.url, host_a, host_b) AS indexable
    FROM urls u LEFT JOIN documents d ON d.url_id = u.id WHERE u.state IS NOT NULL),
a AS MATERIALIZED (SELECT * FROM side WHERE crawl_id = old_id),
b AS MATERIALIZED (SELECT * FROM side WHERE crawl_id = new_id),

only_a AS MATERIALIZED (
    SELECT s.*, other.state AS other_state, other.reason AS other_reason, other.is_answered AS other_answered
    FROM a s LEFT JOIN b other USING (key, role)
    WHERE s.is_answered AND other.state IS DISTINCT FROM 'fetched' AND NOT s.is_link_check),
unseen_a(id) AS (
    SELECT id FROM only_a WHERE other_state IS NOT NULL OR role = 'sitemap' OR seed > 0
        OR EXISTS (SELECT FROM crawls WHERE id = new_id AND (state <> 'finished' OR stop_reason IS NOT NULL))
    UNION  -- the pages linked from a page that returned 401 or 403 to the other crawl
    SELECT s.id FROM a s JOIN b other USING (key, role) WHERE s.ok AND other.status IN (401, 403)
    UNION
    SELECT next FROM unseen_a JOIN urls u USING (id), unnest(
        ARRAY(SELECT t.id FROM page_links, unnest(targets) target, urls t
              WHERE url_id = u.id AND url_key(t.crawl_id, t.role, t.url) = url_key(u.crawl_id, 'page', target))
        || u.redirect_to_id
        || ARRAY(SELECT url_id FROM sitemap_entries WHERE sitemap_id = u.id)) next
    WHERE next IN (SELECT id FROM only_a)),

only_b AS MATERIALIZED (
    SELECT s.*, other.state AS other_state, other.reason AS other_reason, other.is_answered AS other_answered
    FROM b s LEFT JOIN a other USING (key, role)
    WHERE s.is_answered AND other.state IS DISTINCT FROM 'fetched' AND NOT s.is_link_check),
unseen_b(id) AS (
    SELECT id FROM only_b WHERE other_state IS NOT NULL OR role = 'sitemap' AND NOT EXISTS (SELECT FROM a WHERE role = 'sitemap')
        OR EXISTS (SELECT FROM crawls WHERE id = old_id AND (state <> 'finished' OR stop_reason IS NOT NULL))
    UNION  -- the pages linked from a page that returned 401 or 403 to the other crawl
    SELECT s.id FROM b s JOIN a other USING (key, role) WHERE s.ok AND other.status IN (401, 403)
    UNION
    SELECT next FROM unseen_b JOIN urls u USING (id), unnest(
        ARRAY(SELECT t.id FROM page_links, unnest(targets) target, urls t
              WHERE url_id = u.id AND url_key(t.crawl_id, t.role, t.url) = url_key(u.crawl_id, 'page', target))
        || u.redirect_to_id
        || ARRAY(SELECT url_id FROM sitemap_entries WHERE sitemap_id = u.id)) next
    WHERE next IN (SELECT id FROM only_b)),
-- The URLs that only one crawl was able to check, by their ids in that crawl.
unknown AS MATERIALIZED (
    SELECT id FROM only_a JOIN unseen_a USING (id) WHERE other_answered IS NOT TRUE
    UNION SELECT id FROM only_b JOIN unseen_b USING (id) WHERE other_answered IS NOT TRUE),
-- The old pages that are now broken, non-indexable or unchecked. Their findings do not count as fixed.
worse AS MATERIALIZED (
    SELECT a.id FROM a JOIN b USING (key, role)
    WHERE b.state <> 'fetched' OR a.ok AND NOT b.ok OR a.indexable AND NOT b.indexable OR b.status >= 400
    UNION TABLE unknown),
comparable AS MATERIALIZED (
    SELECT DISTINCT check_name FROM findings WHERE crawl_id IN (old_id, new_id) AND profile = ''
    AND (SELECT count(*) FROM analyses WHERE crawl_id IN (old_id, new_id) AND kind = 'audit') = 2
    AND NOT EXISTS (SELECT FROM audits WHERE crawl_id IN (old_id, new_id) AND profile = ''
                    AND check_name <> ALL(audits.comparable))),
finding AS MATERIALIZED (
    SELECT f.crawl_id, f.check_name, f.severity, f.url_id, f.detail, f.holders, f.targets, f.cause, f.reach,
           u.url, u.redirect_to_id,
           page_key(u.url, host_a, host_b) AS key
    FROM findings f JOIN comparable USING (check_name) JOIN urls u ON u.id = f.url_id
    WHERE f.crawl_id IN (old_id, new_id) AND profile = ''),
unknown_url AS MATERIALIZED (SELECT url FROM unknown JOIN urls USING (id)),
lost_url AS MATERIALIZED (
    SELECT a.url FROM a JOIN b USING (key, role) WHERE a.ok AND NOT b.ok OR a.indexable AND NOT b.indexable),
-- The URLs that a crawl did not fetch because it stopped early, and the redirects that lead to them.
unfinished(id) AS (
    SELECT id FROM side WHERE crawl_id IN (old_id, new_id)
    AND (state = 'queued' OR reason IN ('cancelled', 'max_pages', 'max_pages_per_domain', 'max_time'))
    UNION SELECT u.id FROM unfinished JOIN urls u ON u.redirect_to_id = unfinished.id WHERE crawl_id IN (old_id, new_id)),
-- The findings that cannot be compared, because they depend on a page that the other crawl lacks.
doubtful AS MATERIALIZED (
    SELECT crawl_id, check_name, url_id FROM finding, unnest(holders, targets) l(holder, target) WHERE holder = url_id
    GROUP BY 1, 2, 3 HAVING bool_and(split_part(target, '#', 1) IN (TABLE unknown_url)
                                     OR crawl_id = old_id AND split_part(target, '#', 1) IN (TABLE lost_url))
    UNION SELECT crawl_id, check_name, url_id FROM finding
    WHERE redirect_to_id IN (TABLE unknown) OR redirect_to_id IN (TABLE unfinished)
    UNION SELECT crawl_id, check_name, url_id FROM (
        SELECT *, count(*) FILTER (WHERE url_id NOT IN (TABLE unknown))
                  OVER (PARTITION BY crawl_id, check_name, cause) AS seen
        FROM finding WHERE holders IS NULL AND reach > 1 AND cause IS NOT NULL) grouped WHERE seen = 1 AND seen < reach),
-- Each link that contributes to an error or a warning.
instance AS MATERIALIZED (
    SELECT f.crawl_id, check_name, key, f.url, holder, s.url AS source, target,
           page_key(s.url, host_a, host_b) AS source_key,
           CASE WHEN target ~ '^https?://' THEN page_key(target, host_a, host_b) ELSE target END AS target_key
    FROM finding f, unnest(holders, targets) l(holder, target) JOIN urls s ON s.id = holder WHERE severity <> 'notice'),
pair AS MATERIALIZED (
    SELECT b.url, a.id AS old_page, b.id AS new_page, a.extracted AS old_fields, b.extracted AS new_fields
    FROM a JOIN b USING (key, role) WHERE a.content_hash <> b.content_hash OR a.extracted <> b.extracted)

SELECT url, CASE WHEN id IN (TABLE unknown) THEN 'not_checked' ELSE 'gone' END, status::text,
       coalesce(other_reason, other_state), NULL
FROM only_a WHERE role = 'page' AND other_answered IS NOT TRUE AND (other_reason = 'robots' AND indexable) IS NOT TRUE
UNION ALL
SELECT url, 'indexable', 'true', 'false', NULL FROM only_a WHERE role = 'page' AND other_reason = 'robots' AND indexable
UNION ALL
SELECT url, CASE WHEN id IN (TABLE unknown) THEN 'not_checked' ELSE 'added' END, coalesce(other_reason, other_state),
       status::text, NULL
FROM only_b WHERE role = 'page' AND other_answered IS NOT TRUE
UNION ALL
SELECT b.url, field.name, field.old, field.new, NULL FROM a JOIN b USING (key, role), LATERAL (VALUES
    ('status', a.status::text, b.status::text, a.status <> b.status),
    ('redirect', a.redirect_to, b.redirect_to, a.redirect_to IS DISTINCT FROM b.redirect_to),
    ('title', a.title, b.title, a.title IS DISTINCT FROM b.title),
    ('description', a.description, b.description, a.description IS DISTINCT FROM b.description),
    ('h1', a.h1, b.h1, a.h1 IS DISTINCT FROM b.h1),
    ('canonical', a.canonical, b.canonical, a.canonical IS DISTINCT FROM b.canonical),
    ('indexable', a.indexable::text, b.indexable::text, a.indexable <> b.indexable),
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
SELECT url, 'extracted', old_fields ->> name, new_fields ->> name, name FROM pair, jsonb_object_keys(new_fields) name
WHERE old_fields -> name <> new_fields -> name
UNION ALL
SELECT url, kind.name, some_of(dropped), some_of(gained), NULL
FROM pair, (VALUES ('links', 'amfr'), ('images', 'iv')) kind(name, letters), LATERAL (
    SELECT array_agg(target ORDER BY target) FILTER (WHERE n.target IS NULL),
           array_agg(target ORDER BY target) FILTER (WHERE o.target IS NULL)
    FROM (SELECT DISTINCT link_targets(old_page, letters, host_a, host_b)) o(target)
    FULL JOIN (SELECT DISTINCT link_targets(new_page, letters, host_a, host_b)) n(target) USING (target)
    ) differing(dropped, gained)
WHERE (dropped IS NOT NULL OR gained IS NOT NULL)
  AND NOT EXISTS (SELECT FROM crawls WHERE id IN (old_id, new_id) AND (options ->> 'no_links')::bool)
UNION ALL
SELECT f.url, 'finding_new', NULL, f.check_name, f.detail FROM finding f WHERE f.crawl_id = new_id
  AND NOT EXISTS (SELECT FROM finding WHERE crawl_id = old_id AND (check_name, key) = (f.check_name, f.key))
  AND NOT EXISTS (SELECT FROM unknown WHERE id = f.url_id)
  AND NOT EXISTS (SELECT FROM doubtful d WHERE (d.check_name, d.url_id) = (f.check_name, f.url_id))
  AND NOT EXISTS (SELECT FROM a WHERE a.key = f.key AND a.state IN ('queued', 'skipped') AND a.reason <> 'robots')
  AND (holders IS NULL OR EXISTS (SELECT FROM unnest(holders) holder WHERE holder NOT IN (TABLE unknown)))
UNION ALL
SELECT url, 'finding_new', NULL, check_name,
       'now also ' || min(CASE WHEN source = url THEN target ELSE 'linked from ' || source END)
       || CASE WHEN count(*) > 1 THEN ' and ' || count(*) - 1 || ' more' ELSE '' END
FROM instance i WHERE crawl_id = new_id AND NOT EXISTS (SELECT FROM unknown WHERE id = holder)
  AND NOT EXISTS (SELECT FROM unknown_url WHERE url = split_part(target, '#', 1))
  AND EXISTS (SELECT FROM finding WHERE crawl_id = old_id AND (check_name, key) = (i.check_name, i.key))
  AND NOT EXISTS (SELECT FROM instance WHERE crawl_id = old_id
                  AND (check_name, key, source_key, target_key) = (i.check_name, i.key, i.source_key, i.target_key))
  AND EXISTS (SELECT FROM audits WHERE crawl_id = old_id AND profile = '')
GROUP BY url, check_name
UNION ALL
SELECT f.url, 'finding_fixed', f.check_name, NULL, f.detail FROM finding f WHERE f.crawl_id = old_id
  AND NOT EXISTS (SELECT FROM finding WHERE crawl_id = new_id AND (check_name, key) = (f.check_name, f.key))
  AND NOT EXISTS (SELECT FROM worse WHERE id = f.url_id)
  AND NOT EXISTS (SELECT FROM doubtful d WHERE (d.check_name, d.url_id) = (f.check_name, f.url_id))
  -- Either the URL was fetched again, or the pages that linked to it were fetched and no longer link to it.
  AND (EXISTS (SELECT FROM b WHERE b.key = f.key AND b.state = 'fetched')
       OR f.url_id <> ALL(holders) AND NOT EXISTS (SELECT FROM unnest(holders) holder WHERE holder IN (TABLE worse)));
END;

-- The comparison, with a notice if either audit is out of date.
CREATE OR REPLACE FUNCTION detailed_diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
RETURNS TABLE (url text, change text, old text, new text, detail text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT n::text, n::text, n::text, n::text, n::text
    FROM (VALUES (old_id), (new_id)) c(id), notice_if_stale(c.id, 'audit') n
    UNION ALL SELECT * FROM compare_crawls(old_id, new_id, host_a, host_b);
END;

-- The same, without the column `detail`.
CREATE OR REPLACE FUNCTION diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
RETURNS TABLE (url text, change text, old text, new text) LANGUAGE sql STABLE
BEGIN ATOMIC SELECT url, change, old, new FROM detailed_diff(old_id, new_id, host_a, host_b); END;

-- The changes between any two crawls. Filter it by `old_crawl_id` and `new_crawl_id`.
CREATE OR REPLACE VIEW changes AS
SELECT a.id AS old_crawl_id, b.id AS new_crawl_id, d.* FROM crawls a, crawls b, diff(a.id, b.id) d WHERE a.id <> b.id;
