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
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import requests.utils
import urllib3.connection

from .hosts import addresses_of, is_private
from .records import Fault, FaultError


class Exchange(threading.local):
    """The request that this thread is making. requests has no way to hand these down to a connection."""

    target = "/"
    deadline = 0.0
    allow_private = False
    dialled = False
    received = False
    waited = 0.0
    await_turn: Callable[[], float] | None = None  # returns how long it waited


exchange = Exchange()


def time_left() -> float:
    if (left := exchange.deadline - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    return left


def refuse_private(host: str) -> FaultError:
    return FaultError(Fault.PRIVATE_ADDRESS, f"{host} is a private address; --allow-private allows it")


class _DeadlineReader(io.RawIOBase):
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)  # keeps the socket open while the body is read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._socket.settimeout(time_left())
        count = self._file.readinto(buffer)
        if count:
            exchange.received = True
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp.close()
        self.fp = io.BufferedReader(_DeadlineReader(sock), 65536)

    def _read_status(self) -> tuple[str, int, str]:
        while True:
            version, status, reason = super()._read_status()  # type: ignore[misc]
            if status >= 200:
                return version, status, reason
            http.client.parse_headers(self.fp)


class _Mended(urllib3.connection.HTTPConnection):
    response_class = _Response

    def putrequest(self, method: str, url: str, skip_host: bool = False, skip_accept_encoding: bool = False) -> None:
        super().putrequest(method, exchange.target, skip_host, skip_accept_encoding)

    def endheaders(self, message_body: Any = None, *, encode_chunked: bool = False) -> None:
        # Connecting takes time that the next request will not need, so the gap is kept here, at the wire.
        if exchange.await_turn:
            if self.sock is None:
                self.connect()
            exchange.waited = exchange.await_turn()
            exchange.deadline += exchange.waited
        super().endheaders(message_body, encode_chunked=encode_chunked)

    def _new_conn(self) -> socket.socket:
        exchange.dialled = True
        try:
            addresses = addresses_of(self._dns_host)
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
