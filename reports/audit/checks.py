"""The audit's checks. To add one, add an entry: its query gives a URL's id and a line of detail.

A query reads the temporary tables that `audit.py` builds: chiefly `p` for pages, `l` for links and `hop` for redirects.
"""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "notice"]
DEEP = 5
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")


@dataclass(frozen=True)
class Check:
    name: str
    severity: Severity
    title: str
    why: str
    fix: str
    query: str
    names_sources: bool = False  # each finding lists pages that link to its URL


def _pages(condition: str, detail: str = "NULL") -> str:
    return f"SELECT id, {detail} FROM p WHERE {condition}"


def _content(condition: str, detail: str = "NULL") -> str:
    """Only pages that may show in search results are judged by their content."""
    return _pages(f"is_content AND {condition}", detail)


def _links(condition: str, detail: str = "target_url") -> str:
    return f"""SELECT source_id, min({detail}) || CASE WHEN count(DISTINCT {detail}) > 1
                      THEN ' and ' || count(DISTINCT {detail}) - 1 || ' more' ELSE '' END
               FROM l WHERE {condition} GROUP BY source_id"""


def _shared(field: str) -> str:
    """Pages that are duplicates as a whole have a finding of their own."""
    return f"""SELECT id, 'shared by ' || pages || ' pages: ' || {field} FROM (
                   SELECT id, {field}, count(*) OVER (PARTITION BY {field}) AS pages
                   FROM p WHERE is_content AND {field} IS NOT NULL
                   AND NOT EXISTS (SELECT FROM alike WHERE page_id = p.id AND page_id <> cluster)) counted WHERE pages > 1"""


def _checked(condition: str) -> str:
    return f"""SELECT id, coalesce('status ' || status, detail, reason) FROM checked_urls
               WHERE crawl_id = %(crawl)s AND {condition}"""


def _alike(kind: str) -> str:
    return f"SELECT page_id, round(100 * similarity) || '%% like ' || similar_to FROM alike WHERE kind = '{kind}'"


_TURNED_AWAY = "status IN (401, 403, 429)"
_LENGTH = "length({0}) || ' characters: ' || {0}"
_HAS_SITEMAP = "EXISTS (SELECT FROM p WHERE in_sitemap)"
_WHOLE = "EXISTS (SELECT FROM crawls WHERE id = %(crawl)s AND state = 'finished' AND stop_reason IS NULL)"

