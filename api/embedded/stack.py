"""Connects a command to the embedded stack, which runs while any command is connected, or from `up` until `down`."""

import contextlib
import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings

from .servers import Postgres, Redis
from .standby import start_supervisor

START_SECONDS = 120


class Stack:
    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._supervisors: list[subprocess.Popen[bytes]] = []
        self._is_leaving = False

    def connect(self) -> bool:
        """Connects to a stack that is already running. Returns False if there is none."""
        connection = socket.socket(socket.AF_UNIX)
        if not home().run.exists() or connection.connect_ex(str(home().control_socket)):
            connection.close()
            return False
        self._socket = connection
        return True

    def request(self, **request: Any) -> dict[str, str]:
        """Sends a request to the stack's supervisor, which is started if necessary. Returns the web servers' URLs."""
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            if self._socket or self.connect():
                if (reply := self._exchange(request | {"database": settings().database_url})) is not None:
                    if "error" in reply:
                        raise CrawlyardError(reply["error"])
                    return dict(reply["addresses"])
            elif not self._supervisors or self._supervisors[-1].poll() is not None:
                if sum(supervisor.returncode != 0 for supervisor in self._supervisors) >= 3:
                    break
                self._supervisors.append(start_supervisor())
            time.sleep(0.01)
        raise CrawlyardError(f"The embedded stack (Postgres, Redis and workers) did not start. See {home().stack_log}.")

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any] | None:
        assert self._socket
        with contextlib.suppress(OSError), self._socket.makefile("rb") as replies:
            self._socket.sendall(json.dumps(request).encode() + b"\n")
            if line := replies.readline():
                return dict(json.loads(line))
        self._socket.close()
        self._socket = None
        return None

    def need_database(self) -> None:
        if settings().embeds_postgres:
            Postgres(home())  # Download it here if needed, so that the user sees the progress.
            self.request()

    def need_workers(self, processes: int | None = None, **more: Any) -> dict[str, str]:
        if not settings().embeds_workers:
            return {}
        if settings().embeds_postgres:
            Postgres(home())
        Redis(home())
        wanted = settings().of_the_stack(serves_pages="web_servers" in more)
        return self.request(workers=True, processes=processes, settings=wanted, **more)

    def when_stopped(self, callback: Callable[[], object]) -> None:
        """Calls `callback` in a thread if the stack stops unexpectedly. After this, only `leave` may be called."""

        def watch(connection: socket.socket) -> None:
            with contextlib.suppress(OSError):
                connection.recv(1, socket.MSG_PEEK)
            if not self._is_leaving:
                callback()

        if self._socket:
            threading.Thread(target=watch, args=(self._socket,), name="stack", daemon=True).start()

    def leave(self, *, down: bool = False) -> None:
        """Disconnects from the stack. If that stops the stack, waits until it has stopped."""
        self._is_leaving = True
        if self._socket and self._exchange({"leave": True, "down": down}) is None:
            for supervisor in self._supervisors:
                supervisor.wait()
        if self._socket:
            self._socket.close()
