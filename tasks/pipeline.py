"""The Celery tasks, and the chains that join them. Their arguments and results are what Flower shows."""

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

BLOCKED_SECONDS = 1.5  # how long a task that cannot go on stands aside
SEND_SECONDS = 3
RETRIES_SHOWN = 10


class Stages:
    """What the tasks call. A worker process sets the stages of its queues before it takes a message."""

    fetch: FetchStage
    parse: ParseStage
    render: RenderStage
    store: StoreStage


class CrawlTask(Task):  # type: ignore[type-arg]
    """Takes a label, as its one argument or as keywords."""

    def apply_async(self, args: Any = None, kwargs: Any = None, *more: Any, **options: Any) -> Any:
        """Sends the task, with its label as the line that Flower shows for its arguments."""
        label = args[0] if args else kwargs
        options["argsrepr"] = f"{label['name']}: {plural(label['urls'], 'URL')} of {label['host']}"
        # It outlasts a moment in which Redis is full, since a lost message costs its pages a new fetch.
        return retry_on_outage(partial(super().apply_async, args, kwargs, *more, **options), SEND_SECONDS)


class PageGivenUpError(Exception):
    """A URL has failed for good."""


@app.task(name="crawlyard.fetch", bind=True, base=CrawlTask, shared=False)
def fetch(
    task: CrawlTask,
    *,
    crawl: int,
    lease: int,
    urls: int,
    name: str = "",
    host: str = "",
    sender: str | None = None,
) -> BatchRef | str:
    """Downloads a lease's URLs, and hands them on as one batch.

    On an offer of new domains, `sender` takes the lease back if this worker has no room.
    """
    stage, label = Stages.fetch, Label(name=name, host=host, urls=urls, crawl=crawl, lease=lease)
    if sender and sender != stage.worker_id and stage.is_full:
        _send_chain(own_queue(sender), label)
        return _end_chain(task, "passed back: this worker is full")
    ref, still_in_flight = stage.fetch(label)
    if still_in_flight:  # a slow answer gets a chain of its own, so that it holds up no other
        _send_chain(own_queue(stage.worker_id), still_in_flight)
    return ref or _end_chain(task, "nothing to hand on: the lease was taken, had ended or was given back")


@app.task(name="crawlyard.parse", bind=True, base=CrawlTask, shared=False, max_retries=None)
def parse(task: CrawlTask, ref: BatchRef) -> BatchRef | str:
    """Reads the fields and links of a batch's pages."""
    with _retrying_if_blocked(task):
        parsed = Stages.parse.parse(ref)
    if parsed is None:
        return _end_chain(task, _GONE)
    for page in parsed.to_render:
        _send(ref, render.s(page), parse.s(), store.s())
    if parsed.not_yet_read:
        _send(ref, parse.s(parsed.not_yet_read), store.s())
    return parsed.to_store or _end_chain(task, "every page went on to render")


@app.task(name="crawlyard.render", bind=True, base=CrawlTask, shared=False)
def render(task: CrawlTask, ref: BatchRef) -> BatchRef | str:
    """Runs a page's scripts in a browser."""
    return Stages.render.render(ref) or _end_chain(task, _GONE)


@app.task(name="crawlyard.store", bind=True, base=CrawlTask, shared=False, max_retries=None)
def store(task: CrawlTask, ref: BatchRef) -> dict[str, Any] | str:
    """Writes a batch to Postgres, and reports each page that it gives up."""
    with _retrying_if_blocked(task):
        report = Stages.store.store(ref)
    if report is None:
        return _GONE
    with suppress(OperationalError):  # the batch is stored, whether or not Flower hears of its failures
        for failure in report.failures:
            give_up.delay(name=ref["name"], **failure._asdict(), urls=1, crawl=ref["crawl"])
    return _summary(report)


@app.task(name="crawlyard.give_up", base=CrawlTask, shared=False, throws=(PageGivenUpError,))
def give_up(*, name: str, host: str, url: str, reason: str, detail: str | None, urls: int, crawl: int) -> None:
    """Fails, so that Flower shows a page that was given up. The page and its neighbours are stored already."""
    raise PageGivenUpError(f"{url}: {reason}" + (f" ({detail})" if detail else ""))


_GONE = "nothing to do: the batch was dealt with already, or Redis lost it and its URLs will be fetched again"


def _summary(report: StoreReport) -> dict[str, Any]:
    retries = [f"{each.url[:200]}: {each.reason}, due {each.due_at:%Y-%m-%d %H:%M:%S} UTC" for each in report.retries]
    if len(retries) > RETRIES_SHOWN:
        retries[RETRIES_SHOWN:] = [f"and {len(retries) - RETRIES_SHOWN} more"]
    return {"outcomes": dict(report.outcomes), "urls": report.counted} | ({"retries": retries} if retries else {})


@contextmanager
def _retrying_if_blocked(task: CrawlTask) -> Iterator[None]:
    """Makes a task whose crawl is blocked stand aside, so that it takes no thread from other crawls."""
    try:
        yield
    except BlockedError as error:
        raise task.retry(exc=error, countdown=BLOCKED_SECONDS) from None


def _end_chain(task: CrawlTask, why: str) -> str:
    task.request.chain = None
    return why


def _send(label: Label, *tasks: Any) -> None:
    """Sends tasks as a chain. A header names their lease, for the lease reaper."""
    chain(*(each.set(headers={LEASE_HEADER: label["lease"]}) for each in tasks), app=app).apply_async()


def _send_chain(queue: str, label: Label, **more: str) -> None:
    _send(label, fetch.s(**label, **more).set(queue=queue), parse.s(), store.s())


def start_chain(lease: Lease, crawl_name: str) -> None:
    """Sends a new lease on its way: an offer to any worker, and the rest to this one, which owns the domains."""
    worker_id = Stages.fetch.worker_id
    label = Label(name=crawl_name, host=name_hosts(lease.hosts), urls=lease.urls, crawl=lease.crawl_id, lease=lease.id)
    if lease.is_offer:
        _send_chain("fetch", label, sender=worker_id)
    else:
        _send_chain(own_queue(worker_id), label)
