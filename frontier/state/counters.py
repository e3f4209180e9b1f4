"""Maintains a crawl's counters and its per-second statistics."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping

from crawlyard.crawling.records import LATENCY_BOUNDS, STATES, Result
from crawlyard.models.database import Connection, as_json

_OUTCOMES = ("fetched", "failed", "skipped")
_STATS = (
    "fetched", "failed", "requests", "retries", "bytes", "response_seconds",
    "status_2xx", "status_3xx", "status_4xx", "status_5xx",
)  # fmt: skip

# Sets the current page counts, and adds this transaction's counts to the running totals.
_SAVE_COUNTERS = """
    UPDATE crawls SET queued = %(queued)s, fetched = %(fetched)s, failed = %(failed)s, skipped = %(skipped)s,
           pending = %(pending)s, tallies = %(tallies)s, revision = revision + 1,
           requests = requests + %(requests)s, retries = retries + %(retries)s, bytes = bytes + %(bytes)s,
           cache_hits = cache_hits + %(hits)s, cache_misses = cache_misses + %(misses)s,
           bytes_saved = bytes_saved + %(bytes_saved)s
    WHERE id = %(crawl)s"""

# Adds to the stats of the current second.
_SAVE_STATS = f"""
    INSERT INTO crawl_stats AS s (crawl_id, at, queued, {", ".join(_STATS)})
    VALUES (%(crawl)s, date_trunc('second', clock_timestamp()), %(queued)s, {", ".join(f"%({name})s" for name in _STATS)})
    ON CONFLICT (crawl_id, at) DO UPDATE
    SET queued = excluded.queued, {", ".join(f"{name} = s.{name} + excluded.{name}" for name in _STATS)}"""


class CrawlCounters:
    """Counts in memory during a transaction, and saves once at its end."""

    def __init__(self, pages: Mapping[str, int], pending: int, tallies: Mapping[str, int]) -> None:
        self.pages = Counter(pages)  # by state
        self.pending = pending  # all queued URLs, including robots.txt files, sitemaps and link checks
        self.tallies = Counter(tallies)  # under keys such as "skipped:robots" and "status:404"
        self.stats: dict[str, float] = dict.fromkeys(_STATS, 0)
        self.cache = Counter(hits=0, misses=0, bytes_saved=0)
        self._pages_at_start, self._tallies_at_start = Counter(pages), Counter(tallies)

    @property
    def have_changed(self) -> bool:
        return self.pages != self._pages_at_start or self.tallies != self._tallies_at_start

    @property
    def admitted(self) -> int:
        """The number of pages that were requested or will be."""
        return self.pages["queued"] + self.pages["fetched"] + self.pages["failed"]

    def count_urls(self, change: int, *, is_page: bool, state: str | None, reason: str | None) -> None:
        """Adds `change`, which may be negative, to the number of URLs in a state."""
        if state == "queued":
            self.pending += change
        if is_page and state:
            self.pages[state] += change
            if state in ("skipped", "failed") or (state == "fetched" and reason):
                self.tallies[f"{state}:{reason}"] += change

    def count_request(self, result: Result) -> None:
        self.stats["requests"] += 1
        self.stats["bytes"] += result.downloaded
        if (status_class := f"status_{(result.status or 0) // 100}xx") in self.stats:  # Only a response has a time.
            self.stats[status_class] += 1
            self.stats["response_seconds"] += result.seconds
            self.tallies[f"latency:{LATENCY_BOUNDS[bisect_left(LATENCY_BOUNDS, result.seconds)]}"] += 1
            self.tallies["microseconds:all"] += round(result.seconds * 1e6)

    def count_retry(self, reason: str) -> None:
        self.stats["retries"] += 1
        self.tallies[f"retry:{reason}"] += 1

    def save(self, db: Connection, crawl_id: int) -> None:
        levels = {state: self.pages[state] for state in STATES}
        added = self.stats | {state: levels[state] - self._pages_at_start[state] for state in ("fetched", "failed")}
        # Pages that leave a final state, for example through a retry, still count toward the totals in the metrics.
        left = {f"left:{state}": max(self._pages_at_start[state] - levels[state], 0) for state in _OUTCOMES}
        tallies = as_json(dict(self.tallies + Counter(left)))  # Adding Counters drops the counts that are not positive.
        parameters = {**added, **levels, **self.cache, "crawl": crawl_id, "pending": self.pending, "tallies": tallies}
        db.execute(_SAVE_COUNTERS, parameters)
        if any(added.values()) or levels["queued"] != self._pages_at_start["queued"]:
            db.execute(_SAVE_STATS, {**added, "crawl": crawl_id, "queued": levels["queued"]})
