"""Matches URLs to the [hosts] tables of a config file, which set some options for a single host."""

import re
from collections.abc import Mapping
from typing import Any

from crawlyard.crawling.policy.urls import host_of, normalise

HOST_LIMITS = ("delay", "connections")
HOST_CREDENTIALS = ("header", "auth", "cookie", "proxy")

HostTables = Mapping[str, Mapping[str, Any]]  # options by HOST or HOST:PORT


def host_key(text: str) -> str:
    """Normalizes the name of a [hosts] table. Raises ValueError if it is not a host, with an optional port."""
    found = re.fullmatch(r"(\w[\w.-]*|\[[0-9a-f:.]+\])(?::(\d+))?", text, re.I)
    if not found or not (url := normalise(f"http://{text}/")):
        raise ValueError("it must be one host, such as api.example.com or localhost:8000, with no scheme, path or *")
    return f"{host_of(url)}:{int(found[2])}" if found[2] else host_of(url)


def host_and_port(url: str) -> str:
    host = host_of(url)
    return host + (url.split("/", 3)[2].removeprefix(host) or (":443" if url.startswith("https") else ":80"))


def options_for(url: str, tables: HostTables) -> dict[str, Any]:
    """Returns the options for a URL's host. A table that names its port overrides one that does not."""
    return {**tables.get(host_of(url), {}), **tables.get(host_and_port(url), {})} if tables else {}
