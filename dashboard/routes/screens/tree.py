"""A site's folders."""

from typing import Any

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background, charts, downloads
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.overview import branches
from crawlyard.reports.status import Status

from .rendering import Asked, Crawl, render

router = APIRouter(prefix="/crawls/{crawl}")


def _entries(crawl_id: int, prefix: str) -> tuple[str, list[dict[str, Any]]]:
    """Lists what is in a folder. From the top, it first goes down as long as there is only one way."""
    rows, is_top = branches(crawl_id, prefix), not prefix
    while is_top and len(rows) == 1 and rows[0]["is_folder"]:
        prefix += rows[0]["name"]
        rows = branches(crawl_id, prefix)
    return prefix, rows


def folder_of(crawl: Status, prefix: str) -> tuple[str, list[dict[str, Any]]] | None:
    """Returns a folder's URL and entries, with the counts of a current audit, or None while they are worked out."""
    audit = background.analysis(crawl, "audit")
    if audit.is_coming:
        return None
    return background.answer(("folder", prefix, audit.at), [crawl], lambda: _entries(crawl.id, prefix))


def _folders_above(prefix: str) -> list[tuple[str, str]]:
    """Pairs each folder on the way to this one with its URL."""
    parts = prefix.split("/")[:-1]
    return [(parts[end - 1], "/".join(parts[:end]) + "/") for end in range(3, len(parts) + 1)]


@router.get("/tree")
def tree(request: Request, crawl: Crawl, asked: Asked, prefix: str = "") -> Response:
    if asked.format:
        refresh(crawl.id, "audit")
        prefix, rows = _entries(crawl.id, prefix)
        entries = (row | {"url": prefix + row["name"]} for row in rows)
        return downloads.table(
            f"crawl-{crawl.id}-folders", asked.format, ["url", "pages", "not_checked", "errors", "warnings"], entries
        )
    if not (folder := folder_of(crawl, prefix)):
        return render(request, "tree.html", crawl=crawl, shown=None)
    prefix, rows = folder
    return render(
        request,
        "tree.html",
        crawl=crawl,
        shown=asked.of_all(rows),
        prefix=prefix,
        above=_folders_above(prefix),
        structure=charts.structure(crawl.id, prefix, rows),
        fresh=background.analysis(crawl, "audit"),
    )
