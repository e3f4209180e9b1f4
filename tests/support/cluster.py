"""A real Postgres, a real Redis and real workers, as a user's own servers would be."""

import contextlib
import signal

import psutil
import psycopg

from crawlyard.api.embedded.binaries import redis_program
from crawlyard.api.embedded.servers import Postgres
from crawlyard.runtime.home import Home
from crawlyard.runtime.processes import stop_all
from tests.support.processes import CRAWLYARD, LocalProcess, clean_environment, free_port, is_listening, run, wait_until


class Cluster:
    def __init__(self, folder, lease_seconds=5):
        self.home = Home(folder)
        self.home.create()
        self._postgres = Postgres(self.home)
        self._postmaster = self._postgres.start()
        port = free_port()
        self.redis_url = f"redis://127.0.0.1:{port}/0"
        self.redis = LocalProcess(
            "redis",
            [redis_program(), "--port", port, "--bind", "127.0.0.1", "--save", ""],
            self.home.logs / "redis.log",
            is_ready=lambda _: is_listening(port),
            celeryconfig={"url": self.redis_url, "host_url": self.redis_url},
        )
        self.database_url = self.home.database_url
        self.env = clean_environment(
            home=folder,
            database_url=self.database_url,
            redis_url=self.redis_url,
            lease_seconds=lease_seconds,
            secret_key="the key of the tests",
        )
        self.workers = []
        self._postgres.wait_until_ready(self._postmaster)
        self.redis.ready()
        run("migrate", env=self.env)

    def start_worker(self, queues="fetch,parse,store", *flags, environment=None, **settings):
        name = f"worker-{len(self.workers)}"
        worker = LocalProcess(
            name,
            [*CRAWLYARD, "worker", "--queues", queues, *flags],
            self.home.logs / f"{name}.log",
            self.env
            | (environment or {})
            | {f"CRAWLYARD_{key.upper()}": str(value) for key, value in settings.items()},
            is_ready=lambda worker: worker.logs().count("worker ready") > queues.count(","),
        )
        self.workers.append(worker)
        return worker

    def new_database(self, name, options=""):
        with psycopg.connect(self.database_url, autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name} {options}")
        return self.database_url.replace("/postgres?", f"/{name}?")

    def kill_postgres(self):
        postmaster = psutil.Process(self._postmaster.pid)
        family = [postmaster, *postmaster.children()]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        wait_until(lambda: not self._postmaster.is_alive())

    def stop_postgres(self):
        stop_all([self._postmaster], 60)

    def start_postgres(self):
        self._postmaster = self._postgres.start()
        self._postgres.wait_until_ready(self._postmaster)

    def close(self):
        for process in (*self.workers, self.redis):
            process.teardown()
        self.stop_postgres()
