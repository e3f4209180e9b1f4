"""The process that parses. No signal handler can interrupt the HTML parser, so a page that hangs it kills it."""

import os
import resource
import signal
import struct
import sys

import msgspec

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import Batch, Fault
from crawlyard.runtime.tuning import collect_rarely, reuse_freed_memory

LENGTH = struct.Struct("Q")
MAX_MEMORY = 3 * 1024**3
_decode = msgspec.msgpack.Decoder(Batch).decode


def serve(progress_file: int, seconds_per_page: float) -> None:
    collect_rarely()
    reuse_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux" and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not write into a reply
    while header := requests.read(LENGTH.size):
        blamed = msgspec.msgpack.decode(requests.read(*LENGTH.unpack(header)), type=dict[int, tuple[Fault, str]])
        batch = _decode(requests.read(*LENGTH.unpack(requests.read(LENGTH.size))))
        for index, result in enumerate(batch.results):
            os.pwrite(progress_file, LENGTH.pack(index), 0)
            signal.setitimer(signal.ITIMER_PROF, seconds_per_page)  # CPU time, so a busy machine fails no page
            if index in blamed:
                result.fail(*blamed[index])
            read(result, batch.options)
        signal.setitimer(signal.ITIMER_PROF, 0)
        reply = msgspec.msgpack.encode(batch)
        replies.write(LENGTH.pack(len(reply)))
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]))
