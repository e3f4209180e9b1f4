"""Prevents a double click on a form from starting two crawls."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .reading import Form

WITHIN_SECONDS = 3


@dataclass
class _Start:
    lock: threading.Lock = field(default_factory=threading.Lock)
    crawl_id: int | None = None
    ended_at: float = float("inf")


_starts: dict[bytes, _Start] = {}
_lock = threading.Lock()


def start_once(path: str, form: Form, start: Callable[[], int]) -> int:
    """Starts a crawl and returns its id. If an identical form has just started a crawl, returns that id instead."""
    key = hashlib.sha256(repr((path, form.texts, form.files)).encode()).digest()
    with _lock:
        for old in [old for old, each in _starts.items() if each.ended_at < time.monotonic() - WITHIN_SECONDS]:
            del _starts[old]
        entry = _starts.setdefault(key, _Start())
    with entry.lock:
        try:
            entry.crawl_id = entry.crawl_id or start()
        finally:
            entry.ended_at = min(entry.ended_at, time.monotonic())
        return entry.crawl_id
