"""The Overview tab: a crawl's progress while it runs, and its results when it has ended."""

from collections import Counter
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background, charts
from crawlyard.dashboard.wording import check_title
from crawlyard.reports.analysis.diff import Diff
from crawlyard.reports.audit.report import audit
from crawlyard.reports.crawls import baseline_of
from crawlyard.reports.domain_bottlenecks import response_seconds
from crawlyard.reports.overview import history, pages_by_depth, recent_failures
from crawlyard.reports.status import Status, current_status, domains_of, stats_over_time
from crawlyard.services.health import can_be_accepted, choose_crawl

from .changes import compared
from .rendering import Crawl, render
from .tree import folder_of

router = APIRouter(prefix="/crawls/{crawl}")
MAX_DEPTH_SHOWN = 10
FAILURES_SHOWN, DOMAINS_SHOWN, RUNS_SHOWN = 8, 10, 20


class Regression(NamedTuple):
    """Something that got worse since an earlier crawl. `query` is the query string that shows it on the Changes tab."""

    severity: str
    title: str
    query: str


def _regressions(changes: Diff, crawl: Status) -> list[tuple[Regression, int]]:
    found = Counter[Regression]()
    for each in changes.changes:
        if each.change == "finding_new" and each.new and (severity := changes.severities[each.new]) != "notice":
            found[
                Regression(severity, f"New: {check_title(each.new, crawl)}", f"change=finding_new&value={each.new}")
            ] += 1
        elif each.change == "indexable" and each.new == "false":
            found[Regression("warning", "Pages that are no longer indexable", "change=indexable&value=false")] += 1
        elif each.change == "gone":
            found[Regression("warning", "Pages that have disappeared", "change=gone")] += 1
        elif each.loses_markup:
            found[Regression("warning", "Lost structured data or hreflang", "change=markup_lost")] += 1
    return sorted(found.items(), key=lambda pair: (pair[0].severity, -pair[1]))


def _results(crawl: Status) -> dict[str, Any] | None:
    """Returns an ended crawl's audit, changes and history, or None while the audit is being computed."""
    if background.analysis(crawl, "audit").is_pending:
        return None
    baseline = baseline_of(crawl)
    changes = compared(current_status(baseline), crawl, None) if baseline else None
    folder, runs = folder_of(crawl, ""), history(crawl.name, RUNS_SHOWN)
    return {
        "audit": audit(crawl.id, 0, refreshes=False),
        "baseline": baseline,
        "changes": changes,
        "regressions": _regressions(changes, crawl) if changes else [],
        "structure": folder and charts.treemap(crawl.id, *folder),
        "runs": runs,
        "history": charts.history(runs),
    }


def _last_good(crawl: Status) -> int | None:
    """Returns the crawl whose results are used instead of those of a failed one."""
    good = choose_crawl(crawl.name).status if crawl.health == "failed" else None
    return good.id if good and good.health in ("ok", "partial") else None


@router.get("")
def overview_screen(request: Request, crawl: Crawl) -> Response:
    has_results = crawl.health in ("ok", "partial") and not crawl.counts["queued"]
    depths = pages_by_depth(crawl.id, MAX_DEPTH_SHOWN)
    return render(
        request,
        "overview.html",
        crawl=crawl,
        can_be_accepted=can_be_accepted(crawl),
        last_good=_last_good(crawl),
        has_results=has_results,
        results=_results(crawl) if has_results else None,
        speed=charts.over_time(stats_over_time(crawl.id, 90), crawl.state == "running"),
        depths=charts.by_depth(crawl.id, depths, MAX_DEPTH_SHOWN),
        domains=[row | {"latency": response_seconds(row)} for row in domains_of(crawl.id, DOMAINS_SHOWN + 1)],
        failures=recent_failures(crawl.id, FAILURES_SHOWN),
        most_domains=DOMAINS_SHOWN,
    )


@router.get("/heading")
def heading(request: Request, crawl: Crawl) -> Response:
    """Renders only a crawl's heading. Open screens poll it to detect that the crawl has changed or was deleted."""
    return render(request, "parts/heading.html", crawl=crawl)
