"""Runs outbox entries: --on-pages tasks, webhooks, and the ranking and audit of an ended crawl."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from crawlyard.crawling.http.proxies import Proxies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.retries import backoff_seconds
from crawlyard.crawling.policy.urls import normalise
from crawlyard.frontier import outbox
from crawlyard.frontier.config import load_config
from crawlyard.frontier.outbox import DELIVERIES, OutboxEntry
from crawlyard.models.database import is_outage, transaction
from crawlyard.reports.analysis.refresh import has_ended, rank_if_ended, refresh, refresh_for_diff
from crawlyard.reports.crawls import baseline_of
from crawlyard.reports.export.encoding import to_json
from crawlyard.reports.status import current_status
from crawlyard.runtime.home import redis_url
from crawlyard.runtime.logs import log
from crawlyard.services.corpus.sync import update_corpus_of
from crawlyard.services.progress import poll
from crawlyard.services.schedules import prune_runs

from .brokers import send_task
from .delivery import DeliveryError, deliver
from .receivers import payload_for
from .webhook import audit_of, notification_of

WEBHOOK_TRIES = 12
DELIVERY_SECONDS = 15.0  # the timeout of one attempt, which is well within the claim on the entry
SETTLE_SECONDS = 20
KEY_WAIT_SECONDS = 5  # the retry delay of a delivery whose URL cannot be decrypted
AUDIT_SECONDS = 600  # the claim on a webhook entry that must audit two crawls first


def run_due(kinds: Sequence[str], crawl_id: int | None = None, seconds: float = math.inf) -> None:
    """Runs the due entries of these kinds, and starts none after `seconds`. A failed entry is retried later."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (entry := outbox.claim_entry(kinds, crawl_id)):
        with transaction() as db:
            config = load_config(db, entry.crawl_id)
        if config and config.secrets_problem and entry.kind in DELIVERIES:
            outbox.hold_entries(entry, KEY_WAIT_SECONDS)
            return
        try:
            if config:
                _HANDLERS[entry.kind](entry, config.options)
        except Exception as error:
            if is_outage(error) or not config:
                raise
            if _postpone_or_give_up(entry, config.options, error):
                return
        outbox.finish_entry(entry)
        if entry.kind in DELIVERIES:
            prune_runs(entry.crawl_id)  # The crawl may have been kept only for this delivery.


def _postpone_or_give_up(entry: OutboxEntry, options: CrawlOptions, error: Exception) -> bool:
    """Logs a failed attempt, and postpones the entry if it should be retried. Returns whether it was postponed."""
    # Only the type of any other error is logged, because its message may quote a URL that contains a secret.
    failure = error if isinstance(error, DeliveryError) else DeliveryError(type(error).__name__)
    details = {"kind": entry.kind, "crawl": entry.crawl_id, "attempt": entry.attempts, "cause": str(failure)}
    if failure.is_permanent or (entry.kind != "on_pages" and entry.attempts >= WEBHOOK_TRIES):
        log.error("an outbox entry failed and will not be retried", **details)
        if entry.kind == "webhook":
            outbox.note_undelivered_webhook(entry.crawl_id, str(failure))
        return False
    log.warning("an outbox entry failed and will be retried", **details)
    outbox.postpone_entry(entry, max(backoff_seconds(max(options.backoff, 0.5), entry.attempts), failure.retry_after))
    return True


def finish_outbox(crawl_id: int, timeout: float | None = None) -> list[str]:
    """Ranks an ended crawl's pages, and waits briefly for its webhook and --on-pages calls to be delivered.

    Embedded workers may stop when the caller exits. Returns the kinds of delivery that are still pending.
    """
    if_late = f"Crawl {crawl_id} has stopped, but ranking it timed out. Check the database, and wait for it again."
    return poll(partial(_finish_outbox, crawl_id), timeout, if_late)


def _finish_outbox(crawl_id: int) -> list[str]:
    run_due(["wrap_up"], crawl_id)
    _rank_and_update_corpus(crawl_id)
    with transaction() as db:
        config = load_config(db, crawl_id)
    if config and config.secrets_problem:
        return []  # Without the key, it is unknown whether any delivery is configured. `doctor` reports this.
    if config and (config.options.webhook_audit or config.options.webhook_if_worse):
        audit_of(current_status(crawl_id))  # The worker needs these audits, which can outlast the wait below.
    deadline = time.monotonic() + SETTLE_SECONDS
    while (left := outbox.pending_kinds(DELIVERIES, crawl_id)) and time.monotonic() < deadline:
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
    """Audits an ended crawl, so that the SQL views `audit`, `duplicates` and `changes` have its results."""
    if has_ended(entry.crawl_id):  # A crawl that has resumed gets another entry when it ends.
        refresh(entry.crawl_id, "audit")
        if baseline := baseline_of(current_status(entry.crawl_id)):  # A read-only role cannot compute these itself.
            refresh_for_diff(baseline, entry.crawl_id)


def _post_webhook(entry: OutboxEntry, options: CrawlOptions) -> None:
    if not (url := normalise(options.webhook or "")):  # the crawl ended while its secrets could not be read
        return
    update_corpus_of(entry.crawl_id)  # the receiver may ask for updates at once
    if with_audit := options.webhook_audit or options.webhook_if_worse:
        outbox.extend_claim(entry, AUDIT_SECONDS)
    report, summary = notification_of(current_status(entry.crawl_id), with_audit=with_audit)
    if options.webhook_if_worse and not report["audit"]["is_worse"]:
        return
    # --proxy and --resolve are for the crawled sites.
    proxy = Proxies(CrawlOptions.from_stored({"env_proxies": options.env_proxies})).for_url(url)
    deliver(str(options.webhook), to_json(payload_for(url, report, summary)), DELIVERY_SECONDS, proxy)


def _announce_pages(entry: OutboxEntry, options: CrawlOptions) -> None:
    broker_url = options.on_pages_broker or redis_url()
    send_task(broker_url, str(options.on_pages), [entry.page_ids], options.on_pages_queue, DELIVERY_SECONDS)


_HANDLERS = {"wrap_up": _wrap_up, "audit": _audit, "webhook": _post_webhook, "on_pages": _announce_pages}
