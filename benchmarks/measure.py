"""Times a whole process tree, start-up included."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import psutil

SAMPLING_SHARE = 0.02  # of a core; reading a process's memory takes longer the more it has


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


@dataclass
class Row:
    work: str
    target: str
    measured: str
    is_met: bool


def memory_mb(processes: Iterable[psutil.Process]) -> float:
    """Proportional set size, which counts shared memory once."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def measure(
    command: list[Any], env: dict[str, str] | None = None, on_sample: Callable[[psutil.Process], None] | None = None
) -> Cost:
    done, peak = threading.Event(), 0.0

    def sample() -> None:
        nonlocal peak
        cost = 0.0
        while not done.wait(max(1, cost / SAMPLING_SHARE)):
            before = time.thread_time()
            with contextlib.suppress(psutil.Error):  # a process that has just ended costs only this sample
                root = psutil.Process(process.pid)
                peak = max(peak, memory_mb([root, *root.children(recursive=True)]))
                if on_sample:
                    on_sample(root)
            cost = time.thread_time() - before

    with tempfile.TemporaryFile() as said:
        started = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.DEVNULL, stderr=said)
        threading.Thread(target=sample, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)  # the usage includes every descendant that was waited for
        seconds, process.returncode = time.monotonic() - started, status
        done.set()
        if status:
            said.seek(0)
            raise RuntimeError(f"{command} failed:\n{said.read().decode()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak)
