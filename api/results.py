"""What the operations return. As JSON, each is what the command and the REST API print."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

from crawlyard.reports.audit.check import SEVERITIES, Severity
from crawlyard.reports.audit.summary import Cause as Cause
from crawlyard.reports.audit.summary import CheckCoverage as CheckCoverage
from crawlyard.reports.audit.summary import Coverage as Coverage
from crawlyard.reports.status import Status as Status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural

if TYPE_CHECKING:
    from crawlyard.models.views import Page

T = TypeVar("T")


class Part(Struct, Generic[T]):
    """A part of a long list. Pass `next` as `after` to get the following part; it is None on the last."""

    items: list[T]
    next: Any


def cut(items: list[T], limit: int, key: Callable[[T], object]) -> Part[T]:
    """Makes a Part from up to `limit + 1` items. The one too many shows that more follow."""
    return Part(items[:limit], key(items[limit - 1]) if len(items) > limit else None)


class Period(Struct):
    """A crawl's numbers for `seconds` seconds from `at`. `latency` is the mean, in seconds."""

    at: datetime
    seconds: int
    queued: int
    fetched: int
    failed: int
    retries: int
    bytes: int
    latency: float | None
    pages_per_second: float
    status_2xx: int
    status_3xx: int
    status_4xx: int
    status_5xx: int


class Reparsed(Struct):
    """How many kept pages were read again, and how many could not be."""

    done: int
    failed: int


class CrawlSize(Struct):
    """An estimate of a crawl's rows as stored, without indexes or free space.

    `shared_bytes` are the texts and bodies that another crawl uses too. They count in full for each of those crawls.
    """

    own_bytes: int
    shared_bytes: int


class PrunedCrawl(Struct):
    """A crawl that `prune` deleted, or would delete."""

    id: int
    name: str


class Pruned(Struct):
    """What `prune` removed, or with `dry_run` would remove.

    `rows` counts by table what no crawl used; the pages of `crawls` are not in it. `domains_left` are unused domains
    that stay because their table was busy. The bytes are those of all our tables and indexes on disk.
    """

    dry_run: bool
    crawls: list[PrunedCrawl]
    rows: dict[str, int]
    domains_left: int
    compacted: bool
    bytes_before: int
    bytes_after: int
    corpora: list[str] = []  # the names whose corpus is deleted with its last crawl


class Schedule(Struct):
    """A crawl that repeats."""

    id: int
    name: str
    cron: str
    timezone: str
    keep: int | None
    next_at: datetime
    last_crawl: int | None


class ListedPage(Struct):
    """The main fields of a page."""

    id: int
    url: str
    state: str
    status: int | None
    reason: str | None
    depth: int
    title: str | None
    word_count: int | None
    response_seconds: float | None
    inlinks: int | None
    rank: float | None
    indexable: bool


class SearchHit(Struct):
    """A page that has the words. The snippet marks them «like this»."""

    id: int
    url: str
    title: str | None
    score: float
    snippet: str


class SiteMapEntry(Struct):
    """An HTML page's distinct links, in three groups."""

    url: str
    internal_links: list[str]
    external_links: list[str]
    assets: list[str]


class DuplicatePage(Struct):
    """A page in a cluster, and the one most like it."""

    url: str
    similarity: float
    similar_to: str


class DuplicateCluster(Struct):
    """Pages that are `exact` or `near` duplicates of each other."""

    kind: str
    pages: list[DuplicatePage]


class Redirect(Struct):
    """Where a URL of a --list ended up. `columns` holds the other cells of its row."""

    url: str
    first_status: int | None
    final_url: str | None
    status: int | None
    hops: int
    reason: str | None
    indexable: bool | None
    expected: str | None
    matches: bool | None
    columns: dict[str, str]
    verdict: str = "not_checked"


class LinkSource(Struct):
    """A page that links to a finding's URL."""

    url: str
    anchor: str | None


class Finding(Struct):
    """A URL that an audit check found fault with. `reach` counts the pages that hold or suffer the fault.

    `linked_from` names at most 20 of them. Findings with the same `cause` can likely be mended at once.
    """

    page_id: int
    url: str
    detail: str | None
    linked_from: list[LinkSource] | None
    reach: int = 1
    cause: str | None = None


class FindingLink(Struct):
    """A link on the page `source_url`, or another item there, behind the finding on `url`."""

    url: str
    source_url: str
    target: str
    anchor: str | None
    placement: str | None


class CheckResult(Struct):
    """What one audit check found. `examples` holds its first findings, and `causes` the widest of `cause_count`."""

    check: str
    severity: Severity
    title: str
    count: int
    why: str
    fix: str
    examples: list[Finding]
    reach: int = 0
    causes: list[Cause] = []
    cause_count: int = 0


