"""Starts, changes and deletes crawls. Each change is one transaction, so it happens whole or not at all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from sqlmodel import Session, col, func, update

from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.health import NO_PAGES
from crawlyard.models.config import CrawlConfig
from crawlyard.models.content import corpus
from crawlyard.models.content.deletion import delete_pages_of, delete_unused_content
from crawlyard.models.content.identity import save_identity
from crawlyard.models.content.retention import is_settled
from crawlyard.models.content.reuse import choose_crawls_to_reuse
from crawlyard.models.content.totals import keep_totals_of
from crawlyard.models.crawl_requests import CrawlRequest, save_credentials, save_options, stripped_seeds
from crawlyard.models.database import (
    ANALYSIS_LIMITS,
    COMMAND_LIMITS,
    Connection,
    insert,
    lock_part_of_crawl,
    records,
    transaction,
    value,
    wake_workers,
)
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.crawls import Crawl
from crawlyard.models.tables.frontier import CrawlDomain
from crawlyard.models.urls import Seed
from crawlyard.runtime.encryption import SecretKeyError
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, UsageError

from .admission import admit, queue_robots
from .state import queue
from .transaction import CrawlTransaction, crawl_transaction

_ADMISSION_OPTIONS = ("include", "exclude", "depth", "max_pages", "max_pages_per_domain", "max_time")
_FETCH_OPTIONS = ("delay", "connections", "timeout", "max_retries", "backoff", "max_bytes")
_LOGIN_OPTIONS = ("auth", "header", "cookie", "cookie_file", "login", "login_field", "logged_in")
SETTABLE = (*_ADMISSION_OPTIONS, *_FETCH_OPTIONS, *_LOGIN_OPTIONS, "allow_traps", "allow_unsafe", "allow_private")

# The URLs that failed, or were skipped because their domain or its robots.txt could not be reached.
_GIVEN_UP = """SELECT id FROM urls WHERE crawl_id = %s AND role <> 'robots' AND state <> 'queued'
               AND (state = 'failed' OR reason IN ('domain_down', 'robots_unreachable', 'robots_timeout',
                                                   'private_address'))
               ORDER BY depth, id"""
# The skipped URLs that other options might let in.
_SKIPPED_BY_OPTIONS = """SELECT id FROM urls WHERE crawl_id = %s AND state = 'skipped'
                         AND reason NOT IN ('domain_down', 'url_too_long') ORDER BY depth, id"""


def start_crawl(request: CrawlRequest) -> int:
    """Creates a crawl and queues its seeds. Returns its id."""
    with session_scope(by_index=True) as session:
        return create_crawl(session, request)


def create_crawl(session: Session, request: CrawlRequest, schedule_id: int | None = None) -> int:
    """Does what `start_crawl` does, within the caller's transaction."""
    crawl = Crawl(name=request.crawl_name, options={}, schedule_id=schedule_id)
    session.add(crawl)
    session.flush()
    credentials = request.credentials()
    save_credentials(session, crawl.id, credentials)
    save_options(session, crawl.id, credentials.options)
    db = connection_of(session)
    save_identity(db, crawl.id, recrawl_of=None if schedule_id else request.previous_id)
    choose_crawls_to_reuse(db, crawl.id, request.previous_id, credentials.options)
    rows = [asdict(row) | {"crawl_id": crawl.id, "position": number} for number, row in enumerate(request.list_rows, 1)]
    insert(db, "listed_urls", rows)
    with _changing(db, crawl.id) as change:
        _add_seeds(change, *request.seeds())
    return crawl.id


@contextmanager
def _changing(db: Connection, crawl_id: int) -> Iterator[CrawlTransaction]:
    """Opens a crawl for a change that the user asked for. Refuses one that is deleted or cancelled."""
    with crawl_transaction(db, crawl_id, shares_config=False) as change:
        if change is None:
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        if change.crawl.state == "cancelled":
            raise CrawlyardError(f"Crawl {crawl_id} was cancelled, which is final: start a new crawl.")
        yield change
        if change.crawl.counters.pending:
            change.reread_stale_robots()
    wake_workers(db)


