"""The summaries and lists that only the dashboard and its metrics show. Their rows are plain dicts."""

from crawlyard.models.crawls import LATENCY_BOUNDS
from crawlyard.reports import windows
from crawlyard.reports.analysis.refresh import analysis_state, refresh
from crawlyard.reports.crawls import count_crawls, latest_of_series
from crawlyard.reports.overview import branches, history, pages_by_depth, recent_failures, totals
from crawlyard.reports.status import domains_of, live_workers
from crawlyard.reports.url_details import redirects_to
from crawlyard.reports.windows import Listing, Window
from crawlyard.tasks.monitor import queue_depths

__all__ = [
    "LATENCY_BOUNDS", "Listing", "Window", "analysis_state", "branches", "count_crawls", "domains_of", "history",
    "latest_of_series", "live_workers", "pages_by_depth", "queue_depths", "recent_failures", "redirects_to", "refresh",
    "totals", "windows",
]  # fmt: skip
