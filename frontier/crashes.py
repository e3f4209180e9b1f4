"""Shares reports of worker processes that keep crashing. A report expires unless its supervisor repeats it."""

from typing import cast

from crawlyard.runtime.queue_names import QUEUES

from .queues import KEY_PREFIX, client

REMEDY = "its log has the details, and if a library is at fault, reinstall with `pip install -c requirements.txt .`"
_REPORT_SECONDS = 5


def report(queue: str, message: str) -> None:
    client().set(_key(queue), message, ex=_REPORT_SECONDS)


def current() -> dict[str, str]:
    """Returns the latest report for each queue that has one."""
    messages = cast(list[bytes | None], client().mget([_key(queue) for queue in QUEUES]))
    return {queue: message.decode() for queue, message in zip(QUEUES, messages, strict=True) if message}


def _key(queue: str) -> str:
    return f"{KEY_PREFIX}crashing.{queue}"
