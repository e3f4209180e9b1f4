"""Adds the options that a config file sets, and compares two crawls under the newer one's audit settings."""

from alembic import op

revision = "0021"
down_revision = "0020"

_NEWER_OPTIONS = """UPDATE crawls SET options = '{"audit": {}, "host_limits": {}, "variable_names": {}}' || options"""

_NOTICE_IF_STALE = """
CREATE OR REPLACE FUNCTION notice_if_stale(crawl int8, kind text) RETURNS SETOF int8 LANGUAGE plpgsql STABLE ROWS 1
SET search_path = crawlyard, public AS $$
DECLARE
    analysis text := split_part(kind, ':', 1);
    problem text := (
        SELECT CASE WHEN a.revision IS NULL THEN 'not computed yet' WHEN a.revision <> c.revision THEN 'out of date' END
        FROM crawls c LEFT JOIN analyses a ON a.crawl_id = c.id AND a.kind = notice_if_stale.kind WHERE c.id = crawl);
BEGIN
    IF problem IS NOT NULL THEN
        RAISE NOTICE USING MESSAGE = 'The ' || analysis || ' results of crawl ' || crawl || ' are ' || problem || '.',
            DETAIL = 'crawl_id=' || crawl || ' analysis=' || kind,
            HINT = CASE WHEN kind = analysis
                THEN 'Workers compute them after a crawl ends. To do it now, run: crawlyard ' || kind || ' ' || crawl
                ELSE 'The two crawls have different audit settings. Run crawlyard diff on them once.' END;
    END IF;
END $$"""

_AUDIT_PROFILE = """
    CREATE OR REPLACE FUNCTION audit_profile(crawl int8, other int8) RETURNS text LANGUAGE sql STABLE
    RETURN (SELECT CASE WHEN settings = coalesce(a.options -> 'audit', '{}') THEN '' ELSE md5(settings::text) END
            FROM crawls a, crawls b, coalesce(b.options -> 'audit', '{}') settings WHERE a.id = crawl AND b.id = other)"""

_FINDINGS_TO_COMPARE = """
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
    END"""

