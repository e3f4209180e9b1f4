"""Fault injection: kills, freezes and blocks workers and servers at random during crawls.

Each crawl is then compared with an undisturbed one. A bystander is a small crawl of another site, which must finish
while a process is frozen or a lock is held.
"""

import contextlib
import json
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import psycopg
import redis

from tests.support.cluster import Cluster
from tests.support.processes import run as command
from tests.support.processes import wait_until
from tests.support.site import Reply, Site, fan, page, redirect

DOMAINS = 4
WORKERS = 3
FREEZE_SECONDS = 6  # longer than the cluster's lease
LOCK_SECONDS = 3  # longer than a worker waits for a lock
BYSTANDER_SECONDS = 45
_ROWS = """SELECT url, depth, state, reason, status, attempts, title, content_hash, redirect_to,
                  (SELECT count(*) FROM crawlyard.links l WHERE l.source_id = p.id)
           FROM crawlyard.pages p WHERE crawl_id = %s"""
_COUNTERS = """SELECT c.fetched, c.failed, c.skipped, c.queued, c.requests, c.retries,
                   sum(s.fetched), sum(s.failed), sum(s.requests), sum(s.retries)
            FROM crawlyard.crawls c JOIN crawlyard.crawl_stats s ON s.crawl_id = c.id WHERE c.id = %s GROUP BY c.id"""


@dataclass
class Report:
    faults: Counter[str] = field(default_factory=Counter)
    crawls: int = 0
    pages: int = 0
    lost: int = 0
    stored_twice: int = 0
    differing: int = 0
    stats_mismatches: int = 0
    fetched_again: int = 0
    bystanders_started: int = 0
    bystanders_ended: int = 0  # with all their pages, and before the freeze or the lock ended

    @property
    def is_clean(self) -> bool:
        has_damage = self.lost or self.stored_twice or self.differing or self.stats_mismatches
        return not has_damage and self.bystanders_ended == self.bystanders_started


def _site(pages: int) -> Site:
    """Serves a tree with cross links, so that depths need correcting, and with pages that redirect, fail or are missing."""

    def reply(request: Any) -> Any:
        number = int(request.path[1:] or 0)
        if number % 97 == 96:
            return Reply(status=500 if number % 2 else 404)
        if number % 53 == 52:
            return redirect(f"/{(number * 3) % pages}")
        targets = [*range(5 * number + 1, min(5 * number + 6, pages)), (number * 31 + 7) % pages]
        return page(*(f"/{target}" for target in targets), title=f"Page {number}")

    return Site({"*": reply})


def _start_crawl(cluster: Cluster, sites: list[Site], delay: str) -> int:
    flags = ["--delay", delay, "--backoff", "0.1", "--detach", "--json"]
    return int(json.loads(command("crawl", *(site.url for site in sites), *flags, env=cluster.env).stdout)["id"])


@contextlib.contextmanager
def _at_least(seconds: float) -> Iterator[None]:
    """Makes the block take at least this long."""
    end = time.monotonic() + seconds
    yield
    time.sleep(max(end - time.monotonic(), 0))


