"""Detects a lost login with the --logged-in selector."""

import time

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.retries import ResponseClass, classify
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.policy.urls import origin_of
from crawlyard.crawling.records import Job, Result

from .forms import LoginError
from .prompts import PASSWORD_FIELD
from .session import NextTurn, Session, html_body, read_page


class SelectorSession(Session):
    """Uses the user's CSS selector to check whether the crawl is logged in.

    A page that does not match proves nothing, because it may use another template. In that case the session requests a
    page that matched before.
    """

    def __init__(
        self, client: Client, options: CrawlOptions, rules: ActionRules, sign_in_link: str | None, start_url: str
    ) -> None:
        super().__init__(client, options, rules, sign_in_link)
        self._start_urls = [start_url, origin_of(start_url) + "/"]
        self._selector = options.logged_in or ""
        self._proof_url: str | None = None  # a page that has matched the selector

    def _begin(self, job: Job, next_turn: NextTurn) -> None:
        may_be_logged_in = not (self._options.login and self._client.cookies.is_empty)
        if not (may_be_logged_in and self._confirm(next_turn, job.url)):
            self._log_in(next_turn, job.url)

    def _is_logged_in_response(self, result: Result, sent_at: float, next_turn: NextTurn) -> bool:
        if not self._is_doubtful(result):
            return True
        responded_at = time.monotonic()
        with self._locked():
            if self._confirmed_at < responded_at and not self._confirm(next_turn):
                self._log_in(next_turn)
            return self._logged_in_at < sent_at

    def _is_doubtful(self, result: Result) -> bool:
        """Checks whether a logged-out visitor could have received this response."""
        if classify(result) is not ResponseClass.FINAL or result.status == 304:
            return False
        if not result.is_success:
            return not (self._sign_in_link and result.job.is_seed)  # the link's redirects may still start the session
        if (body := html_body(result)) is None:
            return False
        if read_page(result.job.url, 200, body, result.content_type).tree.css_first(self._selector) is None:
            return True
        self._proof_url = result.job.url  # better than the login's landing page, which may show only once
        return False

    def _confirm(self, next_turn: NextTurn, *more_urls: str) -> bool:
        """Checks whether the crawl is logged in, by requesting the last page that matched and then the start pages."""
        requested_at = time.monotonic()
        for url in dict.fromkeys(filter(None, [self._proof_url, *self._start_urls, *more_urls])):
            if self._open(url, next_turn).tree.css_first(self._selector):
                self._proof_url, self._confirmed_at = url, requested_at
                return True
        return False

    def _log_in(self, next_turn: NextTurn, *more_urls: str) -> None:
        if self._options.login:
            self._log_in_by_form(self._options.login, next_turn, *more_urls)
        elif self._sign_in_link and self._open(self._sign_in_link, next_turn) and self._confirm(next_turn, *more_urls):
            self._logged_in_at = time.monotonic()
        else:
            cause = f"nothing on {self._start_urls[0]} matches --logged-in {self._selector}"
            raise LoginError(f"{cause}. Give the crawl new cookies")
        self._confirmed_at = time.monotonic()

    def _log_in_by_form(self, url: str, next_turn: NextTurn, *more_urls: str) -> None:
        page = self._open(url, next_turn)
        if page.tree.css_first(self._selector) and not page.tree.css_first(PASSWORD_FIELD):
            self._proof_url = page.url  # the site redirected because the crawl is already logged in
            return
        sent_to, response = self._submit_form(page, next_turn)
        if response.url != sent_to and response.tree.css_first(self._selector):
            self._proof_url = response.url
        elif not self._confirm(next_turn, *more_urls):
            asks_again = response.tree.css_first(PASSWORD_FIELD)
            cause = "asked for the password again" if asks_again else f"returned status {response.status}"
            remedy = "Correct the selector or the --login-field values"
            raise LoginError(f"the site {cause}, and no page matches --logged-in {self._selector}. {remedy}")
        self._logged_in_at = time.monotonic()
