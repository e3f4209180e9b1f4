"""Writes an audit as an Excel workbook."""

from collections.abc import Iterator
from operator import itemgetter

from crawlyard.reports.audit.checks import CHECKS_BY_NAME
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.export.xlsx import Sheet, write_workbook

from .report import LINK_FIELDS, finding_table, link_table
from .results import Audit

_SUMMARY = ["Severity", "Check", "Issue", "Findings", "Pages", "Most common cause", "Why it matters", "How to fix"]
_FINDINGS = ["URL", "Detail", "Affected pages", "Cause", "Linked from (up to 20)", "Anchor text"]
_finding_cells = itemgetter("url", "detail", "reach", "cause", "linked_from", "anchors")


def write_audit_workbook(path: str | None, audit: Audit, config: AuditConfig) -> None:
    write_workbook(path, _sheets(audit, config))


def _sheets(audit: Audit, config: AuditConfig) -> Iterator[Sheet]:
    crawl = audit.status
    summary = []
    for each in audit.checks:
        cause = each.causes[0].cause if each.causes else None
        summary.append((each.severity, each.check, each.title, each.count, each.reach, cause, each.why, each.fix))
    heading = f"Site audit: {crawl.name}, crawled {crawl.created_at:%Y-%m-%d}"
    yield Sheet("Summary", _SUMMARY, summary, [heading, *audit.coverage_sentences(), ""])

    counts = {each.check: each.count for each in audit.checks}
    coverage = [
        (each.check, CHECKS_BY_NAME[each.check].heading(config.thresholds), "run" if each.ran else "not run", each.reason,
         counts.get(each.check, 0) if each.ran else None, audit.accepted.get(each.check))
        for each in (audit.coverage.checks if audit.coverage else [])
    ]  # fmt: skip
    yield Sheet("Coverage", ["Check", "Issue", "State", "Reason not run", "Findings", "Accepted"], coverage)

    for group in audit.checks:
        yield Sheet(group.check, _FINDINGS, map(_finding_cells, finding_table(crawl.id, [group], config)))
    links = link_table(crawl.id, [group for group in audit.checks if group.severity != "notice"], config)
    headings = ["Severity", "Check", "URL", "Source page", "Link or item", "Anchor text", "Link position"]
    yield Sheet("Links with errors or warnings", headings, map(itemgetter(*LINK_FIELDS), links))
