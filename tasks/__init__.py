"""The Celery app, its tasks, the stages that they call, and the worker processes that run them."""
