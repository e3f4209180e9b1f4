"""Checks of titles, descriptions and structured data."""

from .check import Check

TITLE_MISSING = Check(
    name="title_missing",
    severity="error",
    title="No title",
    why="The title is the headline of a search result.",
    fix="Add a <title> that says what the page is about.",
    query="SELECT id, NULL FROM p WHERE is_content AND title IS NULL",
)

TITLE_MULTIPLE = Check(
    name="title_multiple",
    severity="warning",
    title="More than one title",
    why="Search engines may pick the wrong one.",
    fix="Keep one <title>.",
    query="SELECT id, title_count || ' titles' FROM p WHERE is_content AND title_count > 1",
)

# Pages that are duplicates as a whole are left out: they have a finding of their own.
TITLE_DUPLICATE = Check(
    name="title_duplicate",
    severity="warning",
    title="Titles shared by several pages",
    why="The pages cannot be told apart in search results.",
    fix="Give each page a title of its own.",
    query="""SELECT id, 'shared by ' || pages || ' pages: ' || title FROM (
             SELECT id, title, count(*) OVER (PARTITION BY title) AS pages FROM p WHERE is_content
             AND title IS NOT NULL AND NOT EXISTS (SELECT FROM alike WHERE page_id = p.id
             AND page_id <> cluster)) counted WHERE pages > 1""",
)

DESCRIPTION_MULTIPLE = Check(
    name="description_multiple",
    severity="warning",
    title="More than one description",
    why="Search engines may pick the wrong one.",
    fix="Keep one description meta tag.",
    query="SELECT id, description_count || ' descriptions' FROM p WHERE is_content AND description_count > 1",
)

JSON_LD_INVALID = Check(
    name="json_ld_invalid",
    severity="warning",
    title="Invalid JSON-LD",
    why="Search engines drop the whole block.",
    fix="Correct the JSON.",
    query="SELECT id, json_ld_error FROM p WHERE json_ld_error IS NOT NULL",
)

TITLE_TOO_SHORT = Check(
    name="title_too_short",
    severity="notice",
    title="Titles under 10 characters",
    why="They say little in a search result.",
    fix="Say what the page is about.",
    query="SELECT id, length(title) || ' characters: ' || title FROM p WHERE is_content AND octet_length(title) < 10",
)

TITLE_TOO_LONG = Check(
    name="title_too_long",
    severity="notice",
    title="Titles over 70 characters",
    why="Search results cut them off.",
    fix="Put what matters first, and shorten the rest.",
    query="SELECT id, length(title) || ' characters: ' || title FROM p WHERE is_content AND length(title) > 70",
)

DESCRIPTION_MISSING = Check(
    name="description_missing",
    severity="notice",
    title="No description",
    why="Search engines make up a snippet from the page.",
    fix="Add a description meta tag.",
    query="SELECT id, NULL FROM p WHERE is_content AND description IS NULL",
)

# Pages that are duplicates as a whole are left out: they have a finding of their own.
DESCRIPTION_DUPLICATE = Check(
    name="description_duplicate",
    severity="notice",
    title="Descriptions shared by several pages",
    why="The snippet does not say how the pages differ.",
    fix="Write one for each page.",
    query="""SELECT id, 'shared by ' || pages || ' pages: ' || description FROM (
             SELECT id, description, count(*) OVER (PARTITION BY description) AS pages FROM p WHERE is_content
             AND description IS NOT NULL AND NOT EXISTS (SELECT FROM alike WHERE page_id = p.id
             AND page_id <> cluster)) counted WHERE pages > 1""",
)

DESCRIPTION_TOO_SHORT = Check(
    name="description_too_short",
    severity="notice",
    title="Descriptions under 50 characters",
    why="Search engines are likely to replace them.",
    fix="Write a full sentence.",
    query="""SELECT id, length(description) || ' characters: ' || description FROM p WHERE is_content
             AND octet_length(description) < 50""",
)

DESCRIPTION_TOO_LONG = Check(
    name="description_too_long",
    severity="notice",
    title="Descriptions over 200 characters",
    why="Search results cut them off.",
    fix="Put what matters in the first 150.",
    query="""SELECT id, length(description) || ' characters: ' || description FROM p WHERE is_content
             AND length(description) > 200""",
)
