"""The render stage: swaps a page's body for what its scripts make of it."""

from functools import partial
from typing import Any

from crawlyard.crawling.records import Job, count_outcomes
from crawlyard.frontier.domains import saved_cookies
from crawlyard.models.config import CrawlConfig, running_configs
from crawlyard.models.database import transaction

from . import batches
from .batches import BatchRef
from .outages import TASK_SECONDS, retry_on_outage
from .worker.heartbeat import Heartbeat


def _config_and_cookies(job: Job) -> tuple[CrawlConfig | None, list[dict[str, Any]]]:
    """Loads what the page's own requests need. The config is None if the crawl is no longer running."""
    with transaction(by_index=True) as db:
        return running_configs(db).get(job.crawl_id), saved_cookies(db, job.url_id)


class RenderStage:
    """Holds a render process's browser."""

    def __init__(self, heartbeat: Heartbeat) -> None:
        from crawlyard.crawling.browser.renderer import Browser  # Playwright is an extra

        self._heartbeat, self._browser = heartbeat, Browser()

    def render(self, ref: BatchRef) -> BatchRef | None:
        """Renders a batch. Returns None if it is gone."""
        with self._heartbeat.holding(ref["lease"]):
            if (encoded := retry_on_outage(lambda: batches.get(ref))) is None:
                return None
            batch = batches.decode(encoded)
            for result in batch.results:
                config, cookies = retry_on_outage(partial(_config_and_cookies, result.job))
                if config:
                    with self._heartbeat.holding(ref["lease"], 2 * config.options.timeout + TASK_SECONDS):
                        self._browser.render(result, config.options, config.seed_origins, cookies)
                else:  # handed back untried
                    result.sent_at, result.needs_rendering, result.body = None, False, None
            retry_on_outage(lambda: batches.discard([ref["batch"]]))
            return retry_on_outage(
                lambda: batches.put(ref, "rendered", batches.encode(batch), count_outcomes(batch.results))
            )

    def stop(self) -> None:
        self._browser.close()
