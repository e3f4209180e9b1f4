"""The methods of the Python API that act on one crawl."""

import os
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.models.views import Page
from crawlyard.reports.analysis.diff import Diff, diff
from crawlyard.reports.analysis.search import SearchHit, index_and_search
from crawlyard.reports.audit import report
from crawlyard.reports.audit.config import read_config
from crawlyard.reports.audit.results import Audit, Finding, FindingLink
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.duplicates import DuplicateCluster, list_duplicates
from crawlyard.reports.export.formats import Parquet, arrow_batches, export_to
from crawlyard.reports.export.items import export_items, item_table
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.items import Item, ItemSummary, every_item, item_summaries
from crawlyard.reports.page_lists import ListedPage, SegmentPages, every_page, list_pages, pages_by_segment, top_ranked
from crawlyard.reports.pages import PageFilter
from crawlyard.reports.paging import Paging, ResultPage
from crawlyard.reports.redirects import Redirect, list_redirects
from crawlyard.reports.responses import page_html
from crawlyard.reports.robots import RobotsReport, read_proposed_file, robots_report
from crawlyard.reports.site_map import SiteMapEntry, site_map
from crawlyard.reports.status import Period, Status, current_status, stats_over_time
from crawlyard.reports.url_details import Explanation, Links, PageDetails, explain_url, links_of, page_details
from crawlyard.reports.url_lookup import find_url
from crawlyard.services import control, health, progress
from crawlyard.services.attachments import Attached, attach, detach
from crawlyard.services.crawl_requests.builder import repeat_request
from crawlyard.services.crawl_requests.config import read_config_file
from crawlyard.services.crawl_requests.printed_config import printed_config
from crawlyard.services.lists.files import read_list, read_list_file
from crawlyard.services.lists.options import ListOptions
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.outbox.runner import finish_outbox
from crawlyard.services.pruning.crawls import delete_by_request
from crawlyard.services.pruning.space import CrawlSize, crawl_sizes
from crawlyard.services.reparse import Reparsed, reparse
from crawlyard.services.start import start_crawl

from .arguments import FilePath, as_names, config_at, joined_names, optional_path, options_given, positive, warn

if TYPE_CHECKING:
    import pyarrow as pa

_ALL_PAGES = PageFilter()


