"""A failure affects only the page, crawl or worker that caused it."""

import gzip
import os
import random
import signal

import psutil
import psycopg
import pytest

from crawlyard.crawling.policy.retries import MAX_REDELIVERIES
from crawlyard.frontier import batches, queues
from crawlyard.services import control
from tests.support.crawls import execute, sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, page


def many_urls(site, count):
    return [f"{site.url}{number}" for number in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "lock",
    [
        "SELECT FROM crawls WHERE id = %s FOR NO KEY UPDATE",
        "SELECT FROM crawls c JOIN crawl_domains s ON s.crawl_id = c.id JOIN domains d ON d.id = domain_id "
        "WHERE c.id = %s FOR UPDATE",
    ],
    ids=["crawl row", "crawl and domain rows"],
)
def test_a_locked_crawl_stops_no_other_and_fetches_nothing_twice(cluster, serve, start, crawl, lock):
    site = serve({"*": page()})
    locked = start(listed=many_urls(site, 600), ignore_robots=True, delay=0.01).until_fetched(1)
    with psycopg.connect(cluster.database_url) as holder:
        holder.execute(lock, [locked.id])
        wait_until(lambda: batches.backlog().count(locked.id) >= 1)
        (newest,) = sql("SELECT max(expires_at) AS at FROM leases WHERE crawl_id = %s", locked.id)
        assert crawl(serve(fan(20))).status.counts["fetched"] == 21
        wait_until(lambda: sql("SELECT 1 WHERE now() > %s + interval '2 s'", newest["at"]))
        assert locked.status.state == "running"
    assert locked.wait().check_books().status.counts["fetched"] == len(site.requests) == 600


@pytest.mark.slow
def test_a_frozen_store_worker_loses_its_locks_and_its_batch(cluster, celery_setup, serve, start):
    celery_setup.worker.kill("SIGTERM")
    frozen = cluster.start_worker("store")
    cluster.start_worker("fetch,parse")
    execute("""CREATE FUNCTION slow_insert() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
               CREATE TRIGGER slow_insert AFTER INSERT ON documents EXECUTE FUNCTION slow_insert()""")
    try:
        running = start(serve(fan(5)))
        wait_until(lambda: sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        os.killpg(frozen.process.pid, signal.SIGSTOP)
        cluster.start_worker("store")
        pages = running.wait(timeout=45).check_books().pages  # sooner than Postgres would end an idle transaction
    finally:
        os.killpg(frozen.process.pid, signal.SIGCONT)
        execute("DROP FUNCTION slow_insert CASCADE")
    assert [(record["status"], record["attempts"]) for record in pages.values()] == [(200, 1)] * 6
    wait_until(lambda: "is registering again" in frozen.logs())
    assert running.check_books().pages == pages


@pytest.mark.slow
def test_a_frozen_parser_is_replaced(cluster, celery_setup, serve, crawl):
    celery_setup.worker.kill("SIGTERM")
    worker = cluster.start_worker(parse_seconds=0.3)
    worker.ready()
    parsers = [
        each for each in psutil.Process(worker.process.pid).children(True) if "parsing.process" in str(each.cmdline())
    ]
    for parser in parsers:
        parser.suspend()
    assert set(crawl(serve(fan(3))).outcomes.values()) == {200}
    assert "a parser process died" in worker.logs()


@pytest.mark.parametrize(
    "change", [control.cancel, control.pause, lambda crawl_id: control.change_options(crawl_id, {"delay": 0})]
)
def test_a_long_delay_stops_applying_when_its_crawl_stops_or_lowers_it(serve, start, crawl, change):
    site = serve(fan(3))
    slow = start(site, delay=500)
    query = "SELECT 1 FROM domains WHERE name = %s AND worker_id IS NULL AND next_request_at > now() + interval '400 s'"
    wait_until(lambda: sql(query, site.host))
    change(slow.id)
    assert crawl(site).status.counts["fetched"] == 4


def test_a_url_that_keeps_getting_lost_fails_alone_until_a_retry(serve, start):
    site = serve({"*": page()})
    running = start(listed=many_urls(site, 40), ignore_robots=True, delay=0.5)
    execute("UPDATE urls SET redeliveries = %s WHERE url = %s", MAX_REDELIVERIES, site.url + "39")
    control.change_options(running.id, {"delay": 0})
    assert running.wait().check_books().status.reasons["failed"] == {"undeliverable": 1}
    assert "/39" not in site.paths
    control.retry(running.id)
    assert running.wait().check_books().status.counts["fetched"] == 40


@pytest.mark.slow
def test_highly_compressed_pages_are_parsed_in_parts_that_fit_a_small_redis(serve, crawl):
    chance = random.Random(1)
    text = " ".join(f"w{chance.randrange(10)}" for _ in range(400_000))
    site = serve(fan(30, Reply(gzip.compress(page(text=text).encode()), headers={"Content-Encoding": "gzip"})))
    queues.client().config_set("maxmemory", "20mb")
    try:
        result = crawl(site, connections=16)
    finally:
        queues.client().config_set("maxmemory", "0")
    assert result.status.counts["fetched"] == 31
    assert len(site.requests) == 32
    wait_until(lambda: not batches.entries())


@pytest.mark.slow
def test_a_crawl_waits_while_redis_is_full_and_then_continues(serve, start):
    site = serve({"*": page()})
    running = start(listed=many_urls(site, 300), ignore_robots=True, delay=0.01).until_fetched(1)
    queues.client().config_set("maxmemory", "1")
    try:
        wait_until(
            lambda: sql(
                "SELECT 1 FROM crawl_stats WHERE crawl_id = %s HAVING max(at) < now() - interval '3 s'", running.id
            )
        )
    finally:
        queues.client().config_set("maxmemory", "0")
    assert running.wait().check_books().status.counts["fetched"] == 300


@pytest.mark.slow
def test_recovery_ignores_unreadable_messages(celery_setup, serve, start):
    queues.client().lpush(
        "crawlyard:render", "not JSON", "[]", '{"headers": {"crawlyard_lease": null}}', '{"body": ""}'
    )
    try:
        running = start(serve(fan(60)), delay=0.03).until_fetched(1)
        wait_until(lambda: sql("SELECT 1 FROM leases WHERE claimed AND crawl_id = %s", running.id))
        celery_setup.worker.kill()
        celery_setup.worker.restart()
        assert running.wait().check_books().status.counts["fetched"] == 61
    finally:
        queues.client().delete("crawlyard:render")


@pytest.mark.slow
def test_a_role_with_nine_connections_serves_a_whole_worker(cluster, celery_setup, serve, start):
    celery_setup.worker.kill("SIGTERM")
    execute("CREATE ROLE few LOGIN CONNECTION LIMIT 9 IN ROLE pg_read_all_data, pg_write_all_data")
    few = {"CRAWLYARD_DATABASE_URL": cluster.database_url.replace("crawlyard@", "few@")}
    running = start(listed=many_urls(serve({"*": page()}), 500), ignore_robots=True)
    cluster.start_worker("fetch,parse", environment=few)
    wait_until(lambda: batches.backlog().count(running.id) >= 5)
    cluster.start_worker("store", environment=few)
    assert running.wait().check_books().status.counts["fetched"] == 500
