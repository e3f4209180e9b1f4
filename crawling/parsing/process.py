"""Runs a parser process. The HTML parser cannot be interrupted, so the process is killed if a page takes too long."""

import os
import resource
import signal
import struct
import sys
import time
from collections import Counter
from functools import cache, partial
from typing import IO, NamedTuple

import msgspec

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.parsing.user_parser import (
    LoadError,
    ParserFailure,
    UserParser,
    format_traceback,
    record_failure,
)
from crawlyard.crawling.records import Batch, Document, ErrorCode, ParseOptions, Result, count_outcomes, storable
from crawlyard.runtime.tuning import collect_rarely, reuse_freed_memory

LENGTH = struct.Struct("Q")
# Besides the position of a page, the progress file can hold these.
IN_USER_PARSER = 2**32  # added to the position while the user's parser has the page
LOADING_USER_PARSER = 2**62
MAX_MEMORY = 3 * 1024**3
_encode = msgspec.msgpack.encode


class Instructions(msgspec.Struct):
    """The parameters that are sent before each batch."""

    max_bytes: int  # parsing stops after the page that brings the output to this size
    skip: int = 0  # how many pages to skip at the start
    failures: dict[int, tuple[ErrorCode, str]] = {}  # the pages that fail without being read, by position
    user_failures: dict[int, str] = {}  # what the user's parser did on each page on which it ended a process
    load_problem: str | None = None  # set if importing the user's parser ended a process
    deadline: float | None = None  # with a user's parser, parsing also stops after the page that passes this time


class Summary(msgspec.Struct):
    """Counts a batch's pages by outcome, separately for those that were parsed and those that are left."""

    parsed: dict[str, int]
    rest: dict[str, int]
    needs_rendering: bool
    parser_failures: list[ParserFailure] = []
    load_problem: str | None = None  # why the user's parser could not be loaded


class Reply(NamedTuple):
    """The pages that were parsed, as an encoded batch."""

    summary: Summary
    parsed: bytes


def write_parts(pipe: IO[bytes], *parts: bytes) -> None:
    for part in parts:
        pipe.write(LENGTH.pack(len(part)))
        pipe.write(part)
    pipe.flush()


def read_part(pipe: IO[bytes]) -> bytes:
    """Reads one part that `write_parts` wrote. Raises EOFError if the other process has exited."""
    if len(header := pipe.read(LENGTH.size)) == LENGTH.size:
        (length,) = LENGTH.unpack(header)
        if len(part := pipe.read(length)) == length:
            return part
    raise EOFError


@cache
def _load(reference: str, seconds_per_page: float) -> UserParser:
    """Imports the user's parser once. The pool then gives this process only the batches of the same crawl."""
    return UserParser(reference, seconds_per_page)


class _UserStep:
    """Runs the user's parser on the pages of one batch, and collects its failures."""

    def __init__(self, options: ParseOptions, instructions: Instructions, progress_file: int, seconds: float) -> None:
        self._options, self._instructions = options, instructions
        self._progress_file, self._seconds = progress_file, seconds
        self._parser: UserParser | None = None
        self.failures: list[ParserFailure] = []
        self.load_problem = instructions.load_problem
        if options.parser and not self.load_problem:
            os.pwrite(progress_file, LENGTH.pack(LOADING_USER_PARSER), 0)
            try:
                self._parser = _load(options.parser, seconds)
            except LoadError as error:
                self.load_problem = storable(str(error))
                trace = format_traceback(error.__cause__) if error.__cause__ else None
                self.failures.append(ParserFailure(None, self.load_problem, trace))

    def run(self, index: int, result: Result, document: Document) -> None:
        if self._parser is None:
            result.fail(ErrorCode.PARSER_UNAVAILABLE, "")
            result.detail, result.sent_at = self.load_problem, None  # The page returns to the queue.
        elif clause := self._instructions.user_failures.get(index):
            self.failures.append(record_failure(result, clause))
        else:
            os.pwrite(self._progress_file, LENGTH.pack(index + IN_USER_PARSER), 0)
            signal.setitimer(signal.ITIMER_PROF, 2 * self._seconds)  # in case the code cannot be interrupted
            if failure := self._parser.run(result, document, self._options):
                self.failures.append(failure)

    def is_late(self, index: int) -> bool:
        """Checks whether to leave the remaining pages to another task. A known failure must be reported first."""
        deadline, known = self._instructions.deadline, [*self._instructions.failures, *self._instructions.user_failures]
        return deadline is not None and time.time() > deadline and index >= max(known, default=0)


def _parse(batch: Batch, instructions: Instructions, progress_file: int, seconds_per_page: float) -> Reply:
    user = _UserStep(batch.options, instructions, progress_file, seconds_per_page) if batch.options.parser else None
    parsed: list[msgspec.Raw] = []
    size, outcomes, needs_rendering = 0, Counter[str](), False
    for index, result in enumerate(batch.results[instructions.skip :], instructions.skip):
        os.pwrite(progress_file, LENGTH.pack(index), 0)
        signal.setitimer(signal.ITIMER_PROF, seconds_per_page)  # CPU time, so that a busy machine does not fail pages
        if index in instructions.failures:
            result.fail(*instructions.failures[index])
        read(result, batch.options, partial(user.run, index) if user else None)
        parsed.append(msgspec.Raw(encoded := _encode(result)))
        outcomes[result.outcome] += 1
        needs_rendering |= result.needs_rendering
        if (size := size + len(encoded)) >= instructions.max_bytes or (user and user.is_late(index)):
            break
    signal.setitimer(signal.ITIMER_PROF, 0)
    rest = count_outcomes(batch.results[instructions.skip + len(parsed) :])
    summary = Summary(dict(outcomes), rest, needs_rendering)
    if user:
        summary.parser_failures, summary.load_problem = user.failures, user.load_problem
    return Reply(summary, _encode({"options": batch.options, "results": parsed}))


def serve(progress_file: int, seconds_per_page: float) -> None:
    """Parses the batches that arrive on standard input, and writes the index of the current page to `progress_file`."""
    collect_rarely()
    reuse_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Code that prints or reads its input must not write into a reply, or consume a batch.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # It is line-buffered, so the output reaches the log at once.
    while True:
        try:
            instructions = msgspec.msgpack.decode(read_part(requests), type=Instructions)
            batch = msgspec.msgpack.decode(read_part(requests), type=Batch)
        except EOFError:
            return
        reply = _parse(batch, instructions, progress_file, seconds_per_page)
        write_parts(replies, _encode(reply.summary), reply.parsed)


if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]))
