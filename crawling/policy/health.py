"""Rates an ended crawl as `ok`, `partial` or `failed`. Exports, exit statuses, pruning and the corpus depend on it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from crawlyard.crawling.items.losses import ItemComparison, lost_fields, lost_items
from crawlyard.crawling.reasons import EMPTY_SHELL, INCOMPLETE, PARSER_ERROR, explain
from crawlyard.runtime.wording import plural

Health = Literal["ok", "partial", "failed"]
HEALTHS: tuple[Health, ...] = ("ok", "partial", "failed")
CAPS = ("max_time", "max_pages", "max_pages_per_domain")

NO_PAGES = "no_pages"  # the only cause of failure that the user cannot accept
SOME_SAME_PAGE = "some_same_page"  # the only cause of a partial crawl that keeps it out of the corpus

NOTABLE_SHARE = 0.1
_MIN_REPLACED_PAGES = 5
NORMAL_BROKEN_LINKS = 10  # this many never fail a crawl, however small the site is

_BLOCKING_STATUSES = (401, 403, 407, 451, 999)
_BLOCKING_FAILURES = ("access_blocked", "logged_out")
# These pages exceeded the crawler's own limits, so they say nothing about the state of the site.
_OVER_CRAWLER_LIMITS = (
    "too_large", "parsed_too_large", "too_deep", "too_many_links", "damaged_file", "locked_file", "file_too_long",
    "pattern_timeout", "robots_timeout",
)  # fmt: skip
SKIPPED_IN_AN_OUTAGE = ("domain_down", "robots_unreachable")
_SAME_PAGE = "the same page, such as a maintenance notice, a login form or a bot challenge"
_CONNECTION_FAILURES = ("connection", "dns", "tls")


class HealthReason(Struct, frozen=True):
    """One reason why a crawl's health is not `ok`. Programs can rely on `code`."""

    code: str
    message: str


class Verdict(NamedTuple):
    health: Health
    reasons: list[HealthReason]


class PageCounts(NamedTuple):
    """Counts a crawl's working pages and how many are alike, to detect a site that returns one notice for every URL.

    Comparing texts is not enough, because a notice may quote the time or a request id, or keep each page's own title.
    """

    pages: int
    distinct_texts: int
    same_outline: int  # the size of the largest group with the same title, H1 and word count
    same_body: int = 1  # the size of the largest group whose main content is short and, without the H1, equally long

    @property
    def varieties(self) -> tuple[int, int, int]:
        """Three estimates of the number of different pages: from `distinct_texts`, `same_outline` and `same_body`."""
        return self.distinct_texts, self.pages - self.same_outline + 1, self.pages - self.same_body + 1


class Comparison(NamedTuple):
    """Page counts to compare: an earlier good crawl's pages that this crawl should have found, and this crawl's."""

    crawl_id: int
    before: PageCounts
    after: PageCounts


class StartUrl(NamedTuple):
    """The outcome of a start URL. `robots_reason` is why its robots.txt failed, if it did."""

    url: str
    status: int | None = None
    reason: str | None = None
    detail: str | None = None
    robots_reason: str | None = None


class Evidence(Struct, frozen=True, kw_only=True):
    """What is known about a finished crawl. The mappings count its pages, by status or by reason."""

    statuses: Mapping[int, int] = {}
    failed: Mapping[str, int] = {}
    skipped: Mapping[str, int] = {}
    empty_shells: int = 0
    incomplete: int = 0
    parser_errors: int = 0
    is_list: bool = False
    is_cancelled: bool = False
    is_accepted: bool = False
    start_url: StartUrl | None = None  # needed only if there is no page
    comparisons: Sequence[Comparison] = ()
    item_comparisons: Sequence[ItemComparison] = ()  # only between crawls that have a parser
    last_good: "Evidence | None" = None  # the counts of the last good crawl that has the same scope

    @property
    def has_pages(self) -> bool:
        """Whether any URL returned a page. In list mode, any response counts."""
        return any(200 <= status < 300 or self.is_list for status in self.statuses)

    @property
    def stopped_early(self) -> bool:
        """Whether a limit, a cancellation or trap detection made the crawl skip pages."""
        return self.is_cancelled or any(self.skipped.get(reason) for reason in (*CAPS, "trap"))


