"""Every operation, once. The command and the dashboard call it, and it is the public Python API.

Its names load on first use, so that a command imports only the modules that it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .client import (
        CrawlHandle,
        CrawlOptions,
        Crawlyard,
        CrawlyardError,
        Link,
        Page,
        Status,
        open_crawlyard,
        session,
    )

__all__ = [
    "CrawlHandle",
    "CrawlOptions",
    "Crawlyard",
    "CrawlyardError",
    "Link",
    "Page",
    "Status",
    "open_crawlyard",
    "session",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("crawlyard.api.client"), name)
