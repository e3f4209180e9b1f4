"""The summary that is stored with an audit: its coverage, and each check's totals."""

from msgspec import Struct

from crawlyard.runtime.wording import plural

from .check import Severity


class CheckCoverage(Struct):
    """Whether a check ran. If it did not, `reason` says why, or how to enable it."""

    check: str
    ran: bool
    reason: str | None


class Coverage(Struct):
    """The pages, links and checks that an audit covered.

    Each page is `fetched`, `failed`, `blocked`, `skipped` or `queued`. `read` counts the fetched HTML pages.
    `cut_by` lists the limits that the crawl hit. `not_checked` counts the referenced URLs that were never requested.
    """

    read: int
    fetched: int
    failed: int
    blocked: int
    skipped: int
    queued: int
    cut_by: list[str]
    not_checked: dict[str, int]
    checks: list[CheckCoverage]

    def checks_not_run(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for each in self.checks:
            if each.reason:
                names.setdefault(each.reason, []).append(each.check)
        return names

    def sentences(self) -> list[str]:
        """Returns sentences that say what the audit covered. The checks that did not run are counted, but not named."""
        sentences = [f"Audited {plural(self.read, 'HTML page')}."]
        missed = {
            "failed": self.failed,
            "blocked by robots.txt, a login or a rate limit": self.blocked,
            "skipped": self.skipped,
            "still queued": self.queued,
        }
        if any(missed.values()):
            sentences.append(f"Not audited: {'; '.join(f'{count:,} {why}' for why, count in missed.items() if count)}.")
        if self.cut_by:
            sentences.append(f"The crawl did not cover the whole site: {'; '.join(self.cut_by)}.")
        if self.not_checked:
            kinds = ((*NOT_CHECKED[kind], count) for kind, count in self.not_checked.items())
            counts = ", ".join(f"{plural(count, noun)} ({remedy})" for noun, remedy, count in kinds)
            sentences.append(f"Not checked: {counts}.")
        return [*sentences, f"{sum(each.ran for each in self.checks)} of {len(self.checks)} checks ran."]


# For each key of `Coverage.not_checked`, what it counts and how to check those URLs.
NOT_CHECKED = {
    "external": ("external link", "use --check-external"),
    "assets": ("asset", "use --check-assets"),
    "references": ("canonical, hreflang or pagination target", "use --check-assets"),
    "nofollow": ("nofollow link", "use --follow-nofollow, or --ignore-robots if the whole page is nofollow"),
    "empty_shells": ("JavaScript-only page", "use --render auto"),
    "unanswered": ("other URL", "skipped or still queued"),
}


class Cause(Struct):
    """The common cause of several findings, or of one finding on many pages. `reach` counts the affected pages."""

    cause: str
    findings: int
    reach: int


class CheckTotals(Struct):
    """One check's totals. `causes` has only the main causes, and `rank` is the highest PageRank among its pages."""

    severity: Severity
    count: int = 0
    reach: int = 0
    rank: float = 0
    accepted: int = 0
    cause_count: int = 0
    causes: list[Cause] = []


class AuditSummary(Struct):
    """The content of `audits.summary`. Only checks with findings, including accepted ones, have totals."""

    coverage: Coverage
    totals: dict[str, CheckTotals]
