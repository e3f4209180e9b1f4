"""The app for Celery's own command, which finds this module by itself: `celery -A crawlyard.tasks worker`.

Importing it ties crawlyard's stages to Celery's signals for the whole process, so nothing else should.
"""

import logging
import sys
import threading
from typing import Any

from celery import signals
from celery.concurrency import get_implementation
from celery.concurrency.prefork import TaskPool as PreforkPool

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.frontier.queues import own_queue, require_redis
from crawlyard.models import schema
from crawlyard.models.database import close_connections
from crawlyard.runtime.errors import CrawlyardError, UsageError, first_line
from crawlyard.runtime.logs import configure_logs, log
from crawlyard.runtime.queue_names import QUEUES
from crawlyard.runtime.secret_files import web_password

from .app import configure_app
from .worker.services import DEFAULT_CONCURRENCY, FETCH_TASK_THREADS, Services


def _protect_stock_flower() -> None:
    """Gives `celery flower` crawlyard's password, and makes it local and read-only. Its own options override this."""
    from flower.options import options

    options.basic_auth, options.read_only = [f"crawlyard:{web_password()}"], True
    options.address = "127.0.0.1"


try:
    app = configure_app()
    if "flower" in sys.argv:
        _protect_stock_flower()
except CrawlyardError as error:
    sys.exit(str(error))

_queues_of_children: list[str] = []  # set before Celery's prefork pool forks
_running: list[Services] = []  # in this process


@signals.setup_logging.connect
def _set_up_logs(loglevel: int, **_: Any) -> None:
    configure_logs(to_stderr=True)
    logging.getLogger("celery").setLevel(loglevel)


@signals.worker_init.connect
def _set_up_worker(sender: Any, **_: Any) -> None:
    """Starts the services here or, with the prefork pool, leaves that to each child."""
    queues = list(sender.app.amqp.queues.consume_from)
    try:
        _check_ready(queues)
    except CrawlyardError as error:
        sys.exit(str(error))  # Celery would only log an Exception, and go on
    if "fetch" in queues:
        # One process must own a domain, and its fetch tasks must run side by side. Only threads give both.
        in_flight = sender.options.get("concurrency") or DEFAULT_CONCURRENCY
        services = Services({queue: in_flight if queue == "fetch" else sender.concurrency for queue in queues})
        sender.pool_cls, sender.concurrency = "threads", FETCH_TASK_THREADS
        sender.app.amqp.queues.select_add(own_queue(services.heartbeats["fetch"].worker_id))
        _start(services)
    elif issubclass(get_implementation(sender.pool_cls), PreforkPool):
        _queues_of_children.extend(queues)
    else:
        _start(Services(dict.fromkeys(queues, sender.concurrency)))


def _check_ready(queues: list[str]) -> None:
    if unknown := [queue for queue in queues if queue not in QUEUES]:
        raise UsageError(f"There is no queue {unknown[0]!r}: choose from {', '.join(QUEUES)}.")
    if "render" in queues:
        require_chromium()
    schema.require_current()
    require_redis()
    close_connections()


@signals.worker_process_init.connect
def _set_up_child(**_: Any) -> None:
    if _queues_of_children:
        _start(Services(dict.fromkeys(_queues_of_children, 1)))


def _start(services: Services) -> None:
    services.start()
    _running.append(services)


@signals.worker_shutting_down.connect
def _stop_fetching(**_: Any) -> None:
    for services in _running:
        threading.Thread(target=services.stop_fetching).start()  # this runs in a signal handler


@signals.worker_shutdown.connect
@signals.worker_process_shutdown.connect
def _close(**_: Any) -> None:
    try:
        while _running:
            _running.pop().close()
    except Exception as error:
        log.warning("stopped without handing work back; its leases will expire", cause=first_line(error))
