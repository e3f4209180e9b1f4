"""Sends a task to the user's own Celery broker, with a timeout."""

import contextlib
import threading
from concurrent.futures import Future
from functools import lru_cache
from typing import Any

from celery import Celery

from crawlyard.runtime.redis_address import parse_redis_address

_AMQP_TIME_LIMITS = {"read_timeout": 10, "write_timeout": 10}

_overdue: dict[str, threading.Thread] = {}  # by broker, a send that timed out and may still be blocked


def send_task(broker_url: str, name: str, arguments: list[Any], queue: str, seconds: float) -> None:
    """Sends a task, or raises TimeoutError after `seconds`.

    Celery's timeouts apply to each read, so the send runs in a thread that can be abandoned. Nothing more is sent to
    that broker until the thread ends, which limits the number of such threads.
    """
    if (earlier := _overdue.get(broker_url)) and earlier.is_alive():
        raise TimeoutError
    _overdue.pop(broker_url, None)
    sent: Future[None] = Future()

    def send() -> None:
        try:
            _users_app(broker_url).send_task(name, arguments, queue=queue, ignore_result=True, retry=False)
            sent.set_result(None)
        except Exception as error:
            sent.set_exception(error)

    thread = threading.Thread(target=send, name="on-pages-send", daemon=True)
    thread.start()
    try:
        sent.result(seconds)
    finally:
        if not sent.done():
            _overdue[broker_url] = thread


@lru_cache(maxsize=64)
def _users_app(broker_url: str) -> Celery:
    """Makes an app that sends to the user's broker. It has no key prefix, since the queue is the user's."""
    limits = _AMQP_TIME_LIMITS if "amqp" in broker_url.partition(":")[0] else {}
    if broker_url.startswith(("redis", "sentinel")):
        limits = {"socket_connect_timeout": 3, "socket_timeout": 10}
    options: dict[str, Any] = {"broker_url": broker_url, "broker_transport_options": dict(limits)}
    with contextlib.suppress(ValueError):  # Celery parses any other kind of URL itself.
        options = parse_redis_address(broker_url).celery_settings
    options["broker_transport_options"]["max_retries"] = 0  # the outbox does the retrying
    app = Celery("crawlyard-on-pages", set_as_current=False)
    app.conf.update(options)
    return app
