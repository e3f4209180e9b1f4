"""Lets a probe see that this machine's workers are alive without asking Postgres or Redis.

A restart does not help a worker that is waiting for a server. Each worker holds a lock on a file, which shows that
it exists, and keeps touching the file, which shows that it is not frozen.
"""

import fcntl
import os
import socket
import threading
import time
from pathlib import Path

from .home import home

TOUCH_SECONDS = 2
FROZEN_SECONDS = 30


def announce(queue: str) -> None:
    """Marks a queue as served until this process exits."""
    home().run.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(_file(queue), os.O_WRONLY | os.O_CREAT, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_SH)

    def keep_touching() -> None:
        while True:
            os.utime(descriptor)
            time.sleep(TOUCH_SECONDS)

    threading.Thread(target=keep_touching, name="liveness", daemon=True).start()


def is_served(queue: str) -> bool:
    try:
        with _file(queue).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return time.time() - _file(queue).stat().st_mtime < FROZEN_SECONDS
    except OSError:
        return False
    return False


def _file(queue: str) -> Path:
    return home().run / f"{queue}@{socket.gethostname()}.alive"  # Several machines may share a home folder.
