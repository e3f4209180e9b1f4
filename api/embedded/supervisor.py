"""The process that runs the embedded stack. Commands connect to its socket, and it stops when the last one leaves."""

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
from importlib import import_module
from typing import TYPE_CHECKING, Any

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

from .servers import Postgres, Redis

if TYPE_CHECKING:
    from crawlyard.tasks.worker.pool import WorkerPool

FIRST_CLIENT_SECONDS = 10


class Parts:
    """Runs the servers and workers of the embedded stack. Each one starts when it is first needed."""

    def __init__(self) -> None:
        self._servers: dict[str, Child] = {}
        self._web_servers: dict[str, Child] = {}
        self._pool: WorkerPool | None = None
        self._has_tables = False
        self.addresses: dict[str, str] = {}
        self._passwords: set[str | None] = set()  # holds the web servers' password, once one has been requested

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
            from crawlyard.tasks.worker.pool import WorkerPool  # Commands that need only Postgres save 0.3 s.

            redis = Redis(home())
            child = self._servers.get("redis") or self._servers.setdefault("redis", redis.start())
            self.start_database()
            configure_logs(to_stderr=False)
            redis.wait_until_ready(child)
            self._pool = WorkerPool()
        self._pool.grow(processes)

    def start_web_servers(self, servers: dict[str, tuple[str, int]], no_password: bool) -> None:
        """Starts the dashboard and Flower, which must have the same password.

        `servers` maps each name to the import path of its function, and its port. The sockets are bound here,
        so that a restarted server keeps its address.
        """
        password = password_unless(no_password)
        if self._passwords - {password}:
            other = "with a password" if no_password else "with a different password"
            raise _conflict("without a password" if None in self._passwords else other)
        self._passwords.add(password)
        ports = {name: port for name, (_, port) in servers.items() if name not in self._web_servers}
        listeners = {name: listen("127.0.0.1", port, or_any=True) for name, port in ports.items()}
        self.addresses |= {name: address_of(listener) for name, listener in listeners.items()}

        def serve(name: str) -> None:  # It runs after the fork, so the supervisor imports no web framework.
            pkgutil.resolve_name(servers[name][0])(listeners[name], password, self.addresses)

        for name, listener in listeners.items():
            self._web_servers[name] = Child(
                name, partial(fork, partial(serve, name), listener.fileno()), signal.SIGKILL
            )

    def revive(self) -> None:
        for child in (*self._servers.values(), *self._web_servers.values()):
            child.revive()
        if self._pool:
            self._pool.revive()
            self._pool.add_renderer_if_needed()

    def stop(self) -> None:
        stop_all(self._web_servers.values(), 5)
        if self._pool:
            self._pool.stop()
        stop_all(self._servers.values(), 120)


class Supervisor:
    def __init__(self) -> None:
        self._parts = Parts()
        self._selector = selectors.DefaultSelector()
        self._clients: set[socket.socket] = set()
        self._leavers: list[socket.socket] = []  # These stay open until exit, so their commands wait for the shutdown.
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
            for client in self._clients:  # A foreground dashboard must exit before the next stack starts.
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
        try:
            if request["database"] != settings().database_url:
                raise _conflict("with a different database")
            if other := [
                name for name, given in request.get("settings", {}).items() if given != getattr(settings(), name)
            ]:
                raise _conflict("with a different " + " and ".join(f"CRAWLYARD_{name.upper()}" for name in other))
            if request.get("workers"):
                self._parts.start_workers(request.get("processes"))
            self._parts.start_database()
            if "web_servers" in request:
                self._parts.start_web_servers(request["web_servers"], request.get("no_password", False))
        except CrawlyardError as error:
            return {"error": str(error)}
        except OSError as error:
            return {"error": f"The embedded stack cannot start ({first_line(error)}). Fix this, and try again."}
        self._is_pinned |= bool(request.get("pin"))
        return {"addresses": self._parts.addresses}


def _conflict(difference: str) -> CrawlyardError:
    return CrawlyardError(f"The embedded stack is already running {difference}. Run `crawlyard down` first.")


def main() -> None:
    collect_rarely()
    if "--standby" in sys.argv:  # The command will need workers, and is still busy with its own imports.
        import_module("crawlyard.tasks.worker.pool")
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
            return  # Another supervisor is starting, running or stopping.
        supervisor = Supervisor()  # The reference keeps its sockets open until the process exits.
        supervisor.run()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
