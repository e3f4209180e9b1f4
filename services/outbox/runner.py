"""Does what a commit left to do: tells the user's task of new pages, posts the webhook, and follows up an ended crawl."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import requests

from crawlyard.crawling.http.connections import post
from crawlyard.crawling.http.proxies import Proxies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.retries import backoff_seconds
from crawlyard.crawling.policy.urls import normalise
from crawlyard.frontier.config import load_config
from crawlyard.frontier.outbox import (
    DELIVERIES,
    OutboxEntry,
    claim_entry,
    extend_claim,
    finish_entry,
    hold_entries,
    kinds_owed,
    postpone_entry,
)
from crawlyard.models.database import is_outage, transaction, value
from crawlyard.reports.analysis.refresh import rank_if_ended, refresh
from crawlyard.reports.export.encoding import to_json
from crawlyard.reports.masking import Masker
from crawlyard.reports.status import current_status
from crawlyard.runtime.home import redis_url
from crawlyard.runtime.logs import log
from crawlyard.runtime.version import DEFAULT_USER_AGENT
from crawlyard.services.corpus.sync import update_corpus_of
from crawlyard.services.progress import poll
from crawlyard.services.schedules import prune_runs

from .brokers import send_task
from .webhook import body_with_audit

WEBHOOK_TRIES = 12
DELIVERY_SECONDS = 15.0  # for one try, all told; well within the claim on the entry
SETTLE_SECONDS = 20
KEY_WAIT_SECONDS = 5  # before a delivery whose address cannot be decrypted is looked at again
AUDIT_SECONDS = 600  # the claim on a webhook that must audit two crawls first


def run_due(kinds: Sequence[str], crawl_id: int | None = None, seconds: float = math.inf) -> None:
    """Carries out the due entries of these kinds, and starts none after `seconds`. One that fails is put off."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (entry := claim_entry(kinds, crawl_id)):
        with transaction() as db:
            config = load_config(db, entry.crawl_id)
        if config and config.secrets_problem and entry.kind in DELIVERIES:
            hold_entries(entry, KEY_WAIT_SECONDS)
            return
        try:
            if config:
                _HANDLERS[entry.kind](entry, config.options)
        except Exception as error:
            if is_outage(error) or not config:
                raise
            # Only the name: the message may quote an address that holds a secret.
            log.warning("an outbox entry failed", kind=entry.kind, crawl=entry.crawl_id, cause=type(error).__name__)
            if entry.kind == "on_pages" or entry.attempts < WEBHOOK_TRIES:
                postpone_entry(entry, backoff_seconds(max(config.options.backoff, 0.5), entry.attempts))
                return
        finish_entry(entry)
        if entry.kind in DELIVERIES:
            prune_runs(entry.crawl_id)  # it may have been spared only for this


def finish_outbox(crawl_id: int, timeout: float | None = None) -> list[str]:
    """Ranks an ended crawl and waits briefly for its deliveries, because embedded workers may stop when the caller does.

    Returns the kinds of delivery that are still pending.
    """
    return poll(
        partial(_finish_outbox, crawl_id), timeout, f"Crawl {crawl_id} has stopped, but the database is unavailable."
    )


def _finish_outbox(crawl_id: int) -> list[str]:
    run_due(["wrap_up"], crawl_id)
    _rank_and_update_corpus(crawl_id)
    with transaction() as db:
        config = load_config(db, crawl_id)
    if config and config.secrets_problem:
        return []  # it is not known whether any is really due; `doctor` reports it
    if config and (config.options.webhook_audit or config.options.webhook_if_worse):
        body_with_audit(
            current_status(crawl_id)
        )  # the worker waits for the same audits, which may outlast the wait below
    deadline = time.monotonic() + SETTLE_SECONDS
    while (left := kinds_owed(DELIVERIES, crawl_id)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def _rank_and_update_corpus(crawl_id: int) -> None:
    with ThreadPoolExecutor() as pool:  # ranking keeps Python busy, and the corpus keeps Postgres busy
        updated = pool.submit(update_corpus_of, crawl_id)
        rank_if_ended(crawl_id)
        updated.result()


def _wrap_up(entry: OutboxEntry, _options: CrawlOptions) -> None:
    _rank_and_update_corpus(entry.crawl_id)
    prune_runs(entry.crawl_id)


def _audit(entry: OutboxEntry, _options: CrawlOptions) -> None:
    """Fills the views `audit` and `duplicates`."""
    with transaction() as db:
        has_ended = value(db, "SELECT finished_at IS NOT NULL FROM crawls WHERE id = %s", [entry.crawl_id])
    if has_ended:  # one that was extended meanwhile gets another entry at its end
        refresh(entry.crawl_id, "audit")


def _post_webhook(entry: OutboxEntry, options: CrawlOptions) -> None:
    if not (url := normalise(options.webhook or "")):  # the crawl ended while its secrets could not be read
        return
    update_corpus_of(entry.crawl_id)  # the receiver may ask for updates at once
    status = current_status(entry.crawl_id)
    body: object = status
    if options.webhook_audit or options.webhook_if_worse:
        extend_claim(entry, AUDIT_SECONDS)
        body = audited = body_with_audit(status)
        if options.webhook_if_worse and not audited["audit"]["is_worse"]:
            return
    headers = {"Content-Type": "application/json", "User-Agent": DEFAULT_USER_AGENT}
    # --proxy and --resolve are for the crawled sites.
    proxy = Proxies(CrawlOptions.from_stored({"env_proxies": options.env_proxies})).for_url(url)
    if post(str(options.webhook), to_json(Masker(entry.crawl_id).mask(body)), headers, DELIVERY_SECONDS, proxy) >= 300:
        raise requests.HTTPError


def _announce_pages(entry: OutboxEntry, options: CrawlOptions) -> None:
    broker_url = options.on_pages_broker or redis_url()
    send_task(broker_url, str(options.on_pages), [entry.page_ids], options.on_pages_queue, DELIVERY_SECONDS)


_HANDLERS = {"wrap_up": _wrap_up, "audit": _audit, "webhook": _post_webhook, "on_pages": _announce_pages}
