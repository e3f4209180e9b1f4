"""Runs one process of `crawlyard worker` or of the embedded stack: a Celery worker for a single queue."""

import contextlib
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from crawlyard.runtime.logs import log
from crawlyard.tasks.app import app, configure_app

from . import lifecycle

STOP_SECONDS = 6


class _FatalErrors(logging.Handler):
    """Receives the error that stops a Celery worker. Celery logs it, and does not raise it."""

    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        super().__init__(logging.CRITICAL)
        self._on_crash = on_crash

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self._on_crash(record.exc_info[1])


def run_worker(queue: str, concurrency: int, on_crash: Callable[[BaseException], None]) -> None:
    """Serves one queue until SIGTERM ends the process. If an error ends it instead, `on_crash` gets the error."""
    logging.getLogger("celery.worker").addHandler(_FatalErrors(on_crash))
    try:
        _serve(queue, concurrency)
    except (Exception, SystemExit) as error:
        on_crash(error.__cause__ or error)
        raise


def _serve(queue: str, concurrency: int) -> None:
    configure_app()
    lifecycle.connect_signals()
    name = lifecycle.worker_id(queue)

    def shut_down(*_: Any) -> None:
        if state.should_stop is None:
            if not lifecycle.heartbeats:  # No stage is running, so there is nothing to release.
                os._exit(0)
            state.should_stop = 0  # type: ignore[assignment]
            threading.Timer(STOP_SECONDS, os._exit, [0]).start()  # in case Postgres or Redis is unavailable
            threading.Thread(target=_drain_and_exit, args=(name,)).start()

    signal.signal(signal.SIGTERM, shut_down)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C also reaches the parent, which stops the stages in order.
    setup_worker_optimizations(app, name)  # `celery worker` calls this too. Pool threads need it to find the tasks.
    worker = app.WorkController(
        hostname=name,
        queues=[queue],
        pool_cls="threads",
        concurrency=concurrency,
        heartbeat_interval=10,
        without_mingle=True,
        without_gossip=True,
    )
    log.info("worker ready", worker=name, concurrency=concurrency)
    worker.start()
    shut_down()  # Celery stopped by itself. The parent process starts a replacement.
    threading.Event().wait()


def _drain_and_exit(name: str) -> None:
    """Runs the shutdown steps without waiting for Celery's consumer, which can be blocked on Redis."""
    lifecycle.stop_fetching()
    time.sleep(0.01)  # A message that was just received may not be in `reserved_requests` yet.
    while state.reserved_requests or any(each.is_holding for each in list(lifecycle.heartbeats.values())):
        time.sleep(0.01)
    lifecycle.close()
    with contextlib.suppress(Exception), app.events.default_dispatcher(hostname=name) as events:
        events.send("worker-offline")  # for Flower
    os._exit(0)
