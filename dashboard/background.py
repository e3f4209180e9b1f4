"""Slow answers are worked out in the background, while the page says so and asks again."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from datetime import datetime
from typing import Any

from crawlyard.api.reports.overview import analysis_state, refresh

PATIENCE = 0.15
_KEPT = 4
_jobs: dict[Hashable, Future[Any]] = {}
_lock = threading.Lock()
_slots = threading.Semaphore(2)


def _work(job: Future[Any], compute: Callable[[], object]) -> None:
    with _slots:
        try:
            job.set_result(compute())
        except Exception as error:
            job.set_exception(error)


def outcome(key: Hashable, compute: Callable[[], object]) -> tuple[bool, Any]:
    """Starts a job unless it has been started, waits a moment, and returns whether it is done and its result.

    The last few results are kept under their keys.
    """
    with _lock:
        if not (job := _jobs.get(key)):
            for old in [old for old, other in _jobs.items() if other.done()][:-_KEPT]:
                del _jobs[old]
            job = _jobs[key] = Future()
            threading.Thread(target=_work, args=(job, compute), daemon=True).start()
    if not wait([job], PATIENCE).done:
        return False, None
    if job.exception():
        forget(key)
    return True, job.result()


def forget(key: Hashable) -> None:
    with _lock:
        _jobs.pop(key, None)


def analysis(crawl_id: int, kind: str) -> tuple[datetime | None, bool]:
    """Refreshes an analysis if it is due.

    Returns when the stored one was computed, and whether a newer one is on its way.
    """
    at, is_due, _ = analysis_state(crawl_id, kind)
    if not is_due:
        forget((kind, crawl_id))
        return at, False
    if not outcome((kind, crawl_id), lambda: refresh(crawl_id, kind))[0]:
        return at, True
    forget((kind, crawl_id))
    return analysis_state(crawl_id, kind)[0], False
