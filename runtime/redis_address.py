"""Parses a Redis URL into settings for both redis-py and Celery, which each accept only their own URL format."""

import re
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, quote

from redis.connection import parse_url

from .errors import UsageError

# redis-py's parser accepts more than this, such as a path that is not a database number.
_URL = re.compile(r"(rediss?://[^/?#]*/*\d*/*|unix://([^/?#]*@)?/[^?#]+)(\?[^#]*)?", re.I)
_BAD_FORMAT = (
    "it must look like redis://host:6379/0, rediss://host:6379/0 or unix:///path/redis.sock?db=0. "
    "Any / ? # or @ in a password must be percent-escaped"
)
_TIMEOUTS = {"socket_connect_timeout": 3.0, "socket_timeout": 10.0}
_WHOLE_NUMBERS = ("db", "health_check_interval", "ssl_min_version")
# The options that both libraries support.
_SUPPORTED = {
    *_TIMEOUTS, *_WHOLE_NUMBERS, "socket_keepalive", "retry_on_timeout", "username", "password", "client_name",
    "ssl_check_hostname", "ssl_cert_reqs", "ssl_password", "ssl_ciphers", "ssl_ca_certs", "ssl_ca_path", "ssl_ca_data",
    "ssl_certfile", "ssl_keyfile",
}  # fmt: skip


class RedisUrlError(UsageError, ValueError):
    """A Redis URL is not valid. The message never quotes the URL, which may contain a password."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"CRAWLYARD_REDIS_URL is not valid: {cause}.")


@dataclass(frozen=True, repr=False)
class RedisAddress:
    scheme: str  # redis, rediss or unix
    location: str  # the escaped user name and password, then a host and port or a socket path
    db: int
    options: dict[str, Any]  # redis-py and Celery's transport use the same names for these
    tls: dict[str, Any]

    @property
    def client_url(self) -> str:
        """The URL for redis-py, which also needs `options` and `tls`."""
        return f"{self.scheme}://{self.location}?db={self.db}"

    @property
    def celery_settings(self) -> dict[str, Any]:
        if self.scheme == "unix":
            url = f"redis+socket://{self.location}" + (f"?virtual_host={self.db}" if self.db else "")
        else:
            url = f"{self.scheme}://{self.location}/{self.db}"
        return {"broker_url": url, "broker_transport_options": dict(self.options), "broker_use_ssl": self.tls or False}


def parse_redis_address(url: str) -> RedisAddress:
    """Parses a URL in redis-py's or Celery's format. Raises RedisUrlError if it is not valid."""
    url = re.sub(r"(?i)^(redis\+)?socket:", "unix:", re.sub(r"(?<=[?&])virtual_host=", "db=", url))
    scheme, options = url.partition(":")[0].lower(), _checked_options(url)
    options.pop("connection_class", None)
    tls = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    if scheme == "rediss":
        mode = "CERT_" + tls.get("ssl_cert_reqs", "required").upper().removeprefix("SSL.").removeprefix("CERT_")
        if mode not in ssl.VerifyMode.__members__:
            raise RedisUrlError("ssl_cert_reqs must be required, optional or none")
        tls["ssl_cert_reqs"] = ssl.VerifyMode[mode].value
        tls["ssl_check_hostname"] = mode != "CERT_NONE" and tls.get("ssl_check_hostname", True)
    elif tls:
        raise RedisUrlError(f"{next(iter(tls))} needs rediss://. Change the scheme, or remove the option")

    user, password = (quote(options.pop(name, ""), safe="") for name in ("username", "password"))
    location = f"{user}:{password}@" if user or password else ""
    if scheme == "unix":
        options.pop("socket_keepalive", None)  # applies only to TCP
        location += quote(options.pop("path"))
    else:
        host, port = options.pop("host", "localhost"), options.pop("port", 0) or 6379
        location += f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return RedisAddress(scheme, location, options.pop("db", 0), options, tls)


def _checked_options(url: str) -> dict[str, Any]:
    if ";" in url and url.count("://") > 1:
        raise RedisUrlError("it lists several servers. Give only one server")
    if not _URL.fullmatch(url):
        raise RedisUrlError(_BAD_FORMAT)
    query = parse_qs(url.partition("?")[2])
    if unsupported := [name[:40] if name.isidentifier() else "given" for name in query if name not in _SUPPORTED]:
        raise RedisUrlError(f"the option {unsupported[0]} is not supported. Remove it")
    if len(set(query.get("db", ()))) > 1:
        raise RedisUrlError("db and virtual_host name different databases. Give only one of them")
    try:
        options: dict[str, Any] = _TIMEOUTS | parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError as error:  # its message may quote part of the password
        option = re.match(r"Invalid value for '(\w+)'", str(error))
        raise RedisUrlError(f"{option[1]} must be a number" if option else _BAD_FORMAT) from None
    if wrong := [name for name in _TIMEOUTS if not 0 < options[name] <= 86400]:
        raise RedisUrlError(f"{wrong[0]} must be a number of seconds above 0 and at most 86400")
    if wrong := [name for name in _WHOLE_NUMBERS if options.get(name, 0) < 0]:
        raise RedisUrlError(f"{wrong[0]} must be a whole number, 0 or more")
    return options
