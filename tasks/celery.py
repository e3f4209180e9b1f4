"""The entry point for `celery -A crawlyard.tasks`, which finds this module by its name.

Importing it connects Celery signals for the whole process, so no other code should import it.
"""

import logging
import sys
from typing import Any

from celery import signals

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.frontier.queues import require_redis
from crawlyard.models import schema
from crawlyard.models.database import close_connections
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.logs import configure_logs
from crawlyard.runtime.queue_names import QUEUES
from crawlyard.runtime.secret_files import web_password

from .app import FLOWER_COLUMNS, configure_app
from .worker.lifecycle import connect_signals


def _configure_stock_flower() -> None:
    """Makes `celery flower` local, read-only and password-protected, with our columns. Its own flags override this."""
    from flower.options import options  # Importing it defines Tornado's global options, which only Flower should do.

    options.basic_auth, options.read_only = [f"crawlyard:{web_password()}"], True
    options.address, options.tasks_columns = "127.0.0.1", FLOWER_COLUMNS


try:
    app = configure_app()
    if "flower" in sys.argv:
        _configure_stock_flower()
except CrawlyardError as error:
    sys.exit(str(error))


@signals.setup_logging.connect
def _set_up_logs(loglevel: int, **_: Any) -> None:
    configure_logs(to_stderr=True)
    logging.getLogger("celery").setLevel(loglevel)


@signals.worker_init.connect
def _check_prerequisites(sender: Any, **_: Any) -> None:
    queues = sender.app.amqp.queues.consume_from
    if unknown := [queue for queue in queues if queue not in QUEUES]:
        sys.exit(f"There is no queue {unknown[0]!r}. Choose from {', '.join(QUEUES)}.")
    try:
        if "render" in queues:
            require_chromium()
        schema.require_current()
        require_redis()
    except CrawlyardError as error:
        sys.exit(str(error))  # Celery would log an ordinary exception and continue.
    close_connections()


connect_signals()  # Handlers run in the order they were connected, so the check above comes first.
