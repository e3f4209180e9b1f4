"""Changes a crawl that exists. If a lock is in the way for too long, the error names its holder."""

from typing import Any

from crawlyard.crawling.policy.seeds import SeedList
from crawlyard.frontier import control
from crawlyard.frontier.control import SETTABLE
from crawlyard.models.content.corpus import corpora_deleted_with, update_corpus_of
from crawlyard.runtime.errors import CrawlyardError, UsageError

from .errors import explaining, in_steps
from .progress import current_status
from .results import Reparsed

__all__ = [
    "SETTABLE", "CrawlRunningError", "accept", "add_urls", "cancel", "change_options", "corpora_deleted_with",
    "delete", "pause", "reparse", "resume", "retry",
]  # fmt: skip


class CrawlRunningError(CrawlyardError):
    """The crawl must not be running for this."""

    exit_status = 2


def pause(crawl_id: int) -> bool:
    """Stops a crawl's requests until it is resumed. Returns False if it was not running."""
    with explaining(crawl_id):
        return control.pause(crawl_id)


def resume(crawl_id: int) -> None:
    """Lets a paused crawl go on."""
    with explaining(crawl_id):
        control.resume(crawl_id)


def cancel(crawl_id: int) -> bool:
    """Ends a crawl for good. Returns False if it had ended."""
    with explaining(crawl_id):
        return control.cancel(crawl_id)


def accept(crawl_id: int) -> None:
    """Overrules a crawl's failure. It then counts as good, and is merged into its corpus."""
    with explaining(crawl_id):
        control.accept(crawl_id)
        update_corpus_of(crawl_id)


def retry(crawl_id: int) -> int:
    """Queues the failed pages again, and returns their number."""
    with explaining(crawl_id):
        return control.retry(crawl_id)


def change_options(crawl_id: int, changes: dict[str, Any]) -> None:
    """Changes a crawl's pace, limits or filters."""
    with explaining(crawl_id):
        control.change_options(crawl_id, changes)


def add_urls(crawl_id: int, typed: SeedList, listed: SeedList) -> int:
    """Adds seeds to a crawl, and returns how many more URLs are queued."""
    with explaining(crawl_id):
        return control.add_urls(crawl_id, typed.urls, listed.urls, listed.passwords | typed.passwords)


def delete(crawl_id: int, *, force: bool = False) -> None:
    """Deletes a crawl and all its pages. Without `force`, it refuses one that is running."""
    if current_status(crawl_id).state == "running" and not force:
        raise CrawlRunningError(f"Crawl {crawl_id} is running: cancel it first, or add --force.")
    remedy = "try again, or if the crawl is gone, run `crawlyard prune` to remove its pages"
    with in_steps(remedy), explaining(crawl_id):
        control.delete_crawl(crawl_id)


def reparse(crawl_id: int, changes: dict[str, Any]) -> Reparsed:
    """Runs new `extract` or `rules`, or `main_text`, on a crawl's kept bodies."""
    from crawlyard.tasks.parse.reparse import reparse_crawl  # it imports the HTML parser

    if not changes:
        raise UsageError("Give a rule to run, such as --extract price=.price, --rules FILE or --main-text.")
    with explaining(crawl_id):
        return Reparsed(*reparse_crawl(crawl_id, changes))
