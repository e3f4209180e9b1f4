"""Starts and stops child processes that do not outlive their parent."""

import contextlib
import ctypes
import os
import signal
import stat
import sys
import time
import traceback
from collections.abc import Callable, Iterable

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
RESTART_PAUSE = 1.0


def die_with_parent(signal_number: int = signal.SIGKILL) -> None:
    """Asks Linux to signal this process when its parent dies. On other systems, the next start cleans up orphans."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal_number)


def fork(main: Callable[[], object], keep: int | None = None) -> int:
    """Runs `main` in a fork of this process, which saves importing everything again. The caller must have no threads."""
    if pid := os.fork():
        return pid
    status = 1
    try:
        die_with_parent()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        _drop_inherited_files(keep)
        main()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _drop_inherited_files(keep: int | None) -> None:
    """Points inherited descriptors at /dev/null, so that the parent's sockets and locks close with the parent.

    They are not closed, because Python objects still own the descriptor numbers.
    """
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and descriptor != keep and not stat.S_ISCHR(os.fstat(descriptor).st_mode):
                os.dup2(null, descriptor, inheritable=False)
    os.close(null)


class Child:
    """Tracks a child process, and can restart it when it dies."""

    def __init__(self, name: str, start: Callable[[], int], stop_signal: int = signal.SIGTERM) -> None:
        self.name = name
        self._start = start
        self._stop_signal = stop_signal
        self.started_at = time.monotonic()
        self.exit_code = 0  # of the last process that ended. It is negative for a signal.
        self.pid: int | None = start()

    def is_alive(self) -> bool:
        try:
            if self.pid is not None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                self.pid, self.exit_code = None, os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            self.pid = None
        return self.pid is not None

    def revive(self) -> bool:
        if self.is_alive() or time.monotonic() - self.started_at < RESTART_PAUSE:
            return False
        self.started_at = time.monotonic()
        self.pid = self._start()
        return True

    def ask_to_stop(self, signal_number: int | None = None) -> None:
        if self.is_alive() and self.pid:
            os.kill(self.pid, signal_number or self._stop_signal)


def stop_all(children: Iterable[Child], timeout: float) -> None:
    """Asks the children to stop and waits for them. Kills any that are still running after `timeout` seconds."""
    children = list(children)
    for child in children:
        child.ask_to_stop()
    deadline = time.monotonic() + timeout
    while running := [child for child in children if child.is_alive()]:
        if time.monotonic() > deadline:
            for child in running:
                child.ask_to_stop(signal.SIGKILL)
        time.sleep(0.005)
