"""The store stage: writes a parsed batch to Postgres."""

import time

import psycopg

from crawlyard.crawling.records import Fault, Result
from crawlyard.frontier.store import store_results
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log

from . import batches
from .batches import BatchRef
from .maintenance.jobs import has_stored
from .outages import is_outage, retry_on_outage
from .worker.heartbeat import Heartbeat


class StoreStage:
    """Stores batches, and reports a full disk through the heartbeat."""

    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat

    def store(self, ref: BatchRef) -> int:
        """Stores a batch and deletes it from Redis. Returns how many results counted."""
        with self._heartbeat.holding(ref["leases"]):
            if (encoded := retry_on_outage(lambda: batches.get(ref))) is None:
                return 0
            stored = self._store(ref["crawl"], batches.decode(encoded).results)
            self._heartbeat.trouble = None
            has_stored.set()
            retry_on_outage(lambda: batches.discard(ref))
        log.debug("stored", crawl=ref["crawl"], urls=stored)
        return stored

    def _store(self, crawl_id: int, results: list[Result]) -> int:
        """Stores results. One that the database refuses is found by halving, and fails alone."""
        try:
            return retry_on_outage(lambda: store_results(crawl_id, results), self._note_outage)
        except Exception as error:
            if len(results) > 1:
                middle = len(results) // 2
                return self._store(crawl_id, results[:middle]) + self._store(crawl_id, results[middle:])
            if results[0].fault is Fault.STORE_ERROR or is_outage(error):
                raise
            log.exception("a page cannot be stored", crawl=crawl_id, url_id=results[0].job.url_id)
            failure = Result(results[0].job, sent_at=results[0].sent_at or time.time())
            failure.fail(Fault.STORE_ERROR, first_line(error))
            return self._store(crawl_id, [failure])

    def _note_outage(self, error: Exception) -> None:
        if isinstance(error, psycopg.errors.DiskFull):
            self._heartbeat.trouble = "the database's disk is full; the crawl goes on once there is room"

    def stop(self) -> None:
        """Does nothing, as this stage holds nothing between tasks."""
