"""Finds out why a crawl's rules gave no items of a kind, or left a field empty."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from crawlyard.crawling.items.explanations import MATCH_REMEDY, explain_miss
from crawlyard.crawling.items.misses import Cause, Miss, cause_on_page
from crawlyard.crawling.items.rules import ItemRule
from crawlyard.crawling.policy.patterns import TimeBudget, UrlPattern
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.reasons import EMPTY_SHELL, explain
from crawlyard.models.database import Record
from crawlyard.reports.queries import read_records
from crawlyard.runtime.wording import plural

from .paging import Paging, every_result_page

_CHUNK = 5000  # URLs
_MAX_CAUSES = 3  # for one kind or field

# Counts the pages that have each miss, and gives the first of them as an example.
_MISSES = f"""
    SELECT kind, field, cause, is_shell, pages, url, miss ->> 3 AS example
    FROM (SELECT miss ->> 0 AS kind, miss ->> 1 AS field, miss ->> 2 AS cause,
                 reason IS NOT DISTINCT FROM '{EMPTY_SHELL}' AS is_shell, count(*) AS pages, min(id) AS first_id
          FROM urls JOIN documents ON url_id = id, jsonb_array_elements(facts -> 'item_misses') miss
          WHERE crawl_id = %s GROUP BY 1, 2, 3, 4) counted
    JOIN urls ON id = first_id JOIN documents ON url_id = id, jsonb_array_elements(facts -> 'item_misses') miss
    WHERE miss ->> 0 = kind AND miss ->> 1 IS NOT DISTINCT FROM field ORDER BY pages DESC, first_id"""

_NEXT_URLS = f"""
    SELECT id, url, state, status, reason, detail, content_type, redirect_to,
           EXISTS (SELECT FROM documents WHERE url_id = u.id AND file_kind IS NULL) AS is_html
    FROM urls u WHERE crawl_id = %s AND id > %s AND role = 'page' AND state IS NOT NULL AND NOT is_link_check
    ORDER BY id LIMIT {_CHUNK + 1}"""


class CountedMiss(NamedTuple):
    """A miss, the number of pages that have it, and the first of those."""

    miss: Miss
    pages: int
    url: str


def read_misses(crawl_id: int) -> list[CountedMiss]:
    """Lists the distinct causes for each kind and field, the most common first."""
    counted: dict[tuple[str, str | None, Cause], CountedMiss] = {}
    for row in read_records(_MISSES, [crawl_id]):
        key = (row["kind"], row["field"], cause_on_page(Cause(row["cause"]), is_empty_shell=row["is_shell"]))
        known = counted.get(key) or CountedMiss(Miss(*key, row["example"]), 0, row["url"])
        counted[key] = known._replace(pages=known.pages + row["pages"])
    return sorted(counted.values(), key=lambda each: -each.pages)


def reasons_for(kind: str, rule: ItemRule, fill_rates: Mapping[str, float], misses: list[CountedMiss]) -> Iterator[str]:
    """Explains a kind that has no items, or else its fields that are always empty and the values that are unclear.

    `fill_rates` is empty if there are no items. It is normal that some pages have no items, or some items lack a field.
    """
    by_field = defaultdict[str | None, list[CountedMiss]](list)
    for each in misses:
        if each.miss.kind == kind:
            by_field[each.miss.field].append(each)
    rates: list[tuple[str | None, float]] = [*fill_rates.items()]
    for field, rate in rates or [(None, 0)]:
        if field is not None and field not in rule.fields:  # The parser yielded it.
            continue
        causes = [each for each in by_field[field] if not rate or each.miss.cause is Cause.UNCLEAR]
        outcome = "there are no items" if field is None else f"{field} {'lacks a value' if rate else 'is empty'}"
        for miss, pages, url in causes[:_MAX_CAUSES]:
            where = f"{pages:,} pages, such as {_shown(url)}" if pages > 1 else _shown(url)
            cause, remedy = explain_miss(miss, rule)
            yield f"On {where}, {outcome}, because {cause}. {remedy}."
        if others := sum(each.pages for each in causes[_MAX_CAUSES:]):
            yield f"On {plural(others, 'more page')}, {outcome} for other reasons."
        if not causes and not rate:
            yield f"The crawl did not record why {outcome}. To find out, run `crawlyard fetch URL --rules FILE`."


def why_no_page(crawl_id: int, rule: ItemRule) -> str:
    """Explains why a rule was applied to no page."""
    pattern, budget = UrlPattern(rule.match), TimeBudget(reserve=1, share=0)
    matching = _best_example(row for row in _urls_of(crawl_id) if pattern.search(row["url"], budget))
    if not (page := next((row for row in _urls_of(crawl_id) if row["is_html"]), None)):
        example = matching or _best_example(_urls_of(crawl_id))
        cause = _why_unread(example) if example else f"To see why, run `crawlyard status {crawl_id}`"
        return f"No HTML page was read. {cause}."
    if matching:
        return f"The rule could not be applied to any URL that it matches. {_why_unread(matching)}."
    cause = f'Its `match` pattern "{rule.match}" matches none of the crawl\'s URLs, such as {_shown(page["url"])}'
    if page["reason"] == EMPTY_SHELL:
        return f"{cause}. That page is empty without JavaScript. To find its links, use --render auto."
    return (
        f"{cause}. {MATCH_REMEDY}. If it is right, check that the scope and the limits let the crawl reach those pages."
    )


def _best_example(rows: Iterator[Record]) -> Record | None:
    """Returns the first URL that is not a redirect, if there is one, because a redirect's target explains more."""
    if (first := next(rows, None)) is None:
        return None
    return next((row for row in chain([first], rows) if not row["redirect_to"]), first)


def _urls_of(crawl_id: int) -> Iterator[Record]:
    def read_page(paging: Paging) -> list[Record]:
        return read_records(_NEXT_URLS, [crawl_id, paging.after], by_index=True)

    return chain.from_iterable(every_result_page(read_page, itemgetter("id"), Paging(_CHUNK)))


def _why_unread(row: Record) -> str:
    """Says why the rules were not applied to a URL, in sentences without the last period."""
    url = f"The URL {_shown(row['url'])}"
    if row["state"] == "queued":
        return f"{url} has not been requested yet. Let the crawl continue"
    if row["state"] != "fetched":
        verb = "failed" if row["state"] == "failed" else "was skipped"
        return f"{url} {verb}: {without_secrets(explain(row['reason'] or '', row['detail'])).rstrip('.')}"
    if row["redirect_to"]:
        return f"{url} redirects to {_shown(row['redirect_to'])}. Rules apply to the URL that a redirect leads to"
    if not 200 <= (row["status"] or 0) < 300:
        return f"{url} returned {row['status']}. Check that it is the right URL, and that it needs no login"
    if not row["is_html"]:
        return f"{url} is {row['content_type'] or 'of an unknown type'}, and rules read only HTML. Use --parser instead"
    detail = f" ({row['detail']})" if row["detail"] else ""
    return f"{url} was read without the rules{detail}. To find out why, run `crawlyard fetch URL --rules FILE`"


def _shown(url: str) -> str:
    return without_secrets(url)[:200]
