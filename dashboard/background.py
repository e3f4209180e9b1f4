"""Computes slow results in background threads and caches them, while the screen shows a notice and polls."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from crawlyard.reports.analysis.cache import analysis_state
from crawlyard.reports.analysis.refresh import refresh, refresh_audit
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.audit.profiles import kind_of
from crawlyard.reports.status import Status

T = TypeVar("T")
WAIT_SECONDS = 0.05
_MAX_CACHED = 12
_SECONDS_KEPT_WHILE_RUNNING = 3
_lock = threading.Lock()
# Separate limits, so that long audits do not delay lists.
_analysis_slots, _result_slots = threading.Semaphore(2), threading.Semaphore(3)


@dataclass
class _Job:
    result: Future[Any] = field(default_factory=Future)
    expires_at: float = float("inf")
    last_result: Any = None  # shown during a refresh, so that a live list does not flicker


_jobs: dict[Hashable, _Job] = {}


class Freshness(NamedTuple):
    """When a stored analysis was computed, and whether to hide it until a pending refresh has finished."""

    at: datetime | None
    is_pending: bool


def _work(job: _Job, compute: Callable[[], object], slots: threading.Semaphore, seconds_kept: float) -> None:
    with slots:
        try:
            job.result.set_result(compute())
        except Exception as error:
            job.result.set_exception(error)
            seconds_kept = _SECONDS_KEPT_WHILE_RUNNING
    job.expires_at = time.monotonic() + seconds_kept


def _run(key: Hashable, compute: Callable[[], object], slots: threading.Semaphore, seconds_kept: float) -> _Job:
    """Starts a job unless one is cached under this key, and waits briefly for it to finish."""
    with _lock:
        job, now = _jobs.pop(key, None), time.monotonic()
        if not job or job.expires_at < now:
            is_recent = job and job.expires_at > now - _SECONDS_KEPT_WHILE_RUNNING and not job.result.exception()
            job = _Job(last_result=job.result.result() if job and is_recent else None)
            threading.Thread(target=_work, args=(job, compute, slots, seconds_kept), daemon=True).start()
        for old in [old for old, other in _jobs.items() if other.result.done()][:-_MAX_CACHED]:
            del _jobs[old]
        _jobs[key] = job  # The most recently used job goes last.
    wait([job.result], WAIT_SECONDS)
    return job


def cached(key: Hashable, crawls: list[Status], compute: Callable[[], T]) -> T | None:
    """Returns the result of `compute`, or None while it is running. It is cached until one of the crawls changes."""
    is_running = any(crawl.state == "running" for crawl in crawls)
    versions = tuple((crawl.id, is_running or analysis_state(crawl.id, "audit").revision) for crawl in crawls)
    seconds_kept = _SECONDS_KEPT_WHILE_RUNNING if is_running else 3600
    job = _run((key, is_running, versions), compute, _result_slots, seconds_kept)
    found: T | None = job.result.result() if job.result.done() else job.last_result
    return found


def analysis(crawl: Status, kind: str) -> Freshness:
    """Refreshes an outdated analysis in the background. A running crawl can show the old one in the meantime."""
    return _refreshed(crawl, kind, lambda: refresh(crawl.id, kind))


def audit(crawl: Status, config: AuditConfig) -> Freshness:
    """Works like `analysis`, for an audit with these settings, such as that of one segment."""
    return _refreshed(crawl, kind_of(config.profile), lambda: refresh_audit(crawl.id, config))


def _refreshed(crawl: Status, kind: str, compute: Callable[[], object]) -> Freshness:
    at, is_due, _ = analysis_state(crawl.id, kind)
    if not is_due:
        return Freshness(at, False)
    result = _run((kind, crawl.id), compute, _analysis_slots, 0).result
    if not result.done():
        return Freshness(at, at is None or crawl.state != "running")
    result.result()  # Raises the job's exception, if it had one.
    return Freshness(analysis_state(crawl.id, kind).at, False)