# fmt: off
CHECKS = (
    Check("broken_page", "error", "Pages that answer 4xx",
          "Visitors and search engines that follow these links reach nothing.",
          "Correct or remove the links, or redirect the old address.",
          _pages(f"state = 'fetched' AND status BETWEEN 400 AND 499 AND NOT {_TURNED_AWAY}", "'status ' || status"), True),
    Check("server_error", "error", "Pages that answer 5xx",
          "The server failed on every try. Search engines drop such pages.",
          "Look for the cause in the server's log.",
          _pages("state = 'failed' AND status BETWEEN 500 AND 599", "'status ' || status"), True),
    Check("no_answer", "error", "Pages with no usable answer",
          "The request timed out, broke off, or gave something that cannot be read.",
          "Open the page yourself. If it works, run `crawlyard retry`.",
          _pages("state = 'failed' AND coalesce(status, 0) < 500 AND status IS DISTINCT FROM 429", "coalesce(detail, reason)"), True),
    Check("redirect_loop", "error", "Redirects that never end",
          "A browser gives up and shows an error.",
          "Make the redirect point at a page that answers 200.",
          """SELECT id, 'redirects to ' || redirect_to FROM p WHERE id IN (SELECT start FROM hop WHERE is_loop)
             AND (is_linked OR is_seed OR in_sitemap)""", True),
    Check("broken_external_link", "error", "Broken links to other sites",
          "Visitors who follow them reach nothing.",
          "Correct or remove the links.",
          _checked("kind = 'external' AND verdict = 'broken'"), True),
    Check("broken_asset", "error", "Broken images, scripts and styles",
          "The pages that use them look or work wrongly.",
          "Restore the file, or correct its address.",
          _checked("verdict = 'broken' AND id IN (SELECT target_id FROM l WHERE letter ~ '[ijsv]')"), True),
    Check("canonical_conflict", "error", "Conflicting canonicals",
          "Search engines ignore a canonical when the page names more than one.",
          "Keep one, in either the head or the Link header.",
          """SELECT source_id, string_agg(DISTINCT target_url, ' and ') FROM l WHERE letter = 'c'
             GROUP BY source_id HAVING count(DISTINCT target_id) > 1"""),
    Check("canonical_to_error", "error", "Canonicals that point at an error",
          "The page asks to be replaced by one that does not work.",
          "Point the canonical at a working page, usually the page itself.",
          _links(f"letter = 'c' AND target_id IN (SELECT id FROM urls WHERE status >= 400 AND NOT {_TURNED_AWAY} AND crawl_id = %(crawl)s)")),
    Check("canonical_to_noindex", "error", "Canonicals that point at a noindex page",
          "Neither page can be indexed.",
          "Remove the noindex, or change the canonical.",
          _links("letter = 'c' AND target_id <> source_id AND target_id IN (SELECT id FROM p WHERE is_noindex)")),
    Check("mixed_content", "error", "HTTPS pages that load over HTTP",
          "Browsers block such scripts, styles and frames, and may block images.",
          "Load them over https://.",
          _links("is_mixed")),
    Check("title_missing", "error", "No title",
          "The title is the headline of a search result.",
          "Add a <title> that says what the page is about.",
          _content("title IS NULL")),
    Check("soft_404", "warning", "Error pages that answer 200",
          "Search engines index the error page, and links to it are never seen as broken.",
          "Answer 404 or 410.",
          _pages("is_soft_404", "coalesce(title, h1)"), True),
    Check("missing_fragment", "warning", "Links to a missing #fragment",
          "The link opens the page at its top, not at the place meant.",
          "Correct the link, or give the target that id.",
          _links("misses_fragment", "target_url || '#' || fragment")),
    Check("redirect_chain", "warning", "Redirect chains",
          "Each hop costs time, and search engines stop after a few.",
          "Redirect straight to the final page.",
          """SELECT start, max(hops) || ' hops' FROM hop JOIN p ON p.id = start WHERE is_linked OR is_seed OR in_sitemap
             GROUP BY start HAVING max(hops) > 1 AND NOT bool_or(is_loop)""", True),
    Check("canonical_to_redirect", "warning", "Canonicals that point at a redirect",
          "Search engines may ignore the canonical.",
          "Point it at the final page.",
          _links("letter = 'c' AND target_id IN (SELECT id FROM urls WHERE redirect_to_id > 0 AND crawl_id = %(crawl)s)")),
    Check("hreflang_bad_code", "warning", "hreflang with a bad code",
          "Search engines ignore the annotation.",
          "Use a language, and perhaps a region, such as en or en-GB.",
          _links("letter = 'h' AND anchor = ANY(%(bad_languages)s::text[])", "anchor")),
    Check("hreflang_no_return", "warning", "hreflang with no return link",
          "Search engines use the annotation only if both pages name each other.",
          "List every language version on every one of them.",
          _links("""letter = 'h' AND target_id IN (SELECT id FROM p WHERE is_html) AND source_id IN (SELECT id FROM p WHERE is_content)
                    AND NOT EXISTS (SELECT FROM l back WHERE back.letter = 'h'
                                    AND (back.source_id, back.target_id) = (l.target_id, l.source_id))""")),
    Check("title_multiple", "warning", "More than one title",
          "Search engines may pick the wrong one.",
          "Keep one <title>.",
          _content("title_count > 1", "title_count || ' titles'")),
    Check("title_duplicate", "warning", "Titles shared by several pages",
          "The pages cannot be told apart in search results.",
          "Give each page a title of its own.",
          _shared("title")),
    Check("description_multiple", "warning", "More than one description",
          "Search engines may pick the wrong one.",
          "Keep one description meta tag.",
          _content("description_count > 1", "description_count || ' descriptions'")),
    Check("h1_missing", "warning", "No H1",
          "Readers and screen readers lack the page's main heading.",
          "Add one <h1>.",
          _content("h1_count = 0")),
    Check("image_alt_missing", "warning", "Images with no alt",
          "Screen readers and search engines cannot tell what they show.",
          'Add alt text, or alt="" for decoration.',
          _links("lacks_alt")),
    Check("json_ld_invalid", "warning", "Invalid JSON-LD",
          "Search engines drop the whole block.",
          "Correct the JSON.",
          _pages("json_ld_error IS NOT NULL", "json_ld_error")),
    Check("duplicate_exact", "warning", "Exact duplicates",
          "The copies compete with each other, and split their links.",
          "Redirect the copies, or give them a canonical.",
          _alike("exact")),
    Check("duplicate_near", "warning", "Near duplicates",
          "Search engines keep one of them, and may choose badly.",
          "Merge them, make them differ, or add a canonical.",
          _alike("near")),
    Check("slow_page", "warning", "Pages that take over 2 seconds",
          "Visitors leave, and search engines crawl less.",
          "Cache the page, or find what the server waits for.",
          _pages("is_html AND response_seconds > 2", "round(response_seconds::numeric, 1) || ' s'")),
    Check("sitemap_orphan", "warning", "Pages that only a sitemap lists",
          "Visitors cannot reach them, and they get no rank.",
          "Link to them, or remove them.",
          _pages(f"in_sitemap AND indexable AND NOT is_reachable AND NOT is_seed AND {_WHOLE} AND %(has_links)s")),
    Check("sitemap_not_indexable", "warning", "Listed pages that cannot be indexed",
          "The sitemap asks for pages that the site then refuses.",
          "List only pages that answer 200 and are their own canonical.",
          _pages("in_sitemap AND NOT indexable AND (state = 'fetched' OR reason IN ('robots', 'http_error'))",
                 "CASE WHEN status <> 200 THEN 'status ' || status WHEN is_noindex THEN 'noindex' ELSE coalesce(reason, 'canonicalised') END")),
    Check("link_to_redirect", "notice", "Internal links to redirects",
          "Each visit costs one more request.",
          "Link to the final page.",
          _pages("redirect_to IS NOT NULL AND is_linked AND id NOT IN (SELECT start FROM hop WHERE is_loop OR hops > 1)",
                 "status || ' to ' || redirect_to"), True),
    Check("noindex", "notice", "Pages marked noindex",
          "They will not show in search results.",
          "If that is not meant, remove the directive.",
          _pages("is_noindex AND status = 200")),
    Check("robots_blocked", "notice", "Pages that robots.txt blocks",
          "Search engines cannot read them.",
          "If that is not meant, remove the rule. `crawlyard why URL` names it.",
          _pages("reason = 'robots'"), True),
    Check("access_blocked", "notice", "URLs that turned the crawler away",
          "A login, a rate limit or a bot wall answered. They may work for people.",
          "Check them in a browser. For your own site, see --auth and --delay.",
          _pages(f"state <> 'queued' AND {_TURNED_AWAY}", "'status ' || status") + " UNION ALL " + _checked("verdict = 'blocked'"), True),
    Check("title_too_short", "notice", "Titles under 10 characters",
          "They say little in a search result.",
          "Say what the page is about.",
          _content("octet_length(title) < 10", _LENGTH.format("title"))),
    Check("title_too_long", "notice", "Titles over 70 characters",
          "Search results cut them off.",
          "Put what matters first, and shorten the rest.",
          _content("length(title) > 70", _LENGTH.format("title"))),
    Check("description_missing", "notice", "No description",
          "Search engines make up a snippet from the page.",
          "Add a description meta tag.",
          _content("description IS NULL")),
    Check("description_duplicate", "notice", "Descriptions shared by several pages",
          "The snippet does not say how the pages differ.",
          "Write one for each page.",
          _shared("description")),
    Check("description_too_short", "notice", "Descriptions under 50 characters",
          "Search engines are likely to replace them.",
          "Write a full sentence.",
          _content("octet_length(description) < 50", _LENGTH.format("description"))),
    Check("description_too_long", "notice", "Descriptions over 200 characters",
          "Search results cut them off.",
          "Put what matters in the first 150.",
          _content("length(description) > 200", _LENGTH.format("description"))),
    Check("h1_multiple", "notice", "More than one H1",
          "It is unclear which is the page's subject.",
          "Keep one, and make the others <h2>.",
          _content("h1_count > 1", "h1_count || ' headings'")),
    Check("thin_page", "notice", "Pages with under 200 characters of content",
          "They rarely rank, and may be placeholders.",
          "Add content, merge them, or mark them noindex.",
          _content("main_length < 200", "main_length || ' characters'")),
    Check("heavy_page", "notice", "HTML over 1 MB",
          "It is slow to load and to lay out.",
          "Split the page, or move inline data into files.",
          _pages("is_html AND size > 1000000", "round(size / 1e6, 1) || ' MB'")),
    Check("deep_page", "notice", f"Pages over {DEEP} links from a seed",
          "Visitors and search engines seldom get that far.",
          "Link to them from higher up.",
          _content(f"(depth > {DEEP} OR is_reachable AND id IN (TABLE far))", f"CASE WHEN depth > {DEEP} THEN 'depth ' || depth END")),
    Check("dead_end", "notice", "Pages that link to no other page of the site",
          "Visitors have nowhere to go next.",
          "Add navigation.",
          _content("NOT links_on AND %(has_links)s AND (SELECT count(*) FROM p) > 1")),
    Check("sitemap_unlisted", "notice", "Pages that no sitemap lists",
          "Search engines may find them late.",
          "Add them to a sitemap.",
          _content(f"NOT in_sitemap AND {_HAS_SITEMAP} AND {_WHOLE}")),
)
# fmt: on
CHECKS_BY_NAME = {check.name: check for check in CHECKS}
