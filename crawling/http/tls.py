"""Builds the TLS contexts for a crawl's connections."""

import ssl
from functools import lru_cache
from typing import Any

import requests.utils

from .exchange import exchange

# Python's own list leaves out RSA key exchange and CBC with SHA-1, which browsers still offer.
_BROWSER_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:RSA+AESGCM:RSA+AES:!aNULL:!aDSS:!AESCCM:!PSK"
_LEGACY_SERVER_CONNECT = 4  # for servers without secure renegotiation; `ssl` has this constant from Python 3.12
_UNKNOWN_ISSUER = 20  # OpenSSL's "unable to get local issuer certificate"


class _KeepsIncompleteChain:
    """Keeps the server's certificates in `exchange` if the handshake fails because an issuer is unknown."""

    _sslobj: Any

    def do_handshake(self, *args: Any) -> None:
        try:
            super().do_handshake(*args)  # type: ignore[misc]
        except ssl.SSLCertVerificationError as error:
            if error.verify_code == _UNKNOWN_ISSUER:
                # This method is public only from Python 3.13.
                chain = self._sslobj.get_unverified_chain() or []
                exchange.incomplete_chain = "".join(certificate.public_bytes() for certificate in chain)
            raise


class _Socket(_KeepsIncompleteChain, ssl.SSLSocket):
    """A direct TLS connection."""


class _Tunnel(_KeepsIncompleteChain, ssl.SSLObject):
    """A TLS connection inside the TLS connection to a proxy."""


@lru_cache(maxsize=16)
def tls_context(extra_certificates: str | None, insecure: bool) -> ssl.SSLContext:
    """Builds a TLS context. It is shared, because loading the trusted certificates costs 34 ms of CPU."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers(_BROWSER_CIPHERS)
    if insecure:
        context.set_ciphers(_BROWSER_CIPHERS + ":@SECLEVEL=0")  # also short keys and SHA-1 signatures
        context.options |= _LEGACY_SERVER_CONNECT
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    context.sslsocket_class, context.sslobject_class = _Socket, _Tunnel
    context.load_default_certs()
    context.load_verify_locations(requests.utils.DEFAULT_CA_BUNDLE_PATH)
    if extra_certificates:
        context.load_verify_locations(cadata=extra_certificates)
    return context
