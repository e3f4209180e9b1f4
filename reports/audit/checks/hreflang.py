"""Checks of hreflang annotations, in pages, headers and sitemaps."""

from crawlyard.reports.audit.check import About, Check, Need

# The annotations whose target is among some URLs. Those of a page that is not indexed count for nothing.
_ALTERNATES_AMONG = """SELECT source_id, target_url, code, NULL FROM alternate
                  WHERE source_id IN (SELECT id FROM audited_pages WHERE is_content) AND target_id IN ({})"""

CHECKS = (
    Check(
        name="hreflang_broken",
        severity="error",
        title="hreflang that points at an error",
        why="Search engines have no page to show in that language.",
        fix="Correct the address, or remove the annotation.",
        query=_ALTERNATES_AMONG.format("SELECT id FROM known WHERE is_broken"),
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="hreflang_bad_code",
        severity="warning",
        title="hreflang with a bad code",
        why="Search engines ignore the annotation.",
        fix="Use a language, and perhaps a region, such as en or en-GB.",
        query="""SELECT source_id, code, NULL, NULL FROM alternate
                 WHERE code IN (SELECT value FROM bad WHERE kind = 'hreflang')""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="hreflang_no_return",
        severity="warning",
        title="hreflang with no return link",
        why="Search engines use the annotation only if both pages name each other.",
        fix="List every language version on every one of them.",
        query="""SELECT source_id, target_url, code, NULL FROM alternate a
                 WHERE source_id IN (SELECT id FROM audited_pages WHERE is_content)
                 AND target_id IN (SELECT id FROM audited_pages WHERE is_content)
                 AND NOT EXISTS (SELECT FROM alternate WHERE (source_id, target_id) = (a.target_id, a.source_id))""",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    # x-default may name a page that redirects by the visitor's language.
    Check(
        name="hreflang_to_redirect",
        severity="warning",
        title="hreflang that points at a redirect",
        why="Search engines may ignore the annotation.",
        fix="Point it at the final page.",
        query=_ALTERNATES_AMONG.format("SELECT id FROM known WHERE redirect_to IS NOT NULL")
        + " AND code !~* '^x-default$'",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="hreflang_not_indexable",
        severity="warning",
        title="hreflang that points at a page that cannot be indexed",
        why="That language version is noindex, or has another canonical.",
        fix="Name only pages that are their own canonical and may be indexed.",
        query=_ALTERNATES_AMONG.format("SELECT id FROM audited_pages WHERE is_html AND NOT indexable"),
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="hreflang_conflict",
        severity="warning",
        title="One hreflang code for several pages",
        why="Search engines cannot tell which page is meant.",
        fix="Give each code one URL, in the page and in the sitemap alike.",
        query="""SELECT source_id, lower(code), NULL, NULL FROM alternate
                 WHERE source_id IN (SELECT id FROM audited_pages WHERE is_content)
                 GROUP BY 1, 2 HAVING count(DISTINCT target_url) > 1""",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="hreflang_no_self",
        severity="warning",
        title="hreflang that leaves out the page itself",
        why="Google asks each language version to list itself with the others.",
        fix="Add an annotation with the page's own language and address.",
        query="""SELECT source_id, NULL FROM alternate WHERE source_id IN (SELECT id FROM audited_pages WHERE is_content)
                 GROUP BY 1 HAVING NOT bool_or(target_id IS NOT DISTINCT FROM source_id)""",
        needs=(Need.CONTENT, Need.LINKS),
    ),
    # x-default is optional. It is asked for where the site's other pages have it, or its home page chooses a language.
    Check(
        name="hreflang_no_default",
        severity="notice",
        title="hreflang with no x-default",
        why="Visitors whose language is not listed may be sent to any version.",
        fix="Add an x-default that names the page to fall back on.",
        query="""SELECT source_id, NULL FROM alternate WHERE source_id IN (SELECT id FROM audited_pages WHERE is_content)
                 GROUP BY 1 HAVING count(DISTINCT target_url) > 1 AND NOT bool_or(lower(code) = 'x-default')
                 AND (EXISTS (SELECT FROM alternate WHERE lower(code) = 'x-default')
                      OR EXISTS (SELECT FROM audited_pages WHERE is_root AND status IN (302, 307)))""",
        needs=(Need.CONTENT, Need.LINKS),
    ),
)
