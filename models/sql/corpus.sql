-- The corpus of a name is the latest good copy of each page. `services/corpus` writes it.

-- The pages of each corpus, including copies of those whose crawl has been deleted.
-- The columns are listed because a view can only gain columns at its end.
CREATE OR REPLACE VIEW current_pages AS
SELECT name, crawl_id, id, url, host, ok, depth, state, reason, detail, status, content_type, timestamp, attempts,
       redirect_to, title, description, h1, language, canonical, robots, indexable, in_sitemap, word_count, charset, size,
       response_seconds, content_hash, rank, inlinks, own_domain_share, rendered, json_ld, open_graph, extracted, text,
       main_text, first_seen, last_changed, last_confirmed, not_indexable_reason, title_length, headings,
       structured_data_types, traffic, metrics
FROM (SELECT s.name, p.*, c.first_seen, c.last_changed, c.last_confirmed
      FROM corpora s JOIN corpus_pages c ON c.corpus_id = s.id JOIN pages p ON p.id = c.page_id
      UNION ALL
      SELECT s.name, p.*, c.first_seen, c.last_changed, c.last_confirmed
      FROM corpora s JOIN corpus_pages c ON c.corpus_id = s.id AND c.kept_copy IS NOT NULL,
           jsonb_populate_record(null::pages, c.kept_copy) p) each;

-- A hash of the main content of a page.
CREATE OR REPLACE FUNCTION main_hash(page int8) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT coalesce(encode(main_text_hash, 'hex'),
                        (SELECT md5(substr(text, main_start + 1, main_length)) FROM texts WHERE hash = text_hash))
        FROM documents WHERE url_id = page);

-- A page as JSON, to keep when its crawl is deleted.
CREATE OR REPLACE FUNCTION page_copy(page int8) RETURNS jsonb LANGUAGE sql STABLE
RETURN (SELECT to_jsonb(p) || jsonb_build_object('items', d.items, 'heading_ids', d.heading_ids)
        FROM pages p LEFT JOIN documents d ON d.url_id = p.id WHERE id = page);

-- A hash of the options and start URLs that decide which pages a crawl covers.
CREATE OR REPLACE FUNCTION crawl_scope(crawl int8) RETURNS uuid LANGUAGE sql STABLE
RETURN (SELECT md5(ROW(
    (SELECT jsonb_object_agg(key, CASE key WHEN 'parser' THEN 'true' ELSE value END)  -- Its path may change.
     FROM jsonb_each(c.options) WHERE value NOT IN ('null', 'false', '[]')
     AND key IN ('scope', 'include', 'exclude', 'sitemaps', 'follow_nofollow', 'ignore_robots', 'allow_unsafe',
                 'list_mode', 'hash_routes', 'strip_param', 'keep_params', 'base_url', 'follow', 'parser',
                 'parser_links_only', 'staging')),
    (SELECT sum(hashtextextended(url, 0)) FROM urls
     WHERE crawl_id = c.id AND seed > 0 AND found_on IS NULL AND c.options ->> 'folder' IS NULL))::text)::uuid
FROM crawls c WHERE id = crawl);
