"""Audits a crawl, and lists the findings."""

from collections.abc import Iterator, Sequence
from typing import Any

from crawlyard.api.progress import current_status
from crawlyard.api.results import Audit, CheckResult, Finding, LinkSource, Part, cut
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.audit.checks import CHECKS, CHECKS_BY_NAME
from crawlyard.reports.audit.findings import every_finding_of, finding_counts, findings_of
from crawlyard.runtime.errors import UsageError

FINDING_FIELDS = ["severity", "check", "url", "detail", "linked_from", "anchors"]


def require_checks(*names: str) -> None:
    """Raises UsageError for a name that no check has."""
    if unknown := [name for name in names if name not in CHECKS_BY_NAME]:
        raise UsageError(f"There is no check {unknown[0]!r}: choose from {', '.join(CHECKS_BY_NAME)}.")


def audit(
    crawl_id: int, examples: int, *, only: Sequence[str] = (), ignore: Sequence[str] = (), refreshes: bool = True
) -> Audit:
    """Audits a crawl, if it has changed since its last audit, and sums up the findings of each check.

    A caller that refreshes the audit in the background turns `refreshes` off.
    """
    require_checks(*ignore, *only)
    status = current_status(crawl_id)
    if refreshes:
        refresh(crawl_id, "audit")
    counts, results = finding_counts(crawl_id), []
    for check in CHECKS:
        if check.name in counts and check.name not in ignore and (not only or check.name in only):
            first = [_finding(row) for row in findings_of(crawl_id, check.name, examples)] if examples else []
            results.append(
                CheckResult(check.name, check.severity, check.title, counts[check.name], check.why, check.fix, first)
            )
    return Audit(status, results)


def list_findings(crawl_id: int, check: str, limit: int, after: int = 0, *, refreshes: bool = True) -> Part[Finding]:
    """Lists one check's findings. The audit is refreshed before the first part only."""
    if refreshes and not after:
        refresh(crawl_id, "audit")
    rows = findings_of(crawl_id, check, limit + 1, after)
    return cut([_finding(row) for row in rows], limit, lambda finding: finding.page_id)


def every_finding(crawl_id: int, check: str) -> Iterator[Finding]:
    """Refreshes the audit, and yields all of one check's findings."""
    require_checks(check)
    refresh(crawl_id, "audit")
    return map(_finding, every_finding_of(crawl_id, check))


def finding_table(result: Audit) -> Iterator[dict[str, Any]]:
    """Yields every finding of an audit as a flat row of FINDING_FIELDS, for a spreadsheet."""
    for group in result.checks:
        for finding in every_finding_of(result.status.id, group.check):
            sources = finding["linked_from"] or []
            yield {
                "severity": group.severity,
                "check": group.check,
                "url": finding["url"],
                "detail": finding["detail"],
                "linked_from": [source["url"] for source in sources],
                "anchors": " | ".join(source["anchor"] or "" for source in sources),
            }


def _finding(row: dict[str, Any]) -> Finding:
    sources = row["linked_from"] and [LinkSource(**source) for source in row["linked_from"]]
    return Finding(row["page_id"], row["url"], row["detail"], sources)
