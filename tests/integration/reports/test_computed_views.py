"""The views of computed results are current, or say that they are not."""

from contextlib import closing

import pytest

from crawlyard.api import Crawlyard, UsageError
from crawlyard.models.database import apply_settings, connect
from crawlyard.services import control
from crawlyard.tasks.maintenance import jobs
from tests.support.crawls import Crawl, execute, sql
from tests.support.processes import wait_until
from tests.support.site import fan, page

BROKEN = "SELECT url FROM audit WHERE crawl_id = {} AND check_name = 'broken_page'"


def states(crawl):
    return {row["state"] for row in sql("SELECT state FROM analysis_status WHERE crawl_id = %s", crawl.id)}


def until_followed_up(crawl):
    wait_until(lambda: not sql("SELECT 1 FROM outbox WHERE crawl_id = %s", crawl.id))
    return crawl


def forget_analyses(crawl):
    for table in ("analyses", "findings", "duplicate_pages"):
        execute(f"DELETE FROM {table} WHERE crawl_id = %s", until_followed_up(crawl).id)
    return crawl


def notices_of(query):
    notices = []
    with closing(connect()) as db:
        db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        apply_settings(db)
        db.execute(query)
    return set(notices)


def test_workers_fill_the_views_each_time_a_crawl_ends(serve, crawl):
    done = until_followed_up(crawl(serve({"/": page("/1", "/2", "/3")}), max_pages=2))
    assert (states(done), len(sql(BROKEN.format(done.id)))) == ({"current"}, 1)
    control.change_options(done.id, {"max_pages": None})
    until_followed_up(done.wait())
    assert (states(done), len(sql(BROKEN.format(done.id)))) == ({"current"}, 3)
    assert notices_of(BROKEN.format(done.id)) == set()


def test_audits_wait_for_running_crawls_but_not_for_ever(no_workers, monkeypatch):
    poller = jobs.OutboxPoller()
    assert poller._is_time_for_audits()
    Crawl.start("http://127.8.2.1:9/")
    assert not poller._is_time_for_audits()
    monkeypatch.setattr(jobs, "AUDIT_PATIENCE_SECONDS", 0)
    assert poller._is_time_for_audits()


def test_any_client_is_told_what_is_not_computed_or_out_of_date(serve, crawl):
    site = serve(fan(2))
    old, new = until_followed_up(crawl(site)), forget_analyses(crawl(site))
    assert states(new) == {"not_computed"}
    missing = {f"The audit results of crawl {new.id} are not computed yet."}
    assert notices_of(BROKEN.format(new.id)) == missing
    assert notices_of(f"SELECT FROM audit_links WHERE crawl_id = {new.id}") == missing
    assert notices_of(f"SELECT FROM changes WHERE old_crawl_id = {old.id} AND new_crawl_id = {new.id}") == missing
    execute("UPDATE crawls SET revision = revision + 1 WHERE id = %s", old.id)
    assert states(old) == {"out_of_date"}
    assert notices_of(f"SELECT FROM duplicates WHERE crawl_id = {old.id}") == {
        f"The duplicates results of crawl {old.id} are out of date."
    }


def test_sql_waits_for_just_the_crawls_that_it_reads(cli, serve, crawl):
    asked, other = (forget_analyses(crawl(serve(fan(2) | {"/": page("/0", "/1", "/lost")}))) for _ in range(2))
    done = cli("sql", BROKEN.format(asked.id))
    assert "/lost" in done.stdout
    assert done.stderr == f"Waiting for the audit results of crawl {asked.id}...\n"
    assert states(other) == {"not_computed"}
    each = f"SELECT (SELECT count(*) FROM duplicates WHERE crawl_id = c.id) FROM crawls c WHERE id IN ({asked.id}, {other.id})"
    assert Crawlyard().sql(each).rows == [(2,), (2,)]


def test_looking_for_stale_views_changes_nothing(serve, crawl):
    done = forget_analyses(crawl(serve(fan(1))))
    with pytest.raises(UsageError, match="read-only"):
        Crawlyard().sql(f"CREATE TABLE public.copied AS {BROKEN.format(done.id)}")
    assert sql("SELECT to_regclass('public.copied') AS found") == [{"found": None}]
