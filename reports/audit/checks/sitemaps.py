"""Checks of sitemaps against the pages that were found."""

from crawlyard.reports.status import UNREADABLE_SITEMAPS

from .check import Check

SITEMAP_ORPHAN = Check(
    name="sitemap_orphan",
    severity="warning",
    title="Pages that only a sitemap lists",
    why="Visitors cannot reach them, and they get no rank.",
    fix="Link to them, or remove them.",
    query="""SELECT id, NULL FROM p WHERE in_sitemap AND indexable AND NOT is_reachable AND NOT is_seed
             AND EXISTS (SELECT FROM crawls WHERE id = %(crawl)s AND state = 'finished' AND stop_reason IS NULL)
             AND %(has_links)s""",
)

SITEMAP_NOT_INDEXABLE = Check(
    name="sitemap_not_indexable",
    severity="warning",
    title="Listed pages that cannot be indexed",
    why="The sitemap asks for pages that the site then refuses.",
    fix="List only pages that answer 200 and are their own canonical.",
    query="""SELECT id, CASE WHEN status <> 200 THEN 'status ' || status WHEN is_noindex THEN 'noindex'
             ELSE coalesce(reason, 'canonicalised') END FROM p WHERE in_sitemap AND NOT indexable
             AND (state = 'fetched' OR reason IN ('robots', 'http_error'))""",
)

SITEMAP_UNLISTED = Check(
    name="sitemap_unlisted",
    severity="notice",
    title="Pages that no sitemap lists",
    why="Search engines may find them late.",
    fix="Add them to a sitemap.",
    query="""SELECT id, NULL FROM p WHERE is_content AND NOT in_sitemap AND EXISTS (SELECT FROM p WHERE in_sitemap)
             AND EXISTS (SELECT FROM crawls WHERE id = %(crawl)s AND state = 'finished' AND stop_reason IS NULL)""",
)

SITEMAP_UNREADABLE = Check(
    name="sitemap_unreadable",
    severity="warning",
    title="Sitemaps that are named but cannot be read",
    why="Search engines miss the pages that they list, and so did this crawl.",
    fix="Mend the file, or the line in robots.txt or the index that names it.",
    query=f"SELECT id, cause FROM ({UNREADABLE_SITEMAPS}) unreadable",
)
