"""Reads responses leniently, as real servers require, with a deadline and a limit on the size of the headers."""

import http.client
import io
import re
import socket
from typing import Any

from crawlyard.crawling.records import ErrorCode, PageError

from .exchange import exchange

MAX_HEADER_BYTES = 262_144
_INTERIM_STATUS = re.compile(r"\s*\S+\s+1\d\d\b")
_HEADER_LINE = re.compile(rb"[ \t]*([!-9;-~]+)[ \t]*:(.*)")
_FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection")
_MAX_LINE = 60_000  # safely below http.client's limit


class _DeadlineReader(io.RawIOBase):
    """Reads from a socket, and limits each read to the time that is left for the whole response."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)  # keeps the socket open while the body is read

    def makefile(self, _mode: str) -> "io.BufferedReader[_DeadlineReader]":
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
    """Reads a response within the deadline, skipping 1xx responses and malformed header lines."""

    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_DeadlineReader(sock), *args, **kwargs)  # type: ignore[arg-type]

    def begin(self) -> None:
        """Reads the status line and the headers.

        Real sites exceed http.client's limits of 100 headers and 64 KiB a line, which can only be raised for the whole
        process. So http.client is given only the headers that say where the body ends, and all are attached afterward.
        """
        stream = self.fp
        status_line, headers = _read_final_head(stream)
        lines = [status_line, *(f"{name}: {headers[name]}" for name in _FRAMING_HEADERS if name in headers)]
        self.fp = io.BytesIO("\r\n".join(line[:_MAX_LINE] for line in lines).encode("latin-1"))  # type: ignore[assignment]
        try:
            super().begin()
        finally:
            self.fp = stream
        self.headers = self.msg = headers
        self._correct_framing()

    def _correct_framing(self) -> None:
        """Finds the end of the body in the cases where http.client would wait for the connection to close."""
        if self.status in (204, 304):
            self.chunked = False
        elif self.getheader("transfer-encoding", "").lower().endswith("chunked"):  # "identity, chunked"
            self.chunked, self.chunk_left, self.length = True, None, None
        elif self.length is None and (repeated := re.match(r"(\d{1,18}),", self.getheader("content-length", ""))):
            self.length = int(repeated[1])


def _read_final_head(stream: io.BufferedReader) -> tuple[str, http.client.HTTPMessage]:
    """Returns the status line and headers, skipping 1xx responses. http.client would treat a 103 as final."""
    while True:
        status_line = stream.readline(MAX_HEADER_BYTES).decode("latin-1")
        if not status_line.lstrip().startswith("HTTP/"):
            return status_line, http.client.HTTPMessage()  # http.client raises the appropriate error
        headers = _read_headers(stream)
        if not _INTERIM_STATUS.match(status_line):
            # Some gateways forward the "HTTP/2" of their upstream server, which http.client rejects.
            return re.sub(r"^HTTP/[2-9]\S*", "HTTP/1.1", status_line.rstrip()), headers


def _read_headers(stream: io.BufferedReader) -> http.client.HTTPMessage:
    """Reads the headers, skipping malformed lines. http.client would drop every header after the first such line."""
    fields: list[list[bytes]] = []
    room = MAX_HEADER_BYTES
    while (line := stream.readline(room)) not in (b"\r\n", b"\n"):
        if (room := room - len(line)) <= 0:
            raise PageError(ErrorCode.TOO_LARGE, f"the response headers are larger than {MAX_HEADER_BYTES:,} bytes")
        if not line:
            raise http.client.IncompleteRead(b"")
        line = line.replace(b"\r", b" ").rstrip(b" \t\n")  # a bare CR counts as a space
        if fields and line.startswith((b" ", b"\t")):
            fields[-1][1] += b" " + line.lstrip(b" \t")
        elif header := _HEADER_LINE.match(line):
            fields.append([header[1], header[2]])
    headers = http.client.HTTPMessage()
    for name, value in fields:
        headers.set_raw(name.decode(), value.lstrip(b" \t").decode("latin-1"))
    return headers
