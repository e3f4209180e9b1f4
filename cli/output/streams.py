"""Files that grow as pages arrive. The export code is slow to import, so it loads only for a crawl that streams."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from crawlyard.api.progress import current_status
from crawlyard.reports.export.formats import encoded
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.files import has_content

from .terminal import say

SHARE_FIELDS = ["url", "depth", "own_domain_share"]


def check_stream(path: str) -> str:
    """Refuses a file that cannot be streamed to, and returns its format."""
    from crawlyard.api.reports.exports import check_export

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
    check_stream(f"{folder}/pages.tsv")


class _Stream:
    def __init__(self, file: BinaryIO, fields: list[str], file_format: str) -> None:
        self._file, self.fields, self._format = file, fields, file_format
        file.writelines(encoded([], fields, file_format))
        file.flush()

    def write(self, rows: Iterable[dict[str, Any]]) -> None:
        chosen = ({field: row[field] for field in self.fields} for row in rows)
        self._file.writelines(islice(encoded(chosen, self.fields, self._format), self._format != "jsonl", None))
        self._file.flush()


@contextlib.contextmanager
def _restored_if_failed(path: str, crawl_id: int) -> Iterator[None]:
    """Sets aside the file that a stream is about to replace, until the crawl has ended. A failure puts it back."""
    if not has_content(path):
        yield
        return
    target = Path(path).expanduser().resolve()
    earlier = target.rename(target.with_name(f"{target.name[:100]}.before-crawl-{crawl_id}"))
    target.touch(earlier.stat().st_mode)
    try:
        yield
    finally:
        health = current_status(crawl_id).health
        if health == "failed":
            earlier.replace(target)
            say(f"{path} has its earlier content again, because the crawl failed.")
        elif health is None:
            say(f"The crawl has not ended, so the earlier content of {path} is kept in {earlier.name}.")
        else:
            earlier.unlink()


@contextlib.contextmanager
def streaming(crawl_id: int, path: str | None, folder: str | None) -> Iterator[Callable[[], None]]:
    """Yields the function that writes what has arrived since its last call."""
    if not path and not folder:
        yield lambda: None
        return
    from crawlyard.api.reports import exports

    with contextlib.ExitStack() as stack:
        stack.callback(exports.stop_streaming, crawl_id)
        every_page = shares = None
        if path:
            stack.enter_context(_restored_if_failed(path, crawl_id))
            file = sys.stdout.buffer if path == "-" else stack.enter_context(Path(path).expanduser().open("wb"))
            file_format = check_stream(path)
            every_page = _Stream(file, exports.EVERYTHING.fields(file_format), file_format)
        if folder:
            table = Path(folder).expanduser() / f"crawl-{crawl_id}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.tsv"
            shares = _Stream(stack.enter_context(table.open("wb")), SHARE_FIELDS, "tsv")

        def write_arrivals() -> None:
            for pages in exports.arrivals(crawl_id):
                if every_page:
                    every_page.write(pages)
                if shares:
                    shares.write(page for page in pages if page["ok"])

        yield write_arrivals
        if every_page:
            every_page.write(exports.skipped_pages(crawl_id, every_page.fields))
    if folder:
        ranked = exports.Selection(exports.PageFilter(ok=True), named_fields=",".join([*SHARE_FIELDS, "rank"]))
        exports.export_to(str(table), crawl_id, "tsv", ranked)
        say(f"Wrote {table}.")
