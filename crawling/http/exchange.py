"""Carries a request's state between the client and its connection, for which requests has no parameter."""

import socket
import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from types import MappingProxyType

Turn = AbstractContextManager[float]  # held while a request is written; gives how long it was waited for


class Exchange(threading.local):
    """Holds the state of the request that this thread is making."""

    # Set by the client.
    target = "/"
    deadline = 0.0
    allow_private = False
    proxy: str | None = None
    pinned: Mapping[str, str] = MappingProxyType({})  # by --resolve
    turn: Turn | None = None

    # Set by the connection.
    dialled = False
    received = False
    waited = 0.0
    certificate: bytes | None = None

    def begin(self, timeout: float, turn: Turn | None = None) -> None:
        """Start the deadline of a new request, and forget the last one."""
        self.deadline = time.monotonic() + timeout
        self.turn, self.waited = turn, 0.0
        self.dialled = self.received = False
        self.certificate = None

    def time_left(self) -> float:
        """Return the seconds until the deadline, or raise TimeoutError."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("timed out")
        return left

    def limit_wait(self, sock: socket.socket) -> None:
        """Give the socket the time that is left, or raise TimeoutError."""
        # Each change is a system call that makes the threads swap, so one of a few milliseconds is not made.
        if abs((left := self.time_left()) - (sock.gettimeout() or 0)) > min(0.02, left / 2):
            sock.settimeout(left)


exchange = Exchange()
