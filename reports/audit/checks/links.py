"""Checks of links and assets."""

from .check import DEEP, Check

BROKEN_EXTERNAL_LINK = Check(
    name="broken_external_link",
    severity="error",
    title="Broken links to other sites",
    why="Visitors who follow them reach nothing.",
    fix="Correct or remove the links.",
    query="""SELECT id, coalesce('status ' || status, detail, reason) FROM checked_urls WHERE crawl_id = %(crawl)s
             AND kind = 'external' AND verdict = 'broken'""",
    names_sources=True,
)

BROKEN_ASSET = Check(
    name="broken_asset",
    severity="error",
    title="Broken images, scripts and styles",
    why="The pages that use them look or work wrongly.",
    fix="Restore the file, or correct its address.",
    query="""SELECT id, coalesce('status ' || status, detail, reason) FROM checked_urls WHERE crawl_id = %(crawl)s
             AND verdict = 'broken' AND id IN (SELECT target_id FROM l WHERE letter ~ '[ijsv]')""",
    names_sources=True,
)

MIXED_CONTENT = Check(
    name="mixed_content",
    severity="error",
    title="HTTPS pages that load over HTTP",
    why="Browsers block such scripts, styles and frames, and may block images.",
    fix="Load them over https://.",
    query="SELECT source_id, target_url FROM l WHERE is_mixed",
    merges_rows=True,
)

MISSING_FRAGMENT = Check(
    name="missing_fragment",
    severity="warning",
    title="Links to a missing #fragment",
    why="The link opens the page at its top, not at the place meant.",
    fix="Correct the link, or give the target that id.",
    query="SELECT source_id, target_url || '#' || fragment FROM l WHERE misses_fragment",
    merges_rows=True,
)

DEEP_PAGE = Check(
    name="deep_page",
    severity="notice",
    title=f"Pages over {DEEP} links from a seed",
    why="Visitors and search engines seldom get that far.",
    fix="Link to them from higher up.",
    query=f"""SELECT id, CASE WHEN depth > {DEEP} THEN 'depth ' || depth END FROM p WHERE is_content
             AND (depth > {DEEP} OR is_reachable AND id IN (TABLE far))""",
)

DEAD_END = Check(
    name="dead_end",
    severity="notice",
    title="Pages that link to no other page of the site",
    why="Visitors have nowhere to go next.",
    fix="Add navigation.",
    query="""SELECT id, NULL FROM p WHERE is_content AND NOT links_on AND %(has_links)s
             AND (SELECT count(*) FROM p) > 1""",
)
