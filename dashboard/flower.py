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

from .guard import ASK_TO_LOG_IN, CHALLENGE, has_the_password, refusal

KEPT_TASKS = 5000


class AskToLogIn(tornado.web.RequestHandler):
    def prepare(self) -> None:
        self.set_status(401)
        for name, value in CHALLENGE.items():
            self.set_header(name, value)
        self.finish(ASK_TO_LOG_IN)

    def check_xsrf_cookie(self) -> None:
        """Checks nothing, since no request gets further."""


class GuardedFlower(Flower):  # type: ignore[misc]
    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        if refusal(request.method or "", request.headers.get):
            return self.get_handler_delegate(request, tornado.web.ErrorHandler, {"status_code": 403})
        if request.path != "/healthcheck" and not has_the_password(request.headers.get):
            return self.get_handler_delegate(request, AskToLogIn)
        return super().find_handler(request, **kwargs)

    def inspect_new_workers(self) -> None:
        """Inspects new workers. Flower learns which queues exist only from the workers that it has inspected."""
        for name, worker in list(self.events.state.workers.items()):
            if worker.alive and "active_queues" not in self.workers.get(name, {}):
                self.update_workers(name)


def serve(listener: socket.socket) -> None:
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
    flower = GuardedFlower(capp=app, options=options, **tornado_settings)
    listener.setblocking(False)
    HTTPServer(flower).add_socket(listener)
    PeriodicCallback(flower.inspect_new_workers, 2000).start()
    flower.start()
