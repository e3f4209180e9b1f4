"""Runs batches through parser processes, and blames the one page that kills one."""

import contextlib
import fcntl
import os
import queue
import signal
import subprocess
import sys
import tempfile
from collections import Counter

import msgspec

from crawlyard.crawling.records import Fault
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings

from .parser_process import LENGTH

_NOT_STARTED = 2**63
_CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
MAX_KILLS = 3  # by others, such as the kernel when memory runs out


class _Parser:
    def __init__(self) -> None:
        self._progress = tempfile.TemporaryFile()  # noqa: SIM115
        descriptor = self._progress.fileno()
        module = f"{__package__}.parser_process"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(descriptor), str(settings().parse_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[descriptor],
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        for pipe in (self._requests, self._replies):
            with contextlib.suppress(OSError, AttributeError):
                fcntl.fcntl(pipe.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)

    def parse(self, batch: bytes, blamed: dict[int, tuple[Fault, str]]) -> bytes | None:
        """Returns the parsed batch, or None if the process died. The `blamed` pages fail without being read."""
        os.pwrite(self._progress.fileno(), LENGTH.pack(_NOT_STARTED), 0)
        try:
            for part in (msgspec.msgpack.encode(blamed), batch):
                self._requests.write(LENGTH.pack(len(part)))
                self._requests.write(part)
            self._requests.flush()
        except BrokenPipeError:
            return None
        if len(header := self._replies.read(LENGTH.size)) < LENGTH.size:
            return None
        reply = self._replies.read(*LENGTH.unpack(header))
        return reply if len(reply) == LENGTH.unpack(header)[0] else None

    def end(self) -> tuple[int, int]:
        """Waits for the process to end. Returns the page that it was on, and the signal that ended it."""
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        status = self._process.wait()
        with self._progress, self._replies:
            return LENGTH.unpack(os.pread(self._progress.fileno(), LENGTH.size, 0).ljust(LENGTH.size))[0], -status


class Parsers:
    """A pool of parser processes, which grows as they are needed."""

    def __init__(self, at_first: int = 1) -> None:
        self._idle: queue.LifoQueue[_Parser] = queue.LifoQueue()
        for _ in range(at_first):
            self._idle.put(_Parser())

    def parse(self, batch: bytes) -> bytes:
        blamed: dict[int, tuple[Fault, str]] = {}
        deaths: Counter[int] = Counter()
        try:
            parser = self._idle.get_nowait()
        except queue.Empty:
            parser = _Parser()
        while (reply := parser.parse(batch, blamed)) is None:
            page, cause = parser.end()
            log.warning("a parser process died", signal=cause)
            deaths[page] += 1
            if page in blamed or (page == _NOT_STARTED and deaths[page] >= MAX_KILLS):
                raise RuntimeError("the parser process dies before it reads any page")
            if cause == signal.SIGPROF:
                blamed[page] = Fault.PARSE_TIMEOUT, f"parsing took more than {settings().parse_seconds:g} s"
            elif page != _NOT_STARTED and deaths[page] >= (2 if cause in _CRASHES else MAX_KILLS):
                blamed[page] = Fault.PARSE_ERROR, "the page crashes the parser"
            parser = _Parser()
        self._idle.put(parser)
        return reply

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().end()
