"""Checks of links, and of the form of the URLs that they lead to."""

from crawlyard.reports.audit.check import About, Check, Need
from crawlyard.reports.audit.tables import GENERIC_ANCHORS

_GENERIC = f"^({'|'.join(GENERIC_ANCHORS)})$"

CHECKS = (
    Check(
        name="broken_external_link",
        severity="error",
        title="Broken links to other sites",
        why="Visitors who follow them reach nothing.",
        fix="Correct or remove the links.",
        query="SELECT id, answer FROM known WHERE kind = 'external' AND is_broken",
        about=About.TARGET,
        needs=(Need.HTML, Need.EXTERNAL),
    ),
    Check(
        name="missing_fragment",
        severity="warning",
        title="Links to a missing #fragment",
        why="The link opens the page at its top, not at the place meant.",
        fix="Correct the link, or give the target that id.",
        query="""SELECT source_id, target_url || '#' || fragment, anchor, placement
                 FROM audited_links JOIN missing USING (target_id, fragment) WHERE letter IN ('a', 'm')""",
        about=About.ITEMS,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="link_to_http",
        severity="notice",
        title="HTTPS pages that link to their own site over HTTP",
        why="Each visit starts with an unprotected request.",
        fix="Link to the https:// address.",
        query="""SELECT source_id, target_url, anchor, placement FROM audited_links WHERE letter IN ('a', 'm') AND is_https
                 AND target_url LIKE 'http:%%' AND url_host(target_url) = url_host(source_url)""",
        about=About.ITEMS,
        needs=(Need.HTTPS, Need.LINKS),
    ),
    Check(
        name="link_to_canonicalised",
        severity="notice",
        title="Internal links to pages with another canonical",
        why="Links and canonicals then disagree about which address counts.",
        fix="Link to the canonical address.",
        query="""SELECT id, 'its canonical is ' || canonical FROM audited_pages
                 WHERE is_linked AND is_plain AND NOT is_noindex AND split_part(canonical, '/', 3) = host
                 AND canonical <> url""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS),
    ),
    Check(
        name="external_link_moved",
        severity="notice",
        title="Links to pages of other sites that have moved",
        why="The redirect may not be kept for ever.",
        fix="Link to the new address.",
        query="""SELECT id, status || ' to ' || redirect_to FROM known WHERE kind = 'external' AND status IN (301, 308)
                 AND NOT is_broken AND id IN (SELECT id FROM used WHERE letter IN ('a', 'm'))""",
        about=About.TARGET,
        needs=(Need.HTML, Need.LINKS, Need.EXTERNAL),
    ),
    Check(
        name="nofollow_internal",
        severity="notice",
        title="Internal links marked nofollow",
        why="Search engines pass no rank along them, and may not find their targets.",
        fix="Remove rel=nofollow. To keep a page out of the index, mark that page noindex.",
        query=r"""SELECT source_id, target_url, anchor, placement FROM audited_links WHERE letter IN ('a', 'm') AND is_content
                  AND rel ~ '\mnofollow\M' AND rel !~ 'ugc|sponsored' AND target_id <> source_id
                  AND target_id IN (SELECT id FROM audited_pages WHERE is_plain AND (is_content OR reason = 'nofollow'))""",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="anchor_empty",
        severity="notice",
        title="Links with no text",
        why="Screen readers and search engines cannot tell where they lead.",
        fix="Give each link text, an aria-label, or an image with alt text.",
        query="SELECT id, facts ->> 'unnamed_links' FROM audited_pages WHERE is_content AND facts ? 'unnamed_links'",
        needs=(Need.CONTENT, Need.RECENT),
    ),
    Check(
        name="anchor_generic",
        severity="notice",
        title="Links that say only “click here” or the like",
        why="The text tells readers and search engines nothing about the target.",
        fix="Say in the link what it leads to.",
        query=f"""SELECT source_id, '“' || anchor || '” to ' || target_url, anchor, placement FROM audited_links
                  WHERE letter = 'a' AND is_content AND anchor ~* '{_GENERIC}' AND target_id <> source_id""",
        about=About.ITEMS,
        needs=(Need.CONTENT, Need.LINKS),
    ),
    Check(
        name="deep_page",
        severity="notice",
        title="Pages over {max_depth} links from a seed",
        why="Visitors and search engines seldom get that far.",
        fix="Link to them from higher up.",
        query="""SELECT id, CASE WHEN depth > %(max_depth)s THEN 'depth ' || depth END FROM audited_pages WHERE is_content
                 AND (depth > %(max_depth)s OR is_reachable AND id IN (TABLE far))""",
        needs=(Need.CONTENT, Need.SITE, Need.SERVER),
    ),
    Check(
        name="dead_end",
        severity="notice",
        title="Pages that link to no other page of the site",
        why="Visitors have nowhere to go next.",
        fix="Add navigation.",
        query="""SELECT id, NULL FROM audited_pages p WHERE is_content AND (SELECT count(*) FROM audited_pages p) > 1
                 AND NOT EXISTS (
                 SELECT FROM page_links, unnest(targets, string_to_array(lower(kinds), NULL)) each(target, letter)
                 WHERE url_id = p.id AND target <> p.id AND letter IN ('a', 'm', 'f', 'r')
                 AND (SELECT state IS NOT NULL AND NOT is_link_check OR url_host(url) = url_host(p.url)
                 FROM urls WHERE id = target) OFFSET 0)""",
        needs=(Need.CONTENT, Need.LINKS, Need.SITE),
    ),
    # An escaped letter counts as one character.
    Check(
        name="url_too_long",
        severity="notice",
        title="URLs over {url_max_characters} characters",
        why="They are hard to read, to share and to type.",
        fix="Shorten new URLs. Redirect an old one if you change it.",
        query="""SELECT id, NULL FROM audited_pages
                 WHERE is_content AND length(regexp_replace(url, '%%[89AB].|%%.', '', 'gi')) > %(url_max_characters)s""",
    ),
    Check(
        name="url_uppercase",
        severity="notice",
        title="URLs with capital letters",
        why="People type and link them in lower case, which is another URL.",
        fix="Use lower case in new URLs, and redirect other spellings.",
        query="""SELECT id, NULL FROM audited_pages
                 WHERE is_content AND regexp_replace(split_part(path, '?', 1), '%%..', '', 'g') ~ '[A-Z]'""",
    ),
    Check(
        name="url_underscores",
        severity="notice",
        title="URLs with underscores between words",
        why="Google advises hyphens, which it reads as breaks between words.",
        fix="Use hyphens in new URLs.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND split_part(path, '?', 1) ~* '[a-z]_[a-z]'",
    ),
    Check(
        name="url_spaces",
        severity="notice",
        title="URLs with spaces",
        why="They break when pasted into text.",
        fix="Use hyphens.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND strpos(split_part(path, '?', 1), '%%20') > 0",
    ),
    Check(
        name="url_double_slash",
        severity="notice",
        title="URLs with two slashes in a row",
        why="It is usually a second address of the page, made by a faulty link.",
        fix="Correct the links, and redirect the address.",
        query="SELECT id, NULL FROM audited_pages WHERE is_content AND split_part(path, '?', 1) ~ '(^|[^:])//'",
        about=About.TARGET,
    ),
    Check(
        name="url_many_parameters",
        severity="notice",
        title="URLs with over {url_max_parameters} parameters",
        why="Their combinations make many URLs for little content, which wastes search engines' visits.",
        fix="Drop the parameters that do not change the content, or add a canonical.",
        query="""SELECT id, NULL FROM audited_pages WHERE is_content
                 AND cardinality(string_to_array(split_part(path, '?', 2), '&')) > %(url_max_parameters)s""",
    ),
)