@dataclass(frozen=True)
class CrawlHandle:
    """A handle to one crawl. Methods that take a URL also accept a path, such as /about."""

    id: int

    @property
    def _existing_id(self) -> int:
        """The id, after checking that the crawl exists, so that a deleted crawl does not look like an empty one."""
        return find_crawl(self.id)

    def status(self) -> Status:
        """Returns the crawl's state, counts and bottlenecks."""
        return current_status(self.id)

    def wait(self, timeout: float | None = None) -> Status:
        """Waits until the crawl stops. Raises TimeoutError after `timeout` seconds, and leaves the crawl running."""
        started = time.monotonic()
        progress.wait(self.id, timeout)
        finish_outbox(self.id, None if timeout is None else started + timeout - time.monotonic())
        return self.status()

    def stats(self, points: int = 20) -> list[Period]:
        """Returns the crawl's statistics over time, divided into at most `points` periods."""
        return stats_over_time(self._existing_id, positive("points", points))

    def size(self) -> CrawlSize:
        """Estimates the crawl's size in the database."""
        return crawl_sizes([self._existing_id])[self.id]

    def config(self) -> str:
        """Returns the crawl's config as the text of a file. Each secret is replaced by a variable."""
        return printed_config(self._existing_id)

    def recrawl(
        self, *, name: str | None = None, options: CrawlOptions | None = None, config: FilePath | None = None
    ) -> "CrawlHandle":
        """Starts a new crawl with the same start URLs and options. `config` replaces them, and `options` overrides both."""
        request = repeat_request(
            self._existing_id, options_given(options), name, config=config_at(config), on_problem=warn
        )
        return CrawlHandle(start_crawl(request))

    def pause(self) -> bool:
        """Pauses the crawl. Returns False if it was already paused or finished. Raises an error if it was cancelled."""
        return control.pause(self._existing_id)

    def resume(self) -> None:
        """Continues a paused crawl."""
        control.resume(self._existing_id)

    def cancel(self) -> bool:
        """Stops the crawl permanently, and keeps its pages. Returns False if it had already ended."""
        return control.cancel(self._existing_id)

    def accept(self) -> None:
        """Marks a failed crawl as good. Use it when the site really has changed."""
        control.accept(self._existing_id)

    def retry(self) -> int:
        """Queues the failed pages again, and returns how many there are."""
        return control.retry(self._existing_id)

    def add(
        self,
        *urls: str,
        seeds: FilePath | None = None,
        url_column: str | int | None = None,
        base_url: str | None = None,
    ) -> int:
        """Adds start URLs, from the arguments or the file `seeds`, and returns how many were queued."""
        crawl_id, typed = self._existing_id, typed_seeds(urls)
        listed = read_list_file(optional_path(seeds), ListOptions(url_column, base_url=base_url), warn)
        return control.add_urls(crawl_id, Seeds(typed, listed))

    def set_options(self, *, config: FilePath | None = None, **changes: Any) -> None:
        """Changes the crawl's speed, limits, filters or credentials, as `crawlyard set` does. None removes a limit."""
        if file := read_config_file(config):
            for note in control.apply_config(self._existing_id, file, changes):
                warnings.warn(str(note), stacklevel=2)
        else:
            control.change_options(self._existing_id, changes)

    def reparse(
        self,
        *,
        extract: Sequence[str] = (),
        rules: FilePath | None = None,
        parser: str | None = None,
        main_text: bool = False,
        content_selector: Sequence[str] = (),
        drop_selector: Sequence[str] = (),
        keep_images: bool = False,
        drop_link_targets: bool = False,
        force: bool = False,
    ) -> Reparsed:
        """Runs new extraction rules, or a parser such as `shop.py:product`, on the responses that `keep_bodies` stored."""
        changes = {
            "extract": as_names(extract),
            "rules": optional_path(rules),
            "parser": parser,
            "main_text": main_text,
            "content_selector": as_names(content_selector),
            "drop_selector": as_names(drop_selector),
            "keep_images": keep_images,
            "drop_link_targets": drop_link_targets,
        }
        return reparse(self._existing_id, {name: value for name, value in changes.items() if value}, force=force)

    def delete(self, *, force: bool = False) -> None:
        """Deletes the crawl and all its pages. Raises CrawlRunningError if it is running, unless `force` is set."""
        delete_by_request(self._existing_id, force=force)

    def pages(self, only: PageFilter = _ALL_PAGES) -> Iterator[Page]:
        """Yields the pages with all their fields, in the order they were found."""
        return every_page(self._existing_id, only)

    def page_batches(
        self, only: PageFilter = _ALL_PAGES, *, fields: Sequence[str] | None = None, text: bool = False
    ) -> "pa.RecordBatchReader":
        """Streams the pages as Arrow batches, with the columns of a Parquet export."""
        return arrow_batches(Parquet().table(self._existing_id, Selection(only, text, joined_names(fields))))

    def items(self, kind: str | None = None) -> Iterator[Item]:
        """Yields the items that `rules` or `parser` extracted, page by page."""
        return every_item(self._existing_id, kind)

    def item_batches(self, kind: str | None = None) -> "pa.RecordBatchReader":
        """Streams the items as Arrow batches, with a typed column for each field."""
        return arrow_batches(item_table(self._existing_id, kind))

    def item_summaries(self) -> list[ItemSummary]:
        """Returns the number of items of each kind, how often each field is filled, and any warnings."""
        return item_summaries(self._existing_id)

    def export_items(self, path: FilePath, *, format: str | None = None, kind: str | None = None) -> None:
        """Writes the items to a file. The format defaults to the file's extension."""
        health.protect_output(os.fspath(path), self.status())
        export_items(os.fspath(path), self._existing_id, format, kind)

    def list_pages(
        self, only: PageFilter = _ALL_PAGES, *, sort: str = "found", limit: int = 100, after: int | None = None
    ) -> ResultPage[ListedPage]:
        """Lists the pages' main fields, sorted as by `crawlyard pages --sort`."""
        return list_pages(self._existing_id, only, sort, Paging(positive("limit", limit), after or 0))

    def pages_by_segment(self, only: PageFilter = _ALL_PAGES) -> list[SegmentPages]:
        """Counts the pages in each segment of the crawl's config."""
        return pages_by_segment(self._existing_id, only)

    def rank(self, limit: int = 20) -> list[ListedPage]:
        """Lists the pages with the highest PageRank."""
        return top_ranked(self._existing_id, positive("limit", limit))

    def search(self, words: str, limit: int = 10) -> list[SearchHit]:
        """Searches the pages' text. `words` may use "an exact phrase", `or`, and -word to exclude a word."""
        return index_and_search(self._existing_id, words, positive("limit", limit))

    def site_map(self) -> Iterator[SiteMapEntry]:
        """Yields each page's internal links, external links and assets."""
        return site_map(self._existing_id)

    def duplicates(self) -> list[DuplicateCluster]:
        """Returns the clusters of exact and near-duplicate pages."""
        return list_duplicates(self._existing_id)

    def redirects(self) -> list[Redirect]:
        """Returns the final URL and a verdict for each URL in the crawl's `list_file`."""
        return list_redirects(self._existing_id)

    def audit(
        self,
        *,
        examples: int = 100,
        only: Sequence[str] = (),
        ignore: Sequence[str] = (),
        config: FilePath | None = None,
        segment: str | None = None,
    ) -> Audit:
        """Audits the site. `only` and `ignore` are check names, and `config` is a file to use instead of the crawl's own."""
        return report.audit(
            self._existing_id,
            examples and positive("examples", examples),
            only=as_names(only),
            ignore=as_names(ignore),
            config=read_config(optional_path(config)),
            segment=segment,
        )

    def findings(self, check: str, *, config: FilePath | None = None) -> Iterator[Finding]:
        """Yields every finding of one audit check."""
        return report.every_finding(self._existing_id, check, read_config(optional_path(config)))

    def finding_links(self, check: str, *, config: FilePath | None = None) -> Iterator[FindingLink]:
        """Yields every link that caused a finding of one audit check."""
        return report.every_link(self._existing_id, check, read_config(optional_path(config)))

    def attach(
        self,
        path: FilePath,
        *,
        url_column: str | int | None = None,
        base_url: str | None = None,
        from_host: str | None = None,
        rank_by: str | None = None,
    ) -> Attached:
        """Attaches a traffic or backlink export to all crawls with this one's name. Invalid rows cause warnings."""
        options = ListOptions(url_column, base_url=base_url)
        crawl, file = self.status(), read_list(os.fspath(path))
        return attach(crawl, *file, options, rank_by=rank_by, from_host=from_host, on_problem=warn)

    def remove_attached(self) -> bool:
        """Removes the data that is attached to this crawl's name. Returns False if there was none."""
        return detach(self.status().name)

    def robots(self, file: FilePath | None = None, *, host: str | None = None) -> RobotsReport:
        """Returns what the site's robots.txt, or the proposed one in `file`, lets search and AI crawlers fetch."""
        return robots_report(self._existing_id, None if file is None else read_proposed_file(file), host)

    def diff(
        self,
        old: "CrawlHandle | str | int | None" = None,
        *,
        map_host: str | None = None,
        segment: str | None = None,
        full: bool = False,
    ) -> Diff:
        """Returns the changes since the crawl `old`, which defaults to the last good crawl with the same name."""
        return diff(None if old is None else id_of(old), self._existing_id, map_host, segment=segment, full=full)

    def show(self, url: str) -> PageDetails:
        """Returns everything that is stored about a URL."""
        return page_details(find_url(self._existing_id, url))

    def html(self, url: str, *, original: bool = False) -> str:
        """Returns a page's HTML, which `keep_bodies` stored. Raises NotFoundError if the URL has none.

        For a rendered page, this is the HTML after its scripts ran. Set `original` to get it as the server sent it.
        """
        return page_html(find_url(self._existing_id, url), original=original)

    def links(self, url: str, limit: int = 1000) -> Links:
        """Lists the links to and from a URL."""
        return links_of(find_url(self._existing_id, url), positive("limit", limit))

    def why(self, url: str) -> Explanation:
        """Explains why a URL was fetched, failed or was skipped."""
        return explain_url(find_url(self._existing_id, url))

    def export(
        self,
        path: FilePath,
        *,
        format: str | None = None,
        only: PageFilter = _ALL_PAGES,
        fields: Sequence[str] | None = None,
        text: bool = False,
        links: bool = False,
        host: str | None = None,
        chunk_size: int | None = None,
    ) -> None:
        """Writes the pages, or with `links` the links, to a file. The format defaults to the file's extension."""
        selection = Selection(only, text, joined_names(fields), links, host, chunk_size)
        health.protect_output(os.fspath(path), self.status())
        if note := export_to(os.fspath(path), self._existing_id, format, selection):
            warnings.warn(note, stacklevel=2)


def id_of(crawl: CrawlHandle | str | int) -> int:
    return find_crawl(crawl.id if isinstance(crawl, CrawlHandle) else crawl)
