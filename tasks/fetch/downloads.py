"""Tracks the progress of each lease in a fetch process, and how large each crawl's leases should be."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from crawlyard.crawling.records import Job, Result
from crawlyard.frontier.config import CrawlConfig
from crawlyard.runtime.settings import settings

BATCH_URLS = 256
BATCH_BYTES = 2_000_000
MAX_OPEN_URLS = 8192  # per crawl and process
MAX_OPEN_BYTES = 64_000_000
_RESULT_BYTES = 500  # the size of a result without its body
_INITIAL_PAGE_BYTES = BATCH_BYTES / 16  # Batches start small, because large ones leave cores idle as a crawl begins.


@dataclass
class Download:
    """The progress of one lease's URLs. It is only changed under the downloader's lock."""

    lease_id: int
    config: CrawlConfig
    unsent: int
    in_flight: dict[int, Job] = field(default_factory=dict)  # by URL id
    results: list[Result] = field(default_factory=list)
    size: int = 0
    all_sent: threading.Event = field(default_factory=threading.Event)
    has_results: threading.Event = field(default_factory=threading.Event)
    all_done: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._signal()

    @property
    def open_urls(self) -> int:
        return self.unsent + len(self.in_flight) + len(self.results)

    def start(self, job: Job) -> None:
        self.unsent -= 1
        self.in_flight[job.url_id] = job
        self._signal()

    def put_back(self, job: Job) -> None:
        """Marks an in-flight job as unsent again."""
        del self.in_flight[job.url_id]
        self.unsent += 1
        self.all_sent.clear()

    def add(self, result: Result) -> None:
        """Records the result of a job, whether or not its request was sent."""
        if self.in_flight.pop(result.job.url_id, None) is None:
            self.unsent -= 1
        self.results.append(result)
        self.size += size_of(result)
        self._signal()

    def take_results(self) -> list[Result]:
        results, self.results, self.size = self.results, [], 0
        self.has_results.clear()
        return results

    def _signal(self) -> None:
        if self.results and not self.has_results.is_set():
            self.has_results.set()
        if not self.unsent:
            self.all_sent.set()
            if not self.in_flight:
                self.all_done.set()
                self.has_results.set()  # There is nothing left to wait for.


def size_of(result: Result) -> int:
    return len(result.body or b"") + _RESULT_BYTES


@dataclass
class PageSize:
    """A moving average of the size of a crawl's results, which determines how many URLs its leases hold."""

    mean: float = _INITIAL_PAGE_BYTES

    def record(self, result: Result) -> None:
        self.mean += (size_of(result) - self.mean) / 128

    @property
    def batch_urls(self) -> int:
        """The number of URLs per batch. It leaves a margin, because a lease ends early if it exceeds BATCH_BYTES."""
        return max(1, min(int(0.8 * BATCH_BYTES / self.mean), BATCH_URLS))

    @property
    def open_urls(self) -> int:
        """The number of URLs that the process may hold at once."""
        return max(1, min(int(MAX_OPEN_BYTES / self.mean), MAX_OPEN_URLS))


class Downloads:
    """The leases that are open in this process. `lock` is the downloader's, and it guards the attributes."""

    def __init__(self, lock: threading.Lock) -> None:
        self._lock = lock
        self.by_lease: dict[int, Download] = {}
        self.page_sizes: defaultdict[int, PageSize] = defaultdict(PageSize)  # by crawl id
        self._resume_by: dict[int, float] = {}  # deadlines of leases that have jobs in flight but no running task

    def end_batch(self, download: Download) -> None:
        """Closes a download, or keeps it for `resume` if it has jobs in flight. The caller must hold the lock."""
        if download.in_flight:
            self._resume_by[download.lease_id] = time.monotonic() + settings().lease_seconds
        else:
            del self.by_lease[download.lease_id]

    def resume(self, lease_id: int) -> Download | None:
        """Returns a download that an earlier task left with jobs in flight. Only the first caller gets it."""
        with self._lock:
            return self.by_lease[lease_id] if self._resume_by.pop(lease_id, None) else None

    def waiting_lease_ids(self) -> set[int]:
        """Returns the leases that are waiting for `resume`. A lease whose task was lost is dropped, so it expires."""
        now = time.monotonic()
        with self._lock:
            for lease_id, deadline in list(self._resume_by.items()):
                if deadline < now and not self.by_lease[lease_id].in_flight:
                    del self._resume_by[lease_id], self.by_lease[lease_id]
            return set(self._resume_by)

    def crawl_ids(self) -> set[int]:
        with self._lock:
            return {download.config.crawl_id for download in self.by_lease.values()}

    def capacity(self, crawl_id: int) -> tuple[int, int]:
        """Returns how many more of a crawl's URLs this process can hold, and how many to put in one lease."""
        with self._lock:
            held = sum(each.open_urls for each in self.by_lease.values() if each.config.crawl_id == crawl_id)
            return self.page_sizes[crawl_id].open_urls - held, self.page_sizes[crawl_id].batch_urls
