"""Decides how fast a domain may be crawled, based on its recent responses. Times are monotonic seconds."""

import statistics
from collections import deque
from dataclasses import dataclass, field

from .retries import backoff_seconds

MAX_LEARNED_DELAY = 30.0
_SLOW_ABOVE = 0.5
_SAMPLES = 7


@dataclass
class Throttle:
    """Slows down after rate limits and slow responses, and recovers gradually. All crawls of a domain share it."""

    last_sent: float = float("-inf")
    paused_until: float = float("-inf")
    learnt_delay: float = 0  # from rate limits
    latency: float = 0.25  # the median of the latest responses
    usual_latency: float | None = None
    rate_limits_in_a_row: int = 0
    _rate_limited_at: float = float("-inf")
    _latencies: deque[float] = field(default_factory=lambda: deque(maxlen=_SAMPLES))

    def next_send(self, delay: float) -> float:
        """Returns the earliest time for the next request, given the delay that the crawls ask for."""
        return max(self.last_sent + max(delay, self.learnt_delay), self.paused_until)

    @property
    def slowdown(self) -> float:
        """A ratio that is above 1 when the server takes more than three times as long as it usually does."""
        return self.latency / max(3 * self.usual_latency, _SLOW_ABOVE) if self.usual_latency is not None else 0

    def connections(self, allowed: int) -> int:
        """Returns how many of the allowed connections may be used: fewer while the server is slow."""
        return max(1, int(allowed / (2 * self.slowdown))) if self.slowdown > 1 else allowed

    def note_latency(self, seconds: float) -> None:
        self._latencies.append(seconds)
        self.latency = statistics.median_low(self._latencies)
        if len(self._latencies) >= 3:
            # It rises slowly, so that a section of the site that is always slow becomes the new baseline.
            self.usual_latency = min(self.latency, (self.usual_latency or self.latency) * 1.01 + 0.001)

    def forget_latencies(self) -> None:
        """Lets the next response alone decide the latency."""
        self._latencies.clear()

    def note_served(self) -> None:
        """Reduces the learned delay slightly after a successful response."""
        self.rate_limits_in_a_row = 0
        if self.learnt_delay:
            self.learnt_delay *= 0.97 * 0.5 ** (self.learnt_delay / 60)
            if self.learnt_delay < 0.005:
                self.learnt_delay = 0

    def note_rate_limit(
        self, *, sent: float, now: float, retry_after: float | None, backoff: float, delay: float, is_retry: bool
    ) -> bool:
        """Pauses and slows down after a rate limit. Returns False if the request was sent before the previous limit."""
        is_new_limit = sent > self._rate_limited_at
        if is_new_limit:
            self._rate_limited_at = now
            self.rate_limits_in_a_row += 1
            # A single URL that is always rate-limited, or a long outage, says nothing about the right delay.
            if not is_retry and self.rate_limits_in_a_row <= 3:
                self.learnt_delay = min(max(2 * self.learnt_delay, 2 * delay, 0.1), MAX_LEARNED_DELAY)
        if retry_after is None:
            retry_after = backoff_seconds(backoff, min(self.rate_limits_in_a_row, 4)) if is_new_limit else 0
        self.paused_until = max(self.paused_until, now + retry_after)
        return is_new_limit
