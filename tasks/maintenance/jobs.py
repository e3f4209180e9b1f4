"""Starts the background jobs that run beside the store stage: the outbox and the schedules."""

import threading
import time

from crawlyard.models.crawls import has_schedules
from crawlyard.models.outbox import DELIVERIES
from crawlyard.runtime.logs import log
from crawlyard.tasks.outages import keep_running

from . import outbox

POLL_SECONDS = 3

has_stored = threading.Event()  # the store stage sets it, since a store may have added to the outbox


def start_jobs() -> None:
    keep_running("deliveries", _deliver)
    keep_running("wrap-ups", _fire_schedules_and_wrap_up)


def _deliver() -> None:
    if has_stored.wait(POLL_SECONDS):
        time.sleep(0.2)  # so that a busy crawl is not asked after every batch
    has_stored.clear()
    outbox.run_due(DELIVERIES)


def _fire_schedules_and_wrap_up() -> None:
    time.sleep(POLL_SECONDS)
    if has_schedules():
        from .schedules import fire_due_schedule

        while crawl_id := fire_due_schedule():
            log.info("a scheduled crawl starts", crawl=crawl_id)
    outbox.run_due(["wrap_up"])
