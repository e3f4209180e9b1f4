"""Where the web servers may listen, and how each is started."""

import ipaddress
import socket
from collections.abc import Callable

from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.secret_files import web_password
from crawlyard.runtime.settings import settings

DASHBOARD_PORT = 8400
FLOWER_PORT = 5555


def password_unless(no_password: bool) -> str | None:
    """Returns the password to ask for, or None if the user has opted out."""
    if no_password and settings().password:
        raise UsageError("--no-password contradicts CRAWLYARD_PASSWORD. Leave out the flag, or unset the variable.")
    return None if no_password else web_password()


def listen(host: str, port: int, *, no_password: bool = False, or_any: bool = False) -> socket.socket:
    """Opens a listening socket. With `or_any`, a free port stands in for one that is taken."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise UsageError(f"--host {host!r} is not an address of this machine: try 127.0.0.1.") from None
    if no_password and not ipaddress.ip_address(address[0]).is_loopback:
        raise UsageError(f"Other machines can reach {host}, so it needs a password. Leave out --no-password.")
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        if or_any and port:
            return listen(host, 0, no_password=no_password)
        cause = (error.strerror or "").partition(" (")[0]
        raise CrawlyardError(f"Cannot listen on {host}:{port} ({cause}): choose another --port or --host.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # a browser cannot open "every address"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve_flower(listener: socket.socket, password: str | None, _addresses: dict[str, str]) -> None:
    from .flower import serve

    serve(listener, password)


def serve_dashboard(listener: socket.socket, password: str | None, addresses: dict[str, str]) -> None:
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

    app = create_app(password, settings().flower_url or addresses.get("flower"), addresses.get("demo"))
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=3)
    Server(config).run([listener])


SERVERS: dict[str, Callable[[socket.socket, str | None, dict[str, str]], None]] = {
    "flower": serve_flower,
    "dashboard": serve_dashboard,
}
