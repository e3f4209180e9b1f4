"""A step of your own, in your own Celery app: it writes the title of each newly stored page to a file.

    celery -A own_step worker --queues titles
    python own_step.py https://example.com/

Both need CRAWLYARD_DATABASE_URL and CRAWLYARD_REDIS_URL.
"""

import os
import sys
from pathlib import Path

from celery import Celery
from sqlmodel import col, select

from crawlyard.api import CrawlOptions, Page, open_crawlyard, session

app = Celery("own_step", broker=os.environ["CRAWLYARD_REDIS_URL"])


@app.task(name="save_titles")
def save_titles(page_ids: list[int]) -> None:
    """An id may come twice, so the task must be safe to repeat."""
    with session() as db:
        for page in db.exec(select(Page).where(col(Page.id).in_(page_ids))):
            Path(f"title-{page.id}.txt").write_text(page.title or "")


if __name__ == "__main__":
    with open_crawlyard() as crawlyard:
        crawl = crawlyard.start(
            sys.argv[1], options=CrawlOptions(depth=2, on_pages="save_titles", on_pages_queue="titles")
        )
        print(crawl.wait().counts)
        for page in crawl.pages():
            print(page.status, page.url, page.title)
