"""Changes a crawl that exists. What the frontier does in one step is offered here as it is."""

from collections.abc import Sequence
from typing import Any

from crawlyard.frontier import control
from crawlyard.frontier.control import SETTABLE, cancel, change_options, pause, resume, retry
from crawlyard.runtime.errors import CrawlyardError, UsageError

from .progress import current_status
from .results import Reparsed

__all__ = [
    "SETTABLE", "CrawlRunningError", "add_urls", "cancel", "change_options", "delete", "pause", "reparse", "resume",
    "retry",
]  # fmt: skip


class CrawlRunningError(CrawlyardError):
    """The crawl must not be running for this."""

    exit_status = 2


def add_urls(crawl_id: int, typed: Sequence[str], listed: Sequence[str] = ()) -> int:
    """Adds normalised seeds to a crawl, and returns how many more URLs are queued."""
    return control.add_urls(crawl_id, typed, listed)


def delete(crawl_id: int, *, force: bool = False) -> None:
    """Deletes a crawl and all its pages. Without `force`, it refuses one that is running."""
    if current_status(crawl_id).state == "running" and not force:
        raise CrawlRunningError(f"Crawl {crawl_id} is running: cancel it first, or add --force.")
    control.delete_crawl(crawl_id)


def reparse(crawl_id: int, changes: dict[str, Any]) -> Reparsed:
    """Runs new `extract` rules, or `main_text`, on a crawl's kept bodies."""
    from crawlyard.tasks.parse.reparse import reparse_crawl  # it imports the HTML parser

    if not changes:
        raise UsageError("Give a rule to run, such as --extract price=.price, or --main-text.")
    return Reparsed(*reparse_crawl(crawl_id, changes))
