"""Where the web servers may listen, and how each is started."""

import ipaddress
import socket
from collections.abc import Callable

from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.settings import settings

DASHBOARD_PORT = 8400


def listen(host: str, port: int, *, or_any: bool = False) -> socket.socket:
    """Opens a listening socket. With `or_any`, a free port stands in for one that is taken."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise UsageError(f"--host {host!r} is not an address of this machine: try 127.0.0.1.") from None
    if not ipaddress.ip_address(address[0]).is_loopback and not settings().password:
        raise UsageError(f"Others can reach {host}, so it needs a password: set CRAWLYARD_PASSWORD.")
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        if or_any and port:
            return listen(host, 0)
        cause = (error.strerror or "").partition(" (")[0]
        raise CrawlyardError(f"Cannot listen on {host}:{port} ({cause}): choose another --port or --host.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve_flower(listener: socket.socket, _addresses: dict[str, str]) -> None:
    from .flower import serve

    serve(listener)


def serve_dashboard(listener: socket.socket, addresses: dict[str, str]) -> None:
    """Serves the dashboard until it is stopped.

    `addresses` may name `flower`, to link to, and `demo`, a private site that may be crawled.
    """
    import asyncio

    import uvicorn

    from .app import create_app

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            """Ticks twice a second. Uvicorn's own wakes ten times a second, which is much of an idle stack's CPU."""
            while not await self.on_tick(0):
                await asyncio.sleep(0.5)

    app = create_app(settings().flower_url or addresses.get("flower"), addresses.get("demo"))
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=3)
    Server(config).run([listener])


SERVERS: dict[str, Callable[[socket.socket, dict[str, str]], None]] = {
    "flower": serve_flower,
    "dashboard": serve_dashboard,
}
