"""The progress of each lease in a fetch process, and how large each crawl's leases should be."""

import threading
from dataclasses import dataclass, field

from crawlyard.crawling.records import Job, Result
from crawlyard.frontier.config import CrawlConfig

BATCH_URLS = 256
BATCH_BYTES = 4_000_000
MAX_OPEN_URLS = 8192  # of one crawl in one process
MAX_OPEN_BYTES = 64_000_000
_RESULT_BYTES = 500  # what a result takes beside its body
# Batches start small, since large ones would leave cores idle as a crawl begins.
_FIRST_GUESS_BYTES = BATCH_BYTES / 32


@dataclass
class Download:
    """One lease's URLs on their way through the downloader, which changes it only under its own lock."""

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
        """Counts a job that was in flight as unsent again."""
        del self.in_flight[job.url_id]
        self.unsent += 1
        self.all_sent.clear()

    def add(self, result: Result) -> None:
        """Takes the result of a job, whether or not it was sent."""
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
                self.has_results.set()  # or has none to wait for


def size_of(result: Result) -> int:
    return len(result.body or b"") + _RESULT_BYTES


@dataclass
class PageSize:
    """A moving average of the size of one crawl's results, which sets how many URLs its leases hold."""

    mean: float = _FIRST_GUESS_BYTES

    def note(self, result: Result) -> None:
        self.mean += (size_of(result) - self.mean) / 128

    @property
    def batch_urls(self) -> int:
        """How many URLs make a batch. It aims below the limit, since a lease that passes it gives URLs back."""
        return max(1, min(int(0.8 * BATCH_BYTES / self.mean), BATCH_URLS))

    @property
    def open_urls(self) -> int:
        """How many URLs the process may hold at once."""
        return max(1, min(int(MAX_OPEN_BYTES / self.mean), MAX_OPEN_URLS))
