"""Changes an existing crawl. Each change is one transaction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlmodel import Session, col, func, select, update

from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options.fields import FLAGS, LOGIN_OPTIONS, SETTABLE, options_where
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.health import NO_PAGES
from crawlyard.crawling.policy.own_site import with_own_site
from crawlyard.frontier import outbox
from crawlyard.frontier.admission import admit, queue_robots
from crawlyard.frontier.config import CrawlConfig, load_config
from crawlyard.frontier.crawls import UNAVAILABLE_PARSER
from crawlyard.frontier.transaction import CrawlTransaction, crawl_transaction
from crawlyard.models.database import Connection, records, transaction, wake_workers
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.crawls import Crawl, Schedule
from crawlyard.models.tables.frontier import CrawlDomain
from crawlyard.models.urls import Seed
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.status import current_status
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.encryption import SecretKeyError
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, UsageError

from .corpus.sync import update_corpus_of
from .crawl_requests.config import Config
from .crawl_requests.config_changes import changes_from, notes_on
from .crawl_requests.config_fit import unused_host_warnings
from .crawl_requests.request import stripped_seeds
from .crawl_requests.scheduled import changed_credentials, pass_credentials_on
from .crawl_requests.storage import request_of, save_credentials, save_options, update_crawl
from .crawl_requests.trust import LOCAL, Trust
from .identity import save_identity
from .lists.seed_list import Seeds

# The URLs that failed, or were skipped because their domain or its robots.txt could not be reached.
_GIVEN_UP = """SELECT id FROM urls WHERE crawl_id = %s AND role <> 'robots' AND state <> 'queued'
               AND (state = 'failed' OR reason IN ('domain_down', 'robots_unreachable', 'robots_timeout',
                                                   'private_address'))
               ORDER BY depth, id"""
# The skipped URLs that different options might allow.
_SKIPPED_BY_OPTIONS = """SELECT id FROM urls WHERE crawl_id = %s AND state = 'skipped'
                         AND reason NOT IN ('domain_down', 'url_too_long') ORDER BY depth, id"""


@contextmanager
def changing_crawl(db: Connection, crawl_id: int) -> Iterator[CrawlTransaction]:
    """Locks a crawl for a change that the user requested. Raises an error if it was deleted or cancelled."""
    with crawl_transaction(db, crawl_id, shares_config=False) as change:
        if change is None:
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        if change.crawl.state == "cancelled":
            raise CrawlyardError(f"Crawl {crawl_id} was cancelled, and cannot be changed. Start a new crawl.")
        yield change
        if change.crawl.counters.pending:
            change.reread_stale_robots()
    wake_workers(db)


def add_seeds(change: CrawlTransaction, typed: list[str], listed: list[str]) -> None:
    change.discovery.add_seeds(typed, Seed.TYPED)
    change.discovery.add_seeds(listed, Seed.LISTED)


def add_urls(crawl_id: int, seeds: Seeds, trust: Trust = LOCAL) -> int:
    """Adds start URLs to a crawl, and returns how many more pages are queued."""
    if not (seeds.typed.urls or seeds.listed.urls):
        raise UsageError("Give at least one URL to add.", "urls")
    trust.check_added_urls(seeds, current_status(crawl_id).options)
    with translate_db_errors(crawl_id), session_scope(by_index=True) as session:
        db = connection_of(session)
        with changing_crawl(db, crawl_id) as change:
            old = change.crawl.config
            typed, listed = seeds.typed.urls, stripped_seeds(seeds.listed.urls, old.options)
            _add_credentials(session, old, typed, listed, seeds.passwords)
            if (options := with_own_site(old.options, [*typed, *listed], adding=True)) != old.options:
                save_options(session, crawl_id, options)
        with changing_crawl(db, crawl_id) as change:  # opened again, to load the new credentials
            if change.crawl.config.action_rules is not old.action_rules:
                change.admit_queued_again()
            pages = change.crawl.counters.pages
            before = pages["queued"]
            add_seeds(change, typed, listed)
            return pages["queued"] - before


def _add_credentials(
    session: Session, config: CrawlConfig, typed: list[str], listed: list[str], passwords: Mapping[str, str]
) -> None:
    """Saves the passwords and sign-in links that added start URLs contain. Those URLs get no other credentials."""
    _require_secrets(config)
    options = config.options.model_copy(update={"url_passwords": {**config.options.url_passwords, **passwords}})
    credentials = replace(config.credentials, options=options).with_added_seeds(typed, listed, config.scope)
    if credentials != config.credentials:
        save_credentials(session, config.crawl_id, credentials)
    if credentials.exist and not config.has_credentials:
        session.flush()
        save_identity(connection_of(session), config.crawl_id)
    if options != config.options:
        pass_credentials_on(session, config.crawl_id, config.credentials, options)
        update_crawl(session, config.crawl_id, reuses=[])  # The earlier crawls were made as a different user.


def pause(crawl_id: int) -> bool:
    """Stops a crawl's requests until it is resumed. Returns False if it was not running."""
    with translate_db_errors(crawl_id), transaction(by_index=True) as db, changing_crawl(db, crawl_id) as change:
        if was_running := change.crawl.state == "running":
            change.crawl.set_state("paused")
        return was_running


