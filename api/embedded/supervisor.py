"""The process that runs the embedded stack. Commands hold it through a socket; when the last one goes, it stops."""

import contextlib
import fcntl
import json
import os
import pkgutil
import selectors
import signal
import socket
import sys
import time
from functools import partial
from typing import Any

from crawlyard.frontier import upkeep
from crawlyard.models import database
from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.home import home
from crawlyard.runtime.listeners import address_of, listen, password_unless
from crawlyard.runtime.logs import configure_logs
from crawlyard.runtime.processes import Child, fork, stop_all
from crawlyard.runtime.settings import settings
from crawlyard.runtime.tuning import collect_rarely
from crawlyard.services import secrets
from crawlyard.services.migration import migrate
from crawlyard.tasks.worker.pool import WorkerPool

from .servers import Postgres, Redis

FIRST_CLIENT_SECONDS = 10


class Parts:
    """Runs the parts of the embedded stack. Each one starts when it is first needed."""

    def __init__(self) -> None:
        self._servers: dict[str, Child] = {}
        self._pages: dict[str, Child] = {}
        self._pool: WorkerPool | None = None
        self._has_tables = False
        self.addresses: dict[str, str] = {}
        self._passwords: set[str | None] = set()  # the one password of its pages, once any has been served

    def start_database(self) -> None:
        if not settings().embeds_postgres or self._has_tables:
            return
        postgres = Postgres(home())
        child = self._servers.get("postgres") or self._servers.setdefault("postgres", postgres.start())
        postgres.wait_until_ready(child)
        migrate()
        secrets.encrypt_clear_secrets()
        upkeep.forget_all_workers()
        database.close_connections()
        self._has_tables = True

    def start_workers(self, processes: int | None) -> None:
        if self._pool is None:
            redis = Redis(home())
            child = self._servers.get("redis") or self._servers.setdefault("redis", redis.start())
            self.start_database()
            configure_logs(to_stderr=False)
            redis.wait_until_ready(child)
            self._pool = WorkerPool()
        self._pool.grow(processes)

    def start_pages(self, pages: dict[str, tuple[str, int]], no_password: bool) -> None:
        """Starts the dashboard and Flower. It refuses to mix pages that have a password with pages that have none.

        `pages` gives each one's serving function, by name, and its port. The sockets are bound here,
        so that an address outlives the process that serves it.
        """
        password = password_unless(no_password)
        if self._passwords - {password}:
            started = (
                "without a password"
                if None in self._passwords
                else f"with {'a' if no_password else 'another'} password"
            )
            raise CrawlyardError(f"The stack in this home was started {started}: run `crawlyard down` first.")
        self._passwords.add(password)
        listeners = {
            name: listen("127.0.0.1", port, or_any=True) for name, (_, port) in pages.items() if name not in self._pages
        }
        self.addresses |= {name: address_of(listener) for name, listener in listeners.items()}
        for name, listener in listeners.items():
            serve = partial(pkgutil.resolve_name(pages[name][0]), listener, password, self.addresses)
            self._pages[name] = Child(name, partial(fork, serve, keep=listener.fileno()), signal.SIGKILL)

    def revive(self) -> None:
        for child in (*self._servers.values(), *self._pages.values()):
            child.revive()
        if self._pool:
            self._pool.revive()
            self._pool.add_renderer_if_needed()

    def stop(self) -> None:
        stop_all(self._pages.values(), 5)
        if self._pool:
            self._pool.stop()
        stop_all(self._servers.values(), 120)


class Supervisor:
    def __init__(self) -> None:
        self._parts = Parts()
        self._selector = selectors.DefaultSelector()
        self._clients: set[socket.socket] = set()
        self._leavers: list[socket.socket] = []  # they see the hang-up only once everything has stopped
        self._is_pinned = self._must_stop = False
        self._stays_until = time.monotonic() + FIRST_CLIENT_SECONDS

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_must_stop", True))
        home().control_socket.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(home().control_socket))
        listener.listen(128)
        self._selector.register(listener, selectors.EVENT_READ)
        try:
            while not self._must_stop and self._is_wanted():
                for key, _ in self._selector.select(1):
                    if key.fileobj is listener:
                        self._clients.add(client := listener.accept()[0])
                        self._selector.register(client, selectors.EVENT_READ)
                    else:
                        self._serve(key.fileobj)  # type: ignore[arg-type]
                self._parts.revive()
        finally:
            home().control_socket.unlink(missing_ok=True)
            listener.close()
            for client in self._clients:  # a dashboard in the foreground must be gone before the next stack starts
                client.close()
            self._parts.stop()

    def _is_wanted(self) -> bool:
        return self._is_pinned or bool(self._clients) or time.monotonic() < self._stays_until

    def _serve(self, client: socket.socket) -> None:
        self._stays_until = 0
        try:
            request = json.loads(client.recv(65536))
        except (OSError, ValueError):
            request = {"leave": True}
        if request.get("leave"):
            self._clients.remove(client)
            self._selector.unregister(client)
            self._must_stop |= bool(request.get("down"))
            if self._must_stop or not self._is_wanted():
                self._must_stop = True
                self._leavers.append(client)
                return
        with contextlib.suppress(OSError):
            client.sendall(json.dumps(self._reply(request)).encode() + b"\n")
        if client not in self._clients:
            client.close()

    def _reply(self, request: dict[str, Any]) -> dict[str, Any]:
        if request.get("leave"):
            return {}
        if request["database"] != settings().database_url:
            return {"error": "The stack in this home is running with another database: run `crawlyard down` first."}
        if other := [name for name, given in request.get("settings", {}).items() if given != getattr(settings(), name)]:
            names = " and ".join(f"CRAWLYARD_{name.upper()}" for name in other)
            return {"error": f"The stack in this home was started with another {names}: run `crawlyard down` first."}
        try:
            if request.get("workers"):
                self._parts.start_workers(request.get("processes"))
            self._parts.start_database()
            if "pages" in request:
                self._parts.start_pages(request["pages"], request.get("no_password", False))
        except CrawlyardError as error:
            return {"error": str(error)}
        except OSError as error:
            return {"error": f"The embedded stack cannot start ({first_line(error)}): mend that, and try again."}
        self._is_pinned |= bool(request.get("pin"))
        return {"addresses": self._parts.addresses}


def main() -> None:
    collect_rarely()
    if not sys.stdin.readline():  # The command ended without needing the stack.
        return
    os.umask(0o077)
    with home().stack_log.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    with (home().run / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return  # another one is starting, running or stopping
        supervisor = Supervisor()
        supervisor.run()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
