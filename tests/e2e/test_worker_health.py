"""Workers that keep crashing are reported, and a worker's liveness probe does not depend on the servers."""

import json
import os
import signal

import psutil
import psycopg
import pytest

from crawlyard.runtime import liveness
from tests.support.processes import CRAWLYARD, LocalProcess, free_port, run, wait_until
from tests.support.site import page


def with_broken_library(env, folder, target, statement):
    """Returns an environment in which a function of Celery or crawlyard runs a statement instead."""
    owner, _, name = target.rpartition(".")
    (folder / "sitecustomize.py").write_text(
        f"import os, pkgutil\ndef broken(*_, **__): {statement}\nsetattr(pkgutil.resolve_name({owner!r}), {name!r}, broken)"
    )
    return env | {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize(
    ("target", "statement", "cause"),
    [
        ("celery.worker.consumer.Consumer.start", "raise TypeError('too old')", "TypeError: too old"),
        ("crawlyard.tasks.store.StoreStage.__init__", "raise TypeError('too old')", "TypeError: too old"),
        (
            "celery.worker.consumer.Consumer.start",
            "os.kill(os.getpid(), 9)",
            "it was killed, perhaps for lack of memory",
        ),
    ],
    ids=["in Celery", "in a stage", "killed"],
)
def test_doctor_reports_why_a_worker_keeps_crashing(embedded, tmp_path, target, statement, cause):
    env = with_broken_library(embedded, tmp_path, target, statement)
    (store,) = (
        each for each in json.loads(run("doctor", "--json", env=env, status=1).stdout) if each["part"] == "store"
    )
    assert not store["ok"]
    assert f"keeps crashing ({cause})" in store["message"]


def test_up_status_and_a_waiting_crawl_report_it_too(embedded, tmp_path, serve):
    env = with_broken_library(embedded, tmp_path, "celery.worker.consumer.Consumer.start", "raise TypeError('too old')")
    report = "keeps crashing (TypeError: too old)"
    assert report in run("up", env=env, status=1).stderr
    crawl = LocalProcess("crawl", [*CRAWLYARD, "crawl", serve({"/": page()}).url], tmp_path / "crawl.log", env)
    try:
        wait_until(lambda: report in crawl.logs(), what=crawl.logs)
        assert report in run("status", env=env).stdout
    finally:
        crawl.teardown()


@pytest.mark.slow
def test_the_probe_passes_without_the_database_and_fails_for_a_frozen_or_dead_worker(cluster, tmp_path):
    database = cluster.new_database("probed")
    env = cluster.env | {"CRAWLYARD_HOME": str(tmp_path), "CRAWLYARD_REDIS_URL": cluster.redis_url[:-1] + "12"}
    no_database = env | {"CRAWLYARD_DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/none"}
    run("doctor", "--this-host", env=no_database, status=1)
    command = [*CRAWLYARD, "worker", "--queues", "store"]
    worker = LocalProcess("worker", command, tmp_path / "worker.log", env | {"CRAWLYARD_DATABASE_URL": database})
    try:
        wait_until(lambda: "worker ready" in worker.logs(), what=worker.logs)
        (file,) = (tmp_path / "run").glob("*.alive")
        with psycopg.connect(cluster.database_url, autocommit=True) as db:
            db.execute("DROP DATABASE probed WITH (FORCE)")
        wait_until(lambda: "waiting for a server" in worker.logs(), what=worker.logs)
        os.utime(file, (0, 0))
        wait_until(lambda: file.stat().st_mtime)
        assert "store" in run("doctor", "--this-host", env=no_database).stdout

        (child,) = psutil.Process(worker.process.pid).children()
        child.send_signal(signal.SIGSTOP)
        wait_until(lambda: child.status() == psutil.STATUS_STOPPED)
        os.utime(file, (0, file.stat().st_mtime - liveness.FROZEN_SECONDS))
        run("doctor", "--this-host", env=no_database, status=1)
    finally:
        worker.teardown()
    file.touch()
    run("doctor", "--this-host", env=no_database, status=1)
