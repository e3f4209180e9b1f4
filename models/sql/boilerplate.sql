-- Leaves a site's boilerplate out of the Markdown of its pages. `frontier/boilerplate.py` finds it.

-- The origin of a URL, and its top-level folder if it is in one.
CREATE OR REPLACE FUNCTION boilerplate_scopes(url text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_remove(ARRAY[substring(url FROM '^[^/]+//[^/]+/'),
                          left(substring(url FROM '^[^/]+//[^/]+/[^/?#]+/'), 500)], NULL);

-- A page's Markdown without the passages that are boilerplate. If fewer than 100 characters would be left, the page is
-- probably one of several variants of a text, so it loses only its navigation.
CREATE OR REPLACE FUNCTION without_boilerplate(markdown text, fingerprints jsonb, crawl int8, url text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (WITH repeated AS (
            SELECT (passage -> 1)::int AS start, (passage -> 2)::int AS stop, bool_or((passage -> 3)::bool) AS is_navigation
            FROM jsonb_array_elements(without_boilerplate.fingerprints -> 1) passage
            WHERE (passage -> 0)::int8 = ANY(ARRAY(
                SELECT unnest(b.fingerprints) FROM boilerplate b
                WHERE crawl_id = crawl AND scope = ANY(boilerplate_scopes(url))))
            GROUP BY 1, 2),
        cut AS (SELECT start, stop FROM repeated
                WHERE is_navigation OR (SELECT length(markdown) - sum(stop - start) >= 100 FROM repeated)
                UNION ALL SELECT 2147483647, NULL)
        SELECT nullif(rtrim(string_agg(substr(markdown, kept_from + 1, start - kept_from), '' ORDER BY start), E'\n'), '')
        FROM (SELECT start, lag(stop, 1, 0) OVER (ORDER BY start) AS kept_from FROM cut) kept);
