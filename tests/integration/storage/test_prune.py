"""Pruning, compacting and the sizes of crawls."""

import json
import os
from datetime import timedelta

import pytest

from crawlyard.api import Crawlyard, LockedError, UsageError
from crawlyard.frontier.content import documents
from crawlyard.frontier.transaction import crawl_transaction
from crawlyard.models.database import transaction
from crawlyard.models.urls import Seed
from crawlyard.services import control
from crawlyard.services.corpus.sync import update_corpus_of
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.pruning import deletion, space
from crawlyard.services.pruning import prune as disk
from crawlyard.services.pruning.crawls import delete_crawl
from tests.support.crawls import Crawl, execute, sql
from tests.support.site import fan, page

prune = Crawlyard().prune


@pytest.fixture
def empty(no_workers):
    prune()


def ended(name="shop", days_ago=0, health="ok", urls=1, folder="/"):
    crawl = Crawl.start(*(f"http://127.8.2.1:9{folder}{number}" for number in range(urls)), name=name)
    control.cancel(crawl.id)
    execute(
        "UPDATE crawls SET state = 'finished', finished_at = now() - %s, health = %s WHERE id = %s",
        timedelta(days_ago),
        health,
        crawl.id,
    )
    return crawl.id


def column(query, *parameters):
    return [next(iter(row.values())) for row in sql(query, *parameters)]


def deleted_by(**limits):
    before = column("SELECT id FROM crawls ORDER BY id")
    planned = prune(dry_run=True, **limits).crawls
    assert column("SELECT id FROM crawls ORDER BY id") == before
    assert prune(**limits).crawls == planned
    ids = [crawl.id for crawl in planned]
    assert column("SELECT id FROM crawls ORDER BY id") == [each for each in before if each not in ids]
    return ids


def test_crawls_are_deleted_only_when_past_every_given_limit(empty):
    oldest, old, recent, _good = (ended(days_ago=days) for days in (50, 40, 2, 1))
    ended(health="failed")
    other = ended("other", days_ago=60)
    assert deleted_by() == []
    assert deleted_by(older_than="45d", keep=1) == [oldest]
    assert deleted_by(keep=1) == [old, recent]
    assert deleted_by(older_than=timedelta(days=30)) == []
    assert deleted_by(older_than=timedelta(days=30), delete_last_good=True) == [other]


def test_neither_a_failed_nor_a_partial_crawl_displaces_the_last_complete_one(empty):
    healths = ("ok", "failed", "ok", "partial", "partial", "failed")
    older, failed, _last_ok, partial, _last_partial, last_failed = (ended(days_ago=9, health=each) for each in healths)
    assert deleted_by(keep=1) == [older, failed, partial]
    assert deleted_by(older_than="1d") == [last_failed]


def test_neither_failures_nor_changing_logins_pile_up(empty):
    _public, first, second, _third = (ended() for _ in range(4))
    execute("UPDATE crawls SET identity = 'login ' || id WHERE id >= %s", first)
    execute("DELETE FROM outbox; INSERT INTO analyses SELECT id, 'corpus', revision FROM crawls WHERE identity = ''")
    failed, _last_failed = (ended(health="failed") for _ in range(2))
    assert deleted_by(keep=1) == [first, second, failed]


def test_crawls_of_different_parts_of_a_host_are_counted_separately(empty):
    old_blog, _shop, _blog = (ended(folder=folder) for folder in ("/blog/", "/shop/", "/blog/"))
    assert deleted_by(keep=1) == [old_blog]


def test_a_crawl_that_has_not_ended_or_has_a_pending_delivery_is_kept(empty):
    running, paused, undelivered = (ended(days_ago=9) for _ in range(3))
    execute("UPDATE crawls SET state = 'running', health = NULL WHERE id = %s", running)
    execute("UPDATE crawls SET state = 'paused', health = NULL WHERE id = %s", paused)
    execute("INSERT INTO outbox (crawl_id, kind) VALUES (%s, 'webhook')", undelivered)
    assert deleted_by(older_than="1d", delete_last_good=True) == []
    assert not any(delete_crawl(each, only_if_settled=True) for each in (running, paused, undelivered))


@pytest.mark.parametrize(
    "limits", [{"older_than": age} for age in ("30", 30, "", "0d", "-1d", "9" * 30 + "d", timedelta())] + [{"keep": 0}]
)
def test_bad_limits_are_refused(limits):
    with pytest.raises(UsageError, match="is not valid"):
        prune(**limits)


def test_orphaned_rows_are_deleted_and_the_dry_run_counts_them(empty):
    kept, half_deleted = ended(), ended(urls=3)
    with transaction() as db:
        documents.save_by_hash(db, "texts", {b"t" * 16: "nobody's words"})
        db.execute("INSERT INTO bodies VALUES ('orphan', ''), ('used', '')")
        db.execute("INSERT INTO responses VALUES (-1, '[]', 'orphan')")
        db.execute("INSERT INTO responses SELECT min(id), '[]', 'used' FROM urls WHERE crawl_id = %s", [kept])
        db.execute("INSERT INTO released_content (kind, hash) VALUES ('bodies', 'used'), ('texts', 'gone')")
        db.execute("INSERT INTO ranks SELECT id, 0, 0, 0, '{}' FROM urls WHERE role = 'page'")
        db.execute("INSERT INTO frontier VALUES (-1, 0, -1, now())")
        db.execute("DELETE FROM crawls WHERE id = %s", [half_deleted])
    expected = {"bodies": 1, "frontier": 1, "ranks": 3, "responses": 1, "texts": 1, "urls": 4}
    assert prune(dry_run=True).rows == expected
    assert prune().rows == expected
    assert prune().rows == {}
    assert column("SELECT hash FROM bodies") == [b"used"]
    assert not sql("SELECT 1 FROM released_content")