def _add_seeds(change: CrawlTransaction, typed: list[str], listed: list[str]) -> None:
    change.discovery.add_seeds(typed, Seed.TYPED)
    change.discovery.add_seeds(listed, Seed.LISTED)


def _update_crawl(session: Session, crawl_id: int, **columns: Any) -> None:
    session.exec(update(Crawl).where(col(Crawl.id) == crawl_id).values(**columns))


def add_urls(
    crawl_id: int, typed: Sequence[str], listed: Sequence[str] = (), passwords: Mapping[str, str] | None = None
) -> int:
    """Adds seeds to a crawl, with the passwords from their URLs by origin. Returns how many more pages are queued."""
    with session_scope(by_index=True) as session:
        db = connection_of(session)
        with _changing(db, crawl_id) as change:
            old = change.crawl.config
            typed, listed = list(typed), stripped_seeds(listed, old.options)
            _add_credentials(session, old, typed, listed, passwords or {})
        with _changing(db, crawl_id) as change:  # opened again, to load the new credentials
            if change.crawl.config.action_rules is not old.action_rules:
                change.admit_queued_again()
            pages = change.crawl.counters.pages
            before = pages["queued"]
            _add_seeds(change, typed, listed)
            return pages["queued"] - before


def _add_credentials(
    session: Session, config: CrawlConfig, typed: list[str], listed: list[str], passwords: Mapping[str, str]
) -> None:
    """Saves the passwords and sign-in links that added seeds bring with them. They inherit no other credentials."""
    _require_secrets(config)
    options = config.options.model_copy(update={"url_passwords": {**config.options.url_passwords, **passwords}})
    credentials = replace(config.credentials, options=options).with_added_seeds(typed, listed, config.scope)
    if credentials != config.credentials:
        save_credentials(session, config.crawl_id, credentials)
    if credentials.exist and not config.has_credentials:
        session.flush()
        save_identity(connection_of(session), config.crawl_id)
    if options != config.options:
        _update_crawl(session, config.crawl_id, reuses=[])  # the earlier crawls were another user's


def pause(crawl_id: int) -> bool:
    """Stops a crawl's requests until it is resumed. Returns False if it was not running."""
    with transaction(by_index=True) as db, _changing(db, crawl_id) as change:
        if was_running := change.crawl.state == "running":
            change.crawl.set_state("paused")
        return was_running


def resume(crawl_id: int) -> None:
    """Lets a paused crawl go on."""
    with transaction(by_index=True) as db, _changing(db, crawl_id) as change:
        if change.crawl.state == "paused":
            change.crawl.set_state("running")


def cancel(crawl_id: int) -> bool:
    """Ends a crawl for good, and skips what is queued. Returns False if it had ended."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change is None or change.crawl.state not in ("running", "paused"):
            return False
        change.crawl.set_state("cancelled")
        change.crawl.drop_queued("cancelled")
        return True


def accept(crawl_id: int) -> None:
    """Overrules a crawl's failure, so that it counts as good."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change is None:
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        (crawl,) = records(db, "SELECT health, health_reasons FROM crawls WHERE id = %s", [crawl_id])
        if crawl["health"] != "failed":
            raise CrawlyardError(f"Crawl {crawl_id} has not failed, so there is nothing to accept.")
        if crawl["health_reasons"][0]["code"] == NO_PAGES:
            raise CrawlyardError(f"Crawl {crawl_id} has no page to accept. Crawl again when the site is available.")
        change.crawl.accept()


def retry(crawl_id: int) -> int:
    """Queues the failed pages, and those never tried because their domain was down. Returns their number."""
    with session_scope(by_index=True) as session, _changing(connection_of(session), crawl_id) as change:
        crawl = change.crawl
        before = crawl.counters.pages["queued"]
        for origin in crawl.origins.reopen_unreachable():
            queue_robots(crawl, origin)
        for row in change.select(_GIVEN_UP):
            row.faults = row.rate_limits = row.redeliveries = 0
            admit(crawl, row)
        # A new round tells the workers to reset the circuit breakers that they hold in memory.
        _update_crawl(session, crawl_id, retry_round=Crawl.retry_round + 1)
        failing = update(CrawlDomain).where(col(CrawlDomain.crawl_id) == crawl_id, col(CrawlDomain.failures) > 0)
        session.exec(failing.values(failures=0, held_until=func.now()))
        return crawl.counters.pages["queued"] - before


