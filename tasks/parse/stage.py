"""The parse stage: swaps each body of a batch for the fields and links read from it."""

from collections.abc import Callable

from crawlyard.crawling.records import Batch
from crawlyard.tasks import batches
from crawlyard.tasks.batches import BatchRef
from crawlyard.tasks.outages import retry_on_outage
from crawlyard.tasks.worker.heartbeat import Heartbeat

from .parsers import Parsers


class ParseStage:
    """Holds a parse process's parsers."""

    def __init__(self, heartbeat: Heartbeat, threads: int, send_to_render: Callable[[BatchRef], None]) -> None:
        self._heartbeat, self._send_to_render, self._parsers = heartbeat, send_to_render, Parsers(min(threads, 2))

    def parse(self, ref: BatchRef) -> BatchRef | None:
        with self._heartbeat.holding(ref["leases"]):
            if (encoded := retry_on_outage(lambda: batches.get(ref))) is None:
                return None
            parsed = self._parsers.parse(encoded)
            if ref.get("may_render"):
                return retry_on_outage(lambda: self._split_off_renders(ref, batches.decode(parsed)))
            return retry_on_outage(lambda: batches.replace(ref, parsed))

    def _split_off_renders(self, ref: BatchRef, batch: Batch) -> BatchRef | None:
        """Gives each page to be rendered a chain of its own, since it takes far longer. Returns the rest."""
        for result in batch.results:
            if result.needs_rendering:
                self._send_to_render(batches.put(Batch(batch.options, [result])))
        done = [result for result in batch.results if not result.needs_rendering]
        rest = batches.put(Batch(batch.options, done)) if done else None
        batches.discard(ref)
        return rest

    def stop(self) -> None:
        self._parsers.close()
