"""The summaries that only the dashboard and its metrics show. Their rows are plain dicts."""

from typing import Any

from crawlyard.api.results import Part, cut
from crawlyard.models.crawls import LATENCY_BOUNDS
from crawlyard.reports.analysis.refresh import analysis_state, refresh
from crawlyard.reports.crawls import latest_of_series
from crawlyard.reports.listings import duplicates_after
from crawlyard.reports.overview import branches, pages_by_depth, recent_failures, totals
from crawlyard.reports.status import domains_of, live_workers
from crawlyard.tasks.monitor import queue_depths

__all__ = [
    "LATENCY_BOUNDS", "analysis_state", "domains_of", "latest_of_series", "list_branches", "list_duplicates",
    "live_workers", "pages_by_depth", "queue_depths", "recent_failures", "refresh", "totals",
]  # fmt: skip


def list_branches(crawl_id: int, prefix: str, limit: int, after: str) -> Part[dict[str, Any]]:
    """Lists the folders and pages directly below a URL."""
    return cut(branches(crawl_id, prefix, limit + 1, after), limit, lambda row: row["name"])


def list_duplicates(crawl_id: int, limit: int, after: str) -> Part[dict[str, Any]]:
    """Lists the stored duplicates page by page. `after` is KIND.CLUSTER.PAGE, and starts as `.0.0`."""
    kind, cluster, page_id = after.split(".")
    rows = duplicates_after(crawl_id, (kind, int(cluster), int(page_id)), limit + 1)
    return cut(rows, limit, lambda row: f"{row['kind']}.{row['cluster']}.{row['page_id']}")
