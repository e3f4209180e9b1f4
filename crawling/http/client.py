"""Fetches one URL with requests. It follows no redirect and decodes nothing."""

import contextlib
import itertools
import ssl
import threading
import time
import warnings
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import requests
import requests.adapters
import urllib3
from requests.structures import CaseInsensitiveDict

from crawlyard.crawling.options import DEFAULT_USER_AGENT, CrawlOptions
from crawlyard.crawling.policy.urls import host_of, origin_of, target_of
from crawlyard.crawling.records import MEANINGFUL_HEADERS, Cached, Fault, FaultError, Job, Response, Result, storable

from .addresses import is_private_host
from .compression import decompress
from .connections import PlainConnection, TlsConnection, Turn, exchange, refuse_private, tls_context
from .cookies import Cookies
from .media import body_limit, looks_binary

_KEPT_HEADERS = {"location", "content-encoding", "retry-after", "date", "etag", "last-modified", *MEANINGFUL_HEADERS}
_ACCEPT = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Accept-Encoding": "gzip, deflate, br, zstd"}
_WORTH_DRAINING = 32_768  # reading this much costs less than a new connection
_MAX_POOLS = 32
_CHUNK = 262_144

warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)


class AskAgainError(Exception):
    """The try says nothing about the URL: a kept-alive connection had closed, or a 304 came with other directives."""


class Resource(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class _Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, options: CrawlOptions) -> None:
        super().__init__(pool_connections=_MAX_POOLS, pool_maxsize=max(options.connections, 16))
        self._options = options
        self._pools: dict[str, Any] = {}
        self._lock = threading.Lock()

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        origin = origin_of(request.url)
        return self._pools.get(origin) or self._new_pool(origin)

    def _new_pool(self, origin: str) -> Any:
        options = self._options
        settings: dict[str, Any] = {}
        if origin.startswith("https") or (options.proxy or "").startswith("https"):
            settings["ssl_context"] = tls_context(options.ca_bundle, options.insecure)
            settings["cert_reqs"] = "CERT_NONE" if options.insecure else "CERT_REQUIRED"
        with self._lock:
            if len(self._pools) >= _MAX_POOLS:
                self._pools.clear()
            manager = self.proxy_manager_for(options.proxy) if options.proxy else self.poolmanager
            pool = self._pools[origin] = manager.connection_from_url(origin, settings)
            pool.ConnectionCls = TlsConnection if pool.scheme == "https" else PlainConnection
            return pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The pool's TLS context already holds the trusted certificates."""

    def request_url(self, request: Any, proxies: Any) -> str:
        return "/"  # urllib3 would requote the real target, so the connection takes it from `exchange`

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp  # a requests.Response would only copy the headers and parse the cookies again

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.close()
        super().close()


