"""Posts to one of the user's own servers, such as a webhook."""

import contextlib
import os
from typing import Any, NamedTuple

import requests
import urllib3

from crawlyard.crawling.records import PageError

from .connections import BaseAdapter, use_proxy
from .exchange import exchange

_MAX_ERROR_BYTES = 4096


class PostResponse(NamedTuple):
    status: int
    headers: dict[str, list[str]]  # by lowercase name
    error_text: str  # the start of the body, which is read only if the status is not 2xx


class _DeadlineAdapter(BaseAdapter):
    """Limits a request's total time, but leaves certificates and URL quoting to the `requests` library."""

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        exchange.target = self.request_url(request, proxies)
        return super().get_connection_with_tls_context(request, verify, proxies, cert)


def post(url: str, body: bytes, headers: dict[str, str], seconds: float, proxy: str | None = None) -> PostResponse:
    """Posts a body, without following redirects. `seconds` includes the DNS lookup and reading the response."""
    exchange.begin(seconds)
    exchange.allow_private, exchange.pinned = True, {}
    proxies = use_proxy(proxy)
    request = requests.Request("POST", url, headers=headers, data=body).prepare()
    verify = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or True
    # A Session would look up the system's proxy settings, which crashes a forked process on macOS.
    with (
        contextlib.closing(_DeadlineAdapter()) as adapter,
        adapter.send(request, stream=True, timeout=seconds, verify=verify, proxies=proxies) as response,
    ):
        content = b""
        if response.status_code >= 300:
            with contextlib.suppress(urllib3.exceptions.HTTPError, PageError):  # the status is still worth having
                content = response.raw.read(_MAX_ERROR_BYTES, decode_content=True)
        received = {name.lower(): [value] for name, value in response.headers.items()}
        return PostResponse(response.status_code, received, content.decode(errors="replace"))
