"""The Celery tasks, and the chains that join them."""

from typing import Any

from celery import Task, chain

from crawlyard.frontier.leases import Lease

from .app import app
from .batches import BatchRef
from .fetch.stage import FetchStage
from .parse.stage import ParseStage
from .queues import own_queue
from .render import RenderStage
from .store import StoreStage


class Stages:
    """What the tasks call. A worker process sets the stage of its queue before it takes a message."""

    fetch: FetchStage
    parse: ParseStage
    render: RenderStage
    store: StoreStage


@app.task(name="crawlyard.fetch", bind=True, shared=False)
def fetch(task: "Task[Any, Any]", *, crawl: int, lease: int, urls: int, sender: str | None = None) -> BatchRef | None:
    """Downloads a lease's URLs. On an offer of new domains, `sender` takes them back if this worker has no room."""
    if sender not in (None, Stages.fetch.worker_id) and Stages.fetch.is_full:
        _send_chain(own_queue(str(sender)), crawl=crawl, lease=lease, urls=urls)
        return _end_chain_unless(task, None)
    return _end_chain_unless(task, Stages.fetch.fetch(crawl, lease))


@app.task(name="crawlyard.parse", bind=True, shared=False)
def parse(task: "Task[Any, Any]", ref: BatchRef) -> BatchRef | None:
    return _end_chain_unless(task, Stages.parse.parse(ref))


@app.task(name="crawlyard.render", bind=True, shared=False)
def render(task: "Task[Any, Any]", ref: BatchRef) -> BatchRef | None:
    return _end_chain_unless(task, Stages.render.render(ref))


@app.task(name="crawlyard.store", shared=False)
def store(ref: BatchRef) -> dict[str, int]:
    return {"stored": Stages.store.store(ref)}


def _end_chain_unless(task: "Task[Any, Any]", ref: BatchRef | None) -> BatchRef | None:
    if ref is None:
        task.request.chain = None
    return ref


def _send_chain(queue: str, **arguments: Any) -> None:
    chain(fetch.s(**arguments).set(queue=queue), parse.s(), store.s(), app=app).apply_async()


def start_chain(lease: Lease) -> None:
    worker_id = Stages.fetch.worker_id
    arguments = {"crawl": lease.crawl_id, "lease": lease.id, "urls": lease.urls}
    if lease.is_offer:
        _send_chain("fetch", **arguments, sender=worker_id)
    else:
        _send_chain(own_queue(worker_id), **arguments)


def send_to_parse(ref: BatchRef) -> None:
    chain(parse.s(ref), store.s(), app=app).apply_async()


def send_to_render(ref: BatchRef) -> None:
    chain(render.s(ref), parse.s(), store.s(), app=app).apply_async()
