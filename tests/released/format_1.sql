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
CREATE FUNCTION crawlyard.url_host(url text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN regexp_replace(split_part(url, '/'::text, 3), '[:][0-9]+$'::text, ''::text);
CREATE FUNCTION crawlyard.page_key(url text, host_a text, host_b text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN ((host_a IS NOT NULL) AND (ARRAY[split_part(url, '/'::text, 3), crawlyard.url_host(url)] && ARRAY[host_a, host_b])) THEN regexp_replace(url, '^[a-z]+://[^/]+'::text, ''::text) ELSE url END;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE crawlyard.analyses (
    crawl_id bigint NOT NULL,
    kind text NOT NULL,
    revision bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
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
    CONSTRAINT crawls_state CHECK ((state = ANY (ARRAY['running'::text, 'paused'::text, 'finished'::text, 'cancelled'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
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
    charset text NOT NULL,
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
    headers jsonb NOT NULL
);
ALTER TABLE ONLY crawlyard.documents ALTER COLUMN element_ids SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.documents ALTER COLUMN json_ld SET COMPRESSION lz4;
CREATE TABLE crawlyard.findings (
    crawl_id bigint NOT NULL,
    check_name text NOT NULL,
    url_id bigint NOT NULL,
    severity text NOT NULL,
    detail text,
    linked_from jsonb
);
CREATE TABLE crawlyard.page_links (
    url_id bigint NOT NULL,
    targets bigint[] NOT NULL,
    kinds text NOT NULL,
    anchors text[],
    rels text[],
    fragments text[]
);
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN targets SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN anchors SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN rels SET COMPRESSION lz4;
ALTER TABLE ONLY crawlyard.page_links ALTER COLUMN fragments SET COMPRESSION lz4;
CREATE TABLE crawlyard.sitemap_entries (
    sitemap_id bigint NOT NULL,
    url_id bigint NOT NULL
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
    refusals integer NOT NULL,
    faults smallint NOT NULL,
    status smallint,
    via smallint NOT NULL,
    seed smallint NOT NULL,
    hops smallint NOT NULL,
    growth smallint NOT NULL,
    sequence integer NOT NULL,
    is_check boolean NOT NULL,
    role text NOT NULL,
    state text,
    url text NOT NULL,
    reason text,
    detail text,
    content_type text,
    redirect_to text,
    suspicion text,
    directives text[],
    CONSTRAINT urls_state CHECK ((state = ANY (ARRAY['queued'::text, 'fetched'::text, 'failed'::text, 'skipped'::text])))
);
CREATE FUNCTION crawlyard.diff(old_id bigint, new_id bigint, host_a text DEFAULT NULL::text, host_b text DEFAULT NULL::text) RETURNS TABLE(url text, change text, old text, new text)
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 WITH RECURSIVE side AS NOT MATERIALIZED (
          SELECT u.crawl_id,
             u.id,
             u.url,
             u.role,
             crawlyard.page_key(u.url, diff.host_a, diff.host_b) AS key,
             u.state,
             u.reason,
             u.status,
             u.seed,
             u.redirect_to_id,
             crawlyard.page_key(u.redirect_to, diff.host_a, diff.host_b) AS redirect_to,
             d.title,
             d.description,
             d.h1,
             crawlyard.page_key(d.canonical, diff.host_a, diff.host_b) AS canonical,
             d.text_hash,
             d.word_count,
             ((u.status = 200) AND ('noindex'::text <> ALL (COALESCE(u.directives, '{}'::text[]))) AND (crawlyard.page_key(COALESCE(d.canonical, u.url), diff.host_a, diff.host_b) = crawlyard.page_key(u.url, diff.host_a, diff.host_b))) AS indexable
            FROM (crawlyard.urls u
              LEFT JOIN crawlyard.documents d ON ((d.url_id = u.id)))
           WHERE ((u.state IS NOT NULL) AND (NOT u.is_check) AND (u.role <> 'robots'::text))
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
             side.redirect_to_id,
             side.redirect_to,
             side.title,
             side.description,
             side.h1,
             side.canonical,
             side.text_hash,
             side.word_count,
             side.indexable
            FROM side
           WHERE (side.crawl_id = diff.old_id)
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
             side.redirect_to_id,
             side.redirect_to,
             side.title,
             side.description,
             side.h1,
             side.canonical,
             side.text_hash,
             side.word_count,
             side.indexable
            FROM side
           WHERE (side.crawl_id = diff.new_id)
         ), missed AS MATERIALIZED (
          SELECT a.crawl_id,
             a.id,
             a.url,
             a.role,
             a.key,
             a.state,
             a.reason,
             a.status,
             a.seed,
             a.redirect_to_id,
             a.redirect_to,
             a.title,
             a.description,
             a.h1,
             a.canonical,
             a.text_hash,
             a.word_count,
             a.indexable,
             b.state AS new_state,
             b.reason AS new_reason
            FROM (a
              LEFT JOIN b USING (key, role))
           WHERE ((a.state = 'fetched'::text) AND (b.state IS DISTINCT FROM 'fetched'::text))
         ), unreached(id) AS (
          SELECT missed.id
            FROM missed
           WHERE ((missed.new_state IS NOT NULL) OR (missed.role = 'sitemap'::text) OR (missed.seed > 0) OR (EXISTS ( SELECT
                    FROM crawlyard.crawls
                   WHERE ((crawls.id = diff.new_id) AND ((crawls.state <> 'finished'::text) OR (crawls.stop_reason IS NOT NULL))))))
         UNION
          SELECT next.next
            FROM (unreached
              JOIN crawlyard.urls u USING (id)),
             LATERAL unnest(((( SELECT page_links.targets
                    FROM crawlyard.page_links
                   WHERE (page_links.url_id = u.id)) || u.redirect_to_id) || ARRAY( SELECT sitemap_entries.url_id
                    FROM crawlyard.sitemap_entries
                   WHERE (sitemap_entries.sitemap_id = u.id)))) next(next)
           WHERE (next.next IN ( SELECT missed.id
                    FROM missed))
         ), finding AS (
          SELECT f.crawl_id,
             f.check_name,
             f.url_id,
             u.url,
             crawlyard.page_key(u.url, diff.host_a, diff.host_b) AS key
            FROM (crawlyard.findings f
              JOIN crawlyard.urls u ON ((u.id = f.url_id)))
           WHERE (f.crawl_id = ANY (ARRAY[diff.old_id, diff.new_id]))
         )
  SELECT missed.url,
         CASE
             WHEN (missed.id IN ( SELECT unreached.id
                FROM unreached)) THEN 'not_checked'::text
             ELSE 'gone'::text
         END AS "case",
     (missed.status)::text AS status,
     COALESCE(missed.new_reason, missed.new_state) AS "coalesce"
    FROM missed
   WHERE ((missed.role = 'page'::text) AND (((missed.new_reason = 'robots'::text) AND missed.indexable) IS NOT TRUE))
 UNION ALL
  SELECT missed.url,
     'indexable'::text,
     'true'::text,
     'false'::text
    FROM missed
   WHERE ((missed.role = 'page'::text) AND (missed.new_reason = 'robots'::text) AND missed.indexable)
 UNION ALL
  SELECT b.url,
         CASE
             WHEN (a.state IS NULL) THEN 'added'::text
             ELSE 'not_checked'::text
         END AS "case",
     COALESCE(a.reason, a.state) AS "coalesce",
     (b.status)::text AS status
    FROM (b
      LEFT JOIN a USING (key, role))
   WHERE ((b.role = 'page'::text) AND (b.state = 'fetched'::text) AND (a.state IS DISTINCT FROM 'fetched'::text))
 UNION ALL
  SELECT b.url,
     field.name,
     field.old,
     field.new
    FROM (a
      JOIN b USING (key, role)),
     LATERAL ( VALUES ('status'::text,(a.status)::text,(b.status)::text,(a.status <> b.status)), ('redirect'::text,a.redirect_to,b.redirect_to,(a.redirect_to IS DISTINCT FROM b.redirect_to)), ('title'::text,a.title,b.title,(a.title IS DISTINCT FROM b.title)), ('description'::text,a.description,b.description,(a.description IS DISTINCT FROM b.description)), ('h1'::text,a.h1,b.h1,(a.h1 IS DISTINCT FROM b.h1)), ('canonical'::text,a.canonical,b.canonical,(a.canonical IS DISTINCT FROM b.canonical)), ('indexable'::text,(a.indexable)::text,(b.indexable)::text,(a.indexable <> b.indexable)), ('text'::text,(a.word_count || ' words'::text),(b.word_count || ' words'::text),(a.text_hash IS DISTINCT FROM b.text_hash))) field(name, old, new, differs)
   WHERE ((a.role = 'page'::text) AND (a.state = 'fetched'::text) AND (b.state = 'fetched'::text) AND field.differs AND ((field.name = 'status'::text) OR (a.status = b.status)))
 UNION ALL
  SELECT f.url,
     'finding_new'::text,
     NULL::text,
     f.check_name
    FROM finding f
   WHERE ((f.crawl_id = diff.new_id) AND (NOT (EXISTS ( SELECT
            FROM finding
           WHERE ((finding.crawl_id = diff.old_id) AND ((finding.check_name = f.check_name) AND (finding.key = f.key)))))) AND (EXISTS ( SELECT
            FROM crawlyard.analyses
           WHERE ((analyses.crawl_id = diff.old_id) AND (analyses.kind = 'audit'::text)))))
 UNION ALL
  SELECT f.url,
     'finding_fixed'::text,
     f.check_name,
     NULL::text
    FROM finding f
   WHERE ((f.crawl_id = diff.old_id) AND (NOT (EXISTS ( SELECT
            FROM finding
           WHERE ((finding.crawl_id = diff.new_id) AND ((finding.check_name = f.check_name) AND (finding.key = f.key)))))) AND (NOT (EXISTS ( SELECT
            FROM unreached
           WHERE (unreached.id = f.url_id)))) AND (NOT (EXISTS ( SELECT
            FROM b
           WHERE ((b.key = f.key) AND (b.state <> 'fetched'::text))))) AND ((EXISTS ( SELECT
            FROM a
           WHERE (a.id = f.url_id))) OR ((NOT (EXISTS ( SELECT
            FROM unreached))) AND ( SELECT (count(DISTINCT ROW((crawls.options -> 'check_assets'::text), (crawls.options -> 'check_external'::text))) = 1)
            FROM crawlyard.crawls
           WHERE (crawls.id = ANY (ARRAY[diff.old_id, diff.new_id]))))) AND (EXISTS ( SELECT
            FROM crawlyard.analyses
           WHERE ((analyses.crawl_id = diff.new_id) AND (analyses.kind = 'audit'::text)))));
END;
CREATE FUNCTION crawlyard.link_kind(letter text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE lower((letter COLLATE "C")) WHEN 'a'::text THEN 'a'::text WHEN 'm'::text THEN 'area'::text WHEN 'f'::text THEN 'frame'::text WHEN 'r'::text THEN 'refresh'::text WHEN 'c'::text THEN 'canonical'::text WHEN 'l'::text THEN 'alternate'::text WHEN 'h'::text THEN 'hreflang'::text WHEN 'p'::text THEN 'pagination'::text WHEN 'i'::text THEN 'image'::text WHEN 'j'::text THEN 'script'::text WHEN 's'::text THEN 'style'::text WHEN 'v'::text THEN 'media'::text ELSE NULL::text END;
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
    (((t.state IS NOT NULL) AND (NOT t.is_check)) OR (crawlyard.url_host(t.url) = crawlyard.url_host(s.url))) AS internal
   FROM (((crawlyard.urls s
     JOIN crawlyard.page_links p ON (((p.url_id = s.id) AND (p.anchors IS NOT NULL))))
     CROSS JOIN LATERAL UNNEST(p.targets, string_to_array(p.kinds, NULL::text), p.anchors, p.rels, p.fragments) WITH ORDINALITY l(target_id, letter, anchor, rel, fragment, "position"))
     LEFT JOIN crawlyard.urls t ON ((t.id = l.target_id)));
CREATE VIEW crawlyard.audit AS
 SELECT f.crawl_id,
    f.severity,
    f.check_name,
    f.url_id AS page_id,
    u.url,
    f.detail,
    f.linked_from
   FROM (crawlyard.findings f
     LEFT JOIN crawlyard.urls u ON ((u.id = f.url_id)));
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
            WHEN (urls.via < 2) THEN 'external'::text
            ELSE 'asset'::text
        END AS kind,
    urls.status,
    urls.reason,
    urls.detail,
    urls.redirect_to,
        CASE
            WHEN (urls.state = 'queued'::text) THEN 'queued'::text
            WHEN ((urls.status = ANY (ARRAY[401, 403, 405, 406, 407, 418, 429, 451, 503, 999])) OR (urls.reason = 'robots'::text)) THEN 'blocked'::text
            WHEN ((urls.reason = 'robots_unreachable'::text) AND (urls.detail ~ 'status (429|503)'::text)) THEN 'blocked'::text
            WHEN ((urls.state = 'fetched'::text) AND (urls.status < 400)) THEN 'ok'::text
            WHEN (((urls.state = 'skipped'::text) AND (urls.reason <> ALL (ARRAY['robots_unreachable'::text, 'domain_down'::text, 'trap'::text]))) OR (urls.reason = 'private_address'::text)) THEN 'not_checked'::text
            ELSE 'broken'::text
        END AS verdict
   FROM crawlyard.urls
  WHERE urls.is_check;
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
CREATE TABLE crawlyard.credentials (
    crawl_id bigint NOT NULL,
    options jsonb NOT NULL,
    origins text[] DEFAULT '{}'::text[] NOT NULL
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
    hold text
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
    due_at timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off);
CREATE TABLE crawlyard.ranks (
    url_id bigint NOT NULL,
    rank double precision,
    own_domain_share double precision,
    inlinks integer NOT NULL,
    sources bigint[] NOT NULL
);
CREATE TABLE crawlyard.texts (
    hash bytea NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY crawlyard.texts ALTER COLUMN text SET COMPRESSION lz4;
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
    ((u.state = 'fetched'::text) AND (u.status = 200) AND ('noindex'::text <> ALL (COALESCE(u.directives, '{}'::text[]))) AND (COALESCE(d.canonical, u.url) = u.url)) AS indexable,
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
  WHERE ((u.role = 'page'::text) AND (u.state IS NOT NULL) AND (NOT u.is_check));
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
    all_links.internal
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
        CASE
            WHEN (l.expected IS NOT NULL) THEN ((NOT last.is_loop) AND ((l.expected = p.url) OR (l.expected = regexp_replace(p.url, '^[a-z]+://[^/]+'::text, ''::text))))
            ELSE NULL::boolean
        END AS matches,
    l.columns
   FROM (((crawlyard.listed_urls l
     JOIN crawlyard.urls first ON ((crawlyard.url_key(first.crawl_id, first.role, first.url) = crawlyard.url_key(l.crawl_id, 'page'::text, l.url))))
     CROSS JOIN LATERAL ( WITH RECURSIVE hop(id, next, hops) AS (
                 SELECT first.id,
                    first.redirect_to_id,
                    0 AS "?column?"
                UNION ALL
                 SELECT u.id,
                    u.redirect_to_id,
                    (hop_1.hops + 1)
                   FROM (hop hop_1
                     JOIN crawlyard.urls u ON ((u.id = hop_1.next)))
                ) CYCLE id SET is_loop USING seen
         SELECT hop.id,
            hop.hops,
            hop.is_loop
           FROM hop
          ORDER BY hop.hops DESC
         LIMIT 1) last)
     LEFT JOIN crawlyard.pages p ON ((p.id = last.id)));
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
    recipe jsonb NOT NULL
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
  WHERE (p.ok AND (p.word_count IS NOT NULL));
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
	('0003');
INSERT INTO crawlyard.analyses VALUES
	(1, 'rank', 5, '2026-12-26 08:27:57.585492+00'),
	(2, 'rank', 5, '2026-12-26 08:27:58.615179+00'),
	(1, 'duplicates', 5, '2026-12-26 08:27:59.279701+00'),
	(1, 'audit', 5, '2026-12-26 08:27:59.268369+00'),
	(2, 'duplicates', 5, '2026-12-26 08:27:59.518226+00'),
	(2, 'audit', 5, '2026-12-26 08:27:59.500077+00'),
	(3, 'rank', 4, '2026-12-26 08:28:00.479371+00');
INSERT INTO crawlyard.bodies VALUES
	('\x3bf3d8168dbbedf1de1a720875e1ae7a1d35423e21091c0ea4b3d9a9fbd1e0fe', '\x28b52ffd607200b50600d28d2820a025cd01ffb9aa1a2dfadfcace24b41c49d29234ab90650869c3666ee23fac0198e63a0112d294313a8a8fe2a2c84c73e6dc584c210e45f68958133062650a6120c9d14a87cd9cc0c091056c87833587833d6429d7e1e170717852d71c16417214ef1565bb6e07fc90c9b9bfc8c04c8f18ab27e99ddb3ff82714a2993663e38571ea961023d153085dc99eadebcce9e27d1bb8c82b4540559dfaf0a4eea15abd1713003033102aab9f022d0cf8c4c8547244850d90073096530a4e7cdd3481752c8988072844c927b280afe34e4396c32403'),
	('\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\x28b52ffd60ae005509004618441b7025d6010c43900576c9daa6584a51faffe16a9318c5e00750c52f3a003c003c00b0cf8602dfde78b05daeb7725fc13f4010f4db7eb0b8f0e0eab892426e1204ebf45d7bdd19ce5b4cbf1548e85b0b40db7af54149970f6aaef9045f8bf1a3683950cad20e956b9e6844dea6341e97b2d42d6af0c99853281e146014e083de5277d04c903828e9f2709000205383fc35347eb9994f950fc515862db7ec0877527836fc06718426d3482ef949b74d5b7ad5a83347a7ee170d3705527c220c4916353f89f428173ae590f34a831ccfde430e23c54887331c36120641a036e1eb70501cce52290e88e48d30ed51a646c907d7196f0299f23a830ba20ef5c507b7794624d53b6300e3dd3666db93b60d0c07002dde26eaad858387199d4f64015fc79d862c874906'),
	('\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', '\x28b52ffd606f009d0600524d2720a025cd01ffb9aa1a2db2ffcbce24b41c49d29234ab90650869c3666ee23fac0198e63a0312d294313a8a8fe2a2c84c73e6dc584c210e45f68958133062650a6120c9d14a87cd9cc0c091056c87833587833d6429d7e1e170610e8b20398af78ab25db70d3f6472ee2f0260a6478cd593f4ceedebe2fdc13fa110cdb4191b2f8c53b78418899e42e84af66c5d87e66e507602aaead48727750fd5eabd14003033102aab9f022d0cf8c4c8547244850d90073096530a4e7cdd3481752c8988078a5037ccd8fa0ca43b8da85ceb6dc103');
INSERT INTO crawlyard.crawl_stats VALUES
	(1, '2026-12-26 08:27:56+00', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
	(1, '2026-12-26 08:27:57+00', 0, 5, 0, 7, 0, 1270, 0.034788674000026276, 5, 1, 1, 0),
	(2, '2026-12-26 08:27:58+00', 0, 5, 0, 7, 0, 1267, 0.015051394000039409, 5, 1, 1, 0),
	(3, '2026-12-26 08:28:00+00', 0, 3, 0, 4, 0, 466, 0.011084427999975333, 2, 1, 1, 0),
	(4, '2026-12-26 08:28:01+00', 1, 0, 0, 2, 1, 0, 0.005615950000020575, 0, 1, 0, 1);
INSERT INTO crawlyard.crawls VALUES
	(1, 'shop', 'finished', NULL, '{"delay": 0.0, "depth": null, "scope": "host", "render": null, "backoff": 0.1, "exclude": [], "extract": ["h=h1"], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "keep_bodies": true, "keep_params": false, "max_retries": 3, "strip_param": [], "check_assets": true, "allow_private": true, "ignore_robots": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "max_pages_per_domain": null}', '{http://127.77.0.1:18471/}', 2, 5, '{}', NULL, '2026-12-26 08:27:56.695423+00', '2026-12-26 08:27:57.487508+00', NULL, 0.792085, 0, 5, 0, 1, 0, 7, 0, 1270, 0, 0, 0, '{"status:200": 3, "status:301": 1, "status:404": 1, "latency:0.05": 7, "skipped:robots": 1, "microseconds:all": 34790}'),
	(3, 'moved', 'finished', NULL, '{"delay": 0.0, "depth": null, "scope": "any", "render": null, "backoff": 0.1, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": true, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "keep_bodies": false, "keep_params": true, "max_retries": 3, "strip_param": [], "check_assets": false, "allow_private": true, "ignore_robots": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "max_pages_per_domain": null}', '{}', 1, 4, '{}', NULL, '2026-12-26 08:28:00.161596+00', '2026-12-26 08:28:00.348152+00', NULL, 0.186556, 0, 3, 0, 0, 0, 4, 0, 466, 0, 0, 0, '{"status:200": 1, "status:301": 1, "status:404": 1, "latency:0.05": 4, "microseconds:all": 11084}'),
	(4, 'members', 'paused', NULL, '{"delay": 0.0, "depth": null, "scope": "host", "render": null, "backoff": 8.0, "exclude": [], "extract": [], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "keep_bodies": false, "keep_params": false, "max_retries": 3, "strip_param": [], "check_assets": false, "allow_private": true, "ignore_robots": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "max_pages_per_domain": null}', '{http://127.77.0.2:18471/}', 3, 4, '{}', NULL, '2026-12-26 08:28:01.054835+00', NULL, NULL, 1.143553, 1, 0, 0, 0, 2, 2, 1, 0, 0, 0, 0, '{"latency:0.05": 2, "microseconds:all": 5616, "retry:http_error": 1}'),
	(2, 'shop', 'finished', NULL, '{"delay": 0.0, "depth": null, "scope": "host", "render": null, "backoff": 0.1, "exclude": [], "extract": ["h=h1"], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "keep_bodies": true, "keep_params": false, "max_retries": 3, "strip_param": [], "check_assets": true, "allow_private": true, "ignore_robots": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "max_pages_per_domain": null}', '{http://127.77.0.1:18471/}', 2, 5, '{1}', NULL, '2026-12-26 08:27:58.309636+00', '2026-12-26 08:27:58.551678+00', NULL, 0.242042, 0, 5, 0, 1, 0, 7, 0, 1267, 2, 1, 0, '{"status:200": 3, "status:301": 1, "status:404": 1, "latency:0.05": 7, "skipped:robots": 1, "microseconds:all": 15051}');
INSERT INTO crawlyard.credentials VALUES
	(1, '{"auth": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "on_pages_broker": null}', '{}'),
	(2, '{"auth": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "on_pages_broker": null}', '{}'),
	(3, '{"auth": null, "proxy": null, "cookie": [], "header": [], "webhook": null, "on_pages_broker": null}', '{}'),
	(4, '{"auth": "me:sesame", "proxy": null, "cookie": ["id=7"], "header": [], "webhook": null, "on_pages_broker": null}', '{http://127.77.0.2:18471}');
INSERT INTO crawlyard.documents VALUES
	(1, 9, '\x3bf3d8168dbbedf1de1a720875e1ae7a1d35423e21091c0ea4b3d9a9fbd1e0fe', '\x94858bb0d7aa766912358f9e077677a0', 'All about home', 'A description of home that is long enough to say what the page holds.', 'home', NULL, NULL, 'utf-8', 0, 9, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "home"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}'),
	(4, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}'),
	(5, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}'),
	(9, 9, '\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', '\x94858bb0d7aa766912358f9e077677a0', 'A new title', 'A description of home that is long enough to say what the page holds.', 'home', NULL, NULL, 'utf-8', 0, 9, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "home"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}'),
	(12, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}'),
	(13, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, '{"h": "twin"}', NULL, '{"content-type": ["text/html; charset=utf-8"]}'),
	(20, 33, '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', '\xa91e257923eddce815e7c8b4e778ef77', 'All about twin', 'A description of twin that is long enough to say what the page holds.', 'twin', NULL, NULL, 'utf-8', 0, 223, 1, 1, 1, false, NULL, NULL, NULL, NULL, NULL, NULL, '{"content-type": ["text/html; charset=utf-8"]}');
INSERT INTO crawlyard.domains VALUES
	(1, '127.77.0.1', NULL, '2026-12-26 08:28:00.188754+00', '2026-12-26 08:28:00.31715+00', '2026-12-26 08:28:00.31715+00', 0, 0.0019991279999942435, 0, 'connections'),
	(2, '127.77.0.2', NULL, '2026-12-26 08:28:01.083657+00', '2026-12-26 08:28:01.143203+00', '2026-12-26 08:28:01.143204+00', 0, 0.0013636920000124064, 0, 'connections');
INSERT INTO crawlyard.findings VALUES
	(1, 'image_alt_missing', 1, 'warning', 'http://127.77.0.1:18471/logo.png', NULL),
	(1, 'duplicate_exact', 4, 'warning', '100% like http://127.77.0.1:18471/b', NULL),
	(1, 'duplicate_exact', 5, 'warning', '100% like http://127.77.0.1:18471/a', NULL),
	(1, 'thin_page', 1, 'notice', '9 characters', NULL),
	(1, 'broken_page', 7, 'error', 'status 404', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /gone"}]'),
	(1, 'link_to_redirect', 6, 'notice', '301 to http://127.77.0.1:18471/a', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /old"}]'),
	(1, 'robots_blocked', 8, 'notice', NULL, '[{"url": "http://127.77.0.1:18471/", "anchor": "to /private"}]'),
	(2, 'image_alt_missing', 9, 'warning', 'http://127.77.0.1:18471/logo.png', NULL),
	(2, 'duplicate_exact', 12, 'warning', '100% like http://127.77.0.1:18471/b', NULL),
	(2, 'duplicate_exact', 13, 'warning', '100% like http://127.77.0.1:18471/a', NULL),
	(2, 'thin_page', 9, 'notice', '9 characters', NULL),
	(2, 'broken_page', 15, 'error', 'status 404', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /gone"}]'),
	(2, 'link_to_redirect', 14, 'notice', '301 to http://127.77.0.1:18471/a', '[{"url": "http://127.77.0.1:18471/", "anchor": "to /old"}]'),
	(2, 'robots_blocked', 16, 'notice', NULL, '[{"url": "http://127.77.0.1:18471/", "anchor": "to /private"}]');
INSERT INTO crawlyard.frontier VALUES
	(4, 0, 22, 'infinity'),
	(4, -1, 23, '2026-12-26 08:28:09.259471+00');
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
Disallow: /private', NULL, NULL, '2026-12-26 08:27:57.125122+00'),
	(2, 'http://127.77.0.1:18471', 'ok', 'User-agent: *
Disallow: /private', NULL, NULL, '2026-12-26 08:27:58.38108+00'),
	(3, 'http://127.77.0.1:18471', 'ok', 'User-agent: *
Disallow: /private', NULL, NULL, '2026-12-26 08:28:00.221657+00'),
	(4, 'http://127.77.0.2:18471', 'pending', '', NULL, NULL, NULL);
INSERT INTO crawlyard.page_links VALUES
	(1, '{3,1,4,5,6,7,8}', 'iaaaaaa', '{NULL,"to /","to /a","to /b","to /old","to /gone","to /private"}', NULL, NULL),
	(4, '{1}', 'a', '{"to /"}', NULL, NULL),
	(5, '{1}', 'a', '{"to /"}', NULL, NULL),
	(9, '{11,9,12,13,14,15,16}', 'iaaaaaa', '{NULL,"to /","to /a","to /b","to /old","to /gone","to /private"}', NULL, NULL),
	(12, '{9}', 'a', '{"to /"}', NULL, NULL),
	(13, '{9}', 'a', '{"to /"}', NULL, NULL),
	(20, '{21}', 'a', '{"to /"}', NULL, NULL);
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
	(21, NULL, NULL, 1, '{20}');
INSERT INTO crawlyard.responses VALUES
	(1, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "370"]]', '\x3bf3d8168dbbedf1de1a720875e1ae7a1d35423e21091c0ea4b3d9a9fbd1e0fe', NULL),
	(4, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(5, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(6, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "0"], ["Location", "/a"]]', NULL, NULL),
	(7, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "4"]]', NULL, NULL),
	(9, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:58 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "367"]]', '\xb4287cec4979dc47622f7f31f71111518ddb9816b8bd8be71402f1c5c10ad281', NULL),
	(12, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(13, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:57 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "430"]]', '\x18d0736f784c6e10907728a1a511146bff80172aae4154ed1e5746e5b033e163', NULL),
	(14, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:58 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "0"], ["Location", "/a"]]', NULL, NULL),
	(15, '[["Server", "BaseHTTP/0.6 Python/3.11.7"], ["Date", "Sat, 26 Dec 2026 08:27:58 GMT"], ["Content-Type", "text/html; charset=utf-8"], ["Content-Length", "4"]]', NULL, NULL);
INSERT INTO crawlyard.schedules VALUES
	(1, 'shop', '0 3 29 2 *', 'UTC', 3, '2028-02-29 03:00:00+00', '{"typed": ["http://127.77.0.1:18471/"], "listed": [], "options": {"auth": null, "delay": 0.0, "depth": null, "proxy": null, "scope": "host", "cookie": [], "header": [], "render": null, "backoff": 0.1, "exclude": [], "extract": ["h=h1"], "include": [], "max_age": null, "resolve": [], "streams": false, "timeout": 30.0, "webhook": null, "insecure": false, "max_time": null, "no_links": false, "on_pages": null, "sitemaps": false, "ca_bundle": null, "list_mode": false, "main_text": false, "max_bytes": 10485760, "max_pages": null, "user_agent": [], "allow_traps": false, "connections": 4, "keep_bodies": true, "keep_params": false, "max_retries": 3, "strip_param": [], "check_assets": true, "allow_private": true, "ignore_robots": false, "check_external": false, "on_pages_queue": "celery", "follow_nofollow": false, "on_pages_broker": null, "max_pages_per_domain": null}, "list_rows": []}');
INSERT INTO crawlyard.sites VALUES
	(1, 1, 1, NULL, '2026-12-26 08:27:57.960821+00', 5, 0, 0, 0, '[]'),
	(2, 2, 1, NULL, '2026-12-26 08:27:59.043372+00', 5, 0, 0, 0, '[]'),
	(3, 3, 1, NULL, '2026-12-26 08:28:01.19845+00', 3, 0, 0, 0, '[]'),
	(4, 4, 2, '2026-12-26 08:28:09.240371+00', '2026-12-26 08:28:01.19845+00', 1, 1, 0, 1, '[]');
INSERT INTO crawlyard.texts VALUES
	('\x94858bb0d7aa766912358f9e077677a0', 'home Café to /to /ato /bto /oldto /goneto /private'),
	('\xa91e257923eddce815e7c8b4e778ef77', 'twin fmjjy xfvmaiuip gsyl qpar zmfo lvufxstck gvi pdgkqnnj pholu yskumoesp dby yfvrqjqy cqczhzc ttdtkw fzf ailzemsnh dess rgyrabmqz hzyhudthq jemijwu cozelr lewlem poxgm aadbj ylhkhi fkfqvoj ihajorehj ionsfzdsp lwqt rbxpdfi to /');
INSERT INTO crawlyard.tries VALUES
	(23, 2, '2026-12-26 08:28:01.142491+00', 0.0043, 500, 'http_error', NULL);
INSERT INTO crawlyard.urls VALUES
	(2, 1, 1, NULL, NULL, '2026-12-26 08:27:56.89859+00', 32, 0.0137, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL),
	(8, 1, NULL, 1, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/private', 'robots', NULL, NULL, NULL, NULL, NULL),
	(1, 1, 1, NULL, NULL, '2026-12-26 08:27:57.198401+00', 370, 0.002, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(4, 1, 1, 1, NULL, '2026-12-26 08:27:57.342422+00', 430, 0.0043, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(5, 1, 1, 1, NULL, '2026-12-26 08:27:57.346933+00', 430, 0.0029, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/b', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(6, 1, 1, 1, 4, '2026-12-26 08:27:57.347867+00', 0, 0.004, 1, 1, 0, 0, 301, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/old', NULL, NULL, 'text/html; charset=utf-8', 'http://127.77.0.1:18471/a', NULL, NULL),
	(7, 1, 1, 1, NULL, '2026-12-26 08:27:57.348764+00', 4, 0.0067, 1, 1, 0, 0, 404, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/gone', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(23, 4, 4, NULL, NULL, '2026-12-26 08:28:01.142491+00', 0, 0.0043, -1, 2, 0, 1, 500, 0, 0, 1, 0, 0, false, 'robots', 'queued', 'http://127.77.0.2:18471/robots.txt', 'http_error', NULL, 'text/html; charset=utf-8', 'http://127.77.0.2:18471/rules', NULL, NULL),
	(3, 1, 1, 1, NULL, '2026-12-26 08:27:57.458467+00', 4, 0.0012, 1, 1, 0, 0, 200, 2, 0, 0, 0, 0, true, 'page', 'fetched', 'http://127.77.0.1:18471/logo.png', NULL, NULL, 'image/png', NULL, NULL, NULL),
	(10, 2, 2, NULL, NULL, '2026-12-26 08:27:58.354833+00', 32, 0.0045, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL),
	(16, 2, NULL, 9, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 0, 0, 0, 1, 0, false, 'page', 'skipped', 'http://127.77.0.1:18471/private', 'robots', NULL, NULL, NULL, NULL, NULL),
	(9, 2, 2, NULL, NULL, '2026-12-26 08:27:58.422604+00', 367, 0.0011, 0, 1, 0, 0, 200, 0, 2, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(12, 2, 2, 9, NULL, '2026-12-26 08:27:58.485041+00', 430, 0.0013, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(14, 2, 2, 9, 12, '2026-12-26 08:27:58.486458+00', 0, 0.0011, 1, 1, 0, 0, 301, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/old', NULL, NULL, 'text/html; charset=utf-8', 'http://127.77.0.1:18471/a', NULL, NULL),
	(13, 2, 2, 9, NULL, '2026-12-26 08:27:58.48552+00', 430, 0.0036, 1, 1, 0, 0, 200, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/b', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(15, 2, 2, 9, NULL, '2026-12-26 08:27:58.486637+00', 4, 0.0028, 1, 1, 0, 0, 404, 0, 0, 0, 1, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/gone', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(11, 2, 2, 9, NULL, '2026-12-26 08:27:58.532482+00', 4, 0.0008, 1, 1, 0, 0, 200, 2, 0, 0, 0, 0, true, 'page', 'fetched', 'http://127.77.0.1:18471/logo.png', NULL, NULL, 'image/png', NULL, NULL, NULL),
	(19, 3, 3, NULL, NULL, '2026-12-26 08:28:00.196868+00', 32, 0.0038, -1, 1, 0, 0, 200, 0, 0, 0, 0, 0, false, 'robots', 'fetched', 'http://127.77.0.1:18471/robots.txt', NULL, NULL, 'text/plain', NULL, NULL, NULL),
	(17, 3, 3, NULL, 20, '2026-12-26 08:28:00.25062+00', 0, 0.002, 0, 1, 0, 0, 301, 0, 1, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/old', NULL, NULL, 'text/html; charset=utf-8', 'http://127.77.0.1:18471/a', NULL, NULL),
	(18, 3, 3, NULL, NULL, '2026-12-26 08:28:00.250825+00', 4, 0.0042, 0, 1, 0, 0, 404, 0, 1, 0, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/gone', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(21, 3, NULL, 20, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, 1, 0, 0, 0, 0, false, 'page', NULL, 'http://127.77.0.1:18471/', NULL, NULL, NULL, NULL, NULL, NULL),
	(20, 3, 3, 17, NULL, '2026-12-26 08:28:00.315414+00', 430, 0.0011, 0, 1, 0, 0, 200, 0, 1, 1, 0, 0, false, 'page', 'fetched', 'http://127.77.0.1:18471/a', NULL, NULL, 'text/html; charset=utf-8', NULL, NULL, NULL),
	(22, 4, 4, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, 0, 2, 0, 0, 0, false, 'page', 'queued', 'http://127.77.0.2:18471/', NULL, NULL, NULL, NULL, NULL, NULL);
SELECT pg_catalog.setval('crawlyard.chores_id_seq', 3, true);
SELECT pg_catalog.setval('crawlyard.crawls_id_seq', 4, true);
SELECT pg_catalog.setval('crawlyard.documents_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.domains_id_seq', 2, true);
SELECT pg_catalog.setval('crawlyard.leases_id_seq', 13, true);
SELECT pg_catalog.setval('crawlyard.page_links_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.ranks_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.responses_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.schedules_id_seq', 1, true);
SELECT pg_catalog.setval('crawlyard.search_entries_url_id_seq', 1, false);
SELECT pg_catalog.setval('crawlyard.sites_id_seq', 4, true);
SELECT pg_catalog.setval('crawlyard.urls_id_seq', 23, true);
ALTER TABLE ONLY crawlyard.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY crawlyard.analyses
    ADD CONSTRAINT analyses_pkey PRIMARY KEY (crawl_id, kind);
ALTER TABLE ONLY crawlyard.bodies
    ADD CONSTRAINT bodies_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crawlyard.chores
    ADD CONSTRAINT chores_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.crawl_stats
    ADD CONSTRAINT crawl_stats_pkey PRIMARY KEY (crawl_id, at);
ALTER TABLE ONLY crawlyard.crawls
    ADD CONSTRAINT crawls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (crawl_id);
ALTER TABLE ONLY crawlyard.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.domains
    ADD CONSTRAINT domains_once UNIQUE (name);
ALTER TABLE ONLY crawlyard.domains
    ADD CONSTRAINT domains_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crawlyard.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (crawl_id, check_name, url_id);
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
ALTER TABLE ONLY crawlyard.page_links
    ADD CONSTRAINT page_links_pkey PRIMARY KEY (url_id);
ALTER TABLE ONLY crawlyard.ranks
    ADD CONSTRAINT ranks_pkey PRIMARY KEY (url_id);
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
CREATE INDEX crawls_by_name ON crawlyard.crawls USING btree (name, id);
CREATE INDEX domains_by_owner ON crawlyard.domains USING btree (worker_id) WHERE (worker_id IS NOT NULL);
CREATE INDEX search_entries_by_word ON crawlyard.search_entries USING gin (words);
CREATE INDEX sitemap_entries_by_url ON crawlyard.sitemap_entries USING btree (url_id);
CREATE INDEX sites_by_due_time ON crawlyard.sites USING btree (crawl_id, due_at);
CREATE INDEX urls_by_crawl ON crawlyard.urls USING btree (crawl_id, id);
CREATE UNIQUE INDEX urls_once ON crawlyard.urls USING btree (crawlyard.url_key(crawl_id, role, url));
ALTER TABLE ONLY crawlyard.analyses
    ADD CONSTRAINT analyses_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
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
ALTER TABLE ONLY crawlyard.sites
    ADD CONSTRAINT sites_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
ALTER TABLE ONLY crawlyard.traps
    ADD CONSTRAINT traps_crawl_id_fkey FOREIGN KEY (crawl_id) REFERENCES crawlyard.crawls(id) ON DELETE CASCADE;
