"""Serves Flower, the Celery monitor, behind the dashboard's password."""

import logging
import os
import socket
from typing import Any

import tornado.web
from flower.app import Flower
from flower.options import options
from flower.urls import settings as tornado_settings
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import PeriodicCallback

from crawlyard.tasks.app import FLOWER_COLUMNS, configure_app

from .guard import Guard, Incoming

KEPT_TASKS = 5000


def _incoming(request: HTTPServerRequest) -> Incoming:
    return Incoming(request.method or "", request.uri or "", request.headers.get)


class GuardHandler(tornado.web.RequestHandler):
    """Responds to a request that `Guard` keeps from reaching Flower, with the sign-in page for example."""

    def initialize(self, guard: Guard) -> None:
        self._guard = guard

    def prepare(self) -> None:
        reply = self._guard.respond(_incoming(self.request), self.request.body)
        self.set_status(reply.status)
        for name, value in reply.headers.items():
            self.set_header(name, value)
        self.finish(reply.body)

    def check_xsrf_cookie(self) -> None:
        """Checks nothing, since the guard itself refuses requests from other sites."""


class GuardedFlower(Flower):  # type: ignore[misc]
    def __init__(self, guard: Guard, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._guard = guard

    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        if request.path != "/healthcheck" and self._guard.intercepts(_incoming(request)):
            return self.get_handler_delegate(request, GuardHandler, {"guard": self._guard})
        return super().find_handler(request, **kwargs)

    def inspect_new_workers(self) -> None:
        """Inspects new workers. Flower learns which queues exist only from the workers that it has inspected."""
        for name, worker in list(self.events.state.workers.items()):
            if worker.alive and "active_queues" not in self.workers.get(name, {}):
                self.update_workers(name)


def serve(listener: socket.socket, password: str | None, _addresses: dict[str, str]) -> None:
    app = configure_app()
    for name in [name for name in os.environ if name.startswith("FLOWER_")]:
        del os.environ[name]  # They are meant for the user's own Flower, not this one.
    logging.getLogger("tornado.access").disabled = True
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)
    options.tasks_columns = FLOWER_COLUMNS
    options.max_tasks = KEPT_TASKS
    options.enable_events = False  # Our workers always send events.
    options.purge_offline_workers = 300
    options.read_only = True  # Revoking a task would not help, because its URLs would be leased again.
    # Use our own password check, because Flower's leaves /metrics open and fails on non-ASCII passwords.
    os.environ["FLOWER_UNAUTHENTICATED_API"] = "true"
    flower = GuardedFlower(Guard(password), capp=app, options=options, **tornado_settings)
    listener.setblocking(False)
    HTTPServer(flower).add_socket(listener)
    PeriodicCallback(flower.inspect_new_workers, 2000).start()
    flower.start()
