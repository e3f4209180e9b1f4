"""Retries, backoff and throttling."""

import pytest

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.retries import MAX_RETRY_AFTER, backoff_seconds, next_retry, retry_after_seconds
from crawlyard.crawling.policy.throttle import Throttle
from crawlyard.crawling.records import ErrorCode, Job, Result

URL = "http://h/"


@pytest.mark.parametrize(
    ("result", "temporary_errors", "rate_limits", "expected"),
    [
        ({"status": 404}, 0, 0, None),
        ({"error": ErrorCode.TLS}, 0, 0, None),
        ({"status": 500}, 1, 0, ("http_error", 4)),
        ({"error": ErrorCode.TIMEOUT}, 2, 0, ("timeout", 8)),
        ({"error": ErrorCode.TIMEOUT}, 3, 0, None),
        ({"status": 429}, 1, 1, ("http_error", 4)),
        ({"status": 429}, 1, 2, None),
        ({"status": 429, "domain_is_serving": True}, 0, 9, ("http_error", 16)),
        ({"status": 302, "redirect_to": URL, "has_cookies": True}, 0, 0, ("cookie_redirect", 0)),
        ({"status": 302, "redirect_to": URL}, 0, 0, None),
    ],
)
def test_whether_and_when_a_url_is_tried_again(result, temporary_errors, rate_limits, expected):
    options = CrawlOptions(max_retries=2, backoff=4)
    retry = next_retry(
        Result(Job(1, URL), **result), options, attempts=1, temporary_errors=temporary_errors, rate_limits=rate_limits
    )
    if expected is None:
        assert retry is None
    else:
        reason, least = expected
        assert retry.reason == reason
        assert least <= retry.wait <= 1.25 * least


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("99999999", MAX_RETRY_AFTER),
        ("Thu, 01 Jan 1970 00:00:30 GMT", 30),
        ("soon", None),
        ("-1", None),
        ("²", None),
    ],
)
def test_retry_after(header, seconds):
    assert retry_after_seconds(Result(Job(1, "http://h/"), headers={"retry-after": [header]}), now=0) == seconds


def test_backoff_doubles_with_a_quarter_of_jitter():
    for failures, least in ((1, 5), (2, 10), (3, 20)):
        assert all(least <= backoff_seconds(5, failures) <= 1.25 * least for _ in range(50))


def test_the_throttle_eases_off_and_recovers_but_never_passes_the_limit():
    throttle = Throttle(last_sent=0)
    throttle.note_rate_limit(sent=0, now=0, retry_after=0, backoff=5, delay=0.5, is_retry=False)
    assert throttle.next_send(0.5) == 1
    for seconds, connections in ((0.1, 4), (3, 1), (0.1, 4)):
        for _ in range(10):
            throttle.note_latency(seconds)
            throttle.note_served()
        assert throttle.connections(4) == connections
    assert throttle.next_send(0.5) == 0.5
