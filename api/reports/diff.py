"""Compares two crawls."""

from crawlyard.api.progress import current_status, list_crawls
from crawlyard.api.results import Change, Diff
from crawlyard.reports.analysis.diff import CHANGES, changes, checks_not_compared
from crawlyard.reports.analysis.diff import mapped_hosts as mapped_hosts
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.audit.check import SEVERITIES
from crawlyard.reports.crawls import baseline_of
from crawlyard.runtime.errors import CrawlyardError

FAIL_CONDITIONS = ["any", *(change for change in CHANGES if not change.startswith("finding")), *SEVERITIES]


def diff(old_id: int | None, new_id: int, map_host: str | None = None) -> Diff:
    """Audits both crawls and lists the changes. With no `old_id`, it takes the baseline, or else the crawl before."""
    old_id = old_id or baseline(new_id) or _crawl_before(new_id)
    for crawl_id in (old_id, new_id):
        refresh(crawl_id, "audit")
    found = [Change(**row) for row in changes(old_id, new_id, map_host)]
    healths = {crawl_id: current_status(crawl_id).health for crawl_id in (old_id, new_id)}
    cut_short = [crawl_id for crawl_id, health in healths.items() if health != "ok"]
    failed = [crawl_id for crawl_id, health in healths.items() if health == "failed"]
    return Diff(old_id, new_id, found, checks_not_compared(old_id, new_id), cut_short, failed)


def baseline(crawl_id: int) -> int | None:
    """Finds the crawl to compare with by default: the last good one of its name."""
    return baseline_of(current_status(crawl_id))


def _crawl_before(crawl_id: int) -> int:
    if not (earlier := list_crawls(1, crawl_id, current_status(crawl_id).name).items):
        raise CrawlyardError(
            f"Crawl {crawl_id} is the first of its series: name two crawls, or run `crawlyard recrawl`."
        )
    return earlier[0].id
