"""Makes a form that is sent twice in quick succession act once."""

import hashlib
import threading
import time
from collections.abc import Callable

from .reading import Form

WITHIN_SECONDS = 3
_started: dict[bytes, tuple[float, int]] = {}
_lock = threading.Lock()


def start_once(path: str, form: Form, start: Callable[[], int]) -> int:
    """Starts a crawl and returns its id, unless the same form has just started one: then it returns that one's."""
    key = hashlib.sha256(repr((path, form.texts, form.files)).encode()).digest()
    asked_at = time.monotonic()
    with _lock:
        for old in [old for old, (at, _) in _started.items() if at < asked_at - WITHIN_SECONDS]:
            del _started[old]
        if key not in _started:
            crawl_id = start()
            _started[key] = time.monotonic(), crawl_id
        return _started[key][1]
