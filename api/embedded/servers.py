"""Runs the embedded Postgres and Redis. Both listen only on Unix sockets that other users cannot reach."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.home import Home
from crawlyard.runtime.processes import Child, die_with_parent

from .binaries import postgres_folder, redis_program

START_SECONDS = 300  # recovery after a crash replays up to max_wal_size
MAX_LOG_BYTES = 10_000_000
# Postgres takes its knowledge of non-ASCII letters from this locale. Only recent versions of macOS have C.UTF-8.
CTYPE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "fsync": "on",
    "shared_buffers": "256MB",
    "max_connections": "200",
    "max_wal_size": "2GB",
    "wal_init_zero": "off",
    "checkpoint_timeout": "15min",
    "autovacuum_naptime": "20s",
    "work_mem": "16MB",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",  # a statement may carry credentials
}


class Postgres:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._data = home.postgres / "data"
        self._log = home.logs / "postgres.log"
        version = self._data / "PG_VERSION"
        self._programs = postgres_folder(int(version.read_text()) if version.exists() else None)
        self._account = _unprivileged_account() if os.geteuid() == 0 else None

    def start(self) -> Child:
        self._stop_orphan()
        if self._account:
            os.chown(self._home.postgres, self._account.pw_uid, self._account.pw_gid)
        if not self._data.exists():
            self._create()
        return Child("postgres", self._serve, signal.SIGINT)

    def wait_until_ready(self, child: Child) -> None:
        def is_ready() -> bool:
            lines = self._pid_file()
            return len(lines) > 7 and lines[0] == str(child.pid) and lines[7].strip() == "ready"

        _wait(child, is_ready, self._log)

    def _create(self) -> None:
        # Create it under a temporary name, so that a killed process cannot leave an incomplete database.
        draft = self._home.postgres / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        options = ["-U", "crawlyard", "-E", "UTF8", "--locale", "C", "--lc-ctype", CTYPE, "-A", "trust"]
        pid = self._spawn("initdb", lambda folder: ["-D", f"{folder}/draft", *options])
        if os.waitpid(pid, 0)[1]:
            raise _failure("initdb", self._log)
        draft.rename(self._data)

    def _serve(self) -> int:
        options = [f"--{name}={value}" for name, value in POSTGRES_SETTINGS.items()]
        return self._spawn("postgres", lambda folder: ["-D", f"{folder}/data", "-k", folder, *options])

    def _spawn(self, program: str, arguments: Callable[[str], list[str]]) -> int:
        descriptor = os.open(self._home.postgres, os.O_RDONLY)
        try:
            # Postgres refuses to run as root, and the account that it uses instead cannot enter root's folders.
            # An inherited descriptor gives it access to this one folder, but not to the parent folders.
            folder = f"/proc/self/fd/{descriptor}" if self._account else str(self._home.short_path / "postgres")
            command = [str(self._programs / program), *arguments(folder)]
            return _spawn(command, self._log, signal.SIGQUIT, self._account, descriptor)
        finally:
            os.close(descriptor)

    def _pid_file(self) -> list[str]:
        try:
            return (self._data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return []

    def _stop_orphan(self) -> None:
        """Stops a server whose supervisor has died. The caller holds the lock, so any running server is an orphan."""
        address = self._home.short_path / "postgres" / ".s.PGSQL.5432"
        if (lines := self._pid_file()) and _is_listening(address):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(lines[0]), signal.SIGINT)
            deadline = time.monotonic() + 30
            while _is_listening(address) and time.monotonic() < deadline:
                time.sleep(0.02)
        # Postgres would trust the old pid if a zombie or another program now has it. Removing the files is safe,
        # because Postgres separately detects the shared memory of backends that are still exiting.
        if not _is_listening(address):
            for stale in (self._data / "postmaster.pid", Path(f"{address}.lock")):
                stale.unlink(missing_ok=True)


class Redis:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._log = home.logs / "redis.log"
        self._program = redis_program()

    def start(self) -> Child:
        address = self._home.redis_socket
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as orphan:
            orphan.connect(str(address))
            orphan.sendall(b"SHUTDOWN NOSAVE\r\n")
            orphan.recv(1)
        command = [str(self._program), "--port", "0", "--unixsocket", str(address), "--unixsocketperm", "600"]
        command += ["--save", "", "--dir", str(address.parent), "--loglevel", "warning"]
        command += ["--hz", "2"]  # The default of 10 background runs per second uses much of an idle stack's CPU.
        # Redis stores nothing that needs a clean shutdown.
        return Child("redis", lambda: _spawn(command, self._log, signal.SIGKILL), signal.SIGKILL)

    def wait_until_ready(self, child: Child) -> None:
        _wait(child, lambda: _is_listening(self._home.redis_socket), self._log)


def _unprivileged_account() -> pwd.struct_passwd:
    if sys.platform == "linux":
        for name in ("postgres", "nobody"):
            with contextlib.suppress(KeyError):
                return pwd.getpwnam(name)
    raise CrawlyardError("The embedded Postgres cannot run as root on this system. Run crawlyard as a regular user.")


_spawned: list[subprocess.Popen[bytes]] = []  # A garbage-collected Popen would reap its process before `Child` can.


def _spawn(
    command: list[str], log: Path, orphan_signal: int, account: pwd.struct_passwd | None = None, *descriptors: int
) -> int:
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        log.replace(f"{log}.1")
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            cwd="/",
            env={"PATH": os.defpath, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=[] if account else None,
            pass_fds=descriptors,
            preexec_fn=lambda: die_with_parent(orphan_signal),
        )
    _spawned.append(process)
    return process.pid


def _is_listening(address: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(address)) == 0


def _wait(child: Child, is_ready: Callable[[], bool], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    restarts = 0
    while not is_ready():
        restarts += child.revive()  # The children of a killed server take a moment to exit.
        if restarts > 3 or time.monotonic() > deadline:
            raise _failure(child.name, log)
        time.sleep(0.005)


def _failure(program: str, log: Path) -> CrawlyardError:
    lines = log.read_text(errors="replace").strip().splitlines()[-10:] or ["its log is empty"]
    cause = next((line for line in reversed(lines) if "FATAL" in line or "error" in line), lines[-1])
    return CrawlyardError(f"The embedded {program} did not start ({cause.strip()}). See {log}.")
