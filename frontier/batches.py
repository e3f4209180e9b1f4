"""Keeps batches in Redis between the stages, so that no body reaches a message or Flower.

One hash lists every batch with its size. That gives each crawl a backlog of its own, and bounds Redis's memory.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, NotRequired, TypedDict, cast

import msgspec
import redis

from crawlyard.crawling.records import Batch

from .queues import KEY_PREFIX, client, free_memory

MAX_BACKLOG = 16  # batches of one crawl
MAX_BACKLOG_BYTES = 64_000_000  # of one crawl, once as fetched and once more as parsed
LEAST_ROOM = 1_000_000  # bytes that Redis must have for a crawl, for more of it to be fetched
PARSED_BYTES = 8_000_000  # a batch that swells past this is parsed in parts
KEEP_SECONDS = 7 * 86400  # only for a Redis whose workers never come back
PIECE_BYTES = 256_000  # for each connection, Redis keeps a buffer as large as the largest value that it was sent
HOSTS_SHOWN = 3
_INDEX = f"{KEY_PREFIX}batches"

State = Literal["fetched", "parsed", "rendered"]

encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(Batch).decode


class Label(TypedDict):
    """What Flower shows of each task."""

    name: str  # the crawl's
    host: str
    urls: int
    crawl: int
    lease: int


class BatchRef(Label):
    """Stands for a batch in a task's arguments and result."""

    outcomes: dict[str, int]
    batch: str
    skip: NotRequired[int]  # how many of its pages an earlier parse task has read


class Entry(NamedTuple):
    """A batch, as the hash lists it."""

    name: str
    crawl_id: int
    lease_id: int
    state: str
    size: int


@dataclass
class Backlog:
    """The batches in Redis, and the memory that is left for more."""

    entries: list[Entry]
    free: int | None  # None if Redis has no limit

    def count(self, crawl_id: int) -> int:
        return sum(entry.crawl_id == crawl_id for entry in self.entries)

    def size(self, crawl_id: int, state: State) -> int:
        return sum(entry.size for entry in self.entries if (entry.crawl_id, entry.state) == (crawl_id, state))

    def has_room(self, crawl_id: int, state: State, size: int) -> bool:
        """Tells whether a crawl may add a batch. One that has none waiting may always, if it fits at all."""
        waiting = self.size(crawl_id, state)
        if waiting and waiting + size > MAX_BACKLOG_BYTES:
            return False
        if self.free is None:
            return True
        if not waiting:
            return size < self.free * (0.75 if state == "fetched" else 1)
        # Fetching may take a quarter and parsing another, so that each later stage has room to drain the one before.
        # The rest is for the copies that Redis makes as it reads and writes.
        used = sum(entry.size for entry in self.entries)
        return used + size <= (used + self.free) * (1 if state == "fetched" else 2) / 4

    @property
    def parsed_bytes(self) -> int:
        """The size at which the parser should end a batch."""
        if self.free is None:
            return PARSED_BYTES
        return min(PARSED_BYTES, (self.free + sum(entry.size for entry in self.entries)) // 16)


def entries() -> list[Entry]:
    found = []
    for name, size in client().hgetall(_INDEX).items():
        assert isinstance(name, bytes)
        crawl_id, lease_id, state, _ = name.decode().split(":")
        found.append(Entry(name.decode(), int(crawl_id), int(lease_id), state, int(size)))
    return found


def backlog() -> Backlog:
    return Backlog(entries(), free_memory())


def state_of(ref: BatchRef) -> str:
    return ref["batch"].split(":")[2]


def _key(name: str) -> str:
    return f"{KEY_PREFIX}batch:{name}"


def put(label: Label, state: State, encoded: bytes, outcomes: dict[str, int]) -> BatchRef:
    """Writes an encoded batch to Redis. `outcomes` counts its results."""
    name = f"{label['crawl']}:{label['lease']}:{state}:{secrets.token_hex(4)}"
    whole = memoryview(encoded)  # hiredis would copy bytes, and slowly
    pipeline = client().pipeline(transaction=False)
    pipeline.hset(_INDEX, name, len(encoded))
    pipeline.rpush(_key(name), *(whole[start : start + PIECE_BYTES] for start in range(0, len(whole), PIECE_BYTES)))
    pipeline.expire(_key(name), KEEP_SECONDS)
    try:
        pipeline.execute()
    except redis.ResponseError:  # Redis is full, and may have taken a part
        discard([name])
        raise
    return BatchRef(
        outcomes=outcomes,  # first, as Flower's list shows only the start of a result
        name=label["name"],
        host=label["host"],
        urls=sum(outcomes.values()),
        crawl=label["crawl"],
        lease=label["lease"],
        batch=name,
    )


def get(ref: BatchRef) -> bytes | None:
    """Returns the encoded batch, or None if Redis has lost it or a copy of the message has dealt with it."""
    return b"".join(cast(list[bytes], client().lrange(_key(ref["batch"]), 0, -1))) or None


def discard(names: Iterable[str]) -> None:
    pipeline = client().pipeline(transaction=False)
    for name in names:
        pipeline.unlink(_key(name))
        pipeline.hdel(_INDEX, name)
    pipeline.execute()


def name_hosts(hosts: Iterable[str]) -> str:
    """Names the hosts of a task's URLs, for its label."""
    distinct = list(dict.fromkeys(hosts))
    more = f" and {len(distinct) - HOSTS_SHOWN} more" if len(distinct) > HOSTS_SHOWN else ""
    return ", ".join(distinct[:HOSTS_SHOWN]) + more
