"""Decides which responses are retried, how often and how soon, and when to give up on a whole domain."""

import random
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import NamedTuple

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import standard_url
from crawlyard.crawling.records import ErrorCode, Job, Result

MAX_BACKOFF = 3600.0
MAX_RETRY_AFTER = 900.0
MAX_COOKIE_REDIRECTS = 3
COOKIE_REDIRECT = "cookie_redirect"
RESPELLED = "respelled"
TOO_MANY_REQUESTS = (429, 430)  # Shopify uses 430
FAILURES_BEFORE_PROBING = 10
PROBES_PER_ROUND = 5
# A URL whose lease keeps expiring may be killing the workers. It is first leased on its own, and eventually fails.
REDELIVERIES_BEFORE_ISOLATION = 2
MAX_REDELIVERIES = 10
_TEMPORARY_ERRORS = {
    ErrorCode.TIMEOUT,
    ErrorCode.DNS,
    ErrorCode.CONNECTION,
    ErrorCode.TRUNCATED,
    ErrorCode.LOGGED_OUT,
    ErrorCode.PROXY,
}


class ResponseClass(Enum):
    FINAL = auto()  # a response that is not retried, including a 404
    RATE_LIMITED = auto()  # 429, 430 or 503: the server asks the crawler to slow down
    TEMPORARY = auto()  # a failure that a retry may not have
    PERMANENT = auto()  # a failure that a retry would repeat


class Retry(NamedTuple):
    wait: float  # in seconds
    reason: str


def classify(result: Result) -> ResponseClass:
    if result.error:
        return ResponseClass.TEMPORARY if result.error in _TEMPORARY_ERRORS else ResponseClass.PERMANENT
    if result.status in (*TOO_MANY_REQUESTS, 503):
        return ResponseClass.RATE_LIMITED
    if result.status is None or result.status == 408 or 500 <= result.status < 600:
        return ResponseClass.TEMPORARY
    return ResponseClass.FINAL


def failure_reason(result: Result) -> str | None:
    """Returns the reason code of a failed attempt, or None for a final response."""
    return None if classify(result) is ResponseClass.FINAL else str(result.error or "http_error")


def unreadable_robots(result: Result, reason: str | None) -> tuple[str, str] | None:
    """Returns the reason and the detail with which an origin's URLs are skipped, if its robots.txt failed for `reason`."""
    # The view `checked_urls` and the check `robots_unreachable` match this wording.
    cause = result.detail or (f"status {result.status}" if result.status else str(reason))
    if result.error is ErrorCode.PRIVATE_ADDRESS:
        return str(result.error), cause
    if reason and result.error is not ErrorCode.BAD_ENCODING:
        return "robots_unreachable", f"robots.txt: {cause}"
    return None


def next_retry(
    result: Result, options: CrawlOptions, *, attempts: int, temporary_errors: int, rate_limits: int
) -> Retry | None:
    """Decides whether and when a URL is retried. The counts include this attempt."""
    response_class, reason = classify(result), failure_reason(result) or ""
    if response_class is ResponseClass.TEMPORARY and temporary_errors <= options.max_retries:
        return Retry(backoff_seconds(options.backoff, temporary_errors), reason)
    has_retries_left = result.domain_is_serving or temporary_errors + rate_limits <= options.max_retries
    if response_class is ResponseClass.RATE_LIMITED and has_retries_left:
        # The whole domain is already paused, so the URL's own backoff can stay short.
        return Retry(backoff_seconds(options.backoff, min(rate_limits, 3)), reason)
    if result.redirect_to == result.job.url and result.has_cookies and attempts < MAX_COOKIE_REDIRECTS:
        return Retry(0, COOKIE_REDIRECT)
    is_first_redirect = attempts - temporary_errors - rate_limits == 1
    if is_first_redirect and not options.list_mode and _redirects_to_another_spelling(result):
        return Retry(0, RESPELLED)
    return None


def _redirects_to_another_spelling(result: Result) -> bool:
    url, target = result.job.url, result.redirect_to
    is_page = result.job.role in ("page", "link_check")
    return is_page and target is not None and target != url and standard_url(target) == standard_url(url)


def domain_is_serving(job: Job, rate_limits_in_a_row: int, max_retries: int) -> bool:
    """Checks whether a domain rate-limits only some requests. If so, a rate limit does not use up a URL's retries."""
    return job.role != "robots" and rate_limits_in_a_row <= max(max_retries, 1)


def backoff_seconds(backoff: float, failures: int) -> float:
    """Returns the wait after a number of failures: it doubles each time, plus up to 25% jitter."""
    return min(backoff * 2.0 ** min(failures - 1, 40), MAX_BACKOFF) * random.uniform(1, 1.25)


def redelivery_wait(redeliveries: int) -> float:
    """Returns a random wait, so that the URLs of a repeatedly lost lease end up in different leases."""
    return random.uniform(0, 2 * redeliveries)


def retry_after_seconds(result: Result, now: float) -> float | None:
    """Returns the Retry-After wait, or None if it is missing or invalid. A date is compared with the server's clock."""
    value = (result.header("retry-after") or "").strip()
    if value.isascii() and value.isdigit():
        return min(float(value), MAX_RETRY_AFTER)
    if (moment := _timestamp(value)) is None:
        return None
    wait = moment - (_timestamp(result.header("date") or "") or now)
    return min(wait, MAX_RETRY_AFTER) if wait > 0 else None


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


@dataclass
class CircuitBreaker:
    """Tracks whether a domain is up, as seen by one crawl. Times are monotonic seconds.

    After consecutive failures on distinct URLs, only probes are sent: rounds of a few random URLs, so that one broken
    section does not make the whole domain look down. Any final response resets the breaker.
    """

    failures: int = 0
    held_until: float = float("-inf")

    @property
    def is_probing(self) -> bool:
        return self.failures >= FAILURES_BEFORE_PROBING

    @property
    def failed_rounds(self) -> int:
        return max(0, self.failures - FAILURES_BEFORE_PROBING) // PROBES_PER_ROUND

    def is_dead(self, max_retries: int) -> bool:
        return self.failed_rounds > max_retries

    def record(self, result: Result, options: CrawlOptions, now: float) -> None:
        """Counts a temporary failure against the domain. Any other result resets the count."""
        response_class, job = classify(result), result.job
        if response_class in (ResponseClass.FINAL, ResponseClass.PERMANENT):
            self.failures, self.held_until = 0, float("-inf")
            return
        if job.is_retry and not job.is_probe:  # a few URLs that fail again and again prove nothing
            return
        has_paused_the_domain = response_class is ResponseClass.RATE_LIMITED and not result.domain_is_serving
        weight = PROBES_PER_ROUND if has_paused_the_domain else 1
        if not self.is_probing:
            self.failures = min(self.failures + weight, FAILURES_BEFORE_PROBING)
        elif job.is_probe:
            rounds = self.failed_rounds
            self.failures += weight
            if self.failed_rounds > rounds and not self.is_dead(options.max_retries):
                self.held_until = now + backoff_seconds(options.backoff, self.failed_rounds)
