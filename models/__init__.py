"""Tables, views, migrations and connections. The SQLModel classes load lazily, which saves `crawlyard status` 0.3 s."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .tables import Crawl, CrawlStat, Domain
    from .views import Link, Page

__all__ = ["Crawl", "CrawlStat", "Domain", "Link", "Page"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(".views" if name in ("Link", "Page") else ".tables", __name__), name)
