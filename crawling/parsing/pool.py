"""Parses batches in a pool of processes. If a page crashes or hangs its process, only that page fails."""

import contextlib
import fcntl
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter

import msgspec

from crawlyard.crawling.records import ErrorCode
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings

from .process import LENGTH, Instructions, Reply, Summary, read_part, write_parts

_NOT_STARTED = 2**63
_CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
STUCK_FACTOR = 5  # a process is stuck after this many times CRAWLYARD_PARSE_SECONDS of wall-clock time
MAX_KILLS = 3  # how often a process may be killed from outside, such as by the kernel when memory runs out


class _Parser:
    def __init__(self) -> None:
        self._progress = tempfile.TemporaryFile()  # noqa: SIM115
        descriptor = self._progress.fileno()
        module = f"{__package__}.process"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(descriptor), str(settings().parse_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[descriptor],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # numpy's idle threads spin, which counts as parsing time
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        for pipe in (self._requests, self._replies):
            with contextlib.suppress(OSError, AttributeError):
                fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)

    def parse(self, batch: bytes, instructions: Instructions) -> Reply | None:
        """Returns the process's reply, or None if it died."""
        os.pwrite(self._progress.fileno(), LENGTH.pack(_NOT_STARTED), 0)
        replied = threading.Event()
        threading.Thread(target=self._kill_if_stuck, args=[replied], daemon=True).start()
        try:
            write_parts(self._requests, msgspec.msgpack.encode(instructions), batch)
            summary = msgspec.msgpack.decode(read_part(self._replies), type=Summary)
            return Reply(summary, read_part(self._replies))
        except (BrokenPipeError, EOFError):
            return None
        finally:
            replied.set()

    def _kill_if_stuck(self, replied: threading.Event) -> None:
        """Kills a process that stays on one page too long. A frozen or blocked one never reaches its CPU time limit."""
        page = None
        while not replied.wait(STUCK_FACTOR * settings().parse_seconds):
            before, page = page, self._current_page()
            if page == before:
                self._process.kill()

    def _current_page(self) -> int:
        return int(LENGTH.unpack(os.pread(self._progress.fileno(), LENGTH.size, 0).ljust(LENGTH.size))[0])

    def end(self) -> tuple[int, int]:
        """Waits for the process to end. Returns the page that it was on, and the signal that ended it."""
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            status = self._process.wait()
        with self._progress, self._replies:
            return self._current_page(), -status


class Parsers:
    """A pool of parser processes that grows on demand."""

    def __init__(self, initial_size: int = 1) -> None:
        self._idle: queue.LifoQueue[_Parser] = queue.LifoQueue()
        for _ in range(initial_size):
            self._idle.put(_Parser())

    def parse(self, batch: bytes, max_bytes: int = sys.maxsize, skip: int = 0) -> Reply:
        """Parses an encoded batch, skipping the first `skip` pages, until the output reaches `max_bytes`."""
        failures: dict[int, tuple[ErrorCode, str]] = {}
        deaths: Counter[int] = Counter()
        try:
            parser = self._idle.get_nowait()
        except queue.Empty:
            parser = _Parser()
        while (reply := parser.parse(batch, Instructions(max_bytes, skip, failures))) is None:
            page, cause = parser.end()
            log.warning("a parser process died", signal=cause)
            deaths[page] += 1
            if page in failures or (page == _NOT_STARTED and deaths[page] >= MAX_KILLS):
                raise RuntimeError("The parser process keeps exiting before it reads a page.")
            if cause == signal.SIGPROF:
                failures[page] = ErrorCode.PARSE_TIMEOUT, f"parsing took more than {settings().parse_seconds:g} s"
            elif page != _NOT_STARTED and deaths[page] >= (2 if cause in _CRASHES else MAX_KILLS):
                failures[page] = ErrorCode.PARSE_ERROR, "the page crashed the parser"
            parser = _Parser()
        self._idle.put(parser)
        return reply

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().end()
