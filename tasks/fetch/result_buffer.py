"""Fetched results wait here until there are enough for a parcel, or have waited long enough."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from crawlyard.crawling.records import Result

PARCEL_URLS = 256
PARCEL_BYTES = 4_000_000
# Each parcel costs a chain and a transaction, but large ones would leave cores idle as work begins. So they grow.
FIRST_SHARE = 1 / 8
FULL_AFTER_URLS = 2000
IDLE_SECONDS = 5
PARCEL_WAIT = 0.2
MAX_BYTES = 64_000_000


@dataclass
class _Pile:
    ripe_at: float
    results: list[Result] = field(default_factory=list)
    size: int = 0


def _size(result: Result) -> int:
    return len(result.body or b"") + 500


class ResultBuffer:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._piles: dict[int, _Pile] = {}
        self._chains_waiting: Counter[int] = Counter()
        self._size = 0
        self._share = FIRST_SHARE
        self._added_at = 0.0

    @property
    def is_full(self) -> bool:
        return self._size > MAX_BYTES

    def add(self, result: Result, *, is_last: bool) -> None:
        """`is_last`: the crawl has nothing more in this process, so waiting would gain nothing."""
        with self._changed:
            pile = self._piles.get(result.job.crawl_id)
            if pile is None:
                pile = self._piles[result.job.crawl_id] = _Pile(time.monotonic() + PARCEL_WAIT)
            pile.results.append(result)
            pile.size += _size(result)
            self._size += _size(result)
            self._grow_parcels()
            is_ripe = is_last or max(len(pile.results) / PARCEL_URLS, pile.size / PARCEL_BYTES) >= self._share
            if len(pile.results) == 1 or (is_ripe and pile.ripe_at):
                pile.ripe_at = 0 if is_ripe else pile.ripe_at
                self._changed.notify_all()

    def _grow_parcels(self) -> None:
        now = time.monotonic()
        self._share = min(self._share + 1 / FULL_AFTER_URLS, 1) if now - self._added_at < IDLE_SECONDS else FIRST_SHARE
        self._added_at = now

    def take_for_chain(self, crawl_id: int) -> list[Result]:
        """What the crawl has finished within a moment. A chain that is waiting goes before the courier."""
        deadline = time.monotonic() + PARCEL_WAIT
        with self._changed:
            self._chains_waiting[crawl_id] += 1
            while True:
                pile = self._piles.get(crawl_id)
                if (left := min(deadline, pile.ripe_at if pile else deadline) - time.monotonic()) <= 0:
                    break
                self._changed.wait(left)
            self._chains_waiting -= Counter([crawl_id])
            self._changed.notify_all()
            return self._take(crawl_id)

    def take_ripe(self) -> list[Result]:
        """Waits for some."""
        with self._changed:
            while True:
                free = [
                    (pile.ripe_at, crawl) for crawl, pile in self._piles.items() if crawl not in self._chains_waiting
                ]
                if free and min(free)[0] <= time.monotonic():
                    return self._take(min(free)[1])
                self._changed.wait(min(free)[0] - time.monotonic() if free else None)

    def take_any(self) -> list[Result]:
        with self._changed:
            return self._take(next(iter(self._piles), 0))

    def _take(self, crawl_id: int) -> list[Result]:
        if (pile := self._piles.pop(crawl_id, None)) is None:
            return []
        count = size = 0
        while (
            count < min(len(pile.results), 2 * self._share * PARCEL_URLS)
            and size < min(2 * self._share, 1) * PARCEL_BYTES
        ):
            size += _size(pile.results[count])
            count += 1
        if rest := pile.results[count:]:
            self._piles[crawl_id] = _Pile(0, rest, pile.size - size)
        self._size -= size
        return pile.results[:count]

    def lease_ids(self) -> set[int]:
        with self._changed:
            return {result.job.lease_id for pile in self._piles.values() for result in pile.results}
