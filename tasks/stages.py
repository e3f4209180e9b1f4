"""What a worker process holds for its one queue, and how it lets go of it."""

import threading
import time
from collections.abc import Callable
from functools import partial

import msgspec
import psycopg

from ..models import leasing
from ..models.chores import DELIVERIES
from ..models.database import transaction
from ..models.schedules import fire_due_schedule
from ..models.storing import store_results
from ..runtime.errors import first_line
from ..runtime.logs import log
from ..runtime.settings import settings
from ..web.records import Fault, Parcel, Result, Rules
from . import chores, queues
from .dispatch import Dispatcher, Lease, is_backlogged
from .fetcher import Fetcher
from .outages import is_outage, keep_running, patiently
from .parsers import Parsers
from .presence import Presence
from .queues import Ticket
from .result_buffer import ResultBuffer

CHORE_POLL_SECONDS = 3


class FetchStage:
    def __init__(
        self, presence: Presence, threads: int, send_lease: Callable[[Lease], None], send_on: Callable[[Ticket], None]
    ) -> None:
        self.worker_id = presence.worker_id
        self._presence, self._send_on = presence, send_on
        self._buffer = ResultBuffer()
        self._rules: dict[int, Rules] = {}
        self._fetcher = Fetcher(threads, self._buffer, lambda: presence.is_certain and not self._dispatcher.is_stopped)
        self._dispatcher = Dispatcher(self._fetcher, presence, send_lease)
        presence.more_leases, presence.on_burial = self._fetcher.lease_ids, self._fetcher.abandon

    def start(self) -> None:
        keep_running("listen", self._dispatcher.listen)
        keep_running("dispatch", self._dispatcher.step)
        keep_running("courier", self._send_stragglers)

    @property
    def is_full(self) -> bool:
        return self._fetcher.room() <= 0

    def fetch(self, crawl_id: int, lease_id: int) -> Ticket | None:
        """Starts on the lease's URLs, and returns what is done within a moment. The courier sends on the rest."""
        if not patiently(lambda: self._claim(lease_id)):
            return None
        if not (results := self._buffer.take_for_chain(crawl_id)):
            return None
        with self._presence.holding({result.job.lease_id for result in results}):
            return patiently(lambda: self._pack(results))

    def _pack(self, results: list[Result]) -> Ticket:
        return queues.pack(Parcel(self._rules[results[0].job.crawl_id], results))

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
        with self._presence.holding({result.job.lease_id for result in results}):
            while patiently(lambda: is_backlogged(queues.depths())) and not self._dispatcher.is_stopped:
                time.sleep(0.05)
            patiently(lambda: self._deliver(results))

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
    def __init__(self, presence: Presence, threads: int, send_to_render: Callable[[Ticket], None]) -> None:
        self._presence, self._send_to_render, self._parsers = presence, send_to_render, Parsers(min(threads, 2))

    def parse(self, ticket: Ticket) -> Ticket | None:
        with self._presence.holding(ticket["leases"]):
            if (parcel := patiently(lambda: queues.contents(ticket))) is None:
                return None
            parsed = self._parsers.parse(parcel)
            if ticket.get("may_render"):
                return patiently(lambda: self._split(ticket, queues.unpack(parsed)))
            return patiently(lambda: queues.swap(ticket, parsed))

    def _split(self, ticket: Ticket, parcel: Parcel) -> Ticket | None:
        """Each page to be rendered gets a chain of its own, since it takes far longer than the rest."""
        for result in parcel.results:
            if result.needs_rendering:
                self._send_to_render(queues.pack(Parcel(parcel.rules, [result])))
        done = [result for result in parcel.results if not result.needs_rendering]
        rest = queues.pack(Parcel(parcel.rules, done)) if done else None
        queues.discard(ticket)
        return rest

    def stop(self) -> None:
        self._parsers.close()


class RenderStage:
    def __init__(self, presence: Presence) -> None:
        from ..web.browser import Browser  # Playwright is an extra

        self._presence, self._browser = presence, Browser()

    def render(self, ticket: Ticket) -> Ticket | None:
        with self._presence.holding(ticket["leases"]):
            if (contents := patiently(lambda: queues.contents(ticket))) is None:
                return None
            parcel = queues.unpack(contents)
            for result in parcel.results:
                if setting := patiently(partial(leasing.render_setting, result.job)):
                    self._browser.render(result, *setting)
                else:
                    result.sent_at, result.needs_rendering, result.body = None, False, None
            return patiently(lambda: queues.swap(ticket, msgspec.msgpack.encode(parcel)))

    def stop(self) -> None:
        self._browser.close()


class StoreStage:
    def __init__(self, presence: Presence) -> None:
        self._presence = presence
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

    def store(self, ticket: Ticket) -> int:
        with self._presence.holding(ticket["leases"]):
            if (parcel := patiently(lambda: queues.contents(ticket))) is None:
                return 0
            stored = self._store(ticket["crawl"], queues.unpack(parcel).results)
            self._presence.trouble = None
            self._has_stored.set()
            patiently(lambda: queues.discard(ticket))
        log.debug("stored", crawl=ticket["crawl"], urls=stored)
        return stored

    def _store(self, crawl_id: int, results: list[Result]) -> int:
        """A result that cannot be stored is found by halving, and fails alone."""
        try:
            return patiently(lambda: store_results(crawl_id, results), self._note_outage)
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
            self._presence.trouble = "the database's disk is full; the crawl goes on once there is room"

    def stop(self) -> None:
        """It holds nothing between tasks."""
