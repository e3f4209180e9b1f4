"""Runs the dashboard in this process, or in a `crawlyard dashboard` process."""

import contextlib
import functools

from fastapi.testclient import TestClient

from crawlyard.dashboard.app import create_app
from tests.support.processes import CRAWLYARD, LocalProcess, free_port, is_listening


@functools.cache
def _app(password):
    return create_app(password)


def dashboard_client(password):
    return TestClient(_app(password), base_url="http://127.0.0.1")


@contextlib.contextmanager
def serving(cluster, **settings):
    port = free_port()
    env = cluster.env | {f"CRAWLYARD_{name.upper()}": value for name, value in settings.items()}
    log = cluster.home.logs / f"dashboard-{port}.log"
    command = [*CRAWLYARD, "dashboard", "--port", port, *([] if "password" in settings else ["--no-password"])]
    server = LocalProcess("dashboard", command, log, env, lambda _: is_listening(port))
    try:
        server.ready()
        yield f"http://127.0.0.1:{port}"
        assert "Traceback" not in server.logs()
    finally:
        server.teardown()
