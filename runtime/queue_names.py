"""Names the Celery queues, in the order in which a batch passes through them."""

QUEUES = ("fetch", "render", "parse", "store")
ESSENTIAL_QUEUES = tuple(queue for queue in QUEUES if queue != "render")  # Every crawl needs these.
