"""A crawl's status, with what the queues add to it."""

from crawlyard.reports.holdups import Waiting
from crawlyard.reports.status import Status, crawl_status


def queue_depths() -> dict[str, int] | None:
    """Returns how many messages wait in each queue, or None if Redis is away."""
    import redis  # only a running crawl needs it, and it is slow to import

    from .queues import depths

    try:
        return depths()
    except redis.RedisError:
        return None


def _read_waiting(status: Status) -> Waiting | None:
    """Tells what Redis holds of a crawl, or returns None if Redis is away."""
    import redis

    from . import batches, queues

    try:
        backlog = batches.backlog()
        depths = queues.depths() if status.options["render"] else None
    except redis.RedisError:
        return None
    states = [entry.state for entry in backlog.entries if entry.crawl_id == status.id]
    parsed = states.count("parsed")
    # A parsed batch does not say which of two queues it is in.
    to_render = min(parsed, depths["render"]) if depths else 0
    is_within_share = batches.Backlog(backlog.entries, None).has_room(status.id, "fetched", batches.LEAST_ROOM)
    return Waiting(
        {"store": parsed - to_render, "parse": len(states) - parsed, "render": to_render},
        is_at_limit=len(states) >= batches.MAX_BACKLOG or not is_within_share,
        is_redis_full=is_within_share and not backlog.has_room(status.id, "fetched", batches.LEAST_ROOM),
    )


def current_status(crawl_id: int) -> Status:
    """Tells where a crawl stands, and what holds it back."""
    return crawl_status(crawl_id, _read_waiting)
