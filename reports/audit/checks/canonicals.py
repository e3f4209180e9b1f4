"""Checks of canonicals and pagination."""

from crawlyard.reports.audit.check import About, Check, Need

# The canonicals whose target is among some URLs.
_POINTING_AT = "SELECT source_id, target_url, NULL, NULL FROM canonical WHERE target_id IN ({})"

CHECKS = (
    Check(
        name="canonical_conflict",
        severity="error",
        title="Conflicting canonicals",
        why="Search engines ignore a canonical when the page names more than one.",
        fix="Keep one, in either the head or the Link header.",
        query="""SELECT source_id, string_agg(DISTINCT target_url, ' and ') FROM audited_links WHERE letter = 'c'
                 GROUP BY source_id HAVING count(DISTINCT target_id) > 1""",
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="canonical_to_error",
        severity="error",
        title="Canonicals that point at an error",
        why="The page asks to be replaced by one that does not work.",
        fix="Point the canonical at a working page, usually the page itself.",
        query=_POINTING_AT.format("SELECT id FROM known WHERE is_broken"),
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    # A page that is noindex itself loses nothing by it.
    Check(
        name="canonical_to_noindex",
        severity="error",
        title="Canonicals that point at a noindex page",
        why="Neither page can be indexed.",
        fix="Remove the noindex, or change the canonical.",
        query="""SELECT source_id, target_url, NULL, NULL FROM canonical JOIN audited_pages ON id = source_id
                 WHERE NOT is_noindex AND target_id IN (SELECT id FROM audited_pages WHERE is_noindex)""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="canonical_loop",
        severity="error",
        title="Canonicals that point at each other",
        why="Each page asks to be replaced by the other, so search engines must guess.",
        fix="Choose one, and make it its own canonical.",
        query="""WITH RECURSIVE way(start, url, at, steps) AS (
                     SELECT source_id, target_url, target_id, 1 FROM canonical
                     UNION SELECT start, url, target_id, steps + 1 FROM way JOIN canonical ON source_id = at
                     WHERE steps < 10 AND at <> start)
                 SELECT DISTINCT start, url, NULL, NULL FROM way WHERE at = start""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="canonical_all_to_one",
        severity="error",
        title="Sites where most pages name one canonical",
        why="Different pages all ask to be replaced by the same one, and so leave the index.",
        fix="Make the template give each page its own address as its canonical.",
        query="""SELECT min(id), count(*) || ' pages name ' || canonical, count(*)
                 FROM (SELECT id, url, host, title, canonical, count(*) OVER (PARTITION BY host) AS pages FROM audited_pages
                 WHERE is_html AND is_plain) plain WHERE canonical <> url GROUP BY host, canonical
                 HAVING count(DISTINCT title) >= 3 AND count(*) > max(pages) / 2.0""",
        about=About.SITE,
        needs=(Need.HTML, Need.SITE),
    ),
    # A preview on an address or on localhost rightly names the real site, and www. is the same site.
    Check(
        name="canonicals_leave_site",
        severity="error",
        title="Sites where most pages name another host as canonical",
        why="The pages give their place in search results to that host, which may be a staging site.",
        fix="Correct the site's address in its settings, or audit the host that the canonicals name.",
        query=r"""SELECT min(id) FILTER (WHERE leaves), count(*) FILTER (WHERE leaves) || ' of ' || count(*) || ' pages name '
                  || mode() WITHIN GROUP (ORDER BY named) FILTER (WHERE leaves), count(*) FILTER (WHERE leaves)
                  FROM audited_pages, url_host(url) own, url_host(canonical) named, LATERAL (
                      SELECT coalesce(own NOT IN (named, 'www.' || named) AND named <> 'www.' || own
                                      AND named NOT IN (SELECT url_host(url) FROM audited_pages
                                      WHERE is_content), false)) l(leaves)
                  WHERE is_html AND is_plain AND status = 200 AND own !~ '^[\d.]+$|:|(^|\.)localhost$'
                  GROUP BY host HAVING avg(leaves::int) > 0.5""",
        about=About.SITE,
        needs=(Need.HTML, Need.SITE),
    ),
    Check(
        name="canonical_to_redirect",
        severity="warning",
        title="Canonicals that point at a redirect",
        why="Search engines may ignore the canonical.",
        fix="Point it at the final page.",
        query=_POINTING_AT.format("SELECT id FROM known WHERE redirect_to IS NOT NULL"),
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="canonical_chain",
        severity="warning",
        title="Canonicals that point at a page with another canonical",
        why="Search engines may not follow the second step.",
        fix="Point straight at the last page.",
        query="""SELECT a.source_id, a.target_url, NULL, NULL FROM canonical a
                 JOIN canonical b ON b.source_id = a.target_id AND b.target_id <> a.source_id""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="canonical_to_blocked",
        severity="warning",
        title="Canonicals that point at a page blocked by robots.txt",
        why="Google cannot read the page that it is asked to index.",
        fix="Allow that page, or change the canonical.",
        query="""SELECT source_id, target_url, NULL, NULL FROM canonical
                 WHERE target_id IN (SELECT id FROM banned) AND source_id NOT IN (SELECT id FROM banned)""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS, Need.ROBOTS, Need.BANS),
    ),
    Check(
        name="canonical_to_http",
        severity="warning",
        title="HTTPS pages with an HTTP canonical",
        why="Search engines are asked to list the unprotected address.",
        fix="Write the canonical with https://.",
        query="SELECT id, canonical FROM audited_pages WHERE is_https AND canonical LIKE 'http:%%'",
        needs=(Need.HTTPS,),
    ),
    Check(
        name="canonical_ignored",
        severity="warning",
        title="Canonicals that search engines ignore",
        why="It stands in the body, is no web address, or has hreflang, lang, media or type.",
        fix="Put a plain canonical in the head, before any element that does not belong there.",
        query=r"""SELECT source_id, target_url, NULL, NULL FROM audited_links WHERE letter = 'l' AND rel ~ '\mcanonical\M'
                  AND source_id NOT IN (SELECT id FROM audited_pages WHERE canonical IS NOT NULL)
                  UNION SELECT id, facts ->> 'unusable_canonical', NULL, NULL FROM audited_pages
                  WHERE canonical IS NULL AND facts ? 'unusable_canonical'""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS, Need.RECENT),
    ),
    Check(
        name="canonical_missing",
        severity="notice",
        title="No canonical that counts",
        why="If the page can be reached by other addresses, search engines choose among them.",
        fix="Add a canonical that names the page's own address.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND canonical IS NULL",
    ),
    Check(
        name="canonical_relative",
        severity="notice",
        title="Relative canonicals",
        why="Every copy of the site, such as a staging one, then names itself as the original.",
        fix="Write the whole URL.",
        query="SELECT id, facts ->> 'relative_canonical' FROM audited_pages WHERE facts ? 'relative_canonical'",
        needs=(Need.HTML, Need.RECENT),
    ),
    Check(
        name="canonical_other_host",
        severity="notice",
        title="Canonicals on another host",
        why="The page gives its place in search results to another site.",
        fix="If that is not meant, correct the site's address in its settings.",
        query="""SELECT id, canonical, 'canonicals on ' || url_host(canonical) FROM audited_pages
                 WHERE url_host(canonical) <> url_host(url)""",
        about=About.GROUP,
        needs=(Need.HTML,),
    ),
    Check(
        name="pagination_broken",
        severity="warning",
        title="Next or previous pages that do not work",
        why="The series breaks off there.",
        fix="Leave out rel=next on the last page and rel=prev on the first.",
        query="""SELECT source_id, target_url, NULL, NULL FROM audited_links
                 WHERE letter = 'p' AND target_id IN (SELECT id FROM known WHERE is_broken)""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="pagination_to_self",
        severity="warning",
        title="Pages that are their own next or previous page",
        why="The series goes round in a circle.",
        fix="Point rel=next and rel=prev at the neighbouring pages.",
        query="""SELECT DISTINCT source_id, NULL FROM audited_links
                 WHERE letter = 'p' AND target_id = source_id AND fragment IS NULL""",
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="pagination_canonical_first",
        severity="warning",
        title="Later pages whose canonical is the first page",
        why="What only the later pages list may never be indexed.",
        fix="Make each page of the series its own canonical.",
        query=r"""SELECT id, canonical FROM audited_pages WHERE starts_with(url, canonical)
                  AND substr(url, length(canonical) + 1) ~ '^[/?&]?(page/|p=|paged?=)([2-9]|[1-9]\d+)/?$'
                  AND EXISTS (SELECT FROM audited_links WHERE letter = 'p' AND source_id = id AND rel ~ 'prev')""",
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="pagination_not_linked",
        severity="notice",
        title="Next or previous pages with no ordinary link",
        why="Google does not use rel=next and rel=prev, so it may never find them.",
        fix="Link to them with <a href> too.",
        query="""SELECT source_id, target_url, NULL, NULL FROM audited_links WHERE letter = 'p' AND target_id <> source_id
                 AND NOT EXISTS (SELECT FROM reached WHERE id = target_id AND letter IN ('a', 'm'))
                 AND NOT EXISTS (SELECT FROM known WHERE id = target_id AND is_broken)""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
)
