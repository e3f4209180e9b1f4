"""Chooses the proxy for a URL, from [hosts], --proxy or the variables that curl reads."""

import contextlib
import ipaddress
from collections.abc import Mapping
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from crawlyard.crawling.options.hosts import options_for
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import ErrorCode, PageError

from .addresses import as_address, is_pinned, pinned_addresses
from .proxy_urls import checked_proxy


def proxies_in_environment() -> dict[str, str]:
    """Reads this process's proxy variables, under the keys `http`, `https` and `no`."""
    found = getproxies_environment()
    proxies = {scheme: proxy for scheme in ("http", "https") if (proxy := found.get(scheme) or found.get("all"))}
    return proxies | {"no": found.get("no", "")} if proxies or "no" in found else {}


class Proxies:
    """The proxies of one crawl. The variables of the command that started it override those of this process."""

    def __init__(self, options: CrawlOptions) -> None:
        self._flag, self._pinned = options.proxy, pinned_addresses(options.resolve)
        self._variables = proxies_in_environment() | options.env_proxies
        self._hosts = options.host_credentials

    def for_url(self, url: str) -> str | None:
        """Returns the proxy's URL, or None to connect directly. Raises PageError if that URL is not valid."""
        if "proxy" in (own := options_for(url, self._hosts)):
            return str(own["proxy"]) if own["proxy"] else None
        scheme = url.partition(":")[0]
        if self._flag or not (proxy := self._variables.get(scheme)):
            return self._flag
        host = host_of(url)
        # A proxy would resolve the host itself, and so ignore --resolve.
        if is_pinned(host, self._pinned) or _is_exempt(host, self._variables):
            return None
        try:
            return checked_proxy(proxy)
        except ValueError as error:
            cause = f"the proxy in {scheme}_proxy or all_proxy is not valid: {error}"
            raise PageError(ErrorCode.PROXY, f"{cause}. Correct the variable, or unset it") from None

    def hides_lookups(self, url: str) -> bool:
        """Checks whether a URL's proxy is socks5h://, which users choose so that no local DNS query names the site."""
        with contextlib.suppress(PageError):  # It is reported when the URL is requested.
            return (self.for_url(url) or "").startswith("socks5h")
        return False


def _is_exempt(host: str, variables: Mapping[str, str]) -> bool:
    """Checks whether no_proxy lists the host, a parent domain, or a network that contains it, such as 10.0.0.0/8."""
    entries = variables.get("no", "").replace(",", " ").split()
    if not (address := as_address(host)):
        return "*" in entries or bool(proxy_bypass_environment(host.rstrip("."), {"no": ",".join(entries)}))
    for entry in entries:
        with contextlib.suppress(ValueError):
            if entry == "*" or address in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return False
