"""Checks and reads the URLs of proxies."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from crawlyard.crawling.policy.urls import host_of, normalise

SOCKS_PORT = 1080
MAX_SOCKS_FIELD_BYTES = 127  # SOCKS5 allows 255, but PySocks encodes a greater length wrongly


class SocksProxy(NamedTuple):
    host: str
    port: int
    user: str
    password: str
    resolves_names: bool  # True for socks5h://, which leaves DNS lookups to the proxy


def is_socks(proxy: str | None) -> bool:
    return bool(proxy and proxy.startswith("socks"))


def checked_proxy(text: str) -> str:
    """Returns a proxy's URL with a lowercase scheme, which is http by default. An error never quotes the URL."""
    scheme, mark, rest = text.partition("://")
    url = f"{scheme.lower()}://{rest}" if mark else f"http://{text}"
    if is_socks(url):
        parse_socks(url)
    elif not normalise(url):
        raise _wrong_form()
    return url


def parse_socks(url: str) -> SocksProxy:
    """Reads a socks5:// or socks5h:// URL. Raises ValueError if it is not valid."""
    scheme, _, rest = url.partition("://")
    try:
        parts = urlsplit(url)
        port = parts.port or SOCKS_PORT
    except ValueError:  # Its message may quote a part of the password.
        raise _wrong_form() from None
    as_http = normalise(f"http://{rest}")
    if scheme not in ("socks5", "socks5h") or not as_http or rest.removesuffix("/") != parts.netloc:
        raise _wrong_form()
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if bool(user) != bool(password):
        raise ValueError("a SOCKS5 proxy needs both a user name and a password, or neither")
    if max(len(user.encode()), len(password.encode())) > MAX_SOCKS_FIELD_BYTES:
        raise ValueError(f"a SOCKS5 user name or password can have at most {MAX_SOCKS_FIELD_BYTES} bytes")
    return SocksProxy(host_of(as_http), port, user, password, resolves_names=scheme == "socks5h")


def _wrong_form() -> ValueError:
    return ValueError(
        "it must have the form SCHEME://HOST:PORT or SCHEME://USER:PASSWORD@HOST:PORT, "
        "where SCHEME is http, https, socks5 or socks5h. In a password, write / ? # and @ as %2F %3F %23 and %40"
    )
