"""One Celery worker process, for one queue."""

import contextlib
import os
import resource
import secrets
import signal
import socket
import threading
import time
from importlib import import_module
from typing import Any

from celery.app.trace import setup_worker_optimizations
from celery.worker import state

from crawlyard.models.database import close_connections
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.runtime.tuning import collect_rarely, reuse_freed_memory
from crawlyard.tasks import pipeline
from crawlyard.tasks.app import app, configure_app
from crawlyard.tasks.fetch.stage import FetchStage
from crawlyard.tasks.maintenance.jobs import start_jobs
from crawlyard.tasks.maintenance.lease_reaper import LeaseReaper
from crawlyard.tasks.outages import keep_running, retry_on_outage
from crawlyard.tasks.parse.stage import ParseStage
from crawlyard.tasks.pipeline import Stages
from crawlyard.tasks.queues import own_queue
from crawlyard.tasks.render import RenderStage
from crawlyard.tasks.store import StoreStage

from .heartbeat import Heartbeat

FETCH_TASK_THREADS = 8  # a fetch task only claims and waits; the requests have threads of their own
STOP_SECONDS = 6
Stage = FetchStage | ParseStage | RenderStage | StoreStage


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
    _allow_many_sockets()
    collect_rarely(20_000)
    reuse_freed_memory()
    name = f"{queue}-{secrets.token_hex(3)}@{socket.gethostname()}"
    heartbeat = Heartbeat(name, queue, concurrency)
    stage: Stage
    if queue == "fetch":
        stage = Stages.fetch = FetchStage(heartbeat, concurrency, pipeline.start_chain, pipeline.send_to_parse)
    elif queue == "parse":
        stage = Stages.parse = ParseStage(heartbeat, concurrency, pipeline.send_to_render)
    elif queue == "render":
        stage = Stages.render = RenderStage(heartbeat)
    else:
        stage = Stages.store = StoreStage(heartbeat)

    def on_signal(*_: Any) -> None:
        if state.should_stop is None:
            state.should_stop = 0  # type: ignore[assignment]
            threading.Timer(STOP_SECONDS, os._exit, [0]).start()  # a server that is away must not hold us
            threading.Thread(target=_stop, args=(stage, heartbeat)).start()

    def beat() -> None:
        time.sleep(settings().heartbeat_seconds)
        heartbeat.beat()

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which stops the stages in order
    retry_on_outage(heartbeat.beat)
    keep_running("heartbeat", beat)
    keep_running("reaper", LeaseReaper(heartbeat).step)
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
    if isinstance(stage, FetchStage):
        stage.start()
    if isinstance(stage, StoreStage):
        start_jobs()
    log.info("worker ready", worker=name, concurrency=concurrency)
    consumer.start()
    on_signal()  # Celery gave up by itself; whoever started this process starts another
    threading.Event().wait()


def _stop(stage: Stage, heartbeat: Heartbeat) -> None:
    try:
        if isinstance(stage, FetchStage):
            stage.stop()
        time.sleep(0.01)  # for a message that was just taken to show
        while state.reserved_requests or heartbeat.is_holding:
            time.sleep(0.01)
        if not isinstance(stage, FetchStage):
            stage.stop()
        heartbeat.leave()
        close_connections()
        with app.events.default_dispatcher(hostname=heartbeat.worker_id) as events:
            events.send("worker-offline")
    except Exception as error:
        log.warning("stopped without handing work back; its leases will expire", cause=first_line(error))
    finally:
        os._exit(0)


def _allow_many_sockets() -> None:
    with contextlib.suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
