"""Hands over a crawl's items and a series' updates, and tries rules on one page."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from crawlyard.api import control, progress
from crawlyard.api.results import Part, cut
from crawlyard.api.start import start_crawl
from crawlyard.crawling.reasons import REASONS
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.reports.corpus import items
from crawlyard.reports.corpus.items import ItemSummary
from crawlyard.reports.corpus.updates import read_updates
from crawlyard.reports.export.exports import check_export, require_arrow, write_table
from crawlyard.reports.pages import PageFilter, page_records
from crawlyard.runtime.errors import CrawlyardError, UsageError

if TYPE_CHECKING:
    import pyarrow as pa

ITEM_FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet")


class Item(Struct):
    """One match of a rule. `position` counts from 1 within its page and kind, and a date is text as YYYY-MM-DD."""

    url: str
    kind: str
    position: int
    data: dict[str, Any]


class RulesTrial(Struct):
    """What rules take from one page. `url` is where it was found, and `detail` names any trouble in reading it."""

    url: str
    items: list[Item]
    summaries: list[ItemSummary]
    detail: str | None


class Update(Struct):
    """The latest change to a page of a corpus: `added`, `changed` or `gone`. One that is gone has no content.

    `reason` is why it is gone: 404, 410, redirect or unlinked. `items` holds a list for each kind.
    """

    change: str
    url: str
    cursor: int
    reason: str | None
    first_seen: datetime
    last_changed: datetime
    last_confirmed: datetime
    crawl_id: int | None
    content_type: str | None
    title: str | None
    description: str | None
    h1: str | None
    language: str | None
    canonical: str | None
    indexable: bool | None
    word_count: int | None
    text: str | None
    main_text: str | None
    json_ld: list[Any] | None
    open_graph: dict[str, str] | None
    extracted: dict[str, Any] | None
    items: dict[str, list[dict[str, Any]]] | None


def every_item(crawl_id: int, kind: str | None = None) -> Iterator[Item]:
    return (Item(**record) for record in items.item_records(crawl_id, items.rules_of(crawl_id, kind)))


def list_items(crawl_id: int, kind: str | None, limit: int, after: int) -> Part[Item]:
    """Lists items. `after` counts those already seen."""
    found = islice(every_item(crawl_id, kind), after, after + limit + 1)
    return cut(list(found), limit, lambda _: after + limit)


def item_fields(crawl_id: int) -> dict[str, list[str]]:
    """Names the fields of each kind of item."""
    return {kind: list(rule.fields) for kind, rule in items.rules_of(crawl_id).items()}


def item_summaries(crawl_id: int, kind: str | None = None) -> list[ItemSummary]:
    rules = items.rules_of(crawl_id, kind)
    return [summary for summary in items.summarise_items(crawl_id) if summary.kind in rules]


def check_item_export(path: str | None, file_format: str | None) -> str:
    """Refuses an export of items that could not be written, and returns its format."""
    if (file_format := check_export(path, file_format)) not in ITEM_FORMATS:
        raise UsageError(f"Items cannot be written as {file_format}: choose from {', '.join(ITEM_FORMATS)}.")
    return file_format


def export_items(path: str | None, crawl_id: int, file_format: str | None, kind: str | None) -> None:
    """Writes items. JSON has their fields under `data`, and the other formats have a column for each."""
    file_format, rules = check_item_export(path, file_format), items.rules_of(crawl_id, kind)
    if file_format in ("json", "jsonl"):
        write_table(path, file_format, "Items", items.item_records(crawl_id, rules), [])
    else:
        types = items.column_types(rules)
        write_table(path, file_format, "Items", items.item_rows(crawl_id, rules), list(types), types)


def item_batches(crawl_id: int, kind: str | None) -> "pa.RecordBatchReader":
    require_arrow()
    from crawlyard.reports.export.arrow import batches

    rules = items.rules_of(crawl_id, kind)
    return batches(items.item_rows(crawl_id, rules), items.column_types(rules))


def updates(series: str | int, since: int, after: int = 0) -> Iterator[Update]:
    """Lists what has changed in a series' corpus since a cursor. `series` is its name, or the id of one of its crawls.

    `after` is the cursor of the last update already read from this list.
    """
    return (Update(**record) for record in _update_records(series, since, after))


def update_batches(series: str | int, since: int) -> "pa.RecordBatchReader":
    require_arrow()
    from crawlyard.reports.export.arrow import batches, types_of

    return batches(_update_records(series, since), types_of(Update.__struct_fields__))


def _update_records(series: str | int, since: int, after: int = 0) -> Iterator[dict[str, Any]]:
    return read_updates(progress.current_status(progress.find_crawl(series)).name, since, after)


def try_rules(request: CrawlRequest) -> RulesTrial:
    """Fetches the request's one seed as any crawl would, returns its items, and deletes the crawl."""
    request = replace(request.changed({"depth": 0, "max_retries": 0}), name=f"try-rules-{uuid.uuid4().hex[:8]}")
    crawl_id = start_crawl(request)
    try:
        if problem := progress.wait(crawl_id).login_problem:
            raise CrawlyardError(f"The trial crawl stopped because {problem}.")
        fields = ["url", "depth", "ok", "status", "reason", "detail", "word_count", "redirect_to"]
        pages = list(page_records(crawl_id, fields, PageFilter(depth=0)))
        page = next((each for each in pages if not each["redirect_to"]), pages[-1])
        if page["word_count"] is None or page["reason"]:
            cause = REASONS.get(page["reason"]) or (
                "it is no HTML page" if page["ok"] else f"it answers with status {page['status']}"
            )
            raise CrawlyardError(f"Could not read {page['url'][:200]}: {cause}.")
        return RulesTrial(page["url"], list(every_item(crawl_id)), item_summaries(crawl_id), page["detail"])
    finally:
        control.delete(crawl_id, force=True)
