"""Counts the pages that a crawl missed although the parser, or a pagination, hreflang or canonical link, leads there."""

from collections.abc import Callable
from typing import Any, NamedTuple

from crawlyard.crawling.policy.patterns import TimeBudget, UrlPattern
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.records import FOLLOWABLE_KINDS, PARSER_KIND
from crawlyard.models.database import transaction, value, values

PARSER = "parser"
SAMPLED_PAGES = 2000  # for each kind of link, so that a large crawl's summary stays quick

# The start URLs, including those that they redirected to. They define the scope.
_START_URLS = "SELECT url FROM urls WHERE crawl_id = %s AND seed > 0"
# The first pages that have a link of one kind, except those whose links would not be followed anyway.
_SOURCES = f"""
    SELECT u.id FROM urls u JOIN page_links l ON l.url_id = u.id
    WHERE u.crawl_id = %(crawl)s AND strpos(l.kinds, %(letter)s) > 0
      AND (%(letter)s <> 'c' OR l.targets[strpos(l.kinds, 'c')] <> u.url)
      AND u.depth < coalesce(%(depth)s::int, u.depth + 1) AND 'nofollow' <> ALL(coalesce(u.directives, '{{}}'))
    ORDER BY u.id LIMIT {SAMPLED_PAGES}"""
# The targets of their links of that kind that are not pages of the crawl.
_MISSED_TARGETS = """
    SELECT target FROM (SELECT DISTINCT targets[n] AS target
                        FROM page_links, unnest(array_positions(string_to_array(kinds, NULL), %(letter)s)) n
                        WHERE url_id = ANY(%(sources)s::int8[])) link
    WHERE NOT EXISTS (SELECT FROM urls t WHERE url_key(t.crawl_id, t.role, t.url) = url_key(%(crawl)s, 'page', target)
                      AND t.state IS NOT NULL AND NOT t.is_link_check)
    ORDER BY target"""


class Unfollowed(NamedTuple):
    """The URLs that one value of --follow would add or, if `kind` is PARSER, that the parser yielded in vain.

    `is_sample` means that there may be more.
    """

    kind: str
    urls: int
    example: str
    is_sample: bool


def unfollowed_links(crawl_id: int) -> list[Unfollowed]:
    """Lists the kinds of link whose targets a crawl left out, although the user may want them."""
    with transaction(by_index=True) as db:
        if not (options := value(db, "SELECT options FROM crawls WHERE id = %s", [crawl_id])):
            return []
        missed: list[tuple[str, list[str], bool]] = []
        for kind, letter in _kinds_to_check(options).items():
            given = {"crawl": crawl_id, "letter": letter, "depth": options["depth"]}
            sources = values(db, _SOURCES, given)
            if sources and (targets := values(db, _MISSED_TARGETS, given | {"sources": sources})):
                missed.append((kind, targets, len(sources) == SAMPLED_PAGES))
        is_wanted = _url_filter(options, values(db, _START_URLS, [crawl_id]) if missed else [])
    return [
        Unfollowed(kind, len(wanted), without_secrets(wanted[0]), is_sample)
        for kind, targets, is_sample in missed
        if (wanted := targets if kind == PARSER else list(filter(is_wanted, targets)))
    ]


def _kinds_to_check(options: dict[str, Any]) -> dict[str, str]:
    """Returns the letter of each kind of link that the user may expect the crawl to follow."""
    kinds = () if options["list_mode"] else ("pagination",) if options["parser_links_only"] else FOLLOWABLE_KINDS
    letters = {kind: FOLLOWABLE_KINDS[kind] for kind in kinds if kind not in options["follow"]}
    return letters | ({PARSER: PARSER_KIND} if options["parser"] else {})


def _url_filter(options: dict[str, Any], start_urls: list[str]) -> Callable[[str], bool]:
    """Returns a function that checks a URL against --scope, --include and --exclude."""
    scope, budget = Scope(options["scope"], start_urls), TimeBudget(reserve=1, share=0)
    include, exclude = ([UrlPattern(pattern) for pattern in options[name]] for name in ("include", "exclude"))

    def matches(url: str, patterns: list[UrlPattern]) -> bool:
        return any(pattern.search(url, budget) for pattern in patterns)

    return lambda url: url in scope and not matches(url, exclude) and (not include or matches(url, include))
