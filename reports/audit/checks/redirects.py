"""Checks of redirects, and of addresses that should redirect."""

from crawlyard.reports.audit.check import About, Check, Need

# Pairs of indexable pages whose URLs differ in only one way, so that one of them should redirect.
_TWINS = """SELECT a.id, 'also at ' || b.url FROM audited_pages a JOIN audited_pages b ON b.url = {}
            WHERE a.is_content AND b.is_content
            AND a.id <> b.id AND a.title IS NOT DISTINCT FROM b.title"""

CHECKS = (
    Check(
        name="redirect_loop",
        severity="error",
        title="Redirects that never end",
        why="A browser gives up and shows an error.",
        fix="Make the redirect point at a page that answers 200.",
        query="""SELECT id, 'redirects to ' || redirect_to FROM audited_pages WHERE id IN (SELECT start FROM hop WHERE is_loop)
                 AND (is_linked OR is_seed OR in_sitemap)""",
        about=About.TARGET,
        needs=(Need.ANSWERS,),
    ),
    Check(
        name="redirect_chain",
        severity="warning",
        title="Redirect chains",
        why="Each hop costs time, and search engines stop after a few.",
        fix="Redirect straight to the final page.",
        query="""SELECT start, max(hops) || ' hops' FROM hop JOIN audited_pages p ON p.id = start
                 WHERE is_linked OR is_seed OR in_sitemap GROUP BY start HAVING max(hops) > 1 AND NOT bool_or(is_loop)""",
        about=About.TARGET,
        needs=(Need.ANSWERS,),
    ),
    Check(
        name="https_redirects_to_http",
        severity="warning",
        title="HTTPS addresses that redirect to HTTP",
        why="The visitor's connection loses its protection, unless a further redirect restores it.",
        fix="Redirect to an https:// address. Behind a proxy, tell the application the original scheme.",
        query="""SELECT id, status || ' to ' || redirect_to FROM audited_pages
                 WHERE is_https AND redirect_to LIKE 'http:%%' AND url_host(redirect_to) = url_host(url)""",
        about=About.TARGET,
        needs=(Need.HTTPS,),
    ),
    Check(
        name="http_not_redirected",
        severity="warning",
        title="Pages served over both HTTP and HTTPS",
        why="Visitors can stay on the unprotected one, and search engines see two sites.",
        fix="Redirect every http:// address to its https:// one, with 301.",
        query="""SELECT min(id), count(*) || ' of its pages answer 200 over http://', count(*) FROM audited_pages
                 WHERE is_html AND NOT is_https
                 AND url_host(url) IN (SELECT url_host(url) FROM audited_pages WHERE is_https AND is_html)
                 GROUP BY host""",
        about=About.SITE,
        needs=(Need.SERVER, Need.BOTH_SCHEMES),
    ),
    Check(
        name="www_not_redirected",
        severity="warning",
        title="Pages served both with and without www.",
        why="Search engines see two sites, which split their links.",
        fix="Redirect one host to the other, with 301.",
        query=_TWINS.format("overlay(a.url PLACING '://www.' FROM strpos(a.url, '://') FOR 3)"),
        needs=(Need.CONTENT, Need.SERVER, Need.BOTH_HOSTS),
    ),
    Check(
        name="slash_not_redirected",
        severity="warning",
        title="Pages served both with and without a final slash",
        why="Search engines see two pages, which split their links.",
        fix="Redirect one form to the other, and link to that one alone.",
        query=_TWINS.format("a.url || '/'"),
    ),
    Check(
        name="link_to_redirect",
        severity="notice",
        title="Internal links to redirects",
        why="Each visit costs one more request.",
        fix="Link to the final page.",
        query="""SELECT id, status || ' to ' || redirect_to FROM audited_pages WHERE redirect_to IS NOT NULL AND is_linked
                 AND id NOT IN (SELECT start FROM hop WHERE is_loop OR hops > 1)""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="temporary_redirect",
        severity="notice",
        title="Temporary redirects",
        why="Search engines may keep the old address in their results.",
        fix="If the page has moved for good, answer 301 or 308.",
        query="""SELECT id, status || ' to ' || redirect_to FROM audited_pages WHERE status IN (302, 307) AND is_plain
                 AND redirect_to_id IN (SELECT id FROM audited_pages WHERE is_content)""",
        about=About.TARGET,
    ),
    Check(
        name="redirect_to_home",
        severity="notice",
        title="Inner pages that redirect to the home page",
        why="Visitors do not get what they came for, and Google may take it for a soft 404.",
        fix="Redirect to the nearest equivalent, or answer 404 or 410.",
        query=r"""SELECT id, status || ' to ' || redirect_to FROM audited_pages WHERE redirect_to_id IN (SELECT id
                  FROM audited_pages
                  WHERE is_home AND is_html) AND NOT is_home AND is_plain
                  AND path !~* '/(index|home|default|main)(\.\w+|/)?$|^/[a-z][a-z](-[a-z]+)?/?$'""",
        about=About.TARGET,
        needs=(Need.HTML,),
    ),
    Check(
        name="meta_refresh",
        severity="notice",
        title="Pages that redirect by a refresh",
        why="It is slower than an HTTP redirect, and can trap the Back button.",
        fix="Answer 301 instead.",
        query="SELECT source_id, target_url, NULL, NULL FROM audited_links WHERE letter = 'r' AND target_id <> source_id",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
)
