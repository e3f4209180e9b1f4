"""What a worker process holds for its one queue, and how it lets go of it."""

import threading
import time
from collections.abc import Callable
from functools import partial

import msgspec
import psycopg

from crawlyard.crawling.records import Batch, Fault, ParseOptions, Result
from crawlyard.frontier import leases as leasing
from crawlyard.frontier.store import store_results
from crawlyard.models.database import transaction
from crawlyard.models.outbox import DELIVERIES
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings

from . import queues
from .fetch.dispatcher import Dispatcher, Lease, is_backlogged
from .fetch.downloader import Downloader
from .fetch.result_buffer import ResultBuffer
from .maintenance import outbox as chores
from .maintenance.schedules import fire_due_schedule
from .outages import is_outage, keep_running, retry_on_outage
from .parse.parsers import Parsers
from .queues import BatchRef
from .worker.heartbeat import Heartbeat

CHORE_POLL_SECONDS = 3


class FetchStage:
    def __init__(
        self,
        heartbeat: Heartbeat,
        threads: int,
        send_lease: Callable[[Lease], None],
        send_on: Callable[[BatchRef], None],
    ) -> None:
        self.worker_id = heartbeat.worker_id
        self._heartbeat, self._send_on = heartbeat, send_on
        self._buffer = ResultBuffer()
        self._rules: dict[int, ParseOptions] = {}
        self._fetcher = Downloader(
            threads, self._buffer, lambda: heartbeat.is_certain and not self._dispatcher.is_stopped
        )
        self._dispatcher = Dispatcher(self._fetcher, heartbeat, send_lease)
        heartbeat.more_leases, heartbeat.on_burial = self._fetcher.lease_ids, self._fetcher.abandon

    def start(self) -> None:
        keep_running("listen", self._dispatcher.listen)
        keep_running("dispatch", self._dispatcher.step)
        keep_running("courier", self._send_stragglers)

    @property
    def is_full(self) -> bool:
        return self._fetcher.room() <= 0

    def fetch(self, crawl_id: int, lease_id: int) -> BatchRef | None:
        """Starts on the lease's URLs, and returns what is done within a moment. The courier sends on the rest."""
        if not retry_on_outage(lambda: self._claim(lease_id)):
            return None
        if not (results := self._buffer.take_for_chain(crawl_id)):
            return None
        with self._heartbeat.holding({result.job.lease_id for result in results}):
            return retry_on_outage(lambda: self._pack(results))

    def _pack(self, results: list[Result]) -> BatchRef:
        return queues.pack(Batch(self._rules[results[0].job.crawl_id], results))

    def _claim(self, lease_id: int) -> bool:
        with self._dispatcher.ownership:
            if self._dispatcher.is_stopped:
                return False
            with transaction(by_index=True) as db:
                claimed = leasing.claim(db, lease_id, self.worker_id, settings().lease_seconds)
            if claimed:
                self._rules[claimed[0].crawl_id] = claimed[0].options.rules
                self._fetcher.add(*claimed)
            return claimed is not None

    def _send_stragglers(self) -> None:
        results = self._buffer.take_ripe()
        with self._heartbeat.holding({result.job.lease_id for result in results}):
            while retry_on_outage(lambda: is_backlogged(queues.depths())) and not self._dispatcher.is_stopped:
                time.sleep(0.05)
            retry_on_outage(lambda: self._deliver(results))

    def _deliver(self, results: list[Result]) -> None:
        """When stopping, what is untried goes straight back to the frontier, so it waits for no other worker."""
        if self._dispatcher.is_stopped and (untried := [result for result in results if result.sent_at is None]):
            store_results(untried[0].job.crawl_id, untried)
            results = [result for result in results if result.sent_at is not None]
        if results:
            self._send_on(self._pack(results))

    def stop(self) -> None:
        with self._dispatcher.ownership:
            self._dispatcher.is_stopped = True
        deadline = time.monotonic() + 1
        while self._fetcher.in_flight and time.monotonic() < deadline:
            time.sleep(0.01)
        domains, sites = self._fetcher.abandon()
        while results := self._buffer.take_any():
            self._deliver(results)
        with transaction(by_index=True) as db:
            leasing.save_sites(db, sites)
            leasing.save_domains(db, self.worker_id, domains, [])
        queues.drop_own_queue(self.worker_id)


