"""The names that `crawlyard.api` exports."""

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.response import Follow, Response
from crawlyard.crawling.policy.health import HealthReason
from crawlyard.models.views import Link, Page
from crawlyard.reports.analysis.diff import Change, Diff
from crawlyard.reports.analysis.passages import Piece
from crawlyard.reports.analysis.search import SearchHit
from crawlyard.reports.audit.results import Audit, CheckResult, Finding, FindingLink, LinkSource
from crawlyard.reports.audit.summary import Cause, CheckCoverage, Coverage, SegmentTotals, SiteTotals
from crawlyard.reports.bottlenecks import Bottleneck
from crawlyard.reports.db_errors import LockedError
from crawlyard.reports.duplicates import DuplicateCluster, DuplicatePage
from crawlyard.reports.items import Item, ItemSummary
from crawlyard.reports.page_lists import ListedPage, SegmentPages
from crawlyard.reports.pages import PageFilter
from crawlyard.reports.paging import ResultPage
from crawlyard.reports.redirects import Redirect
from crawlyard.reports.robots import BlockedUrl, CrawlerAccess, RobotsReport
from crawlyard.reports.schedules import Schedule
from crawlyard.reports.site_map import SiteMapEntry
from crawlyard.reports.status import Period, Status
from crawlyard.reports.url_details import Explanation, InboundLink, Links, OutboundLink, PageDetails, PageFinding, Try
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, PermissionDeniedError, ServerAwayError, UsageError
from crawlyard.services.attachments import Attached
from crawlyard.services.corpus.updates import ChunkUpdate, Update
from crawlyard.services.fetch.result import FetchedPage
from crawlyard.services.health import CrawlFailedError
from crawlyard.services.pruning.crawls import CrawlRunningError
from crawlyard.services.pruning.prune import Pruned, PrunedCrawl
from crawlyard.services.pruning.space import CrawlSize
from crawlyard.services.reparse import Reparsed
from crawlyard.services.sql.queries import QueryResult

from .client import Crawlyard, fetch, open_crawlyard, session
from .handle import CrawlHandle

Part = ResultPage  # Both names are documented.

__all__ = [
    "Advice",
    "Attached",
    "Audit",
    "BlockedUrl",
    "Bottleneck",
    "Cause",
    "Change",
    "CheckCoverage",
    "CheckResult",
    "ChunkUpdate",
    "Coverage",
    "CrawlFailedError",
    "CrawlHandle",
    "CrawlOptions",
    "CrawlRunningError",
    "CrawlSize",
    "CrawlerAccess",
    "Crawlyard",
    "CrawlyardError",
    "Diff",
    "DuplicateCluster",
    "DuplicatePage",
    "Explanation",
    "FetchedPage",
    "Finding",
    "FindingLink",
    "Follow",
    "HealthReason",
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
    "PermissionDeniedError",
    "Piece",
    "Pruned",
    "PrunedCrawl",
    "QueryResult",
    "Redirect",
    "Reparsed",
    "Response",
    "ResultPage",
    "RobotsReport",
    "Schedule",
    "SearchHit",
    "SegmentPages",
    "SegmentTotals",
    "ServerAwayError",
    "SiteMapEntry",
    "SiteTotals",
    "Status",
    "Try",
    "Update",
    "UsageError",
    "fetch",
    "open_crawlyard",
    "session",
]  # fmt: skip
