"""Opens a connection through a SOCKS5 proxy.

requests' own SOCKS connection would bypass the crawler's address checks, DNS cache and deadline. So its library,
PySocks, does only the handshake here, on a socket that the crawler has connected.
"""

import socket
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import socks

from crawlyard.crawling.records import ErrorCode, PageError

from .addresses import addresses_of
from .exchange import exchange
from .proxy_urls import MAX_SOCKS_FIELD_BYTES, SocksProxy
from .racing import alternate_families, connect_to_any

_CHECK_SETTINGS = "Check --proxy, http_proxy, https_proxy and all_proxy"


class _Handshake(socks.socksocket):  # type: ignore[misc]
    def recv_into(self, *args: Any) -> Any:
        """Reads within the request's deadline. A socket's own timeout starts again with each read."""
        exchange.limit_wait(self)
        return super().recv_into(*args)

    def open(self, proxy: SocksProxy, target: str, port: int) -> socket.socket:
        """Asks the proxy to connect to the target, and returns the connection as an ordinary socket."""
        self.set_proxy(socks.SOCKS5, rdns=True, username=proxy.user, password=proxy.password)
        self.settimeout(exchange.time_left())
        self._negotiate_SOCKS5(target, port)
        return socket.socket(fileno=self.detach())


def open_tunnel(proxy: SocksProxy, targets: Sequence[str], port: int) -> socket.socket:
    """Connects to the first target that the proxy can reach. `targets` are a host's addresses, or only its name."""
    # Views and audit checks match "the proxy" at the start of these messages.
    refusal = ""
    for target in alternate_families(targets):
        if len(target) > MAX_SOCKS_FIELD_BYTES:
            raise PageError(ErrorCode.PROXY, "the proxy cannot be sent such a long host name. Use socks5:// instead")
        with closing(_connect(proxy)) as handshake:
            try:
                return handshake.open(proxy, target, port)
            except socks.SOCKS5Error as error:
                refusal = error.msg.partition(": ")[2]
            except OSError as error:
                raise PageError(ErrorCode.PROXY, _describe(error, proxy)) from None
    message = (
        f"the proxy could not connect to the site ({refusal}). Check that the site is up, and that the proxy allows it"
    )
    raise PageError(ErrorCode.PROXY, message)


def _connect(proxy: SocksProxy) -> _Handshake:
    """Connects to the proxy itself. The user chose it, so its address may be private."""
    try:
        addresses = addresses_of(proxy.host, exchange.pinned, exchange.time_left())
        sock = connect_to_any(addresses, proxy.port, exchange.time_left())
    except OSError as error:
        reason = error.strerror or "timed out"
        raise PageError(ErrorCode.PROXY, f"the proxy failed ({reason}). {_CHECK_SETTINGS}") from None
    return _Handshake(sock.family, sock.type, sock.proto, sock.detach())


def _describe(error: OSError, proxy: SocksProxy) -> str:
    """Explains why a handshake failed."""
    if isinstance(error, socks.SOCKS5AuthError):
        if proxy.user:
            return "the proxy rejected the login. Check its user name and password"
        return "the proxy requires a login. Add USER:PASSWORD@ before the host in its URL"
    if isinstance(error, TimeoutError):
        return (
            "the proxy did not connect to the site within --timeout. Check that it is a SOCKS5 proxy and the site is up"
        )
    return f"the proxy closed the connection, or is not a SOCKS5 proxy. {_CHECK_SETTINGS}"
