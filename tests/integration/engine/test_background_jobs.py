"""A slow webhook or a broken schedule delays no other job. The tests act as the worker."""

import socket
import threading

import pytest
import redis

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.frontier.outbox import add_entry, pending_kinds
from crawlyard.models.database import transaction
from crawlyard.models.pool import engine
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.request import CrawlRequest
from crawlyard.services.outbox import runner as outbox
from crawlyard.tasks.maintenance import jobs
from tests.support.crawls import Crawl, execute, sql
from tests.support.processes import wait_until

ORIGIN = "http://127.0.0.1:9"  # never requested

pytestmark = pytest.mark.usefixtures("no_workers")


def crawl_with_pending(kind, **options):
    crawl = Crawl.start(ORIGIN + "/", **options)
    with transaction() as db:
        add_entry(db, crawl.id, kind, [1])
    return crawl


def test_a_hanging_webhook_delays_no_other_and_holds_no_connection(serve):
    released = threading.Event()
    slow, quick = serve({"/": lambda _: released.wait(60) and "ok"}), serve({"/": "ok"})
    first, second = crawl_with_pending("webhook", webhook=slow.url), crawl_with_pending("webhook", webhook=quick.url)
    jobs.OutboxPoller().start_due()
    wait_until(lambda: slow.requests and not pending_kinds(["webhook"], second.id))
    assert pending_kinds(["webhook"], first.id)
    wait_until(lambda: not engine.pool.checkedout(), 10)
    released.set()
    wait_until(lambda: not any(thread.name == "webhook" for thread in threading.enumerate()))
    assert not pending_kinds(["webhook"], first.id)


def test_a_webhook_that_responds_too_slowly_is_postponed(serve, monkeypatch):
    def drip(request):
        request.handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
        while not site.closing.wait(0.02):
            request.handler.wfile.write(b"x")

    site = serve({"/": drip})
    monkeypatch.setattr(outbox, "DELIVERY_SECONDS", 0.3)
    crawl = crawl_with_pending("webhook", webhook=site.url)
    outbox.run_due(["webhook"], crawl.id)
    assert pending_kinds(["webhook"], crawl.id)


def test_delivery_to_an_unresponsive_broker_is_postponed(monkeypatch):
    monkeypatch.setattr(outbox, "DELIVERY_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        crawl = crawl_with_pending(
            "on_pages", on_pages="t", on_pages_broker=f"redis://127.0.0.1:{silent.getsockname()[1]}"
        )
        outbox.run_due(["on_pages"], crawl.id)
    assert pending_kinds(["on_pages"], crawl.id)


def test_on_pages_uses_the_redis_database_in_the_broker_url(cluster):
    url = cluster.redis_url[:-2] + "?db=5&socket_timeout=5"
    outbox.run_due(["on_pages"], crawl_with_pending("on_pages", on_pages="t", on_pages_broker=url).id)
    with redis.Redis.from_url(url) as client:
        assert client.lpop("celery")


def test_a_broken_schedule_does_not_block_the_others():
    for name in ("broken", "valid"):
        schedules.add_schedule(CrawlRequest(CrawlOptions(), [ORIGIN + "/"], [], name), "@daily", "UTC", None)
    try:
        execute("UPDATE schedules SET next_at = now() - interval '1 h', timezone = 'Gone' WHERE name = 'broken'")
        execute("UPDATE schedules SET next_at = now() WHERE name = 'valid'")
        jobs.JobThreads("schedule", jobs.fire_schedule).add(jobs.due_schedules())
        assert wait_until(lambda: sql("SELECT name FROM crawls")) == [{"name": "valid"}]
    finally:
        execute("DELETE FROM schedules")


def test_jobs_are_bounded_in_number_and_the_rest_wait(monkeypatch):
    monkeypatch.setitem(jobs.MAX_THREADS, "test", 2)
    released, done = threading.Event(), []
    threads = jobs.JobThreads("test", lambda key: released.wait(60) and done.append(key))
    threads.add([1, 2, 3, 4])
    threads.add([1, 3])
    assert sum(thread.name == "test" for thread in threading.enumerate()) == 2
    released.set()
    wait_until(lambda: sorted(done) == [1, 2, 3, 4])
