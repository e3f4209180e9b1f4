"""Posts to one of the user's own servers, such as a webhook."""

from typing import Any

import requests

from .connections import BaseAdapter
from .exchange import exchange


class _DeadlineAdapter(BaseAdapter):
    """Limits a request's total time, but leaves certificates and URL quoting to the `requests` library."""

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        exchange.target = self.request_url(request, proxies)
        return super().get_connection_with_tls_context(request, verify, proxies, cert)


def post(url: str, body: str | bytes, headers: dict[str, str], seconds: float, proxy: str | None = None) -> int:
    """Posts to one of the user's own servers, and returns the status. `seconds` includes the DNS lookup."""
    exchange.begin(seconds)
    exchange.allow_private, exchange.pinned, exchange.proxy = True, {}, proxy
    proxies = dict.fromkeys(("http", "https"), proxy or "")  # an empty value stops requests from choosing a proxy
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _DeadlineAdapter())
        with session.post(
            url, body, headers=headers, timeout=seconds, proxies=proxies, allow_redirects=False, stream=True
        ) as reply:
            return reply.status_code
