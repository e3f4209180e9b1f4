"""Starts crawls."""

from crawlyard.frontier import control
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.settings import settings

from .crawl_requests import with_proxy_variables
from .errors import explaining


@explaining()
def start_crawl(request: CrawlRequest, *, streams: bool = False) -> int:
    """Stores a crawl with its seeds queued, and returns its id. `streams` is for `reports.exports.arrivals`."""
    return control.start_crawl(with_proxy_variables(request).changed({"streams": streams}))


def require_queues() -> None:
    """Raises ServerAwayError if the user's own Redis does not answer."""
    if not settings().embeds_workers:
        from crawlyard.tasks.queues import require_redis

        require_redis()
