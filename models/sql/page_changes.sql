-- The changes within one page or one robots.txt, for `compare_crawls`. `host_a` and `host_b` are two hosts to treat as one.
-- In `removed` and `added`, URLs are separated by spaces, and other values by line breaks.
-- A small `work_mem` keeps Postgres from allocating large hash tables for every page.

-- The key by which the pages of two crawls are matched.
CREATE OR REPLACE FUNCTION page_key(url text, host_a text, host_b text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN host_a IS NOT NULL AND ARRAY[split_part(url, '/', 3), url_host(url)] && ARRAY[host_a, host_b]
            THEN regexp_replace(standard_url(url), '^[a-z]+://[^/]+', '') ELSE standard_url(url) END;

-- A text in which the URLs on either host have become paths.
CREATE OR REPLACE FUNCTION without_hosts(content text, host_a text, host_b text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN host_a IS NULL THEN content ELSE regexp_replace(
    content, 'https?://(?:' || regexp_replace(host_a || '|' || host_b, '[^\w|]', '\\\&', 'g')
             || ')(?::\d+)?(?![\w.-])', '', 'g') END;

-- The links and the images that were removed from a page, and those that were added.
CREATE OR REPLACE FUNCTION link_changes(old_page int8, new_page int8, host_a text, host_b text)
RETURNS TABLE (change text, removed text, added text) LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH link AS (
        SELECT url_id = old_page AS is_old, unnest(targets) AS target, string_to_table(lower(kinds COLLATE "C"), NULL) AS kind
        FROM page_links WHERE url_id IN (old_page, new_page) AND anchors IS NOT NULL),
    differing AS (
        SELECT kind IN ('i', 'v') AS is_image, page_key(target, host_a, host_b) AS key, bool_and(is_old) AS is_old
        FROM link WHERE strpos('amfriv', kind) > 0 GROUP BY 1, 2 HAVING bool_and(is_old) = bool_or(is_old))
    SELECT CASE WHEN is_image THEN 'images' ELSE 'links' END, string_agg(key, ' ' ORDER BY key) FILTER (WHERE is_old),
           string_agg(key, ' ' ORDER BY key) FILTER (WHERE NOT is_old)
    FROM differing GROUP BY is_image;
END;

-- The hreflang annotations that were removed from a page, and those that were added. `lost` has the codes of those that
-- nothing replaces: a corrected code keeps its URL, and a corrected URL keeps its code.
CREATE OR REPLACE FUNCTION hreflang_changes(old_page int8, new_page int8, host_a text, host_b text)
RETURNS TABLE (removed text, added text, lost text) LANGUAGE sql STABLE ROWS 1
SET enable_nestloop = on SET enable_seqscan = off SET work_mem = '256kB'
BEGIN ATOMIC
    WITH annotation AS (
        SELECT url_id, anchor AS code, target FROM (
            SELECT url_id, unnest(targets) AS target, unnest(anchors) AS anchor,
                   string_to_table(lower(kinds COLLATE "C"), NULL) AS kind
            FROM page_links WHERE url_id IN (old_page, new_page) AND kinds ~ '[hH]') link
        WHERE kind = 'h'
        UNION ALL
        -- Sitemaps count only if both crawls found the page in one.
        SELECT url_id, pair ->> 0, pair ->> 1 FROM sitemap_entries, jsonb_array_elements(alternates) pair
        WHERE url_id IN (old_page, new_page) AND EXISTS (SELECT FROM sitemap_entries WHERE url_id = old_page)
          AND EXISTS (SELECT FROM sitemap_entries WHERE url_id = new_page)),
    pair AS (
        SELECT lower(code) AS code, page_key(target, host_a, host_b) AS key, bool_or(url_id = old_page) AS in_old,
               bool_or(url_id = new_page) AS in_new
        FROM annotation GROUP BY 1, 2),
    judged AS (
        SELECT *, bool_or(in_new) OVER (PARTITION BY code) OR bool_or(NOT in_old) OVER (PARTITION BY key) AS is_replaced
        FROM pair)
    SELECT string_agg(code || ': ' || key, E'\n' ORDER BY code, key) FILTER (WHERE in_old),
           string_agg(code || ': ' || key, E'\n' ORDER BY code, key) FILTER (WHERE in_new),
           string_agg(DISTINCT code, ', ') FILTER (WHERE in_old AND NOT is_replaced)
    FROM judged WHERE in_old <> in_new HAVING count(*) > 0;
END;

-- Whether a property of structured data changes by itself, as dates of modification and counters do.
CREATE OR REPLACE FUNCTION is_volatile_property(name text) RETURNS bool LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN name LIKE '%Count' OR name IN ('dateModified', 'sdDatePublished', 'priceValidUntil', 'validFrom', 'validThrough',
                                      'copyrightYear', 'timeRequired', 'inventoryLevel', 'ratingValue');

-- The structured data that was removed from a page, and what was added, as lines such as "Offer.price: 31.00". A type that
-- only one page has is given by its name alone. `lost` has the types that nothing replaces. `has_shrunk` means that a
-- property was removed and none was added. Ids, the versions of files and the values of volatile properties are ignored.
CREATE OR REPLACE FUNCTION structured_data_changes(old_page int8, new_page int8, host_a text, host_b text,
                                                   with_microdata bool)
RETURNS TABLE (removed text, added text, lost text, has_shrunk bool) LANGUAGE sql STABLE ROWS 1
SET enable_nestloop = on SET enable_seqscan = off SET work_mem = '256kB'
BEGIN ATOMIC
    WITH object AS (
        SELECT url_id = old_page AS is_old, jsonb_path_query(
                   coalesce(json_ld, '[]') || coalesce(CASE WHEN with_microdata THEN microdata END, '[]'),
                   'strict $.** ? (@.type() == "object")') AS node
        FROM documents WHERE url_id IN (old_page, new_page)),
    node AS MATERIALIZED (
        SELECT is_old, node, left(split_part(translate(name #>> '{}', ':', '/'), '/', -1), 100) AS type FROM (
            SELECT is_old, node, jsonb_path_query(coalesce(node -> '@type', '"Untyped"'), '$[0 to 9]') AS name FROM object
            WHERE node ? '@type' OR node - '{@context,@graph,@id}'::text[] <> '{}') each
        WHERE jsonb_typeof(name) = 'string'),
    -- `holds` is the type of a value that is itself an object.
    property AS MATERIALIZED (
        SELECT is_old, type, left(key, 100) AS key, holds,
               CASE WHEN is_volatile_property(key) THEN '…' ELSE coalesce(holds, item #>> '{}') END AS value
        FROM (SELECT is_old, type, key, jsonb_path_query(value, '$[*]') AS item FROM node, jsonb_each(node)
              WHERE NOT starts_with(key, '@')) each,
             LATERAL (SELECT split_part(translate(item -> '@type' ->> 0, ':', '/'), '/', -1)) nested(holds)
        WHERE jsonb_typeof(item) IN ('string', 'number', 'boolean') OR holds IS NOT NULL),
    differing AS (
        SELECT bool_and(is_old) AS is_old, type, key, value FROM property
        GROUP BY type, key, value HAVING bool_and(is_old) = bool_or(is_old)),
    type AS MATERIALIZED (SELECT type, bool_or(is_old) AS in_old, bool_or(NOT is_old) AS in_new FROM node GROUP BY 1),
    name AS MATERIALIZED (SELECT key, bool_or(is_old) AS in_old, bool_or(NOT is_old) AS in_new FROM property GROUP BY 1),
    line AS (
        SELECT in_old AS is_old, type AS line FROM type WHERE in_old <> in_new
        UNION ALL
        SELECT bool_and(is_old), type || '.' || key || ': ' || stable
        FROM differing, regexp_replace(without_hosts(value, host_a, host_b),
                                       '[?&](?:v|ver|version|t|ts|cb|_|_?nonce|_wpnonce)=[\w.-]+', '', 'g') stable
        WHERE type IN (SELECT type FROM type WHERE in_old AND in_new)
        GROUP BY type, key, stable HAVING bool_and(is_old) = bool_or(is_old)),
    -- A type is replaced by a narrower or wider one, as Article is by NewsArticle, or by another in the same property.
    lost AS (
        SELECT type FROM type gone WHERE NOT in_new AND (type <> 'Untyped' OR NOT EXISTS (SELECT FROM type WHERE NOT in_old))
          AND NOT EXISTS (SELECT FROM (SELECT type FROM type WHERE NOT in_old AND type ~ '^[A-Z]' LIMIT 100) new
                          WHERE starts_with(reverse(new.type), reverse(gone.type))
                             OR starts_with(reverse(gone.type), reverse(new.type)))
        EXCEPT SELECT holds FROM property WHERE is_old AND key IN (
            SELECT key FROM property WHERE NOT is_old AND holds IN (SELECT type FROM type WHERE NOT in_old)))
    SELECT string_agg(translate(line, E'\n', ' '), E'\n' ORDER BY line) FILTER (WHERE is_old),
           string_agg(translate(line, E'\n', ' '), E'\n' ORDER BY line) FILTER (WHERE NOT is_old),
           (SELECT string_agg(type, ', ' ORDER BY type) FROM lost),
           (SELECT NOT bool_and(in_new) AND bool_and(in_old) FROM name)
    FROM line HAVING count(*) > 0;
END;

-- The items of each kind that a page no longer yields, and its new ones, as JSON. Their order and the time of extraction are
-- ignored. If the crawls had different rules, only the kinds and fields that both pages have are compared.
CREATE OR REPLACE FUNCTION item_changes(old_page int8, new_page int8, host_a text, host_b text, has_same_rules bool)
RETURNS TABLE (kind text, removed text, added text) LANGUAGE sql STABLE ROWS 1
SET enable_nestloop = on SET enable_seqscan = off SET work_mem = '256kB'
BEGIN ATOMIC
    WITH field AS (
        SELECT url_id = old_page AS is_old, kind.key AS kind, position, field.key, field.value
        FROM documents, jsonb_each(items) kind, jsonb_array_elements(kind.value) WITH ORDINALITY item(data, position),
             jsonb_each(data) field
        WHERE url_id IN (old_page, new_page)
          AND field.key !~* '^_?(timestamp|(scrape|crawl|fetch|extract|retrieve)(e?d)?_?(at|on|time|date))$'),
    item AS (
        SELECT is_old, kind, position, without_hosts(jsonb_object_agg(key, value)::text, host_a, host_b) AS data
        FROM (SELECT *, bool_and(is_old) OVER same <> bool_or(is_old) OVER same AS is_in_both
              FROM field WINDOW same AS (PARTITION BY kind, key)) each
        WHERE has_same_rules OR is_in_both GROUP BY 1, 2, 3),
    differing AS (
        SELECT kind, data, min(position) AS position, sum(CASE WHEN is_old THEN -1 ELSE 1 END) AS gained
        FROM item GROUP BY 1, 2)
    SELECT kind, string_agg(data, E'\n' ORDER BY position) FILTER (WHERE gained < 0),
           string_agg(data, E'\n' ORDER BY position) FILTER (WHERE gained > 0)
    FROM differing WHERE gained <> 0 GROUP BY kind;
END;

-- A page's robots directives in a fixed order, without those that only repeat the default, or a date that may be rolling.
CREATE OR REPLACE FUNCTION directives_to_compare(directives text[], index_block text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT string_agg(DISTINCT regexp_replace(replace(directive, ' ', ''), '^(unavailable_after):.*', '\1'), ', ')
        FROM unnest(directives || CASE WHEN index_block = 'noindex' THEN index_block END) directive
        WHERE replace(directive, ' ', '') ~ '^(no[a-z]+$|max-|unavailable_after|indexifembedded)');

-- The rules of a robots.txt, each with its user agents, as in "* → Disallow: /cart". Comments and order do not count.
CREATE OR REPLACE FUNCTION robots_txt_rules(content text) RETURNS SETOF text LANGUAGE sql IMMUTABLE PARALLEL SAFE
SET enable_nestloop = off
BEGIN ATOMIC
    WITH line AS (
        SELECT position, translate(lower(part[1]), '- ', '') AS name, btrim(part[2], E' \t') AS value
        FROM regexp_matches(
            content, '^[ \t]*(user[- ]?agent|allow|di[as]+l+[ao]w|crawl[- ]?delay|site-?map)(?:[ \t]*:|[ \t])([^#\n]*)',
            'gin') WITH ORDINALITY found(part, position)),
    -- As in Google's parser, only Allow and Disallow end a list of user agents.
    counted AS (SELECT *, count(*) FILTER (WHERE name ~ '^(allow|di)') OVER (ORDER BY position) AS rules_so_far FROM line),
    grouped AS (
        SELECT *, max(rules_so_far) FILTER (WHERE name = 'useragent') OVER (ORDER BY position) AS group_id FROM counted),
    agents AS (
        SELECT group_id, left(string_agg(DISTINCT lower(value), ', '), 2000) AS names
        FROM grouped WHERE name = 'useragent' GROUP BY 1)
    SELECT names || ' → ' || CASE name WHEN 'allow' THEN 'Allow' WHEN 'crawldelay' THEN 'Crawl-delay' ELSE 'Disallow' END
           || ': ' || value
    FROM grouped JOIN agents USING (group_id) WHERE name NOT IN ('useragent', 'sitemap') AND value <> ''
    UNION SELECT 'Sitemap: ' || value FROM line WHERE name = 'sitemap' AND value <> '';
END;

-- The kinds of markup that a page has, by the words that start the names of their checks.
CREATE OR REPLACE FUNCTION markup_of(page int8) RETURNS text[] LANGUAGE sql STABLE
SET enable_nestloop = on SET enable_seqscan = off
RETURN (SELECT ARRAY[
            CASE WHEN title IS NOT NULL THEN 'title' END, CASE WHEN description IS NOT NULL THEN 'description' END,
            CASE WHEN h1_count > 0 THEN 'h1' END, CASE WHEN canonical IS NOT NULL THEN 'canonical' END,
            CASE WHEN language IS NOT NULL THEN 'language' END, CASE WHEN facts ? 'viewport' THEN 'viewport' END,
            CASE WHEN open_graph IS NOT NULL THEN 'open_graph' END, CASE WHEN json_ld IS NOT NULL THEN 'json_ld' END,
            CASE WHEN coalesce(json_ld, microdata) IS NOT NULL THEN 'structured_data' END,
            CASE WHEN EXISTS (SELECT FROM page_links WHERE url_id = page AND kinds ~ '[hH]')
                   OR EXISTS (SELECT FROM sitemap_entries WHERE url_id = page AND alternates <> '[]') THEN 'hreflang' END]
        FROM documents WHERE url_id = page);
