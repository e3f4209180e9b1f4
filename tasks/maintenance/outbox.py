"""Does what a commit left to do: tells the user's task of new pages, posts the webhook, ranks and prunes."""

import time
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from crawlyard.crawling.options import DEFAULT_USER_AGENT, CrawlOptions
from crawlyard.crawling.policy.retries import backoff_seconds
from crawlyard.models.config import load_config
from crawlyard.models.crawls import has_schedules
from crawlyard.models.database import is_outage, transaction
from crawlyard.models.outbox import DELIVERIES, OutboxEntry, claim_entry, finish_entry, kinds_owed, postpone_entry
from crawlyard.reports.analysis.refresh import rank_if_ended
from crawlyard.reports.export.formats import to_json
from crawlyard.runtime.home import redis_url
from crawlyard.tasks.monitor import current_status

if TYPE_CHECKING:
    from celery import Celery

WEBHOOK_TRIES = 12
SETTLE_SECONDS = 20


def run_due(kinds: Sequence[str], crawl_id: int | None = None) -> None:
    """Carries out the due entries of these kinds. One that fails is put off, with backoff."""
    while entry := claim_entry(kinds, crawl_id):
        with transaction() as db:
            config = load_config(db, entry.crawl_id)
        try:
            if config:
                _HANDLERS[entry.kind](entry, config.options)
        except Exception as error:
            if is_outage(error) or not config:
                raise
            from crawlyard.runtime.logs import log

            # Only the name: the message may quote an address that holds a secret.
            log.warning("an outbox entry failed", kind=entry.kind, crawl=entry.crawl_id, cause=type(error).__name__)
            if entry.kind == "on_pages" or entry.attempts < WEBHOOK_TRIES:
                postpone_entry(entry, backoff_seconds(max(config.options.backoff, 0.5), entry.attempts))
                return
        finish_entry(entry)
        if entry.kind in DELIVERIES:
            _prune_runs(entry.crawl_id)  # it may have been spared only for this


def wrap_up_now(crawl_id: int) -> list[str]:
    """Ranks an ended crawl and waits for its deliveries, since the workers may stop when the caller does.

    Returns the kinds of delivery that are still owed.
    """
    run_due(["wrap_up"], crawl_id)
    rank_if_ended(crawl_id)
    deadline = time.monotonic() + SETTLE_SECONDS
    while (left := kinds_owed(DELIVERIES, crawl_id)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def _prune_runs(crawl_id: int) -> None:
    if has_schedules():
        from .schedules import prune_runs

        prune_runs(crawl_id)


def _wrap_up(entry: OutboxEntry, _options: CrawlOptions) -> None:
    rank_if_ended(entry.crawl_id)
    _prune_runs(entry.crawl_id)


def _post_webhook(entry: OutboxEntry, options: CrawlOptions) -> None:
    import requests

    headers = {"Content-Type": "application/json", "User-Agent": DEFAULT_USER_AGENT}
    summary = to_json(current_status(entry.crawl_id))
    with requests.post(
        str(options.webhook), summary, headers=headers, timeout=10, allow_redirects=False, stream=True
    ) as reply:
        if reply.status_code >= 300:
            raise requests.HTTPError(response=reply)


@cache
def _users_app(broker_url: str) -> "Celery":
    """Makes an app that sends to the user's broker. It has no key prefix, since the queue is the user's."""
    from celery import Celery

    return Celery("crawlyard-on-pages", broker=broker_url, set_as_current=False)


def _announce_pages(entry: OutboxEntry, options: CrawlOptions) -> None:
    app = _users_app(options.on_pages_broker or redis_url())
    app.send_task(
        str(options.on_pages), [entry.page_ids], queue=options.on_pages_queue, ignore_result=True, retry=False
    )


_HANDLERS = {"wrap_up": _wrap_up, "webhook": _post_webhook, "on_pages": _announce_pages}
