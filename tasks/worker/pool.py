"""Supervises worker processes: restarts those that die, and stops them in pipeline order."""

import contextlib
import time
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec

import redis

from crawlyard.frontier import queues
from crawlyard.models.database import close_connections
from crawlyard.runtime.processes import stop_all
from crawlyard.runtime.queue_names import ESSENTIAL_QUEUES, QUEUES
from crawlyard.runtime.settings import usable_cores

from .lifecycle import DEFAULT_CONCURRENCY
from .process import STOP_SECONDS
from .supervised import SupervisedWorker

STORE_THREADS = 2
DRAIN_SECONDS = 2
# Every worker imports these as it starts. Importing them before the fork does that work only once.
_PRELOADED_MODULES = ("celery.backends.base", "celery.concurrency.thread", "celery.worker.consumer")


class WorkerPool:
    """Forks a worker process for each queue. The caller's process must have no threads."""

    def __init__(self, names: Iterable[str] = ESSENTIAL_QUEUES, concurrency: int = DEFAULT_CONCURRENCY) -> None:
        for module in _PRELOADED_MODULES:
            import_module(module)
        close_connections()  # The workers open their own.
        self._concurrency = {"fetch": concurrency, "parse": min(usable_cores(), 8), "store": STORE_THREADS}
        self._concurrency["render"] = min(2 * usable_cores(), 8)
        self._children: dict[str, list[SupervisedWorker]] = {queue: [] for queue in names}

    def grow(self, fetch_processes: int | None = None) -> None:
        """Starts the processes that are missing."""
        wanted = fetch_processes or max(1, usable_cores() // 4)
        for queue, children in self._children.items():
            while len(children) < (wanted if queue == "fetch" else 1):
                children.append(SupervisedWorker(queue, self._concurrency[queue]))

    def add_renderer_if_needed(self) -> None:
        with contextlib.suppress(redis.RedisError):
            if "render" not in self._children and queues.depths()["render"] and find_spec("playwright"):
                self._children["render"] = []
                self.grow(1)

    def revive(self) -> None:
        """Restarts the processes that have died."""
        for children in self._children.values():
            for child in children:
                child.revive()

    def stop(self) -> None:
        stop_all(self._children.get("fetch", []), STOP_SECONDS + 1)
        for queue in QUEUES[1:]:
            deadline = time.monotonic() + DRAIN_SECONDS
            with contextlib.suppress(redis.RedisError):
                while self._children.get(queue) and queues.depths()[queue] and time.monotonic() < deadline:
                    time.sleep(0.02)
            stop_all(self._children.get(queue, []), STOP_SECONDS + 1)
