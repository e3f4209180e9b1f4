"""The Tree tab, which shows a site's pages by folder."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background, charts
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.overview import branches, top_branches
from crawlyard.reports.status import Status

from .rendering import Crawl, ListParams, render

router = APIRouter(prefix="/crawls/{crawl}")


def _entries(crawl_id: int, prefix: str) -> tuple[str, list[dict[str, Any]]]:
    return (prefix, branches(crawl_id, prefix)) if prefix else top_branches(crawl_id)


def _in_order(rows: list[dict[str, Any]], sort: str) -> list[dict[str, Any]]:
    """Sorts entries by a count, the highest first. They are in the order of their names already."""
    return sorted(rows, key=lambda row: (-row[sort], -row["errors"], -row["warnings"])) if sort else rows


def folder_of(crawl: Status, prefix: str) -> tuple[str, list[dict[str, Any]]] | None:
    """Returns a folder's URL and entries with their audit counts, or None while they are being computed."""
    audit = background.analysis(crawl, "audit")
    if audit.is_pending:
        return None
    return background.cached(("folder", prefix, audit.at), [crawl], lambda: _entries(crawl.id, prefix))


def _breadcrumbs(prefix: str) -> list[tuple[str, str]]:
    parts = prefix.split("/")[:-1]
    return [(parts[end - 1], "/".join(parts[:end]) + "/") for end in range(3, len(parts) + 1)]


@router.get("/tree")
def tree(
    request: Request,
    crawl: Crawl,
    params: ListParams,
    prefix: str = "",
    sort: Literal["", "errors", "warnings", "pages"] = "",
) -> Response:
    if params.format:
        refresh(crawl.id, "audit")
        entries = _in_order(_entries(crawl.id, prefix)[1], sort)
        fields = ["url", "pages", "not_checked", "errors", "warnings"]
        return params.download(f"crawl-{crawl.id}-folders", fields, entries)
    if not (folder := folder_of(crawl, prefix)):
        return render(request, "tree.html", crawl=crawl, shown=None)
    prefix, rows = folder
    context = {"prefix": prefix, "above": _breadcrumbs(prefix), "structure": charts.treemap(crawl.id, prefix, rows)}
    fresh = background.analysis(crawl, "audit")
    return render(
        request, "tree.html", crawl=crawl, shown=params.paginate(_in_order(rows, sort)), fresh=fresh, **context
    )
