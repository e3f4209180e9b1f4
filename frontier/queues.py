"""Connects to Redis, and inspects the Celery queues in it."""

import contextlib
import json
from functools import cache
from itertools import chain

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlyard.runtime.errors import ServerAwayError, first_line
from crawlyard.runtime.home import redis_url, without_password
from crawlyard.runtime.queue_names import QUEUES
from crawlyard.runtime.redis_address import parse_redis_address

KEY_PREFIX = "crawlyard:"
LEASE_HEADER = "crawlyard_lease"


@cache
def client() -> redis.Redis:
    address = parse_redis_address(redis_url())
    return redis.Redis.from_url(
        address.client_url, socket_read_size=1 << 20, retry=Retry(NoBackoff(), 1), **address.options, **address.tls
    )


def require_redis() -> None:
    try:
        client().ping()
    except (redis.RedisError, ValueError, OSError) as error:
        raise ServerAwayError(
            f"Cannot connect to Redis at {without_password(redis_url())} ({first_line(error).rstrip('.')}). "
            "Start Redis, or check CRAWLYARD_REDIS_URL."
        ) from None


def own_queue(worker_id: str) -> str:
    """Returns the name of a worker's private queue, which receives the leases for the domains that it owns."""
    return f"fetch.{worker_id}"


def depths() -> dict[str, int]:
    """Returns how many messages wait in each queue."""
    pipeline = client().pipeline(transaction=False)
    for queue in QUEUES:
        pipeline.llen(KEY_PREFIX + queue)
    return dict(zip(QUEUES, pipeline.execute(), strict=True))


def drop_own_queue(worker_id: str) -> None:
    queue = own_queue(worker_id)
    client().delete(KEY_PREFIX + queue, f"{KEY_PREFIX}_kombu.binding.{queue}")


def free_memory() -> int | None:
    """Returns the bytes left below Redis's maxmemory, or None if Redis never rejects a write for lack of memory."""
    try:
        memory = client().info("memory")
    except redis.ResponseError:  # Some managed servers forbid INFO.
        return None
    if not memory.get("maxmemory") or memory.get("maxmemory_policy", "").startswith("allkeys"):
        return None
    return int(max(memory["maxmemory"] - memory["used_memory"], 0))


def waiting_lease_ids() -> set[int]:
    """Returns the lease ids in the headers of the queued render, parse and store messages. Skips unreadable ones."""
    pipeline = client().pipeline(transaction=False)
    for queue in QUEUES[1:]:
        pipeline.lrange(KEY_PREFIX + queue, 0, -1)
    lease_ids = set()
    for message in chain.from_iterable(pipeline.execute()):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            lease_ids.add(int(json.loads(message)["headers"][LEASE_HEADER]))
    return lease_ids