class _Outcomes(NamedTuple):
    total: int
    blocked: int
    errors: int
    broken_links: int
    over_crawler_limits: int


def assess(evidence: Evidence) -> Verdict:
    if not evidence.has_pages:
        return Verdict("failed", [HealthReason(NO_PAGES, _why_no_pages(evidence))])
    outcomes = _count_outcomes(evidence)
    # If the last good crawl had mostly errors, the user accepted that as normal. Losing pages still fails this crawl.
    are_errors_usual = evidence.last_good is not None and _mostly_errors(_count_outcomes(evidence.last_good))
    failure = (None if are_errors_usual else _mostly_errors(outcomes)) or next(_collapses(evidence.comparisons), None)
    failure = failure or next(_parser_failures(evidence), None)
    gaps = list(_gaps(evidence, outcomes))
    if failure and not evidence.is_accepted:
        notable = {EMPTY_SHELL, INCOMPLETE, PARSER_ERROR} - {failure.code}  # These may be the cause of the failure.
        return Verdict("failed", [failure, *(gap for gap in gaps if gap.code in notable)])
    return Verdict("partial" if gaps else "ok", gaps)


def _count_outcomes(evidence: Evidence) -> _Outcomes:
    statuses, failed, skipped = evidence.statuses, evidence.failed, evidence.skipped

    def count(by_reason: Mapping[str, int], reasons: Sequence[str]) -> int:
        return sum(by_reason.get(reason, 0) for reason in reasons)

    # A redirect is not counted, because the URL that it leads to is.
    responses = sum(pages for status, pages in statuses.items() if not 300 <= status < 400)
    refused = sum(statuses.get(status, 0) for status in _BLOCKING_STATUSES)
    not_found = sum(pages for status, pages in statuses.items() if status >= 400) - refused
    # It is normal for robots.txt to disallow URLs, but in list mode the user asked for each one.
    disallowed = skipped.get("robots", 0) if evidence.is_list else 0
    unreachable = count(skipped, SKIPPED_IN_AN_OUTAGE)
    return _Outcomes(
        total=responses + sum(failed.values()) + disallowed + unreachable + count(skipped, _OVER_CRAWLER_LIMITS),
        blocked=refused + disallowed + count(failed, _BLOCKING_FAILURES),
        errors=sum(failed.values()) - count(failed, (*_BLOCKING_FAILURES, *_OVER_CRAWLER_LIMITS)) + unreachable,
        broken_links=0 if evidence.is_list or not_found <= NORMAL_BROKEN_LINKS else not_found,
        over_crawler_limits=count(failed, _OVER_CRAWLER_LIMITS) + count(skipped, _OVER_CRAWLER_LIMITS),
    )


def _why_no_pages(evidence: Evidence) -> str:
    start = evidence.start_url
    if evidence.is_cancelled or not start:
        return "The crawl stopped before it had read any page."
    url, reason = start.url[:200], start.reason
    if reason == "robots_unreachable" and start.robots_reason in _CONNECTION_FAILURES:
        reason = start.robots_reason  # robots.txt was only the first request to fail
    if reason:
        verb = "connect to" if reason in _CONNECTION_FAILURES else "fetch"
        detail = start.detail or (f"status {start.status}" if start.status else None)
        return f"Could not {verb} {url}: {explain(reason, detail)}."
    if start.status in _BLOCKING_STATUSES:
        return f"No page could be read because {url} returned {start.status}. It needs a login, or blocks crawlers."
    if (start.status or 0) >= 400:
        return f"No page could be read because {url} returned {start.status}. Check the URL."
    return f"No page could be read because {url} redirects in a loop, or to a URL that is not crawled."


def _mostly_errors(outcomes: _Outcomes) -> HealthReason | None:
    bad = outcomes.blocked + outcomes.errors + outcomes.broken_links
    if 2 * bad <= outcomes.total:
        return None
    of_all = f"of {plural(outcomes.total, 'page')}"
    if 2 * outcomes.blocked > outcomes.total:
        return HealthReason("blocked", f"The site blocked {outcomes.blocked:,} {of_all}.")
    return HealthReason("errors", f"{bad:,} {of_all} returned an error or could not be reached.")


