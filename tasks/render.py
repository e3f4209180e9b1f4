"""The render stage: swaps a page's body for what its scripts make of it."""

from contextlib import closing
from functools import partial

from crawlyard.crawling.browser.page_requests import MAX_PACED_SECONDS, PageRequests
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.records import Result, count_outcomes
from crawlyard.frontier.domains import stored_rules
from crawlyard.models.config import CrawlConfig, running_configs
from crawlyard.models.database import transaction
from crawlyard.runtime.encryption import decrypt

from . import batches
from .batches import BatchRef
from .fetch.turns import shared_turn
from .outages import TASK_SECONDS, retry_on_outage
from .worker.heartbeat import Heartbeat


def _config_of(crawl_id: int) -> CrawlConfig | None:
    """Returns the crawl's config, or None if it is no longer running."""
    with transaction(by_index=True) as db:
        return running_configs(db).get(crawl_id)


def _robots_text(crawl_id: int, origin: str) -> str | None:
    with transaction(by_index=True) as db:
        return stored_rules(db, crawl_id, origin)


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
                config = retry_on_outage(partial(_config_of, result.job.crawl_id))
                if config and not config.secrets_problem:
                    self._render_page(ref["lease"], result, config)
                else:  # handed back untried
                    result.sent_at, result.needs_rendering, result.body = None, False, None
            retry_on_outage(lambda: batches.discard([ref["batch"]]))
            return retry_on_outage(
                lambda: batches.put(ref, "rendered", batches.encode(batch), count_outcomes(batch.results))
            )

    def _render_page(self, lease_id: int, result: Result, config: CrawlConfig) -> None:
        options = config.options
        cookies = Cookies(decrypt(result.cookies) or [])
        with (
            self._heartbeat.holding(lease_id, 2 * (options.timeout + MAX_PACED_SECONDS) + TASK_SECONDS),
            closing(Client(options, config.seed_origins, cookies)) as client,
        ):
            requests = PageRequests(
                client, options, config.crawl_id, partial(_robots_text, config.crawl_id), shared_turn
            )
            self._browser.render(result, options, requests)

    def stop(self) -> None:
        self._browser.close()
