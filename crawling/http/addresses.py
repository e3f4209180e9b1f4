"""Finds a host's registrable domain and its addresses, and tells whether those are private."""

import ipaddress
import os
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from functools import cache, lru_cache
from typing import Any

DNS_CACHE_SECONDS = 60  # the system's resolver hides the record's TTL, so answers are kept only briefly
LOOK_UP_SECONDS = 5.0  # for a look-up that is not part of a request
_MAX_CACHED_HOSTS = 10_000
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None


@lru_cache(maxsize=20_000)
def domain_of(host: str) -> str:
    """Return the registrable domain, which is the unit of politeness. An IP address is its own domain."""
    if as_address(host):
        return host
    name = host.rstrip(".") or host
    return _public_suffixes("xn--" in name).privatesuffix(name) or name if "." in name else name


@cache
def _public_suffixes(with_punycode: bool) -> Any:
    """Load the public suffix list. Punycode is optional, because encoding the names takes most of the time."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=with_punycode)


def is_private(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        if parsed.is_site_local:
            return True
        # These forms carry an IPv4 address, and reach whatever that does.
        carries_ipv4 = parsed in _NAT64 or int(parsed) < 1 << 32
        parsed = parsed.ipv4_mapped or parsed.sixtofour or parsed
        if carries_ipv4:
            parsed = ipaddress.IPv4Address(int(parsed) & 0xFFFFFFFF)
    return not parsed.is_global or parsed.is_multicast


def pinned_addresses(pairs: Iterable[str]) -> dict[str, str]:
    """Map the hosts of --resolve's HOST:IP pairs to their addresses."""
    return {_bare_name(host): address for host, _, address in (pair.partition(":") for pair in pairs)}


def is_pinned(host: str, pinned: Mapping[str, str]) -> bool:
    return _bare_name(host) in pinned


def _bare_name(host: str) -> str:
    return host.lower().rstrip(".")


class _Resolver:
    """Looks hosts up with a deadline, and keeps the answers.

    The system's resolver cannot be interrupted, so it runs in a thread that the caller can leave behind. Each host
    has its own, shared by all who ask for it: in a pool, hosts that hang would take every place.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._answers: dict[str, tuple[float, tuple[str, ...]]] = {}  # each with the time that it expires
        self._pending: dict[str, Future[tuple[str, ...]]] = {}

    def resolve(self, host: str, seconds: float) -> tuple[str, ...]:
        with self._lock:
            expires, addresses = self._answers.get(host, (0.0, ()))
            if addresses and time.monotonic() < expires:
                return addresses
            if (answer := self._pending.get(host)) is None:
                answer = Future()
                threading.Thread(target=self._ask, args=(host, answer), name="dns", daemon=True).start()
                self._pending[host] = answer
        return answer.result(seconds)

    def _ask(self, host: str, answer: Future[tuple[str, ...]]) -> None:
        try:
            addresses = _look_up(host, socket.SOCK_STREAM)
        except Exception as error:
            with self._lock:
                self._pending.pop(host, None)
            answer.set_exception(error)
            return
        with self._lock:
            self._pending.pop(host, None)
            if len(self._answers) >= _MAX_CACHED_HOSTS:
                self._answers.clear()
            self._answers[host] = time.monotonic() + DNS_CACHE_SECONDS, addresses
        answer.set_result(addresses)


_resolver = _Resolver()
os.register_at_fork(after_in_child=_resolver.reset)  # its threads stay with the parent


def addresses_of(host: str, pinned: Mapping[str, str] | None = None, seconds: float | None = None) -> tuple[str, ...]:
    """Return the host's pinned address, or else look it up. Raises socket.gaierror, or TimeoutError after `seconds`."""
    if pinned:
        host = pinned.get(_bare_name(host), host)
    if address := as_address(host):
        return (str(address),)
    return _resolver.resolve(host, LOOK_UP_SECONDS if seconds is None else seconds)


def _look_up(host: str, kind: socket.SocketKind) -> tuple[str, ...]:
    if host.rstrip(".").endswith(".localhost"):  # browsers never ask DNS for these
        host = "localhost"
    try:
        answers = socket.getaddrinfo(host, None, type=kind)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from None
    return tuple(dict.fromkeys(str(answer[4][0]) for answer in answers))


def is_private_host(host: str, pinned: Mapping[str, str] | None = None) -> bool:
    """Tell whether all of the host's addresses are private. A host that is not found in time has none."""
    try:
        return all(map(is_private, addresses_of(host, pinned)))
    except OSError:
        return False
