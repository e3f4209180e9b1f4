"""The result types of an audit."""

from msgspec import Struct

from crawlyard.reports.status import Status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural

from .check import SEVERITIES, Severity
from .summary import Cause, Coverage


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
    reach: int
    cause: str | None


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
    reach: int
    causes: list[Cause]
    cause_count: int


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