class FaultInjector:
    def __init__(self, cluster: Cluster, seed: int, report: Report) -> None:
        self._cluster, self._random, self._report = cluster, random.Random(seed), report
        self._crawl_id = 0
        self._redis = redis.Redis.from_url(cluster.redis_url)
        self._faults: list[Callable[[], None]] = [self.kill_worker, self.kill_stage, self.kill_stage, self.stop_worker]
        self._faults += [self.kill_redis, self.flush_redis, self.kill_postgres, self.restart_postgres]
        self._long_faults = [self.freeze_worker, self.freeze_stage, self.lock_crawl, self.fill_redis]
        self._upcoming = self._shuffled(1)  # so that a short run includes every kind

    def _shuffled(self, quick_copies: int) -> list[Callable[[], None]]:
        faults = self._faults * quick_copies + self._long_faults
        return self._random.sample(faults, len(faults))

    def inject(self, crawl_id: int) -> str:
        self._crawl_id = crawl_id
        self._repeat_messages(self._random.uniform(0.3, 1.7))
        self._upcoming = self._upcoming or self._shuffled(3)
        fault = self._upcoming.pop()
        fault()
        return fault.__name__

    def _repeat_messages(self, seconds: float) -> None:
        """Delivers each queued message a second time, for this many seconds."""
        deadline, seen = time.monotonic() + seconds, set()
        while time.monotonic() < deadline:
            for key in ("crawlyard:fetch", "crawlyard:parse", "crawlyard:store"):
                if (message := self._redis.lindex(key, -1)) and message not in seen:
                    seen.add(message)
                    self._redis.rpush(key, message)
            time.sleep(0.01)

    def kill_worker(self) -> None:
        worker = self._random.choice(self._cluster.workers)
        worker.kill()
        worker.start()

    def stop_worker(self) -> None:
        worker = self._random.choice(self._cluster.workers)
        worker.kill("SIGTERM")
        worker.start()

    def kill_stage(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._pick_stage().send_signal(signal.SIGKILL)

    def _pick_stage(self) -> psutil.Process:
        """Picks one fetch, parse, store or parser process."""
        stages = psutil.Process(self._pick_ready_worker()).children(recursive=True)
        return stages[int(self._random.random() * len(stages))]

    def _pick_ready_worker(self) -> int:
        """Returns a worker's process id once all are up, so that others are left to serve a bystander."""
        for worker in self._cluster.workers:  # one that started during an outage may exit at any moment
            worker.revive()
        return int(self._random.choice(self._cluster.workers).process.pid)

    def freeze_worker(self) -> None:
        self._freeze(partial(os.killpg, self._pick_ready_worker()))

    def freeze_stage(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._freeze(self._pick_stage().send_signal)

    def _freeze(self, send: Callable[[int], None]) -> None:
        send(signal.SIGSTOP)
        try:
            with _at_least(FREEZE_SECONDS):
                self._run_bystander()
        finally:
            with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):  # a frozen parser gets killed
                send(signal.SIGCONT)

    def lock_crawl(self) -> None:
        with psycopg.connect(self._cluster.database_url) as db:
            db.execute("SELECT FROM crawlyard.crawls WHERE id = %s FOR UPDATE", [self._crawl_id])
            with _at_least(LOCK_SECONDS):
                self._run_bystander()

    def fill_redis(self) -> None:
        """Lowers maxmemory below what Redis holds, so that it refuses every write."""
        self._redis.config_set("maxmemory", 1)
        try:
            time.sleep(self._random.uniform(1, 3))
        finally:
            self._redis.config_set("maxmemory", 0)

    def _run_bystander(self) -> None:
        """Crawls a small, unrelated site, and records whether that crawl finishes."""
        with contextlib.closing(Site(fan(3))) as site, psycopg.connect(self._cluster.database_url) as db:
            db.autocommit = True
            crawl_id = _start_crawl(self._cluster, [site], "0")
            self._report.bystanders_started += 1
            query = "SELECT fetched FROM crawlyard.crawls WHERE id = %s AND state = 'finished'"
            with contextlib.suppress(TimeoutError):
                (fetched,) = wait_until(lambda: db.execute(query, [crawl_id]).fetchone(), BYSTANDER_SECONDS)
                self._report.bystanders_ended += fetched == len(site.routes)

    def kill_redis(self) -> None:
        self._cluster.redis.kill()
        time.sleep(self._random.uniform(0, 2))
        self._cluster.redis.restart()

    def flush_redis(self) -> None:
        self._redis.flushall()

    def kill_postgres(self) -> None:
        self._cluster.kill_postgres()
        time.sleep(self._random.uniform(0, 2))
        self._cluster.start_postgres()

    def restart_postgres(self) -> None:
        self._cluster.stop_postgres()
        self._cluster.start_postgres()


def run(folder: Path, *, seed: int, faults: int, pages: int) -> Report:
    report = Report()
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(contextlib.closing(Cluster(folder)))
        sites = [stack.enter_context(contextlib.closing(_site(pages // DOMAINS))) for _ in range(DOMAINS)]
        for _ in range(WORKERS):
            cluster.start_worker()
        injector = FaultInjector(cluster, seed, report)

        def query(text: str, crawl_id: int) -> list[tuple[Any, ...]]:
            with psycopg.connect(cluster.database_url) as db:
                return db.execute(text, [crawl_id]).fetchall()

        def is_running(crawl_id: int) -> bool:
            for worker in cluster.workers:  # one that started during an outage has exited with an error
                if worker.status != "running":
                    worker.start()
            return query("SELECT state FROM crawlyard.crawls WHERE id = %s", crawl_id) == [("running",)]

        def finish(crawl_id: int) -> None:
            deadline = time.monotonic() + 180
            while is_running(crawl_id):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"crawl {crawl_id} did not end by itself")
                time.sleep(0.2)

        finish(baseline := _start_crawl(cluster, sites, "0"))
        expected, requests = {row[0]: row for row in query(_ROWS, baseline)}, sum(len(s.requests) for s in sites)
        while report.faults.total() < faults:
            crawl_id = _start_crawl(cluster, sites, "0.01")
            while report.faults.total() < faults and is_running(crawl_id):
                report.faults[injector.inject(crawl_id)] += 1
            finish(crawl_id)
            rows = query(_ROWS, crawl_id)
            found = {row[0]: row for row in rows}
            report.crawls += 1
            report.pages += len(found)
            report.lost += len(expected.keys() - found.keys())
            report.stored_twice += len(rows) - len(found)
            report.differing += sum(row != expected.get(url) for url, row in found.items())
            states, (counters,) = Counter(row[2] for row in rows), query(_COUNTERS, crawl_id)
            by_rows = tuple(states[state] for state in ("fetched", "failed", "skipped", "queued"))
            report.stats_mismatches += counters[:4] != by_rows or counters[6:] != (*by_rows[:2], *counters[4:6])
            report.stats_mismatches += [counters] != query(_COUNTERS, baseline)
        report.fetched_again = sum(len(site.requests) for site in sites) - requests * (report.crawls + 1)
    return report
