"""Deleting a crawl while other crawls store the same texts and bodies."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlyard.crawling.records import Cached, Job, Result
from crawlyard.frontier.content import documents, reuse
from crawlyard.models.database import transaction
from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.audit import runner
from crawlyard.reports.overview import totals
from crawlyard.services import control
from crawlyard.services.pruning import deletion
from crawlyard.services.pruning.crawls import delete_crawl
from tests.support.crawls import execute, sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, in_turn, page

TEXT = {b"h" * 16: "shared words"}


def is_stored():
    return bool(sql("SELECT 1 FROM texts WHERE hash = %s", *TEXT))


def release():
    execute("INSERT INTO released_content (kind, hash) VALUES ('texts', %s)", *TEXT)


def wait_for_a_blocked_session():
    wait_until(lambda: sql("SELECT 1 FROM pg_locks WHERE NOT granted"))


@pytest.fixture
def unused_text(no_workers):
    with transaction() as db:
        documents.save_by_hash(db, "texts", TEXT)
    release()
    yield
    execute("DELETE FROM texts; DELETE FROM released_content")


def test_a_text_locked_by_a_store_is_skipped_until_the_store_ends(unused_text):
    with transaction() as store:
        documents.save_by_hash(store, "texts", TEXT)
        deletion.delete_unused_content()
        assert is_stored()
    deletion.delete_unused_content()
    assert not is_stored()
    assert not sql("SELECT 1 FROM released_content")


def test_a_store_rewrites_a_text_that_is_being_deleted_and_other_stores_do_not_wait(unused_text):
    def store(texts):
        with transaction() as db:
            documents.save_by_hash(db, "texts", texts)

    with ThreadPoolExecutor() as pool:
        with transaction() as deleter:
            assert deletion._delete_if_unused(deleter, "texts", list(TEXT)) == 1
            store({b"o" * 16: "other words"})
            stored = pool.submit(store, TEXT)
            wait_for_a_blocked_session()
        stored.result()
    assert is_stored()


def test_a_text_that_another_store_inserts_first_is_locked_too(unused_text):
    deletion.delete_unused_content()
    with ThreadPoolExecutor() as pool, transaction() as second:
        with transaction() as first:
            documents.save_by_hash(first, "texts", TEXT)
            saved = pool.submit(documents.save_by_hash, second, "texts", TEXT)
            wait_for_a_blocked_session()
        saved.result()
        release()
        deletion.delete_unused_content()
        assert is_stored()


def test_content_is_deleted_with_the_last_crawl_that_uses_it(serve, crawl):
    site = serve({"/": page(text="words of two crawls")})
    first, second = (crawl(site, keep_bodies=True) for _ in range(2))
    query = "SELECT text_hash, body_hash FROM documents JOIN responses USING (url_id) JOIN urls ON id = url_id"
    (hashes,) = sql(query + " WHERE crawl_id = %s", first.id)
    for deleted, left in ((first, 2), (second, 0)):
        delete_crawl(deleted.id)
        kept = sql(
            "SELECT 1 FROM texts WHERE hash = %s UNION ALL SELECT 1 FROM bodies WHERE hash = %s", *hashes.values()
        )
        assert len(kept) == left


@pytest.mark.parametrize("is_held_first", [True, False])
def test_a_reused_page_has_its_body_or_is_fetched_again(serve, crawl, monkeypatch, is_held_first):
    old = crawl(serve({"/": page(text=f"reused {is_held_first}")}), keep_bodies=True)
    (row,) = sql("SELECT id FROM pages WHERE crawl_id = %s", old.id)
    result = Result(Job(-1, "http://h/", cached=Cached(row["id"], True, None, None, None, None)))
    result.is_reused = True

    def hold_during_deletion(*arguments):
        held = documents.hold_contents(*arguments) if is_held_first else None
        delete_crawl(old.id)
        return held or documents.hold_contents(*arguments)

    monkeypatch.setattr(reuse, "hold_contents", hold_during_deletion)
    with transaction() as db:
        reuse.save_reused(db, [result], reuse.fill_from_cache(db, [result]))
        rows = db.execute(
            "SELECT body IS NOT NULL FROM responses LEFT JOIN bodies ON hash = body_hash WHERE url_id = -1"
        )
        assert (result.is_reused, rows.fetchall()) == ((True, [(True,)]) if is_held_first else (False, []))
        db.rollback()


def test_no_counter_decreases(serve, crawl):
    site = serve(fan(3) | {"/0": in_turn(Reply(status=500), Reply(status=500), page())})
    first = totals()["counters"]
    done = crawl(site, max_retries=1, exclude=["/2$"])
    for change in (control.retry, lambda crawl_id: control.change_options(crawl_id, {"exclude": []})):
        before = totals()["counters"]
        change(done.id)
        assert totals()["counters"] >= before
        done.wait().check_books()
    before = totals()["counters"]
    delete_crawl(done.id)
    assert totals()["counters"] == before
    assert [(before - first)[state] for state in ("fetched", "failed", "skipped")] == [4, 1, 1]


def test_a_deletion_that_begins_during_an_audit_waits_only_for_that_audit(serve, crawl, monkeypatch):
    done = crawl(serve(fan(2)))
    wait_until(lambda: not sql("SELECT 1 FROM outbox WHERE crawl_id = %s", done.id))
    execute("DELETE FROM analyses WHERE crawl_id = %s", done.id)
    find_duplicates, deletions = runner._duplicates_as_json, []

    def after_a_deletion_has_begun(crawl_id):
        deletions.append(pool.submit(delete_crawl, crawl_id))
        wait_for_a_blocked_session()
        execute("DELETE FROM analyses WHERE crawl_id = %s", crawl_id)
        return find_duplicates(crawl_id)

    monkeypatch.setattr(runner, "_duplicates_as_json", after_a_deletion_has_begun)
    with ThreadPoolExecutor() as pool:
        refresh(done.id, "audit")
    deletions[0].result()
    assert not sql("SELECT 1 FROM crawls WHERE id = %s", done.id)