class Audit(Struct):
    """The checks that found something, by severity, reach and rank, and the crawl's status when they ran.

    `accepted` counts by check what the configuration accepts. `coverage` is None only until the first audit is done.
    """

    status: Status
    checks: list[CheckResult]
    coverage: Coverage | None = None
    accepted: dict[str, int] = {}

    def coverage_sentences(self) -> list[str]:
        """Says what was looked at, and what was accepted."""
        said = self.coverage.sentences() if self.coverage else ["The audit has not been computed."]
        if self.status.health == "failed":
            said.insert(0, f"The crawl failed, so this audit is incomplete. {self.status.health_reasons[0].message}")
        if self.accepted:
            counts = ", ".join(f"{count:,} {name}" for name, count in self.accepted.items())
            said.append(f"The configuration accepts {plural(sum(self.accepted.values()), 'finding')}: {counts}.")
        return said

    @property
    def totals(self) -> dict[str, int]:
        """Counts the findings of each severity."""
        return {name: sum(each.count for each in self.checks if each.severity == name) for name in SEVERITIES}

    @property
    def has_nothing_to_judge(self) -> bool:
        """Whether the crawl failed, or its pages are all empty shells."""
        has_only_shells = self.status.unread and self.coverage and not self.coverage.read
        return self.status.health == "failed" or bool(has_only_shells)

    def fails_on(self, severity: Severity) -> bool:
        """Tells whether there is nothing to judge, or any finding is this severe or worse."""
        if severity not in SEVERITIES:
            raise UsageError(f"There is no severity {severity!r}: choose from {', '.join(SEVERITIES)}.")
        if self.has_nothing_to_judge:
            return True
        return any(SEVERITIES.index(each.severity) <= SEVERITIES.index(severity) for each in self.checks)


class Change(Struct):
    """One difference in one URL between two crawls."""

    url: str
    change: str
    old: str | None
    new: str | None
    detail: str | None = None


class Diff(Struct):
    """The changes from one crawl to another. `checks_not_compared` ran on only one of them.

    `cut_short` has the id of each whose health is not `ok`, and `failed` that of each which failed.
    """

    old_id: int
    new_id: int
    changes: list[Change]
    checks_not_compared: list[str] = []
    cut_short: list[int] = []
    failed: list[int] = []

    @property
    def counts(self) -> dict[str, int]:
        """Counts the changes of each kind."""
        return dict(Counter(each.change for each in self.changes))

    @property
    def conditions_met(self) -> set[str]:
        """Names the values of --fail-on that hold: kinds of change, severities of new findings, and `any`.

        If either crawl failed, they all hold, because nothing can be ruled out.
        """
        # Every command would pay for importing these.
        from crawlyard.api.reports.diff import FAIL_CONDITIONS
        from crawlyard.reports.audit.checks import CHECKS_BY_NAME

        if self.failed:
            return {*self.counts, *FAIL_CONDITIONS}
        met = set(self.counts)
        for name in {each.new for each in self.changes if each.change == "finding_new" and each.new}:
            met.update(SEVERITIES[SEVERITIES.index(CHECKS_BY_NAME[name].severity) :])
        return met | {"any"} if met - {"finding_fixed"} else met


class InboundLink(Struct):
    """A link from the page `url`."""

    page_id: int
    url: str
    kind: str
    anchor: str | None
    rel: str | None


class OutboundLink(Struct):
    """A link to `url`."""

    page_id: int
    url: str
    kind: str
    anchor: str | None
    rel: str | None
    status: int | None
    internal: bool


class Links(Struct):
    """The links to and from a URL."""

    url: str
    inbound: list[InboundLink]
    outbound: list[OutboundLink]


class Try(Struct):
    """One request for a URL."""

    attempt: int
    at: datetime
    seconds: float
    status: int | None
    reason: str | None
    detail: str | None


class Explanation(Struct):
    """Why a URL was or was not fetched. `path` leads from a seed to it."""

    url: str
    crawl_id: int
    state: str | None
    reason: str | None
    explanation: str
    depth: int
    path: list[str]
    linked_from: list[InboundLink]
    tries: list[Try]
    redirect_to: str | None


class PageFinding(Struct):
    """What an audit check found on one page."""

    check: str
    severity: Severity
    detail: str | None


class PageDetails(Struct):
    """All that is stored about a URL. `page` is None for one that the crawl saw but did not take up."""

    url: str
    crawl_id: int
    page: "Page | None"
    explanation: str
    tries: list[Try]
    findings: list[PageFinding]

    def flattened(self) -> dict[str, Any]:
        """Returns the page's fields and the other details side by side, as they are printed."""
        fields = {"url": self.url, "crawl_id": self.crawl_id}
        if self.page:
            fields = {name: getattr(self.page, name) for name in type(self.page).model_fields}
        return fields | {"explanation": self.explanation, "tries": self.tries, "findings": self.findings}


class QueryResult(Struct):
    """The answer to a SQL query."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
