"""Checks of what search engines may fetch and index, from whole sites down to single pages."""

from crawlyard.reports.audit.check import About, Check, Need

CHECKS = (
    Check(
        name="nothing_fetched",
        severity="error",
        title="No page could be fetched",
        why="Visitors and search engines may get no page either, and nothing else could be audited.",
        fix="See `crawlyard status` for the cause.",
        query="""SELECT id, coalesce('status ' || status, detail, reason), (SELECT count(*) FROM audited_pages) FROM audited_pages
                 WHERE NOT EXISTS (SELECT FROM audited_pages WHERE state = 'queued' OR state = 'fetched' AND status < 300)
                 ORDER BY id LIMIT 1""",
        about=About.SITE,
        needs=(),
    ),
    Check(
        name="site_not_indexable",
        severity="error",
        title="Sites with noindex on most pages",
        why="Search engines drop nearly the whole site.",
        fix="Remove the noindex from the template, or from the server's X-Robots-Tag header.",
        query="""SELECT min(id) FILTER (WHERE is_noindex), count(*) FILTER (WHERE is_noindex) || ' of '
                 || count(*) || ' pages are noindex', count(*) FILTER (WHERE is_noindex)
                 FROM audited_pages WHERE is_html AND status = 200 GROUP BY host HAVING count(*) FILTER (WHERE is_noindex) > 1
                 AND (avg(is_noindex::int) FILTER (WHERE is_plain) > 0.5 OR avg(is_noindex::int) > 0.98)""",
        about=About.SITE,
        needs=(Need.HTML, Need.SITE),
    ),
    Check(
        name="home_not_indexable",
        severity="error",
        title="Home pages that cannot be indexed",
        why="The site cannot be found by its own name.",
        fix="Remove the directive from the page, or from its X-Robots-Tag header.",
        query="""SELECT id, CASE WHEN is_noindex THEN 'noindex' ELSE index_block END FROM audited_pages
                 WHERE is_home AND status = 200 AND (is_noindex OR index_block = 'unavailable_after')""",
        needs=(Need.HTML,),
    ),
    Check(
        name="robots_blocks_site",
        severity="error",
        title="Sites whose robots.txt shuts Google out",
        why="Google can read neither the pages nor what they link to.",
        fix="Remove the rule, which is often left over from a staging site.",
        query="""SELECT min(id) FILTER (WHERE rule IS NOT NULL), mode() WITHIN GROUP (ORDER BY rule), count(rule)
                 FROM audited_pages LEFT JOIN banned USING (id) GROUP BY host
                 HAVING bool_or(rule IS NOT NULL AND is_home) AND avg((rule IS NOT NULL)::int) > 0.5
                 OR avg((rule IS NOT NULL)::int) FILTER (WHERE is_plain) > 0.9 AND bool_or(is_seed)""",
        about=About.SITE,
        needs=(Need.SITE, Need.ROBOTS, Need.BANS),
    ),
    Check(
        name="robots_unreachable",
        severity="error",
        title="Sites whose robots.txt gives no answer",
        why="The site may be down. Even if only robots.txt is, Google stops crawling it.",
        fix="Make /robots.txt answer 200 or 404, and run `crawlyard retry`.",
        query="""SELECT min(id), min(detail), count(*) FROM audited_pages WHERE reason = 'robots_unreachable'
                 AND detail !~ 'the proxy|status 429|private' GROUP BY host""",
        about=About.SITE,
        needs=(Need.ROBOTS,),
    ),
    Check(
        name="robots_blocks_google",
        severity="warning",
        title="Pages that robots.txt keeps from Googlebot alone",
        why="Other crawlers are let in, but Google cannot read them.",
        fix="If that is not meant, remove the rule from the Googlebot group of robots.txt.",
        query="SELECT id, rule FROM audited_pages JOIN banned USING (id) WHERE status IS NOT NULL",
        about=About.TARGET,
        needs=(Need.ROBOTS, Need.BANS),
    ),
    Check(
        name="robots_blocks_resource",
        severity="warning",
        title="Scripts and styles that robots.txt keeps from Google",
        why="Google draws the pages without them, and may misjudge their content or layout.",
        fix="Allow them in robots.txt.",
        query="""SELECT id, rule FROM banned JOIN urls USING (id)
                 WHERE id IN (SELECT id FROM reached WHERE letter IN ('j', 's'))
                 AND split_part(url, '/', 3) IN (SELECT host FROM audited_pages WHERE is_content)""",
        about=About.TARGET,
        needs=(Need.CONTENT, Need.LINKS, Need.ROBOTS, Need.BANS),
    ),
    Check(
        name="noindex",
        severity="notice",
        title="Pages marked noindex",
        why="They will not show in search results.",
        fix="If that is not meant, remove the directive.",
        query="SELECT id, NULL FROM audited_pages WHERE is_noindex AND status = 200",
        needs=(Need.ANSWERS,),
    ),
    # A page that only this crawler is kept from is no fault of the site. The coverage counts it as blocked.
    Check(
        name="robots_blocked",
        severity="notice",
        title="Pages that robots.txt blocks",
        why="Search engines cannot read them.",
        fix="If that is not meant, remove the rule. `crawlyard why URL` names it.",
        query="SELECT id, rule FROM audited_pages JOIN banned USING (id) WHERE reason = 'robots'",
        about=About.TARGET,
        needs=(Need.ROBOTS, Need.BANS),
    ),
    Check(
        name="page_expired",
        severity="notice",
        title="Pages past their unavailable_after date",
        why="Google has dropped them from its results.",
        fix="Remove the directive if they are still current, or else the links to them.",
        query="SELECT id, NULL FROM audited_pages WHERE index_block = 'unavailable_after'",
        needs=(Need.ANSWERS, Need.RECENT),
    ),
    Check(
        name="page_nofollow",
        severity="notice",
        title="Indexable pages marked nofollow",
        why="Search engines follow none of their links.",
        fix="If that is not meant, remove the directive.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND 'nofollow' = ANY(robots)",
    ),
)
