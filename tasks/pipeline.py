"""The Celery tasks, and the chains that join them."""

from typing import Any

from celery import Task, chain

from .app import app
from .fetch.dispatcher import Lease
from .queues import BatchRef, own_queue
from .stages import FetchStage, ParseStage, RenderStage, StoreStage


class Stages:
    """A worker process sets the one for its queue before it takes a message."""

    fetch: FetchStage
    parse: ParseStage
    render: RenderStage
    store: StoreStage


@app.task(name="crawlyard.fetch", bind=True, shared=False)
def fetch(task: "Task[Any, Any]", *, crawl: int, lease: int, urls: int, sender: str | None = None) -> BatchRef | None:
    """`sender` is set on an offer of domains that have no owner. It had room for them, should this worker not."""
    if sender not in (None, Stages.fetch.worker_id) and Stages.fetch.is_full:
        _start_chain(own_queue(str(sender)), crawl=crawl, lease=lease, urls=urls)
        return _end_chain_unless(task, None)
    return _end_chain_unless(task, Stages.fetch.fetch(crawl, lease))


@app.task(name="crawlyard.parse", bind=True, shared=False)
def parse(task: "Task[Any, Any]", ticket: BatchRef) -> BatchRef | None:
    return _end_chain_unless(task, Stages.parse.parse(ticket))


@app.task(name="crawlyard.render", bind=True, shared=False)
def render(task: "Task[Any, Any]", ticket: BatchRef) -> BatchRef | None:
    return _end_chain_unless(task, Stages.render.render(ticket))


@app.task(name="crawlyard.store", shared=False)
def store(ticket: BatchRef) -> dict[str, int]:
    return {"stored": Stages.store.store(ticket)}


def _end_chain_unless(task: "Task[Any, Any]", ticket: BatchRef | None) -> BatchRef | None:
    if ticket is None:
        task.request.chain = None
    return ticket


def _start_chain(queue: str, **arguments: Any) -> None:
    chain(fetch.s(**arguments).set(queue=queue), parse.s(), store.s(), app=app).apply_async()


def send_lease(lease: Lease) -> None:
    worker_id = Stages.fetch.worker_id
    arguments = {"crawl": lease.crawl_id, "lease": lease.lease_id, "urls": lease.urls}
    if lease.is_offer:
        _start_chain("fetch", **arguments, sender=worker_id)
    else:
        _start_chain(own_queue(worker_id), **arguments)


def send_on(ticket: BatchRef) -> None:
    chain(parse.s(ticket), store.s(), app=app).apply_async()


def send_to_render(ticket: BatchRef) -> None:
    chain(render.s(ticket), parse.s(), store.s(), app=app).apply_async()
