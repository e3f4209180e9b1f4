"""Does what a commit left to do: tells the user's task of new pages, posts the webhook, ranks and prunes."""

import time
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ..models.chores import DELIVERIES, Chore, chores_left, claim_chore, finish_chore, put_off_chore
from ..models.database import is_outage, transaction
from ..models.plans import load_plan
from ..models.schedules import prune_runs
from ..reports.analyses import rank_if_ended
from ..reports.formats import to_json
from ..runtime.home import redis_url
from ..web.options import DEFAULT_USER_AGENT, CrawlOptions
from ..web.retries import backoff_seconds
from .monitor import current_status

if TYPE_CHECKING:
    from celery import Celery

WEBHOOK_TRIES = 12
SETTLE_SECONDS = 20


def do_due(kinds: Sequence[str], crawl_id: int | None = None) -> None:
    while chore := claim_chore(kinds, crawl_id):
        with transaction() as db:
            plan = load_plan(db, chore.crawl_id)
        try:
            if plan:
                _HANDLERS[chore.kind](chore, plan.options)
        except Exception as error:
            if is_outage(error) or not plan:
                raise
            from ..runtime.logs import log

            # Only the name: the message may quote an address that holds a secret.
            log.warning("a chore failed", kind=chore.kind, crawl=chore.crawl_id, cause=type(error).__name__)
            if chore.kind == "on_pages" or chore.attempts < WEBHOOK_TRIES:
                put_off_chore(chore, backoff_seconds(max(plan.options.backoff, 0.5), chore.attempts))
                return
        finish_chore(chore)
        if chore.kind in DELIVERIES:
            prune_runs(chore.crawl_id)  # it may have been spared only for this


def settle(crawl_id: int) -> list[str]:
    """For a command whose workers may stop when it does. Returns the kinds of delivery that are still owed."""
    do_due(["wrap_up"], crawl_id)
    rank_if_ended(crawl_id)
    deadline = time.monotonic() + SETTLE_SECONDS
    while (left := chores_left(DELIVERIES, crawl_id)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return left


def _wrap_up(chore: Chore, _options: CrawlOptions) -> None:
    rank_if_ended(chore.crawl_id)
    prune_runs(chore.crawl_id)


def _post_webhook(chore: Chore, options: CrawlOptions) -> None:
    import requests

    headers = {"Content-Type": "application/json", "User-Agent": DEFAULT_USER_AGENT}
    summary = to_json(current_status(chore.crawl_id))
    with requests.post(
        str(options.webhook), summary, headers=headers, timeout=10, allow_redirects=False, stream=True
    ) as reply:
        if reply.status_code >= 300:
            raise requests.HTTPError(response=reply)


@cache
def _users_app(broker_url: str) -> "Celery":
    """Without our key prefix, since the queue is the user's."""
    from celery import Celery

    return Celery("crawlyard-on-pages", broker=broker_url, set_as_current=False)


def _announce_pages(chore: Chore, options: CrawlOptions) -> None:
    app = _users_app(options.on_pages_broker or redis_url())
    app.send_task(
        str(options.on_pages), [chore.page_ids], queue=options.on_pages_queue, ignore_result=True, retry=False
    )


_HANDLERS = {"wrap_up": _wrap_up, "webhook": _post_webhook, "on_pages": _announce_pages}
