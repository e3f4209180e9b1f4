"""The parse stage: replaces each response body in a batch with the fields and links extracted from it."""

from dataclasses import dataclass, field

from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.parsing.process import Reply
from crawlyard.crawling.records import Batch, count_outcomes
from crawlyard.frontier import batches
from crawlyard.frontier.batches import BatchRef
from crawlyard.runtime.logs import log
from crawlyard.runtime.settings import settings
from crawlyard.tasks.outages import BlockedError, retry_on_outage
from crawlyard.tasks.worker.heartbeat import Heartbeat

# A user's parser can be slow. After this long, its remaining pages wait for another task, so other crawls get a turn.
BATCH_SECONDS = 5


@dataclass
class Parsed:
    """The batches that parsing produced, by their next stage."""

    to_store: BatchRef | None = None
    to_render: list[BatchRef] = field(default_factory=list)  # one page each, because rendering is much slower
    to_parse: BatchRef | None = None  # the pages that were left when the parsed batch reached its size or time limit


class ParseStage:
    """Holds a parse process's parsers."""

    def __init__(self, heartbeat: Heartbeat, threads: int) -> None:
        self._heartbeat, self._parsers = heartbeat, Parsers(min(threads, 2))

    def parse(self, ref: BatchRef) -> Parsed | None:
        """Parses a batch. Returns None if it no longer exists. Raises BlockedError if the store stage is behind."""
        # If Redis is unavailable for longer than a lease lasts, it has most likely lost the batch.
        seconds = settings().lease_seconds
        with self._heartbeat.holding(ref["lease"]):
            backlog = retry_on_outage(batches.backlog, seconds)
            # A rendered page was already counted once, and making it wait would stop the backlog from draining.
            is_new = batches.state_of(ref) == "fetched"
            if is_new and not backlog.has_room(ref["crawl"], "parsed", backlog.parsed_bytes):
                self._heartbeat.renew_now(ref["lease"])
                raise BlockedError("Parsing is waiting for this crawl's earlier pages to be stored.")
            parsed = None
            if encoded := retry_on_outage(lambda: batches.get(ref), seconds):
                reply = self._parsers.parse(
                    encoded, backlog.parsed_bytes, ref.get("skip", 0), crawl_id=ref["crawl"], max_seconds=BATCH_SECONDS
                )
                for each in reply.summary.parser_failures:
                    log.error(each.detail, crawl=ref["crawl"], url=each.url, exception=each.traceback)
                parsed = _write_batches(ref, reply)
            if not (parsed and parsed.to_parse):
                retry_on_outage(lambda: batches.discard([ref["batch"]]), seconds)
            return parsed

    def stop(self) -> None:
        self._parsers.close()


def _write_batches(ref: BatchRef, reply: Reply) -> Parsed:
    """Writes the parsed pages to Redis. Pages that have not been parsed yet stay in the original batch."""

    def put(encoded: bytes, outcomes: dict[str, int]) -> BatchRef:
        return retry_on_outage(lambda: batches.put(ref, "parsed", encoded, outcomes), settings().lease_seconds)

    parsed, summary = Parsed(), reply.summary
    if summary.needs_rendering:
        batch = batches.decode(reply.parsed)
        for result in batch.results:
            if result.needs_rendering:
                parsed.to_render.append(put(batches.encode(Batch(batch.options, [result])), count_outcomes([result])))
        if done := [result for result in batch.results if not result.needs_rendering]:
            parsed.to_store = put(batches.encode(Batch(batch.options, done)), count_outcomes(done))
    else:
        parsed.to_store = put(reply.parsed, summary.parsed)
    if summary.rest:
        skip = ref.get("skip", 0) + sum(summary.parsed.values())
        parsed.to_parse = {**ref, "urls": sum(summary.rest.values()), "outcomes": summary.rest, "skip": skip}
    return parsed
