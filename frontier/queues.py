"""The Redis client, and Celery's queues in it."""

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
            f"Cannot reach Redis at {without_password(redis_url())} ({first_line(error).rstrip('.')}): "
            "start it, or check CRAWLYARD_REDIS_URL."
        ) from None


def own_queue(worker_id: str) -> str:
    """Names the queue where more URLs go for the domains that a worker owns."""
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
    """Returns the bytes left below Redis's maxmemory, or None if it has no limit that would refuse a write."""
    try:
        memory = client().info("memory")
    except redis.ResponseError:  # some managed servers forbid INFO
        return None
    if not memory.get("maxmemory") or memory.get("maxmemory_policy", "").startswith("allkeys"):
        return None
    return int(max(memory["maxmemory"] - memory["used_memory"], 0))


def waiting_lease_ids() -> set[int]:
    """Returns the leases of the messages that wait for render, parse or store.

    It reads one header, and nothing of a task's arguments. A message that it cannot read is passed over.
    """
    pipeline = client().pipeline(transaction=False)
    for queue in QUEUES[1:]:
        pipeline.lrange(KEY_PREFIX + queue, 0, -1)
    lease_ids = set()
    for message in chain.from_iterable(pipeline.execute()):
        with contextlib.suppress(ValueError, KeyError, TypeError):
            lease_ids.add(int(json.loads(message)["headers"][LEASE_HEADER]))
    return lease_ids
