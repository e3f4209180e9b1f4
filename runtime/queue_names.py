"""Names the Celery queues, in the order of the chain."""

QUEUES = ("fetch", "render", "parse", "store")
ESSENTIAL_QUEUES = tuple(queue for queue in QUEUES if queue != "render")  # Every crawl needs these.
