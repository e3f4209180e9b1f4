"""Runs a schedule without waiting for its time."""

from crawlyard.reports.schedules import list_schedules
from crawlyard.services.schedules import fire_due_schedule
from tests.support.crawls import Crawl, execute
from tests.support.processes import wait_until


def next_run(name, origin=""):
    """Makes a schedule due, and returns its next run once that has stopped."""
    (before,) = list_schedules(name)
    execute("UPDATE schedules SET next_at = now() WHERE name = %s", name)
    fire_due_schedule(before.id)  # This saves waiting for the workers, which may still be first.
    wait_until(lambda: list_schedules(name)[0].last_crawl != before.last_crawl)
    return Crawl(list_schedules(name)[0].last_crawl, origin).wait()
