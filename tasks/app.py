"""The Celery app. It uses its own Redis key prefix and is not made Celery's current app on import."""

import os
from typing import Any

from celery import Celery
from kombu import Exchange, Queue
from kombu.transport.redis import Channel

from crawlyard.frontier.queues import KEY_PREFIX
from crawlyard.runtime.home import redis_url
from crawlyard.runtime.queue_names import ESSENTIAL_QUEUES, QUEUES
from crawlyard.runtime.redis_address import parse_redis_address

# Flower sorts by `received`, newest first. The long columns come last, so that they push nothing off the screen.
FLOWER_COLUMNS = "received,name,state,worker,args,runtime,result,exception,uuid"

app = Celery("crawlyard", set_as_current=False)


def configure_app() -> Celery:
    """Connects the app to Redis. This changes the environment, so only crawlyard's own processes may call it."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # These belong to the user's own app, and would override the settings below.
    Channel.do_restore = False
    broker = parse_redis_address(redis_url()).celery_settings
    # Leases handle all redelivery. Kombu's redelivery makes a busy worker exit when Redis becomes unavailable.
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
        # The queues that a worker serves by default. The render queue needs an optional dependency.
        "task_queues": [Queue(queue, Exchange(queue), routing_key=queue) for queue in ESSENTIAL_QUEUES],
        "task_routes": {f"crawlyard.{queue}": {"queue": queue} for queue in QUEUES}
        | {"crawlyard.give_up": {"queue": "store"}},
        "task_annotations": {"*": {"resultrepr_maxsize": 4096}},
    }
    app.conf.update(options)
    return app
