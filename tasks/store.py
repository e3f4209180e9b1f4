"""The store stage: writes a parsed batch to Postgres."""

import time
from dataclasses import replace

import psycopg

from crawlyard.crawling.records import ErrorCode, Result
from crawlyard.frontier import batches
from crawlyard.frontier.batches import BatchRef
from crawlyard.frontier.report import StoreReport
from crawlyard.frontier.store import store_results, wait_for_crawl
from crawlyard.models.database import WORKER_LIMITS
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log

from .maintenance.jobs import batch_stored
from .outages import BlockedError, is_outage, retry_on_outage
from .worker.heartbeat import Heartbeat

_SHORT_LOCK_TIMEOUT = replace(WORKER_LIMITS, lock=0.02)


class StoreStage:
    """Stores batches, and reports a full disk through the heartbeat."""

    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._locked_crawls: set[int] = set()  # Their batches fail fast, instead of each waiting for the lock timeout.

    def store(self, ref: BatchRef) -> StoreReport | None:
        """Stores a batch and deletes it from Redis.

        Returns None if the batch no longer exists. Raises BlockedError if its crawl cannot be written right now.
        """
        with self._heartbeat.holding(ref["lease"]):
            encoded = retry_on_outage(lambda: batches.get(ref))
            try:
                report = self._store(ref["crawl"], batches.decode(encoded).results) if encoded else None
            except BlockedError:
                self._heartbeat.renew_now(ref["lease"])
                raise
            batch_stored.set()
            retry_on_outage(lambda: batches.discard([ref["batch"]]))
        return report

    def _store(self, crawl_id: int, results: list[Result]) -> StoreReport:
        """Stores results. If the database rejects them, it bisects the batch so that only the bad result fails."""
        try:
            return retry_on_outage(lambda: self._try_once(crawl_id, results))
        except Exception as error:
            if isinstance(error, BlockedError) or is_outage(error):
                raise
            if len(results) > 1:
                middle = len(results) // 2
                return self._store(crawl_id, results[:middle]) + self._store(crawl_id, results[middle:])
            if results[0].error is ErrorCode.STORE_ERROR:
                raise
            log.exception("a page could not be stored", crawl=crawl_id, url_id=results[0].job.url_id)
            failure = Result(results[0].job, sent_at=results[0].sent_at or time.time())
            failure.fail(ErrorCode.STORE_ERROR, first_line(error))
            return self._store(crawl_id, [failure])

    def _try_once(self, crawl_id: int, results: list[Result]) -> StoreReport:
        try:
            if crawl_id in self._locked_crawls:
                wait_for_crawl(crawl_id, _SHORT_LOCK_TIMEOUT)
            report = store_results(crawl_id, results)
        except psycopg.errors.LockNotAvailable:
            self._locked_crawls.add(crawl_id)
            raise BlockedError(
                "Another database session has locked this crawl. The crawl's status names the session."
            ) from None
        except psycopg.errors.DiskFull:
            self._heartbeat.report_trouble("the database's disk is full, so the crawl is waiting for free space")
            raise BlockedError("The database's disk is full. The task will be retried until there is space.") from None
        except psycopg.errors.QueryCanceled as error:  # This is not an outage: a retry would be just as slow.
            raise TimeoutError(first_line(error)) from None
        self._locked_crawls.discard(crawl_id)
        return report
