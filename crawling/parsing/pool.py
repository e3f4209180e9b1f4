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
import time
from collections import Counter

import msgspec

from crawlyard.crawling.records import Batch, ErrorCode, ParseOptions
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings

from .process import IN_USER_PARSER, LENGTH, LOADING_USER_PARSER, Instructions, Reply, Summary, read_part, write_parts
from .user_parser import RAISE_THE_LIMIT

_NOT_STARTED = 2**63
_CRASHES = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
STUCK_FACTOR = 5  # a process is stuck after this many times CRAWLYARD_PARSE_SECONDS of wall-clock time
MAX_KILLS = 3  # how often a process may be killed from outside, such as by the kernel when memory runs out
IDLE_SECONDS = 30  # how long a process that has imported a user's parser waits for another batch


class _Parser:
    def __init__(self) -> None:
        self.was_stuck = False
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
                self.was_stuck = True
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


class _OptionsOfBatch(msgspec.Struct):
    """Decodes a batch's options, and skips its pages."""

    options: ParseOptions


_decode_options = msgspec.msgpack.Decoder(_OptionsOfBatch).decode
_Owner = tuple[int, str, str | None]  # a crawl, its parser, and the hash of the parser's code


class _DedicatedParsers:
    """The idle processes that have imported a user's parser.

    That code may have changed anything in its process, so the process serves only one crawl and one version of the
    code. It ends when that crawl has not needed it for a while.
    """

    def __init__(self) -> None:
        self._idle: dict[_Parser, tuple[_Owner, threading.Timer]] = {}
        self._lock = threading.Lock()

    def take(self, owner: _Owner) -> _Parser | None:
        with self._lock:
            parser = next((each for each in reversed(self._idle) if self._idle[each][0] == owner), None)
            if parser:
                self._idle.pop(parser)[1].cancel()
        return parser

    def put(self, owner: _Owner, parser: _Parser) -> None:
        timer = threading.Timer(IDLE_SECONDS, self._end, [parser])
        timer.daemon = True
        with self._lock:
            self._idle[parser] = owner, timer
        timer.start()

    def _end(self, parser: _Parser) -> None:
        with self._lock:
            entry = self._idle.pop(parser, None)
        if entry:
            entry[1].cancel()
            parser.end()

    def close(self) -> None:
        for parser in list(self._idle):
            self._end(parser)


class Parsers:
    """A pool of parser processes that grows on demand."""

    def __init__(self, initial_size: int = 1) -> None:
        self._idle: queue.LifoQueue[_Parser] = queue.LifoQueue()
        self._dedicated = _DedicatedParsers()
        for _ in range(initial_size):
            self._idle.put(_Parser())

    def parse(
        self,
        batch: bytes,
        max_bytes: int = sys.maxsize,
        skip: int = 0,
        *,
        crawl_id: int = 0,
        max_seconds: float | None = None,
    ) -> Reply:
        """Parses an encoded batch, skipping the first `skip` pages, until the output reaches `max_bytes`.

        If the batch has a user's parser, it also stops after about `max_seconds`.
        """
        options = _decode_options(batch).options
        owner = (crawl_id, options.parser, options.parser_hash) if options.parser else None
        instructions = Instructions(max_bytes, skip, deadline=max_seconds and time.time() + max_seconds)
        deaths: Counter[int] = Counter()
        parser = (owner and self._dedicated.take(owner)) or self._take_unused()
        while (reply := parser.parse(batch, instructions)) is None:
            place, cause = parser.end()
            deaths[place] += 1
            if IN_USER_PARSER <= place < _NOT_STARTED:
                _blame_user_parser(instructions, place, _how_it_ended(cause, parser.was_stuck, deaths[place]))
            else:
                log.warning("a parser process died", signal=cause)
                _blame_page(instructions, place, cause, deaths[place])
            parser = _Parser()
        if owner is None:
            self._idle.put(parser)
        elif reply.summary.load_problem:  # The next attempt must not find a half-imported module.
            parser.end()
        else:
            self._dedicated.put(owner, parser)
        return reply

    def _take_unused(self) -> _Parser:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return _Parser()

    def require_user_parser(self, options: ParseOptions) -> None:
        """Imports the user's parser, if there is one, in a parser process. Raises UsageError if that fails."""
        if options.parser and (problem := self.parse(msgspec.msgpack.encode(Batch(options, []))).summary.load_problem):
            raise UsageError(f"The parser cannot be loaded: {problem}.", "parser")

    def close(self) -> None:
        self._dedicated.close()
        while not self._idle.empty():
            self._idle.get().end()


def _blame_page(instructions: Instructions, page: int, cause: int, deaths: int) -> None:
    """Makes a page fail in the next attempt, unless something else may have ended the process."""
    failures = instructions.failures
    if page in failures or (page == _NOT_STARTED and deaths >= MAX_KILLS):
        raise RuntimeError("The parser process keeps exiting before it reads a page.")
    if cause == signal.SIGPROF:
        failures[page] = ErrorCode.PARSE_TIMEOUT, f"parsing took more than {settings().parse_seconds:g} s"
    elif page != _NOT_STARTED and deaths >= (2 if cause in _CRASHES else MAX_KILLS):
        failures[page] = ErrorCode.PARSE_ERROR, "the page crashed the parser"


def _how_it_ended(cause: int, was_stuck: bool, deaths: int) -> str | None:
    """Returns a clause for how the user's code ended its process, or None if something else may have killed it."""
    if cause == signal.SIGPROF or was_stuck:
        return f"took too long, and could not be interrupted. {RAISE_THE_LIMIT}"
    if cause <= 0:
        return f"ended its process with exit status {-cause}"
    if cause in _CRASHES or deaths >= MAX_KILLS:
        return f"ended its process with signal {cause} ({signal.strsignal(cause)})"
    return None


def _blame_user_parser(instructions: Instructions, place: int, clause: str | None) -> None:
    """Makes the next attempt skip the import of the user's parser, or its call on one page."""
    if clause and place == LOADING_USER_PARSER:
        instructions.load_problem = f"importing it {clause}"
    elif clause:
        instructions.user_failures[place - IN_USER_PARSER] = clause
