"""The standard `celery` command runs the workers, configured by the same environment variables."""

import contextlib
import site as site_module
import sys

import pytest
import requests

from crawlyard.services import control
from tests.support.crawls import Crawl, sql
from tests.support.parsers import write_parser
from tests.support.processes import LocalProcess, free_port, is_listening, run, wait_until
from tests.support.site import fan

pytestmark = pytest.mark.slow

CELERY = [sys.executable, "-m", "celery", "-A", "crawlyard.tasks"]


@pytest.fixture
def env(cluster, spare_servers, no_workers):
    return cluster.env | spare_servers | {"CRAWLYARD_PASSWORD": "a,b:c"}


@pytest.fixture
def celery(env, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(name, *arguments):
            process = LocalProcess(name, [*CELERY, *arguments], tmp_path / name, env)
            stack.callback(process.teardown)
            return process

        yield start


def served_queues():
    return sorted(row["queue"] for row in sql("SELECT queue FROM workers"))


def test_each_queue_is_served_with_the_default_pool_and_the_tools_work(celery, env, serve):
    port = free_port()
    celery("flower", "flower", "--address=127.0.0.1", f"--port={port}")
    workers = [
        celery(queue, "worker", "-Q", queue, "-c", "2", "-n", f"{queue}@here") for queue in ("fetch", "parse", "store")
    ]
    assert Crawl.start(serve(fan(60))).wait().check_books().status.counts["fetched"] == 61
    wait_until(lambda: served_queues() == ["fetch", "parse", "parse", "store", "store"])
    assert "3 nodes online" in run("inspect", "ping", "--timeout", "3", command=CELERY, env=env).stdout
    listing = f"http://127.0.0.1:{port}/workers?json=1"
    wait_until(lambda: is_listening(port) and "store@here" in requests.get(listing, auth=("crawlyard", "a,b:c")).text)
    assert requests.get(listing).status_code == 401
    for worker in workers:
        worker.process.terminate()
    assert [worker.process.wait(60) for worker in workers] == [0, 0, 0]
    assert served_queues() == []
    assert not [worker.name for worker in workers if "Traceback" in worker.logs()]


def test_one_worker_with_no_flags_serves_every_stage_and_releases_its_leases_when_stopped(celery, serve):
    worker, site = celery("all", "worker"), serve({})
    site.routes |= fan(10, site.hang)
    running = Crawl.start(site)
    wait_until(lambda: len(site.requests) == 6)
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    assert not sql("SELECT 1 FROM leases")
    assert running.check_books().status.counts == {"queued": 10, "fetched": 1, "failed": 0, "skipped": 0}


def test_a_parser_runs_once_its_package_is_installed_on_the_worker(celery, env, serve, tmp_path, monkeypatch):
    """The worker's PYTHONPATH stands for its site-packages, and this process's for the user's own."""
    for folder in ("mine", "workers"):
        (tmp_path / folder).mkdir()
    source = "from crawlyard.api import Response\ndef product(response: Response):\n    yield {'url': response.url}"
    write_parser(tmp_path / "mine", source, "shop_scrapers/shop.py")
    monkeypatch.syspath_prepend(tmp_path / "mine")
    monkeypatch.setattr(site_module, "getsitepackages", lambda: [str(tmp_path / "mine")])
    env["PYTHONPATH"] = str(tmp_path / "workers")
    celery("all", "worker")
    running = Crawl.start(serve(fan(5)), parser="shop_scrapers.shop:product").wait()
    assert (running.status.state, running.status.options["parser"]) == ("paused", "shop_scrapers.shop:product")
    assert "No module named 'shop_scrapers'" in running.status.login_problem
    write_parser(tmp_path / "workers", source, "shop_scrapers/shop.py")
    control.resume(running.id)
    assert running.wait().check_books().status.health == "ok"
    assert len(sql("SELECT 1 FROM items WHERE crawl_id = %s", running.id)) == 6


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["-Q", "prase"], {}, "There is no queue 'prase'"),
        ([], {"CRAWLYARD_LEASE_SECONDS": "soon"}, "CRAWLYARD_LEASE_SECONDS is not valid"),
    ],
)
def test_a_configuration_error_stops_the_worker_with_a_one_line_message(env, arguments, settings, message):
    assert message in run("worker", *arguments, command=CELERY, env=env | settings, status=1).stderr.splitlines()[-1]
