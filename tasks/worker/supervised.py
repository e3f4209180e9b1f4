"""A worker process as its parent sees it. The parent restarts it, and reports it if it keeps crashing."""

import contextlib
import mmap
import signal
import socket
import time

import redis

from crawlyard.frontier import crashes
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.home import without_password
from crawlyard.runtime.logs import log
from crawlyard.runtime.processes import Child, fork

from .process import run_worker

CRASHES_TO_REPORT = 3
RECOVERED_SECONDS = 60  # A process that has run this long ends a series of crashes.
_MAX_ERROR_BYTES = 500


class SupervisedWorker(Child):
    def __init__(self, queue: str, concurrency: int) -> None:
        self._concurrency = concurrency
        self._last_words = mmap.mmap(-1, _MAX_ERROR_BYTES)  # memory that is shared with the forked process
        self._crashes, self._cause = 0, ""
        super().__init__(queue, self._fork)

    def _fork(self) -> int:
        self._last_words[:] = bytes(_MAX_ERROR_BYTES)
        return fork(lambda: run_worker(self.name, self._concurrency, self._leave_error))

    def _leave_error(self, error: BaseException) -> None:
        text = without_password(f"{type(error).__name__}: {first_line(error)}")
        self._last_words[:] = text.encode(errors="replace")[:_MAX_ERROR_BYTES].ljust(_MAX_ERROR_BYTES, b"\0")

    def revive(self) -> bool:
        if time.monotonic() - self.started_at > RECOVERED_SECONDS:
            self._crashes = 0
        is_dead = not self.is_alive()
        self._cause = self._cause_of_death() if is_dead else self._cause
        if was_restarted := is_dead and super().revive():
            self._crashes += 1
            log.warning("a worker process died and was restarted", queue=self.name, cause=self._cause)
        if self._crashes >= CRASHES_TO_REPORT:
            with contextlib.suppress(redis.RedisError):
                crashes.report(
                    self.name, f"the {self.name} worker on {socket.gethostname()} keeps crashing ({self._cause})"
                )
        return was_restarted

    def _cause_of_death(self) -> str:
        if error := self._last_words[:].rstrip(b"\0").decode(errors="ignore"):
            return error
        if self.exit_code == -signal.SIGKILL:
            return "it was killed, perhaps for lack of memory"
        if self.exit_code < 0:
            return f"signal {-self.exit_code}: {signal.strsignal(-self.exit_code)}"
        return f"it exited with status {self.exit_code}"