def _collapses(comparisons: Sequence[Comparison]) -> Iterator[HealthReason]:
    """Yields a reason if most pages have vanished or become identical. It uses counts, so moved pages do not matter."""
    for crawl_id, before, after in comparisons:
        if 2 * after.pages < before.pages:
            counts = f"Crawl {crawl_id} had {before.pages:,}, and this one has {after.pages:,}"
            yield HealthReason("pages_vanished", f"Most known pages have disappeared. {counts}.")
        if any(2 * now < then for then, now in zip(before.varieties, after.varieties, strict=True)):
            yield HealthReason("same_page", f"Most URLs from crawl {crawl_id} now return {_SAME_PAGE}.")


def _successes(evidence: Evidence) -> int:
    return sum(pages for status, pages in evidence.statuses.items() if 200 <= status < 300)


def _parser_errors(evidence: Evidence) -> HealthReason:
    counts = f"{evidence.parser_errors:,} of {plural(_successes(evidence), 'page')}"
    return HealthReason(PARSER_ERROR, f"The parser failed on {counts}, so items may be missing.")


def _has_mostly_parser_errors(evidence: Evidence) -> bool:
    return 2 * evidence.parser_errors > _successes(evidence)


def _parser_failures(evidence: Evidence) -> Iterator[HealthReason]:
    """Yields a reason if the parser failed on most pages, or has lost most items of a kind or all values of a field."""
    were_errors_accepted = evidence.last_good and _has_mostly_parser_errors(evidence.last_good)
    if _has_mostly_parser_errors(evidence) and not were_errors_accepted:
        yield _parser_errors(evidence)
    for comparison in evidence.item_comparisons:
        for message in lost_items(comparison, has_errors=evidence.parser_errors > 0):
            yield HealthReason("items_vanished", message)
        for message in lost_fields(comparison):
            yield HealthReason("field_vanished", message)


def _replaced_pages(comparison: Comparison) -> int:
    """Estimates how many pages were replaced by one identical page, such as a notice. Returns 0 if only a few were."""
    _, before, after = comparison
    lost = max(then - now for then, now in zip(before.varieties, after.varieties, strict=True))
    replaced = min(lost + 1, max(after.same_outline - before.same_outline, after.same_body - before.same_body) + 1)
    return replaced if replaced >= max(NOTABLE_SHARE * before.pages, _MIN_REPLACED_PAGES) else 0


def _gaps(evidence: Evidence, outcomes: _Outcomes) -> Iterator[HealthReason]:
    if evidence.is_cancelled:
        yield HealthReason("cancelled", "The crawl was cancelled before it finished.")
    for cap in CAPS:
        if skipped := evidence.skipped.get(cap):
            flag = "--" + cap.replace("_", "-")
            yield HealthReason(cap, f"The crawl reached {flag} and skipped {plural(skipped, 'URL')}.")
    if trapped := evidence.skipped.get("trap"):
        yield HealthReason("trap", f"The crawl skipped {plural(trapped, 'URL')} in suspected crawler traps.")
    unread = outcomes.blocked + outcomes.errors + outcomes.over_crawler_limits
    if unread and unread >= NOTABLE_SHARE * outcomes.total:
        yield HealthReason("pages_failed", f"{unread:,} of {plural(outcomes.total, 'page')} failed or were blocked.")
    replaced = max(map(_replaced_pages, evidence.comparisons), default=0)
    if replaced and not evidence.is_accepted:
        yield HealthReason(SOME_SAME_PAGE, f"About {replaced:,} known URLs now return {_SAME_PAGE}.")
    if evidence.parser_errors:
        yield _parser_errors(evidence)
    if evidence.incomplete:
        pages = plural(evidence.incomplete, "page")
        yield HealthReason(INCOMPLETE, f"{pages} may be incomplete, because --click or --wait-for stopped early.")
    if shells := evidence.empty_shells:
        pages = "1 page is" if shells == 1 else f"{shells:,} pages are"
        yield HealthReason(
            EMPTY_SHELL, f"{pages} empty without JavaScript. Crawl with --render auto to run JavaScript."
        )
