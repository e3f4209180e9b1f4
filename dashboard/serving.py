"""Runs the web servers of the dashboard and Flower."""

import asyncio
import socket
from collections.abc import Callable

import uvicorn

from crawlyard.runtime.settings import settings

DASHBOARD_PORT = 8400
FLOWER_PORT = 5555


def serve_flower(listener: socket.socket, password: str | None, _addresses: dict[str, str]) -> None:
    from .flower import serve  # Only the process that serves Flower needs it.

    serve(listener, password)


def serve_dashboard(listener: socket.socket, password: str | None, addresses: dict[str, str]) -> None:
    """Serves the dashboard until it is stopped.

    `addresses` may name `flower`, to link to, and `demo`, a private site that may be crawled.
    """
    from .app import create_app  # Only the process that serves the dashboard needs it.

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


def pages_to_serve(**ports: int) -> dict[str, tuple[str, int]]:
    """Describes web servers for the embedded stack to run. It cannot import this package, so each function is named."""
    return {name: (f"{__name__}:{SERVERS[name].__name__}", port) for name, port in ports.items()}
