"""Files that grow as pages arrive."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of
from crawlyard.models.database import Record, as_array, records, transaction
from crawlyard.models.outbox import claim_entry, finish_entry, stop_streaming
from crawlyard.reports.export.exports import EVERYTHING, Selection, check_export, export_to
from crawlyard.reports.export.formats import encoded
from crawlyard.reports.pages import PageFilter, columns_for, finished_records, page_records
from crawlyard.runtime.errors import UsageError

from .terminal import say

SHARE_FIELDS = ["url", "depth", "own_domain_share"]


def check_stream(path: str) -> str:
    if (file_format := check_export(path, None)) not in ("jsonl", "csv", "tsv"):
        raise UsageError(f"A {file_format} file cannot grow row by row: stream to .jsonl, .csv or .tsv.")
    return file_format


def make_folder(folder: str) -> None:
    try:
        Path(folder).expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot create the folder {folder} ({error.strerror}): choose another --output-dir."
        ) from None
    check_export(f"{folder}/pages.tsv", None)


class _Stream:
    def __init__(self, file: BinaryIO, fields: list[str], file_format: str) -> None:
        self._file, self.fields, self._format = file, fields, file_format
        file.writelines(encoded([], fields, file_format))
        file.flush()

    def write(self, rows: Iterable[Record]) -> None:
        chosen = ({field: row[field] for field in self.fields} for row in rows)
        self._file.writelines(islice(encoded(chosen, self.fields, self._format), self._format != "jsonl", None))
        self._file.flush()


def _own_domain_share(page: Record) -> float | None:
    own = [domain_of(host_of(url)) == domain_of(page["host"]) for url in page["links"] if url != page["url"]]
    return sum(own) / len(own) if own else None


@contextlib.contextmanager
def streaming(crawl_id: int, path: str | None, folder: str | None) -> Iterator[Callable[[], None]]:
    """Yields the function that writes what has arrived since its last call."""
    if not path and not folder:
        yield lambda: None
        return
    fields = EVERYTHING.fields("jsonl")
    with contextlib.ExitStack() as stack:
        stack.callback(stop_streaming, crawl_id)
        every_page = shares = None
        if path:
            file = sys.stdout.buffer if path == "-" else stack.enter_context(Path(path).expanduser().open("wb"))
            file_format = check_stream(path)
            every_page = _Stream(file, EVERYTHING.fields(file_format), file_format)
        if folder:
            table = Path(folder).expanduser() / f"crawl-{crawl_id}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.tsv"
            shares = _Stream(stack.enter_context(table.open("wb")), SHARE_FIELDS, "tsv")

        def write_arrivals() -> None:
            while entry := claim_entry(["stream"], crawl_id):
                with transaction(by_index=True) as db:
                    query = f"SELECT id, {columns_for(fields)} FROM pages WHERE id = ANY(%s::int8[]) ORDER BY id"
                    chunk = records(db, query, [as_array(entry.page_ids)])
                pages = [
                    page | {"own_domain_share": _own_domain_share(page)} for page in finished_records(chunk, fields)
                ]
                if every_page:
                    every_page.write(pages)
                if shares:
                    shares.write(page for page in pages if page["ok"])
                finish_entry(entry)

        yield write_arrivals
        if every_page:
            every_page.write(page_records(crawl_id, every_page.fields, PageFilter(state="skipped")))
    if folder:
        export_to(
            str(table), crawl_id, "tsv", Selection(PageFilter(ok=True), named_fields=",".join([*SHARE_FIELDS, "rank"]))
        )
        say(f"Wrote {table}.")
