"""Shares a request's state between the client and its connection, because requests has no parameter for that."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from types import MappingProxyType

from .proxy_urls import SocksProxy

Turn = AbstractContextManager[float]  # waits for the rate limit, yields the seconds waited, and is held while sending


class Exchange(threading.local):
    """Holds the state of the request that this thread is making."""

    # Set by the client.
    target = "/"
    deadline = 0.0
    allow_private = False
    proxy: str | None = None  # an HTTP proxy
    socks_proxy: SocksProxy | None = None
    pinned: Mapping[str, str] = MappingProxyType({})  # from --resolve
    turn: Turn | None = None

    # Set by the connection.
    opened_connection = False
    received = False
    waited = 0.0
    certificate: bytes | None = None
    incomplete_chain = ""  # the PEM certificates of a server that was rejected because their issuer is unknown

    def begin(self, timeout: float, turn: Turn | None = None) -> None:
        """Resets the state and starts the deadline for a new request."""
        self.deadline = time.monotonic() + timeout
        self.turn, self.waited = turn, 0.0
        self.opened_connection = self.received = False
        self.certificate, self.incomplete_chain = None, ""

    @contextmanager
    def interrupted(self) -> Iterator[None]:
        """Lets other requests run within this one's deadline, and then restores its state."""
        state, self.turn = dict(vars(self)), None
        try:
            yield
        finally:
            vars(self).update(state)

    def time_left(self) -> float:
        """Returns the seconds until the deadline, or raises TimeoutError."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("timed out")
        return left

    def limit_wait(self, sock: socket.socket) -> None:
        """Sets the socket's timeout to the remaining time, or raises TimeoutError."""
        # Each change is a system call that causes a thread switch, so changes of a few milliseconds are skipped.
        if abs((left := self.time_left()) - (sock.gettimeout() or 0)) > min(0.02, left / 2):
            sock.settimeout(left)


exchange = Exchange()
