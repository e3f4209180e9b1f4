"""Hands over a crawl's data: as a file, as a stream of new pages, or by the user's own SQL."""

from collections.abc import Iterator
from typing import Any

from crawlyard.models.outbox import claim_entry, finish_entry, stop_streaming
from crawlyard.reports.export.exports import (
    EVERYTHING,
    FORMATS,
    Selection,
    check_export,
    export_pieces,
    export_to,
    page_batches,
    write_table,
)
from crawlyard.reports.pages import PageFilter, page_records, records_by_id
from crawlyard.reports.queries import run_query

__all__ = [
    "EVERYTHING", "FORMATS", "PageFilter", "Selection", "arrivals", "check_export", "export_pieces", "export_to",
    "page_batches", "run_query", "skipped_pages", "stop_streaming", "write_table",
]  # fmt: skip


def arrivals(crawl_id: int) -> Iterator[list[dict[str, Any]]]:
    """Yields the batches of pages stored since the last call, for a crawl started with `streams`.

    A batch counts as delivered when the next is asked for.
    """
    from crawlyard.reports.analysis.rank import own_domain_share  # it imports numpy

    while entry := claim_entry(["stream"], crawl_id):
        pages = records_by_id(crawl_id, EVERYTHING.fields("jsonl"), entry.page_ids or [])
        yield [page | {"own_domain_share": own_domain_share(page["url"], page["links"])} for page in pages]
        finish_entry(entry)


def skipped_pages(crawl_id: int, fields: list[str]) -> Iterator[dict[str, Any]]:
    """Yields the skipped pages, which are in no batch of `arrivals`."""
    return page_records(crawl_id, fields, PageFilter(state="skipped"))
