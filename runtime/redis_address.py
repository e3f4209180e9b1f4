"""Reads a Redis address in Celery's or redis-py's spelling. Each knows only its own, so neither gets it as typed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

_SOCKET_SCHEMES = ("redis+socket", "socket", "unix")
_FORM = "it must look like redis://host:6379/0, rediss://host:6379/0 or unix:///path/redis.sock?db=0"
_TIME_LIMITS = {"socket_connect_timeout": 3.0, "socket_timeout": 10.0}
_CERTIFICATE_RULES = ("none", "optional", "required")  # in the order of ssl.VerifyMode's numbers


def _whole(text: str) -> int:
    if not (text.isascii() and text.isdecimal()):
        raise ValueError
    return int(text)


def _seconds(text: str) -> float:
    if not math.isfinite(seconds := float(text)) or not 0 < seconds <= 86400:
        raise ValueError
    return seconds


def _boolean(text: str) -> bool:
    if text.lower() not in ("1", "t", "true", "y", "yes", "0", "f", "false", "n", "no"):
        raise ValueError
    return text.lower()[0] in "1ty"


def _certificate_rule(text: str) -> int:
    return _CERTIFICATE_RULES.index(text.lower().removeprefix("ssl.").removeprefix("cert_"))


# The options that both libraries can be given: how each is read, and what it must be.
_OPTIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    **dict.fromkeys(("db", "virtual_host", "health_check_interval", "ssl_min_version"), (_whole, "a whole number")),
    **dict.fromkeys(_TIME_LIMITS, (_seconds, "a number of seconds above 0, up to a day")),
    **dict.fromkeys(("socket_keepalive", "retry_on_timeout", "ssl_check_hostname"), (_boolean, "true or false")),
    **dict.fromkeys(("username", "password", "client_name", "ssl_password", "ssl_ciphers"), (str, "text")),
    **dict.fromkeys(("ssl_ca_certs", "ssl_ca_path", "ssl_ca_data", "ssl_certfile", "ssl_keyfile"), (str, "text")),
    "ssl_cert_reqs": (_certificate_rule, "required, optional or none"),
}


@dataclass(frozen=True, repr=False)
class RedisAddress:
    scheme: str  # redis, rediss or unix
    location: str  # with the user name and password, escaped: a host and port, or a socket's path
    db: int
    options: dict[str, Any]  # redis-py's connection and Celery's transport have the same names for these
    tls: dict[str, Any]

    @property
    def client_url(self) -> str:
        """The address for redis-py, which needs `options` and `tls` too."""
        return f"{self.scheme}://{self.location}?db={self.db}"

    @property
    def celery_settings(self) -> dict[str, Any]:
        if self.scheme == "unix":
            url = f"redis+socket://{self.location}" + (f"?virtual_host={self.db}" if self.db else "")
        else:
            url = f"{self.scheme}://{self.location}/{self.db}"
        return {"broker_url": url, "broker_transport_options": dict(self.options), "broker_use_ssl": self.tls or False}


def parse_redis_address(url: str) -> RedisAddress:
    """Read an address, or raise a ValueError that says what is wrong and quotes no secret."""
    if ";" in url and url.count("://") > 1:
        raise ValueError("give one server, not a list")
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ValueError(f"{_FORM}, with any / ? # or @ in a password percent-escaped") from None
    is_socket = parts.scheme in _SOCKET_SCHEMES
    if is_socket:
        is_complete = not parts.hostname and parts.path.startswith("/") and len(parts.path) > 1
    else:
        is_complete = parts.scheme in ("redis", "rediss") and bool(parts.netloc or url.endswith("//") or parts.path)
    path_db = "" if is_socket else parts.path.strip("/")
    if not is_complete or "://" not in url or "#" in url or (path_db and not path_db.isdecimal()):
        raise ValueError(_FORM)

    options: dict[str, Any] = _TIME_LIMITS | _read_options(parts.query)
    databases = {options.pop(name) for name in ("db", "virtual_host") if name in options}
    if len(databases) > 1:
        raise ValueError("db and virtual_host name different databases; give one")
    tls = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    if parts.scheme == "rediss":
        is_checked = bool(tls.setdefault("ssl_cert_reqs", _certificate_rule("required")))
        tls["ssl_check_hostname"] = is_checked and tls.get("ssl_check_hostname", True)
    elif tls:
        raise ValueError(f"{next(iter(tls))} needs rediss://")

    user, password = options.pop("username", ""), options.pop("password", "")
    user, password = unquote(parts.username or "") or user, unquote(parts.password or "") or password
    location = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    if is_socket:
        options.pop("socket_keepalive", None)  # it is a matter of TCP
        location += quote(unquote(parts.path))
    else:
        host = parts.hostname or "localhost"
        location += f"{f'[{host}]' if ':' in host else host}:{port or 6379}"
    db = databases.pop() if databases else int(path_db or 0)  # as in redis-py, the query outranks the path
    return RedisAddress("unix" if is_socket else parts.scheme, location, db, options, tls)


def _read_options(query: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, text in parse_qsl(query):
        if name not in _OPTIONS:
            shown = name[:40] if name.isidentifier() else "given"
            raise ValueError(f"the option {shown} is not supported; leave it out")
        read, wanted = _OPTIONS[name]
        try:
            options.setdefault(name, read(text))
        except ValueError:
            raise ValueError(f"{name} must be {wanted}") from None
    return options
