"""The audit, one check's findings, the links behind one finding, and duplicates."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from msgspec.structs import asdict

from crawlyard.dashboard import background, downloads
from crawlyard.dashboard.routes.parameters import CrawlId, PageId
from crawlyard.dashboard.templating import audit_report
from crawlyard.reports import listings
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.audit.check import Check
from crawlyard.reports.audit.report import audit, find_check
from crawlyard.reports.duplicates import duplicates_coverage
from crawlyard.reports.listings import Listing
from crawlyard.reports.masking import Masker
from crawlyard.reports.status import Status
from crawlyard.reports.url_details import page_details

from .rendering import Asked, Crawl, ListQuery, render

router = APIRouter(prefix="/crawls/{crawl}")
NamedCheck = Annotated[Check, Depends(find_check)]


def _sources(finding: dict[str, Any]) -> list[str]:
    urls = [source["url"] for source in finding["linked_from"] or []]
    more = finding["reach"] - len(set(urls))
    return [*urls, f"(and {more:,} more: see the audit's workbook)"] if urls and more > 0 else urls


def _download(
    crawl: Status, analysis: str, name: str, asked: ListQuery, listing: Listing, fields: list[str]
) -> Response:
    refresh(crawl.id, analysis)
    return downloads.table(f"crawl-{crawl.id}-{name}", asked.format, fields, map(Masker(crawl.id).mask, listing.rows()))


@router.get("/audit")
def summary(request: Request, crawl: Crawl, asked: Asked) -> Response:
    if asked.format:
        fields = ["severity", "check", "title", "count", "reach", "why", "fix"]
        return downloads.table(f"crawl-{crawl.id}-checks", asked.format, fields, map(asdict, audit(crawl.id, 0).checks))
    fresh = background.analysis(crawl, "audit")
    return render(request, "audit.html", crawl=crawl, fresh=fresh, audit=audit(crawl.id, 0, refreshes=False))


@router.get("/audit.html")
def report(crawl_id: CrawlId) -> Response:
    return downloads.streamed(f"crawl-{crawl_id}-audit.html", [audit_report(audit(crawl_id, 100)).encode()])


@router.get("/audit/{name}")
def findings(request: Request, crawl: Crawl, check: NamedCheck, asked: Asked, cause: str = "") -> Response:
    listing = listings.findings(crawl.id, check.name, cause or None)
    if asked.format:
        refresh(crawl.id, "audit")
        rows = (row | {"linked_from": _sources(row)} for row in map(Masker(crawl.id).mask, listing.rows()))
        fields = ["url", "detail", "reach", "cause", "linked_from"]
        return downloads.table(f"crawl-{crawl.id}-{check.name}", asked.format, fields, rows)
    fresh = background.analysis(crawl, "audit")
    found = audit(crawl.id, 0, only=[check.name], refreshes=False)
    reasons = {each.check: each.reason for each in found.coverage.checks} if found.coverage else {}
    given = {
        "shown": asked.of(listing.page),
        "group": next(iter(found.checks), None),
        "not_run": reasons.get(check.name),
    }
    return render(request, "findings.html", crawl=crawl, check=check, fresh=fresh, **given)


@router.get("/audit/{name}/{page_id}")
def finding(request: Request, crawl: Crawl, check: NamedCheck, page_id: PageId, asked: Asked) -> Response:
    listing = listings.finding_links(crawl.id, check.name, page_id)
    if asked.format:
        fields = ["source_url", "target", "anchor", "placement"]
        return _download(crawl, "audit", f"{check.name}-{page_id}", asked, listing, fields)
    fresh = background.analysis(crawl, "audit")
    shown = None
    if not fresh.is_coming:
        question = ("finding", check.name, page_id, asked.page, fresh.at)
        shown = background.answer(question, [crawl], lambda: asked.of(listing.page))
    given = {"page_id": page_id, "url": page_details(page_id).url, "shown": shown}
    return render(request, "finding.html", crawl=crawl, check=check, fresh=fresh, **given)


@router.get("/duplicates")
def duplicates(request: Request, crawl: Crawl, asked: Asked) -> Response:
    listing = listings.duplicates(crawl.id)
    if asked.format:
        fields = ["kind", "cluster", "members", "url", "similarity", "similar_to"]
        return _download(crawl, "duplicates", "duplicates", asked, listing, fields)
    fresh = background.analysis(crawl, "duplicates")
    given = {"shown": asked.of(listing.page), "coverage": duplicates_coverage(crawl.id)}
    return render(request, "duplicates.html", crawl=crawl, fresh=fresh, **given)
