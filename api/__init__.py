"""Every operation, once. The command and the dashboard call it, and it is the public Python API.

Its names load on first use, so that a command imports only the modules that it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crawlyard.api.client import CrawlHandle, Crawlyard, open_crawlyard, session
    from crawlyard.api.control import CrawlRunningError
    from crawlyard.api.errors import LockedError
    from crawlyard.api.health import CrawlFailedError
    from crawlyard.api.reports.corpus import Item, RulesTrial, Update
    from crawlyard.api.results import (
        Audit,
        Cause,
        Change,
        CheckCoverage,
        CheckResult,
        Coverage,
        CrawlSize,
        Diff,
        DuplicateCluster,
        DuplicatePage,
        Explanation,
        Finding,
        FindingLink,
        InboundLink,
        Links,
        LinkSource,
        ListedPage,
        OutboundLink,
        PageDetails,
        PageFinding,
        Part,
        Period,
        Pruned,
        PrunedCrawl,
        QueryResult,
        Redirect,
        Reparsed,
        Schedule,
        SearchHit,
        SiteMapEntry,
        Try,
    )
    from crawlyard.crawling.options import CrawlOptions
    from crawlyard.crawling.policy.health import HealthReason
    from crawlyard.models.views import Link, Page
    from crawlyard.reports.corpus.items import ItemSummary
    from crawlyard.reports.holdups import Holdup
    from crawlyard.reports.pages import PageFilter
    from crawlyard.reports.status import Status
    from crawlyard.runtime.errors import CrawlyardError, NotFoundError, ServerAwayError, UsageError

__all__ = [
    "Audit",
    "Cause",
    "Change",
    "CheckCoverage",
    "CheckResult",
    "Coverage",
    "CrawlFailedError",
    "CrawlHandle",
    "CrawlOptions",
    "CrawlRunningError",
    "CrawlSize",
    "Crawlyard",
    "CrawlyardError",
    "Diff",
    "DuplicateCluster",
    "DuplicatePage",
    "Explanation",
    "Finding",
    "FindingLink",
    "HealthReason",
    "Holdup",
    "InboundLink",
    "Item",
    "ItemSummary",
    "Link",
    "LinkSource",
    "Links",
    "ListedPage",
    "LockedError",
    "NotFoundError",
    "OutboundLink",
    "Page",
    "PageDetails",
    "PageFilter",
    "PageFinding",
    "Part",
    "Period",
    "Pruned",
    "PrunedCrawl",
    "QueryResult",
    "Redirect",
    "Reparsed",
    "RulesTrial",
    "Schedule",
    "SearchHit",
    "ServerAwayError",
    "SiteMapEntry",
    "Status",
    "Try",
    "Update",
    "UsageError",
    "open_crawlyard",
    "session",
]

# Where the names above are defined, quickest to import first.
_MODULES = (
    "crawlyard.runtime.errors",
    "crawlyard.api.results",
    "crawlyard.reports.status",
    "crawlyard.api.errors",
    "crawlyard.api.health",
    "crawlyard.crawling.options",
    "crawlyard.api.control",
    "crawlyard.models.views",
    "crawlyard.reports.pages",
    "crawlyard.api.reports.corpus",
    "crawlyard.api.client",
)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return next(getattr(module, name) for module in map(import_module, _MODULES) if hasattr(module, name))
