"""The render stage: swaps a page's body for what its scripts make of it."""

from contextlib import closing
from functools import partial

from crawlyard.crawling.browser.page_requests import MAX_PACED_SECONDS, PageRequests
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.login.prompt_session import rendered_prompt_in
from crawlyard.crawling.login.prompts import is_login_url
from crawlyard.crawling.login.session import not_logged_in
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.records import Result, count_outcomes
from crawlyard.frontier.domains import stored_rules
from crawlyard.models.config import CrawlConfig, running_configs
from crawlyard.models.database import transaction
from crawlyard.runtime.encryption import decrypt_cookies

from . import batches
from .batches import BatchRef
from .fetch.history import StoredHistory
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


def _lost_login(result: Result, config: CrawlConfig) -> Result | None:
    """Returns the result that pauses the crawl, if scripts have turned a start URL or a known page into a login prompt."""
    job, credentials = result.job, config.credentials
    if config.options.logged_in or not (
        result.is_rendered and credentials.can_expire and credentials.are_sent_to(job.url)
    ):
        return None
    if not (prompt := rendered_prompt_in(result)):
        return None
    history = StoredHistory(config).of(job)
    is_replaced = history.earlier_copy is not None and history.earlier_copy.is_replaced_by(prompt)
    if not is_replaced and (not history.is_typed_seed or is_login_url(job.url)):
        return None
    cause = f"{without_secrets(job.url)[:200]} {prompt.description}; give new credentials with `crawlyard set`"
    failure = not_logged_in(job, cause)
    failure.retry_round = result.retry_round
    return failure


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
            for index, result in enumerate(batch.results):
                config = retry_on_outage(partial(_config_of, result.job.crawl_id))
                if config and not config.secrets_problem:
                    self._render_page(ref["lease"], result, config)
                    batch.results[index] = _lost_login(result, config) or result
                elif config:
                    batch.results[index] = config.result_without_secrets(result.job)
                else:  # handed back untried
                    result.sent_at, result.needs_rendering, result.body = None, False, None
            retry_on_outage(lambda: batches.discard([ref["batch"]]))
            return retry_on_outage(
                lambda: batches.put(ref, "rendered", batches.encode(batch), count_outcomes(batch.results))
            )

    def _render_page(self, lease_id: int, result: Result, config: CrawlConfig) -> None:
        options = config.options
        cookies = Cookies(decrypt_cookies(result.cookies))
        with (
            self._heartbeat.holding(lease_id, 2 * (options.timeout + MAX_PACED_SECONDS) + TASK_SECONDS),
            closing(Client(options, cookies, config.credentials)) as client,
        ):
            robots_text = partial(_robots_text, config.crawl_id)
            requests = PageRequests(client, options, config.action_rules, config.crawl_id, robots_text, shared_turn)
            self._browser.render(result, options, requests)

    def stop(self) -> None:
        self._browser.close()