def resume(crawl_id: int) -> None:
    """Continues a paused crawl, with the current code of its parser."""
    with (
        translate_db_errors(crawl_id),
        session_scope(by_index=True) as session,
        changing_crawl(connection_of(session), crawl_id) as change,
    ):
        if change.crawl.state == "paused":
            change.crawl.set_state("running")
            if (options := change.crawl.config.options).parser:
                save_options(session, crawl_id, options.with_parser_hash())


def cancel(crawl_id: int) -> bool:
    """Ends a crawl permanently, and skips its queued URLs. Returns False if it had already ended."""
    with translate_db_errors(crawl_id), transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change is None or change.crawl.state not in ("running", "paused"):
            return False
        change.crawl.set_state("cancelled")
        change.crawl.drop_queued("cancelled")
        return True


def accept(crawl_id: int) -> None:
    """Marks a failed crawl as good, so that it is merged into its corpus."""
    with translate_db_errors(crawl_id), transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change is None:
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        (crawl,) = records(db, "SELECT health, health_reasons FROM crawls WHERE id = %s", [crawl_id])
        if crawl["health"] != "failed":
            raise CrawlyardError(f"Crawl {crawl_id} has not failed, so there is nothing to accept.")
        if crawl["health_reasons"][0]["code"] == NO_PAGES:
            raise CrawlyardError(
                f"Crawl {crawl_id} read no pages, so it cannot be accepted. Recrawl when the site is up."
            )
        change.crawl.accept()
    with translate_db_errors(crawl_id):
        update_corpus_of(crawl_id)


def retry(crawl_id: int) -> int:
    """Requeues the failed pages, and those skipped because their domain was down. Returns how many were queued."""
    with (
        translate_db_errors(crawl_id),
        session_scope(by_index=True) as session,
        changing_crawl(connection_of(session), crawl_id) as change,
    ):
        crawl = change.crawl
        before = crawl.counters.pages["queued"]
        for origin in crawl.origins.reopen_unreachable():
            queue_robots(crawl, origin)
        for row in change.select(_GIVEN_UP):
            row.temporary_errors = row.rate_limits = row.redeliveries = 0
            admit(crawl, row)
        # A new round tells the workers to reset the circuit breakers that they hold in memory.
        update_crawl(session, crawl_id, retry_round=Crawl.retry_round + 1)
        failing = update(CrawlDomain).where(col(CrawlDomain.crawl_id) == crawl_id, col(CrawlDomain.failures) > 0)
        session.exec(failing.values(failures=0, held_until=func.now()))
        return crawl.counters.pages["queued"] - before


def change_options(crawl_id: int, changes: dict[str, Any], trust: Trust = LOCAL) -> list[str | Advice]:
    """Changes options for every URL not yet requested, and returns notes for the user.

    A finished crawl continues if the changes allow more URLs. New credentials also go to the schedule that started it.
    """
    _check_changes(crawl_id, changes, trust)
    return _save_changes(crawl_id, changes)


def apply_config(crawl_id: int, config: Config, changes: dict[str, Any], trust: Trust = LOCAL) -> list[str | Advice]:
    """Changes what a config sets to other values than the crawl has, and `changes`. Returns notes for the user."""
    _check_changes(crawl_id, changes, trust)
    with translate_db_errors(crawl_id):
        request = request_of(crawl_id)
    from_file = changes_from(config, request, changes)
    # The file's login fields count even if they have not changed, because they show that the caller knows them.
    checked = {
        name: config.options[name] for name in FLAGS if name in config.options.keys() & {*from_file, "login_field"}
    }
    trust.check_changes(checked, request.options.model_dump())
    on_schedule = _save_changes(crawl_id, from_file | changes)
    with translate_db_errors(crawl_id):
        return [*notes_on(config, request), *unused_host_warnings(request_of(crawl_id)), *on_schedule]


