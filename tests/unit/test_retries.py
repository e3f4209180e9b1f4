"""The retry policy, in a table."""

import pytest

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.retries import next_retry
from crawlyard.crawling.records import Fault, Job, Result

URL = "http://h/"


@pytest.mark.parametrize(
    ("result", "faults", "rate_limits", "expected"),
    [
        ({"status": 404}, 0, 0, None),
        ({"fault": Fault.TLS}, 0, 0, None),
        ({"status": 500}, 1, 0, ("http_error", 4)),
        ({"fault": Fault.TIMEOUT}, 2, 0, ("timeout", 8)),
        ({"fault": Fault.TIMEOUT}, 3, 0, None),
        ({"status": 429}, 1, 1, ("http_error", 4)),
        ({"status": 429}, 1, 2, None),
        ({"status": 429, "domain_is_serving": True}, 0, 9, ("http_error", 16)),
        ({"status": 302, "redirect_to": URL, "has_cookies": True}, 0, 0, ("cookie_redirect", 0)),
        ({"status": 302, "redirect_to": URL}, 0, 0, None),
    ],
)
def test_whether_and_when_a_url_is_tried_again(result, faults, rate_limits, expected):
    options = CrawlOptions(max_retries=2, backoff=4)
    retry = next_retry(Result(Job(1, URL), **result), options, attempts=1, faults=faults, rate_limits=rate_limits)
    if expected is None:
        assert retry is None
    else:
        reason, least = expected
        assert retry.reason == reason
        assert least <= retry.wait <= 1.25 * least
