"""What crawlyard keeps in Redis: its queues, and parcels of results on their way between stages."""

import base64
import json
import uuid
from functools import cache
from typing import NotRequired, TypedDict

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlyard.crawling.records import Batch
from crawlyard.runtime.errors import ServerAwayError, first_line
from crawlyard.runtime.home import redis_url, without_password

KEY_PREFIX = "crawlyard:"
QUEUES = ("fetch", "render", "parse", "store")
PARCEL_SECONDS = 3600


class BatchRef(TypedDict):
    """Stands for a parcel in task arguments, so that no body reaches a message or Flower."""

    crawl: int
    urls: int
    leases: list[int]
    parcel: str
    may_render: NotRequired[bool]


@cache
def client() -> redis.Redis:
    url = redis_url().replace("redis+socket://", "unix://")
    return redis.Redis.from_url(
        url, socket_connect_timeout=3, socket_timeout=10, socket_read_size=1 << 20, retry=Retry(NoBackoff(), 1)
    )


def require_redis() -> None:
    try:
        client().ping()
    except (redis.RedisError, ValueError) as error:
        raise ServerAwayError(
            f"Cannot reach Redis at {without_password(redis_url())} ({first_line(error).rstrip('.')}): "
            "start it, or check CRAWLYARD_REDIS_URL."
        ) from None


unpack = msgspec.msgpack.Decoder(Batch).decode


def own_queue(worker_id: str) -> str:
    """Where more URLs go for the domains that this worker owns."""
    return f"fetch.{worker_id}"


def depths() -> dict[str, int]:
    pipeline = client().pipeline(transaction=False)
    for queue in QUEUES:
        pipeline.llen(KEY_PREFIX + queue)
    return dict(zip(QUEUES, pipeline.execute(), strict=True))


def drop_own_queue(worker_id: str) -> None:
    queue = own_queue(worker_id)
    client().delete(KEY_PREFIX + queue, f"{KEY_PREFIX}_kombu.binding.{queue}")


def waiting_tickets() -> list[BatchRef]:
    pipeline = client().pipeline(transaction=False)
    for queue in QUEUES[1:]:
        pipeline.lrange(KEY_PREFIX + queue, 0, -1)
    messages = [json.loads(message) for queue in pipeline.execute() for message in queue]
    return [ticket for message in messages for ticket in json.loads(base64.b64decode(message["body"]))[0]]


def keep_parcels(tickets: list[BatchRef]) -> list[BatchRef]:
    """Puts off their expiry. Returns the tickets whose parcels still exist."""
    pipeline = client().pipeline(transaction=False)
    for ticket in tickets:
        pipeline.expire(_key(ticket), PARCEL_SECONDS)
    return [ticket for ticket, exists in zip(tickets, pipeline.execute(), strict=True) if exists]


def _key(ticket: BatchRef) -> str:
    return f"{KEY_PREFIX}parcel:{ticket['parcel']}"


def _put(server: redis.Redis, ticket: BatchRef, packed: bytes) -> None:
    server.set(_key(ticket), memoryview(packed), ex=PARCEL_SECONDS)  # hiredis would copy bytes, and slowly


def pack(parcel: Batch) -> BatchRef:
    results = parcel.results
    leases = sorted({result.job.lease_id for result in results})
    ticket = BatchRef(crawl=results[0].job.crawl_id, urls=len(results), leases=leases, parcel=uuid.uuid4().hex[:16])
    if parcel.rules.render:
        ticket["may_render"] = True
    _put(client(), ticket, msgspec.msgpack.encode(parcel))
    return ticket


def contents(ticket: BatchRef) -> bytes | None:
    """None if Redis has lost the parcel, or a copy of the message has dealt with it."""
    found = client().get(_key(ticket))
    return found if isinstance(found, bytes) else None


def swap(ticket: BatchRef, new_contents: bytes) -> BatchRef:
    new_ticket: BatchRef = {**ticket, "parcel": uuid.uuid4().hex[:16]}
    pipeline = client().pipeline()
    _put(pipeline, new_ticket, new_contents)
    pipeline.unlink(_key(ticket))
    pipeline.execute()
    return new_ticket


def discard(ticket: BatchRef) -> None:
    client().unlink(_key(ticket))
