"""The fetch stage: claims a lease, downloads its URLs, and writes the results to Redis as a batch."""

import time
from collections.abc import Callable
from typing import NamedTuple

from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import Batch, Result, count_outcomes
from crawlyard.frontier import batches, leases, queues
from crawlyard.frontier.batches import BatchRef, Label, name_hosts
from crawlyard.frontier.store import store_results
from crawlyard.models.database import transaction
from crawlyard.runtime.settings import settings
from crawlyard.tasks.outages import TASK_SECONDS, keep_running, retry_on_outage
from crawlyard.tasks.worker.heartbeat import Heartbeat

from .dispatcher import Dispatcher
from .downloader import Downloader
from .downloads import Download


class Fetched(NamedTuple):
    batch: BatchRef | None
    still_in_flight: Label | None  # the arguments of a follow-up fetch task, which waits for the slow responses


class FetchStage:
    """Holds a fetch process's downloader and dispatcher."""

    def __init__(self, heartbeat: Heartbeat, threads: int, start_chain: Callable[[leases.Lease, str], None]) -> None:
        self.worker_id = heartbeat.worker_id
        self._heartbeat = heartbeat
        self._downloader = Downloader(threads, self._may_send)
        self._dispatcher = Dispatcher(self._downloader, heartbeat, start_chain)
        heartbeat.waiting_leases = self._downloader.downloads.waiting_lease_ids
        heartbeat.on_expiry = self._downloader.abandon

    def _may_send(self) -> bool:
        return self._heartbeat.is_current and not self.is_stopping

    def start(self) -> None:
        keep_running("listen", self._dispatcher.listen)
        keep_running("dispatch", self._dispatcher.step)

    @property
    def is_full(self) -> bool:
        return self._downloader.domains.is_full

    @property
    def is_stopping(self) -> bool:
        return self._dispatcher.is_stopped

    def fetch(self, label: Label) -> Fetched:
        """Downloads a lease's URLs, or waits for the requests that an earlier task left in flight."""
        lease_id = label["lease"]
        download = self._downloader.downloads.resume(lease_id) or retry_on_outage(lambda: self._claim(lease_id))
        if not download:
            return Fetched(None, None)
        with self._heartbeat.holding(lease_id, download.config.options.timeout + TASK_SECONDS):
            results, slow_jobs = self._downloader.wait_for_batch(download)
            ref = self._write_batch(label, download, results)
        hosts = name_hosts(host_of(job.url) for job in slow_jobs)
        return Fetched(ref, {**label, "urls": len(slow_jobs), "host": hosts} if slow_jobs else None)

    def _claim(self, lease_id: int) -> Download | None:
        with self._dispatcher.ownership:
            if self.is_stopping:
                return None
            with transaction(by_index=True) as db:
                lease = leases.claim(db, lease_id, self.worker_id, settings().lease_seconds)
            return self._downloader.add(lease) if lease else None

    def _write_batch(self, label: Label, download: Download, results: list[Result]) -> BatchRef | None:
        """Writes results to Redis. During shutdown, unsent URLs are requeued directly, without a store worker."""
        if self.is_stopping:
            if untried := [result for result in results if result.sent_at is None]:
                store_results(label["crawl"], untried)
            results = [result for result in results if result.sent_at is not None]
        if not results:
            return None
        encoded = batches.encode(Batch(download.config.options.parse_options, results))
        self._wait_for_room(label["crawl"], len(encoded))
        return retry_on_outage(lambda: batches.put(label, "fetched", encoded, count_outcomes(results)))

    def _wait_for_room(self, crawl_id: int, size: int) -> None:
        deadline = time.monotonic() + TASK_SECONDS
        while not retry_on_outage(batches.backlog).has_room(crawl_id, "fetched", size) and not self.is_stopping:
            if time.monotonic() > deadline:
                raise TimeoutError(f"Redis has no space for a batch of {size:,} bytes. Its URLs will be fetched again.")
            time.sleep(0.2)

    def stop(self) -> None:
        """Waits up to a second for the requests in flight, then ends every task and releases the domains."""
        with self._dispatcher.ownership:
            self._dispatcher.is_stopped = True
        deadline = time.monotonic() + 1
        while self._downloader.threads.in_flight and time.monotonic() < deadline:
            time.sleep(0.01)
        self._dispatcher.save_state(self._downloader.abandon())
        for lease_id in self._downloader.downloads.waiting_lease_ids():  # Their follow-up tasks will never run.
            if download := self._downloader.downloads.resume(lease_id):
                results, _ = self._downloader.wait_for_batch(download)
                store_results(download.config.crawl_id, [Result(result.job) for result in results])
        queues.drop_own_queue(self.worker_id)
