"""Deletes crawls."""

from crawlyard.frontier.state import queue
from crawlyard.models.database import ANALYSIS_LIMITS, COMMAND_LIMITS, lock_part_of_crawl, transaction, value
from crawlyard.reports.db_errors import in_steps, translate_db_errors
from crawlyard.reports.status import current_status
from crawlyard.reports.totals import keep_totals_of
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.services.corpus import sync as corpus

from .deletion import delete_pages_of, delete_unused_content
from .retention import is_settled


class CrawlRunningError(CrawlyardError):
    """The crawl must not be running for this."""

    exit_status = 2


def delete_by_request(crawl_id: int, *, force: bool = False) -> None:
    """Deletes a crawl and all its pages. Without `force`, it refuses one that is running."""
    if current_status(crawl_id).state == "running" and not force:
        raise CrawlRunningError(f"Crawl {crawl_id} is running: cancel it first, or add --force.")
    remedy = "try again, or if the crawl is gone, run `crawlyard prune` to remove its pages"
    with in_steps(remedy), translate_db_errors(crawl_id):
        delete_crawl(crawl_id)


def delete_crawl(crawl_id: int, *, only_if_settled: bool = False) -> bool:
    """Deletes a crawl, then its pages, then the texts and bodies that no other crawl uses.

    The crawl is gone after the first transaction; if the rest is cut short, `prune` finishes it. With `only_if_settled`,
    it returns False and leaves a crawl that has not ended or owes a delivery, as one may since it was chosen.
    """
    corpus.update_corpus_of(crawl_id, COMMAND_LIMITS)  # the outbox entry for that would be deleted with the crawl
    with transaction(limits=ANALYSIS_LIMITS) as db:  # the audit that follows a large crawl can outlast the usual wait
        lock_part_of_crawl(db, crawl_id, "audit")
    with transaction(limits=COMMAND_LIMITS) as db:  # also in a worker, whose own limits are too short for a large crawl
        # Waits for any store or analysis of the crawl, which would otherwise write rows for pages that are gone.
        lock_part_of_crawl(db, crawl_id, "exists")
        db.execute("SELECT FROM crawls WHERE id = %s FOR UPDATE", [crawl_id])
        if only_if_settled and not is_settled(db, crawl_id):
            return False
        db.execute("DELETE FROM leases WHERE crawl_id = %s", [crawl_id])
        queue.delete_all(db, crawl_id)
        keep_totals_of(db, crawl_id)  # late, because other deletions wait for these rows
        if name := value(db, "DELETE FROM crawls WHERE id = %s RETURNING name", [crawl_id]):
            corpus.delete_if_unused(db, name)
    delete_pages_of(crawl_id)
    delete_unused_content()
    if name:
        corpus.update_corpus(name)  # if the corpus went with the crawl, any crawls with another identity now form it
    return True
