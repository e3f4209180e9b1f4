"""Makes the `requests` library block private addresses, obey the rate limit, and send paths and queries unchanged."""

import socket
import time
from contextlib import nullcontext
from typing import Any

import requests.adapters
import urllib3
import urllib3.connection

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import origin_of
from crawlyard.crawling.records import ErrorCode, PageError

from .addresses import addresses_of, is_local_name, is_private, needs_dns
from .exchange import exchange
from .proxy_urls import SocksProxy, is_socks, parse_socks
from .racing import connect_to_any
from .responses import LenientResponse
from .socks_tunnel import open_tunnel
from .tls import tls_context

_MAX_POOLS = 32


def use_proxy(proxy: str | None) -> dict[str, str]:
    """Sends this thread's next request through a proxy, or directly. Returns the `proxies` to pass to the adapter."""
    # A SOCKS proxy changes only how the socket is opened, so requests treats the connection as a direct one.
    if proxy and is_socks(proxy):
        exchange.proxy, exchange.socks_proxy = None, parse_socks(proxy)
        return {}
    exchange.proxy, exchange.socks_proxy = proxy, None
    return {"all": proxy} if proxy else {}


def private_address_error(host: str) -> PageError:
    return PageError(ErrorCode.PRIVATE_ADDRESS, f"{host} is a private address. Use --allow-private to allow it")


def look_up(host: str) -> tuple[str, ...]:
    """Resolves a host within the request's remaining time. Raises PageError on failure."""
    seconds = exchange.time_left()
    try:
        return addresses_of(host, exchange.pinned, seconds)
    except TimeoutError:
        raise PageError(ErrorCode.TIMEOUT, f"the DNS lookup of {host} took longer than --timeout") from None
    except OSError as error:
        raise PageError(ErrorCode.DNS, f"{host.rstrip('.')} was not found ({error.strerror})") from None


def refuse_private_name(host: str) -> None:
    """Raises PageError if all of the host's addresses are private. A host that is not found is left to the proxy."""
    try:
        addresses = look_up(host)
    except PageError as error:
        if error.code is not ErrorCode.DNS:
            raise
    else:
        if all(map(is_private, addresses)):
            raise private_address_error(host)


class _Connection(urllib3.connection.HTTPConnection):
    response_class = LenientResponse

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        """Writes the request line with the exact target. urllib3 has requoted `url`, so it may name another page."""
        super().putrequest(method, exchange.target, *args, **kwargs)

    def endheaders(self, *args: Any, **kwargs: Any) -> None:
        """Sends the request when the rate limit allows it. The wait does not count against the deadline."""
        # Connecting during the turn would shorten the delay before the next request, which reuses the connection.
        if self.sock is None:
            self.connect()
        assert self.sock
        with exchange.turn or nullcontext(0.0) as waited:
            exchange.waited = waited
            exchange.deadline += waited
            exchange.limit_wait(self.sock)
            super().endheaders(*args, **kwargs)

    def _new_conn(self) -> socket.socket:
        """Connects to the first of the host's allowed addresses that responds."""
        exchange.opened_connection = True
        if proxy := exchange.socks_proxy:
            sock = open_tunnel(proxy, self._socks_targets(proxy), self.port)
        else:
            sock = connect_to_any(self._allowed_addresses(), self.port, exchange.time_left())
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(max(exchange.deadline - time.monotonic(), 0.001))
        return sock

    def _allowed_addresses(self) -> tuple[str, ...]:
        addresses = look_up(self._dns_host)
        if not exchange.allow_private:
            addresses = tuple(address for address in addresses if not is_private(address))
            if not addresses:
                raise private_address_error(self.host)
        return addresses

    def _socks_targets(self, proxy: SocksProxy) -> tuple[str, ...]:
        """Returns the host's allowed addresses, or its name if the proxy is to look it up."""
        if not (proxy.resolves_names and needs_dns(self._dns_host, exchange.pinned)):
            return self._allowed_addresses()
        # Looking the name up to check its address would reveal it to the local DNS server, which socks5h prevents.
        if not exchange.allow_private and is_local_name(self.host):
            raise private_address_error(self.host)
        return (self._dns_host,)


class _TlsConnection(_Connection, urllib3.connection.HTTPSConnection):
    def connect(self) -> None:
        super().connect()
        exchange.certificate = self.sock.getpeercert(binary_form=True)  # type: ignore[union-attr]


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _TlsConnection

    def _validate_conn(self, conn: Any) -> None:
        """Connects without urllib3's warning about unverified certificates, which only --insecure can cause."""
        if conn.is_closed:
            conn.connect()


class BaseAdapter(requests.adapters.HTTPAdapter):
    """Sends requests with this module's connection classes, directly or through a proxy."""

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        manager = self.proxy_manager_for(exchange.proxy) if exchange.proxy else self.poolmanager
        manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
        return super().get_connection_with_tls_context(request, verify, proxies, cert)


class Adapter(BaseAdapter):
    """Sends a crawl's requests with this module's connection classes and the crawl's TLS options."""

    def __init__(self, options: CrawlOptions) -> None:
        super().__init__(pool_connections=_MAX_POOLS, pool_maxsize=max(options.connections, 16))
        self._options = options
        self._pools: dict[str, Any] = {}
        self.issuers: dict[str, str] = {}  # the PEM certificates that were missing from a server's chain, by origin

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        """Returns the origin's pool. Finding it again for each request, as requests does, costs 0.07 ms of CPU."""
        origin = origin_of(request.url)
        # An origin's cached pool may be from before its issuers were found, and so have the wrong TLS context.
        if origin in self.issuers or (pool := self._pools.get(origin)) is None:
            if len(self._pools) >= _MAX_POOLS:
                self._pools.clear()
            pool = self._pools[origin] = super().get_connection_with_tls_context(request, verify, proxies, cert)
        return pool

    def request_url(self, request: Any, proxies: Any) -> str:
        """Returns the exact target, which saves the 0.05 ms that requests would spend parsing the URL again."""
        return exchange.target

    def build_response(self, req: Any, resp: Any) -> requests.Response:
        """Wraps the response without copying its headers and cookies, which takes an eighth of a request's CPU time."""
        response = requests.Response()
        response.request, response.raw, response.status_code, response.headers = req, resp, resp.status, resp.headers
        return response

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        """Gives every TLS pool the shared context."""
        options = self._options
        host, pool_options = super().build_connection_pool_key_attributes(request, not options.insecure, cert)
        if host["scheme"] == "https" or (exchange.proxy or "").startswith("https"):
            extra_certificates = "\n".join(filter(None, (options.ca_bundle, self.issuers.get(origin_of(request.url)))))
            pool_options["ssl_context"] = tls_context(extra_certificates or None, options.insecure)
        return host, pool_options

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Does nothing, because requests would reload its certificates into the shared context for each connection."""

    def close(self) -> None:
        """Closes the idle connections now, instead of when their pools are garbage-collected."""
        for pool in list(self._pools.values()):
            pool.close()
        super().close()
