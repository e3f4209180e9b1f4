"""Selects the rows and fields of an export."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlmodel import col, select

from crawlyard.models.database import Record
from crawlyard.models.views import Link
from crawlyard.reports.analysis.refresh import rank_if_ended
from crawlyard.reports.chunks.splitting import check_chunk_size
from crawlyard.reports.page_columns import FIELDS, CustomColumns
from crawlyard.reports.pages import PageFilter, page_chunks, page_records
from crawlyard.reports.rows import columns, is_among, read
from crawlyard.runtime.errors import UsageError

LINK_FIELDS = ["source_url", "target_url", "kind", "anchor", "rel", "nofollow", "internal", "target_status"]


@dataclass(frozen=True)
class Selection:
    """The pages and fields that an export contains."""

    only: PageFilter = field(default_factory=PageFilter)
    with_text: bool = False
    named_fields: str | None = None
    of_links: bool = False
    sitemap_host: str | None = None
    chunk_size: int | None = None
    from_corpus: bool = False  # The pages come from the corpus of the crawl's name.

    def __post_init__(self) -> None:
        if self.of_links and self.with_text:
            raise UsageError("--text applies to pages, not to links. Remove it.")
        if self.chunk_size is not None:
            check_chunk_size(self.chunk_size)

    def fields(self, crawl_id: int, *, is_spreadsheet: bool = False) -> list[str]:
        """Lists the fields to write. A page's links do not fit in a cell, so a spreadsheet has them only on request."""
        known = LINK_FIELDS if self.of_links else [*FIELDS, *CustomColumns(crawl_id).types, "links", "text", "traffic"]
        if self.named_fields is None:
            names = [
                name for name in known if name not in ("text", "traffic") and not (name == "links" and is_spreadsheet)
            ]
        else:
            names = [name.strip() for name in self.named_fields.split(",")]
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"Unknown field {unknown[0][:50]!r}. Choose from {', '.join(known)}.")
        return list(dict.fromkeys([*names, "text"] if self.with_text else names))

    def rows(self, crawl_id: int, fields: list[str]) -> Iterator[Record]:
        if self.of_links:
            return _link_records(crawl_id, fields, self.only)
        if not {"rank", "inlinks", "own_domain_share"}.isdisjoint(fields):
            rank_if_ended(crawl_id)
        return page_records(crawl_id, fields, self.only)


EVERYTHING = Selection()


def _link_records(crawl_id: int, fields: list[str], only: PageFilter) -> Iterator[Record]:
    query = select(*columns(Link, fields)).order_by(col(Link.source_id), col(Link.position))
    for chunk in page_chunks(crawl_id, [], only.conditions(crawl_id)):
        for start in range(0, len(chunk), 100):
            sources = [page["id"] for page in chunk[start : start + 100]]
            yield from read(query.where(is_among(Link.source_id, sources)), by_index=True)
