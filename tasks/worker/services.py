"""What a worker process runs beside Celery: a stage and a heartbeat for each of its queues, and the background jobs."""

import contextlib
import resource
import secrets
import socket
from collections.abc import Mapping
from functools import partial

from celery.worker import state

from crawlyard.frontier import workers
from crawlyard.frontier.queues import LEASE_HEADER
from crawlyard.models.database import act_as_worker, close_connections
from crawlyard.runtime.tuning import collect_rarely, reuse_freed_memory
from crawlyard.tasks.fetch.stage import FetchStage
from crawlyard.tasks.maintenance.jobs import start_jobs
from crawlyard.tasks.maintenance.lease_reaper import LeaseReaper
from crawlyard.tasks.outages import keep_running
from crawlyard.tasks.parse import ParseStage
from crawlyard.tasks.pipeline import Stages, start_chain
from crawlyard.tasks.render import RenderStage
from crawlyard.tasks.store import StoreStage

from .heartbeat import Heartbeat

DEFAULT_CONCURRENCY = 256  # fetches in flight
FETCH_TASK_THREADS = 512  # a fetch task spends its time waiting for its requests, and a thread starts only when needed


class Services:
    """Sets up the stages for some queues, each given with its concurrency."""

    def __init__(self, concurrency: Mapping[str, int]) -> None:
        _allow_many_sockets()
        collect_rarely(20_000)
        reuse_freed_memory()
        process = f"{secrets.token_hex(3)}@{socket.gethostname()}"
        act_as_worker(workers.session_name(process))
        self.heartbeats = {queue: Heartbeat(f"{queue}-{process}", queue, count) for queue, count in concurrency.items()}
        if heartbeat := self.heartbeats.get("fetch"):
            Stages.fetch = FetchStage(heartbeat, concurrency["fetch"], start_chain)
        if heartbeat := self.heartbeats.get("parse"):
            Stages.parse = ParseStage(heartbeat, concurrency["parse"])
        if heartbeat := self.heartbeats.get("render"):
            Stages.render = RenderStage(heartbeat)
        if heartbeat := self.heartbeats.get("store"):
            Stages.store = StoreStage(heartbeat)
        for queue in self.heartbeats.keys() - {"fetch"}:
            self.heartbeats[queue].more_leases = partial(_leases_waiting_for_a_thread, queue, self.heartbeats[queue])

    def start(self) -> None:
        """Starts the background threads."""
        for heartbeat in self.heartbeats.values():
            keep_running("heartbeat", heartbeat.step)
        keep_running("reaper", LeaseReaper(next(iter(self.heartbeats.values()))).step)
        if "fetch" in self.heartbeats:
            Stages.fetch.start()
        if "store" in self.heartbeats:
            start_jobs()

    def stop_fetching(self) -> None:
        """Makes the fetch tasks end now. It is the first step in stopping."""
        if "fetch" in self.heartbeats:
            Stages.fetch.stop()

    @property
    def is_busy(self) -> bool:
        return any(heartbeat.is_holding for heartbeat in self.heartbeats.values())

    def close(self) -> None:
        """Ends the parsers and the browser, and leaves the cluster. Call it once no task runs."""
        if "parse" in self.heartbeats:
            Stages.parse.stop()
        if "render" in self.heartbeats:
            Stages.render.stop()
        for heartbeat in self.heartbeats.values():
            heartbeat.leave()
        close_connections()


def _leases_waiting_for_a_thread(queue: str, heartbeat: Heartbeat) -> set[int]:
    """Finds the leases of the messages that this process has taken but not started, as retries do when they fall due.

    The reaper no longer sees them in Redis. If every task here hangs, they are left to expire.
    """
    if heartbeat.is_stuck:
        return set()
    waiting = [each for each in list(state.requests.values()) if each not in state.active_requests]
    headers = (each.request_dict for each in waiting if each.name == f"crawlyard.{queue}")
    return {int(each[LEASE_HEADER]) for each in headers if each.get(LEASE_HEADER)}


def _allow_many_sockets() -> None:
    with contextlib.suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