class ParseStage:
    def __init__(self, heartbeat: Heartbeat, threads: int, send_to_render: Callable[[BatchRef], None]) -> None:
        self._heartbeat, self._send_to_render, self._parsers = heartbeat, send_to_render, Parsers(min(threads, 2))

    def parse(self, ticket: BatchRef) -> BatchRef | None:
        with self._heartbeat.holding(ticket["leases"]):
            if (parcel := retry_on_outage(lambda: queues.contents(ticket))) is None:
                return None
            parsed = self._parsers.parse(parcel)
            if ticket.get("may_render"):
                return retry_on_outage(lambda: self._split(ticket, queues.unpack(parsed)))
            return retry_on_outage(lambda: queues.swap(ticket, parsed))

    def _split(self, ticket: BatchRef, parcel: Batch) -> BatchRef | None:
        """Each page to be rendered gets a chain of its own, since it takes far longer than the rest."""
        for result in parcel.results:
            if result.needs_rendering:
                self._send_to_render(queues.pack(Batch(parcel.rules, [result])))
        done = [result for result in parcel.results if not result.needs_rendering]
        rest = queues.pack(Batch(parcel.rules, done)) if done else None
        queues.discard(ticket)
        return rest

    def stop(self) -> None:
        self._parsers.close()


class RenderStage:
    def __init__(self, heartbeat: Heartbeat) -> None:
        from crawlyard.crawling.browser.renderer import Browser  # Playwright is an extra

        self._heartbeat, self._browser = heartbeat, Browser()

    def render(self, ticket: BatchRef) -> BatchRef | None:
        with self._heartbeat.holding(ticket["leases"]):
            if (contents := retry_on_outage(lambda: queues.contents(ticket))) is None:
                return None
            parcel = queues.unpack(contents)
            for result in parcel.results:
                if setting := retry_on_outage(partial(leasing.render_setting, result.job)):
                    self._browser.render(result, *setting)
                else:
                    result.sent_at, result.needs_rendering, result.body = None, False, None
            return retry_on_outage(lambda: queues.swap(ticket, msgspec.msgpack.encode(parcel)))

    def stop(self) -> None:
        self._browser.close()


class StoreStage:
    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._has_stored = threading.Event()

    def start(self) -> None:
        keep_running("deliveries", self._deliver)
        keep_running("wrap-ups", self._wrap_up)

    def _deliver(self) -> None:
        if self._has_stored.wait(CHORE_POLL_SECONDS):
            time.sleep(0.2)
        self._has_stored.clear()
        chores.do_due(DELIVERIES)

    def _wrap_up(self) -> None:
        time.sleep(CHORE_POLL_SECONDS)
        while crawl_id := fire_due_schedule():
            log.info("a scheduled crawl starts", crawl=crawl_id)
        chores.do_due(["wrap_up"])

    def store(self, ticket: BatchRef) -> int:
        with self._heartbeat.holding(ticket["leases"]):
            if (parcel := retry_on_outage(lambda: queues.contents(ticket))) is None:
                return 0
            stored = self._store(ticket["crawl"], queues.unpack(parcel).results)
            self._heartbeat.trouble = None
            self._has_stored.set()
            retry_on_outage(lambda: queues.discard(ticket))
        log.debug("stored", crawl=ticket["crawl"], urls=stored)
        return stored

    def _store(self, crawl_id: int, results: list[Result]) -> int:
        """A result that cannot be stored is found by halving, and fails alone."""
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
        """It holds nothing between tasks."""
