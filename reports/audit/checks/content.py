"""Checks of headings, text, duplicates, language and the viewport."""

from crawlyard.reports.audit.check import About, Check, Need

_ALIKE = """SELECT page_id, round(100 * similarity) || '%% like ' || similar_to, 'copies of ' || first.url
            FROM alike JOIN urls first ON first.id = cluster WHERE kind = '{}'"""

CHECKS = (
    Check(
        name="h1_missing",
        severity="warning",
        title="No H1",
        why="Readers and screen readers lack the page's main heading.",
        fix="Add one <h1>.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND h1_count = 0",
    ),
    Check(
        name="h1_empty",
        severity="warning",
        title="An empty H1",
        why="Readers and screen readers lack the page's main heading.",
        fix="Put the page's subject in it. If it holds a logo, give that alt text.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND facts ? 'has_empty_h1'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="site_mostly_copies",
        severity="warning",
        title="Sites made mostly of copies",
        why="Search engines index few of the pages, and may take them for doorway pages.",
        fix="Merge the copies, or give each something of its own to say.",
        query="""SELECT min(page_id), count(page_id) || ' of ' || count(*) || ' pages are duplicates', count(page_id)
                 FROM audited_pages LEFT JOIN (SELECT DISTINCT page_id FROM alike) copies ON page_id = id WHERE is_content
                 GROUP BY host HAVING count(page_id) >= 5 AND count(page_id) > count(*) / 2.0""",
        about=About.SITE,
    ),
    Check(
        name="duplicate_exact",
        severity="warning",
        title="Exact duplicates",
        why="The copies compete with each other, and split their links.",
        fix="Redirect the copies, or give them a canonical.",
        query=_ALIKE.format("exact"),
        about=About.GROUP,
    ),
    Check(
        name="duplicate_near",
        severity="warning",
        title="Near duplicates",
        why="Search engines keep one of them, and may choose badly.",
        fix="Merge them, make them differ, or add a canonical.",
        query=_ALIKE.format("near"),
        about=About.GROUP,
    ),
    Check(
        name="language_invalid",
        severity="warning",
        title="A lang that is no language tag",
        why="Screen readers and translators cannot use it.",
        fix="Write it like en or en-GB, with a hyphen.",
        query="""SELECT id, language FROM audited_pages
                 WHERE is_content AND language IN (SELECT value FROM bad WHERE kind = 'lang')""",
    ),
    Check(
        name="h1_multiple",
        severity="notice",
        title="More than one H1",
        why="It is unclear which is the page's subject.",
        fix="Keep one, and make the others <h2>.",
        query="SELECT id, h1_count || ' headings' FROM audited_pages WHERE is_content AND h1_count > 1",
    ),
    Check(
        name="heading_skipped",
        severity="notice",
        title="Headings that skip a level",
        why="People who move through the page by its headings lose their place.",
        fix="Follow an <h2> with an <h3>, and set their size in CSS.",
        query="SELECT id, facts ->> 'skipped_heading' FROM audited_pages WHERE is_content AND facts ? 'skipped_heading'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="thin_page",
        severity="notice",
        title="Pages with under {content_min_characters} characters of content",
        why="They rarely rank, and may be placeholders.",
        fix="Add content, merge them, or mark them noindex.",
        query="""SELECT id, main_length || ' characters' FROM audited_pages
                 WHERE is_content AND main_length < %(content_min_characters)s""",
    ),
    Check(
        name="placeholder_text",
        severity="notice",
        title="Pages with “Lorem ipsum”",
        why="The page may have been published unfinished.",
        fix="Replace the text, or take the page down.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND facts ? 'has_placeholder'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="language_missing",
        severity="notice",
        title="No language",
        why="Screen readers may pronounce the page wrongly.",
        fix="Add a lang attribute to <html>.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND language IS NULL",
    ),
    Check(
        name="viewport_missing",
        severity="notice",
        title="No viewport",
        why="Phones show the page shrunk, and Google indexes what phones see.",
        fix="Add a viewport meta tag with width=device-width, initial-scale=1.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND NOT facts ? 'viewport'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="viewport_fixed",
        severity="notice",
        title="Viewports of a fixed width",
        why="The page does not fit most screens.",
        fix="Use width=device-width.",
        query=r"""SELECT id, facts ->> 'viewport' FROM audited_pages
                  WHERE is_content AND facts ->> 'viewport' ~* '\mwidth *= *\d'""",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="viewport_blocks_zoom",
        severity="notice",
        title="Viewports that forbid zooming",
        why="People with poor sight cannot enlarge the page.",
        fix="Remove user-scalable=no, and any maximum-scale under 2.",
        query=r"""SELECT id, facts ->> 'viewport' FROM audited_pages
                  WHERE is_content AND facts ->> 'viewport' ~* 'user-scalable *= *(no|0)|maximum-scale *= *[01]\M'""",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="doctype_missing",
        severity="notice",
        title="No doctype",
        why="Browsers lay the page out by their old rules, in quirks mode.",
        fix="Begin the page with <!doctype html>.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND facts ? 'lacks_doctype'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
)
