"""pytest-celery's stock nodes need Docker, so its fixtures are given local processes instead."""

import gc
import os

import psycopg
import pytest
from hypothesis import settings as hypothesis_settings
from pytest_celery import CeleryTestBroker, CeleryTestWorker

from crawlyard import api
from crawlyard.frontier import queues
from crawlyard.frontier.queues import KEY_PREFIX
from crawlyard.models.database import close_connections
from crawlyard.services import control
from crawlyard.services.pruning.crawls import delete_crawl
from tests.support.cluster import Cluster
from tests.support.commands import environment, invoke, reload_settings
from tests.support.crawls import Crawl, execute, sql
from tests.support.dashboard import dashboard_client
from tests.support.processes import clean_environment, processes_of, run
from tests.support.site import Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks every test that starts an embedded stack or a render worker as slow."""
    for item in items:
        if {"embedded", "renderer"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Freezes the imported objects. A full garbage collection would pause the test sites, and distort their timings."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """This process uses the cluster's servers too."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    os.environ.clear()
    os.environ.update(cluster.env)
    reload_settings()
    cluster.start_worker(parse_seconds=2)
    yield cluster
    close_connections()
    cluster.close()


@pytest.fixture
def celery_broker(cluster):
    return CeleryTestBroker(cluster.redis)


@pytest.fixture
def celery_backend_cluster():
    return None


@pytest.fixture
def celery_setup_config(celery_setup_config):
    return celery_setup_config | {"broker_transport_options": {"global_keyprefix": KEY_PREFIX, "priority_steps": [0]}}


@pytest.fixture
def celery_worker(cluster, celery_setup_app):
    """One worker serves all tests. Those that a test adds are stopped after it."""
    worker = CeleryTestWorker(cluster.workers[0], celery_setup_app)
    if worker.container.status != "running":
        worker.container.start()
    worker.ready()
    yield worker
    for running in sql("SELECT id FROM crawls WHERE state = 'running'"):
        control.cancel(running["id"])
    execute("DELETE FROM outbox WHERE kind = 'audit'")  # nobody will read them, and they would slow the next test
    for extra in cluster.workers[1:]:
        if extra.status == "running":
            extra.kill("SIGTERM")
    assert "a background step failed" not in worker.logs()


@pytest.fixture
def renderer(cluster, celery_setup):
    worker = cluster.start_worker("render")
    worker.ready()
    return worker


@pytest.fixture
def serve():
    sites = []

    def start(routes, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def start(celery_setup):
    assert celery_setup.ready()
    return Crawl.start


@pytest.fixture
def crawl(start):
    return lambda *seeds, **options: start(*seeds, **options).wait().check_books()


@pytest.fixture
def cli(celery_setup, tmp_path, monkeypatch):
    """Runs commands in this process, in a temporary folder."""
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.fixture
def yard(celery_setup):
    with api.open_crawlyard() as crawlyard:
        yield crawlyard


@pytest.fixture
def client(celery_setup):
    """A client of the dashboard and the REST API, which run in this process. They may crawl private addresses."""
    with environment({"CRAWLYARD_ALLOW_PRIVATE": "1"}), dashboard_client(password=None) as client:
        yield client


@pytest.fixture
def embedded(tmp_path):
    """An environment with a new home and no server URLs, so that commands start the embedded stack."""
    folder = tmp_path / "a home"
    env = clean_environment(home=folder)
    yield env
    run("down", env=env)
    assert not processes_of(folder)


@pytest.fixture(scope="session")
def spare_servers(cluster):
    servers = {
        "CRAWLYARD_DATABASE_URL": cluster.new_database("spare"),
        "CRAWLYARD_REDIS_URL": cluster.redis_url[:-1] + "3",
    }
    invoke("migrate", env=servers)
    with psycopg.connect(servers["CRAWLYARD_DATABASE_URL"]) as db:
        db.execute("ALTER TABLE crawls ALTER id RESTART 1000000")  # this process caches by crawl id
    return servers


@pytest.fixture
def no_workers(spare_servers):
    """Points this process at a database and a Redis that no worker uses, so that a test can act as the worker."""
    with environment(spare_servers):
        yield
        for crawl in sql("SELECT id FROM crawls"):
            delete_crawl(crawl["id"])
        execute("DELETE FROM domains; DELETE FROM workers")
        queues.client().flushdb()
