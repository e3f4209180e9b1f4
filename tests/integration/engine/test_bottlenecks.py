"""How `status` explains a stuck crawl, and how commands report a lock. Each test creates the real cause."""

import contextlib
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest

from crawlyard.api import LockedError, ServerAwayError
from crawlyard.dashboard.app import _status_and_message
from crawlyard.frontier import batches, queues, workers
from crawlyard.models import database
from crawlyard.models.database import close_connections, connect, transaction
from crawlyard.reports import locks
from crawlyard.runtime.settings import settings
from crawlyard.services import control, progress
from crawlyard.services.pruning import crawls as pruned_crawls
from crawlyard.services.pruning.crawls import delete_by_request
from tests.support.crawls import Crawl, execute, sql
from tests.support.processes import CRAWLYARD, wait_until
from tests.support.site import fan


@contextlib.contextmanager
def holding(*statements, name="psql"):
    """Yields the process id of a session that has run the statements and has not committed."""
    with connect() as db:
        db.execute(f"SET LOCAL search_path = crawlyard; SET LOCAL application_name = '{name}'")
        for statement in statements:
            db.execute(statement)
        yield db.info.backend_pid
        db.rollback()


def kinds(crawl):
    return [bottleneck.kind for bottleneck in crawl.status.holdups]


def add_worker(name, queue, trouble=None):
    with transaction() as db:
        workers.register(db, name, queue, 1, 60)
        workers.renew(db, name, 60, trouble)
    execute("UPDATE workers SET seen_at = now() + interval '1 hour'")


def add_batches(crawl, state, count):
    for lease in range(count):
        batches.put({"name": "", "host": "", "urls": 1, "crawl": crawl.id, "lease": lease}, state, b"x", {})


@pytest.fixture
def idle(no_workers, monkeypatch):
    """Two crawls, with workers that are registered and do nothing."""
    monkeypatch.setattr(locks, "BRIEF_SECONDS", 0)
    for queue in ("fetch", "parse", "store"):
        add_worker(queue, queue)
    return [Crawl.start(f"http://127.7.0.{number}:9/", delay=1) for number in (1, 2)]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT FROM crawls WHERE id = {} FOR UPDATE",
        "UPDATE crawls SET name = 'mine' WHERE id = {}",
        "SELECT FROM crawl_domains WHERE crawl_id = {} FOR UPDATE",
    ],
)
def test_a_locked_row_blocks_only_its_own_crawl(idle, statement):
    held, other = idle
    with holding(statement.format(held.id)) as pid:
        (bottleneck,) = held.status.holdups
        assert (bottleneck.kind, kinds(other)) == ("lock", ["delay"])
        assert f"session {pid} (psql" in bottleneck.message
        assert f"pg_terminate_backend({pid})" in bottleneck.remedy
    assert kinds(held) == ["delay"]


def test_a_session_that_waits_for_the_row_is_not_its_holder(idle):
    mine, other = idle
    lock = f"SELECT FROM crawls WHERE id = {mine.id} FOR UPDATE"
    with ThreadPoolExecutor() as pool, holding(lock) as pid:
        pool.submit(execute, lock)
        wait_until(lambda: sql("SELECT 1 FROM pg_locks WHERE locktype = 'tuple'"))
        assert f"session {pid}" in mine.status.holdups[0].message
        assert "lock" not in kinds(other)


@pytest.mark.parametrize("table", ["documents", "domains"])
def test_a_locked_table_is_named(idle, table):
    with holding(f"LOCK {table}") as pid:
        assert f"the table {table} is locked by Postgres session {pid}" in idle[0].status.holdups[0].message


def test_locks_of_analyses_and_stores_are_not_bottlenecks_and_do_not_hide_a_real_one(idle):
    crawl = idle[0]
    lock = f"SELECT FROM crawls WHERE id = {crawl.id} FOR NO KEY UPDATE"
    with holding(f"INSERT INTO analyses VALUES ({crawl.id}, 'rank', 0)"):
        assert kinds(crawl) == ["delay"]
        with holding(lock, name=workers.session_name("a@b")):
            assert kinds(crawl) == ["delay"]
        with holding(lock) as pid:
            assert f"session {pid} " in crawl.status.holdups[0].message


@pytest.mark.parametrize(
    "change", [control.pause, control.retry, lambda crawl_id: delete_by_request(crawl_id, force=True)]
)
def test_a_command_that_times_out_names_the_lock_holder(idle, monkeypatch, change):
    short_limits = replace(database.COMMAND_LIMITS, lock=0.05)
    monkeypatch.setattr(database, "_default_limits", short_limits)
    monkeypatch.setattr(pruned_crawls, "COMMAND_LIMITS", short_limits)
    with holding(f"SELECT FROM crawls WHERE id = {idle[0].id} FOR UPDATE") as pid:
        with pytest.raises(LockedError, match=rf"session {pid} .*pg_terminate_backend") as raised:
            change(idle[0].id)
        assert _status_and_message(raised.value) == (409, str(raised.value))
        status, message = _status_and_message(psycopg.errors.LockNotAvailable())
        assert (status, f"session {pid} " in message) == (409, True)


