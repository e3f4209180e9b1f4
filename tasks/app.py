"""The Celery app. It keeps to its own key prefix and never becomes the current app."""

import os
from typing import Any

from celery import Celery
from kombu import Exchange, Queue

from crawlyard.frontier.queues import KEY_PREFIX
from crawlyard.runtime.home import redis_url
from crawlyard.runtime.queue_names import QUEUES
from crawlyard.runtime.redis_address import parse_redis_address

app = Celery("crawlyard", set_as_current=False)


def configure_app() -> Celery:
    """Points the app at Redis. It changes the environment, so only crawlyard's own processes may call it."""
    from kombu.transport.redis import Channel

    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # they belong to the user's own app, and would override the settings below
    Channel.do_restore = False
    broker = parse_redis_address(redis_url()).celery_settings
    # Leases do all redelivery. Kombu's own makes a busy worker exit when Redis goes away.
    broker["broker_transport_options"] |= {
        "global_keyprefix": KEY_PREFIX,
        "ack_emulation": False,
        "priority_steps": [0],
    }
    options: dict[str, Any] = {
        **broker,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "broker_channel_error_retry": True,
        "worker_enable_prefetch_count_reduction": False,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_prefetch_multiplier": 1,
        "worker_disable_rate_limits": True,
        "worker_send_task_events": True,
        "task_acks_late": True,
        "task_ignore_result": True,
        "task_serializer": "json",
        "accept_content": ["json"],
        "task_default_queue": "fetch",
        # What a worker serves when it is given no queues. Rendering needs an extra.
        "task_queues": [Queue(queue, Exchange(queue), routing_key=queue) for queue in QUEUES if queue != "render"],
        "task_routes": {f"crawlyard.{queue}": {"queue": queue} for queue in QUEUES}
        | {"crawlyard.give_up": {"queue": "store"}},
        "task_annotations": {"*": {"resultrepr_maxsize": 4096}},
    }
    app.conf.update(options)
    return app
