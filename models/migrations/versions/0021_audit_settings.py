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
    for statement in (_NEWER_OPTIONS, _NOTICE_IF_STALE, _AUDIT_PROFILE, _FINDINGS_TO_COMPARE, _DETAILED_DIFF):
        op.execute(statement)
