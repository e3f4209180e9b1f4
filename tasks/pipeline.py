"""The Celery tasks and the chains that connect them. Flower shows their arguments and results to users."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from celery import Task, chain
from kombu.exceptions import OperationalError

from crawlyard.frontier.batches import BatchRef, Label, name_hosts
from crawlyard.frontier.leases import Lease
from crawlyard.frontier.queues import LEASE_HEADER, own_queue
from crawlyard.frontier.report import StoreReport
from crawlyard.runtime.wording import plural

from .app import app
from .fetch.stage import FetchStage
from .outages import BlockedError, retry_on_outage
from .parse import ParseStage
from .render import RenderStage
from .store import StoreStage

BLOCKED_SECONDS = 1.5  # how long a blocked task waits before it is retried
SEND_SECONDS = 3
RETRIES_SHOWN = 10
_BATCH_MISSING = "Skipped: the batch was already processed, or Redis lost it and its URLs will be fetched again."


class Stages:
    """The stages that the tasks call. A worker process creates those for its queues before it consumes a message."""

    fetch: FetchStage
    parse: ParseStage
    render: RenderStage
    store: StoreStage


class CrawlTask(Task):  # type: ignore[type-arg]
    """A task that Flower shows with its crawl and host. It takes a `Label`, as its only argument or as keywords."""

    def apply_async(self, args: Any = None, kwargs: Any = None, *more: Any, **options: Any) -> Any:
        """Sends the task, with a summary of its label for Flower to show as the arguments."""
        label = args[0] if args else kwargs
        options["argsrepr"] = f"{label['name']}: {plural(label['urls'], 'URL')} on {label['host']}"
        # Retry in case Redis is briefly full, because the pages of a lost message must be fetched again.
        return retry_on_outage(partial(super().apply_async, args, kwargs, *more, **options), SEND_SECONDS)


class PageFailedError(Exception):
    """A URL failed, or the user's parser failed on it, and it will not be retried."""


@app.task(name="crawlyard.fetch", bind=True, base=CrawlTask, shared=False)
def fetch(
    task: CrawlTask, *, crawl: int, lease: int, urls: int, name: str, host: str, sender: str | None = None
) -> BatchRef | str:
    """Downloads a lease's URLs, and passes them to the next task as one batch.

    `sender` is set if any worker may take the lease, because its domains have no owner yet. If this worker is at
    capacity, it returns the lease to the sender.
    """
    stage, label = Stages.fetch, Label(name=name, host=host, urls=urls, crawl=crawl, lease=lease)
    if sender and sender != stage.worker_id and stage.is_full:
        _send_chain(own_queue(sender), label)
        return _end_chain(task, f"This worker is at capacity, so the batch was returned to worker {sender}.")
    ref, still_in_flight = stage.fetch(label)
    if still_in_flight:  # Slow responses get their own chain, so that they do not delay the others.
        _send_chain(own_queue(stage.worker_id), still_in_flight)
        return ref or _end_chain(task, "No results to parse yet: another task is waiting for the slow responses.")
    cause = "the worker is shutting down" if stage.is_stopping else "the lease expired"
    return ref or _end_chain(task, f"No results to parse: {cause}.")


@app.task(name="crawlyard.parse", bind=True, base=CrawlTask, shared=False, max_retries=None)
def parse(task: CrawlTask, ref: BatchRef) -> BatchRef | str:
    """Extracts the fields and links of a batch's pages."""
    with _retrying_if_blocked(task):
        parsed = Stages.parse.parse(ref)
    if parsed is None:
        return _end_chain(task, _BATCH_MISSING)
    for page in parsed.to_render:
        _send(ref, render.s(page), parse.s(), store.s())
    if parsed.to_parse:
        _send(ref, parse.s(parsed.to_parse), store.s())
    return parsed.to_store or _end_chain(task, "No results to store yet: every page was sent to the render queue.")


@app.task(name="crawlyard.render", bind=True, base=CrawlTask, shared=False)
def render(task: CrawlTask, ref: BatchRef) -> BatchRef | str:
    """Runs a page's scripts in a browser."""
    return Stages.render.render(ref) or _end_chain(task, _BATCH_MISSING)


@app.task(name="crawlyard.store", bind=True, base=CrawlTask, shared=False, max_retries=None)
def store(task: CrawlTask, ref: BatchRef) -> dict[str, Any] | str:
    """Writes a batch to Postgres, and sends a `give_up` task for each URL that failed."""
    with _retrying_if_blocked(task):
        report = Stages.store.store(ref)
    if report is None:
        return _BATCH_MISSING
    with suppress(OperationalError):  # The batch is stored even if its failures cannot be reported to Flower.
        for failure in report.failures:
            give_up.delay(name=ref["name"], **failure._asdict(), urls=1, crawl=ref["crawl"])
    return _summary(report)


@app.task(name="crawlyard.give_up", base=CrawlTask, shared=False, throws=(PageFailedError,))
def give_up(*, name: str, host: str, url: str, reason: str, detail: str | None, urls: int, crawl: int) -> None:
    """Always fails, so that Flower lists the failed URL. The URL and the rest of its batch are already stored."""
    raise PageFailedError(f"{url}: {reason}" + (f" ({detail})" if detail else ""))


def _summary(report: StoreReport) -> dict[str, Any]:
    retries = report.retries[:RETRIES_SHOWN]
    if hidden := len(report.retries) - len(retries):
        retries.append(f"and {hidden} more")
    return {"outcomes": dict(report.outcomes), "urls": report.counted} | ({"retries": retries} if retries else {})


@contextmanager
def _retrying_if_blocked(task: CrawlTask) -> Iterator[None]:
    """Retries the task later if its crawl is blocked, so that it does not take a thread from other crawls."""
    try:
        yield
    except BlockedError as error:
        raise task.retry(exc=error, countdown=BLOCKED_SECONDS) from None


def _end_chain(task: CrawlTask, message: str) -> str:
    task.request.chain = None
    return message


def _send(label: Label, *tasks: Any) -> None:
    """Sends tasks as a chain, with their lease id in a header for the lease reaper."""
    chain(*(each.set(headers={LEASE_HEADER: label["lease"]}) for each in tasks), app=app).apply_async()


def _send_chain(queue: str, label: Label, **more: str) -> None:
    _send(label, fetch.s(**label, **more).set(queue=queue), parse.s(), store.s())


def start_chain(lease: Lease, crawl_name: str) -> None:
    """Starts the task chain for a new lease: on any worker if its domains have no owner, and otherwise on this one."""
    worker_id = Stages.fetch.worker_id
    label = Label(name=crawl_name, host=name_hosts(lease.hosts), urls=lease.urls, crawl=lease.crawl_id, lease=lease.id)
    if lease.is_offer:
        _send_chain("fetch", label, sender=worker_id)
    else:
        _send_chain(own_queue(worker_id), label)
