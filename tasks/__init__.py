"""The Celery app, its tasks and its workers."""
