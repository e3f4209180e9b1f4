"""Detects a lost login in rendered pages, where the session cannot see it in the raw HTML."""

from collections import defaultdict

from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.records import ErrorCode, Result

from .credentials import OriginCredentials
from .prompt_session import CrawlHistory
from .prompts import LOGIN_REDIRECT, Prompt, is_login_url, login_form_prompt, looks_like_login_redirect
from .session import LOGIN_REQUIRED, html_body, not_logged_in

MAX_PROMPTS_IN_A_ROW = 3


def may_lose_login(result: Result, credentials: OriginCredentials) -> bool:
    """Checks whether to look for a login prompt after rendering. The session has handled any in the raw HTML."""
    if credentials.options.logged_in or not (credentials.can_expire and credentials.are_sent_to(result.job.url)):
        return False
    return login_form_prompt(html_body(result), result.content_type) is None


class RenderedPrompts:
    """Prevents login prompts that JavaScript creates from being stored as pages."""

    def __init__(self) -> None:
        self._in_a_row = defaultdict[int, set[str]](set)  # by crawl, the URLs of the prompts since its last good page

    def check(self, result: Result, history: CrawlHistory) -> Result:
        """Checks a rendered page for a login prompt, and returns the result to store.

        A page that needs a login is marked as failed. If the login is lost, the returned result pauses the crawl.
        """
        job, prompt = result.job, _prompt_in(result)
        if not prompt:
            self._in_a_row.pop(job.crawl_id, None)
            return result
        known = history.of(job)
        if not known.is_replaced_by(prompt):
            if prompt.is_doubtful or is_login_url(job.url) or known.earlier_copy:
                return result
            self._in_a_row[job.crawl_id].add(job.url)
            if not known.is_typed_seed and len(self._in_a_row[job.crawl_id]) < MAX_PROMPTS_IN_A_ROW:
                result.fail(ErrorCode.LOGGED_OUT, LOGIN_REQUIRED)
                return result
        self._in_a_row.pop(job.crawl_id, None)
        cause = f"{without_secrets(job.url)[:200]} {prompt.description}. Give the crawl new credentials"
        failure = not_logged_in(job, cause)
        failure.retry_round = result.retry_round
        return failure


def _prompt_in(result: Result) -> Prompt | None:
    """Returns a prompt if a page's scripts have shown a login form or redirected to a login page."""
    target = (result.header("refresh") or "").partition("url=")[2]
    if target.startswith("http") and looks_like_login_redirect(result.job.url, target):
        return LOGIN_REDIRECT
    return login_form_prompt(html_body(result), "text/html; charset=utf-8")
