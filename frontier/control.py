"""Every way to start or change a crawl. The command line and the API both come here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.urls import origin_of, strip_parameters
from crawlyard.models.config import load_config, save_options
from crawlyard.models.content.documents import TEXTS_LOCK
from crawlyard.models.content.reuse import choose_crawls_to_reuse
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.models.database import CRAWL_LOCKS, Connection, insert, transaction, value, values, wake_workers
from crawlyard.models.urls import Seed
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, UsageError

from .transaction import Work, working_on
from .upkeep import refresh_robots

SETTABLE = (
    "include", "exclude", "depth", "max_pages", "max_pages_per_domain", "max_time", "delay", "connections",
    "timeout", "max_retries", "backoff", "max_bytes", "allow_traps", "allow_private",
)  # fmt: skip
_ROWS_OF_URLS = {"documents": "url_id", "page_links": "url_id", "tries": "url_id", "sitemap_entries": "sitemap_id"}
_ROWS_OF_URLS |= dict.fromkeys(("responses", "ranks", "search_entries"), "url_id")


def start_crawl(request: CrawlRequest) -> int:
    """All or nothing."""
    with transaction(by_index=True) as db:
        return create_crawl(db, request)


def create_crawl(db: Connection, request: CrawlRequest, schedule_id: int | None = None) -> int:
    listed = [*request.listed, *(row.url for row in request.list_rows)]
    query = "INSERT INTO crawls (name, options, schedule_id) VALUES (%s, '{}', %s) RETURNING id"
    crawl_id: int = value(db, query, [request.crawl_name, schedule_id])
    db.execute("INSERT INTO credentials (crawl_id, options) VALUES (%s, '{}')", [crawl_id])
    save_options(db, crawl_id, request.options)
    choose_crawls_to_reuse(db, crawl_id, request.previous_id, request.options.max_age)
    rows = [asdict(row) | {"crawl_id": crawl_id, "position": number} for number, row in enumerate(request.list_rows, 1)]
    insert(db, "listed_urls", rows)
    with _opened(db, crawl_id) as work:
        _add_seeds(work, request.typed, listed)
    return crawl_id


@contextmanager
def _opened(db: Connection, crawl_id: int) -> Iterator[Work]:
    """With a config of its own, as this transaction's changes must not reach the shared ones before they commit."""
    db.execute("SELECT FROM crawls WHERE id = %s FOR NO KEY UPDATE", [crawl_id])
    with working_on(db, crawl_id, load_config(db, crawl_id)) as work:
        if work is None:
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        if work.ledger.state == "cancelled":
            raise CrawlyardError(f"Crawl {crawl_id} was cancelled, which is final: start a new crawl.")
        yield work
        if work.ledger.counts["pending"]:
            refresh_robots(work)
    wake_workers(db)


@contextmanager
def _changing(crawl_id: int) -> Iterator[Work]:
    with transaction(by_index=True) as db, _opened(db, crawl_id) as work:
        yield work


def _add_seeds(work: Work, typed: Sequence[str], listed: Sequence[str]) -> None:
    crawl_id, config = work.ledger.crawl_id, work.ledger.config
    for urls, seed in ((typed, Seed.TYPED), (listed, Seed.LISTED)):
        work.discovery.add_seeds([strip_parameters(url, config.options.stripped_parameters) for url in urls], seed)
    if config.options.credential_headers():
        origins = sorted(config.seed_origins | {origin_of(url) for url in (*typed, *listed)})
        work.db.execute("UPDATE credentials SET origins = %s WHERE crawl_id = %s", [origins, crawl_id])
        work.db.execute("UPDATE crawls SET version = version + 1 WHERE id = %s", [crawl_id])


def add_urls(crawl_id: int, typed: Sequence[str], listed: Sequence[str] = ()) -> int:
    """Returns how many more URLs are queued."""
    with _changing(crawl_id) as work:
        before = work.ledger.counts["queued"]
        _add_seeds(work, typed, listed)
        return work.ledger.counts["queued"] - before


