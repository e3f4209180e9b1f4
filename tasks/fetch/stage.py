"""The fetch stage: claims leases, downloads their URLs, and packs the results into batches."""

import time
from collections.abc import Callable

from crawlyard.crawling.records import Batch, ParseOptions, Result
from crawlyard.frontier import domains, leases
from crawlyard.frontier.store import store_results
from crawlyard.models.database import transaction
from crawlyard.runtime.settings import settings
from crawlyard.tasks import batches, queues
from crawlyard.tasks.batches import BatchRef
from crawlyard.tasks.outages import keep_running, retry_on_outage
from crawlyard.tasks.worker.heartbeat import Heartbeat

from .dispatcher import Dispatcher, is_backlogged
from .downloader import Downloader
from .result_buffer import ResultBuffer


class FetchStage:
    """Holds a fetch process's downloader and dispatcher."""

    def __init__(
        self,
        heartbeat: Heartbeat,
        threads: int,
        start_chain: Callable[[leases.Lease], None],
        send_to_parse: Callable[[BatchRef], None],
    ) -> None:
        self.worker_id = heartbeat.worker_id
        self._heartbeat, self._send_to_parse = heartbeat, send_to_parse
        self._buffer = ResultBuffer()
        self._parse_options: dict[int, ParseOptions] = {}
        self._downloader = Downloader(threads, self._buffer, self._may_send)
        self._dispatcher = Dispatcher(self._downloader, heartbeat, start_chain)
        heartbeat.more_leases, heartbeat.on_expiry = self._downloader.lease_ids, self._downloader.abandon

    def _may_send(self) -> bool:
        return self._heartbeat.is_current and not self._dispatcher.is_stopped

    def start(self) -> None:
        keep_running("listen", self._dispatcher.listen)
        keep_running("dispatch", self._dispatcher.step)
        keep_running("flusher", self._flush)

    @property
    def is_full(self) -> bool:
        return self._downloader.is_full

    def fetch(self, crawl_id: int, lease_id: int) -> BatchRef | None:
        """Starts on the lease's URLs, and returns what is done within a moment. The flusher sends on the rest."""
        if not retry_on_outage(lambda: self._claim(lease_id)):
            return None
        if not (results := self._buffer.take_for_chain(crawl_id)):
            return None
        with self._heartbeat.holding({result.job.lease_id for result in results}):
            return retry_on_outage(lambda: self._pack(results))

    def _pack(self, results: list[Result]) -> BatchRef:
        return batches.put(Batch(self._parse_options[results[0].job.crawl_id], results))

    def _claim(self, lease_id: int) -> bool:
        with self._dispatcher.ownership:
            if self._dispatcher.is_stopped:
                return False
            with transaction(by_index=True) as db:
                lease = leases.claim(db, lease_id, self.worker_id, settings().lease_seconds)
            if lease:
                self._parse_options[lease.config.crawl_id] = lease.config.options.parse_options
                self._downloader.add(lease)
            return lease is not None

    def _flush(self) -> None:
        """Sends on the results that no fetch task has taken."""
        results = self._buffer.take_due()
        with self._heartbeat.holding({result.job.lease_id for result in results}):
            while retry_on_outage(lambda: is_backlogged(queues.depths())) and not self._dispatcher.is_stopped:
                time.sleep(0.05)
            retry_on_outage(lambda: self._send_on(results))

    def _send_on(self, results: list[Result]) -> None:
        """Starts a chain for results. When stopping, the untried go straight back, to wait for no other worker."""
        if self._dispatcher.is_stopped and (untried := [result for result in results if result.sent_at is None]):
            store_results(untried[0].job.crawl_id, untried)
            results = [result for result in results if result.sent_at is not None]
        if results:
            self._send_to_parse(self._pack(results))

    def stop(self) -> None:
        """Gives the requests in flight a second, then hands everything on or back and frees the domains."""
        with self._dispatcher.ownership:
            self._dispatcher.is_stopped = True
        deadline = time.monotonic() + 1
        while self._downloader.in_flight and time.monotonic() < deadline:
            time.sleep(0.01)
        state = self._downloader.abandon()
        while results := self._buffer.take_any():
            self._send_on(results)
        with transaction(by_index=True) as db:
            domains.save(db, self.worker_id, state.domains, state.crawl_domains, [])
        queues.drop_own_queue(self.worker_id)
