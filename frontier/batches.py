"""Stores batches in Redis between the stages, so that response bodies never appear in Celery messages or Flower.

A Redis hash indexes every batch with its size. It is used to limit each crawl's backlog and Redis's total memory.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, NotRequired, TypedDict, cast

import msgspec
import redis

from crawlyard.crawling.records import Batch

from .queues import KEY_PREFIX, client, free_memory

MAX_BACKLOG = 16  # batches per crawl
MAX_BACKLOG_BYTES = 64_000_000  # per crawl, counted separately for fetched and parsed batches
LEAST_ROOM = 1_000_000  # A crawl only fetches more URLs while Redis has this many bytes available for it.
PARSED_BYTES = 4_000_000  # A batch that grows beyond this size during parsing is split.
KEEP_SECONDS = 7 * 86400  # only matters if the workers never return
PIECE_BYTES = 256_000  # Redis keeps a buffer for each connection that is as large as the largest value it received.
HOSTS_SHOWN = 3
_FORMAT = 3  # Raise this when `Batch` changes. Older batches then count as lost, and their URLs are fetched again.
_INDEX = f"{KEY_PREFIX}batches"

State = Literal["fetched", "parsed", "rendered"]

encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(Batch).decode


class Label(TypedDict):
    """The task arguments that identify a lease in Flower."""

    name: str  # of the crawl
    host: str
    urls: int
    crawl: int
    lease: int


class BatchRef(Label):
    """Refers to a batch in a task's arguments and result."""

    outcomes: dict[str, int]
    batch: str
    skip: NotRequired[int]  # the number of its pages that earlier parse tasks have handled


class Entry(NamedTuple):
    """A batch's entry in the index."""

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
        """Checks whether Redis has room for a crawl's batch. If the crawl has none waiting, it only has to fit."""
        waiting = self.size(crawl_id, state)
        if waiting and waiting + size > MAX_BACKLOG_BYTES:
            return False
        if self.free is None:
            return True
        if not waiting:
            return size < self.free * (0.75 if state == "fetched" else 1)
        # Fetching may use a quarter of the memory and parsing another quarter, so that each stage has space to drain
        # the one before it. The rest is for the copies that Redis makes while it reads and writes.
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
    return f"{KEY_PREFIX}batch:v{_FORMAT}:{name}"


def put(label: Label, state: State, encoded: bytes, outcomes: dict[str, int]) -> BatchRef:
    """Writes an encoded batch to Redis. `outcomes` counts its results."""
    name = f"{label['crawl']}:{label['lease']}:{state}:{secrets.token_hex(4)}"
    whole = memoryview(encoded)  # hiredis is slow at copying a bytes object.
    pipeline = client().pipeline(transaction=False)
    pipeline.hset(_INDEX, name, len(encoded))
    pipeline.rpush(_key(name), *(whole[start : start + PIECE_BYTES] for start in range(0, len(whole), PIECE_BYTES)))
    pipeline.expire(_key(name), KEEP_SECONDS)
    try:
        pipeline.execute()
    except redis.ResponseError:  # Redis is full, and may have stored part of the batch.
        discard([name])
        raise
    return BatchRef(
        outcomes=outcomes,  # first, because Flower's task list shows only the start of a result
        name=label["name"],
        host=label["host"],
        urls=sum(outcomes.values()),
        crawl=label["crawl"],
        lease=label["lease"],
        batch=name,
    )


def get(ref: BatchRef) -> bytes | None:
    """Returns the encoded batch, or None if Redis lost it or a duplicate message already processed it."""
    return b"".join(cast(list[bytes], client().lrange(_key(ref["batch"]), 0, -1))) or None


def discard(names: Iterable[str]) -> None:
    pipeline = client().pipeline(transaction=False)
    for name in names:
        pipeline.unlink(_key(name))
        pipeline.hdel(_INDEX, name)
    pipeline.execute()


def name_hosts(hosts: Iterable[str]) -> str:
    """Formats the hosts of a task's URLs for its label."""
    distinct = list(dict.fromkeys(hosts))
    more = f" and {len(distinct) - HOSTS_SHOWN} more" if len(distinct) > HOSTS_SHOWN else ""
    return ", ".join(distinct[:HOSTS_SHOWN]) + more
