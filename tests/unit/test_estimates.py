"""A crawl's time left is a fair estimate, or there is none."""

import pytest

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.reports.bottlenecks import Bottleneck
from crawlyard.reports.estimates import Batch, estimate_from

ONLY_THE_HOME_PAGE = [Batch(2.9, 1)]
STEADY = [Batch(1, 12), Batch(4, 12), Batch(7, 1)]


@pytest.mark.parametrize(
    ("batches", "kind", "options", "domain", "seconds_left"),
    [
        (ONLY_THE_HOME_PAGE, "delay", {}, {}, 10),
        (ONLY_THE_HOME_PAGE, "connections", {"delay": 0}, {}, None),
        (ONLY_THE_HOME_PAGE, "slow_server", {}, {}, None),
        (ONLY_THE_HOME_PAGE, "delay", {"folder": "/built"}, {}, None),
        (ONLY_THE_HOME_PAGE, "delay", {"max_age": 60}, {}, None),
        ([], "crawl_delay", {}, {"crawl_delay": 30}, 1200),
        (ONLY_THE_HOME_PAGE, "paused", {}, {"paused_for": 60}, 70),
        (STEADY, "connections", {"delay": 0}, {}, 10),
        (STEADY, "delay", {"delay": 2}, {}, 80),
        (STEADY, "paused", {}, {"paused_for": 60}, 70),
        (STEADY, "unreachable", {}, {}, None),
        (STEADY, "hanging", {}, {}, None),
    ],
)
def test_the_time_left_for_forty_pages(batches, kind, options, domain, seconds_left):
    domain = {"queued": 40, "crawl_delay": 0, "paused_for": 0, "retry_in": 0} | domain
    found = estimate_from(batches, 40, CrawlOptions(**options).model_dump(), [(domain, Bottleneck(kind, ""))])
    assert found.seconds_left == seconds_left
    assert (found.pages_per_second == 0) == (kind in ("paused", "unreachable", "hanging") or not batches)