_COMPARE_CRAWLS = """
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
           s.ok AND NOT other.ok OR s.indexable AND NOT other.indexable AS is_lost
    FROM side s LEFT JOIN side other
    ON (other.crawl_id, other.key, other.role) = (CASE s.crawl_id WHEN old_id THEN new_id ELSE old_id END, s.key, s.role)),
-- The URLs whose links the other crawl had no chance to follow.
unfollowed AS MATERIALIZED (
    SELECT id FROM compared WHERE ok AND other_status IN (401, 403) OR is_unread_by_other OR is_one_sided AND (
        other_state IS NOT NULL
        OR role = 'sitemap' AND (is_old OR NOT EXISTS (SELECT FROM a WHERE role = 'sitemap'))
        OR seed > 0 AND is_old
        OR (SELECT state <> 'finished' OR stop_reason IS NOT NULL FROM crawls
            WHERE id = CASE WHEN is_old THEN new_id ELSE old_id END))),
-- The URLs that only one crawl was able to check: those, and the undecided ones that they lead to.
undecided AS (SELECT id FROM compared WHERE is_one_sided EXCEPT TABLE unfollowed),
unknown AS MATERIALIZED (
    SELECT DISTINCT id, url FROM compared
    JOIN reachable_urls(ARRAY(TABLE unfollowed), (SELECT range_agg(int8range(id, id + 1)) FROM undecided)) id USING (id)
    WHERE is_one_sided AND NOT other_answered),
-- The old pages that are now broken, non-indexable or unchecked. Their findings do not count as fixed.
worse AS MATERIALIZED (
    SELECT id FROM compared WHERE is_old AND (is_lost OR other_state <> 'fetched' OR other_status >= 400)
    UNION SELECT id FROM unknown),
-- The URLs that a crawl did not fetch because it stopped early, and the redirects that lead to them.
redirect AS MATERIALIZED (SELECT id, redirect_to_id FROM side WHERE redirect_to_id IS NOT NULL),
unfinished(id) AS (
    SELECT id FROM side WHERE state = 'queued' OR reason IN ('cancelled', 'max_pages', 'max_pages_per_domain', 'max_time')
    UNION SELECT r.id FROM unfinished JOIN redirect r ON r.redirect_to_id = unfinished.id),
edited AS MATERIALIZED (
    SELECT b.url, a.id AS old_page, b.id AS new_page, a.extracted AS old_fields, b.extracted AS new_fields
    FROM a JOIN b USING (key, role) WHERE a.content_hash <> b.content_hash OR a.extracted <> b.extracted),

finding AS MATERIALIZED (
    SELECT f.*, u.url, u.key, u.redirect_to_id FROM findings_to_compare(old_id, new_id) f JOIN every_url u ON u.id = url_id),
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
        SELECT check_name, url_id, reach,
               count(*) FILTER (WHERE unknown.id IS NULL) OVER (PARTITION BY is_old, check_name, cause) AS seen
        FROM finding LEFT JOIN unknown ON id = url_id WHERE holders IS NULL AND reach > 1 AND cause IS NOT NULL) grouped
    WHERE seen = 1 AND seen < reach),
-- The other findings that only one crawl has.
unmatched AS MATERIALIZED (
    SELECT f.*, links.has_known_holder, links.has_worse_holder FROM finding f
    LEFT JOIN (SELECT check_name, url_id, bool_or(NOT is_holder_unknown) AS has_known_holder,
                      bool_or(is_holder_worse) AS has_worse_holder FROM link GROUP BY 1, 2) links USING (check_name, url_id)
    WHERE NOT EXISTS (SELECT FROM finding o WHERE (o.is_old, o.check_name, o.key) = (NOT f.is_old, f.check_name, f.key))
      AND NOT EXISTS (SELECT FROM doubtful d WHERE (d.check_name, d.url_id) = (f.check_name, f.url_id)))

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
WHERE NOT EXISTS (SELECT FROM crawls WHERE id IN (old_id, new_id) AND (options ->> 'no_links')::bool)
UNION ALL
SELECT url, 'finding_new', NULL, check_name, detail FROM unmatched f
WHERE NOT is_old AND (holders IS NULL OR has_known_holder) AND NOT EXISTS (SELECT FROM unknown WHERE id = f.url_id)
  AND NOT EXISTS (SELECT FROM a WHERE a.key = f.key AND a.state IN ('queued', 'skipped') AND a.reason <> 'robots')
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
FROM unmatched f LEFT JOIN (SELECT DISTINCT key FROM b WHERE state = 'fetched') refetched USING (key)
WHERE is_old AND NOT EXISTS (SELECT FROM worse WHERE id = f.url_id)
  -- Either the URL was fetched again, or the pages that linked to it were fetched and no longer link to it.
  AND (refetched.key IS NOT NULL OR f.url_id <> ALL(holders) AND has_worse_holder IS NOT TRUE);
END"""

_DETAILED_DIFF = """
    CREATE OR REPLACE FUNCTION detailed_diff(old_id int8, new_id int8, host_a text DEFAULT NULL, host_b text DEFAULT NULL)
    RETURNS TABLE (url text, change text, old text, new text, detail text) LANGUAGE sql STABLE
    BEGIN ATOMIC
        SELECT n::text, n::text, n::text, n::text, n::text
        FROM (VALUES (old_id, 'audit'), (new_id, 'audit')
              UNION SELECT old_id, rtrim('audit:' || audit_profile(old_id, new_id), ':')) c(id, kind),
             notice_if_stale(c.id, c.kind) n
        UNION ALL SELECT * FROM compare_crawls(old_id, new_id, host_a, host_b);
    END"""


def upgrade() -> None:
    for statement in (
        _NEWER_OPTIONS,
        _NOTICE_IF_STALE,
        _AUDIT_PROFILE,
        _FINDINGS_TO_COMPARE,
        _COMPARE_CRAWLS,
        _DETAILED_DIFF,
    ):
        op.execute(statement)