def take_credentials_of_schedule(crawl_id: int, old: CrawlOptions, new: OriginCredentials) -> None:
    """Gives a run the credentials that were changed in its schedule, if the two are still for the same site."""
    with transaction() as db:
        run = load_config(db, crawl_id)
    if not run or run.options.login != old.login or not run.credentials.origins <= new.origins:
        return
    if changes := changed_credentials(old, new.options):
        _save_changes(crawl_id, changes)


def _check_changes(crawl_id: int, changes: dict[str, Any], trust: Trust) -> None:
    if unknown := sorted(changes.keys() - CrawlOptions.model_fields.keys()):
        raise UsageError(f"Unknown option {unknown[0][:50]!r}. Choose from {', '.join(SETTABLE)}.")
    if fixed := sorted(changes.keys() - set(SETTABLE)):
        raise UsageError(f"--{fixed[0].replace('_', '-')} cannot be changed during a crawl. Start a new crawl.")
    trust.check_changes(changes, current_status(crawl_id).options)


def _save_changes(crawl_id: int, changes: dict[str, Any]) -> list[str | Advice]:
    """Saves the changes, and returns notes on what they mean for the schedule that has the crawl's name."""
    with translate_db_errors(crawl_id), session_scope(by_index=True) as session:
        db, passed_on = connection_of(session), set[str]()
        with changing_crawl(db, crawl_id) as change:
            config = change.crawl.config
            _require_secrets(config)
            options = config.credentials.changed_options(changes)
            if changes.keys() & LOGIN_OPTIONS:
                _forget_login(session, config)
                options = options.with_cookies_of(config.credentials.domains)
                save_credentials(session, crawl_id, replace(config.credentials, options=options))
                if pass_credentials_on(session, crawl_id, config.credentials, options):
                    passed_on = {*LOGIN_OPTIONS, "variable_names"}
            save_options(session, crawl_id, options)
        if "audit" in changes:
            update_crawl(session, crawl_id, revision=Crawl.revision + 1)  # The stored audit is then out of date.
            outbox.add_follow_ups(db, crawl_id)
        if changes.keys() - {*options_where(lambda option: option.changeable == "requests"), "host_limits", "audit"}:
            _admit_again(session, crawl_id)
        notes: list[str | Advice] = []
        if passed_on:
            notes.append(f"The schedule {config.name} will use the new credentials too.")
        if changes.keys() - passed_on and session.exec(select(Schedule.id).where(Schedule.name == config.name)).first():
            notes.append(Advice("edit_schedule", {"name": config.name}))
        return notes


def _admit_again(session: Session, crawl_id: int) -> None:
    """Decides again which of a crawl's queued and skipped URLs to request, after its options were saved."""
    with changing_crawl(connection_of(session), crawl_id) as change:
        change.admit_queued_again()
        change.admit_again(_SKIPPED_BY_OPTIONS)
        if change.crawl.state == "finished" and not change.crawl.counters.pending:
            update_crawl(session, crawl_id, stop_reason=change.stop_reason)


def _require_secrets(config: CrawlConfig) -> None:
    if config.secrets_problem:
        problem = f"Crawl {config.crawl_id} cannot be changed, because {config.secrets_problem}."
        raise SecretKeyError(f"{problem} If the key is lost, start a new crawl.")


def _forget_login(session: Session, config: CrawlConfig) -> None:
    """Deletes the cookies of a crawl's last login, so that new credentials take effect."""
    if not (config.has_credentials and config.credentials.origins):
        raise UsageError(f"Crawl {config.crawl_id} was started without a login. To log in, start a new crawl.")
    session.exec(update(CrawlDomain).where(col(CrawlDomain.crawl_id) == config.crawl_id).values(cookies=[]))
    update_crawl(session, config.crawl_id, retry_round=Crawl.retry_round + 1)  # Workers then drop their copies.
    # The old message asks for new credentials. A problem with the parser is still true.
    is_logged_out = ~col(Crawl.login_problem).startswith(UNAVAILABLE_PARSER)
    paused = update(Crawl).where(col(Crawl.id) == config.crawl_id, is_logged_out)
    session.exec(paused.values(login_problem="it could not log in. It has been given new credentials since"))
