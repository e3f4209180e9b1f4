"""Screens for the audit summary, one check's findings, one finding's links, and duplicates."""

import logging
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec.structs import asdict

from crawlyard.dashboard import background, downloads
from crawlyard.dashboard.client_report import audit_report
from crawlyard.dashboard.routes.parameters import LARGEST_ID, CrawlId, PageId, Segment
from crawlyard.reports import listings
from crawlyard.reports.analysis.refresh import refresh, refresh_audit
from crawlyard.reports.audit.check import Check
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.audit.profiles import config_of
from crawlyard.reports.audit.report import audit, find_check
from crawlyard.reports.duplicates import duplicates_coverage
from crawlyard.reports.listings import Listing
from crawlyard.reports.masking import Masker
from crawlyard.reports.segments import Segments
from crawlyard.reports.status import Status
from crawlyard.reports.url_lookup import url_by_id

from .rendering import Crawl, ListParams, render

router = APIRouter(prefix="/crawls/{crawl}")
NamedCheck = Annotated[Check, Depends(find_check)]


def _config(crawl_id: CrawlId, segment: Segment = "") -> AuditConfig:
    return config_of(crawl_id, segment=segment)


Config = Annotated[AuditConfig, Depends(_config)]


def _with_sources(finding: dict[str, Any]) -> dict[str, Any]:
    """Turns the first links to a finding into the cells of a spreadsheet."""
    sources = finding["linked_from"] or []
    urls = [source["url"] for source in sources]
    if urls and (more := finding["reach"] - len(set(urls))) > 0:
        urls.append(f"(and {more:,} more: see the Excel audit)")
    return finding | {"linked_from": urls, "anchors": " | ".join(each or "" for each in finding["anchors"])}


def _masked_rows(crawl: Status, listing: Listing) -> Iterator[dict[str, Any]]:
    return map(Masker(crawl.id).mask, listing.rows())


@router.get("/audit")
def summary(request: Request, crawl: Crawl, config: Config, params: ListParams) -> Response:
    if params.format:
        fields = ["severity", "check", "title", "count", "reach", "why", "fix", "issues", "traffic"]
        checks = audit(crawl.id, 0, segment=config.segment).checks
        return params.download(f"crawl-{crawl.id}-checks", fields, map(asdict, checks))
    fresh = background.audit(crawl, config)
    found = audit(crawl.id, 0, segment=config.segment, refreshes=False)
    return render(
        request, "audit.html", crawl=crawl, fresh=fresh, audit=found, segments=Segments(config.segments).names
    )


@router.get("/audit.html")
def report(crawl_id: CrawlId, config: Config) -> Response:
    found = audit(crawl_id, 100, segment=config.segment)
    html = audit_report(found, config, on_problem=logging.getLogger(__name__).warning)
    return downloads.streamed(f"crawl-{crawl_id}-audit.html", [html.encode()])


@router.get("/audit/{name}")
def findings(
    request: Request,
    crawl: Crawl,
    check: NamedCheck,
    config: Config,
    params: ListParams,
    cause: str = "",
    issue: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
) -> Response:
    with_repeats = bool(cause or params.format)
    listing = listings.findings(crawl.id, config.profile, check.name, cause or None, issue, with_repeats=with_repeats)
    if params.format:
        refresh_audit(crawl.id, config)
        rows = map(_with_sources, _masked_rows(crawl, listing))
        fields = ["url", "detail", "reach", "cause", "linked_from", "traffic", "linking_traffic", "anchors"]
        return params.download(f"crawl-{crawl.id}-{check.name}", fields, rows)
    fresh = background.audit(crawl, config)
    found = audit(crawl.id, 0, only=[check.name], segment=config.segment, refreshes=False)
    coverage = {each.check: each for each in found.coverage.checks} if found.coverage else {}
    context = {"shown": params.read_page(listing.page), "group": next(iter(found.checks), None), "fresh": fresh}
    return render(
        request, "findings.html", crawl=crawl, check=check, covered=coverage.get(check.name), site=found.site, **context
    )


@router.get("/audit/{name}/{page_id}")
def finding(
    request: Request, crawl: Crawl, check: NamedCheck, page_id: PageId, config: Config, params: ListParams
) -> Response:
    listing = listings.finding_links(crawl.id, config.profile, check.name, page_id)
    if params.format:
        refresh_audit(crawl.id, config)
        fields, rows = ["source_url", "target", "anchor", "placement"], _masked_rows(crawl, listing)
        return params.download(f"crawl-{crawl.id}-{check.name}-{page_id}", fields, rows)
    fresh = background.audit(crawl, config)
    shown = None
    if not fresh.is_pending:
        key = ("finding", config.profile, check.name, page_id, params.page, fresh.at)
        shown = background.cached(key, [crawl], lambda: params.read_page(listing.page))
    context = {"page_id": page_id, "url": url_by_id(page_id).url, "shown": shown}
    return render(request, "finding.html", crawl=crawl, check=check, fresh=fresh, **context)


@router.get("/duplicates")
def duplicates(request: Request, crawl: Crawl, params: ListParams) -> Response:
    listing = listings.duplicates(crawl.id)
    if params.format:
        refresh(crawl.id, "duplicates")
        fields = ["kind", "cluster", "members", "url", "similarity", "similar_to"]
        return params.download(f"crawl-{crawl.id}-duplicates", fields, _masked_rows(crawl, listing))
    fresh = background.analysis(crawl, "duplicates")
    context = {"shown": params.read_page(listing.page), "coverage": duplicates_coverage(crawl.id)}
    return render(request, "duplicates.html", crawl=crawl, fresh=fresh, **context)
