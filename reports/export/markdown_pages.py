"""Reads the pages that have Markdown, from a crawl or from the corpus of its name."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.sql.visitors import replacement_traverse
from sqlmodel import col, select

from crawlyard.models.database import Record, as_array, transaction
from crawlyard.models.tables.corpus import CorpusPage
from crawlyard.models.views import Page
from crawlyard.reports.pages import CHUNK, page_chunks, translate_filter_errors
from crawlyard.reports.queries import read_value, read_values
from crawlyard.reports.rows import Condition, read_in_chunks
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural

from .selection import Selection

FRONT_MATTER = ("url", "title", "description", "language", "timestamp")
_FIELDS = (*FRONT_MATTER, "main_text", "word_count")
_HEADING_IDS = "SELECT url_id, heading_ids FROM documents WHERE url_id = ANY(%s::int8[])"
_CORPUS_OF_CRAWL = "SELECT s.id FROM corpora s JOIN crawls c USING (name) WHERE c.id = %s"
_GONE_URLS = f"SELECT url FROM corpus_pages WHERE corpus_id = ({_CORPUS_OF_CRAWL}) AND gone_because IS NOT NULL"


def require_markdown(crawl_id: int) -> None:
    if not read_value("SELECT (options ->> 'main_text')::bool FROM crawls WHERE id = %s", [crawl_id]):
        advice = Advice("recrawl_with", {"crawl": crawl_id, "flag": "--main-text"})
        raise UsageError(f"Crawl {crawl_id} has no Markdown.", advice=advice)


class MarkdownPages:
    """Iterates over the selected pages that have Markdown, and notes the parsed pages that have none."""

    def __init__(self, crawl_id: int, selection: Selection) -> None:
        require_markdown(crawl_id)
        self._crawl_id, self._selection = crawl_id, selection
        self._conditions = selection.only.conditions(crawl_id)
        self.empty_urls: list[str] = []

    def __iter__(self) -> Iterator[Record]:
        for pages in self._from_corpus() if self._selection.from_corpus else self._from_crawl():
            self.empty_urls += [
                page["url"] for page in pages if page["word_count"] is not None and not page["main_text"]
            ]
            yield from (page for page in pages if page["main_text"])

    @property
    def note(self) -> str | None:
        return f"Skipped {plural(len(self.empty_urls), 'page')} with no main content." if self.empty_urls else None

    def gone_urls(self) -> list[str]:
        """Lists the pages that have left the corpus of the crawl's name."""
        return read_values(_GONE_URLS, [self._crawl_id])

    def _from_crawl(self) -> Iterator[list[Record]]:
        for pages in page_chunks(self._crawl_id, _FIELDS, self._conditions):
            with transaction(by_index=True) as db:
                ids = dict(db.execute(_HEADING_IDS, [as_array(page["id"] for page in pages)]).fetchall())
            yield [page | {"heading_ids": ids.get(page["id"])} for page in pages]

    def _from_corpus(self) -> Iterator[list[Record]]:
        """Reads the rows of `current_pages` in the order of their cursors, which that view does not have."""
        copy = sa.func.coalesce(CorpusPage.kept_copy, sa.func.page_copy(CorpusPage.page_id), type_=JSONB)
        page_columns = [sa.column(each.name, each.type) for each in sa.inspect(Page, raiseerr=True).columns]
        page = sa.func.jsonb_to_record(copy).table_valued(*page_columns, sa.column("heading_ids", JSONB))
        page = page.render_derived("page", with_types=True)

        def on_copy(condition: Condition) -> Any:
            def same_column(element: Any, **_: Any) -> Any:
                return page.c[element.name] if isinstance(element, sa.Column) else None

            return replacement_traverse(condition, {}, same_column)

        query = select(CorpusPage.cursor).add_columns(*(page.c[name] for name in (*_FIELDS, "heading_ids")))
        query = query.select_from(CorpusPage).join(page, sa.true())
        query = query.where(
            col(CorpusPage.corpus_id) == read_value(_CORPUS_OF_CRAWL, [self._crawl_id]),
            col(CorpusPage.gone_because).is_(None),
            *map(on_copy, self._conditions),
        )
        with translate_filter_errors():
            yield from read_in_chunks(query, CorpusPage.cursor, CHUNK)
