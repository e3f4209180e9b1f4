"""Checks of how pages answer: errors, blocks, speed and size."""

from crawlyard.reports.audit.check import About, Check, Need

CHECKS = (
    Check(
        name="broken_page",
        severity="error",
        title="Pages that answer 4xx",
        why="Visitors and search engines that follow these links reach nothing.",
        fix="Correct or remove the links, or redirect the old address.",
        query="""SELECT id, 'status ' || status FROM audited_pages WHERE state = 'fetched' AND status BETWEEN 400 AND 499
                 AND NOT status IN (401, 403, 429)""",
        about=About.TARGET,
        needs=(),
    ),
    Check(
        name="server_error",
        severity="error",
        title="Pages that answer 5xx",
        why="The server failed on every try. Search engines drop such pages.",
        fix="Look for the cause in the server's log.",
        query="SELECT id, 'status ' || status FROM audited_pages WHERE state = 'failed' AND status BETWEEN 500 AND 599",
        about=About.TARGET,
        needs=(),
    ),
    Check(
        name="no_answer",
        severity="error",
        title="Pages with no usable answer",
        why="The request timed out, broke off, or gave something that cannot be read.",
        fix="Open the page yourself. If it works, run `crawlyard retry`.",
        query="""SELECT id, coalesce(detail, reason) FROM audited_pages WHERE state = 'failed' AND coalesce(status, 0) < 500
                 AND status IS DISTINCT FROM 429 AND reason NOT IN ('access_blocked', 'proxy', 'logged_out')
                 AND NOT is_unread_file""",
        about=About.TARGET,
        needs=(),
    ),
    # A static site's 404.html is meant to exist.
    Check(
        name="soft_404",
        severity="warning",
        title="Error pages that answer 200",
        why="Search engines index the error page, and links to it are never seen as broken.",
        fix="Answer 404 or 410.",
        query=r"SELECT id, coalesce(title, h1) FROM audited_pages WHERE is_error_page AND path !~ '/404(\.html?|/)?$'",
        about=About.TARGET,
        needs=(Need.HTML,),
    ),
    Check(
        name="slow_page",
        severity="warning",
        title="Pages that take over {max_seconds:g} seconds",
        why="Visitors leave, and search engines crawl less.",
        fix="Cache the page, or find what the server waits for.",
        query="""SELECT id, round(response_seconds::numeric, 1) || ' s' FROM audited_pages
                 WHERE is_html AND response_seconds > %(max_seconds)s""",
        needs=(Need.HTML, Need.SERVER),
    ),
    Check(
        name="access_blocked",
        severity="notice",
        title="URLs that turned the crawler away",
        why="A login, a rate limit, a proxy or a bot wall answered. They may work for people.",
        fix="Check them in a browser. For your own site, see --auth and --delay.",
        query="""SELECT id, 'status ' || status FROM audited_pages WHERE state <> 'queued' AND status IN (401, 403, 429)
                 UNION ALL SELECT id, coalesce(detail, reason) FROM audited_pages
                 WHERE state = 'failed' AND reason IN ('access_blocked', 'proxy', 'logged_out')
                 AND coalesce(status, 0) NOT IN (401, 403, 429)
                 UNION ALL SELECT id, answer FROM known WHERE verdict = 'blocked'""",
        about=About.TARGET,
        needs=(),
    ),
    Check(
        name="heavy_page",
        severity="notice",
        title="HTML over {html_max_kilobytes:,} KB",
        why="It is slow to load and to lay out.",
        fix="Split the page, or move inline data into files.",
        query="""SELECT id, round(size / 1e6, 1) || ' MB' FROM audited_pages
                 WHERE is_html AND size > 1000::int8 * %(html_max_kilobytes)s""",
        needs=(Need.HTML,),
    ),
)
