"""Prometheus metrics. They are read from the database, so any one dashboard reports the whole cluster."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from crawlyard.crawling.policy.health import HEALTHS
from crawlyard.crawling.records import LATENCY_BOUNDS
from crawlyard.reports.overview import totals
from crawlyard.reports.status import live_workers, queue_depths
from crawlyard.runtime.queue_names import QUEUES


def _family(name: str, about: str, label: str, values: dict[str, int]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"crawlyard_{name}", about, labels=[label] if label else [])
    for key, number in values.items():
        family.add_metric([key] if label else [], number)
    return family


def _health_families(names: list[dict[str, Any]]) -> Iterator[Metric]:
    about = "1 if the newest ended crawl with this name has this health, and 0 otherwise."
    health = GaugeMetricFamily("crawlyard_crawl_health", about, labels=["name", "health"])
    about = "The end time of the last crawl with this name that did not fail, or 0 if there is none."
    last_success = GaugeMetricFamily("crawlyard_last_success_timestamp_seconds", about, labels=["name"])
    for row in names:
        for each in HEALTHS:
            health.add_metric([row["name"], each], row["health"] == each)
        last_success.add_metric([row["name"]], row["last_success"] or 0)
    yield from (health, last_success)


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        found = totals()
        counters: Counter[str] = found["counters"]
        workers = Counter(worker["queue"] for worker in live_workers())
        outcomes = {state: counters[state] for state in ("fetched", "failed", "skipped")}
        retries = {key.removeprefix("retry:"): count for key, count in counters.items() if key.startswith("retry:")}
        yield _family("pages_total", "Pages, by outcome.", "outcome", outcomes)
        yield _family("retries_total", "Retries, by reason.", "reason", retries)
        yield _family("crawls", "Crawls, by state.", "state", found["crawls"])
        yield from _health_families(found["names"])
        yield _family("queue_depth", "Messages waiting in each queue.", "queue", queue_depths() or {})
        yield _family("workers", "Running worker processes.", "queue", {queue: workers[queue] for queue in QUEUES})
        for name, key, about in (
            ("pages_queued", "queued", "Pages waiting to be fetched."),
            ("downloaded_bytes_total", "bytes", "Response body bytes received."),
            ("cache_hits_total", "cache_hits", "Pages reused from an earlier crawl."),
            ("cache_misses_total", "cache_misses", "Pages of a recrawl that could not be reused."),
            ("cache_saved_bytes_total", "bytes_saved", "Response body bytes not downloaded because pages were reused."),
            ("cache_size_bytes", "cache_bytes", "Size of the tables that store reusable page content."),
            ("database_size_bytes", "database_bytes", "Total size of crawlyard's tables."),
        ):
            yield _family(name, about, "", {"": counters[key] if name.endswith("_total") else found[key]})
        counts = accumulate(counters[f"latency:{bound}"] for bound in LATENCY_BOUNDS)
        buckets = list(zip(map(floatToGoString, LATENCY_BOUNDS), counts, strict=True))
        seconds = counters["microseconds:all"] / 1e6
        yield HistogramMetricFamily("crawlyard_fetch_seconds", "Time to receive a full response.", buckets, seconds)
