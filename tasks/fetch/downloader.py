"""Queues the URLs of each lease by domain in a fetch process, and collects their results."""

import threading
import time
from collections import deque
from collections.abc import Callable

from crawlyard.crawling.policy.retries import MAX_REDELIVERIES
from crawlyard.crawling.records import ErrorCode, Job, Result
from crawlyard.frontier.config import CrawlConfig
from crawlyard.frontier.domains import Snapshot
from crawlyard.frontier.leases import ClaimedLease

from .downloads import BATCH_BYTES, Download, Downloads
from .owned_domains import OwnedDomains
from .request_threads import RequestThreads
from .slots import MAX_WAIT_SECONDS, CrawlQueue, DomainSlot

BATCH_SECONDS = 8  # A lease's URLs return to the frontier if they have not been requested within this time.
STRAGGLER_SECONDS = 1  # how long a batch waits for its last responses


def _result_without_request(job: Job, config: CrawlConfig) -> Result | None:
    if config.secrets_problem:
        return config.decryption_failed_result(job)
    if job.redeliveries >= MAX_REDELIVERIES:
        result = Result(job, sent_at=time.time())
        result.fail(
            ErrorCode.UNDELIVERABLE, f"workers tried the URL {job.redeliveries} times but never stored a result"
        )
        return result
    return Result(job, is_reused=True) if job.cached and job.cached.is_fresh else None


class Downloader:
    """Downloads the URLs of this process's leases. Its leases, domains and request threads all share one lock.

    To return a job to the frontier, it gives the job an empty `Result`, which the store stage requeues.
    """

    def __init__(self, threads: int, may_send: Callable[[], bool]) -> None:
        self.running_low = threading.Event()  # wakes the dispatcher
        self._lock = threading.Lock()
        self.downloads = Downloads(self._lock)
        self.domains = OwnedDomains(self._lock, threads)
        self.threads = RequestThreads(self._lock, threads, may_send, self._on_start, self._on_finish)

    def add(self, lease: ClaimedLease) -> Download:
        """Queues a lease's jobs. Jobs for a domain that another process owns return to the frontier."""
        now, config = time.monotonic(), lease.config
        with self._lock:
            download = Download(lease.id, config, sum(len(jobs) for _, jobs in lease.jobs))
            self.downloads.by_lease[lease.id] = download
            for domain, jobs in lease.jobs:
                if not domain.is_ours:
                    for job in jobs:
                        download.add(Result(job))
                    continue
                slot, queue = self.domains.open_queue(domain, config, now)
                queue.low_water = len(jobs) // 2
                for job in jobs:
                    if result := _result_without_request(job, config):
                        download.add(result)
                    elif job.role == "robots":
                        queue.jobs.appendleft(job)
                    else:
                        queue.jobs.append(job)
                self._apply_circuit_breaker(queue)
                self.threads.reschedule(slot, now)
            if download.all_done.is_set():
                self.running_low.set()
            self.threads.wake_one()
        return download

    def wait_for_batch(self, download: Download) -> tuple[list[Result], list[Job]]:
        """Waits for a lease's results, but only briefly for the last few. Returns them and the jobs still in flight.

        If any jobs are still in flight, a later task must call `Downloads.resume` to collect them.
        """
        if not download.all_sent.wait(BATCH_SECONDS):
            with self._lock:
                self._return_unsent(download)
        download.has_results.wait(download.config.options.timeout + BATCH_SECONDS)
        download.all_done.wait(STRAGGLER_SECONDS)
        with self._lock:
            self._return_unsent(download)
            self.downloads.end_batch(download)
            return download.take_results(), list(download.in_flight.values())

    def update_crawls(self, running: dict[int, CrawlConfig]) -> None:
        """Picks up the running crawls' changed options, and requeues the URLs that cannot be requested soon."""
        now = time.monotonic()
        with self._lock:
            for crawl_id in self.downloads.page_sizes.keys() - running.keys():
                del self.downloads.page_sizes[crawl_id]
            for slot in self.domains.slots.values():
                for crawl_id, queue in slot.queues.items():
                    config = running.get(crawl_id)
                    if config and queue.update_config(config):
                        slot.update_limits()
                        self._return_queued(queue)  # The new options may exclude these URLs.
                    if not config or not slot.can_send_soon(now) or queue.breaker.held_until > now + MAX_WAIT_SECONDS:
                        self._return_queued(queue)

    def abandon(self) -> Snapshot:
        """Returns every job to the frontier, including those in flight, and closes every slot."""
        with self._lock:
            for slot in self.domains.slots.values():
                for queue in slot.queues.values():
                    self._return_queued(queue)
            for download in self.downloads.by_lease.values():
                for job in list(download.in_flight.values()):
                    download.add(Result(job))
            return self.domains.close_all()

    def _on_start(self, queue: CrawlQueue, job: Job) -> None:
        self.downloads.by_lease[job.lease_id].start(job)
        if len(queue.jobs) == queue.low_water:
            self.running_low.set()

    def _on_finish(self, slot: DomainSlot, queue: CrawlQueue, job: Job, result: Result | None) -> None:
        download = self.downloads.by_lease.get(job.lease_id)
        if download is None or job.url_id not in download.in_flight:  # It was abandoned during the request.
            return
        if result is None:
            download.put_back(job)
            queue.jobs.appendleft(job)
            return
        slot.record_result(queue, result, time.monotonic())
        self.downloads.page_sizes[job.crawl_id].record(result)
        download.add(result)
        if download.size > BATCH_BYTES:
            self._return_unsent(download)
        self._apply_circuit_breaker(queue)

    def _return_unsent(self, download: Download) -> None:
        """Returns a lease's unsent jobs to the frontier."""
        if not download.unsent:
            return
        for slot in self.domains.slots.values():
            if queue := slot.queues.get(download.config.crawl_id):
                jobs, queue.jobs = queue.jobs, deque()
                for job in jobs:
                    if job.lease_id == download.lease_id:
                        download.add(Result(job))
                    else:
                        queue.jobs.append(job)

    def _return_queued(self, queue: CrawlQueue) -> None:
        """Returns all of a queue's jobs to the frontier."""
        while queue.jobs:
            job = queue.jobs.popleft()
            self.downloads.by_lease[job.lease_id].add(Result(job))

    def _apply_circuit_breaker(self, queue: CrawlQueue) -> None:
        """Gives up a failing domain's queued jobs, except for probes, which test whether it has recovered.

        If the domain is considered down, the probes are given up too.
        """
        if queue.breaker.is_probing:
            is_down = queue.breaker.is_dead(queue.config.options.max_retries)
            for job in [job for job in queue.jobs if is_down or not job.is_probe]:
                queue.jobs.remove(job)
                self.downloads.by_lease[job.lease_id].add(Result(job, error=ErrorCode.DOMAIN_DOWN if is_down else None))
