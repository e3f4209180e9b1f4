-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA crawlyard;


SET default_tablespace = '';

SET default_table_access_method = heap;
CREATE TABLE crawlyard.crawls (
    id bigint NOT NULL,
    name text NOT NULL,
    state text DEFAULT 'running'::text NOT NULL,
    stop_reason text,
    options jsonb NOT NULL,
    roots text[] DEFAULT '{}'::text[] NOT NULL,
    version bigint DEFAULT '0'::bigint NOT NULL,
    revision bigint DEFAULT '0'::bigint NOT NULL,
    reuses bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    schedule_id bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    running_since timestamp with time zone DEFAULT now(),
    run_seconds double precision DEFAULT '0'::double precision NOT NULL,
    queued bigint DEFAULT '0'::bigint NOT NULL,
    fetched bigint DEFAULT '0'::bigint NOT NULL,
    failed bigint DEFAULT '0'::bigint NOT NULL,
    skipped bigint DEFAULT '0'::bigint NOT NULL,
    pending bigint DEFAULT '0'::bigint NOT NULL,
    requests bigint DEFAULT '0'::bigint NOT NULL,
    retries bigint DEFAULT '0'::bigint NOT NULL,
    bytes bigint DEFAULT '0'::bigint NOT NULL,
    cache_hits bigint DEFAULT '0'::bigint NOT NULL,
    cache_misses bigint DEFAULT '0'::bigint NOT NULL,
    bytes_saved bigint DEFAULT '0'::bigint NOT NULL,
    tallies jsonb DEFAULT '{}'::jsonb NOT NULL,
    retry_round bigint DEFAULT 0 NOT NULL,
    login_problem text,
    redirect_roots bigint DEFAULT 0 NOT NULL,
    last_filed_url_id bigint DEFAULT 0 NOT NULL,
    CONSTRAINT crawls_state CHECK ((state = ANY (ARRAY['running'::text, 'paused'::text, 'finished'::text, 'cancelled'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
CREATE TABLE crawlyard.credentials (
    crawl_id bigint NOT NULL,
    options jsonb NOT NULL,
    origins text[] DEFAULT '{}'::text[] NOT NULL
);
CREATE TABLE crawlyard.urls (
    id bigint NOT NULL,
    crawl_id bigint NOT NULL,
    site_id bigint,
    found_on bigint,
    redirect_to_id bigint,
    fetched_at timestamp with time zone,
    size bigint,
    seconds real,
    depth integer NOT NULL,
    attempts integer NOT NULL,
    rate_limits integer NOT NULL,
    faults smallint NOT NULL,
    status smallint,
    link_type smallint NOT NULL,
    seed smallint NOT NULL,
    hops smallint NOT NULL,
    growth smallint NOT NULL,
    sequence integer NOT NULL,
    is_link_check boolean NOT NULL,
    role text NOT NULL,
    state text,
    url text NOT NULL,
    reason text,
    detail text,
    content_type text,
    redirect_to text,
    suspicion text,
    directives text[],
    robots_next_url text,
    redeliveries smallint DEFAULT 0 NOT NULL,
    is_action boolean DEFAULT false NOT NULL,
    traits smallint,
    index_block text,
    validator text,
    certificate_ends timestamp with time zone,
    CONSTRAINT urls_state CHECK ((state = ANY (ARRAY['queued'::text, 'fetched'::text, 'failed'::text, 'skipped'::text])))
);
CREATE FUNCTION crawlyard.crawl_extent(crawl bigint) RETURNS uuid
    LANGUAGE sql STABLE
    RETURN (SELECT (md5((ROW((SELECT jsonb_object_agg(jsonb_each.key, jsonb_each.value) AS jsonb_object_agg FROM jsonb_each(c.options) jsonb_each(key, value) WHERE ((jsonb_each.value <> ALL (ARRAY['null'::jsonb, 'false'::jsonb, '[]'::jsonb])) AND (jsonb_each.key = ANY (ARRAY['scope'::text, 'include'::text, 'exclude'::text, 'sitemaps'::text, 'follow_nofollow'::text, 'ignore_robots'::text, 'list_mode'::text, 'render'::text, 'hash_routes'::text, 'strip_param'::text, 'keep_params'::text, 'user_agent'::text, 'base_url'::text])))), (SELECT sum(hashtextextended(urls.url, (0)::bigint)) AS sum FROM crawlyard.urls WHERE ((urls.crawl_id = c.id) AND (urls.seed > 0) AND (urls.found_on IS NULL) AND ((c.options ->> 'folder'::text) IS NULL))), (EXISTS (SELECT FROM crawlyard.credentials s, LATERAL jsonb_each(s.options) jsonb_each(key, value) WHERE ((s.crawl_id = c.id) AND (jsonb_each.value <> ALL (ARRAY['null'::jsonb, '[]'::jsonb])) AND (jsonb_each.key <> ALL (ARRAY['webhook'::text, 'on_pages_broker'::text, 'proxy'::text])))))))::text))::uuid AS md5 FROM crawlyard.crawls c WHERE (c.id = crawl_extent.crawl));
CREATE FUNCTION crawlyard.url_host(url text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN regexp_replace(split_part(url, '/'::text, 3), '[:][0-9]+$'::text, ''::text);
CREATE FUNCTION crawlyard.page_key(url text, host_a text, host_b text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN ((host_a IS NOT NULL) AND (ARRAY[split_part(url, '/'::text, 3), crawlyard.url_host(url)] && ARRAY[host_a, host_b])) THEN regexp_replace(url, '^[a-z]+://[^/]+'::text, ''::text) ELSE url END;
CREATE TABLE crawlyard.page_links (
    url_id bigint NOT NULL,
    targets bigint[] NOT NULL,
    kinds text NOT NULL,
    anchors text[],
    rels text[],
    fragments text[],
    placements text
);
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN targets SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN anchors SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN rels SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN fragments SET COMPRESSION lz4;
CREATE FUNCTION crawlyard.link_targets(page_id bigint, letters text, host_a text, host_b text) RETURNS SETOF text
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT crawlyard.page_key(( SELECT urls.url
            FROM crawlyard.urls
           WHERE (urls.id = l.target)), link_targets.host_a, link_targets.host_b) AS page_key
    FROM crawlyard.page_links,
     LATERAL UNNEST(page_links.targets, string_to_array(lower(page_links.kinds), NULL::text)) l(target, letter)
   WHERE ((page_links.url_id = link_targets.page_id) AND (page_links.anchors IS NOT NULL) AND (strpos(link_targets.letters, l.letter) > 0));
END;
CREATE FUNCTION crawlyard.some_of(items text[]) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (NULLIF(array_to_string((items)[1:3], ' '::text), ''::text) || CASE WHEN (cardinality(items) > 3) THEN ((' and '::text || (cardinality(items) - 3)) || ' more'::text) ELSE ''::text END);
CREATE TABLE crawlyard.analyses (
    crawl_id bigint NOT NULL,
    kind text NOT NULL,
    revision bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    notes jsonb
);
CREATE TABLE crawlyard.audits (
    crawl_id bigint NOT NULL,
    profile text NOT NULL,
    summary jsonb NOT NULL,
    comparable text[] NOT NULL
);
CREATE TABLE crawlyard.documents (
    url_id bigint NOT NULL,
    word_count integer NOT NULL,
    content_hash bytea NOT NULL,
    text_hash bytea NOT NULL,
    title text,
    description text,
    h1 text,
    language text,
    canonical text,
    charset text,
    main_start integer NOT NULL,
    main_length integer NOT NULL,
    title_count integer NOT NULL,
    description_count integer NOT NULL,
    h1_count integer NOT NULL,
    rendered boolean NOT NULL,
    element_ids text[],
    json_ld jsonb,
    json_ld_error text,
    open_graph jsonb,
    extracted jsonb,
    main_text_hash bytea,
    headers jsonb NOT NULL,
    facts jsonb,
    file_kind text,
    items jsonb,
    heading_ids jsonb
);
ALTER TABLE ONLY crawlyard.documents ALTER COLUMN element_ids SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.documents ALTER COLUMN json_ld SET COMPRESSION lz4;
CREATE TABLE crawlyard.findings (
    crawl_id bigint NOT NULL,
    check_name text NOT NULL,
    url_id bigint NOT NULL,
    severity text NOT NULL,
    detail text,
    linked_from jsonb,
    profile text DEFAULT ''::text NOT NULL,
    "position" bigint NOT NULL,
    reach integer DEFAULT 1 NOT NULL,
    cause text,
    holders bigint[],
    targets text[],
    anchors text[],
    placements text
);
CREATE TABLE crawlyard.sitemap_entries (
    sitemap_id bigint NOT NULL,
    url_id bigint NOT NULL,
    lastmod text,
    alternates jsonb
);
CREATE FUNCTION crawlyard.detailed_diff(old_id bigint, new_id bigint, host_a text DEFAULT NULL::text, host_b text DEFAULT NULL::text) RETURNS TABLE(url text, change text, old text, new text, detail text)
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 WITH RECURSIVE side AS NOT MATERIALIZED (
          SELECT u.crawl_id,
             u.id,
             u.url,
             u.role,
             crawlyard.page_key(u.url, detailed_diff.host_a, detailed_diff.host_b) AS key,
             u.state,
             u.reason,
             u.status,
             u.seed,
             u.is_link_check,
             u.size,
             u.validator,
             crawlyard.page_key(u.redirect_to, detailed_diff.host_a, detailed_diff.host_b) AS redirect_to,
             d.title,
             d.description,
             d.h1,
             crawlyard.page_key(d.canonical, detailed_diff.host_a, detailed_diff.host_b) AS canonical,
             d.text_hash,
             d.word_count,
             d.content_hash,
             d.extracted,
             ((u.state = 'fetched'::text) AND (u.status < 300)) AS ok,
             ((u.state = 'fetched'::text) OR ((u.state = 'failed'::text) AND (u.reason = 'http_error'::text) AND (u.status <> ALL (ARRAY[408, 429, 503])))) AS is_answered,
             ((u.state = 'fetched'::text) AND (u.status = 200) AND ('noindex'::text <> ALL (COALESCE(u.directives, '{}'::text[]))) AND (u.index_block IS NULL) AND (crawlyard.page_key(COALESCE(d.canonical, u.url), detailed_diff.host_a, detailed_diff.host_b) = crawlyard.page_key(u.url, detailed_diff.host_a, detailed_diff.host_b))) AS indexable
            FROM (crawlyard.urls u
              LEFT JOIN crawlyard.documents d ON ((d.url_id = u.id)))
           WHERE (u.state IS NOT NULL)
         ), a AS MATERIALIZED (
          SELECT side.crawl_id,
             side.id,
             side.url,
             side.role,
             side.key,
             side.state,
             side.reason,
             side.status,
             side.seed,
             side.is_link_check,
             side.size,
             side.validator,
             side.redirect_to,
             side.title,
             side.description,
             side.h1,
             side.canonical,
             side.text_hash,
             side.word_count,
             side.content_hash,
             side.extracted,
             side.ok,
             side.is_answered,
             side.indexable
            FROM side
           WHERE (side.crawl_id = detailed_diff.old_id)
         ), b AS MATERIALIZED (
          SELECT side.crawl_id,
             side.id,
             side.url,
             side.role,
             side.key,
             side.state,
             side.reason,
             side.status,
             side.seed,
             side.is_link_check,
             side.size,
             side.validator,
             side.redirect_to,
             side.title,
             side.description,
             side.h1,
             side.canonical,
             side.text_hash,
             side.word_count,
             side.content_hash,
             side.extracted,
             side.ok,
             side.is_answered,
             side.indexable
            FROM side
           WHERE (side.crawl_id = detailed_diff.new_id)
         ), only_a AS MATERIALIZED (
          SELECT s.crawl_id,
             s.id,
             s.url,
             s.role,
             s.key,
             s.state,
             s.reason,
             s.status,
             s.seed,
             s.is_link_check,
             s.size,
             s.validator,
             s.redirect_to,
             s.title,
             s.description,
             s.h1,
             s.canonical,
             s.text_hash,
             s.word_count,
             s.content_hash,
             s.extracted,
             s.ok,
             s.is_answered,
             s.indexable,
             other.state AS other_state,
             other.reason AS other_reason,
             other.is_answered AS other_answered
            FROM (a s
              LEFT JOIN b other USING (key, role))
           WHERE (s.is_answered AND (other.state IS DISTINCT FROM 'fetched'::text) AND (NOT s.is_link_check))
         ), unseen_a(id) AS (
          SELECT only_a.id
            FROM only_a
           WHERE ((only_a.other_state IS NOT NULL) OR (only_a.role = 'sitemap'::text) OR (only_a.seed > 0) OR (EXISTS ( SELECT
                    FROM crawlyard.crawls
                   WHERE ((crawls.id = detailed_diff.new_id) AND ((crawls.state <> 'finished'::text) OR (crawls.stop_reason IS NOT NULL))))))
         UNION
          SELECT s.id
            FROM (a s
              JOIN b other USING (key, role))
           WHERE (s.ok AND (other.status = ANY (ARRAY[401, 403])))
         UNION
          SELECT next.next
            FROM (unseen_a
              JOIN crawlyard.urls u USING (id)),
             LATERAL unnest(((( SELECT page_links.targets
                    FROM crawlyard.page_links
                   WHERE (page_links.url_id = u.id)) || u.redirect_to_id) || ARRAY( SELECT sitemap_entries.url_id
                    FROM crawlyard.sitemap_entries
                   WHERE (sitemap_entries.sitemap_id = u.id)))) next(next)
           WHERE (next.next IN ( SELECT only_a.id
                    FROM only_a))
         ), only_b AS MATERIALIZED (
          SELECT s.crawl_id,
             s.id,
             s.url,
             s.role,
             s.key,
             s.state,
             s.reason,
             s.status,
             s.seed,
             s.is_link_check,
             s.size,
             s.validator,
             s.redirect_to,
             s.title,
             s.description,
             s.h1,
             s.canonical,
             s.text_hash,
             s.word_count,
             s.content_hash,
             s.extracted,
             s.ok,
             s.is_answered,
             s.indexable,
             other.state AS other_state,
             other.reason AS other_reason,
             other.is_answered AS other_answered
            FROM (b s
              LEFT JOIN a other USING (key, role))
           WHERE (s.is_answered AND (other.state IS DISTINCT FROM 'fetched'::text) AND (NOT s.is_link_check))
         ), unseen_b(id) AS (
          SELECT only_b.id
            FROM only_b
           WHERE ((only_b.other_state IS NOT NULL) OR ((only_b.role = 'sitemap'::text) AND (NOT (EXISTS ( SELECT
                    FROM a
                   WHERE (a.role = 'sitemap'::text))))) OR (EXISTS ( SELECT
                    FROM crawlyard.crawls
                   WHERE ((crawls.id = detailed_diff.old_id) AND ((crawls.state <> 'finished'::text) OR (crawls.stop_reason IS NOT NULL))))))
         UNION
          SELECT s.id
            FROM (b s
              JOIN a other USING (key, role))
           WHERE (s.ok AND (other.status = ANY (ARRAY[401, 403])))
         UNION
          SELECT next.next
            FROM (unseen_b
              JOIN crawlyard.urls u USING (id)),
             LATERAL unnest(((( SELECT page_links.targets
                    FROM crawlyard.page_links
                   WHERE (page_links.url_id = u.id)) || u.redirect_to_id) || ARRAY( SELECT sitemap_entries.url_id
                    FROM crawlyard.sitemap_entries
                   WHERE (sitemap_entries.sitemap_id = u.id)))) next(next)
           WHERE (next.next IN ( SELECT only_b.id
                    FROM only_b))
         ), unknown AS MATERIALIZED (
          SELECT only_a.id
            FROM (only_a
              JOIN unseen_a USING (id))
           WHERE (only_a.other_answered IS NOT TRUE)
         UNION
          SELECT only_b.id
            FROM (only_b
              JOIN unseen_b USING (id))
           WHERE (only_b.other_answered IS NOT TRUE)
         ), worse AS MATERIALIZED (
          SELECT a.id
            FROM (a
              JOIN b USING (key, role))
           WHERE ((b.state <> 'fetched'::text) OR (a.ok AND (NOT b.ok)) OR (a.indexable AND (NOT b.indexable)) OR (b.status >= 400))
         UNION
          SELECT unknown.id
            FROM unknown
         ), comparable AS MATERIALIZED (
          SELECT DISTINCT findings.check_name
            FROM crawlyard.findings
           WHERE ((findings.crawl_id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id])) AND (findings.profile = ''::text) AND (( SELECT count(*) AS count
                    FROM crawlyard.analyses
                   WHERE ((analyses.crawl_id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id])) AND (analyses.kind = 'audit'::text))) = 2) AND (NOT (EXISTS ( SELECT
                    FROM crawlyard.audits
                   WHERE ((audits.crawl_id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id])) AND (audits.profile = ''::text) AND (findings.check_name <> ALL (audits.comparable)))))))
         ), finding AS MATERIALIZED (
          SELECT f.crawl_id,
             f.check_name,
             f.severity,
             f.url_id,
             f.detail,
             f.holders,
             f.targets,
             f.cause,
             f.reach,
             u.url,
             u.redirect_to_id,
             crawlyard.page_key(u.url, detailed_diff.host_a, detailed_diff.host_b) AS key
            FROM ((crawlyard.findings f
              JOIN comparable USING (check_name))
              JOIN crawlyard.urls u ON ((u.id = f.url_id)))
           WHERE ((f.crawl_id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id])) AND (f.profile = ''::text))
         ), unknown_url AS MATERIALIZED (
          SELECT urls.url
            FROM (unknown
              JOIN crawlyard.urls USING (id))
         ), lost_url AS MATERIALIZED (
          SELECT a.url
            FROM (a
              JOIN b USING (key, role))
           WHERE ((a.ok AND (NOT b.ok)) OR (a.indexable AND (NOT b.indexable)))
         ), unfinished(id) AS (
          SELECT side.id
            FROM side
           WHERE ((side.crawl_id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id])) AND ((side.state = 'queued'::text) OR (side.reason = ANY (ARRAY['cancelled'::text, 'max_pages'::text, 'max_pages_per_domain'::text, 'max_time'::text]))))
         UNION
          SELECT u.id
            FROM (unfinished
              JOIN crawlyard.urls u ON ((u.redirect_to_id = unfinished.id)))
           WHERE (u.crawl_id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id]))
         ), doubtful AS MATERIALIZED (
          SELECT finding.crawl_id,
             finding.check_name,
             finding.url_id
            FROM finding,
             LATERAL UNNEST(finding.holders, finding.targets) l(holder, target)
           WHERE (l.holder = finding.url_id)
           GROUP BY finding.crawl_id, finding.check_name, finding.url_id
          HAVING bool_and(((split_part(l.target, '#'::text, 1) IN ( SELECT unknown_url.url
                    FROM unknown_url)) OR ((finding.crawl_id = detailed_diff.old_id) AND (split_part(l.target, '#'::text, 1) IN ( SELECT lost_url.url
                    FROM lost_url)))))
         UNION
          SELECT finding.crawl_id,
             finding.check_name,
             finding.url_id
            FROM finding
           WHERE ((finding.redirect_to_id IN ( SELECT unknown.id
                    FROM unknown)) OR (finding.redirect_to_id IN ( SELECT unfinished.id
                    FROM unfinished)))
         UNION
          SELECT grouped.crawl_id,
             grouped.check_name,
             grouped.url_id
            FROM ( SELECT finding.crawl_id,
                     finding.check_name,
                     finding.severity,
                     finding.url_id,
                     finding.detail,
                     finding.holders,
                     finding.targets,
                     finding.cause,
                     finding.reach,
                     finding.url,
                     finding.redirect_to_id,
                     finding.key,
                     count(*) FILTER (WHERE (NOT (finding.url_id IN ( SELECT unknown.id
                            FROM unknown)))) OVER (PARTITION BY finding.crawl_id, finding.check_name, finding.cause) AS seen
                    FROM finding
                   WHERE ((finding.holders IS NULL) AND (finding.reach > 1) AND (finding.cause IS NOT NULL))) grouped
           WHERE ((grouped.seen = 1) AND (grouped.seen < grouped.reach))
         ), instance AS MATERIALIZED (
          SELECT f.crawl_id,
             f.check_name,
             f.key,
             f.url,
             l.holder,
             s.url AS source,
             l.target,
             crawlyard.page_key(s.url, detailed_diff.host_a, detailed_diff.host_b) AS source_key,
                 CASE
                     WHEN (l.target ~ '^https?://'::text) THEN crawlyard.page_key(l.target, detailed_diff.host_a, detailed_diff.host_b)
                     ELSE l.target
                 END AS target_key
            FROM finding f,
             (LATERAL UNNEST(f.holders, f.targets) l(holder, target)
              JOIN crawlyard.urls s ON ((s.id = l.holder)))
           WHERE (f.severity <> 'notice'::text)
         ), pair AS MATERIALIZED (
          SELECT b.url,
             a.id AS old_page,
             b.id AS new_page,
             a.extracted AS old_fields,
             b.extracted AS new_fields
            FROM (a
              JOIN b USING (key, role))
           WHERE ((a.content_hash <> b.content_hash) OR (a.extracted <> b.extracted))
         )
  SELECT only_a.url,
         CASE
             WHEN (only_a.id IN ( SELECT unknown.id
                FROM unknown)) THEN 'not_checked'::text
             ELSE 'gone'::text
         END AS "case",
     (only_a.status)::text AS status,
     COALESCE(only_a.other_reason, only_a.other_state) AS "coalesce",
     NULL::text
    FROM only_a
   WHERE ((only_a.role = 'page'::text) AND (only_a.other_answered IS NOT TRUE) AND (((only_a.other_reason = 'robots'::text) AND only_a.indexable) IS NOT TRUE))
 UNION ALL
  SELECT only_a.url,
     'indexable'::text,
     'true'::text,
     'false'::text,
     NULL::text
    FROM only_a
   WHERE ((only_a.role = 'page'::text) AND (only_a.other_reason = 'robots'::text) AND only_a.indexable)
 UNION ALL
  SELECT only_b.url,
         CASE
             WHEN (only_b.id IN ( SELECT unknown.id
                FROM unknown)) THEN 'not_checked'::text
             ELSE 'added'::text
         END AS "case",
     COALESCE(only_b.other_reason, only_b.other_state) AS "coalesce",
     (only_b.status)::text AS status,
     NULL::text
    FROM only_b
   WHERE ((only_b.role = 'page'::text) AND (only_b.other_answered IS NOT TRUE))
 UNION ALL
  SELECT b.url,
     field.name,
     field.old,
     field.new,
     NULL::text
    FROM (a
      JOIN b USING (key, role)),
     LATERAL ( VALUES ('status'::text,(a.status)::text,(b.status)::text,(a.status <> b.status)), ('redirect'::text,a.redirect_to,b.redirect_to,(a.redirect_to IS DISTINCT FROM b.redirect_to)), ('title'::text,a.title,b.title,(a.title IS DISTINCT FROM b.title)), ('description'::text,a.description,b.description,(a.description IS DISTINCT FROM b.description)), ('h1'::text,a.h1,b.h1,(a.h1 IS DISTINCT FROM b.h1)), ('canonical'::text,a.canonical,b.canonical,(a.canonical IS DISTINCT FROM b.canonical)), ('indexable'::text,(a.indexable)::text,(b.indexable)::text,(a.indexable <> b.indexable)), ('text'::text,(a.word_count || ' words'::text),(b.word_count || ' words'::text),(a.text_hash IS DISTINCT FROM b.text_hash))) field(name, old, new, differs)
   WHERE ((a.role = 'page'::text) AND a.is_answered AND b.is_answered AND (NOT a.is_link_check) AND (NOT b.is_link_check) AND field.differs AND ((field.name = 'status'::text) OR (a.status = b.status)))
 UNION ALL
  SELECT b.url,
     'file'::text,
     concat_ws(', '::text, (a.size || ' bytes'::text), NULLIF(a.validator, ''::text)) AS concat_ws,
     concat_ws(', '::text, (b.size || ' bytes'::text), NULLIF(b.validator, ''::text)) AS concat_ws,
     NULL::text
    FROM (a
      JOIN b USING (key, role))
   WHERE ((a.role = 'page'::text) AND a.ok AND b.ok AND (a.validator IS NOT NULL) AND (b.validator IS NOT NULL) AND ((a.size <> b.size) OR ((detailed_diff.host_a IS NULL) AND (a.validator <> b.validator))))
 UNION ALL
  SELECT pair.url,
     'extracted'::text,
     (pair.old_fields ->> name.name),
     (pair.new_fields ->> name.name),
     name.name
    FROM pair,
     LATERAL jsonb_object_keys(pair.new_fields) name(name)
   WHERE ((pair.old_fields -> name.name) <> (pair.new_fields -> name.name))
 UNION ALL
  SELECT pair.url,
     kind.name,
     crawlyard.some_of(differing.dropped) AS some_of,
     crawlyard.some_of(differing.gained) AS some_of,
     NULL::text
    FROM pair,
     ( VALUES ('links'::text,'amfr'::text), ('images'::text,'iv'::text)) kind(name, letters),
     LATERAL ( SELECT array_agg(target ORDER BY target) FILTER (WHERE (n.target IS NULL)) AS array_agg,
             array_agg(target ORDER BY target) FILTER (WHERE (o.target IS NULL)) AS array_agg
            FROM (( SELECT DISTINCT crawlyard.link_targets(pair.old_page, kind.letters, detailed_diff.host_a, detailed_diff.host_b) AS link_targets) o(target)
              FULL JOIN ( SELECT DISTINCT crawlyard.link_targets(pair.new_page, kind.letters, detailed_diff.host_a, detailed_diff.host_b) AS link_targets) n(target) USING (target))) differing(dropped, gained)
   WHERE (((differing.dropped IS NOT NULL) OR (differing.gained IS NOT NULL)) AND (NOT (EXISTS ( SELECT
            FROM crawlyard.crawls
           WHERE ((crawls.id = ANY (ARRAY[detailed_diff.old_id, detailed_diff.new_id])) AND ((crawls.options ->> 'no_links'::text))::boolean)))))
 UNION ALL
  SELECT f.url,
     'finding_new'::text,
     NULL::text,
     f.check_name,
     f.detail
    FROM finding f
   WHERE ((f.crawl_id = detailed_diff.new_id) AND (NOT (EXISTS ( SELECT
            FROM finding
           WHERE ((finding.crawl_id = detailed_diff.old_id) AND ((finding.check_name = f.check_name) AND (finding.key = f.key)))))) AND (NOT (EXISTS ( SELECT
            FROM unknown
           WHERE (unknown.id = f.url_id)))) AND (NOT (EXISTS ( SELECT
            FROM doubtful d
           WHERE ((d.check_name = f.check_name) AND (d.url_id = f.url_id))))) AND (NOT (EXISTS ( SELECT
            FROM a
           WHERE ((a.key = f.key) AND (a.state = ANY (ARRAY['queued'::text, 'skipped'::text])) AND (a.reason <> 'robots'::text))))) AND ((f.holders IS NULL) OR (EXISTS ( SELECT
            FROM unnest(f.holders) holder(holder)
           WHERE (NOT (holder.holder IN ( SELECT unknown.id
                    FROM unknown)))))))
 UNION ALL
  SELECT i.url,
     'finding_new'::text,
     NULL::text,
     i.check_name,
     (('now also '::text || min(
         CASE
             WHEN (i.source = i.url) THEN i.target
             ELSE ('linked from '::text || i.source)
         END)) ||
         CASE
             WHEN (count(*) > 1) THEN ((' and '::text || (count(*) - 1)) || ' more'::text)
             ELSE ''::text
         END)
    FROM instance i
   WHERE ((i.crawl_id = detailed_diff.new_id) AND (NOT (EXISTS ( SELECT
            FROM unknown
           WHERE (unknown.id = i.holder)))) AND (NOT (EXISTS ( SELECT
            FROM unknown_url
           WHERE (unknown_url.url = split_part(i.target, '#'::text, 1))))) AND (EXISTS ( SELECT
            FROM finding
           WHERE ((finding.crawl_id = detailed_diff.old_id) AND ((finding.check_name = i.check_name) AND (finding.key = i.key))))) AND (NOT (EXISTS ( SELECT
            FROM instance
           WHERE ((instance.crawl_id = detailed_diff.old_id) AND ((instance.check_name = i.check_name) AND (instance.key = i.key) AND (instance.source_key = i.source_key) AND (instance.target_key = i.target_key)))))) AND (EXISTS ( SELECT
            FROM crawlyard.audits
           WHERE ((audits.crawl_id = detailed_diff.old_id) AND (audits.profile = ''::text)))))
   GROUP BY i.url, i.check_name
 UNION ALL
  SELECT f.url,
     'finding_fixed'::text,
     f.check_name,
     NULL::text,
     f.detail
    FROM finding f
   WHERE ((f.crawl_id = detailed_diff.old_id) AND (NOT (EXISTS ( SELECT
            FROM finding
           WHERE ((finding.crawl_id = detailed_diff.new_id) AND ((finding.check_name = f.check_name) AND (finding.key = f.key)))))) AND (NOT (EXISTS ( SELECT
            FROM worse
           WHERE (worse.id = f.url_id)))) AND (NOT (EXISTS ( SELECT
            FROM doubtful d
           WHERE ((d.check_name = f.check_name) AND (d.url_id = f.url_id))))) AND ((EXISTS ( SELECT
            FROM b
           WHERE ((b.key = f.key) AND (b.state = 'fetched'::text)))) OR ((f.url_id <> ALL (f.holders)) AND (NOT (EXISTS ( SELECT
            FROM unnest(f.holders) holder(holder)
           WHERE (holder.holder IN ( SELECT worse.id
                    FROM worse))))))));
