"""The parse stage: swaps each body of a batch for the fields and links read from it."""

from dataclasses import dataclass, field

from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.parsing.process import Reply
from crawlyard.crawling.records import Batch, count_outcomes
from crawlyard.frontier import batches
from crawlyard.frontier.batches import BatchRef
from crawlyard.runtime.settings import settings
from crawlyard.tasks.outages import BlockedError, retry_on_outage
from crawlyard.tasks.worker.heartbeat import Heartbeat


@dataclass
class Parsed:
    """Where a batch's pages go next."""

    to_store: BatchRef | None = None
    to_render: list[BatchRef] = field(default_factory=list)  # one page in each, since rendering takes far longer
    not_yet_read: BatchRef | None = None  # what was left when the parsed part had grown to its limit


class ParseStage:
    """Holds a parse process's parsers."""

    def __init__(self, heartbeat: Heartbeat, threads: int) -> None:
        self._heartbeat, self._parsers = heartbeat, Parsers(min(threads, 2))

    def parse(self, ref: BatchRef) -> Parsed | None:
        """Parses a batch. Returns None if it is gone, and raises BlockedError if its crawl has too much parsed."""
        # A Redis that is away for longer than a lease has most likely lost the batch.
        seconds = settings().lease_seconds
        with self._heartbeat.holding(ref["lease"]):
            backlog = retry_on_outage(batches.backlog, seconds)
            # A rendered page has been counted once already, and waiting would keep the backlog from draining.
            if batches.state_of(ref) == "fetched" and not backlog.has_room(
                ref["crawl"], "parsed", backlog.parsed_bytes
            ):
                self._heartbeat.renew_now(ref["lease"])
                raise BlockedError("Redis has no room until more of this crawl's pages are stored")
            encoded = retry_on_outage(lambda: batches.get(ref), seconds)
            parsed = Parsed()
            if encoded:
                parsed = _hand_on(ref, self._parsers.parse(encoded, backlog.parsed_bytes, ref.get("skip", 0)))
            if not parsed.not_yet_read:
                retry_on_outage(lambda: batches.discard([ref["batch"]]), seconds)
            return parsed if encoded else None

    def stop(self) -> None:
        self._parsers.close()


def _hand_on(ref: BatchRef, reply: Reply) -> Parsed:
    """Puts the parsed pages into Redis. Those not yet read stay where they are."""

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
        parsed.not_yet_read = {**ref, "urls": sum(summary.rest.values()), "outcomes": summary.rest, "skip": skip}
    return parsed
