"""A crawl's counters, as a transaction holds them."""

from crawlyard.crawling.records import Job, Result
from crawlyard.frontier.state.counters import CrawlCounters


def test_a_page_moves_from_one_state_to_the_next():
    counters = CrawlCounters({"queued": 2, "fetched": 5}, pending=3, tallies={"failed:dns": 0})
    counters.count_urls(-1, is_page=True, state="queued", reason=None)
    counters.count_urls(1, is_page=True, state="failed", reason="dns")
    assert counters.pages == {"queued": 1, "fetched": 5, "failed": 1}
    assert (counters.pending, counters.admitted, counters.tallies) == (2, 7, {"failed:dns": 1})


def test_urls_that_are_not_pages_keep_the_crawl_running_but_are_not_counted():
    counters = CrawlCounters({}, pending=0, tallies={})
    counters.count_urls(1, is_page=False, state="queued", reason=None)
    counters.count_urls(1, is_page=False, state="skipped", reason="robots")
    assert (counters.pending, counters.admitted, counters.pages, counters.tallies) == (1, 0, {}, {})


def test_a_request_has_a_response_time_only_if_it_got_a_response():
    counters = CrawlCounters({}, pending=0, tallies={})
    for status, seconds in ((200, 0.05), (503, 0.25), (None, 40)):
        counters.count_request(Result(Job(1, "http://h/"), status=status, seconds=seconds, downloaded=10))
    assert {name: count for name, count in counters.stats.items() if count} == {
        "requests": 3, "bytes": 30, "response_seconds": 0.3, "status_2xx": 1, "status_5xx": 1,
    }  # fmt: skip
    assert counters.tallies == {"latency:0.05": 1, "latency:0.25": 1, "microseconds:all": 300_000}