END;
CREATE FUNCTION crawlyard.diff(old_id bigint, new_id bigint, host_a text DEFAULT NULL::text, host_b text DEFAULT NULL::text) RETURNS TABLE(url text, change text, old text, new text)
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT detailed_diff.url,
     detailed_diff.change,
     detailed_diff.old,
     detailed_diff.new
    FROM crawlyard.detailed_diff(diff.old_id, diff.new_id, diff.host_a, diff.host_b) detailed_diff(url, change, old, new, detail);
END;
CREATE FUNCTION crawlyard.link_kind(letter text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE lower((letter COLLATE "C")) WHEN 'a'::text THEN 'a'::text WHEN 'm'::text THEN 'area'::text WHEN 'f'::text THEN 'frame'::text WHEN 'r'::text THEN 'refresh'::text WHEN 'c'::text THEN 'canonical'::text WHEN 'l'::text THEN 'alternate'::text WHEN 'h'::text THEN 'hreflang'::text WHEN 'p'::text THEN 'pagination'::text WHEN 'i'::text THEN 'image'::text WHEN 'j'::text THEN 'script'::text WHEN 's'::text THEN 'style'::text WHEN 'v'::text THEN 'media'::text ELSE NULL::text END;
CREATE FUNCTION crawlyard.link_placement(letter text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE letter WHEN 'n'::text THEN 'navigation'::text WHEN 'h'::text THEN 'header'::text WHEN 'f'::text THEN 'footer'::text WHEN 'c'::text THEN 'content'::text ELSE NULL::text END;
CREATE TABLE crawlyard.texts (
    hash bytea NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY crawlyard.texts ALTER COLUMN text SET COMPRESSION lz4;
CREATE FUNCTION crawlyard.main_hash(page bigint) RETURNS text
    LANGUAGE sql STABLE
    RETURN (SELECT COALESCE(encode(documents.main_text_hash, 'hex'::text), (SELECT md5(substr(texts.text, (documents.main_start + 1), documents.main_length)) AS md5 FROM crawlyard.texts WHERE (texts.hash = documents.text_hash))) AS "coalesce" FROM crawlyard.documents WHERE (documents.url_id = main_hash.page));
CREATE TABLE crawlyard.ranks (
    url_id bigint NOT NULL,
    rank double precision,
    own_domain_share double precision,
    inlinks integer NOT NULL,
    sources bigint[] NOT NULL
);
CREATE VIEW crawlyard.pages AS
 SELECT u.crawl_id,
    u.id,
    u.url,
    crawlyard.url_host(u.url) AS host,
    ((u.state = 'fetched'::text) AND ((u.status >= 200) AND (u.status <= 299))) AS ok,
    u.depth,
    u.state,
        CASE
            WHEN (u.state <> 'queued'::text) THEN u.reason
            ELSE NULL::text
        END AS reason,
        CASE
            WHEN (u.state <> 'queued'::text) THEN u.detail
            ELSE NULL::text
        END AS detail,
    u.status,
    u.content_type,
    u.fetched_at AS "timestamp",
    u.attempts,
    u.redirect_to,
    d.title,
    d.description,
    d.h1,
    d.language,
    d.canonical,
    COALESCE(u.directives, '{}'::text[]) AS robots,
    ((u.state = 'fetched'::text) AND (u.status = 200) AND ('noindex'::text <> ALL (COALESCE(u.directives, '{}'::text[]))) AND (u.index_block IS NULL) AND (COALESCE(d.canonical, u.url) = u.url)) AS indexable,
    (EXISTS ( SELECT
           FROM crawlyard.sitemap_entries e
          WHERE (e.url_id = u.id))) AS in_sitemap,
    d.word_count,
    d.charset,
    u.size,
    u.seconds AS response_seconds,
    encode(d.content_hash, 'hex'::text) AS content_hash,
    r.rank,
    r.inlinks,
    r.own_domain_share,
    d.rendered,
    d.json_ld,
    d.open_graph,
    d.extracted,
    t.text,
    m.text AS main_text
   FROM ((((crawlyard.urls u
     LEFT JOIN crawlyard.documents d ON ((d.url_id = u.id)))
     LEFT JOIN crawlyard.texts t ON ((t.hash = d.text_hash)))
     LEFT JOIN crawlyard.texts m ON ((m.hash = d.main_text_hash)))
     LEFT JOIN crawlyard.ranks r ON ((r.url_id = u.id)))
  WHERE ((u.role = 'page'::text) AND (u.state IS NOT NULL) AND (NOT u.is_link_check));
CREATE FUNCTION crawlyard.page_copy(page bigint) RETURNS jsonb
    LANGUAGE sql STABLE
    RETURN (SELECT (to_jsonb(p.*) || jsonb_build_object('items', (SELECT documents.items FROM crawlyard.documents WHERE (documents.url_id = page_copy.page)))) FROM crawlyard.pages p WHERE (p.id = page_copy.page));
CREATE FUNCTION crawlyard.update_corpus(crawl_number bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'crawlyard', 'public'
    AS $$
    DECLARE crawl crawls; corpus int8; its_extent uuid; good_pages int8;
    BEGIN
        SELECT * INTO crawl FROM crawls WHERE id = crawl_number AND finished_at IS NOT NULL;
        IF NOT FOUND THEN RETURN; END IF;
        -- This locks the row, so a series' cursors are committed in their order.
        INSERT INTO corpora (name) VALUES (crawl.name) ON CONFLICT (name) DO UPDATE SET name = excluded.name
        RETURNING id INTO corpus;
        IF EXISTS (SELECT FROM analyses WHERE crawl_id = crawl.id AND kind = 'corpus' AND revision = crawl.revision)
        THEN RETURN; END IF;
        its_extent := crawl_extent(crawl.id);
        INSERT INTO analyses (crawl_id, kind, revision) VALUES (crawl.id, 'corpus', crawl.revision)
        ON CONFLICT (crawl_id, kind) DO UPDATE SET revision = excluded.revision, at = now();
        good_pages := (SELECT count(*) FROM (SELECT FROM urls u WHERE u.crawl_id = crawl.id AND u.role = 'page' AND NOT u.is_link_check AND u.state = 'fetched'
              AND u.status BETWEEN 200 AND 299 AND u.size IS DISTINCT FROM 0 LIMIT 6) first);
        IF good_pages BETWEEN 1 AND 5 AND crawl.skipped = 0
           AND (SELECT count(*) FROM (SELECT FROM corpus_pages c WHERE c.corpus_id = corpus AND c.gone_because IS NULL AND c.extent = its_extent AND c.as_of < crawl.created_at
    AND NOT EXISTS (SELECT FROM urls u WHERE url_key(u.crawl_id, u.role, u.url) = url_key(crawl.id, 'page', c.url)
                    AND u.state IS NOT NULL AND NOT u.is_link_check) LIMIT 11) first) > 10
        THEN RETURN; END IF;
        
    INSERT INTO corpus_pages AS old (key, corpus_id, page_id, cursor, added_cursor, first_seen, last_changed,
                                     last_confirmed, as_of, extent, fields_hash, text_hash, url)
    SELECT key, corpus, id, next, next, fetched_at, fetched_at, fetched_at, greatest(fetched_at, crawl.created_at),
           its_extent, fields_hash, text_hash, url
    FROM (SELECT url_key(corpus, 'page', u.url) AS key, u.id, u.url, u.fetched_at, d.text_hash,
                 nextval('corpus_cursors') AS next,
                 md5(ROW(d.title, d.description, d.canonical, d.main_text_hash, d.extracted, d.items,
                         'noindex' = ANY(coalesce(u.directives, '{}')),
                         CASE WHEN d.url_id IS NULL THEN u.size END)::text)::uuid AS fields_hash
          FROM urls u LEFT JOIN documents d ON d.url_id = u.id
          WHERE u.crawl_id = crawl.id AND u.role = 'page' AND NOT u.is_link_check AND u.state = 'fetched'
              AND u.status BETWEEN 200 AND 299 AND u.size IS DISTINCT FROM 0 ORDER BY u.id) good
    ON CONFLICT (key) DO UPDATE SET
        (cursor, last_changed) = (
            SELECT CASE WHEN has_changed THEN excluded.cursor ELSE old.cursor END,
                   CASE WHEN has_changed THEN excluded.last_changed ELSE old.last_changed END
            FROM (SELECT CASE WHEN old.gone_because IS NOT NULL OR old.fields_hash <> excluded.fields_hash THEN true
                              WHEN old.text_hash IS NOT DISTINCT FROM excluded.text_hash THEN false
                              ELSE coalesce(old.kept_copy ->> 'main_hash', main_hash(old.page_id))
                                   IS DISTINCT FROM main_hash(excluded.page_id) END OFFSET 0) once(has_changed)),
        added_cursor = CASE WHEN old.gone_because IS NULL THEN old.added_cursor ELSE excluded.cursor END,
        page_id = excluded.page_id, last_confirmed = excluded.last_confirmed, as_of = excluded.as_of,
        extent = excluded.extent, fields_hash = excluded.fields_hash, text_hash = excluded.text_hash,
        gone_because = NULL, kept_copy = NULL
    WHERE excluded.as_of >= old.as_of;
        
    UPDATE corpus_pages c SET page_id = NULL, kept_copy = NULL, cursor = nextval('corpus_cursors'), as_of = greatest(u.fetched_at, crawl.created_at), last_changed = u.fetched_at,
        gone_because = CASE WHEN u.redirect_to IS NULL THEN u.status::text ELSE 'redirect' END
    FROM urls u
    WHERE u.crawl_id = crawl.id AND u.role = 'page' AND NOT u.is_link_check AND u.state = 'fetched'
      AND (u.status IN (404, 410) OR u.redirect_to <> u.url) AND c.key = url_key(corpus, 'page', u.url)
      AND c.gone_because IS NULL AND greatest(u.fetched_at, crawl.created_at) >= c.as_of;
        IF EXISTS (SELECT FROM corpus_pages WHERE corpus_id = corpus AND as_of < crawl.created_at) THEN
            IF crawl.state = 'finished' AND crawl.stop_reason IS NULL AND good_pages > 0 AND NOT EXISTS (
    SELECT FROM urls u WHERE u.crawl_id = crawl.id AND NOT u.is_link_check AND u.state IS NOT NULL AND CASE
        WHEN u.role = 'sitemap' THEN u.state = 'failed' OR u.link_type <> 3 AND (u.status >= 400 OR u.detail IS NOT NULL)
        WHEN u.role = 'robots' OR u.state = 'fetched' AND (u.status < 300 AND u.size IS DISTINCT FROM 0 OR u.redirect_to <> u.url)
            THEN false
        WHEN u.state <> 'fetched' AND coalesce(u.reason, '') NOT IN (
            'robots', 'excluded', 'nofollow', 'unsafe', 'url_too_long', 'outside_folder', 'too_large', 'damaged_file',
            'locked_file', 'file_too_long') THEN true
        ELSE u.seed = 2 OR EXISTS (
            SELECT FROM corpus_pages WHERE key = url_key(corpus, 'page', u.url) AND gone_because IS NULL
            AND text_hash IS NOT NULL) END) THEN
                UPDATE corpus_pages c SET page_id = NULL, kept_copy = NULL, cursor = nextval('corpus_cursors'), as_of = crawl.created_at, last_changed = crawl.finished_at, gone_because = 'unlinked'
                WHERE c.corpus_id = corpus AND c.gone_because IS NULL AND c.extent = its_extent AND c.as_of < crawl.created_at
    AND NOT EXISTS (SELECT FROM urls u WHERE url_key(u.crawl_id, u.role, u.url) = url_key(crawl.id, 'page', c.url)
                    AND u.state IS NOT NULL AND NOT u.is_link_check);
            END IF;
        END IF;
    END $$;
CREATE FUNCTION crawlyard.url_key(crawl_id bigint, role text, url text) RETURNS bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN substr(sha256((int8send(crawl_id) || decode((role || replace(url, '\'::text, '\\'::text)), 'escape'::text))), 1, 16);
CREATE TABLE crawlyard.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE VIEW crawlyard.all_links AS
 SELECT s.crawl_id,
    s.id AS source_id,
    l."position",
    s.url AS source_url,
    l.target_id,
    t.url AS target_url,
    t.status AS target_status,
    crawlyard.link_kind(l.letter) AS kind,
    l.anchor,
    l.rel,
    l.fragment,
    (ascii(l.letter) < 97) AS nofollow,
    (((t.state IS NOT NULL) AND (NOT t.is_link_check)) OR (crawlyard.url_host(t.url) = crawlyard.url_host(s.url))) AS internal,
    crawlyard.link_placement(l.placement) AS placement
   FROM (((crawlyard.urls s
     JOIN crawlyard.page_links p ON (((p.url_id = s.id) AND (p.anchors IS NOT NULL))))
     CROSS JOIN LATERAL UNNEST(p.targets, string_to_array(p.kinds, NULL::text), p.anchors, p.rels, p.fragments, string_to_array(p.placements, NULL::text)) WITH ORDINALITY l(target_id, letter, anchor, rel, fragment, placement, "position"))
     LEFT JOIN crawlyard.urls t ON ((t.id = l.target_id)));
CREATE VIEW crawlyard.audit AS
 SELECT f.crawl_id,
    f.severity,
    f.check_name,
    f.url_id AS page_id,
    u.url,
    f.detail,
    f.linked_from,
    f.reach,
    f.cause
   FROM (crawlyard.findings f
     LEFT JOIN crawlyard.urls u ON ((u.id = f.url_id)))
  WHERE (f.profile = ''::text);
CREATE VIEW crawlyard.audit_links AS
 SELECT f.crawl_id,
    f.severity,
    f.check_name,
    f.url_id AS page_id,
    s.url AS source_url,
    l.target,
    l.anchor,
    crawlyard.link_placement(l.placement) AS placement
   FROM ((crawlyard.findings f
     CROSS JOIN LATERAL UNNEST(f.holders, f.targets, f.anchors, string_to_array(f.placements, NULL::text)) l(holder, target, anchor, placement))
     JOIN crawlyard.urls s ON ((s.id = l.holder)))
  WHERE (f.profile = ''::text);
CREATE TABLE crawlyard.bodies (
    hash bytea NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE ONLY crawlyard.bodies ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE VIEW crawlyard.changes AS
 SELECT a.id AS old_crawl_id,
    b.id AS new_crawl_id,
    d.url,
    d.change,
    d.old,
    d.new
   FROM crawlyard.crawls a,
    crawlyard.crawls b,
    LATERAL crawlyard.diff(a.id, b.id) d(url, change, old, new)
  WHERE (a.id <> b.id);
CREATE VIEW crawlyard.checked_urls AS
 SELECT urls.crawl_id,
    urls.id,
    urls.url,
        CASE
            WHEN (urls.link_type < 2) THEN 'external'::text
            ELSE 'asset'::text
        END AS kind,
    urls.status,
    urls.reason,
    urls.detail,
    urls.redirect_to,
        CASE
            WHEN (urls.state = 'queued'::text) THEN 'queued'::text
            WHEN ((urls.reason = ANY (ARRAY['proxy'::text, 'logged_out'::text])) OR (urls.detail ~~ 'robots.txt: the proxy %'::text)) THEN 'not_checked'::text
            WHEN ((urls.status = ANY (ARRAY[401, 403, 405, 406, 407, 418, 429, 451, 503, 999])) OR (urls.reason = 'robots'::text)) THEN 'blocked'::text
            WHEN ((urls.reason = 'robots_unreachable'::text) AND (urls.detail ~ 'status (429|503)'::text)) THEN 'blocked'::text
            WHEN ((urls.state = 'fetched'::text) AND (urls.status < 400)) THEN 'ok'::text
            WHEN (((urls.state = 'skipped'::text) AND (urls.reason <> ALL (ARRAY['robots_unreachable'::text, 'domain_down'::text, 'trap'::text]))) OR (urls.reason = 'private_address'::text)) THEN 'not_checked'::text
            ELSE 'broken'::text
        END AS verdict
   FROM crawlyard.urls
  WHERE urls.is_link_check;
CREATE TABLE crawlyard.chores (
    id bigint NOT NULL,
    crawl_id bigint NOT NULL,
    kind text NOT NULL,
    page_ids bigint[],
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE crawlyard.chores ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.chores_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE crawlyard.corpora (
    id bigint NOT NULL,
    name text NOT NULL
);
ALTER TABLE crawlyard.corpora ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.corpora_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE crawlyard.corpus_cursors
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE crawlyard.corpus_pages (
    key bytea NOT NULL,
    corpus_id bigint NOT NULL,
    page_id bigint,
    cursor bigint NOT NULL,
    added_cursor bigint NOT NULL,
    first_seen timestamp with time zone NOT NULL,
    last_changed timestamp with time zone NOT NULL,
    last_confirmed timestamp with time zone NOT NULL,
    as_of timestamp with time zone NOT NULL,
    extent uuid NOT NULL,
    fields_hash uuid NOT NULL,
    text_hash bytea,
    url text NOT NULL,
    gone_because text,
    kept_copy jsonb
);
CREATE TABLE crawlyard.crawl_stats (
    crawl_id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    queued bigint DEFAULT '0'::bigint NOT NULL,
    fetched bigint DEFAULT '0'::bigint NOT NULL,
    failed bigint DEFAULT '0'::bigint NOT NULL,
    requests bigint DEFAULT '0'::bigint NOT NULL,
    retries bigint DEFAULT '0'::bigint NOT NULL,
    bytes bigint DEFAULT '0'::bigint NOT NULL,
    response_seconds double precision DEFAULT '0'::double precision NOT NULL,
    status_2xx bigint DEFAULT '0'::bigint NOT NULL,
    status_3xx bigint DEFAULT '0'::bigint NOT NULL,
    status_4xx bigint DEFAULT '0'::bigint NOT NULL,
    status_5xx bigint DEFAULT '0'::bigint NOT NULL
);
ALTER TABLE crawlyard.crawls ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.crawls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW crawlyard.current_pages AS
 SELECT s.name,
    p.crawl_id,
    p.id,
    p.url,
    p.host,
    p.ok,
    p.depth,
    p.state,
    p.reason,
    p.detail,
    p.status,
    p.content_type,
    p."timestamp",
    p.attempts,
    p.redirect_to,
    p.title,
    p.description,
    p.h1,
    p.language,
    p.canonical,
    p.robots,
    p.indexable,
    p.in_sitemap,
    p.word_count,
    p.charset,
    p.size,
    p.response_seconds,
    p.content_hash,
    p.rank,
    p.inlinks,
    p.own_domain_share,
    p.rendered,
    p.json_ld,
    p.open_graph,
    p.extracted,
    p.text,
    p.main_text,
    c.first_seen,
    c.last_changed,
    c.last_confirmed
   FROM ((crawlyard.corpora s
     JOIN crawlyard.corpus_pages c ON ((c.corpus_id = s.id)))
     JOIN crawlyard.pages p ON ((p.id = c.page_id)))
UNION ALL
 SELECT s.name,
    p.crawl_id,
    p.id,
    p.url,
    p.host,
    p.ok,
    p.depth,
    p.state,
    p.reason,
    p.detail,
    p.status,
    p.content_type,
    p."timestamp",
    p.attempts,
    p.redirect_to,
    p.title,
    p.description,
    p.h1,
    p.language,
    p.canonical,
    p.robots,
    p.indexable,
    p.in_sitemap,
    p.word_count,
    p.charset,
    p.size,
    p.response_seconds,
    p.content_hash,
    p.rank,
    p.inlinks,
    p.own_domain_share,
    p.rendered,
    p.json_ld,
    p.open_graph,
    p.extracted,
    p.text,
    p.main_text,
    c.first_seen,
    c.last_changed,
    c.last_confirmed
   FROM (crawlyard.corpora s
     JOIN crawlyard.corpus_pages c ON (((c.corpus_id = s.id) AND (c.kept_copy IS NOT NULL)))),
    LATERAL jsonb_populate_record(NULL::crawlyard.pages, c.kept_copy) p(crawl_id, id, url, host, ok, depth, state, reason, detail, status, content_type, "timestamp", attempts, redirect_to, title, description, h1, language, canonical, robots, indexable, in_sitemap, word_count, charset, size, response_seconds, content_hash, rank, inlinks, own_domain_share, rendered, json_ld, open_graph, extracted, text, main_text);
CREATE TABLE crawlyard.deleted_totals (
    name text NOT NULL,
    total bigint NOT NULL
);
CREATE SEQUENCE crawlyard.documents_url_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE crawlyard.documents_url_id_seq OWNED BY crawlyard.documents.url_id;
CREATE TABLE crawlyard.domains (
    id bigint NOT NULL,
    name text NOT NULL,
    worker_id text,
    offered_until timestamp with time zone DEFAULT to_timestamp((0)::double precision) NOT NULL,
    last_request_at timestamp with time zone DEFAULT to_timestamp((0)::double precision) NOT NULL,
    next_request_at timestamp with time zone DEFAULT to_timestamp((0)::double precision) NOT NULL,
    throttle double precision DEFAULT '0'::double precision NOT NULL,
    latency double precision DEFAULT '0.25'::double precision NOT NULL,
    refusals integer DEFAULT 0 NOT NULL,
    hold text,
    paused_until timestamp with time zone DEFAULT to_timestamp((0)::double precision) NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
ALTER TABLE crawlyard.domains ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.domains_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE crawlyard.likenesses (
    crawl_id bigint NOT NULL,
    kind text NOT NULL,
    url_id bigint NOT NULL,
    cluster bigint NOT NULL,
    similar_to bigint NOT NULL,
    similarity double precision NOT NULL
);
CREATE VIEW crawlyard.duplicates AS
 SELECT l.crawl_id,
    l.kind,
    l.cluster,
    l.url_id AS page_id,
    u.url,
    other.url AS similar_to,
    l.similarity
   FROM ((crawlyard.likenesses l
     JOIN crawlyard.urls u ON ((u.id = l.url_id)))
     JOIN crawlyard.urls other ON ((other.id = l.similar_to)));
CREATE TABLE crawlyard.fingerprints (
    crawl_id bigint NOT NULL,
    fingerprint bigint NOT NULL
);
CREATE TABLE crawlyard.frontier (
    site_id bigint NOT NULL,
    depth integer NOT NULL,
    url_id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    awaited_origin text
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
CREATE VIEW crawlyard.items AS
 SELECT u.crawl_id,
    u.url,
    kind.key AS kind,
    item."position",
    item.data,
    u.id AS page_id
   FROM (crawlyard.urls u
     JOIN crawlyard.documents d ON (((d.url_id = u.id) AND (d.items IS NOT NULL)))),
    LATERAL jsonb_each(d.items) kind(key, value),
    LATERAL jsonb_array_elements(kind.value) WITH ORDINALITY item(data, "position");
CREATE VIEW crawlyard.latest_pages AS
 SELECT c.name,
    p.crawl_id,
    p.id,
    p.url,
    p.host,
    p.ok,
    p.depth,
    p.state,
    p.reason,
    p.detail,
    p.status,
    p.content_type,
    p."timestamp",
    p.attempts,
    p.redirect_to,
    p.title,
    p.description,
    p.h1,
    p.language,
    p.canonical,
    p.robots,
    p.indexable,
    p.in_sitemap,
    p.word_count,
    p.charset,
    p.size,
    p.response_seconds,
    p.content_hash,
    p.rank,
    p.inlinks,
    p.own_domain_share,
    p.rendered,
    p.json_ld,
    p.open_graph,
    p.extracted,
    p.text,
    p.main_text
   FROM (( SELECT crawls.name,
            max(crawls.id) AS id
           FROM crawlyard.crawls
          WHERE (crawls.state = 'finished'::text)
          GROUP BY crawls.name) c
     JOIN crawlyard.pages p ON ((p.crawl_id = c.id)));
CREATE TABLE crawlyard.leases (
    id bigint NOT NULL,
    crawl_id bigint NOT NULL,
    url_ids bigint[] NOT NULL,
    is_probe boolean NOT NULL,
    claimed boolean DEFAULT false NOT NULL,
    expires_at timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
ALTER TABLE crawlyard.leases ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.leases_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW crawlyard.links AS
 SELECT all_links.crawl_id,
    all_links.source_id,
    all_links."position",
    all_links.source_url,
    all_links.target_id,
    all_links.target_url,
    all_links.target_status,
    all_links.kind,
    all_links.anchor,
    all_links.rel,
    all_links.fragment,
    all_links.nofollow,
    all_links.internal,
    all_links.placement
   FROM crawlyard.all_links
  WHERE (all_links.kind = ANY (ARRAY['a'::text, 'area'::text, 'frame'::text, 'refresh'::text]));
CREATE TABLE crawlyard.listed_urls (
    crawl_id bigint NOT NULL,
    "position" integer NOT NULL,
    url text NOT NULL,
    expected text,
    columns json NOT NULL
);
CREATE TABLE crawlyard.origins (
    crawl_id bigint NOT NULL,
    origin text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    rules text DEFAULT ''::text NOT NULL,
    reason text,
    detail text,
    fetched_at timestamp with time zone
);
CREATE TABLE crawlyard.outside_urls (
    crawl_id bigint NOT NULL,
    place text NOT NULL COLLATE pg_catalog."C",
    first_url_id bigint NOT NULL,
    url_ids bigint[] NOT NULL
);
CREATE SEQUENCE crawlyard.page_links_url_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE crawlyard.page_links_url_id_seq OWNED BY crawlyard.page_links.url_id;
CREATE SEQUENCE crawlyard.ranks_url_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE crawlyard.ranks_url_id_seq OWNED BY crawlyard.ranks.url_id;
CREATE TABLE crawlyard.redirect_roots (
    crawl_id bigint NOT NULL,
    "position" integer NOT NULL,
    folder text NOT NULL
);
CREATE VIEW crawlyard.redirects AS
 SELECT l.crawl_id,
    l."position",
    l.url,
    first.status AS first_status,
    p.url AS final_url,
    p.status,
    last.hops,
        CASE
            WHEN last.is_loop THEN 'redirect_loop'::text
            WHEN (p.state = 'queued'::text) THEN 'queued'::text
            ELSE p.reason
        END AS reason,
    p.indexable,
    l.expected,
    found.matches,
    l.columns,
        CASE
            WHEN ((last.hops = 0) AND (p.state = 'failed'::text) AND (p.status >= 500) AND (p.status <> 503)) THEN 'not_redirected'::text
            WHEN ((last.hops = 0) AND ((p.state <> 'fetched'::text) OR (p.status = ANY (ARRAY[401, 403])))) THEN 'not_checked'::text
            WHEN ((last.hops = 0) AND (NOT ((found.matches IS TRUE) AND p.ok))) THEN 'not_redirected'::text
            WHEN (last.is_loop OR (p.reason = 'trap'::text)) THEN 'target_broken'::text
            WHEN ((p.ok IS NOT TRUE) AND ((p.state = ANY (ARRAY['queued'::text, 'skipped'::text])) OR (p.status = ANY (ARRAY[401, 403, 429])) OR (p.reason = ANY (ARRAY['access_blocked'::text, 'proxy'::text, 'logged_out'::text, 'private_address'::text])))) THEN
            CASE
                WHEN (NOT found.matches) THEN 'wrong_target'::text
                ELSE 'not_checked'::text
            END
            WHEN (p.ok IS NOT TRUE) THEN 'target_broken'::text
            WHEN (NOT found.matches) THEN 'wrong_target'::text
            WHEN last.is_temporary THEN 'temporary'::text
            WHEN (last.hops > 1) THEN 'chain'::text
            ELSE 'ok'::text
        END AS verdict
   FROM ((((crawlyard.listed_urls l
     JOIN crawlyard.urls first ON ((crawlyard.url_key(first.crawl_id, first.role, first.url) = crawlyard.url_key(l.crawl_id, 'page'::text, l.url))))
     CROSS JOIN LATERAL ( WITH RECURSIVE hop(id, next, status, hops, is_temporary) AS (
                 SELECT first.id,
                    first.redirect_to_id,
                    first.status,
                    0 AS "?column?",
                    false AS "?column?"
                UNION ALL
                 SELECT u.id,
                    u.redirect_to_id,
                    u.status,
                    (hop_1.hops + 1),
                    (hop_1.is_temporary OR (hop_1.status <> ALL (ARRAY[301, 308])))
                   FROM (hop hop_1
                     JOIN crawlyard.urls u ON ((u.id = hop_1.next)))
                ) CYCLE id SET is_loop USING seen
         SELECT hop.id,
            hop.hops,
            hop.is_loop,
            hop.is_temporary
           FROM hop
          ORDER BY hop.hops DESC
         LIMIT 1) last)
     LEFT JOIN crawlyard.pages p ON ((p.id = last.id)))
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (l.expected IS NOT NULL) THEN ((NOT last.is_loop) AND (l.expected = ANY (ARRAY[p.url, regexp_replace(p.url, '^[a-z]+://[^/]+'::text, ''::text)])))
                    ELSE NULL::boolean
                END AS "case") found(matches));
CREATE TABLE crawlyard.released_content (
    id bigint NOT NULL,
    kind text NOT NULL,
    hash bytea NOT NULL
);
ALTER TABLE crawlyard.released_content ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.released_content_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE crawlyard.responses (
    url_id bigint NOT NULL,
    headers jsonb NOT NULL,
    body_hash bytea,
    rendered_hash bytea
);
CREATE SEQUENCE crawlyard.responses_url_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE crawlyard.responses_url_id_seq OWNED BY crawlyard.responses.url_id;
CREATE TABLE crawlyard.schedules (
    id bigint NOT NULL,
    name text NOT NULL,
    cron text NOT NULL,
    timezone text NOT NULL,
    keep integer,
    next_at timestamp with time zone NOT NULL,
    request jsonb NOT NULL
);
ALTER TABLE crawlyard.schedules ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.schedules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE crawlyard.search_entries (
    url_id bigint NOT NULL,
    language text NOT NULL,
    words tsvector NOT NULL
);
CREATE SEQUENCE crawlyard.search_entries_url_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE crawlyard.search_entries_url_id_seq OWNED BY crawlyard.search_entries.url_id;
CREATE VIEW crawlyard.site_map AS
 SELECT p.crawl_id,
    p.id,
    p.url,
    COALESCE(l.internal, '{}'::text[]) AS internal_links,
    COALESCE(l.external, '{}'::text[]) AS external_links,
    COALESCE(l.assets, '{}'::text[]) AS assets
   FROM crawlyard.pages p,
    LATERAL ( SELECT array_agg(each.url ORDER BY each.first) FILTER (WHERE ((NOT each.is_asset) AND each.internal)) AS internal,
            array_agg(each.url ORDER BY each.first) FILTER (WHERE ((NOT each.is_asset) AND (NOT each.internal))) AS external,
            array_agg(each.url ORDER BY each.first) FILTER (WHERE each.is_asset) AS assets
           FROM ( SELECT all_links.target_url AS url,
                    all_links.internal,
                    (all_links.kind = ANY (ARRAY['image'::text, 'script'::text, 'style'::text, 'media'::text])) AS is_asset,
                    min(all_links."position") AS first
                   FROM crawlyard.all_links
                  WHERE ((all_links.source_id = p.id) AND (all_links.kind <> ALL (ARRAY['canonical'::text, 'alternate'::text, 'hreflang'::text, 'pagination'::text])))
                  GROUP BY all_links.target_url, all_links.internal, (all_links.kind = ANY (ARRAY['image'::text, 'script'::text, 'style'::text, 'media'::text]))) each) l
  WHERE (p.ok AND (EXISTS ( SELECT
           FROM crawlyard.documents
          WHERE ((documents.url_id = p.id) AND (documents.file_kind IS NULL)))));
CREATE TABLE crawlyard.sites (
    id bigint NOT NULL,
    crawl_id bigint NOT NULL,
    domain_id bigint NOT NULL,
    due_at timestamp with time zone,
    held_until timestamp with time zone DEFAULT to_timestamp((0)::double precision) NOT NULL,
    admitted bigint DEFAULT '0'::bigint NOT NULL,
    queued bigint DEFAULT '0'::bigint NOT NULL,
    crawl_delay double precision DEFAULT '0'::double precision NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    cookies jsonb DEFAULT '[]'::jsonb NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
ALTER TABLE crawlyard.sites ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.sites_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE crawlyard.traps (
    crawl_id bigint NOT NULL,
    suspicion text NOT NULL,
    used bigint DEFAULT '0'::bigint NOT NULL
);
CREATE TABLE crawlyard.tries (
    url_id bigint NOT NULL,
    attempt integer NOT NULL,
    at timestamp with time zone NOT NULL,
    seconds real NOT NULL,
    status smallint,
    reason text,
    detail text
);
ALTER TABLE crawlyard.urls ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME crawlyard.urls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE crawlyard.workers (
    id text NOT NULL,
    queue text NOT NULL,
    concurrency integer NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    trouble text
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
ALTER TABLE ONLY crawlyard.documents ALTER COLUMN url_id SET DEFAULT nextval('crawlyard.documents_url_id_seq'::regclass);
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN url_id SET DEFAULT nextval('crawlyard.page_links_url_id_seq'::regclass);
ALTER TABLE ONLY crawlyard.ranks ALTER COLUMN url_id SET DEFAULT nextval('crawlyard.ranks_url_id_seq'::regclass);
ALTER TABLE ONLY crawlyard.responses ALTER COLUMN url_id SET DEFAULT nextval('crawlyard.responses_url_id_seq'::regclass);
ALTER TABLE ONLY crawlyard.search_entries ALTER COLUMN url_id SET DEFAULT nextval('crawlyard.search_entries_url_id_seq'::regclass);
INSERT INTO crawlyard.alembic_version VALUES
	('0012');
INSERT INTO crawlyard.analyses VALUES
	(1, 'corpus', 5, '2026-12-29 23:54:49.065859+00', NULL),
	(1, 'rank', 5, '2026-12-29 23:54:49.086303+00', NULL),
	(2, 'corpus', 5, '2026-12-29 23:54:51.135692+00', NULL),
	(2, 'rank', 5, '2026-12-29 23:54:51.15993+00', NULL),
	(1, 'duplicates', 5, '2026-12-29 23:54:53.442214+00', '{"compared": 1, "too_short": 1, "not_indexable": 0}'),
	(1, 'audit', 5, '2026-12-29 23:54:53.283673+00', NULL),
	(2, 'duplicates', 5, '2026-12-29 23:54:53.899893+00', '{"compared": 1, "too_short": 1, "not_indexable": 0}'),
	(2, 'audit', 5, '2026-12-29 23:54:53.88186+00', NULL),
	(3, 'corpus', 4, '2026-12-29 23:54:57.047808+00', NULL),
	(3, 'rank', 4, '2026-12-29 23:54:57.070149+00', NULL),
	(5, 'corpus', 4, '2026-12-29 23:55:02.470338+00', NULL),
	(5, 'rank', 4, '2026-12-29 23:55:02.491032+00', NULL),
	(6, 'corpus', 4, '2026-12-29 23:55:05.98718+00', NULL),
	(6, 'rank', 4, '2026-12-29 23:55:05.999325+00', NULL),
	(8, 'corpus', 5, '2026-12-29 23:55:20.590873+00', NULL),
	(8, 'rank', 5, '2026-12-29 23:55:20.601213+00', NULL);
INSERT INTO crawlyard.audits VALUES
	(1, '', '{"totals": {"thin_page": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "broken_page": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "error", "cause_count": 0}, "csp_missing": {"rank": 0.48648648646635967, "count": 1, "reach": 3, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "image_unsized": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "robots_blocked": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "doctype_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "duplicate_exact": {"rank": 0.2567567567668202, "count": 2, "reach": 2, "causes": [{"cause": "copies of http://127.77.0.1:18471/a", "reach": 2, "findings": 2}], "accepted": 0, "severity": "warning", "cause_count": 1}, "nosniff_missing": {"rank": 0.48648648646635967, "count": 1, "reach": 3, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "asset_not_cached": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "language_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "link_to_redirect": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "viewport_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "canonical_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "framing_unlimited": {"rank": 0.48648648646635967, "count": 1, "reach": 3, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "image_alt_missing": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "warning", "cause_count": 0}, "open_graph_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}}, "coverage": {"read": 3, "checks": [{"ran": true, "check": "nothing_fetched", "reason": null}, {"ran": true, "check": "site_not_indexable", "reason": null}, {"ran": true, "check": "home_not_indexable", "reason": null}, {"ran": true, "check": "robots_blocks_site", "reason": null}, {"ran": true, "check": "robots_unreachable", "reason": null}, {"ran": true, "check": "broken_page", "reason": null}, {"ran": true, "check": "server_error", "reason": null}, {"ran": true, "check": "no_answer", "reason": null}, {"ran": true, "check": "redirect_loop", "reason": null}, {"ran": false, "check": "broken_external_link", "reason": "crawl with --check-external"}, {"ran": true, "check": "broken_asset", "reason": null}, {"ran": false, "check": "mixed_content", "reason": "no https:// page answered"}, {"ran": true, "check": "canonical_conflict", "reason": null}, {"ran": true, "check": "canonical_to_error", "reason": null}, {"ran": true, "check": "canonical_to_noindex", "reason": null}, {"ran": true, "check": "canonical_loop", "reason": null}, {"ran": true, "check": "canonical_all_to_one", "reason": null}, {"ran": true, "check": "canonicals_leave_site", "reason": null}, {"ran": true, "check": "hreflang_broken", "reason": null}, {"ran": true, "check": "title_missing", "reason": null}, {"ran": false, "check": "certificate_expired", "reason": "no https:// page answered"}, {"ran": true, "check": "robots_blocks_google", "reason": null}, {"ran": true, "check": "robots_blocks_resource", "reason": null}, {"ran": true, "check": "soft_404", "reason": null}, {"ran": true, "check": "slow_page", "reason": null}, {"ran": true, "check": "redirect_chain", "reason": null}, {"ran": false, "check": "https_redirects_to_http", "reason": "no https:// page answered"}, {"ran": false, "check": "http_not_redirected", "reason": "give both the http:// and the https:// address as seeds"}, {"ran": false, "check": "www_not_redirected", "reason": "give the address both with and without www. as seeds"}, {"ran": true, "check": "slash_not_redirected", "reason": null}, {"ran": true, "check": "missing_fragment", "reason": null}, {"ran": true, "check": "image_alt_missing", "reason": null}, {"ran": true, "check": "asset_wrong_type", "reason": null}, {"ran": true, "check": "canonical_to_redirect", "reason": null}, {"ran": true, "check": "canonical_chain", "reason": null}, {"ran": true, "check": "canonical_to_blocked", "reason": null}, {"ran": false, "check": "canonical_to_http", "reason": "no https:// page answered"}, {"ran": true, "check": "canonical_ignored", "reason": null}, {"ran": true, "check": "pagination_broken", "reason": null}, {"ran": true, "check": "pagination_to_self", "reason": null}, {"ran": true, "check": "pagination_canonical_first", "reason": null}, {"ran": true, "check": "hreflang_bad_code", "reason": null}, {"ran": true, "check": "hreflang_no_return", "reason": null}, {"ran": true, "check": "hreflang_to_redirect", "reason": null}, {"ran": true, "check": "hreflang_not_indexable", "reason": null}, {"ran": true, "check": "hreflang_conflict", "reason": null}, {"ran": true, "check": "hreflang_no_self", "reason": null}, {"ran": false, "check": "sitemap_unreadable", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_orphan", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_not_indexable", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lists_errors", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lastmod_invalid", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lastmod_future", "reason": "crawl with --sitemaps"}, {"ran": true, "check": "title_multiple", "reason": null}, {"ran": true, "check": "title_duplicate", "reason": null}, {"ran": true, "check": "title_placeholder", "reason": null}, {"ran": true, "check": "title_garbled", "reason": null}, {"ran": true, "check": "description_multiple", "reason": null}, {"ran": true, "check": "json_ld_invalid", "reason": null}, {"ran": true, "check": "structured_data_untyped", "reason": null}, {"ran": true, "check": "structured_data_incomplete", "reason": null}, {"ran": true, "check": "structured_data_bad_value", "reason": null}, {"ran": true, "check": "open_graph_relative", "reason": null}, {"ran": true, "check": "h1_missing", "reason": null}, {"ran": true, "check": "h1_empty", "reason": null}, {"ran": true, "check": "site_mostly_copies", "reason": null}, {"ran": true, "check": "duplicate_exact", "reason": null}, {"ran": true, "check": "duplicate_near", "reason": null}, {"ran": true, "check": "language_invalid", "reason": null}, {"ran": false, "check": "certificate_expiring", "reason": "no https:// page answered"}, {"ran": true, "check": "https_unused", "reason": null}, {"ran": false, "check": "form_insecure", "reason": "no https:// page answered"}, {"ran": true, "check": "noindex", "reason": null}, {"ran": true, "check": "robots_blocked", "reason": null}, {"ran": true, "check": "page_expired", "reason": null}, {"ran": true, "check": "page_nofollow", "reason": null}, {"ran": true, "check": "access_blocked", "reason": null}, {"ran": true, "check": "heavy_page", "reason": null}, {"ran": true, "check": "link_to_redirect", "reason": null}, {"ran": true, "check": "temporary_redirect", "reason": null}, {"ran": true, "check": "redirect_to_home", "reason": null}, {"ran": true, "check": "meta_refresh", "reason": null}, {"ran": false, "check": "link_to_http", "reason": "no https:// page answered"}, {"ran": true, "check": "link_to_canonicalised", "reason": null}, {"ran": false, "check": "external_link_moved", "reason": "crawl with --check-external"}, {"ran": true, "check": "nofollow_internal", "reason": null}, {"ran": true, "check": "anchor_empty", "reason": null}, {"ran": true, "check": "anchor_generic", "reason": null}, {"ran": true, "check": "deep_page", "reason": null}, {"ran": true, "check": "dead_end", "reason": null}, {"ran": true, "check": "url_too_long", "reason": null}, {"ran": true, "check": "url_uppercase", "reason": null}, {"ran": true, "check": "url_underscores", "reason": null}, {"ran": true, "check": "url_spaces", "reason": null}, {"ran": true, "check": "url_double_slash", "reason": null}, {"ran": true, "check": "url_many_parameters", "reason": null}, {"ran": true, "check": "image_alt_is_file_name", "reason": null}, {"ran": true, "check": "image_heavy", "reason": null}, {"ran": true, "check": "image_unsized", "reason": null}, {"ran": true, "check": "asset_uncompressed", "reason": null}, {"ran": true, "check": "asset_not_cached", "reason": null}, {"ran": true, "check": "canonical_missing", "reason": null}, {"ran": true, "check": "canonical_relative", "reason": null}, {"ran": true, "check": "canonical_other_host", "reason": null}, {"ran": true, "check": "pagination_not_linked", "reason": null}, {"ran": true, "check": "hreflang_no_default", "reason": null}, {"ran": false, "check": "sitemap_lists_redirects", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_unlisted", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lastmod_uniform", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_missing", "reason": "crawl with --sitemaps"}, {"ran": true, "check": "title_too_short", "reason": null}, {"ran": true, "check": "title_too_long", "reason": null}, {"ran": true, "check": "description_missing", "reason": null}, {"ran": true, "check": "description_duplicate", "reason": null}, {"ran": true, "check": "description_too_short", "reason": null}, {"ran": true, "check": "description_too_long", "reason": null}, {"ran": true, "check": "open_graph_missing", "reason": null}, {"ran": true, "check": "open_graph_incomplete", "reason": null}, {"ran": true, "check": "h1_multiple", "reason": null}, {"ran": true, "check": "heading_skipped", "reason": null}, {"ran": true, "check": "thin_page", "reason": null}, {"ran": true, "check": "placeholder_text", "reason": null}, {"ran": true, "check": "language_missing", "reason": null}, {"ran": true, "check": "viewport_missing", "reason": null}, {"ran": true, "check": "viewport_fixed", "reason": null}, {"ran": true, "check": "viewport_blocks_zoom", "reason": null}, {"ran": true, "check": "doctype_missing", "reason": null}, {"ran": true, "check": "html_uncompressed", "reason": null}, {"ran": false, "check": "hsts_missing", "reason": "no https:// page answered"}, {"ran": true, "check": "csp_missing", "reason": null}, {"ran": true, "check": "nosniff_missing", "reason": null}, {"ran": true, "check": "framing_unlimited", "reason": null}], "cut_by": [], "failed": 0, "queued": 0, "blocked": 1, "fetched": 5, "skipped": 0, "not_checked": {}}}', '{nothing_fetched,site_not_indexable,home_not_indexable,robots_blocks_site,robots_unreachable,broken_page,server_error,no_answer,redirect_loop,broken_asset,mixed_content,canonical_conflict,canonical_to_error,canonical_to_noindex,canonical_loop,canonical_all_to_one,canonicals_leave_site,hreflang_broken,title_missing,certificate_expired,robots_blocks_google,robots_blocks_resource,soft_404,slow_page,redirect_chain,https_redirects_to_http,http_not_redirected,www_not_redirected,slash_not_redirected,missing_fragment,image_alt_missing,asset_wrong_type,canonical_to_redirect,canonical_chain,canonical_to_blocked,canonical_to_http,canonical_ignored,pagination_broken,pagination_to_self,pagination_canonical_first,hreflang_bad_code,hreflang_no_return,hreflang_to_redirect,hreflang_not_indexable,hreflang_conflict,hreflang_no_self,title_multiple,title_duplicate,title_placeholder,title_garbled,description_multiple,json_ld_invalid,structured_data_untyped,structured_data_incomplete,structured_data_bad_value,open_graph_relative,h1_missing,h1_empty,site_mostly_copies,duplicate_exact,duplicate_near,language_invalid,certificate_expiring,https_unused,form_insecure,noindex,robots_blocked,page_expired,page_nofollow,access_blocked,heavy_page,link_to_redirect,temporary_redirect,redirect_to_home,meta_refresh,link_to_http,link_to_canonicalised,nofollow_internal,anchor_empty,anchor_generic,deep_page,dead_end,url_too_long,url_uppercase,url_underscores,url_spaces,url_double_slash,url_many_parameters,image_alt_is_file_name,image_heavy,image_unsized,asset_uncompressed,asset_not_cached,canonical_missing,canonical_relative,canonical_other_host,pagination_not_linked,hreflang_no_default,title_too_short,title_too_long,description_missing,description_duplicate,description_too_short,description_too_long,open_graph_missing,open_graph_incomplete,h1_multiple,heading_skipped,thin_page,placeholder_text,language_missing,viewport_missing,viewport_fixed,viewport_blocks_zoom,doctype_missing,html_uncompressed,hsts_missing,csp_missing,nosniff_missing,framing_unlimited}'),
	(2, '', '{"totals": {"thin_page": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "broken_page": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "error", "cause_count": 0}, "csp_missing": {"rank": 0.48648648646635967, "count": 1, "reach": 3, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "image_unsized": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "robots_blocked": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "doctype_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "duplicate_exact": {"rank": 0.2567567567668202, "count": 2, "reach": 2, "causes": [{"cause": "copies of http://127.77.0.1:18471/a", "reach": 2, "findings": 2}], "accepted": 0, "severity": "warning", "cause_count": 1}, "nosniff_missing": {"rank": 0.48648648646635967, "count": 1, "reach": 3, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "asset_not_cached": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "language_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "link_to_redirect": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "viewport_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "canonical_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}, "framing_unlimited": {"rank": 0.48648648646635967, "count": 1, "reach": 3, "causes": [], "accepted": 0, "severity": "notice", "cause_count": 0}, "image_alt_missing": {"rank": 0.48648648646635967, "count": 1, "reach": 1, "causes": [], "accepted": 0, "severity": "warning", "cause_count": 0}, "open_graph_missing": {"rank": 0.48648648646635967, "count": 3, "reach": 3, "causes": [{"cause": "every crawled page under http://127.77.0.1:18471/", "reach": 3, "findings": 3}], "accepted": 0, "severity": "notice", "cause_count": 1}}, "coverage": {"read": 3, "checks": [{"ran": true, "check": "nothing_fetched", "reason": null}, {"ran": true, "check": "site_not_indexable", "reason": null}, {"ran": true, "check": "home_not_indexable", "reason": null}, {"ran": true, "check": "robots_blocks_site", "reason": null}, {"ran": true, "check": "robots_unreachable", "reason": null}, {"ran": true, "check": "broken_page", "reason": null}, {"ran": true, "check": "server_error", "reason": null}, {"ran": true, "check": "no_answer", "reason": null}, {"ran": true, "check": "redirect_loop", "reason": null}, {"ran": false, "check": "broken_external_link", "reason": "crawl with --check-external"}, {"ran": true, "check": "broken_asset", "reason": null}, {"ran": false, "check": "mixed_content", "reason": "no https:// page answered"}, {"ran": true, "check": "canonical_conflict", "reason": null}, {"ran": true, "check": "canonical_to_error", "reason": null}, {"ran": true, "check": "canonical_to_noindex", "reason": null}, {"ran": true, "check": "canonical_loop", "reason": null}, {"ran": true, "check": "canonical_all_to_one", "reason": null}, {"ran": true, "check": "canonicals_leave_site", "reason": null}, {"ran": true, "check": "hreflang_broken", "reason": null}, {"ran": true, "check": "title_missing", "reason": null}, {"ran": false, "check": "certificate_expired", "reason": "no https:// page answered"}, {"ran": true, "check": "robots_blocks_google", "reason": null}, {"ran": true, "check": "robots_blocks_resource", "reason": null}, {"ran": true, "check": "soft_404", "reason": null}, {"ran": true, "check": "slow_page", "reason": null}, {"ran": true, "check": "redirect_chain", "reason": null}, {"ran": false, "check": "https_redirects_to_http", "reason": "no https:// page answered"}, {"ran": false, "check": "http_not_redirected", "reason": "give both the http:// and the https:// address as seeds"}, {"ran": false, "check": "www_not_redirected", "reason": "give the address both with and without www. as seeds"}, {"ran": true, "check": "slash_not_redirected", "reason": null}, {"ran": true, "check": "missing_fragment", "reason": null}, {"ran": true, "check": "image_alt_missing", "reason": null}, {"ran": true, "check": "asset_wrong_type", "reason": null}, {"ran": true, "check": "canonical_to_redirect", "reason": null}, {"ran": true, "check": "canonical_chain", "reason": null}, {"ran": true, "check": "canonical_to_blocked", "reason": null}, {"ran": false, "check": "canonical_to_http", "reason": "no https:// page answered"}, {"ran": true, "check": "canonical_ignored", "reason": null}, {"ran": true, "check": "pagination_broken", "reason": null}, {"ran": true, "check": "pagination_to_self", "reason": null}, {"ran": true, "check": "pagination_canonical_first", "reason": null}, {"ran": true, "check": "hreflang_bad_code", "reason": null}, {"ran": true, "check": "hreflang_no_return", "reason": null}, {"ran": true, "check": "hreflang_to_redirect", "reason": null}, {"ran": true, "check": "hreflang_not_indexable", "reason": null}, {"ran": true, "check": "hreflang_conflict", "reason": null}, {"ran": true, "check": "hreflang_no_self", "reason": null}, {"ran": false, "check": "sitemap_unreadable", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_orphan", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_not_indexable", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lists_errors", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lastmod_invalid", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lastmod_future", "reason": "crawl with --sitemaps"}, {"ran": true, "check": "title_multiple", "reason": null}, {"ran": true, "check": "title_duplicate", "reason": null}, {"ran": true, "check": "title_placeholder", "reason": null}, {"ran": true, "check": "title_garbled", "reason": null}, {"ran": true, "check": "description_multiple", "reason": null}, {"ran": true, "check": "json_ld_invalid", "reason": null}, {"ran": true, "check": "structured_data_untyped", "reason": null}, {"ran": true, "check": "structured_data_incomplete", "reason": null}, {"ran": true, "check": "structured_data_bad_value", "reason": null}, {"ran": true, "check": "open_graph_relative", "reason": null}, {"ran": true, "check": "h1_missing", "reason": null}, {"ran": true, "check": "h1_empty", "reason": null}, {"ran": true, "check": "site_mostly_copies", "reason": null}, {"ran": true, "check": "duplicate_exact", "reason": null}, {"ran": true, "check": "duplicate_near", "reason": null}, {"ran": true, "check": "language_invalid", "reason": null}, {"ran": false, "check": "certificate_expiring", "reason": "no https:// page answered"}, {"ran": true, "check": "https_unused", "reason": null}, {"ran": false, "check": "form_insecure", "reason": "no https:// page answered"}, {"ran": true, "check": "noindex", "reason": null}, {"ran": true, "check": "robots_blocked", "reason": null}, {"ran": true, "check": "page_expired", "reason": null}, {"ran": true, "check": "page_nofollow", "reason": null}, {"ran": true, "check": "access_blocked", "reason": null}, {"ran": true, "check": "heavy_page", "reason": null}, {"ran": true, "check": "link_to_redirect", "reason": null}, {"ran": true, "check": "temporary_redirect", "reason": null}, {"ran": true, "check": "redirect_to_home", "reason": null}, {"ran": true, "check": "meta_refresh", "reason": null}, {"ran": false, "check": "link_to_http", "reason": "no https:// page answered"}, {"ran": true, "check": "link_to_canonicalised", "reason": null}, {"ran": false, "check": "external_link_moved", "reason": "crawl with --check-external"}, {"ran": true, "check": "nofollow_internal", "reason": null}, {"ran": true, "check": "anchor_empty", "reason": null}, {"ran": true, "check": "anchor_generic", "reason": null}, {"ran": true, "check": "deep_page", "reason": null}, {"ran": true, "check": "dead_end", "reason": null}, {"ran": true, "check": "url_too_long", "reason": null}, {"ran": true, "check": "url_uppercase", "reason": null}, {"ran": true, "check": "url_underscores", "reason": null}, {"ran": true, "check": "url_spaces", "reason": null}, {"ran": true, "check": "url_double_slash", "reason": null}, {"ran": true, "check": "url_many_parameters", "reason": null}, {"ran": true, "check": "image_alt_is_file_name", "reason": null}, {"ran": true, "check": "image_heavy", "reason": null}, {"ran": true, "check": "image_unsized", "reason": null}, {"ran": true, "check": "asset_uncompressed", "reason": null}, {"ran": true, "check": "asset_not_cached", "reason": null}, {"ran": true, "check": "canonical_missing", "reason": null}, {"ran": true, "check": "canonical_relative", "reason": null}, {"ran": true, "check": "canonical_other_host", "reason": null}, {"ran": true, "check": "pagination_not_linked", "reason": null}, {"ran": true, "check": "hreflang_no_default", "reason": null}, {"ran": false, "check": "sitemap_lists_redirects", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_unlisted", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_lastmod_uniform", "reason": "crawl with --sitemaps"}, {"ran": false, "check": "sitemap_missing", "reason": "crawl with --sitemaps"}, {"ran": true, "check": "title_too_short", "reason": null}, {"ran": true, "check": "title_too_long", "reason": null}, {"ran": true, "check": "description_missing", "reason": null}, {"ran": true, "check": "description_duplicate", "reason": null}, {"ran": true, "check": "description_too_short", "reason": null}, {"ran": true, "check": "description_too_long", "reason": null}, {"ran": true, "check": "open_graph_missing", "reason": null}, {"ran": true, "check": "open_graph_incomplete", "reason": null}, {"ran": true, "check": "h1_multiple", "reason": null}, {"ran": true, "check": "heading_skipped", "reason": null}, {"ran": true, "check": "thin_page", "reason": null}, {"ran": true, "check": "placeholder_text", "reason": null}, {"ran": true, "check": "language_missing", "reason": null}, {"ran": true, "check": "viewport_missing", "reason": null}, {"ran": true, "check": "viewport_fixed", "reason": null}, {"ran": true, "check": "viewport_blocks_zoom", "reason": null}, {"ran": true, "check": "doctype_missing", "reason": null}, {"ran": true, "check": "html_uncompressed", "reason": null}, {"ran": false, "check": "hsts_missing", "reason": "no https:// page answered"}, {"ran": true, "check": "csp_missing", "reason": null}, {"ran": true, "check": "nosniff_missing", "reason": null}, {"ran": true, "check": "framing_unlimited", "reason": null}], "cut_by": [], "failed": 0, "queued": 0, "blocked": 1, "fetched": 5, "skipped": 0, "not_checked": {}}}', '{nothing_fetched,site_not_indexable,home_not_indexable,robots_blocks_site,robots_unreachable,broken_page,server_error,no_answer,redirect_loop,broken_asset,mixed_content,canonical_conflict,canonical_to_error,canonical_to_noindex,canonical_loop,canonical_all_to_one,canonicals_leave_site,hreflang_broken,title_missing,certificate_expired,robots_blocks_google,robots_blocks_resource,soft_404,slow_page,redirect_chain,https_redirects_to_http,http_not_redirected,www_not_redirected,slash_not_redirected,missing_fragment,image_alt_missing,asset_wrong_type,canonical_to_redirect,canonical_chain,canonical_to_blocked,canonical_to_http,canonical_ignored,pagination_broken,pagination_to_self,pagination_canonical_first,hreflang_bad_code,hreflang_no_return,hreflang_to_redirect,hreflang_not_indexable,hreflang_conflict,hreflang_no_self,title_multiple,title_duplicate,title_placeholder,title_garbled,description_multiple,json_ld_invalid,structured_data_untyped,structured_data_incomplete,structured_data_bad_value,open_graph_relative,h1_missing,h1_empty,site_mostly_copies,duplicate_exact,duplicate_near,language_invalid,certificate_expiring,https_unused,form_insecure,noindex,robots_blocked,page_expired,page_nofollow,access_blocked,heavy_page,link_to_redirect,temporary_redirect,redirect_to_home,meta_refresh,link_to_http,link_to_canonicalised,nofollow_internal,anchor_empty,anchor_generic,deep_page,dead_end,url_too_long,url_uppercase,url_underscores,url_spaces,url_double_slash,url_many_parameters,image_alt_is_file_name,image_heavy,image_unsized,asset_uncompressed,asset_not_cached,canonical_missing,canonical_relative,canonical_other_host,pagination_not_linked,hreflang_no_default,title_too_short,title_too_long,description_missing,description_duplicate,description_too_short,description_too_long,open_graph_missing,open_graph_incomplete,h1_multiple,heading_skipped,thin_page,placeholder_text,language_missing,viewport_missing,viewport_fixed,viewport_blocks_zoom,doctype_missing,html_uncompressed,hsts_missing,csp_missing,nosniff_missing,framing_unlimited}');
INSERT INTO crawlyard.bodies VALUES
	('\x3bf3d8168dbbedf1de1a720875e1ae7a1d35423e21091c0ea4b3d9a9fbd1e0fe', '\x28b52ffd607200b50600d28d2820a025cd01ffb9aa1a2dfadfcace24b41c49d29234ab90650869c3666ee23fac0198e63a0112d294313a8a8fe2a2c84c73e6dc584c210e45f68958133062650a6120c9d14a87cd9cc0c091056c87833587833d6429d7e1e170717852d71c16417214ef1565bb6e07fc90c9b9bfc8c04c8f18ab27e99ddb3ff82714a2993663e38571ea961023d153085dc99eadebcce9e27d1bb8c82b4540559dfaf0a4eea15abd1713003033102aab9f022d0cf8c4c8547244850d90073096530a4e7cdd3481752c8988072844c927b280afe34e4396c32403'),
	('\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\x28b52ffd60ae005509004618441b7025d6010c43900576c9daa6584a51faffe16a9318c5e00750c52f3a003c003c00b0cf8602dfde78b05daeb7725fc13f4010f4db7eb0b8f0e0eab892426e1204ebf45d7bdd19ce5b4cbf1548e85b0b40db7af54149970f6aaef9045f8bf1a3683950cad20e956b9e6844dea6341e97b2d42d6af0c99853281e146014e083de5277d04c903828e9f2709000205383fc35347eb9994f950fc515862db7ec0877527836fc06718426d3482ef949b74d5b7ad5a83347a7ee170d3705527c220c4916353f89f428173ae590f34a831ccfde430e23c54887331c36120641a036e1eb70501cce52290e88e48d30ed51a646c907d7196f0299f23a830ba20ef5c507b7794624d53b6300e3dd3666db93b60d0c07002dde26eaad858387199d4f64015fc79d862c874906'),
	('\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', '\x28b52ffd606f009d0600524d2720a025cd01ffb9aa1a2db2ffcbce24b41c49d29234ab90650869c3666ee23fac0198e63a0312d294313a8a8fe2a2c84c73e6dc584c210e45f68958133062650a6120c9d14a87cd9cc0c091056c87833587833d6429d7e1e170610e8b20398af78ab25db70d3f6472ee2f0260a6478cd593f4ceedebe2fdc13fa110cdb4191b2f8c53b78418899e42e84af66c5d87e66e507602aaead48727750fd5eabd14003033102aab9f022d0cf8c4c8547244850d90073096530a4e7cdd3481752c8988078a5037ccd8fa0ca43b8da85ceb6dc103');

INSERT INTO crawlyard.corpora VALUES
	(1, 'shop'),
	(3, 'moved'),
	(4, 'manual'),
	(6, 'clear'),
	(7, 'encrypted');
INSERT INTO crawlyard.corpus_pages VALUES
	('\xe6dbfda6ee78c17d1f59ebefb69043d6', 1, 9, 4, 1, '2026-12-29 23:54:48.768451+00', '2026-12-29 23:54:50.800451+00', '2026-12-29 23:54:50.800451+00', '2026-12-29 23:54:50.800451+00', 'e7339b57-f3d8-d9bc-d57b-aa02645604ba', '3a486e66-f1d4-18ac-409c-724742007775', '\x94858bb0d7aa766912358f9e077677a0', 'http://127.77.0.1:18471/', NULL, NULL),
	('\x72d096a6554f0361925f8066642a925a', 1, 12, 2, 2, '2026-12-29 23:54:48.891995+00', '2026-12-29 23:54:48.891995+00', '2026-12-29 23:54:50.918233+00', '2026-12-29 23:54:50.918233+00', 'e7339b57-f3d8-d9bc-d57b-aa02645604ba', '6bb27def-30e7-b8cf-5197-2ad47b7d8d8c', '\xa91e257923eddce815e7c8b4e778ef77', 'http://127.77.0.1:18471/a', NULL, NULL),
	('\x76255f81fc91dd8774aae5bdc356a3ac', 1, 13, 3, 3, '2026-12-29 23:54:48.893272+00', '2026-12-29 23:54:48.893272+00', '2026-12-29 23:54:50.918553+00', '2026-12-29 23:54:50.918553+00', 'e7339b57-f3d8-d9bc-d57b-aa02645604ba', '6bb27def-30e7-b8cf-5197-2ad47b7d8d8c', '\xa91e257923eddce815e7c8b4e778ef77', 'http://127.77.0.1:18471/b', NULL, NULL),
	('\x5fcee757af4ae80f61d5093935a89b08', 3, 20, 7, 7, '2026-12-29 23:54:56.899373+00', '2026-12-29 23:54:56.899373+00', '2026-12-29 23:54:56.899373+00', '2026-12-29 23:54:56.899373+00', '249527f6-831e-920d-f16c-239d0602f93b', 'dc4a385b-93b8-e359-20e9-bddc1e734a77', '\xa91e257923eddce815e7c8b4e778ef77', 'http://127.77.0.1:18471/a', NULL, NULL),
	('\xe4a4b7ca4e2a48d9548d4a1ecce6e58b', 4, 30, 8, 8, '2026-12-29 23:54:58.699735+00', '2026-12-29 23:54:58.699735+00', '2026-12-29 23:55:02.296973+00', '2026-12-29 23:55:02.296973+00', 'e7339b57-f3d8-d9bc-d57b-aa02645604ba', '075352e7-1af0-b97c-c10e-839879121323', '\x94858bb0d7aa766912358f9e077677a0', 'http://127.77.0.1:18471/', NULL, NULL),
	('\x735a5680a892b9a6a67b4b45bfe751b2', 4, 33, 9, 9, '2026-12-29 23:54:59.030149+00', '2026-12-29 23:54:59.030149+00', '2026-12-29 23:55:02.372215+00', '2026-12-29 23:55:02.372215+00', 'e7339b57-f3d8-d9bc-d57b-aa02645604ba', 'feb58ea1-7e53-b196-7dde-9a7cf1e48f93', '\xa91e257923eddce815e7c8b4e778ef77', 'http://127.77.0.1:18471/a', NULL, NULL),
	('\xf816c260b3ea1c0216bd6e334fbb58c4', 4, NULL, 10, 10, '2026-12-29 23:54:59.03082+00', '2026-12-29 23:54:59.03082+00', '2026-12-29 23:54:59.03082+00', '2026-12-29 23:54:59.03082+00', 'e7339b57-f3d8-d9bc-d57b-aa02645604ba', 'feb58ea1-7e53-b196-7dde-9a7cf1e48f93', '\xa91e257923eddce815e7c8b4e778ef77', 'http://127.77.0.1:18471/b', NULL, '{"h1": "twin", "id": 26, "ok": true, "url": "http://127.77.0.1:18471/b", "host": "127.77.0.1", "rank": 0.2567567567668202, "size": 430, "text": "twin fmjjy xfvmaiuip gsyl qpar zmfo lvufxstck gvi pdgkqnnj pholu yskumoesp dby yfvrqjqy cqczhzc ttdtkw fzf ailzemsnh dess rgyrabmqz hzyhudthq jemijwu cozelr lewlem poxgm aadbj ylhkhi fkfqvoj ihajorehj ionsfzdsp lwqt rbxpdfi to /", "depth": 1, "items": {"article": [{"heading": "twin"}]}, "state": "fetched", "title": "All about twin", "detail": null, "reason": null, "robots": [], "status": 200, "charset": "utf-8", "inlinks": 1, "json_ld": null, "attempts": 1, "crawl_id": 4, "language": null, "rendered": false, "canonical": null, "extracted": null, "indexable": true, "main_hash": "6bd70cd0284b283c25648c4b43e13f19", "main_text": "# twin\n\nfmjjy xfvmaiuip gsyl qpar zmfo lvufxstck gvi pdgkqnnj pholu yskumoesp dby yfvrqjqy cqczhzc ttdtkw fzf ailzemsnh dess rgyrabmqz hzyhudthq jemijwu cozelr lewlem poxgm aadbj ylhkhi fkfqvoj ihajorehj ionsfzdsp lwqt rbxpdfi\n\n [to /](http://127.77.0.1:18471/)", "timestamp": "2026-12-29T23:54:59.03082+00:00", "in_sitemap": false, "open_graph": null, "word_count": 33, "description": "A description of twin that is long enough to say what the page holds.", "redirect_to": null, "content_hash": "18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163", "content_type": "text/html; charset=utf-8", "own_domain_share": 1, "response_seconds": 0.0066}'),
	('\xf5b099f8bfa14c790da13a0b87862c3c', 6, 38, 13, 13, '2026-12-29 23:55:05.905581+00', '2026-12-29 23:55:05.905581+00', '2026-12-29 23:55:05.905581+00', '2026-12-29 23:55:05.905581+00', 'dd84bec4-fcb4-7d53-3d02-dd4bc0d8a5c5', '2791d8e8-bca2-c99e-3d13-dbd84bb7dfe0', '\xe3b0c44298fc1c149afbf4c8996fb924', 'http://127.77.0.2:18471/1', NULL, NULL),
	('\xe075a719a784e15121b0a558619432fd', 6, 39, 14, 14, '2026-12-29 23:55:05.906302+00', '2026-12-29 23:55:05.906302+00', '2026-12-29 23:55:05.906302+00', '2026-12-29 23:55:05.906302+00', 'dd84bec4-fcb4-7d53-3d02-dd4bc0d8a5c5', '2791d8e8-bca2-c99e-3d13-dbd84bb7dfe0', '\x681b8c3e5da13c13c8bddb76ae0c60f2', 'http://127.77.0.2:18471/', NULL, NULL),
	('\x402a184d1a695debb5546d6783461092', 7, 44, 15, 15, '2026-12-29 23:55:20.38346+00', '2026-12-29 23:55:20.38346+00', '2026-12-29 23:55:20.38346+00', '2026-12-29 23:55:20.38346+00', '91511ec6-3dc7-75f1-5e05-f124ad2d86cd', '2791d8e8-bca2-c99e-3d13-dbd84bb7dfe0', '\x681b8c3e5da13c13c8bddb76ae0c60f2', 'http://127.77.0.2:18471/', NULL, NULL),
	('\x18bee2749627323241d7a01036f8e860', 7, 46, 16, 16, '2026-12-29 23:55:20.472536+00', '2026-12-29 23:55:20.472536+00', '2026-12-29 23:55:20.472536+00', '2026-12-29 23:55:20.472536+00', '91511ec6-3dc7-75f1-5e05-f124ad2d86cd', '2791d8e8-bca2-c99e-3d13-dbd84bb7dfe0', '\xe3b0c44298fc1c149afbf4c8996fb924', 'http://127.77.0.2:18471/1', NULL, NULL);
INSERT INTO crawlyard.crawl_stats VALUES
	(1, '2026-12-29 23:54:48+00', 0, 5, 0, 7, 0, 1270, 0.027436125999997785, 5, 1, 1, 0),
	(2, '2026-12-29 23:54:50+00', 0, 5, 0, 6, 0, 1263, 0.07153461899997637, 4, 1, 1, 0),
	(2, '2026-12-29 23:54:51+00', 0, 0, 0, 1, 0, 4, 0.0027411629999960496, 1, 0, 0, 0),
	(3, '2026-12-29 23:54:56+00', 0, 3, 0, 4, 0, 466, 0.02366101199993409, 2, 1, 1, 0),
	(5, '2026-12-29 23:55:02+00', 0, 2, 0, 3, 0, 829, 0.011476292999986981, 3, 0, 0, 0),
	(6, '2026-12-29 23:55:05+00', 0, 2, 0, 4, 0, 238, 0.017296378000196455, 3, 1, 0, 0),
	(7, '2026-12-29 23:55:10+00', 1, 0, 0, 2, 1, 0, 0.00738767400002871, 0, 1, 0, 1),
	(8, '2026-12-29 23:55:19+00', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
	(8, '2026-12-29 23:55:20+00', 0, 3, 0, 5, 0, 211, 0.025330469999857996, 3, 1, 1, 0);
INSERT INTO crawlyard.crawls VALUES
	(2, 'shop', 'finished', NULL, '{"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": ["h=h1"], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": true, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": true, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{http://127.77.0.1:18471/}', 2, 5, '{1}', NULL, '2026-12-29 23:54:50.591428+00', '2026-12-29 23:54:51.065294+00', NULL, 0.473866, 0, 5, 0, 1, 0, 7, 0, 1267, 2, 1, 0, '{"status:200": 3, "status:301": 1, "status:404": 1, "latency:0.05": 7, "skipped:robots": 1, "microseconds:all": 74275}', 0, NULL, 0, 0),
	(1, 'shop', 'finished', NULL, '{"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": ["h=h1"], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": true, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": true, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{http://127.77.0.1:18471/}', 2, 5, '{}', NULL, '2026-12-29 23:54:48.466037+00', '2026-12-29 23:54:48.990544+00', NULL, 0.524507, 0, 5, 0, 1, 0, 7, 0, 1270, 0, 0, 0, '{"status:200": 3, "status:301": 1, "status:404": 1, "latency:0.05": 7, "skipped:robots": 1, "microseconds:all": 27436}', 0, NULL, 0, 0),
	(3, 'moved', 'finished', NULL, '{"delay": 0.0, "depth": null, "rules": null, "scope": "any", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": true, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": true, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{}', 1, 4, '{}', NULL, '2026-12-29 23:54:56.508002+00', '2026-12-29 23:54:56.949834+00', NULL, 0.441832, 0, 3, 0, 0, 0, 4, 0, 466, 0, 0, 0, '{"status:200": 1, "status:301": 1, "status:404": 1, "latency:0.05": 4, "microseconds:all": 23661}', 0, NULL, 0, 0),
	(6, 'clear', 'finished', NULL, '{"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{http://127.77.0.2:18471/}', 3, 4, '{}', NULL, '2026-12-29 23:55:05.654746+00', '2026-12-29 23:55:05.943714+00', NULL, 0.288968, 0, 2, 0, 1, 0, 4, 0, 238, 0, 0, 0, '{"status:200": 2, "latency:0.05": 4, "skipped:robots": 1, "microseconds:all": 17296}', 0, NULL, 0, 0),
	(5, 'manual', 'finished', 'max_pages', '{"delay": 0.0, "depth": null, "rules": "[items.article]\nfields.heading = \"h1\"\n\n", "scope": "host", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": true, "max_bytes": 10485760, "max_pages": 2, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{http://127.77.0.1:18471/}', 2, 4, '{4}', NULL, '2026-12-29 23:55:02.152515+00', '2026-12-29 23:55:02.406844+00', NULL, 0.254329, 0, 2, 0, 4, 0, 3, 0, 829, 2, 0, 0, '{"status:200": 2, "latency:0.05": 3, "skipped:robots": 1, "microseconds:all": 11476, "skipped:max_pages": 3}', 0, NULL, 0, 0),
	(8, 'encrypted', 'finished', NULL, '{"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 5.0, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{http://127.77.0.2:18471/}', 3, 5, '{}', NULL, '2026-12-29 23:55:19.138823+00', '2026-12-29 23:55:20.527457+00', NULL, 1.388635, 0, 3, 0, 0, 0, 5, 0, 211, 0, 0, 0, '{"status:200": 2, "status:404": 1, "latency:0.05": 5, "microseconds:all": 25330}', 0, NULL, 0, 0),
	(7, 'members', 'paused', NULL, '{"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 8.0, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}', '{http://127.77.0.2:18471/}', 3, 4, '{}', NULL, '2026-12-29 23:55:10.572401+00', NULL, NULL, 2.453747, 1, 0, 0, 0, 2, 2, 1, 0, 0, 0, 0, '{"latency:0.05": 2, "microseconds:all": 7388, "retry:http_error": 1}', 0, NULL, 0, 0);
INSERT INTO crawlyard.credentials VALUES
	(1, '{"auth": null, "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}', '{}'),
	(2, '{"auth": null, "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}', '{}'),
	(3, '{"auth": null, "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}', '{}'),
	(5, '{"auth": null, "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}', '{}'),
	(6, '{"auth": "ann:tulip", "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}', '{http://127.77.0.2:18471}'),
	(7, '{"auth": "me:sesame", "login": null, "proxy": null, "cookie": ["id=7"], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}', '{http://127.77.0.2:18471}'),
	(8, '{"encrypted": "gAAAAABrNEhnQJTTQ9BLI7xDPb5q7ZBpiXw8pfDP_xrxVYLqMwyF6E12Nf4bSA0fgyWQJv2p6zJ9pmBCPW5VqN-ayKF1qiCHE5adQiIya2vFFMeHPE47CEyvF0wH69cFoPTQc-lTwk9SfCDgIwPDYvwxgjnqgpviLqjRgg6WGiiQjE1oP-k0_EM8l-1GNyWr1_DOkdegsM4y92BQQKEoHBynOu5yLlhlrLmEuQxrvleAE9IE5q8k-K4jFjleZzuYFYGMueQyFXNrr8n1Fg3GOvtQYXFliRfQ9T9Y00Ddpp6_UPAFcYEvYgI="}', '{http://127.77.0.2:18471}');
INSERT INTO crawlyard.deleted_totals VALUES
	('bytes', 1263),
	('bytes_saved', 0),
	('cache_hits', 0),
	('cache_misses', 0),
	('failed', 0),
	('fetched', 5),
	('latency:0.05', 6),
	('microseconds:all', 30393),
	('skipped', 1);
INSERT INTO crawlyard.documents VALUES
	(1, 9, '\x3bf3d8168dbbedf1de1a720875e1ae7a1d35423e21091c0ea4b3d9a9fbd1e0fe', '\x94858bb0d7aa766912358f9e077677a0', 'All about home', 'A description of home that is long enough to say what the page holds.', 'home', NULL, NULL, 'utf-8', 0, 9, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "home"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true, "unsized_images": "/logo.png"}', NULL, NULL, NULL),
	(4, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true}', NULL, NULL, NULL),
	(5, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true}', NULL, NULL, NULL),
	(9, 9, '\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', '\x94858bb0d7aa766912358f9e077677a0', 'A new title', 'A description of home that is long enough to say what the page holds.', 'home', NULL, NULL, 'utf-8', 0, 9, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "home"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true, "unsized_images": "/logo.png"}', NULL, NULL, NULL),
	(13, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true}', NULL, NULL, NULL),
	(12, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true}', NULL, NULL, NULL),
	(20, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, NULL, NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true}', NULL, NULL, NULL),
	(30, 9, '\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', '\x94858bb0d7aa766912358f9e077677a0', 'A new title', 'A description of home that is long enough to say what the page holds.', 'home', NULL, NULL, 'utf-8', 0, 9, 1, 1, 1, false, NULL, NULL, NULL, NULL, NULL, '\x380b59b01481d533ae7add262ee10dd2', '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true, "unsized_images": "/logo.png"}', NULL, '{"article": [{"heading": "home"}]}', '[["home", null]]'),
	(33, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, NULL, '\x6bd70cd0284b283c25648c4b43e13f19', '{"content-type": ["text/html; charset=utf-8"]}', '{"marks_main": true, "lacks_doctype": true}', NULL, '{"article": [{"heading": "twin"}]}', '[["twin", null]]'),
	(38, 0, '\xf43a76e9b69303eb8f23b2f5cd1fbc0cff5a65735f74e04a2ec04c55253e125e', '\xe3b0c44298fc1c149afbf4c8996fb924', 'A page', NULL, NULL, NULL, NULL, 'utf-8', 0, 0, 1, 0, 0, false, NULL, NULL, NULL, NULL, NULL, NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{}', NULL, NULL, NULL),
	(39, 4, '\xc6b553ce4e94920c166c9f2cd8fafc9991c828e4bbf4e9a2c86f99b31a1f3de6', '\x681b8c3e5da13c13c8bddb76ae0c60f2', 'A page', NULL, NULL, NULL, NULL, 'utf-8', 0, 16, 1, 0, 0, false, NULL, NULL, NULL, NULL, NULL, NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{}', NULL, NULL, NULL),
	(44, 4, '\xc6b553ce4e94920c166c9f2cd8fafc9991c828e4bbf4e9a2c86f99b31a1f3de6', '\x681b8c3e5da13c13c8bddb76ae0c60f2', 'A page', NULL, NULL, NULL, NULL, 'utf-8', 0, 16, 1, 0, 0, false, NULL, NULL, NULL, NULL, NULL, NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{}', NULL, NULL, NULL),
	(46, 0, '\xf43a76e9b69303eb8f23b2f5cd1fbc0cff5a65735f74e04a2ec04c55253e125e', '\xe3b0c44298fc1c149afbf4c8996fb924', 'A page', NULL, NULL, NULL, NULL, 'utf-8', 0, 0, 1, 0, 0, false, NULL, NULL, NULL, NULL, NULL, NULL, '{"content-type": ["text/html; charset=utf-8"]}', '{}', NULL, NULL, NULL);
INSERT INTO crawlyard.domains VALUES
	(1, '127.77.0.1', NULL, '2026-12-29 23:55:02.201712+00', '2026-12-29 23:55:02.376995+00', '2026-12-29 23:55:02.376996+00', 0, 0.0023284600000579303, 0, 'connections', '2026-12-29 23:55:02.376996+00'),
	(2, '127.77.0.2', NULL, '2026-12-29 23:55:19.977881+00', '2026-12-29 23:55:20.478656+00', '2026-12-29 23:55:20.478657+00', 0, 0.0055951159999949596, 0, 'connections', '2026-12-29 23:55:20.478657+00');
INSERT INTO crawlyard.findings VALUES
	(1, 'asset_not_cached', 3, 'notice', NULL, '[{"url": "http://127.77.0.1:18471/", "anchor": null}]', '', 1, 1, NULL, '{1}', '{http://127.77.0.1:18471/logo.png}', '{NULL}', '-'),
	(1, 'broken_page', 7, 'error', 'status 404', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /gone"}]', '', 1, 1, NULL, '{1}', '{http://127.77.0.1:18471/gone}', '{"to /gone"}', 'c'),
	(1, 'canonical_missing', 1, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'canonical_missing', 4, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'canonical_missing', 5, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'csp_missing', 1, 'notice', 'on 3 of its pages', NULL, '', 1, 3, NULL, NULL, NULL, NULL, NULL),
	(1, 'doctype_missing', 1, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'doctype_missing', 4, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'doctype_missing', 5, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'duplicate_exact', 4, 'warning', '100% like http://127.77.0.1:18471/b', NULL, '', 1, 2, 'copies of http://127.77.0.1:18471/a', NULL, NULL, NULL, NULL),
	(1, 'duplicate_exact', 5, 'warning', '100% like http://127.77.0.1:18471/a', NULL, '', 2, 2, 'copies of http://127.77.0.1:18471/a', NULL, NULL, NULL, NULL),
	(1, 'framing_unlimited', 1, 'notice', 'on 3 of its pages', NULL, '', 1, 3, NULL, NULL, NULL, NULL, NULL),
	(1, 'image_alt_missing', 1, 'warning', 'http://127.77.0.1:18471/logo.png', NULL, '', 1, 1, NULL, '{1}', '{http://127.77.0.1:18471/logo.png}', '{NULL}', '-'),
	(1, 'image_unsized', 1, 'notice', '/logo.png', NULL, '', 1, 1, NULL, NULL, NULL, NULL, NULL),
	(1, 'language_missing', 1, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'language_missing', 4, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'language_missing', 5, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'link_to_redirect', 6, 'notice', '301 to http://127.77.0.1:18471/a', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /old"}]', '', 1, 1, NULL, '{1}', '{http://127.77.0.1:18471/old}', '{"to /old"}', 'c'),
	(1, 'nosniff_missing', 1, 'notice', 'on 3 of its pages', NULL, '', 1, 3, NULL, NULL, NULL, NULL, NULL),
	(1, 'open_graph_missing', 1, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'open_graph_missing', 4, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'open_graph_missing', 5, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'robots_blocked', 8, 'notice', 'Disallow: /private', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /private"}]', '', 1, 1, NULL, '{1}', '{http://127.77.0.1:18471/private}', '{"to /private"}', 'c'),
	(1, 'thin_page', 1, 'notice', '9 characters', NULL, '', 1, 1, NULL, NULL, NULL, NULL, NULL),
	(1, 'viewport_missing', 1, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'viewport_missing', 4, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(1, 'viewport_missing', 5, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'asset_not_cached', 11, 'notice', NULL, '[{"url": "http://127.77.0.1:18471/", "anchor": null}]', '', 1, 1, NULL, '{9}', '{http://127.77.0.1:18471/logo.png}', '{NULL}', '-'),
	(2, 'broken_page', 15, 'error', 'status 404', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /gone"}]', '', 1, 1, NULL, '{9}', '{http://127.77.0.1:18471/gone}', '{"to /gone"}', 'c'),
	(2, 'canonical_missing', 9, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'canonical_missing', 12, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'canonical_missing', 13, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'csp_missing', 9, 'notice', 'on 3 of its pages', NULL, '', 1, 3, NULL, NULL, NULL, NULL, NULL),
	(2, 'doctype_missing', 9, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'doctype_missing', 12, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'doctype_missing', 13, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'duplicate_exact', 12, 'warning', '100% like http://127.77.0.1:18471/b', NULL, '', 1, 2, 'copies of http://127.77.0.1:18471/a', NULL, NULL, NULL, NULL),
	(2, 'duplicate_exact', 13, 'warning', '100% like http://127.77.0.1:18471/a', NULL, '', 2, 2, 'copies of http://127.77.0.1:18471/a', NULL, NULL, NULL, NULL),
	(2, 'framing_unlimited', 9, 'notice', 'on 3 of its pages', NULL, '', 1, 3, NULL, NULL, NULL, NULL, NULL),
	(2, 'image_alt_missing', 9, 'warning', 'http://127.77.0.1:18471/logo.png', NULL, '', 1, 1, NULL, '{9}', '{http://127.77.0.1:18471/logo.png}', '{NULL}', '-'),
	(2, 'image_unsized', 9, 'notice', '/logo.png', NULL, '', 1, 1, NULL, NULL, NULL, NULL, NULL),
	(2, 'language_missing', 9, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'language_missing', 12, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'language_missing', 13, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'link_to_redirect', 14, 'notice', '301 to http://127.77.0.1:18471/a', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /old"}]', '', 1, 1, NULL, '{9}', '{http://127.77.0.1:18471/old}', '{"to /old"}', 'c'),
	(2, 'nosniff_missing', 9, 'notice', 'on 3 of its pages', NULL, '', 1, 3, NULL, NULL, NULL, NULL, NULL),
	(2, 'open_graph_missing', 9, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'open_graph_missing', 12, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'open_graph_missing', 13, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'robots_blocked', 16, 'notice', 'Disallow: /private', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /private"}]', '', 1, 1, NULL, '{9}', '{http://127.77.0.1:18471/private}', '{"to /private"}', 'c'),
	(2, 'thin_page', 9, 'notice', '9 characters', NULL, '', 1, 1, NULL, NULL, NULL, NULL, NULL),
	(2, 'viewport_missing', 9, 'notice', NULL, NULL, '', 1, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'viewport_missing', 12, 'notice', NULL, NULL, '', 2, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL),
	(2, 'viewport_missing', 13, 'notice', NULL, NULL, '', 3, 1, 'every crawled page under http://127.77.0.1:18471/', NULL, NULL, NULL, NULL);

INSERT INTO crawlyard.frontier VALUES
	(7, 0, 42, 'infinity', 'http://127.77.0.2:18471'),
	(7, -1, 43, '2026-12-29 23:55:19.788867+00', NULL);

INSERT INTO crawlyard.likenesses VALUES
	(1, 'exact', 4, 4, 5, 1),
	(1, 'exact', 5, 4, 4, 1),
	(2, 'exact', 12, 12, 13, 1),
	(2, 'exact', 13, 12, 12, 1);
INSERT INTO crawlyard.listed_urls VALUES
	(3, 1, 'http://127.77.0.1:18471/old', '/a', '{"owner":"web"}'),
	(3, 2, 'http://127.77.0.1:18471/gone', '/b', '{"owner":"shop"}');
INSERT INTO crawlyard.origins VALUES
	(1, 'http://127.77.0.1:18471', 'ok', 'User-agent: *
Disallow: /private', NULL, NULL, '2026-12-29 23:54:48.718717+00'),
	(2, 'http://127.77.0.1:18471', 'ok', 'User-agent: *
Disallow: /private', NULL, NULL, '2026-12-29 23:54:50.718709+00'),
	(3, 'http://127.77.0.1:18471', 'ok', 'User-agent: *
Disallow: /private', NULL, NULL, '2026-12-29 23:54:56.730622+00'),
	(5, 'http://127.77.0.1:18471', 'ok', 'User-agent: *
Disallow: /private', NULL, NULL, '2026-12-29 23:55:02.265269+00'),
	(6, 'http://127.77.0.2:18471', 'ok', 'User-agent: *
Disallow: /hidden', NULL, NULL, '2026-12-29 23:55:05.880004+00'),
	(7, 'http://127.77.0.2:18471', 'pending', '', NULL, NULL, NULL),
	(8, 'http://127.77.0.2:18471', 'ok', '', NULL, NULL, '2026-12-29 23:55:20.343103+00');

INSERT INTO crawlyard.page_links VALUES
	(1, '{3,1,4,5,6,7,8}', 'iaaaaaa', '{NULL,"to /","to /a","to /b","to /old","to /gone","to /private"}', NULL, NULL, '-cccccc'),
	(4, '{1}', 'a', '{"to /"}', NULL, NULL, 'c'),
	(5, '{1}', 'a', '{"to /"}', NULL, NULL, 'c'),
	(9, '{11,9,12,13,14,15,16}', 'iaaaaaa', '{NULL,"to /","to /a","to /b","to /old","to /gone","to /private"}', NULL, NULL, '-cccccc'),
	(13, '{9}', 'a', '{"to /"}', NULL, NULL, 'c'),
	(12, '{9}', 'a', '{"to /"}', NULL, NULL, 'c'),
	(20, '{21}', 'a', '{"to /"}', NULL, NULL, 'c'),
	(30, '{32,30,33,34,35,36,37}', 'iaaaaaa', '{NULL,"to /","to /a","to /b","to /old","to /gone","to /private"}', NULL, NULL, '-cccccc'),
	(33, '{30}', 'a', '{"to /"}', NULL, NULL, 'c'),
	(39, '{38,41}', 'aa', '{"to /1","to /hidden"}', NULL, NULL, 'cc'),
	(44, '{46,47}', 'aa', '{"to /1","to /hidden"}', NULL, NULL, 'cc');
INSERT INTO crawlyard.ranks VALUES
	(1, 0.48648648646635967, 1, 2, '{4,5}'),
	(4, 0.2567567567668202, 1, 1, '{1}'),
	(5, 0.2567567567668202, 1, 1, '{1}'),
	(6, NULL, NULL, 1, '{1}'),
	(7, NULL, NULL, 1, '{1}'),
	(8, NULL, NULL, 1, '{1}'),
	(9, 0.48648648646635967, 1, 2, '{12,13}'),
	(12, 0.2567567567668202, 1, 1, '{9}'),
	(13, 0.2567567567668202, 1, 1, '{9}'),
	(14, NULL, NULL, 1, '{9}'),
	(15, NULL, NULL, 1, '{9}'),
	(16, NULL, NULL, 1, '{9}'),
	(17, NULL, NULL, 0, '{}'),
	(18, NULL, NULL, 0, '{}'),
	(20, 1, 1, 0, '{}'),
	(21, NULL, NULL, 1, '{20}'),
	(30, 0.5, 1, 1, '{33}'),
	(33, 0.5, 1, 1, '{30}'),
	(34, NULL, NULL, 1, '{30}'),
	(35, NULL, NULL, 1, '{30}'),
	(36, NULL, NULL, 1, '{30}'),
	(37, NULL, NULL, 1, '{30}'),
	(38, 0.6491228070313491, NULL, 1, '{39}'),
	(39, 0.35087719296865083, 1, 0, '{}'),
	(41, NULL, NULL, 1, '{39}'),
	(44, 0.35087719296865083, 1, 0, '{}'),
	(46, 0.6491228070313491, NULL, 1, '{44}'),
	(47, NULL, NULL, 1, '{44}');


INSERT INTO crawlyard.responses VALUES
	(1, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "370"]]', '\x3bf3d8168dbbedf1de1a720875e1ae7a1d35423e21091c0ea4b3d9a9fbd1e0fe', NULL),
	(4, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(5, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(6, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "0"], ["Location", "/a"]]', NULL, NULL),
	(7, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "4"]]', NULL, NULL),
	(9, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:50 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "367"]]', '\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', NULL),
	(13, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(12, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:48 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(14, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:50 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "0"], ["Location", "/a"]]', NULL, NULL),
	(15, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Tue, 29 Dec 2026 23:54:50 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "4"]]', NULL, NULL);
INSERT INTO crawlyard.schedules VALUES
	(1, 'clear', '0 3 29 2 *', 'UTC', NULL, '2028-02-29 03:00:00+00', '{"typed": ["http://127.77.0.2:18471/1", "http://127.77.0.2:18471/"], "listed": [], "options": {"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}, "secrets": {"auth": "ann:tulip", "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}, "list_rows": []}'),
	(2, 'shop', '0 3 29 2 *', 'UTC', 3, '2028-02-29 03:00:00+00', '{"typed": ["http://127.77.0.1:18471/"], "listed": [], "options": {"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 0.1, "exclude": [], "extract": ["h=h1"], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": true, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": true, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}, "secrets": {"auth": null, "login": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "cookie_file": null, "login_field": [], "on_pages_broker": null}, "list_rows": []}'),
	(3, 'encrypted', '0 3 29 2 *', 'UTC', NULL, '2028-02-29 03:00:00+00', '{"typed": ["http://127.77.0.2:18471/"], "listed": [], "options": {"delay": 0.0, "depth": null, "rules": null, "scope": "host", "folder": null, "render": null, "backoff": 5.0, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "base_url": null, "download": [], "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "logged_in": null, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "hash_routes": false, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "allow_unsafe": false, "check_assets": false, "allow_private": true, "ignore_robots": false, "webhook_audit": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "webhook_if_worse": false, "max_pages_per_domain": null}, "secrets": {"encrypted": "gAAAAABrNEhrex-LSPppkf8QWjBDdX9V0Knb0Xm4u7GzWuRtbrUalkbAFJGY25F_2a9oJd2kl_euaixRIPgDnoKm-o_ggnCkzVcMzkOpSwkVSf4gNsjOg2R34Fu2JTW--IW7hydmZjv9w_9N-nlRbSj4dqjkdG_0geKPW2J4LvBBAMN04AHTWj2H5OdZ1Vx5kD8HprHKiwoaotyPK8_yzo7McciTz_opyz3-yeV-3AXZpqU27JnciGjxVvPYA2FFez8emo4khoKxQmI8w1wweVR0EWxpzd8A7J003JhaTYz6jliUf4NQ44g="}, "list_rows": []}');


INSERT INTO crawlyard.sites VALUES
	(1, 1, 1, NULL, '2026-12-29 23:54:49.705272+00', 5, 0, 0, 0, '[]'),
	(2, 2, 1, NULL, '2026-12-29 23:54:50.801693+00', 5, 0, 0, 0, '[]'),
	(3, 3, 1, NULL, '2026-12-29 23:54:57.750849+00', 3, 0, 0, 0, '[]'),
	(5, 5, 1, NULL, '2026-12-29 23:55:03.321557+00', 2, 0, 0, 0, '[]'),
	(6, 6, 2, NULL, '2026-12-29 23:55:06.770178+00', 2, 0, 0, 0, '[{"name": "visit", "path": "/", "port": null, "rest": {}, "value": "heather", "domain": "127.77.0.2", "secure": false, "comment": null, "discard": true, "expires": null, "rfc2109": false, "version": 0, "comment_url": null, "path_specified": false, "port_specified": false, "domain_specified": false, "domain_initial_dot": false}]'),
	(7, 7, 2, '2026-12-29 23:55:19.784919+00', '2026-12-29 23:55:11.814255+00', 1, 1, 0, 1, '[]'),
	(8, 8, 2, NULL, '2026-12-29 23:55:20.670464+00', 3, 0, 0, 0, '{"encrypted": "gAAAAABrNEhofuhEg38ieOq4oA-sjlLRjXm3bB7oKMU8dV2EwnUKgyCjO52n0Z5RVkTUuc7UZsok9Z5z9hvhBxCQPDYkkjixL0H2kBJDy9UPU8P6gbkCL_qTVdGMSrVk7zkMouLHXP5YLk7mXGHMBPZhhh7Lv0Ln-BoMBH48r3NPpSYBJdptrDIFVoJ4Xs3tILHDzuimcFf44KeRQHek14AaEtHpkzGALI6paDHaYNeJUiHbW-PtjjyUGcvk3unkH29aB-RSFUPd-oRu4J0WA8I1PHktbeEvH8fwy2XZ3TiToJd7jKZEcfroeJPYlAaZqR0wLKw1fiMQZyva0V9wM8Yr4NgKAVcuT-k2hVEWsJGg8RpXK7wO_eQxUxJwdfEXLz2unAzwjhzhX4xHtJyXmkibzXFMoBjfyJIJqN8osUGM0j2t0vYj00rMMLrZZZKrY94wJbsqVn35j9dSLOTrknDVqhtpJjG1PpjvlamURtSiLDy81XUJLpEOb4gQx903hrkSvsd9sj7g"}');
INSERT INTO crawlyard.texts VALUES
	('\x94858bb0d7aa766912358f9e077677a0', 'home Café to /to /ato /bto /oldto /goneto /private'),
	('\xa91e257923eddce815e7c8b4e778ef77', 'twin fmjjy xfvmaiuip gsyl qpar zmfo lvufxstck gvi pdgkqnnj pholu yskumoesp dby yfvrqjqy cqczhzc ttdtkw fzf ailzemsnh dess rgyrabmqz hzyhudthq jemijwu cozelr lewlem poxgm aadbj ylhkhi fkfqvoj ihajorehj ionsfzdsp lwqt rbxpdfi to /'),
	('\x380b59b01481d533ae7add262ee10dd2', '# home

Café

[to /](http://127.77.0.1:18471/)[to /a](http://127.77.0.1:18471/a)[to /b](http://127.77.0.1:18471/b)[to /old](http://127.77.0.1:18471/old)[to /gone](http://127.77.0.1:18471/gone)[to /private](http://127.77.0.1:18471/private)'),
	('\x6bd70cd0284b283c25648c4b43e13f19', '# twin

fmjjy xfvmaiuip gsyl qpar zmfo lvufxstck gvi pdgkqnnj pholu yskumoesp dby yfvrqjqy cqczhzc ttdtkw fzf ailzemsnh dess rgyrabmqz hzyhudthq jemijwu cozelr lewlem poxgm aadbj ylhkhi fkfqvoj ihajorehj ionsfzdsp lwqt rbxpdfi

 [to /](http://127.77.0.1:18471/)'),
	('\x681b8c3e5da13c13c8bddb76ae0c60f2', 'to /1 to /hidden'),
	('\xe3b0c44298fc1c149afbf4c8996fb924', '');

INSERT INTO crawlyard.tries VALUES
	(40, 2, '2026-12-29 23:55:05.846636+00', 0.0029, 200, NULL, NULL),
	(43, 2, '2026-12-29 23:55:10.797403+00', 0.003, 500, 'http_error', NULL),
	(45, 2, '2026-12-29 23:55:20.31242+00', 0.003, 200, NULL, NULL);
INSERT INTO crawlyard.urls VALUES
	(2, 1, 1, NULL, NULL, '2026-12-29 23:54:48.629783+00', 32, 0.0122, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(1, 1, 1, NULL, NULL, '2026-12-29 23:54:48.768451+00', 370, 0.0032, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(17, 3, 3, NULL, 20, '2026-12-29 23:54:56.782722+00', 0, 0.008, 0, 1, 0, 0, 301, 0, 1, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/old', NULL, NULL, 'text/html; charset=utf-8', 'http://127.77.0.1:18471/a', NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(18, 3, 3, NULL, NULL, '2026-12-29 23:54:56.788324+00', 4, 0.0073, 0, 1, 0, 0, 404, 0, 1, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/gone', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(20, 3, 3, 17, NULL, '2026-12-29 23:54:56.899373+00', 430, 0.0025, 0, 1, 0, 0, 200, 0, 1, 1, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(8, 1, NULL, 1, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/private', 'robots', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(6, 1, 1, 1, 4, '2026-12-29 23:54:48.896555+00', 0, 0.0018, 1, 1, 0, 0, 301, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/old', NULL, NULL, 'text/html; charset=utf-8', 'http://127.77.0.1:18471/a', NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(4, 1, 1, 1, NULL, '2026-12-29 23:54:48.891995+00', 430, 0.0036, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(5, 1, 1, 1, NULL, '2026-12-29 23:54:48.893272+00', 430, 0.0031, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/b', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(7, 1, 1, 1, NULL, '2026-12-29 23:54:48.898464+00', 4, 0.0015, 1, 1, 0, 0, 404, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/gone', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(21, 3, NULL, 20, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 1, 0, 0, 0, 0, false, 'page', NULL, 'http://127.77.0.1:18471/', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(3, 1, 1, 1, NULL, '2026-12-29 23:54:48.960662+00', 4, 0.0021, 1, 1, 0, 0, 200, 2, 0, 0, 0, 0, true, 'page', 'fetched', 'http://127.77.0.1:18471/logo.png', NULL, NULL, 'image/png', NULL, NULL, NULL, NULL, 0, false, 0, NULL, '', NULL),
	(10, 2, 2, NULL, NULL, '2026-12-29 23:54:50.672208+00', 32, 0.0086, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(9, 2, 2, NULL, NULL, '2026-12-29 23:54:50.800451+00', 367, 0.0049, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(40, 6, 6, NULL, NULL, '2026-12-29 23:55:05.846636+00', 31, 0.0029, -1, 2, 0, 0, 200, 0, 0, 1, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.2:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL, 'http://127.77.0.2:18471/rules', 0, false, NULL, NULL, NULL, NULL),
	(16, 2, NULL, 9, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/private', 'robots', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(14, 2, 2, 9, 12, '2026-12-29 23:54:50.919682+00', 0, 0.0109, 1, 1, 0, 0, 301, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/old', NULL, NULL, 'text/html; charset=utf-8', 'http://127.77.0.1:18471/a', NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(13, 2, 2, 9, NULL, '2026-12-29 23:54:50.918553+00', 430, 0.0141, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/b', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(12, 2, 2, 9, NULL, '2026-12-29 23:54:50.918233+00', 430, 0.0169, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(15, 2, 2, 9, NULL, '2026-12-29 23:54:50.92047+00', 4, 0.016, 1, 1, 0, 0, 404, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/gone', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(11, 2, 2, 9, NULL, '2026-12-29 23:54:51.026482+00', 4, 0.0027, 1, 1, 0, 0, 200, 2, 0, 0, 0, 0, true, 'page', 'fetched', 'http://127.77.0.1:18471/logo.png', NULL, NULL, 'image/png', NULL, NULL, NULL, NULL, 0, false, 0, NULL, '', NULL),
	(19, 3, 3, NULL, NULL, '2026-12-29 23:54:56.679425+00', 32, 0.0059, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(31, 5, 5, NULL, NULL, '2026-12-29 23:55:02.215647+00', 32, 0.0069, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(43, 7, 7, NULL, NULL, '2026-12-29 23:55:10.797403+00', 0, 0.003, -1, 2, 0, 1, 500, 0, 0, 1, 0, 0, false, 'robots', 'queued', 'http://127.77.0.2:18471/robots.txt', 'http_error', NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, 'http://127.77.0.2:18471/rules', 0, false, NULL, NULL, NULL, NULL),
	(33, 5, 5, 30, NULL, '2026-12-29 23:55:02.372215+00', 430, 0.0022, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(32, 5, NULL, 30, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 2, 0, 0, 0, 0, false, 'page', NULL, 'http://127.77.0.1:18471/logo.png', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(38, 6, 6, NULL, NULL, '2026-12-29 23:55:05.905581+00', 76, 0.0028, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.2:18471/1', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(39, 6, 6, NULL, NULL, '2026-12-29 23:55:05.906302+00', 131, 0.007, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.2:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(41, 6, NULL, 39, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.2:18471/hidden', 'robots', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(30, 5, 5, NULL, NULL, '2026-12-29 23:55:02.296973+00', 367, 0.0023, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(42, 7, 7, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, 0, 2, 0, 0, 0, false, 'page', 'queued', 'http://127.77.0.2:18471/', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(34, 5, NULL, 30, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/b', 'max_pages', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(35, 5, NULL, 30, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/old', 'max_pages', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(36, 5, NULL, 30, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/gone', 'max_pages', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(37, 5, NULL, 30, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/private', 'robots', NULL, NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL),
	(45, 8, 8, NULL, NULL, '2026-12-29 23:55:20.31242+00', 0, 0.003, -1, 2, 0, 0, 200, 0, 0, 1, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.2:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL, 'http://127.77.0.2:18471/rules', 0, false, NULL, NULL, NULL, NULL),
	(46, 8, 8, 44, NULL, '2026-12-29 23:55:20.472536+00', 76, 0.0063, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.2:18471/1', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(44, 8, 8, NULL, NULL, '2026-12-29 23:55:20.38346+00', 131, 0.0023, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.2:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL),
	(47, 8, 8, 44, NULL, '2026-12-29 23:55:20.4752+00', 4, 0.0056, 1, 1, 0, 0, 404, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.2:18471/hidden', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL, NULL, 0, false, 0, NULL, NULL, NULL);

SELECT pg_catalog.setval('crawlyard.chores_id_seq', 7, true);
SELECT pg_catalog.setval('crawlyard.corpora_id_seq', 7, true);
SELECT pg_catalog.setval('crawlyard.corpus_cursors', 16, true);
SELECT pg_catalog.setval('crawlyard.crawls_id_seq', 8, true);
SELECT pg_catalog.setval('crawlyard.documents_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.domains_id_seq', 2, true);
SELECT pg_catalog.setval('crawlyard.leases_id_seq', 26, true);
SELECT pg_catalog.setval('crawlyard.page_links_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.ranks_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.released_content_id_seq', 4, true);
SELECT pg_catalog.setval('crawlyard.responses_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.schedules_id_seq', 3, true);
SELECT pg_catalog.setval('crawlyard.search_entries_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.sites_id_seq', 8, true);
SELECT pg_catalog.setval('crawlyard.urls_id_seq', 47, true);
ALTER TABLE ONLY crawlyard.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY crawlyard.analyses
    ADD CONSTRAINT analyses_pkey PRIMARY KEY (crawl_id, kind);
ALTER TABLE ONLY crawlyard.audits
    ADD CONSTRAINT audits_pkey PRIMARY KEY (crawl_id, profile);
ALTER TABLE ONLY crawlyard.bodies
    ADD CONSTRAINT bodies_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crawlyard.chores
    ADD CONSTRAINT chores_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.corpora
    ADD CONSTRAINT corpora_once UNIQUE (name);
ALTER TABLE ONLY crawlyard.corpora
    ADD CONSTRAINT corpora_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.corpus_pages
    ADD CONSTRAINT corpus_pages_pkey PRIMARY KEY (key);
ALTER TABLE ONLY crawlyard.crawl_stats
    ADD CONSTRAINT crawl_stats_pkey PRIMARY KEY (crawl_id, at);
ALTER TABLE ONLY crawlyard.crawls
    ADD CONSTRAINT crawls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (crawl_id);
ALTER TABLE ONLY crawlyard.deleted_totals
    ADD CONSTRAINT deleted_totals_pkey PRIMARY KEY (name);
ALTER TABLE ONLY crawlyard.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.domains
    ADD CONSTRAINT domains_once UNIQUE (name);
ALTER TABLE ONLY crawlyard.domains
    ADD CONSTRAINT domains_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (crawl_id, profile, check_name, url_id);
ALTER TABLE ONLY crawlyard.fingerprints
    ADD CONSTRAINT fingerprints_pkey PRIMARY KEY (crawl_id, fingerprint);
ALTER TABLE ONLY crawlyard.frontier
    ADD CONSTRAINT frontier_pkey PRIMARY KEY (site_id, depth, url_id);
ALTER TABLE ONLY crawlyard.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.likenesses
    ADD CONSTRAINT likenesses_pkey PRIMARY KEY (crawl_id, kind, url_id);
ALTER TABLE ONLY crawlyard.listed_urls
    ADD CONSTRAINT listed_urls_pkey PRIMARY KEY (crawl_id, "position");
ALTER TABLE ONLY crawlyard.origins
    ADD CONSTRAINT origins_pkey PRIMARY KEY (crawl_id, origin);
ALTER TABLE ONLY crawlyard.outside_urls
    ADD CONSTRAINT outside_urls_pkey PRIMARY KEY (crawl_id, place, first_url_id);
ALTER TABLE ONLY crawlyard.page_links
    ADD CONSTRAINT page_links_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.ranks
    ADD CONSTRAINT ranks_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.redirect_roots
    ADD CONSTRAINT redirect_roots_pkey PRIMARY KEY (crawl_id, "position");
ALTER TABLE ONLY crawlyard.released_content
    ADD CONSTRAINT released_content_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.responses
    ADD CONSTRAINT responses_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.schedules
    ADD CONSTRAINT schedules_once UNIQUE (name);
ALTER TABLE ONLY crawlyard.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.search_entries
    ADD CONSTRAINT search_entries_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.sitemap_entries
    ADD CONSTRAINT sitemap_entries_pkey PRIMARY KEY (sitemap_id, url_id);
ALTER TABLE ONLY crawlyard.sites
    ADD CONSTRAINT sites_once UNIQUE (domain_id, crawl_id);
ALTER TABLE ONLY crawlyard.sites
    ADD CONSTRAINT sites_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crawlyard.traps
    ADD CONSTRAINT traps_pkey PRIMARY KEY (crawl_id, suspicion);
ALTER TABLE ONLY crawlyard.tries
    ADD CONSTRAINT tries_pkey PRIMARY KEY (url_id, attempt);
ALTER TABLE ONLY crawlyard.urls
    ADD CONSTRAINT urls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX chores_by_kind ON crawlyard.chores USING btree (kind, due_at);
CREATE INDEX corpus_pages_by_cursor ON crawlyard.corpus_pages USING btree (corpus_id, cursor);
CREATE INDEX corpus_pages_by_page ON crawlyard.corpus_pages USING btree (page_id) WHERE (page_id IS NOT NULL);
CREATE INDEX crawls_by_name ON crawlyard.crawls USING btree (name, id);
CREATE INDEX crawls_not_ended ON crawlyard.crawls USING btree (state) WHERE (state = ANY (ARRAY['running'::text, 'paused'::text]));
CREATE INDEX documents_by_main_text ON crawlyard.documents USING btree (main_text_hash) WHERE (main_text_hash IS NOT NULL);
CREATE INDEX documents_by_text ON crawlyard.documents USING btree (text_hash);
CREATE INDEX domains_by_owner ON crawlyard.domains USING btree (worker_id) WHERE (worker_id IS NOT NULL);
CREATE INDEX findings_in_order ON crawlyard.findings USING btree (crawl_id, profile, check_name, "position");
CREATE INDEX frontier_by_origin ON crawlyard.frontier USING btree (awaited_origin) WHERE (awaited_origin IS NOT NULL);
CREATE INDEX responses_by_body ON crawlyard.responses USING btree (body_hash) WHERE (body_hash IS NOT NULL);
CREATE INDEX responses_by_rendered ON crawlyard.responses USING btree (rendered_hash) WHERE (rendered_hash IS NOT NULL);
CREATE INDEX search_entries_by_word ON crawlyard.search_entries USING gin (words);
CREATE INDEX sitemap_entries_by_url ON crawlyard.sitemap_entries USING btree (url_id);
CREATE INDEX sites_by_due_time ON crawlyard.sites USING btree (crawl_id, due_at);
CREATE INDEX sites_by_queued ON crawlyard.sites USING btree (crawl_id, queued, admitted);
CREATE INDEX urls_by_crawl ON crawlyard.urls USING btree (crawl_id, id);
CREATE UNIQUE INDEX urls_once ON crawlyard.urls USING btree (crawlyard.url_key(crawl_id, role, url));
ALTER TABLE ONLY crawlyard.analyses
    ADD CONSTRAINT analyses_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.audits
    ADD CONSTRAINT audits_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.chores
    ADD CONSTRAINT chores_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.crawl_stats
    ADD CONSTRAINT crawl_stats_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.credentials
    ADD CONSTRAINT credentials_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.findings
    ADD CONSTRAINT findings_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.fingerprints
    ADD CONSTRAINT fingerprints_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.likenesses
    ADD CONSTRAINT likenesses_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.listed_urls
    ADD CONSTRAINT listed_urls_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.origins
    ADD CONSTRAINT origins_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.outside_urls
    ADD CONSTRAINT outside_urls_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.redirect_roots
    ADD CONSTRAINT redirect_roots_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.sites
    ADD CONSTRAINT sites_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.traps
    ADD CONSTRAINT traps_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
