"""A crawl's status, with what the queues add to it."""

from crawlyard.reports.status import Status, crawl_status


def queue_depths() -> dict[str, int] | None:
    """Returns how many messages wait in each queue, or None if Redis is away."""
    import redis  # only a running crawl needs it, and it is slow to import

    from .queues import depths

    try:
        return depths()
    except redis.RedisError:
        return None


def current_status(crawl_id: int) -> Status:
    """Tells where a crawl stands, and what holds it back."""
    return crawl_status(crawl_id, queue_depths)
