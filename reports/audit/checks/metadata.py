"""Checks of titles, descriptions, Open Graph and structured data."""

from crawlyard.reports.audit.check import About, Check, Need

# The pages that share a field's value. Duplicates as a whole are left out, since they have a finding of their own,
# and so are the language versions of one page.
_SHARED = """SELECT id, 'shared by ' || pages || ' pages: ' || {0}, 'the same words: ' || {0} FROM (
                SELECT id, {0}, count(*) OVER (PARTITION BY {0}) AS pages,
                       min(versions) OVER (PARTITION BY {0}) <> max(versions) OVER (PARTITION BY {0}) AS are_apart
                FROM audited_pages p LEFT JOIN (SELECT source_id AS id, min(target_id) AS first
                FROM alternate GROUP BY 1) a USING (id),
                     coalesce(first, id) versions
                WHERE is_content AND {0} IS NOT NULL
                AND NOT EXISTS (SELECT FROM alike WHERE page_id = p.id AND page_id <> cluster)) counted
            WHERE are_apart"""
_MARKUP = "SELECT id, fault, NULL, NULL FROM markup WHERE kind = '{}'"

CHECKS = (
    Check(
        name="title_missing",
        severity="error",
        title="No title",
        why="The title is the headline of a search result.",
        fix="Add a <title> that says what the page is about.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND title IS NULL",
    ),
    Check(
        name="title_multiple",
        severity="warning",
        title="More than one title",
        why="Search engines may pick the wrong one.",
        fix="Keep one <title>.",
        query="SELECT id, title_count || ' titles' FROM audited_pages WHERE is_content AND title_count > 1",
    ),
    Check(
        name="title_duplicate",
        severity="warning",
        title="Titles shared by several pages",
        why="The pages cannot be told apart in search results.",
        fix="Give each page a title of its own.",
        query=_SHARED.format("title"),
        about=About.GROUP,
    ),
    Check(
        name="title_placeholder",
        severity="warning",
        title="Titles left as a template made them",
        why="The headline of the search result says nothing.",
        fix="Write a title that says what the page is about.",
        query=r"""SELECT id, title FROM audited_pages WHERE is_content
                  AND title ~* '^(untitled( document| page)?|document|new page \d*|react app|vite app|page title)$'""",
    ),
    Check(
        name="title_garbled",
        severity="warning",
        title="Titles and descriptions with garbled letters",
        why="The text is read in another encoding than it was written in.",
        fix="Save the page as UTF-8, and declare that.",
        query=r"""SELECT id, text FROM audited_pages, concat_ws(' | ', title, description) text
                  WHERE is_content AND text ~ '\uFFFD|\u00E2\u20AC|\u00C3[\u00A1-\u00BC]'""",
    ),
    Check(
        name="description_multiple",
        severity="warning",
        title="More than one description",
        why="Search engines may pick the wrong one.",
        fix="Keep one description meta tag.",
        query="SELECT id, description_count || ' descriptions' FROM audited_pages WHERE is_content AND description_count > 1",
    ),
    Check(
        name="json_ld_invalid",
        severity="warning",
        title="Invalid JSON-LD",
        why="Search engines drop the whole block.",
        fix="Correct the JSON.",
        query="SELECT id, json_ld_error FROM audited_pages WHERE json_ld_error IS NOT NULL",
        needs=(Need.HTML,),
    ),
    Check(
        name="structured_data_untyped",
        severity="warning",
        title="JSON-LD with no @context or @type",
        why="Search engines cannot tell what it describes.",
        fix="Add a @context of https://schema.org, and a @type.",
        query=_MARKUP.format("untyped"),
        about=About.ITEMS,
    ),
    Check(
        name="structured_data_incomplete",
        severity="warning",
        title="JSON-LD that lacks a required property",
        why="Google shows no rich result for the item.",
        fix="Add the property.",
        query=_MARKUP.format("incomplete"),
        about=About.ITEMS,
    ),
    Check(
        name="structured_data_bad_value",
        severity="warning",
        title="JSON-LD with a badly written date or price",
        why="Google may ignore the value, or the item.",
        fix="Write dates like 2025-03-31, and prices like 1299.50, with no currency sign.",
        query=_MARKUP.format("bad_value"),
        about=About.ITEMS,
    ),
    Check(
        name="open_graph_relative",
        severity="warning",
        title="Open Graph addresses that are not whole URLs",
        why="Most sites that preview links then show no image.",
        fix="Write og:image and og:url with their scheme and host.",
        query="""SELECT id, 'og:' || name || ' is ' || (open_graph ->> name), NULL, NULL
                 FROM audited_pages, unnest(ARRAY['image', 'url']) name
                 WHERE is_content AND open_graph ->> name !~* '^ *(https?://|$)'""",
        about=About.ITEMS,
    ),
    # Bytes are counted, since a few Chinese or Japanese characters say enough.
    Check(
        name="title_too_short",
        severity="notice",
        title="Titles under {title_min_characters} characters",
        why="They say little in a search result.",
        fix="Say what the page is about.",
        query="""SELECT id, length(title) || ' characters: ' || title FROM audited_pages
                 WHERE is_content AND octet_length(title) < %(title_min_characters)s""",
    ),
    Check(
        name="title_too_long",
        severity="notice",
        title="Titles over {title_max_characters} characters",
        why="Search results cut them off.",
        fix="Put what matters first, and shorten the rest.",
        query="""SELECT id, length(title) || ' characters: ' || title FROM audited_pages
                 WHERE is_content AND length(title) > %(title_max_characters)s""",
    ),
    Check(
        name="description_missing",
        severity="notice",
        title="No description",
        why="Search engines make up a snippet from the page.",
        fix="Add a description meta tag.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND description IS NULL",
    ),
    Check(
        name="description_duplicate",
        severity="notice",
        title="Descriptions shared by several pages",
        why="The snippet does not say how the pages differ.",
        fix="Write one for each page.",
        query=_SHARED.format("description"),
        about=About.GROUP,
    ),
    Check(
        name="description_too_short",
        severity="notice",
        title="Descriptions under {description_min_characters} characters",
        why="Search engines are likely to replace them.",
        fix="Write a full sentence.",
        query="""SELECT id, length(description) || ' characters: ' || description FROM audited_pages
                 WHERE is_content AND octet_length(description) < %(description_min_characters)s""",
    ),
    Check(
        name="description_too_long",
        severity="notice",
        title="Descriptions over {description_max_characters} characters",
        why="Search results cut them off.",
        fix="Put what matters in the first 150.",
        query="""SELECT id, length(description) || ' characters: ' || description FROM audited_pages
                 WHERE is_content AND length(description) > %(description_max_characters)s""",
    ),
    Check(
        name="open_graph_missing",
        severity="notice",
        title="No Open Graph tags",
        why="Chat tools and social sites guess what to show for a link to the page.",
        fix="Add og:title, og:type, og:image and og:url.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND open_graph IS NULL",
    ),
    Check(
        name="open_graph_incomplete",
        severity="notice",
        title="Open Graph that lacks a required tag",
        why="A preview of the page lacks its title or image.",
        fix="Give all of og:title, og:type, og:image and og:url.",
        query="""SELECT id, 'no og:' || name, NULL, NULL FROM audited_pages, unnest(ARRAY['title', 'type', 'image', 'url']) name
                 WHERE is_content AND open_graph IS NOT NULL AND coalesce(open_graph ->> name, '') = ''""",
        about=About.ITEMS,
    ),
)