def pause(crawl_id: int) -> bool:
    """False if the crawl was not running."""
    with _changing(crawl_id) as work:
        if was_running := work.ledger.state == "running":
            work.set_state("paused")
        return was_running


def resume(crawl_id: int) -> None:
    with _changing(crawl_id) as work:
        if work.ledger.state == "paused":
            work.set_state("running")


def cancel(crawl_id: int) -> bool:
    """False if the crawl had ended."""
    with transaction(by_index=True) as db, working_on(db, crawl_id) as work:
        if work is None or work.ledger.state not in ("running", "paused"):
            return False
        work.set_state("cancelled")
        work.ledger.drop_queued("cancelled")
        return True


def retry(crawl_id: int) -> int:
    """Queues the failed pages, and those never tried because their site was down. Returns their number."""
    with _changing(crawl_id) as work:
        db, before = work.db, work.ledger.counts["queued"]
        db.execute("UPDATE crawls SET version = version + 1 WHERE id = %s", [crawl_id])
        query = "UPDATE origins SET state = 'pending' WHERE crawl_id = %s AND state = 'unreachable' RETURNING origin"
        for origin in values(db, query, [crawl_id]):
            work.admission.ask_for_robots(origin)
        given_up = "(state = 'failed' OR reason IN ('domain_down', 'robots_unreachable', 'private_address'))"
        for row in work.rows_where(f"role <> 'robots' AND state <> 'queued' AND {given_up}"):
            row.faults = row.rate_limits = 0
            work.admission.judge(row)
        db.execute("UPDATE sites SET failures = 0, held_until = now() WHERE crawl_id = %s AND failures > 0", [crawl_id])
        return work.ledger.counts["queued"] - before


def change_options(crawl_id: int, changes: dict[str, Any]) -> None:
    """Judges every URL that has not been requested by the new options. An ended crawl goes on if any is let in."""
    if unknown := sorted(changes.keys() - set(SETTABLE)):
        raise UsageError(f"--{unknown[0].replace('_', '-')} cannot change during a crawl: start a new one.")
    with transaction(by_index=True) as db:
        with _opened(db, crawl_id) as work:
            save_options(db, crawl_id, CrawlOptions.checked(work.ledger.config.options.model_dump() | changes))
        if not changes.keys() - {"delay", "connections", "timeout", "max_retries", "backoff", "max_bytes"}:
            return
        with _opened(db, crawl_id) as work:
            work.judge_frontier_again()
            work.judge_skipped_again("reason NOT IN ('domain_down', 'url_too_long')")
            if work.ledger.state == "finished" and not work.ledger.counts["pending"]:
                db.execute("UPDATE crawls SET stop_reason = %s WHERE id = %s", [work.stop_reason, crawl_id])


def delete_crawl(crawl_id: int) -> None:
    with transaction() as db:
        db.execute("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", [CRAWL_LOCKS, f"exists {crawl_id}"])
        db.execute("SELECT FROM crawls WHERE id = %s FOR UPDATE", [crawl_id])
        db.execute("DELETE FROM leases WHERE crawl_id = %s", [crawl_id])
        db.execute("DELETE FROM frontier WHERE site_id IN (SELECT id FROM sites WHERE crawl_id = %s)", [crawl_id])
        for table, column in _ROWS_OF_URLS.items():
            db.execute(f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM urls WHERE crawl_id = %s)", [crawl_id])
        db.execute("DELETE FROM urls WHERE crawl_id = %s", [crawl_id])
        db.execute("DELETE FROM crawls WHERE id = %s", [crawl_id])
    with transaction() as db:
        db.execute("SELECT pg_advisory_xact_lock(%s)", [TEXTS_LOCK])
        for table, users, first, second in (
            ("texts", "documents", "text_hash", "main_text_hash"),
            ("bodies", "responses", "body_hash", "rendered_hash"),
        ):
            db.execute(f"""DELETE FROM {table} WHERE NOT EXISTS (SELECT FROM {users} WHERE {first} = hash)
                                                 AND NOT EXISTS (SELECT FROM {users} WHERE {second} = hash)""")
