"""Connects to whichever of a host's addresses responds first, as browsers do (RFC 8305, "Happy Eyeballs")."""

import errno
import os
import selectors
import socket
import time
from collections import deque
from collections.abc import Sequence
from itertools import chain, zip_longest

HEAD_START_SECONDS = 0.25  # how long an address may stay silent before the next one is tried as well


def alternate_families(addresses: Sequence[str]) -> list[str]:
    """Alternates between IPv6 and IPv4, because usually a whole family is unreachable. The first address stays first."""
    same = [address for address in addresses if (":" in address) == (":" in addresses[0])]
    other = [address for address in addresses if address not in same]
    return list(filter(None, chain.from_iterable(zip_longest(same, other))))


def connect_to_any(addresses: Sequence[str], port: int, seconds: float) -> socket.socket:
    """Returns a non-blocking socket connected to one of the addresses. Raises TimeoutError, or the last one's error."""
    deadline, untried = time.monotonic() + seconds, deque(alternate_families(addresses))
    last_error = OSError("the host has no address")
    with selectors.DefaultSelector() as connecting:
        try:
            while untried or connecting.get_map():
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError("timed out")
                if untried:
                    try:
                        sock = _start_connecting(untried.popleft(), port)
                    except OSError as error:
                        last_error = error
                        continue
                    connecting.register(sock, selectors.EVENT_WRITE, sock)
                for key, _ in connecting.select(min(left, HEAD_START_SECONDS) if untried else left):
                    ready: socket.socket = connecting.unregister(key.fileobj).data
                    if not (code := ready.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                        return ready
                    ready.close()
                    last_error = OSError(code, os.strerror(code))
        finally:
            for key in connecting.get_map().values():
                key.data.close()
    raise last_error


def _start_connecting(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    sock.setblocking(False)
    if (code := sock.connect_ex((address, port))) not in (0, errno.EINPROGRESS):
        sock.close()
        raise OSError(code, os.strerror(code))
    return sock
