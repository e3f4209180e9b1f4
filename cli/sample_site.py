"""Serves the sample site, which `demo` crawls and the manual uses."""

import html
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from crawlyard.runtime.errors import CrawlyardError

from .sample_pages import Reply, redirect, shop

PORT = 8800
VARIANTS = ("original", "changed", "maintenance")
_LOGIN = {"user": ["reader"], "password": ["tulip"]}
_SESSION = "session=5b1f0c7e"


class _Site:
    """Decides the reply to each request."""

    def __init__(self, pages: dict[str, Reply], otherwise: Reply) -> None:
        self.pages, self.otherwise = pages, otherwise
        self.failing_once: set[str] = set()

    def get(self, path: str, cookies: str) -> Reply:
        if path in self.failing_once:
            self.failing_once.discard(path)
            return Reply(status=500)
        if path.startswith("/members/") and _SESSION not in cookies:
            return redirect("/login", 302)
        return self.pages.get(path, self.otherwise)

    def post(self, path: str, body: str) -> Reply:
        if path == "/login" and parse_qs(body) == _LOGIN:
            return Reply(status=303, headers={"Location": "/members/", "Set-Cookie": f"{_SESSION}; HttpOnly"})
        if path == "/webhook":  # The page then shows the summary that was posted.
            try:
                self.pages[path] = Reply(html.escape(json.loads(body)["text"], quote=False))
            except (ValueError, KeyError, TypeError):
                return Reply(status=400)
        return self.pages.get(path, self.otherwise)


def _handler_for(site: _Site) -> Callable[..., BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send(site.get(self.path, self.headers.get("Cookie", "")))

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self._send(site.post(self.path, body.decode(errors="replace")))

        def _send(self, reply: Reply) -> None:
            self.send_response_only(reply.status)
            for name, value in {"Content-Type": reply.content_type, **reply.headers}.items():
                self.send_header(name, value)
            with suppress(ConnectionError):  # A link check hangs up without reading the body.
                self.end_headers()
                self.wfile.write(reply.body.encode())

        def log_message(self, *_: object) -> None:
            """Suppresses the log, which would mix with the crawl's progress."""

    return Handler


@contextmanager
def _running(server: ThreadingHTTPServer) -> Iterator[None]:
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()


def _serve_growers(stack: ExitStack, port: int) -> str | None:
    """Serves the shop's one external link on a second loopback address, so that a full audit stays on this machine."""
    site = _Site({"/": Reply("<title>Our growers</title>")}, Reply(status=404))
    try:
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.2", port), _handler_for(site)))
    except OSError:
        return None  # macOS has only 127.0.0.1.
    stack.enter_context(_running(server))
    return f"http://127.0.0.2:{port}/"


@contextmanager
def serving(port: int = 0, variant: str = "original", *, fails_once: bool = False) -> Iterator[str]:
    """Serves the sample site, and yields its URL. With `fails_once`, one page returns 500 at first, to show a retry."""
    site = _Site({}, Reply(status=404))
    with ExitStack() as stack:
        try:
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", port), _handler_for(site)))
        except OSError as error:
            raise CrawlyardError(
                f"Cannot serve the sample site on port {port} ({os.strerror(error.errno or 0)}). "
                "If it is already running in another terminal, stop it with Ctrl-C. Otherwise, choose another --port."
            ) from None
        origin = f"http://127.0.0.1:{server.server_port}"
        if variant == "maintenance":
            site.otherwise = Reply("<title>Back soon</title><h1>The shop is closed for maintenance</h1>")
        else:
            site.pages = shop(origin, _serve_growers(stack, server.server_port), is_changed=variant == "changed")
        site.failing_once = {"/stock"} if fails_once else set()
        stack.enter_context(_running(server))
        yield f"{origin}/"
