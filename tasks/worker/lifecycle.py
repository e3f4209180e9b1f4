"""Starts and stops the stages, heartbeats and background jobs of a worker process.

Every worker is set up here through Celery's signals, whether crawlyard or the `celery worker` command created it.
"""

import contextlib
import math
import os
import resource
import secrets
import socket
import threading
import traceback
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

from celery import signals
from celery.concurrency import get_implementation
from celery.concurrency.prefork import TaskPool as PreforkPool
from celery.worker import state

from crawlyard.frontier import workers
from crawlyard.frontier.queues import LEASE_HEADER, own_queue
from crawlyard.models.database import act_as_worker, close_connections
from crawlyard.runtime import liveness
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log
from crawlyard.runtime.tuning import collect_rarely, reuse_freed_memory
from crawlyard.tasks.fetch.stage import FetchStage
from crawlyard.tasks.maintenance.jobs import start_jobs
from crawlyard.tasks.maintenance.lease_reaper import LeaseReaper
from crawlyard.tasks.outages import keep_running, retry_on_outage
from crawlyard.tasks.parse import ParseStage
from crawlyard.tasks.pipeline import Stages, start_chain
from crawlyard.tasks.render import RenderStage
from crawlyard.tasks.store import StoreStage

from .heartbeat import Heartbeat

DEFAULT_CONCURRENCY = 256  # requests in flight
FETCH_TASK_THREADS = 512  # Fetch tasks mostly wait for their requests, and threads are only started on demand.

heartbeats: dict[str, Heartbeat] = {}  # by queue, for the stages that are running in this process
_prefork_queues: list[str] = []  # filled in before Celery's prefork pool forks
_shutdown_lock = threading.Lock()


def connect_signals() -> None:
    """Hooks into every Celery worker in this process. Only call it in a process that belongs to crawlyard."""
    signals.worker_init.connect(_on_worker_init)
    signals.worker_process_init.connect(_on_child_init)
    signals.worker_shutting_down.connect(_on_shutting_down)
    signals.worker_shutdown.connect(close)
    signals.worker_process_shutdown.connect(close)


def worker_id(queue: str) -> str:
    """Returns the id under which this process serves a queue."""
    return f"{queue}-{_process_name(os.getpid())}"


@cache
def _process_name(_pid: int) -> str:
    """Returns a name that is unique in the cluster. The pid is the cache key, so a forked child gets its own name."""
    return f"{secrets.token_hex(3)}@{socket.gethostname()}"


def _on_worker_init(sender: Any, **_: Any) -> None:
    """Starts the stages in this process or, with the prefork pool, leaves that to each child."""
    queues = sender.app.amqp.queues
    concurrency = dict.fromkeys(queues.consume_from, sender.concurrency)
    if "fetch" in concurrency:
        concurrency["fetch"] = sender.options.get("concurrency") or DEFAULT_CONCURRENCY
        # A domain is owned by one process, whose fetch tasks must run concurrently. That requires threads.
        sender.pool_cls, sender.concurrency = "threads", FETCH_TASK_THREADS
        queues.select_add(queues[own_queue(worker_id("fetch"))])
    if issubclass(get_implementation(sender.pool_cls), PreforkPool):
        _prefork_queues.extend(concurrency)
    else:
        _start(concurrency)


def _on_child_init(**_: Any) -> None:
    if _prefork_queues:
        _start(dict.fromkeys(_prefork_queues, 1))


def _start(concurrency: dict[str, int]) -> None:
    """Creates a stage for each queue, registers the worker in the database, and starts the background threads."""
    _announce(concurrency)
    _raise_open_file_limit()
    collect_rarely(20_000)
    reuse_freed_memory()
    act_as_worker(workers.session_name(_process_name(os.getpid())))
    try:
        heartbeats.update({queue: _create_stage(queue, threads) for queue, threads in concurrency.items()})
        for heartbeat in heartbeats.values():
            retry_on_outage(heartbeat.beat, math.inf)
            keep_running("heartbeat", heartbeat.step)
    except Exception as error:  # Celery would log it and then consume tasks that this process cannot run.
        traceback.print_exc()
        raise SystemExit(1) from error
    keep_running("reaper", LeaseReaper(next(iter(heartbeats.values()))).step)
    if "fetch" in heartbeats:
        Stages.fetch.start()
    if "store" in heartbeats:
        start_jobs()


def _announce(queues: Iterable[str]) -> None:
    try:
        for queue in queues:
            liveness.announce(queue)
    except OSError as error:
        log.warning("`doctor --this-host` cannot see this worker until CRAWLYARD_HOME is writable", cause=str(error))


def _create_stage(queue: str, threads: int) -> Heartbeat:
    """Creates the stage that a queue's tasks call, and returns its heartbeat."""
    heartbeat = Heartbeat(worker_id(queue), queue, threads)
    heartbeat.waiting_leases = partial(_leases_waiting_for_a_thread, queue, heartbeat)  # FetchStage replaces this
    if queue == "fetch":
        Stages.fetch = FetchStage(heartbeat, threads, start_chain)
    elif queue == "parse":
        Stages.parse = ParseStage(heartbeat, threads)
    elif queue == "render":
        Stages.render = RenderStage(heartbeat)
    else:
        Stages.store = StoreStage(heartbeat)
    return heartbeat


def _on_shutting_down(**_: Any) -> None:
    threading.Thread(target=stop_fetching).start()  # This runs in a signal handler, which must not block.


def stop_fetching() -> None:
    """Makes the running fetch tasks return promptly. This is the first step of a shutdown."""
    with _shutdown_step():
        if "fetch" in heartbeats and not Stages.fetch.is_stopping:
            Stages.fetch.stop()


def close(**_: Any) -> None:
    """Stops all stages and unregisters the worker. Call it once no task is running. Further calls do nothing."""
    stop_fetching()
    with _shutdown_step():
        if "parse" in heartbeats:
            Stages.parse.stop()
        if "render" in heartbeats:
            Stages.render.stop()
        while heartbeats:
            heartbeats.popitem()[1].unregister()
        close_connections()


@contextlib.contextmanager
def _shutdown_step() -> Iterator[None]:
    """Runs a shutdown step under a lock, because several threads may shut down at once. An error is only logged."""
    try:
        with _shutdown_lock:
            yield
    except Exception as error:
        log.warning("the worker could not release its leases, so they will expire", cause=first_line(error))


def _leases_waiting_for_a_thread(queue: str, heartbeat: Heartbeat) -> set[int]:
    """Returns the leases of the tasks that this process has received but not started, such as retries that are due.

    The lease reaper cannot see them in Redis any more. If every running task is stuck, they are left to expire.
    """
    if heartbeat.is_stuck:
        return set()
    waiting = [request for request in list(state.requests.values()) if request not in state.active_requests]
    all_headers = (request.request_dict for request in waiting if request.name == f"crawlyard.{queue}")
    return {int(headers[LEASE_HEADER]) for headers in all_headers if headers.get(LEASE_HEADER)}


def _raise_open_file_limit() -> None:
    with contextlib.suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
