"""Estimates a running crawl's speed, and the time that its queued pages will take."""

from typing import Any, NamedTuple

from crawlyard.models.database import Connection, Record

from .bottlenecks import OUTAGES, Bottleneck

_WINDOW_SECONDS = 20
_LEAST_SAMPLE_SECONDS = 2
_WAITS = ("delay", "crawl_delay", "paused", "backoff")  # With these, the time left is known before any speed is.

# Lists the seconds in which pages were stored since the crawl was last started, newest first.
_RECENT_BATCHES = """
    SELECT extract(epoch FROM now() - s.at)::float8, s.fetched FROM crawls c JOIN crawl_stats s ON s.crawl_id = c.id
    WHERE c.id = %s AND s.at >= date_trunc('second', c.running_since) AND s.at > now() - %s * interval '1 s'
      AND s.fetched > 0 ORDER BY s.at DESC"""


class Batch(NamedTuple):
    """The pages that were stored in one second."""

    seconds_ago: float
    pages: int


class Estimate(NamedTuple):
    pages_per_second: float
    seconds_left: float | None  # It covers only the URLs found so far, so it can grow.


def estimate(
    db: Connection, crawl_id: int, queued: int, options: dict[str, Any], domains: list[tuple[Record, Bottleneck]]
) -> Estimate:
    """Estimates from the latest batches. `domains` are the busiest ones, each with what limits it."""
    slowest = max((max(options["delay"], each["crawl_delay"], each["latency"]) for each, _ in domains), default=0)
    batches = [Batch(*row) for row in db.execute(_RECENT_BATCHES, [crawl_id, max(_WINDOW_SECONDS, 4 * slowest)])]
    return estimate_from(batches, queued, options, domains)


def estimate_from(
    batches: list[Batch], queued: int, options: dict[str, Any], domains: list[tuple[Record, Bottleneck]]
) -> Estimate:
    """Returns the speed, and the time left unless there is no fair basis for it. The newest batch comes first."""
    if domains and all(limit.kind in OUTAGES for _, limit in domains):
        return Estimate(0, None)
    span = batches[-1].seconds_ago - batches[0].seconds_ago if batches else 0
    # The oldest batch only marks the start, because it is not known how long its pages took.
    rate = sum(batch.pages for batch in batches[:-1]) / span if span >= _LEAST_SAMPLE_SECONDS else 0
    times = [_seconds_at_least(domain, limit, options) for domain, limit in domains]
    if rate:
        times.append(queued / rate)
    elif not all(limit.kind in _WAITS for _, limit in domains):
        times = []
    if domains and all(limit.kind == "paused" for _, limit in domains):
        rate = 0
    elif batches and not rate:
        rate = sum(batch.pages for batch in batches) / max(batches[-1].seconds_ago, options["delay"], 1)
    return Estimate(round(rate, 2), max(times, default=0) or None)


def _seconds_at_least(domain: Record, limit: Bottleneck, options: dict[str, Any]) -> float:
    """Returns the time that a domain's pause and delay impose on its queued pages."""
    pause = max(domain["paused_for"] if limit.kind == "paused" else 0, domain["retry_in"])
    # A page that is reused, read from a folder or on a host with its own limits need not wait for the delay.
    all_wait = not (options["max_age"] or options["folder"] or options["host_limits"])
    return float(pause + all_wait * domain["queued"] * max(domain["crawl_delay"], options["delay"]))
