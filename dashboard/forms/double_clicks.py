"""Prevents a double click on a form from starting two crawls."""

import hashlib
import threading
from collections.abc import Callable

from cachetools import TTLCache, cached

from .reading import Form

WITHIN_SECONDS = 3


def _digest(path: str, form: Form, _start: object) -> bytes:
    return hashlib.sha256(repr((path, form.texts, form.files)).encode()).digest()


@cached(TTLCache(1000, WITHIN_SECONDS), key=_digest, condition=threading.Condition())
def start_once(path: str, form: Form, start: Callable[[], int]) -> int:
    """Starts a crawl and returns its id. If an identical form has just started a crawl, returns that id instead."""
    return start()
