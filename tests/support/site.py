"""Web sites on loopback addresses of their own, so that each is a separate domain."""

import base64
import contextlib
import itertools
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_addresses = (f"127.1.{number // 250}.{number % 250 + 1}" for number in itertools.count())


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    content_type: str | None = "text/html; charset=utf-8"


@dataclass
class Request:
    path: str
    headers: object
    at: float
    in_flight: int
    handler: object
    body: bytes


def page(*links, title="A page", head="", text=""):
    anchors = " ".join(f'<a href="{link}">to {link}</a>' for link in links)
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{text} {anchors}</body></html>"


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def robots(text):
    return Reply(text, content_type="text/plain")


def basic_login(request):
    """The USER:PASSWORD that a request carries, or None."""
    return base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode() or None


def in_turn(*replies):
    """Returns a route that gives these replies in order, and then repeats the last."""
    coming = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda _: next(coming)


def fan(count, reply=None):
    """A home page that links to `count` others."""
    paths = [f"/{number}" for number in range(count)]
    return {"/": page(*paths)} | dict.fromkeys(paths, reply or page())


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # crawlers hang up
            super().handle_error(request, client_address)


class Site:
    """`routes` maps a path to HTML, a Reply, or a function of the request; `*` takes every other path but robots.txt.

    A function may also return bytes, which go on the wire as they are, or None, to hang up.
    """

    def __init__(self, routes, host=None, tls=None, port=0):
        self.routes, self.requests = routes, []
        self.closing = threading.Event()
        self._in_flight, self._lock = 0, threading.Lock()
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                site._serve(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self.host = host or next(_addresses)
        self._server = _Server((self.host, port), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"http{'s' * bool(tls)}://{self.host}:{self._server.server_port}"
        self.url = self.origin + "/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _serve(self, handler):
        path = handler.requestline.split(" ")[1]
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        with self._lock:
            self._in_flight += 1
            request = Request(path, handler.headers, time.monotonic(), self._in_flight, handler, body)
            self.requests.append(request)
        try:
            fallback = self.routes.get("*") if path != "/robots.txt" else None
            reply = self.routes.get(path) or fallback or Reply("gone", 404)
            reply = reply(request) if callable(reply) else reply
        finally:
            with self._lock:
                self._in_flight -= 1
        if reply is None or isinstance(reply, bytes):
            handler.wfile.write(reply or b"")
            handler.close_connection = reply is None or b"Connection: close" in reply
            return
        reply = Reply(reply) if isinstance(reply, str) else reply
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        handler.send_response(reply.status)
        for name, value in {"Content-Type": reply.content_type, "Content-Length": len(body), **reply.headers}.items():
            if value is not None:
                handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    def hang(self, _request):
        self.closing.wait(120)

    def slowly(self, seconds, reply):
        return lambda _: None if self.closing.wait(seconds) else reply

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def gaps(self, path=None):
        times = [request.at for request in self.requests if path in (None, request.path)]
        return [later - earlier for earlier, later in itertools.pairwise(times)]

    def close(self):
        self.closing.set()
        with contextlib.suppress(OSError):
            self._server.shutdown()
            self._server.server_close()
