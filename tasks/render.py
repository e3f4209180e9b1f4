"""The render stage: replaces a page's body with the HTML that results from running its scripts."""

from contextlib import closing
from functools import partial

from crawlyard.crawling.browser.page_requests import MAX_RATE_LIMITED_SECONDS, PageRequests
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.login.rendered import RenderedPrompts, may_lose_login
from crawlyard.crawling.records import Result, count_outcomes
from crawlyard.frontier import batches
from crawlyard.frontier.batches import BatchRef
from crawlyard.frontier.config import CrawlConfig, running_configs
from crawlyard.models.database import transaction
from crawlyard.runtime.encryption import decrypt_cookies

from .fetch.login_history import StoredHistory, read_robots_text
from .fetch.rate_limit import distributed_rate_limit
from .outages import TASK_SECONDS, retry_on_outage
from .worker.heartbeat import Heartbeat


def _config_of(crawl_id: int) -> CrawlConfig | None:
    """Returns the crawl's config, or None if it is no longer running."""
    with transaction(by_index=True) as db:
        return running_configs(db).get(crawl_id)


class RenderStage:
    """Holds a render process's browser."""

    def __init__(self, heartbeat: Heartbeat) -> None:
        from crawlyard.crawling.browser.renderer import Browser  # Playwright is an optional dependency.

        self._heartbeat, self._browser = heartbeat, Browser()
        self._prompts = RenderedPrompts()

    def render(self, ref: BatchRef) -> BatchRef | None:
        """Renders a batch. Returns None if it no longer exists."""
        with self._heartbeat.holding(ref["lease"]):
            if (encoded := retry_on_outage(lambda: batches.get(ref))) is None:
                return None
            batch = batches.decode(encoded)
            for index, result in enumerate(batch.results):
                config = retry_on_outage(partial(_config_of, result.job.crawl_id))
                if config and not config.secrets_problem:
                    needs_login = may_lose_login(result, config.credentials)
                    self._render_page(ref["lease"], result, config)
                    if needs_login and result.is_rendered:
                        batch.results[index] = self._prompts.check(result, StoredHistory(config))
                elif config:
                    batch.results[index] = config.decryption_failed_result(result.job)
                else:  # The crawl is not running, so the URL returns to the frontier.
                    result.sent_at, result.needs_rendering, result.body = None, False, None
            retry_on_outage(lambda: batches.discard([ref["batch"]]))
            encoded, outcomes = batches.encode(batch), count_outcomes(batch.results)
            return retry_on_outage(lambda: batches.put(ref, "rendered", encoded, outcomes))

    def _render_page(self, lease_id: int, result: Result, config: CrawlConfig) -> None:
        options = config.options
        cookies = Cookies(decrypt_cookies(result.cookies))
        with (
            self._heartbeat.holding(lease_id, 2 * (options.timeout + MAX_RATE_LIMITED_SECONDS) + TASK_SECONDS),
            closing(Client(options, cookies, config.credentials)) as client,
        ):
            robots_text = partial(read_robots_text, config.crawl_id)
            requests = PageRequests(
                client, options, config.action_rules, config.crawl_id, robots_text, distributed_rate_limit
            )
            self._browser.render(result, options, requests)

    def stop(self) -> None:
        self._browser.close()
