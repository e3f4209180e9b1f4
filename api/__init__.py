"""The public Python API, and the embedded stack: the local Postgres, Redis and workers that it can start.

The names in `public` take a second to import, so they load on first use. Otherwise, every command would start slowly.
The names that a parser needs load without the rest, because every parser process imports them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        module = "crawlyard.crawling.parsing.response" if name in ("Follow", "Response") else ".public"
        return getattr(import_module(module, __name__), name)
