"""Finds a host's registrable domain and its addresses, and tells whether those are private."""

import ipaddress
import socket
import time
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

DNS_CACHE_SECONDS = 60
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


def _bare_name(host: str) -> str:
    return host.lower().rstrip(".")


def addresses_of(host: str, pinned: Mapping[str, str] | None = None) -> tuple[str, ...]:
    """Return the host's pinned address, or else look it up. Raises socket.gaierror."""
    if pinned:
        host = pinned.get(_bare_name(host), host)
    if address := as_address(host):
        return (str(address),)
    # The system's resolver hides the record's TTL, so answers are kept only briefly.
    return _look_up(host, int(time.monotonic() // DNS_CACHE_SECONDS))


@lru_cache(maxsize=10_000)
def _look_up(host: str, _period: int) -> tuple[str, ...]:
    if host.rstrip(".").endswith(".localhost"):  # browsers never ask DNS for these
        host = "localhost"
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from None
    return tuple(dict.fromkeys(str(answer[4][0]) for answer in answers))


def is_private_host(host: str, pinned: Mapping[str, str] | None = None) -> bool:
    """Tell whether all of the host's addresses are private. A host that is not found has none."""
    try:
        return all(map(is_private, addresses_of(host, pinned)))
    except OSError:
        return False