class Client:
    """One crawl's connections and cookies for one domain. Threads may share it."""

    def __init__(self, options: CrawlOptions, seed_origins: Collection[str], cookies: Cookies) -> None:
        self.cookies = cookies
        self._options = options
        self._seed_origins = seed_origins
        self._credentials = options.credential_headers()
        self._agents = itertools.cycle(
            [agent.encode().decode("latin-1") for agent in options.user_agent or [DEFAULT_USER_AGENT]]
        )
        self._pinned = {host: address for host, _, address in (pair.partition(":") for pair in options.resolve)}
        self._adapter = _Adapter(options)

    def close(self) -> None:
        self._adapter.close()

    def fetch(self, job: Job, *, may_be_stale: bool = False, turn: Turn | None = None) -> Result:
        """Every fault becomes part of the result. Raises only AskAgainError."""
        result = Result(job, sent_at=time.time())
        started = time.monotonic()
        exchange.deadline = started + self._options.timeout
        exchange.dialled = exchange.received = False
        exchange.turn, exchange.waited = turn, 0.0
        try:
            response = self._send(job.url, _conditions(job.cached) if job.cached else {})
            try:
                self._read(response, result)
            finally:
                if not response.isclosed():
                    response.close()
                response.release_conn()
        except Exception as error:  # whatever a server provokes must cost only this URL
            fault, detail = _name_fault(error, self._options.timeout)
            if may_be_stale and fault is Fault.CONNECTION and not (exchange.dialled or exchange.received):
                raise AskAgainError from error
            result.fail(Fault.TRUNCATED if fault is Fault.CONNECTION and result.status else fault, detail)
        if result.status == 304 and job.cached and job.cached.headers is not None:
            names = [name for name in MEANINGFUL_HEADERS[1:] if name in result.headers]
            if any(result.headers[name] != job.cached.headers.get(name) for name in names):
                job.cached = None
                raise AskAgainError
            result.is_reused = True
        result.seconds = time.monotonic() - started - exchange.waited
        result.has_cookies = not self.cookies.is_empty
        return result

    def fetch_resource(self, url: str, method: str, headers: dict[str, str], body: bytes | None) -> Resource:
        """For a page's scripts, under the same rules for addresses and credentials. Any fault is raised."""
        exchange.deadline = time.monotonic() + self._options.timeout
        exchange.turn = None
        if body or method in ("POST", "PUT", "PATCH"):
            headers = headers | {"Content-Length": str(len(body or b""))}
        response = self._send(url, headers, method, body)
        with contextlib.closing(response):
            if "set-cookie" in response.headers:
                self.cookies.accept(url, _CookieSource(response))
            content = response.read(self._options.max_bytes + 1, decode_content=False)
        if len(content) > self._options.max_bytes:
            raise FaultError(Fault.TOO_LARGE, url)
        content = decompress(content, response.headers.getlist("content-encoding"), self._options.max_bytes)
        return Resource(response.status, {name.lower(): value for name, value in response.headers.items()}, content)

    def _send(self, url: str, more_headers: dict[str, str], method: str = "GET", body: bytes | None = None) -> Any:
        options, origin = self._options, origin_of(url)
        # The proxy is the user's own choice. It does the dialling, so the target can only be checked by name.
        exchange.allow_private = options.allow_private or bool(options.proxy)
        exchange.pinned = self._pinned
        if options.proxy and not options.allow_private and is_private_host(host_of(url)):
            raise refuse_private(host_of(url))
        exchange.target = url if options.proxy and url.startswith("http:") else target_of(url)
        headers = {"Host": origin.partition("//")[2], "User-Agent": next(self._agents), **_ACCEPT, **more_headers}
        if self._credentials and origin in self._seed_origins:
            headers.update(self._credentials)
        if set_by_site := self.cookies.header_for(url):
            headers["Cookie"] = _merge_cookies(headers.get("Cookie"), set_by_site)
        request = requests.PreparedRequest()
        request.method, request.url, request.headers = method, url, CaseInsensitiveDict(headers)
        request.body = body
        return self._adapter.send(request, stream=True, timeout=options.timeout)

    def _read(self, response: Any, result: Result) -> None:
        result.status = response.status
        result.size = response.length_remaining if "content-length" in response.headers else None
        sets_cookies = False
        for name, value in response.headers.iteritems():
            name = name.lower()
            if name in _KEPT_HEADERS:
                result.headers.setdefault(name, []).append(value)
            elif name == "set-cookie":
                sets_cookies = True
        result.content_type = storable(result.headers.get("content-type", [""])[-1][:255]) or None
        if self._options.keep_bodies and result.job.role == "page":
            kept = [(name, value) for name, value in response.headers.iteritems() if name.lower() != "set-cookie"]
            result.response = Response([(storable(name), storable(value)) for name, value in kept])
        if sets_cookies:
            self.cookies.accept(result.job.url, _CookieSource(response))
        if result.size is not None and result.size >= 2**62:
            result.size = None
        if limit := body_limit(result, self._options.max_bytes):
            result.max_bytes = limit
            self._read_body(response, result)
        elif result.size is not None and result.size <= (1024 if result.is_success else _WORTH_DRAINING):
            exchange.deadline = min(exchange.deadline, time.monotonic() + 0.2)
            with contextlib.suppress(urllib3.exceptions.HTTPError):
                result.downloaded = len(response.read(decode_content=False))
        announces_a_body = response.headers.get("content-length", "0") != "0" or "transfer-encoding" in response.headers
        if result.status == 304 and not announces_a_body:
            response.read()
        elif result.status in (204, 304):  # a body sent against the rules would open the next response
            response.close()

    def _read_body(self, response: Any, result: Result) -> None:
        keeps_the_start = result.job.role == "robots"
        too_large = FaultError(Fault.TOO_LARGE, f"the body is over {result.max_bytes} bytes; see --max-bytes")
        chunks: list[bytes] = []
        if not result.content_type and "content-encoding" not in result.headers and result.job.role == "page":
            chunks.append(response.read(512, decode_content=False))
            result.downloaded = len(chunks[0])
            if looks_binary(chunks[0]) and not result.job.is_seed:
                return
        if (result.size or 0) > result.max_bytes and not keeps_the_start:
            raise too_large
        while not response.isclosed() and (chunk := response.read(_CHUNK, decode_content=False)):
            chunks.append(chunk)
            result.downloaded += len(chunk)
            if result.downloaded > result.max_bytes:
                if not keeps_the_start:
                    raise too_large
                break
        else:
            if result.size is not None and result.downloaded < result.size:
                raise FaultError(Fault.TRUNCATED, f"got {result.downloaded} of {result.size} bytes")
        result.body = b"".join(chunks)


def _conditions(cached: Cached) -> dict[str, str]:
    validators = {"If-None-Match": cached.etag, "If-Modified-Since": cached.last_modified}
    return {name: value for name, value in validators.items() if value and value.isascii() and value.isprintable()}


class _CookieSource:
    """The face of a response that http.cookiejar expects."""

    def __init__(self, response: Any) -> None:
        self.get_all = response.headers.getlist

    def info(self) -> "_CookieSource":
        return self


def _merge_cookies(given: str | None, set_by_site: str) -> str:
    """A cookie that the site has renewed replaces the one the user gave."""
    renewed = {pair.partition("=")[0] for pair in set_by_site.split("; ")}
    kept = [pair.strip() for pair in (given or "").split(";") if pair.strip().partition("=")[0] not in {*renewed, ""}]
    return "; ".join([*kept, set_by_site])


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _name_fault(error: Exception, timeout: float) -> tuple[Fault, str]:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, FaultError):
            return cause.fault, str(cause)
        if isinstance(cause, TimeoutError):
            return Fault.TIMEOUT, f"no complete answer within {timeout:g} s"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Fault.TLS, f"{cause.verify_message}; see --ca-bundle and --insecure"
        if isinstance(cause, ssl.SSLError) and not exchange.received and "EOF" not in str(cause):
            return Fault.TLS, f"the TLS handshake failed ({cause.reason}); the site may only speak http://"
    root = causes[-1]
    if isinstance(root, OSError):
        return Fault.CONNECTION, root.strerror or str(root)
    # Only the name: the message of a protocol error quotes headers, which may hold secrets.
    return Fault.CONNECTION, f"the answer broke off or was not HTTP ({type(root).__name__})"
