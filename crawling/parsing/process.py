"""Runs a parser process. The HTML parser cannot be interrupted, so the process is killed if a page takes too long."""

import os
import resource
import signal
import struct
import sys
from collections import Counter
from typing import IO, NamedTuple

import msgspec

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import Batch, ErrorCode, count_outcomes
from crawlyard.runtime.tuning import collect_rarely, reuse_freed_memory

LENGTH = struct.Struct("Q")
MAX_MEMORY = 3 * 1024**3
_encode = msgspec.msgpack.encode


class Instructions(msgspec.Struct):
    """The parameters that are sent before each batch."""

    max_bytes: int  # parsing stops after the page that brings the output to this size
    skip: int = 0  # how many pages to skip at the start
    failures: dict[int, tuple[ErrorCode, str]] = {}  # the pages that fail without being read, by position


class Summary(msgspec.Struct):
    """Counts a batch's pages by outcome, separately for those that were parsed and those that are left."""

    parsed: dict[str, int]
    rest: dict[str, int]
    needs_rendering: bool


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


def _parse(batch: Batch, instructions: Instructions, progress_file: int, seconds_per_page: float) -> Reply:
    parsed: list[msgspec.Raw] = []
    size, outcomes, needs_rendering = 0, Counter[str](), False
    for index, result in enumerate(batch.results[instructions.skip :], instructions.skip):
        os.pwrite(progress_file, LENGTH.pack(index), 0)
        signal.setitimer(signal.ITIMER_PROF, seconds_per_page)  # CPU time, so that a busy machine does not fail pages
        if index in instructions.failures:
            result.fail(*instructions.failures[index])
        read(result, batch.options)
        parsed.append(msgspec.Raw(encoded := _encode(result)))
        outcomes[result.outcome] += 1
        needs_rendering |= result.needs_rendering
        if (size := size + len(encoded)) >= instructions.max_bytes:
            break
    signal.setitimer(signal.ITIMER_PROF, 0)
    rest = count_outcomes(batch.results[instructions.skip + len(parsed) :])
    return Reply(Summary(dict(outcomes), rest, needs_rendering), _encode({"options": batch.options, "results": parsed}))


def serve(progress_file: int, seconds_per_page: float) -> None:
    """Parses the batches that arrive on standard input, and writes the index of the current page to `progress_file`."""
    collect_rarely()
    reuse_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not write into a reply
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
