"""Flower, set up for crawlyard's app."""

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

from crawlyard.tasks.app import configure_app

from .guard import Guard, Incoming

KEPT_TASKS = 5000


def _incoming(request: HTTPServerRequest) -> Incoming:
    return Incoming(request.method or "", request.uri or "", request.headers.get)


class GuardHandler(tornado.web.RequestHandler):
    """Sends the guard's answer to a request that it has intercepted."""

    def initialize(self, guard: Guard) -> None:
        self._guard = guard

    def prepare(self) -> None:
        answer = self._guard.answer(_incoming(self.request), self.request.body)
        self.set_status(answer.status)
        for name, value in answer.headers.items():
            self.set_header(name, value)
        self.finish(answer.body)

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


def serve(listener: socket.socket, password: str | None) -> None:
    app = configure_app()
    for name in [name for name in os.environ if name.startswith("FLOWER_")]:
        del os.environ[name]  # they belong to a Flower of the user's own
    logging.getLogger("tornado.access").disabled = True
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)
    options.tasks_columns = "name,state,args,result,exception,received,runtime"
    options.max_tasks = KEPT_TASKS
    options.enable_events = False  # our workers always send them
    options.purge_offline_workers = 300
    options.read_only = True  # crawls are controlled through Postgres; a revoked task would only be leased again
    # We ask for the password ourselves: Flower's own check leaves /metrics open, and fails on any but ASCII.
    os.environ["FLOWER_UNAUTHENTICATED_API"] = "true"
    flower = GuardedFlower(Guard(password), capp=app, options=options, **tornado_settings)
    listener.setblocking(False)
    HTTPServer(flower).add_socket(listener)
    PeriodicCallback(flower.inspect_new_workers, 2000).start()
    flower.start()
