"""The Python API. Its methods match the commands, and use the same settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict
from sqlmodel import Session

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.models.pool import engine
from crawlyard.reports.crawls import find_crawl, list_crawls
from crawlyard.reports.export.formats import Table, arrow_batches
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.paging import Paging
from crawlyard.reports.schedules import Schedule, list_schedules
from crawlyard.reports.status import Status
from crawlyard.runtime.errors import UsageError
from crawlyard.services import health, readers, schedules
from crawlyard.services.corpus.export import export_corpus
from crawlyard.services.corpus.updates import ChunkUpdate, Update, read_chunk_updates, read_updates
from crawlyard.services.crawl_requests.builder import repeat_request, request_from_arguments
from crawlyard.services.crawl_requests.config import read_config_file
from crawlyard.services.crawl_requests.presets import with_audit_preset
from crawlyard.services.fetch.operation import fetch_page, request_for_page
from crawlyard.services.fetch.result import FetchedPage
from crawlyard.services.lists.options import ListOptions
from crawlyard.services.pruning.prune import Pruned, prune
from crawlyard.services.sql.queries import QueryResult, run_query
from crawlyard.services.start import start_crawl

from .arguments import FilePath, config_at, optional_path, options_given, positive, warn
from .handle import CrawlHandle, id_of
from .startup import opened

if TYPE_CHECKING:
    import pyarrow as pa


def session() -> Session:
    """Opens a session for your own queries on `Page`, `Link` and the other SQLModel classes."""
    return Session(engine)


def fetch(url: str, *, options: CrawlOptions | None = None, config: FilePath | None = None) -> FetchedPage:
    """Fetches and parses one page as a crawl would. It stores nothing, and needs no database or workers.

    If the page is skipped or fails, the result's `problem` says why.
    """
    return fetch_page(request_for_page(url, options_given(options), read_config_file(config), warn))


class Crawlyard:
    """Starts, finds and schedules crawls. Get an instance from `open_crawlyard`."""

    def start(
        self,
        *urls: str,
        name: str | None = None,
        options: CrawlOptions | None = None,
        config: FilePath | None = None,
        seeds: FilePath | None = None,
        list_file: FilePath | None = None,
        base_url: str | None = None,
        url_column: str | int | None = None,
        target_column: str | int | None = None,
        full_audit: bool = False,
    ) -> CrawlHandle:
        """Starts a crawl. The arguments match the flags of `crawlyard crawl`. Invalid rows in a file cause warnings.

        `full_audit` turns on the options that `crawlyard audit URL` crawls with.
        """
        given, file = options_given(options), config_at(config)
        request = request_from_arguments(
            urls,
            with_audit_preset(given, file) if full_audit else given,
            name=name,
            seeds=optional_path(seeds),
            list_file=optional_path(list_file),
            list_options=ListOptions(url_column, target_column, base_url),
            config=file,
            on_problem=warn,
        )
        return CrawlHandle(start_crawl(request))

    def find(self, crawl: str | int | None = None) -> CrawlHandle:
        """Returns the crawl with this id, the newest crawl with this name, or by default the newest crawl."""
        return CrawlHandle(find_crawl(crawl))

    def find_good(self, name: str | None = None) -> CrawlHandle:
        """Returns the newest crawl with this name that ended without failing, or else the newest with this name."""
        return CrawlHandle(health.choose_crawl(name).status.id)

    def list_crawls(self, limit: int = 50, *, name: str | None = None) -> list[Status]:
        """Lists the crawls, newest first."""
        return list_crawls(Paging(positive("limit", limit)), name).items

    def updates(self, name: str, since: int = 0) -> Iterator[Update]:
        """Yields the changes to this crawl name's corpus. To get only new ones, pass the last `cursor` as `since`."""
        return read_updates(name, since)

    def chunk_updates(self, name: str, since: int = 0, *, chunk_size: int | None = None) -> Iterator[ChunkUpdate]:
        """Yields the chunks of this name's corpus to upsert and to delete. `since` works as it does for `updates`."""
        return read_chunk_updates(name, since, chunk_size)

    def export_corpus(self, name: str, path: FilePath, *, format: str, chunk_size: int | None = None) -> list[str]:
        """Writes this name's corpus as `markdown` or `chunks`. Returns notes, such as how many pages were skipped."""
        notes: list[str] = []
        export_corpus(name, os.fspath(path), format, Selection(chunk_size=chunk_size), notes.append)
        return notes

    def update_batches(self, name: str, since: int = 0) -> "pa.RecordBatchReader":
        """Streams the results of `updates` as Arrow batches."""
        return arrow_batches(Table("Updates", list(Update.__struct_fields__), map(asdict, read_updates(name, since))))

    def prune(
        self,
        *,
        older_than: str | timedelta | None = None,
        keep: int | None = None,
        delete_last_good: bool = False,
        compact: bool = False,
        dry_run: bool = False,
    ) -> Pruned:
        """Deletes unused data. With `older_than`, such as "30d", or `keep`, it also deletes old crawls.

        The last good crawl of each name is kept, unless `delete_last_good` is set.
        `compact` returns free space to the file system. It locks each table in turn, which also blocks reads.
        """
        return prune(
            older_than=older_than, keep=keep, delete_last_good=delete_last_good, compact=compact, dry_run=dry_run
        )

    def sql(self, query: str) -> QueryResult:
        """Runs one read-only SQL query, and returns all its rows."""
        with run_query(query) as (names, rows):
            return QueryResult(names, list(rows))

    def add_schedule(
        self,
        *urls: str,
        cron: str,
        crawl: CrawlHandle | str | int | None = None,
        timezone: str = "UTC",
        keep: int | None = None,
        name: str | None = None,
        options: CrawlOptions | None = None,
        config: FilePath | None = None,
        seeds: FilePath | None = None,
        url_column: str | int | None = None,
        base_url: str | None = None,
    ) -> Schedule:
        """Schedules an earlier `crawl`, or a crawl of these start URLs, to repeat at the times in `cron`."""
        if crawl and (urls or seeds or url_column or base_url):
            raise UsageError("Give either a crawl to repeat or start URLs, not both.")
        if crawl:
            request = repeat_request(
                id_of(crawl), options_given(options), name, config=config_at(config), on_problem=warn
            )
        else:
            list_options = ListOptions(url_column, base_url=base_url)
            request = request_from_arguments(
                urls,
                options_given(options),
                name=name,
                seeds=optional_path(seeds),
                list_options=list_options,
                config=config_at(config),
                on_problem=warn,
            )
        return schedules.add_schedule(request, cron, timezone, keep)

    def list_schedules(self) -> list[Schedule]:
        return list_schedules()

    def change_schedule(self, schedule: str | int, *, config: FilePath | None = None, **changes: Any) -> Schedule:
        """Changes a schedule's `cron`, `timezone` or `keep`, or the options of its future runs. None removes a limit."""
        timing = {name: changes.pop(name) for name in schedules.TIMING if name in changes}
        return schedules.change_schedule(str(schedule), timing, changes, config=config_at(config), on_problem=warn)

    def remove_schedule(self, schedule: str | int) -> None:
        """Removes a schedule, by name or id. Its crawls are kept."""
        schedules.remove_schedule(str(schedule))

    def grant_read(self, role: str, *, force: bool = False) -> None:
        """Gives an existing Postgres role read-only access. Set `force` if it may see the stored sign-in links."""
        readers.grant_read(role, force=force)

    def revoke_read(self, role: str) -> bool:
        """Removes the access that `grant_read` gave. Returns False if the role did not have it."""
        return readers.revoke_read(role)


@contextmanager
def open_crawlyard() -> Iterator[Crawlyard]:
    """Connects to the database, and keeps any embedded servers and workers running until the block ends."""
    with opened(workers=True, creates_tables=True, allows_read_only=True):
        yield Crawlyard()
