"""Checks of what search engines may index: canonicals, hreflang and robots rules."""

from .check import Check

CANONICAL_CONFLICT = Check(
    name="canonical_conflict",
    severity="error",
    title="Conflicting canonicals",
    why="Search engines ignore a canonical when the page names more than one.",
    fix="Keep one, in either the head or the Link header.",
    query="""SELECT source_id, string_agg(DISTINCT target_url, ' and ') FROM l WHERE letter = 'c'
             GROUP BY source_id HAVING count(DISTINCT target_id) > 1""",
)

CANONICAL_TO_ERROR = Check(
    name="canonical_to_error",
    severity="error",
    title="Canonicals that point at an error",
    why="The page asks to be replaced by one that does not work.",
    fix="Point the canonical at a working page, usually the page itself.",
    query="""SELECT source_id, target_url FROM l WHERE letter = 'c' AND target_id IN (SELECT id FROM urls
             WHERE status >= 400 AND NOT status IN (401, 403, 429) AND crawl_id = %(crawl)s)""",
    merges_rows=True,
)

CANONICAL_TO_NOINDEX = Check(
    name="canonical_to_noindex",
    severity="error",
    title="Canonicals that point at a noindex page",
    why="Neither page can be indexed.",
    fix="Remove the noindex, or change the canonical.",
    query="""SELECT source_id, target_url FROM l WHERE letter = 'c' AND target_id <> source_id
             AND target_id IN (SELECT id FROM p WHERE is_noindex)""",
    merges_rows=True,
)

CANONICAL_TO_REDIRECT = Check(
    name="canonical_to_redirect",
    severity="warning",
    title="Canonicals that point at a redirect",
    why="Search engines may ignore the canonical.",
    fix="Point it at the final page.",
    query="""SELECT source_id, target_url FROM l WHERE letter = 'c' AND target_id IN (SELECT id FROM urls
             WHERE redirect_to_id > 0 AND crawl_id = %(crawl)s)""",
    merges_rows=True,
)

HREFLANG_BAD_CODE = Check(
    name="hreflang_bad_code",
    severity="warning",
    title="hreflang with a bad code",
    why="Search engines ignore the annotation.",
    fix="Use a language, and perhaps a region, such as en or en-GB.",
    query="SELECT source_id, anchor FROM l WHERE letter = 'h' AND anchor = ANY(%(bad_languages)s::text[])",
    merges_rows=True,
)

HREFLANG_NO_RETURN = Check(
    name="hreflang_no_return",
    severity="warning",
    title="hreflang with no return link",
    why="Search engines use the annotation only if both pages name each other.",
    fix="List every language version on every one of them.",
    query="""SELECT source_id, target_url FROM l WHERE letter = 'h' AND target_id IN (SELECT id FROM p
             WHERE is_html) AND source_id IN (SELECT id FROM p WHERE is_content)
             AND NOT EXISTS (SELECT FROM l back WHERE back.letter = 'h'
             AND (back.source_id, back.target_id) = (l.target_id, l.source_id))""",
    merges_rows=True,
)

NOINDEX = Check(
    name="noindex",
    severity="notice",
    title="Pages marked noindex",
    why="They will not show in search results.",
    fix="If that is not meant, remove the directive.",
    query="SELECT id, NULL FROM p WHERE is_noindex AND status = 200",
)

ROBOTS_BLOCKED = Check(
    name="robots_blocked",
    severity="notice",
    title="Pages that robots.txt blocks",
    why="Search engines cannot read them.",
    fix="If that is not meant, remove the rule. `crawlyard why URL` names it.",
    query="SELECT id, NULL FROM p WHERE reason = 'robots'",
    names_sources=True,
)
