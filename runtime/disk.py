"""Checks the free disk space of the embedded database. Crawls wait when it is low, because a full disk stops Postgres."""

import shutil

from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings


def disk_trouble() -> str | None:
    if not settings().embeds_postgres:
        return None
    free_mb = shutil.disk_usage(home().path).free // 1_000_000
    if free_mb >= settings().min_free_mb:
        return None
    return f"the disk that holds {home().path} is full ({free_mb} MB left). The crawl continues when space is available"
