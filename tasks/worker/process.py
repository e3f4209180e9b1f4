"""One process of `crawlyard worker` or of the embedded stack: a Celery worker for one queue."""

import math
import os
import signal
import threading
import time
from importlib import import_module
from typing import Any

from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from crawlyard.frontier.queues import own_queue
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log
from crawlyard.tasks.app import app, configure_app
from crawlyard.tasks.outages import retry_on_outage

from .services import FETCH_TASK_THREADS, Services

STOP_SECONDS = 6


def import_for_all() -> None:
    """Imports what each worker would as it starts. Before the fork, that is done only once."""
    for module in (
        "crawlyard.models.pool",
        "kombu.transport.redis",
        "celery.backends.base",
        "celery.concurrency.thread",
        "celery.worker.consumer",
    ):
        import_module(module)


def run_worker(queue: str, concurrency: int) -> None:
    """Serves one queue until SIGTERM ends the process."""
    configure_app()
    services = Services({queue: concurrency})
    name = services.heartbeats[queue].worker_id

    def on_signal(*_: Any) -> None:
        if state.should_stop is None:
            state.should_stop = 0  # type: ignore[assignment]
            threading.Timer(STOP_SECONDS, os._exit, [0]).start()  # a server that is away must not hold us
            threading.Thread(target=_stop, args=(services, name)).start()

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which stops the stages in order
    retry_on_outage(services.heartbeats[queue].beat, math.inf)
    setup_worker_optimizations(app, name)  # as `celery worker` does; the pool's threads find the tasks through it
    consumer = app.WorkController(
        hostname=name,
        queues=[queue, own_queue(name)] if queue == "fetch" else [queue],
        pool_cls="threads",
        concurrency=FETCH_TASK_THREADS if queue == "fetch" else concurrency,
        heartbeat_interval=10,
        without_mingle=True,
        without_gossip=True,
    )
    services.start()
    log.info("worker ready", worker=name, concurrency=concurrency)
    consumer.start()
    on_signal()  # Celery gave up by itself; whoever started this process starts another
    threading.Event().wait()


def _stop(services: Services, name: str) -> None:
    try:
        services.stop_fetching()
        time.sleep(0.01)  # for a message that was just taken to show
        while state.reserved_requests or services.is_busy:
            time.sleep(0.01)
        services.close()
        with app.events.default_dispatcher(hostname=name) as events:
            events.send("worker-offline")
    except Exception as error:
        log.warning("stopped without handing work back; its leases will expire", cause=first_line(error))
    finally:
        os._exit(0)
