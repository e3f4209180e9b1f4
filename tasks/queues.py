"""The Redis client, and Celery's queues in it."""

import base64
import json
from functools import cache
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlyard.runtime.errors import ServerAwayError, first_line
from crawlyard.runtime.home import redis_url, without_password

KEY_PREFIX = "crawlyard:"
QUEUES = ("fetch", "render", "parse", "store")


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


def waiting_arguments() -> list[Any]:
    """Returns the arguments of the render, parse and store tasks that wait in their queues."""
    pipeline = client().pipeline(transaction=False)
    for queue in QUEUES[1:]:
        pipeline.lrange(KEY_PREFIX + queue, 0, -1)
    messages = [json.loads(message) for queue in pipeline.execute() for message in queue]
    return [each for message in messages for each in json.loads(base64.b64decode(message["body"]))[0]]
