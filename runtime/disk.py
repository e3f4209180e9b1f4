"""Checks the embedded database's free disk space. Crawling stops early, because a full disk stops Postgres itself."""

import shutil

from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings


def disk_trouble() -> str | None:
    if not settings().embeds_postgres:
        return None
    free_mb = shutil.disk_usage(home().path).free // 1_000_000
    if free_mb >= settings().min_free_mb:
        return None
    return f"the disk of {home().path} is full ({free_mb} MB left); the crawl goes on once there is room"
