"""Finds a host's registrable domain and IP addresses, and checks whether the addresses are private."""

import ipaddress
import os
import socket
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from functools import cache, lru_cache
from typing import Any

from cachetools import TTLCache
from publicsuffixlist import PublicSuffixList

from crawlyard.crawling.policy.urls import host_of

DNS_CACHE_SECONDS = 60  # short, because the system resolver does not report a record's TTL
LOOK_UP_SECONDS = 5.0  # the timeout of a DNS lookup that is not part of a request
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LOCAL_SUFFIXES = (".localhost", ".localdomain", ".local", ".internal", ".home.arpa", ".lan", ".home", ".corp")


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None


@lru_cache(maxsize=20_000)
def domain_of(host: str) -> str:
    """Returns the registrable domain, which is what rate limits apply to. An IP address is its own domain."""
    if as_address(host):
        return host
    name = host.rstrip(".") or host
    return _public_suffixes("xn--" in name).privatesuffix(name) or name if "." in name else name


@cache
def _public_suffixes(with_punycode: bool) -> Any:
    """Loads the public suffix list. Punycode is optional, because encoding the names takes most of the time."""
    return PublicSuffixList(accept_encoded_idn=with_punycode)


def is_private(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        if parsed.is_site_local:
            return True
        # These forms embed an IPv4 address, and reach the same host as that address.
        carries_ipv4 = parsed in _NAT64 or int(parsed) < 1 << 32
        parsed = parsed.ipv4_mapped or parsed.sixtofour or parsed
        if carries_ipv4:
            parsed = ipaddress.IPv4Address(int(parsed) & 0xFFFFFFFF)
    return not parsed.is_global or parsed.is_multicast


def pinned_addresses(pairs: Iterable[str]) -> dict[str, str]:
    """Maps the hosts of --resolve's HOST:IP pairs to their addresses."""
    return {_bare_name(host): address for host, _, address in (pair.partition(":") for pair in pairs)}


def is_pinned(host: str, pinned: Mapping[str, str]) -> bool:
    return _bare_name(host) in pinned


def domain_of_url(url: str) -> str:
    return domain_of(host_of(url))


def needs_dns(host: str, pinned: Mapping[str, str]) -> bool:
    return not (as_address(host) or is_pinned(host, pinned))


def is_local_name(host: str) -> bool:
    """Checks, without DNS, whether a name can exist only on a private network, such as `localhost` or `db.internal`."""
    name = _bare_name(host)
    return "." not in name or name.endswith(_LOCAL_SUFFIXES)


def _bare_name(host: str) -> str:
    return host.lower().rstrip(".")


class _Resolver:
    """Resolves hosts with a timeout, and caches the addresses.

    The system resolver cannot be interrupted, so it runs in a daemon thread that callers can abandon. Each host has its
    own thread, shared by all callers. In a thread pool, hosts that hang would block all the others.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._lookups: TTLCache[str, Future[tuple[str, ...]]] = TTLCache(10_000, DNS_CACHE_SECONDS)

    def resolve(self, host: str, seconds: float) -> tuple[str, ...]:
        with self._lock:
            if not (lookup := self._lookups.get(host)):
                lookup = Future()
                threading.Thread(target=self._run, args=(host, lookup), name="dns", daemon=True).start()
                self._lookups[host] = lookup
        return lookup.result(seconds)

    def _run(self, host: str, lookup: Future[tuple[str, ...]]) -> None:
        try:
            lookup.set_result(_look_up(host, socket.SOCK_STREAM))
        except Exception as error:
            with self._lock:
                self._lookups.pop(host, None)  # failures are not cached
            lookup.set_exception(error)


_resolver = _Resolver()
os.register_at_fork(after_in_child=_resolver.reset)  # threads do not survive a fork


def addresses_of(host: str, pinned: Mapping[str, str] | None = None, seconds: float | None = None) -> tuple[str, ...]:
    """Returns the host's pinned address, or resolves it. Raises socket.gaierror, or TimeoutError after `seconds`."""
    if pinned:
        host = pinned.get(_bare_name(host), host)
    if address := as_address(host):
        return (str(address),)
    return _resolver.resolve(host, LOOK_UP_SECONDS if seconds is None else seconds)


def _look_up(host: str, kind: socket.SocketKind) -> tuple[str, ...]:
    if host.rstrip(".").endswith(".localhost"):  # browsers never ask DNS for these
        host = "localhost"
    try:
        records = socket.getaddrinfo(host, None, type=kind)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from None
    return tuple(dict.fromkeys(str(record[4][0]) for record in records))


def is_private_host(host: str, pinned: Mapping[str, str] | None = None) -> bool:
    """Checks whether all of the host's addresses are private. Returns False if it cannot be resolved in time."""
    try:
        return all(map(is_private, addresses_of(host, pinned)))
    except OSError:
        return False
