"""Keeps batches in Redis between the stages, so that no body reaches a message or Flower."""

import uuid
from typing import NotRequired, TypedDict

import msgspec
import redis

from crawlyard.crawling.records import Batch

from .queues import KEY_PREFIX, client

KEEP_SECONDS = 3600

encode = msgspec.msgpack.encode
decode = msgspec.msgpack.Decoder(Batch).decode


class BatchRef(TypedDict):
    """Stands for a batch in a task's arguments."""

    crawl: int
    urls: int
    leases: list[int]
    batch: str
    may_render: NotRequired[bool]


def _key(ref: BatchRef) -> str:
    return f"{KEY_PREFIX}batch:{ref['batch']}"


def _set(server: redis.Redis, ref: BatchRef, encoded: bytes) -> None:
    server.set(_key(ref), memoryview(encoded), ex=KEEP_SECONDS)  # hiredis would copy bytes, and slowly


def put(batch: Batch) -> BatchRef:
    results = batch.results
    leases = sorted({result.job.lease_id for result in results})
    ref = BatchRef(crawl=results[0].job.crawl_id, urls=len(results), leases=leases, batch=uuid.uuid4().hex[:16])
    if batch.options.render:
        ref["may_render"] = True
    _set(client(), ref, encode(batch))
    return ref


def get(ref: BatchRef) -> bytes | None:
    """Returns the encoded batch, or None if Redis has lost it or a copy of the message has dealt with it."""
    found = client().get(_key(ref))
    return found if isinstance(found, bytes) else None


def replace(ref: BatchRef, encoded: bytes) -> BatchRef:
    """Swaps a batch for the next stage's input, under a new key."""
    new_ref: BatchRef = {**ref, "batch": uuid.uuid4().hex[:16]}
    pipeline = client().pipeline()
    _set(pipeline, new_ref, encoded)
    pipeline.unlink(_key(ref))
    pipeline.execute()
    return new_ref


def discard(ref: BatchRef) -> None:
    client().unlink(_key(ref))


def keep(refs: list[BatchRef]) -> list[BatchRef]:
    """Puts off the batches' expiry. Returns the references whose batches still exist."""
    pipeline = client().pipeline(transaction=False)
    for ref in refs:
        pipeline.expire(_key(ref), KEEP_SECONDS)
    return [ref for ref, exists in zip(refs, pipeline.execute(), strict=True) if exists]