def change_options(crawl_id: int, changes: dict[str, Any]) -> None:
    """Changes options, and applies them to every URL not yet requested. An ended crawl goes on if any is let in."""
    if unknown := sorted(changes.keys() - CrawlOptions.model_fields.keys()):
        raise UsageError(f"There is no option {unknown[0][:50]!r}: choose from {', '.join(SETTABLE)}.")
    if fixed := sorted(changes.keys() - set(SETTABLE)):
        raise UsageError(f"--{fixed[0].replace('_', '-')} cannot change during a crawl: start a new one.")
    with session_scope(by_index=True) as session:
        db = connection_of(session)
        with _changing(db, crawl_id) as change:
            config = change.crawl.config
            _require_secrets(config)
            options = config.credentials.changed_options(changes)
            if changes.keys() & set(_LOGIN_OPTIONS):
                _forget_login(session, config)
                options = options.with_cookies_of(config.credentials.domains)
                save_credentials(session, crawl_id, replace(config.credentials, options=options))
            save_options(session, crawl_id, options)
        if changes.keys() <= set(_FETCH_OPTIONS):
            return
        with _changing(db, crawl_id) as change:  # opened again, to load the new options
            change.admit_queued_again()
            change.admit_again(_SKIPPED_BY_OPTIONS)
            if change.crawl.state == "finished" and not change.crawl.counters.pending:
                _update_crawl(session, crawl_id, stop_reason=change.stop_reason)


def _require_secrets(config: CrawlConfig) -> None:
    if config.secrets_problem:
        raise SecretKeyError(
            f"Crawl {config.crawl_id} cannot be changed, because {config.secrets_problem}. If the key is lost, start a new crawl."
        )


def _forget_login(session: Session, config: CrawlConfig) -> None:
    """Drops the cookies of a crawl's last login, to make way for new credentials."""
    if not (config.has_credentials and config.credentials.origins):
        raise UsageError(
            f"Crawl {config.crawl_id} has read its pages without a login: start a new one, with the login."
        )
    session.exec(update(CrawlDomain).where(col(CrawlDomain.crawl_id) == config.crawl_id).values(cookies=[]))
    _update_crawl(session, config.crawl_id, retry_round=Crawl.retry_round + 1)  # or a worker would save them again


def delete_crawl(crawl_id: int, *, only_if_settled: bool = False) -> bool:
    """Deletes a crawl, then its pages, then the texts and bodies that no other crawl uses.

    The crawl is gone after the first transaction; if the rest is cut short, `prune` finishes it. With `only_if_settled`,
    it returns False and leaves a crawl that has not ended or owes a delivery, as one may since it was chosen.
    """
    corpus.update_corpus_of(crawl_id, COMMAND_LIMITS)  # the outbox entry for that would be deleted with the crawl
    with transaction(limits=ANALYSIS_LIMITS) as db:  # the audit that follows a large crawl can outlast the usual wait
        lock_part_of_crawl(db, crawl_id, "audit")
    with transaction(limits=COMMAND_LIMITS) as db:  # also in a worker, whose own limits are too short for a large crawl
        # Waits for any store or analysis of the crawl, which would otherwise write rows for pages that are gone.
        lock_part_of_crawl(db, crawl_id, "exists")
        db.execute("SELECT FROM crawls WHERE id = %s FOR UPDATE", [crawl_id])
        if only_if_settled and not is_settled(db, crawl_id):
            return False
        db.execute("DELETE FROM leases WHERE crawl_id = %s", [crawl_id])
        queue.delete_all(db, crawl_id)
        keep_totals_of(db, crawl_id)  # late, because other deletions wait for these rows
        if name := value(db, "DELETE FROM crawls WHERE id = %s RETURNING name", [crawl_id]):
            corpus.delete_if_unused(db, name)
    delete_pages_of(crawl_id)
    delete_unused_content()
    if name:
        corpus.update_corpus(name)  # if the corpus went with the crawl, any crawls with another identity now form it
    return True
