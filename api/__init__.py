"""The public Python API, and the embedded stack that it can start.

The names in `public` are imported on first use, because that takes a second and the command line imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        return getattr(import_module(".public", __name__), name)
