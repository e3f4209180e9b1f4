"""Fetched results wait here until there are enough for a batch, or have waited long enough."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from crawlyard.crawling.records import Result

BATCH_URLS = 256
BATCH_BYTES = 4_000_000
# Each batch costs a chain and a transaction, but large ones would leave cores idle as work begins. So they grow.
FIRST_SHARE = 1 / 8
FULL_AFTER_URLS = 2000
IDLE_SECONDS = 5
BATCH_WAIT = 0.2
MAX_BYTES = 64_000_000


@dataclass
class _Pending:
    due_at: float
    results: list[Result] = field(default_factory=list)
    size: int = 0


def _size(result: Result) -> int:
    return len(result.body or b"") + 500


class ResultBuffer:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._pending: dict[int, _Pending] = {}
        self._chains_waiting: Counter[int] = Counter()
        self._size = 0
        self._share = FIRST_SHARE
        self._added_at = 0.0

    @property
    def is_full(self) -> bool:
        return self._size > MAX_BYTES

    def add(self, result: Result, *, is_last: bool) -> None:
        """Adds a result. `is_last` means that the crawl has nothing more in this process, so waiting would gain nothing."""
        with self._changed:
            pending = self._pending.get(result.job.crawl_id)
            if pending is None:
                pending = self._pending[result.job.crawl_id] = _Pending(time.monotonic() + BATCH_WAIT)
            pending.results.append(result)
            pending.size += _size(result)
            self._size += _size(result)
            self._grow_batches()
            is_due = is_last or max(len(pending.results) / BATCH_URLS, pending.size / BATCH_BYTES) >= self._share
            if len(pending.results) == 1 or (is_due and pending.due_at):
                pending.due_at = 0 if is_due else pending.due_at
                self._changed.notify_all()

    def _grow_batches(self) -> None:
        now = time.monotonic()
        self._share = min(self._share + 1 / FULL_AFTER_URLS, 1) if now - self._added_at < IDLE_SECONDS else FIRST_SHARE
        self._added_at = now

    def take_for_chain(self, crawl_id: int) -> list[Result]:
        """Takes what the crawl has finished within a moment. A chain that is waiting goes before the flusher."""
        deadline = time.monotonic() + BATCH_WAIT
        with self._changed:
            self._chains_waiting[crawl_id] += 1
            while True:
                pending = self._pending.get(crawl_id)
                if (left := min(deadline, pending.due_at if pending else deadline) - time.monotonic()) <= 0:
                    break
                self._changed.wait(left)
            self._chains_waiting -= Counter([crawl_id])
            self._changed.notify_all()
            return self._take(crawl_id)

    def take_due(self) -> list[Result]:
        """Waits until some crawl's results are due and no chain is waiting for them, and takes a batch of those."""
        with self._changed:
            while True:
                free = [
                    (pending.due_at, crawl)
                    for crawl, pending in self._pending.items()
                    if crawl not in self._chains_waiting
                ]
                if free and min(free)[0] <= time.monotonic():
                    return self._take(min(free)[1])
                self._changed.wait(min(free)[0] - time.monotonic() if free else None)

    def take_any(self) -> list[Result]:
        with self._changed:
            return self._take(next(iter(self._pending), 0))

    def _take(self, crawl_id: int) -> list[Result]:
        if (pending := self._pending.pop(crawl_id, None)) is None:
            return []
        count = size = 0
        while (
            count < min(len(pending.results), 2 * self._share * BATCH_URLS)
            and size < min(2 * self._share, 1) * BATCH_BYTES
        ):
            size += _size(pending.results[count])
            count += 1
        if rest := pending.results[count:]:
            self._pending[crawl_id] = _Pending(0, rest, pending.size - size)
        self._size -= size
        return pending.results[:count]

    def lease_ids(self) -> set[int]:
        with self._changed:
            return {result.job.lease_id for pending in self._pending.values() for result in pending.results}
