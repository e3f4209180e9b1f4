"""urllib3 connections, mended for crawling.

They send the target byte for byte, check the address that they dial, skip 1xx replies, and give each read only the
time that the whole response has left.
"""

import http.client
import io
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from types import MappingProxyType
from typing import Any

import requests.utils
import urllib3.connection

from crawlyard.crawling.records import Fault, FaultError

from .addresses import addresses_of, is_private

MAX_HEADER_BYTES = 262_144
Turn = AbstractContextManager[float]  # held while a request is written; gives how long it was waited for
_AT_ONCE = nullcontext(0.0)
_BLANK = " \t\r\n"


class Exchange(threading.local):
    """The request that this thread is making. requests has no way to hand these down to a connection."""

    target = "/"
    deadline = 0.0
    allow_private = False
    pinned: Mapping[str, str] = MappingProxyType({})  # by --resolve
    dialled = False
    received = False
    waited = 0.0
    turn: Turn | None = None


exchange = Exchange()


def time_left() -> float:
    if (left := exchange.deadline - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    return left


def _limit_wait(sock: socket.socket) -> None:
    """A change is a system call, at which another thread takes over. So one of a few milliseconds is not made."""
    if abs((left := time_left()) - (sock.gettimeout() or 0)) > min(0.02, left / 2):
        sock.settimeout(left)


def refuse_private(host: str) -> FaultError:
    return FaultError(Fault.PRIVATE_ADDRESS, f"{host} is a private address; --allow-private allows it")


class _DeadlineReader(io.RawIOBase):
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)  # keeps the socket open while the body is read

    def makefile(self, _mode: str) -> "io.BufferedReader[_DeadlineReader]":
        """All that a response asks of its socket."""
        return io.BufferedReader(self, 65536)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        _limit_wait(self._socket)
        count = self._file.readinto(buffer)
        if count:
            exchange.received = True
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_DeadlineReader(sock), *args, **kwargs)  # type: ignore[arg-type]

    def begin(self) -> None:
        """Replaces the standard one, whose e-mail parser costs a fifth of a request and stops at a malformed line."""
        self.status = 0
        while self.status < 200:
            version, self.status, self.reason = self._read_status()  # type: ignore[attr-defined]
            self.fields = self._read_fields()
        self.code, self.version = self.status, 10 if version in ("HTTP/1.0", "HTTP/0.9") else 11
        last = {name.lower(): value for name, value in self.fields}
        self.chunked, self.chunk_left = last.get("transfer-encoding", "").lower().endswith("chunked"), None
        length = last.get("content-length", "").partition(",")[0]
        self.length = int(length) if length.isdecimal() and len(length) < 30 and not self.chunked else None
        if self.status in (204, 304):
            self.length, self.chunked = 0, False
        wish = last.get("connection", "").lower()
        has_no_end = self.length is None and not self.chunked
        self.will_close = has_no_end or "close" in wish or (self.version == 10 and "keep-alive" not in wish)

    def _read_fields(self) -> list[tuple[str, str]]:
        fields: list[tuple[str, str]] = []
        room = MAX_HEADER_BYTES
        while (line := self.fp.readline(room).decode("latin-1")) not in ("\r\n", "\n"):
            if (room := room - len(line)) <= 0:
                raise FaultError(Fault.TOO_LARGE, f"the headers are over {MAX_HEADER_BYTES} bytes")
            if not line:
                raise http.client.IncompleteRead(b"")
            name, colon, value = line.partition(":")
            if line[0] in " \t" and fields:
                fields[-1] = fields[-1][0], f"{fields[-1][1]} {line.strip(_BLANK)}"
            elif colon:
                fields.append((name.strip(_BLANK), value.strip(_BLANK)))
        return fields


class _Mended(urllib3.connection.HTTPConnection):
    response_class = _Response

    def request(self, method: str, url: str, body: Any = None, headers: Any = None, **_options: Any) -> None:
        """The headers must be complete."""
        lines = [f"{method} {exchange.target} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        head = "\r\n".join(lines).encode("latin-1")
        if head.count(b"\r") + head.count(b"\n") != 2 * (len(lines) - 1):
            raise ValueError("a header holds a line break")
        self._method = method
        # Connecting takes time that the next request will not need, so the gap is kept here, at the wire.
        if self.sock is None:
            self.connect()
        assert self.sock
        with exchange.turn or _AT_ONCE as waited:
            exchange.waited = waited
            exchange.deadline += waited
            _limit_wait(self.sock)
            self.sock.sendall(head + body if body else head)

    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]
        """The standard one passes the headers through three more forms."""
        assert self.sock
        raw = _Response(self.sock, method=self._method)
        try:
            raw.begin()
        except BaseException:
            raw.close()
            raise
        if raw.will_close:
            self.close()
        return urllib3.HTTPResponse(
            raw,
            urllib3.HTTPHeaderDict(raw.fields),
            raw.status,
            raw.version,
            preload_content=False,
            decode_content=False,
            original_response=raw,
            request_method=self._method,
        )

    def _new_conn(self) -> socket.socket:
        exchange.dialled = True
        try:
            addresses = addresses_of(exchange.pinned.get(self._dns_host, self._dns_host))
        except OSError as error:
            raise FaultError(Fault.DNS, f"{self.host} was not found ({error.strerror})") from None
        if not exchange.allow_private:
            addresses = tuple(address for address in addresses if not is_private(address))
            if not addresses:
                raise refuse_private(self.host)
        for index, address in enumerate(addresses):
            try:
                # An address that swallows packets must leave time for the others.
                share = time_left() / min(len(addresses) - index, 3)
                sock = socket.create_connection((address, self.port), share)
            except OSError:
                if address == addresses[-1]:
                    raise
            else:
                break
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(max(exchange.deadline - time.monotonic(), 0.001))
        return sock


class PlainConnection(_Mended):
    pass


class TlsConnection(_Mended, urllib3.connection.HTTPSConnection):
    pass


@lru_cache(maxsize=16)
def tls_context(extra_certificates: str | None, insecure: bool) -> ssl.SSLContext:
    """Shared, because loading the trusted certificates costs several handshakes' worth of CPU."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    context.load_default_certs()
    context.load_verify_locations(requests.utils.DEFAULT_CA_BUNDLE_PATH)
    if extra_certificates:
        context.load_verify_locations(cadata=extra_certificates)
    return context
