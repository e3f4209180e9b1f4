"""Summarizes the outcome of storing a batch, for the store task to show in Flower."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from crawlyard.crawling.policy.urls import host_of, without_secrets
from crawlyard.crawling.reasons import PARSER_ERROR

from .state.url_cache import UrlRow


class Failure(NamedTuple):
    host: str
    url: str
    reason: str
    detail: str | None


@dataclass
class StoreReport:
    outcomes: Counter[str] = field(default_factory=Counter)  # fetched, failed, skipped, to_retry and returned
    retries: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    @property
    def counted(self) -> int:
        """The number of results whose URLs were still in their lease."""
        return self.outcomes.total()

    def __add__(self, other: "StoreReport") -> "StoreReport":
        return StoreReport(self.outcomes + other.outcomes, self.retries + other.retries, self.failures + other.failures)

    def add(self, row: UrlRow, *, is_tried: bool) -> None:
        """Counts a URL by the state that it has after its result was recorded."""
        if row.state == "queued":
            self.outcomes["to_retry" if is_tried else "returned"] += 1
        else:
            self.outcomes[str(row.state)] += 1
        if row.state == "failed" or (row.state == "fetched" and row.reason == PARSER_ERROR):
            self.add_failure(row.url, str(row.reason), row.detail or (f"status {row.status}" if row.status else None))

    def add_retry(self, url: str, reason: str, due_at: datetime) -> None:
        self.retries.append(f"{without_secrets(url)[:200]}: {reason}, due {due_at:%Y-%m-%d %H:%M:%S} UTC")

    def add_failure(self, url: str, reason: str, detail: str | None = None) -> None:
        self.failures.append(Failure(host_of(url), without_secrets(url), reason, detail))