def test_the_command_its_live_line_and_the_dashboard_show_a_lock(cluster, cli, client, serve, start):
    crawl = start(serve(fan(30)), delay=1)
    with holding(f"SELECT FROM crawls WHERE id = {crawl.id} FOR NO KEY UPDATE") as pid:
        remedy = f"SELECT pg_terminate_backend({pid})"
        crawl.until(lambda status: status.holdups[0].kind == "lock")
        assert remedy in cli("status", crawl.id).stdout
        assert f"<code>{remedy}</code>" in client.get(f"/crawls/{crawl.id}").text
        assert remedy in client.get(f"/api/crawls/{crawl.id}").json()["holdups"][0]["remedy"]
        command = [*CRAWLYARD, "status", str(crawl.id), "--wait"]
        with subprocess.Popen(command, env=cluster.env, stderr=subprocess.PIPE, text=True) as watcher:
            line = watcher.stderr.readline()
            watcher.terminate()
        assert remedy in line


def test_a_full_redis(idle):
    client = queues.client()
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 300_000)
    try:
        assert kinds(idle[0]) == ["redis_full"]
    finally:
        client.config_set("maxmemory", 0)
    assert kinds(idle[0]) == ["delay"]


@pytest.mark.parametrize(("state", "kind"), [("fetched", "parsing"), ("parsed", "database")])
def test_a_backlog_is_reported_only_for_its_own_crawl(idle, state, kind):
    add_batches(idle[0], state, batches.MAX_BACKLOG)
    assert list(map(kinds, idle)) == [[kind], ["delay"]]


def test_a_workers_problem_is_reported_for_the_crawls_that_depend_on_it(idle):
    add_worker("second", "fetch", "its disk is full")
    assert list(map(kinds, idle)) == [["delay"], ["delay"]]
    execute("UPDATE domains SET worker_id = 'second' WHERE name = '127.7.0.1'")
    assert list(map(kinds, idle)) == [["disk"], ["delay"]]


def test_a_role_with_no_connection_left(idle, monkeypatch):
    execute("DELETE FROM workers WHERE queue = 'store'")
    assert kinds(idle[0]) == ["no_worker"]
    execute("CREATE ROLE single LOGIN CONNECTION LIMIT 1")
    try:
        with psycopg.connect(settings().database_url, user="single", application_name="crawlyard"):
            assert kinds(idle[0]) == ["no_connection", "no_worker"]
            assert "the role single has all its 1 " in idle[0].status.holdups[0].message
            url = psycopg.conninfo.make_conninfo(settings().database_url, user="single")
            close_connections()
            with monkeypatch.context() as patch:
                patch.setattr(database, "database_url", lambda: url)
                with pytest.raises(ServerAwayError, match=r"no free connections \(too many"):
                    progress.current_status(idle[0].id)
    finally:
        wait_until(lambda: not sql("SELECT 1 FROM pg_stat_activity WHERE usename = 'single'"))
        execute("DROP ROLE single")


def test_a_database_with_no_connection_left(idle):
    execute("DELETE FROM workers; CREATE ROLE plain LOGIN")
    try:
        with psycopg.connect(settings().database_url, user="plain", application_name="crawlyard"):
            assert kinds(idle[0]) == ["no_worker"]
            execute("ALTER DATABASE spare CONNECTION LIMIT 2")
            assert "the database spare has all its 2 " in idle[0].status.holdups[0].message
    finally:
        execute("ALTER DATABASE spare CONNECTION LIMIT -1; DROP ROLE plain")


def test_another_crawls_delay(serve, start):
    site = serve(fan(5))
    slow = start(site, name="slow", delay=500)
    wait_until(lambda: site.requests)
    quick = start(site).until(lambda status: status.holdups[0].kind == "other_crawl")
    assert f"crawl {slow.id} (slow), whose --delay 500" in quick.status.holdups[0].message
    control.change_options(slow.id, {"delay": 0})
    quick.wait()


def test_a_site_that_does_not_respond(serve, start):
    site = serve({})
    site.routes["/"] = site.hang
    # An earlier status may only say that no response has arrived, before the worker reports that its requests hang.
    expected = re.compile(rf"{site.host} (is not responding|has not responded for .+), and requests time out after")
    crawl = start(site).until(lambda status: expected.match(status.holdups[0].message), timeout=25)
    assert crawl.status.holdups[0].kind == "hanging"