def test_a_text_locked_by_a_store_is_kept(empty):
    text = {b"t" * 16: "words"}
    with transaction() as db:
        documents.save_by_hash(db, "texts", text)
    with transaction() as store:
        documents.save_by_hash(store, "texts", text)
        assert prune().rows == {}
    assert prune().rows == {"texts": 1}


def test_a_domain_is_kept_while_it_is_in_use_or_rate_limited(empty):
    ended()
    execute(
        """INSERT INTO domains (name) VALUES ('lapsed');
           INSERT INTO domains (name, paused_until) VALUES ('paused', now() + '1 day');
           INSERT INTO domains (name, last_request_at) VALUES ('recent', now());
           INSERT INTO domains (name, worker_id) VALUES ('owned', 'w')"""
    )
    assert prune().rows == {"domains": 1}
    assert set(column("SELECT name FROM domains")) == {"127.8.2.1", "paused", "recent", "owned"}


def test_a_domain_that_a_crawl_is_adding_is_kept(empty):
    crawl = Crawl.start("http://127.8.2.1:9/")
    execute("INSERT INTO domains (name) VALUES ('127.8.2.2')")
    with transaction() as db:
        with crawl_transaction(db, crawl.id) as change:
            change.discovery.add_seeds(["http://127.8.2.2:9/"], Seed.TYPED)
        assert prune().domains_left == 1
    assert prune().rows == {}
    assert sql("SELECT 1 FROM domains WHERE name = '127.8.2.2'")


@pytest.mark.parametrize(("is_reused", "transactions"), [(False, 3), (True, 1)])
def test_pages_are_deleted_in_short_transactions_unless_a_crawl_may_be_copying_them(
    empty, monkeypatch, is_reused, transactions
):
    old, running = ended(urls=5), Crawl.start("http://127.8.2.1:9/")
    execute("UPDATE crawls SET reuses = %s WHERE id = %s", [old] * is_reused, running.id)
    seen, delete_urls = set(), deletion._delete_urls

    def delete_beside_a_running_crawl(db, *arguments):
        deleted = delete_urls(db, *arguments)
        seen.add(db.execute("SELECT txid_current()").fetchone())
        assert control.add_urls(running.id, Seeds(typed_seeds([f"http://127.8.2.1:9/new{len(seen)}"]))) == 1
        return deleted

    with monkeypatch.context() as patch:
        patch.setattr(deletion, "URL_CHUNK", 2)
        patch.setattr(deletion, "_delete_urls", delete_beside_a_running_crawl)
        delete_crawl(old)
    assert len(seen) == transactions
    assert not sql("SELECT 1 FROM urls WHERE crawl_id = %s", old)


def test_compacting_says_what_it_locks_and_shrinks_only_our_tables(empty):
    execute("CREATE TABLE public.theirs (id int)")
    execute("INSERT INTO bodies VALUES ('large', %s), ('last', '')", os.urandom(3_000_000))
    their_file, steps = sql("SELECT pg_relation_filenode('public.theirs')"), []
    pruned = disk.prune(compact=True, on_step=steps.append)
    assert "will lock each of the" in steps[0]
    assert space.table_sizes()["bodies"] < 100_000
    assert pruned.bytes_before - pruned.bytes_after > 2_500_000
    assert sql("SELECT pg_relation_filenode('public.theirs')") == their_file
    execute("DROP TABLE public.theirs")


def test_compacting_names_the_table_that_stays_in_use(empty, monkeypatch):
    monkeypatch.setattr(space, "LOCK_SECONDS", 0.1)
    with transaction() as reader:
        reader.execute("SELECT FROM traps")
        with pytest.raises(LockedError, match="Could not compact traps: still in use"):
            prune(compact=True)


def test_the_commands_show_sizes_and_plans(serve, crawl, cli):
    site = serve(fan(1) | {"/0": page(text=os.urandom(20_000).hex())})
    first = Crawlyard().find(crawl(site, name="sized").id)
    alone = first.size()
    assert alone.own_bytes > 20_000
    update_corpus_of(crawl(site, name="sized").id)  # Until then, the first crawl is kept for the corpus.
    assert first.size().shared_bytes > 20_000 > first.size().own_bytes
    (listed,) = json.loads(cli("list", "--sizes", "--json", "--limit", "1").stdout)
    assert listed.keys() - json.loads(cli("list", "--json").stdout)[0].keys() == {"own_bytes", "shared_bytes"}
    assert "estimates" in cli("list", "--sizes").stderr
    assert f"Would delete crawl {first.id} (sized)." in cli("prune", "--keep", "1", "--dry-run").stderr


def test_a_running_crawl_loses_nothing_to_pruning_and_compacting(serve, start):
    running = start(serve(fan(60)), delay=0.03).until_fetched(3)
    prune(compact=True)
    pages = running.wait().check_books().pages
    assert len(pages) == 61
    assert all(record["status"] == 200 and record["text"] is not None for record in pages.values())
