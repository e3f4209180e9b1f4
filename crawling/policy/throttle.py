"""How fast a domain may be crawled, given how it has been answering. Times are monotonic seconds."""

import statistics
from collections import deque
from dataclasses import dataclass, field

from .retries import backoff_seconds

MAX_THROTTLE = 30.0
FAILURES_BEFORE_PROBING = 10
PROBES_PER_ROUND = 5
_SLOW_ABOVE = 0.5
_SAMPLES = 7


@dataclass
class Throttle:
    """Shared by every crawl of the domain."""

    last_sent: float = float("-inf")
    paused_until: float = float("-inf")
    throttle: float = 0  # a delay of our own, learnt from refusals
    latency: float = 0.25  # the median of the latest responses
    usual_latency: float | None = None
    refusals_in_a_row: int = 0
    _refused_at: float = float("-inf")
    _latencies: deque[float] = field(default_factory=lambda: deque(maxlen=_SAMPLES))

    def next_send(self, delay: float) -> float:
        return max(self.last_sent + max(delay, self.throttle), self.paused_until)

    @property
    def strain(self) -> float:
        """Above 1 when the server takes more than three times as long as it usually does."""
        return self.latency / max(3 * self.usual_latency, _SLOW_ABOVE) if self.usual_latency is not None else 0

    def connections(self, allowed: int) -> int:
        return max(1, int(allowed / (2 * self.strain))) if self.strain > 1 else allowed

    def note_latency(self, seconds: float) -> None:
        self._latencies.append(seconds)
        self.latency = statistics.median_low(self._latencies)
        if len(self._latencies) >= 3:
            # Creeps upwards, so that a part of the site that is always slow becomes the new normal.
            self.usual_latency = min(self.latency, (self.usual_latency or self.latency) * 1.01 + 0.001)

    def note_served(self) -> None:
        self.refusals_in_a_row = 0
        if self.throttle:
            self.throttle *= 0.97 * 0.5 ** (self.throttle / 60)
            if self.throttle < 0.005:
                self.throttle = 0

    def note_rate_limit(
        self, *, sent: float, now: float, retry_after: float | None, backoff: float, delay: float, is_retry: bool
    ) -> bool:
        """Pause and slow down. Returns False for a request that was already in flight at the last refusal."""
        is_news = sent > self._refused_at
        if is_news:
            self._refused_at = now
            self.refusals_in_a_row += 1
            # Neither one URL that always refuses nor a long outage says anything about the pace.
            if not is_retry and self.refusals_in_a_row <= 3:
                self.throttle = min(max(2 * self.throttle, 2 * delay, 0.1), MAX_THROTTLE)
        if retry_after is None:
            retry_after = backoff_seconds(backoff, min(self.refusals_in_a_row, 4)) if is_news else 0
        self.paused_until = max(self.paused_until, now + retry_after)
        return is_news


@dataclass
class CircuitBreaker:
    """Whether a domain is alive, as one crawl sees it.

    After a run of failures on distinct URLs, only probes are sent: rounds of a few URLs picked at random, so that
    one broken section cannot condemn the rest. One answer clears it all.
    """

    failures: int = 0
    held_until: float = float("-inf")

    @property
    def is_probing(self) -> bool:
        return self.failures >= FAILURES_BEFORE_PROBING

    @property
    def failed_rounds(self) -> int:
        return max(0, self.failures - FAILURES_BEFORE_PROBING) // PROBES_PER_ROUND

    def is_dead(self, max_retries: int) -> bool:
        return self.failed_rounds > max_retries

    def note_answer(self) -> None:
        self.failures, self.held_until = 0, float("-inf")

    def note_failure(
        self, *, is_probe: bool, is_rate_limited: bool, now: float, backoff: float, max_retries: int
    ) -> None:
        weight = PROBES_PER_ROUND if is_rate_limited else 1  # a refusal has paused the whole domain
        if not self.is_probing:
            self.failures = min(self.failures + weight, FAILURES_BEFORE_PROBING)
        elif is_probe:
            rounds = self.failed_rounds
            self.failures += weight
            if self.failed_rounds > rounds and not self.is_dead(max_retries):
                self.held_until = now + backoff_seconds(backoff, self.failed_rounds)
