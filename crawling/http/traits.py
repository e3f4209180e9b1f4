"""Sums up, for the audit, what a response's headers and certificate say."""

import re
from enum import IntEnum
from functools import lru_cache

_LASTING = re.compile(r"max-age\s*=\s*\"?0*[1-9]|immutable", re.I)


class Trait(IntEnum):
    """The bits of `urls.traits`."""

    COMPRESSED = 1
    CACHEABLE = 2
    HSTS = 4
    CONTENT_SECURITY_POLICY = 8
    NOSNIFF = 16
    FRAMING_LIMITED = 32
    LOCATION_HAS_FRAGMENT = 64


_SHOWN_BY_PRESENCE = {
    "content-encoding": Trait.COMPRESSED,
    "expires": Trait.CACHEABLE,
    "strict-transport-security": Trait.HSTS,
    "x-content-type-options": Trait.NOSNIFF,
    "x-frame-options": Trait.FRAMING_LIMITED,
}
TELLING_HEADERS = {*_SHOWN_BY_PRESENCE, "cache-control", "content-security-policy", "location"}


def traits_of(name: str, value: str) -> int:
    """Return the traits that one of TELLING_HEADERS shows."""
    if name == "cache-control":
        return Trait.CACHEABLE if _LASTING.search(value) else 0
    if name == "content-security-policy":
        return Trait.CONTENT_SECURITY_POLICY | (Trait.FRAMING_LIMITED if "frame-ancestors" in value.lower() else 0)
    if name == "location":
        return Trait.LOCATION_HAS_FRAGMENT if "#" in value else 0
    return _SHOWN_BY_PRESENCE[name]


@lru_cache(maxsize=1000)
def certificate_end(certificate: bytes) -> float | None:
    """Return when a DER certificate expires, or None if it cannot be read. `ssl` tells that only of a verified one."""
    from cryptography import x509  # slow to import, and only TLS needs it

    try:
        return x509.load_der_x509_certificate(certificate).not_valid_after_utc.timestamp()
    except (ValueError, x509.InvalidVersion):
        return None
