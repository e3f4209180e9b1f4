"""Local processes, and waiting on conditions."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import time

import psutil

CRAWLYARD = [sys.executable, "-P", "-m", "crawlyard.cli"]


def wait_until(condition, timeout=60, what=None):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(what() if what else f"waited {timeout} s for {condition}")
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def clean_environment(**settings):
    kept = {name: value for name, value in os.environ.items() if not re.match(r"CRAWLYARD_|\w+_proxy$", name, re.I)}
    return kept | {f"CRAWLYARD_{name.upper()}": str(value) for name, value in settings.items()}


def run(*arguments, env=None, status=0, command=CRAWLYARD, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], env=env, capture_output=True, encoding="utf-8", timeout=200, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def processes_of(home):
    """Returns the running processes that were started for this home."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("CRAWLYARD_HOME") == str(home):
                found += [process, *process.children(recursive=True)]
            elif process.cwd().startswith(str(home)):
                found.append(process)
    return list({process.pid: process for process in found}.values())


class LocalProcess:
    """A local process with the container interface that pytest-celery's nodes expect."""

    def __init__(self, name, command, log, env=None, is_ready=None, celeryconfig=None, cwd=None, user=None):
        self.name = self.id = name
        self.celeryconfig = celeryconfig or {}
        self._command, self._log, self._env = [str(word) for word in command], log, env
        self._cwd, self._user = cwd or log.parent, user
        self._is_ready = is_ready or (lambda _: True)
        self.start()

    def start(self):
        with self._log.open("wb") as output:
            self.process = subprocess.Popen(
                self._command,
                env=self._env,
                cwd=self._cwd,
                user=self._user,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def status(self):
        return "running" if self.process.poll() is None else "exited"

    def ready(self):
        return wait_until(lambda: self._is_ready(self), what=self.logs)

    def revive(self):
        """Waits until it is ready, and starts it again whenever it exits first."""

        def is_up():
            if self.status == "exited":
                self.start()
            return self._is_ready(self)

        wait_until(is_up, what=self.logs)

    def logs(self):
        return self._log.read_text(errors="replace")

    def kill(self, signal="SIGKILL"):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, _SIGNALS[signal])
        self.process.wait(60)

    def reload(self):
        self.process.poll()

    def restart(self, timeout=None):
        self.teardown()
        self.start()
        self.ready()

    def teardown(self):
        if self.status == "running":
            self.kill()


_SIGNALS = signal.Signals.__members__
