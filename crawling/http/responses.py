"""Adapts http.client's response to what real servers send, and bounds its time and the size of its headers."""

import http.client
import io
import re
import socket
from typing import Any

from crawlyard.crawling.records import Fault, FaultError

from .exchange import exchange

MAX_HEADER_BYTES = 262_144
_INTERIM_STATUS = re.compile(rb"\s*\S+\s+1\d\d\b")
_HEADER_LINE = re.compile(rb"[ \t]*([!-9;-~]+)[ \t]*:(.*)")

# Real sites exceed http.client's 100 headers and 64 KiB a line, and it has no other way to set either limit.
http.client._MAXHEADERS = http.client._MAXLINE = MAX_HEADER_BYTES  # type: ignore[attr-defined]


class _DeadlineReader(io.RawIOBase):
    """Reads a socket, giving each read only the time that the whole response has left."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)  # keeps the socket open while the body is read

    def makefile(self, _mode: str) -> "io.BufferedReader[_DeadlineReader]":
        """Return the buffered file that http.client asks of a socket."""
        return io.BufferedReader(self, 65536)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        exchange.limit_wait(self._socket)
        count = self._file.readinto(buffer)
        if count:
            exchange.received = True
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class LenientResponse(http.client.HTTPResponse):
    """Reads a response within the deadline, past 1xx replies and malformed header lines."""

    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_DeadlineReader(sock), *args, **kwargs)  # type: ignore[arg-type]

    def begin(self) -> None:
        """Let http.client parse a cleaned copy of the final status line and headers."""
        stream = self.fp
        self.fp = io.BytesIO(_read_final_head(stream))  # type: ignore[assignment]
        try:
            super().begin()
        finally:
            self.fp = stream
        self._correct_framing()

    def _correct_framing(self) -> None:
        """Find the body's end where http.client would wait for the connection to close."""
        if self.status in (204, 304):
            self.chunked = False
        elif self.getheader("transfer-encoding", "").lower().endswith("chunked"):  # "identity, chunked"
            self.chunked, self.chunk_left, self.length = True, None, None
        elif self.length is None and (repeated := re.match(r"(\d{1,18}),", self.getheader("content-length", ""))):
            self.length = int(repeated[1])


def _read_final_head(stream: io.BufferedReader) -> bytes:
    """Read the status line and headers, skipping 1xx replies. http.client would take a 103 as final."""
    while True:
        status_line = stream.readline(MAX_HEADER_BYTES)
        if not status_line.lstrip().startswith(b"HTTP/"):
            return status_line  # http.client raises the fitting error
        headers = _read_header_lines(stream)
        if not _INTERIM_STATUS.match(status_line):
            # Some gateways pass on their upstream's "HTTP/2", which http.client rejects.
            status_line = re.sub(rb"^HTTP/[2-9]\S*", b"HTTP/1.1", status_line)
            return status_line + b"\r\n".join([*headers, b"", b""])


def _read_header_lines(stream: io.BufferedReader) -> list[bytes]:
    """Read the header lines, without malformed ones: http.client would drop every header after the first of those."""
    lines: list[bytes] = []
    room = MAX_HEADER_BYTES
    while (line := stream.readline(room)) not in (b"\r\n", b"\n"):
        if (room := room - len(line)) <= 0:
            raise FaultError(Fault.TOO_LARGE, f"the headers are over {MAX_HEADER_BYTES} bytes")
        if not line:
            raise http.client.IncompleteRead(b"")
        line = line.replace(b"\r", b" ").rstrip(b" \t\n")  # a bare CR would end the line for the parser
        if lines and line.startswith((b" ", b"\t")):
            lines[-1] += b" " + line.lstrip(b" \t")
        elif header := _HEADER_LINE.match(line):
            lines.append(header[1] + b":" + header[2])
    return lines
