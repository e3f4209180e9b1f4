"""Checks of sitemaps, and of how they agree with the pages that were found."""

from crawlyard.reports.audit.check import About, Check, Need
from crawlyard.reports.status import UNREADABLE_SITEMAPS

# The entries that meet a condition. The finding stands on the sitemap, since that is the file to mend.
_ENTRIES = "SELECT sitemap_id, {}, NULL, NULL FROM listed WHERE {}"

CHECKS = (
    Check(
        name="sitemap_unreadable",
        severity="warning",
        title="Sitemaps that are named but cannot be read",
        why="Search engines miss the pages that they list, and so did this crawl.",
        fix="Mend the file, or the line in robots.txt or the index that names it.",
        query=f"SELECT id, cause FROM ({UNREADABLE_SITEMAPS}) unreadable",
        needs=(Need.SITEMAPS,),
    ),
    # Every page of a built folder is a seed.
    Check(
        name="sitemap_orphan",
        severity="warning",
        title="Pages that only a sitemap lists",
        why="Visitors cannot reach them, and they get no rank.",
        fix="Link to them, or remove them.",
        query="""SELECT id, NULL FROM audited_pages WHERE in_sitemap AND indexable AND NOT is_reachable
                 AND (NOT is_seed OR (SELECT options ->> 'folder' IS NOT NULL FROM crawl)) AND NOT is_home""",
        needs=(Need.SITEMAPS, Need.LISTED, Need.LINKS, Need.SITE, Need.WHOLE),
    ),
    Check(
        name="sitemap_not_indexable",
        severity="warning",
        title="Listed pages that cannot be indexed",
        why="The sitemap asks for pages that the site then refuses.",
        fix="List only pages that answer 200 and are their own canonical.",
        query="""SELECT id, CASE WHEN status <> 200 THEN 'status ' || status WHEN is_noindex THEN 'noindex'
                 ELSE coalesce(reason, nullif(index_block, 'canonical'), 'canonicalised') END FROM audited_pages
                 WHERE in_sitemap AND NOT indexable AND coalesce(status, 0) NOT IN (401, 403, 429)
                 AND (state = 'fetched' OR reason = 'http_error' OR id IN (SELECT id FROM banned))""",
        needs=(Need.SITEMAPS, Need.LISTED),
    ),
    Check(
        name="sitemap_lists_errors",
        severity="warning",
        title="Sitemaps that list broken pages",
        why="Search engines waste their visits, and trust the sitemap less.",
        fix="Make the sitemap anew from the pages that exist.",
        query=_ENTRIES.format("url", "url_id IN (SELECT id FROM known WHERE is_broken)"),
        about=About.ITEMS,
        needs=(Need.SITEMAPS, Need.LISTED),
    ),
    Check(
        name="sitemap_lastmod_invalid",
        severity="warning",
        title="Sitemaps with a lastmod that is no W3C date",
        why="Search engines ignore the date.",
        fix="Write it like 2025-03-31 or 2025-03-31T09:30:00+00:00.",
        query=_ENTRIES.format("lastmod", "lastmod IN (SELECT value FROM bad WHERE kind = 'invalid')"),
        about=About.ITEMS,
        needs=(Need.SITEMAPS, Need.LISTED, Need.RECENT),
    ),
    Check(
        name="sitemap_lastmod_future",
        severity="warning",
        title="Sitemaps with a lastmod in the future",
        why="Search engines use the dates only of sitemaps where they prove right.",
        fix="Give the date of the page's last real change.",
        query=_ENTRIES.format("lastmod", "lastmod IN (SELECT value FROM bad WHERE kind = 'future')"),
        about=About.ITEMS,
        needs=(Need.SITEMAPS, Need.LISTED, Need.RECENT),
    ),
    Check(
        name="sitemap_lists_redirects",
        severity="notice",
        title="Sitemaps that list redirects",
        why="They name addresses that the site no longer uses.",
        fix="List the final addresses.",
        query=_ENTRIES.format("url", "url_id IN (SELECT id FROM known WHERE redirect_to IS NOT NULL)"),
        about=About.ITEMS,
        needs=(Need.SITEMAPS, Need.LISTED),
    ),
    Check(
        name="sitemap_unlisted",
        severity="notice",
        title="Pages that no sitemap lists",
        why="Search engines may find them late.",
        fix="Add them to a sitemap.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND NOT in_sitemap",
        needs=(Need.SITEMAPS, Need.LISTED, Need.CONTENT, Need.WHOLE),
    ),
    Check(
        name="sitemap_lastmod_uniform",
        severity="notice",
        title="Sitemaps that give every page the same lastmod",
        why="It is likely the date of the build, which tells search engines nothing.",
        fix="Give each page the date of its last real change, or leave lastmod out.",
        query="""SELECT sitemap_id, min(lastmod) FROM listed
                 GROUP BY 1 HAVING count(lastmod) >= 10 AND min(lastmod) = max(lastmod)""",
        needs=(Need.SITEMAPS, Need.LISTED, Need.RECENT),
    ),
    Check(
        name="sitemap_missing",
        severity="notice",
        title="No sitemap",
        why="None is named in robots.txt or lies at a usual address, so search engines find pages only by links.",
        fix="Publish a sitemap, and name it in robots.txt.",
        query=f"""SELECT min(id), NULL, count(*) FROM audited_pages WHERE is_content AND NOT EXISTS (TABLE listed)
                  AND NOT EXISTS ({UNREADABLE_SITEMAPS}) HAVING count(*) > 0""",
        about=About.SITE,
        needs=(Need.SITEMAPS, Need.CONTENT, Need.WHOLE),
    ),
)
