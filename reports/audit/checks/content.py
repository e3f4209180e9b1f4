"""Checks of headings, images, thin pages and duplicates."""

from .check import Check

H1_MISSING = Check(
    name="h1_missing",
    severity="warning",
    title="No H1",
    why="Readers and screen readers lack the page's main heading.",
    fix="Add one <h1>.",
    query="SELECT id, NULL FROM p WHERE is_content AND h1_count = 0",
)

IMAGE_ALT_MISSING = Check(
    name="image_alt_missing",
    severity="warning",
    title="Images with no alt",
    why="Screen readers and search engines cannot tell what they show.",
    fix='Add alt text, or alt="" for decoration.',
    query="SELECT source_id, target_url FROM l WHERE lacks_alt",
    merges_rows=True,
)

DUPLICATE_EXACT = Check(
    name="duplicate_exact",
    severity="warning",
    title="Exact duplicates",
    why="The copies compete with each other, and split their links.",
    fix="Redirect the copies, or give them a canonical.",
    query="SELECT page_id, round(100 * similarity) || '%% like ' || similar_to FROM alike WHERE kind = 'exact'",
)

DUPLICATE_NEAR = Check(
    name="duplicate_near",
    severity="warning",
    title="Near duplicates",
    why="Search engines keep one of them, and may choose badly.",
    fix="Merge them, make them differ, or add a canonical.",
    query="SELECT page_id, round(100 * similarity) || '%% like ' || similar_to FROM alike WHERE kind = 'near'",
)

H1_MULTIPLE = Check(
    name="h1_multiple",
    severity="notice",
    title="More than one H1",
    why="It is unclear which is the page's subject.",
    fix="Keep one, and make the others <h2>.",
    query="SELECT id, h1_count || ' headings' FROM p WHERE is_content AND h1_count > 1",
)

THIN_PAGE = Check(
    name="thin_page",
    severity="notice",
    title="Pages with under 200 characters of content",
    why="They rarely rank, and may be placeholders.",
    fix="Add content, merge them, or mark them noindex.",
    query="SELECT id, main_length || ' characters' FROM p WHERE is_content AND main_length < 200",
)
