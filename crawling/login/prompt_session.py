"""Detects a lost login from login prompts, for a crawl that has credentials but no --logged-in selector."""

import time
from collections import deque
from typing import NamedTuple, Protocol

from crawlyard.crawling.http.client import AskAgainError, Client
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.retries import ResponseClass, classify
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.policy.urls import origin_of, without_secrets
from crawlyard.crawling.records import Job, Result

from .forms import LoginError, has_form_with
from .prompts import (
    LOGIN_REDIRECT,
    PASSWORD_FIELD,
    KnownPage,
    Prompt,
    has_logout_link,
    is_login_url,
    login_form_prompt,
    looks_like_login_redirect,
    redirect_in_page,
)
from .session import NextTurn, Session, html_body, redirect_target

MAX_FOLLOWED_REDIRECTS = 4
RECENT_PAGES = 2


class PageHistory(NamedTuple):
    """What the database knows about a URL."""

    is_typed_seed: bool
    earlier_copy: KnownPage | None  # from the corpus
    neighbors: list[KnownPage]  # the pages that led to it, and some that only it led to in the earlier crawl

    def is_replaced_by(self, prompt: Prompt) -> bool:
        return self.earlier_copy is not None and self.earlier_copy.is_replaced_by(prompt)


class CrawlHistory(Protocol):
    def of(self, job: Job) -> PageHistory: ...

    def redirected_last_time(self, url: str) -> bool:
        """Checks whether a URL redirected in the last finished crawl of this name."""

    def may_request(self, url: str) -> bool:
        """Checks whether robots.txt, --exclude and the action rules allow a request that the frontier did not queue."""


class PromptSession(Session):
    """Detects a lost login by watching for pages that turn into a login prompt.

    A prompt alone proves nothing, because a site has a login page, and pages that this user may not see. The login is
    lost if a start URL, a page that worked a moment ago, or two pages of the corpus now return a prompt.
    """

    def __init__(
        self, client: Client, options: CrawlOptions, rules: ActionRules, sign_in_link: str | None, history: CrawlHistory
    ) -> None:
        super().__init__(client, options, rules, sign_in_link)
        self._history, self._can_expire = history, client.credentials.can_expire
        self._recent: deque[KnownPage] = deque(maxlen=RECENT_PAGES)
        self._with_logout_link: list[KnownPage] = []  # the latest such page
        self._last_unchanged: Job | None = None  # the latest page that returned 304
        self._spot_checked_at = float("-inf")
        self._missing: set[str] = set()  # the URLs that gave a prompt where a page was expected

    def _begin(self, job: Job, next_turn: NextTurn) -> None:
        # Other URLs were found after a login. For a seed, any cookies may just have been set by robots.txt.
        if self._options.login and (job.is_seed or self._client.cookies.is_empty):
            self._log_in_by_form(self._options.login, next_turn)

    def _is_logged_in_response(self, result: Result, sent_at: float, next_turn: NextTurn) -> bool:
        job, responded_at = result.job, time.monotonic()
        is_signing_in = bool(self._sign_in_link) and job.is_seed
        if job.role != "page" or not self._client.credentials.are_sent_to(job.url):
            return True
        if is_signing_in and redirect_target(result):  # each redirect may work only once, so check only the last page
            return True
        if job.url == self._sign_in_link and self._has_expired(result):
            raise LoginError("the sign-in link no longer works. Start a new crawl with a new link")
        body = html_body(result)
        if (prompt := self._prompt_in(result, body, next_turn)) is None:
            if not is_signing_in:
                self._remember(result, body)
            return True
        if prompt.is_doubtful and not self._can_expire:
            return True
        history = self._history.of(job)
        is_login_page = is_login_url(job.url) or job.url == self._options.login
        if is_login_page and not (history.is_replaced_by(prompt) or is_signing_in):
            return True
        with self._locked():
            return self._logged_in_at <= sent_at and self._judge(result, prompt, history, responded_at, next_turn)

    def _judge(
        self, result: Result, prompt: Prompt, history: PageHistory, responded_at: float, next_turn: NextTurn
    ) -> bool:
        """Checks whether a prompt may be stored as the URL's response. Logs in again if the login is lost."""
        job, is_replaced = result.job, history.is_replaced_by(prompt)
        if prompt.is_doubtful and not is_replaced:  # ambiguous prompts are common, so they get the cheapest check
            return self._spot_checked_at >= responded_at or self._spot_check(next_turn)
        is_refused_seed = job.is_seed and (self._can_expire or result.status == 401)
        is_missing = is_replaced or (is_refused_seed and not self._recent and not self._options.list_mode)
        if is_missing and (self._can_expire or is_refused_seed):
            self._missing.add(job.url)
        if (is_refused_seed and history.is_typed_seed) or (is_missing and len(self._missing) > 1):
            self._log_in_again(KnownPage(job.url), prompt.description, next_turn)
            return False
        if self._confirmed_at < responded_at:
            requested_at, neighbors = time.monotonic(), history.neighbors if self._can_expire else []
            if not self._still_work([*neighbors, *self._recent.copy(), *self._with_logout_link], next_turn):
                return False
            self._confirmed_at = requested_at
        return not is_missing

    def _has_expired(self, link: Result) -> bool:
        """Checks whether a sign-in link that did not redirect has expired."""
        if classify(link) is not ResponseClass.FINAL:
            return False
        return link.status == 410 or self._history.redirected_last_time(link.job.url)

    def _remember(self, result: Result, body: bytes | None) -> None:
        """Records a working page, so that it can be requested again to verify the login."""
        page = KnownPage(result.job.url, worked_just_now=True)
        if result.is_reused:
            self._last_unchanged = result.job
        elif body is not None and result.is_success:
            self._recent.append(page)
            if has_logout_link(body):
                self._with_logout_link = [page._replace(has_logout_link=True)]

    def _spot_check(self, next_turn: NextTurn) -> bool:
        """Checks whether the most recent working page still works."""
        requested_at, pages = time.monotonic(), [*list(self._recent.copy())[-1:], *self._with_logout_link]
        if self._last_unchanged and (copy := self._history.of(self._last_unchanged).earlier_copy):
            pages.insert(0, copy._replace(worked_just_now=True))
        if still_work := self._still_work(pages, next_turn):
            self._spot_checked_at = requested_at
        return still_work

    def _still_work(self, pages: list[KnownPage], next_turn: NextTurn) -> bool:
        """Requests pages again, in reverse order. Logs in again and returns False if one shows that the login is lost."""
        for page in reversed({page.url: page for page in pages}.values()):
            if self._history.may_request(page.url) and (change := self._change_in(page, next_turn)):
                self._log_in_again(page, change, next_turn)
                return False
        return True

    def _change_in(self, page: KnownPage, next_turn: NextTurn) -> str | None:
        """Requests a page again. Returns a description of the change if it shows that the crawl is logged out."""
        result = self._get(page.url, next_turn)
        body = html_body(result)
        if (prompt := self._prompt_in(result, body, next_turn)) and page.is_replaced_by(prompt):
            return prompt.description
        if page.has_logout_link and body is not None and not has_logout_link(body):
            return "no longer has a logout link"
        return None

    def _prompt_in(self, result: Result, body: bytes | None, next_turn: NextTurn, hops: int = 0) -> Prompt | None:
        """Returns the login prompt that a response shows or redirects to, if any."""
        if result.status == 401:
            return Prompt("returns 401 Unauthorized")
        if result.status in (403, 404) and self._can_expire:  # some sites hide private pages in this way
            is_refused_seed = result.job.is_seed and result.status == 403
            return Prompt(f"returns {result.status}", is_doubtful=not is_refused_seed)
        url = result.job.url
        if not (target := redirect_target(result) or redirect_in_page(url, body)):
            return login_form_prompt(body, result.content_type)
        if not hops and target.rstrip("/") == url.rstrip("/"):  # too common to spend a request on
            return None
        looks_like_login = target == self._options.login or looks_like_login_redirect(url, target)
        other_redirect = Prompt("redirects to another page", is_doubtful=True)
        can_follow = self._can_expire and hops < MAX_FOLLOWED_REDIRECTS and origin_of(target) == origin_of(url)
        if can_follow and self._history.may_request(target):
            result = self._get(target, next_turn)
            if result.is_success or redirect_target(result) or result.status == 401:
                if not (prompt := self._prompt_in(result, html_body(result), next_turn, hops + 1)):
                    return other_redirect
                if prompt.is_doubtful and not (looks_like_login and prompt.has_password_field):
                    return prompt._replace(description=other_redirect.description)
                return LOGIN_REDIRECT
        return LOGIN_REDIRECT if looks_like_login else other_redirect

    def _get(self, url: str, next_turn: NextTurn) -> Result:
        try:
            return self._client.fetch(Job(0, url), may_be_stale=True, turn=next_turn())
        except AskAgainError:
            return self._client.fetch(Job(0, url), turn=next_turn())

    def _log_in_again(self, page: KnownPage, change: str, next_turn: NextTurn) -> None:
        """Logs in again, and checks that the page that revealed the lost login now works."""
        cause = f"{without_secrets(page.url)[:200]} {change}"
        if self._options.login:
            self._log_in_by_form(self._options.login, next_turn)
            remedy = ", even after logging in. Correct the crawl's --login-field values"
        elif self._sign_in_link:
            self._open(self._sign_in_link, next_turn)
            remedy = ", even after opening the sign-in link. Start a new crawl with a new link"
        elif self._client.credentials.url_password_for(origin_of(page.url)) and not self._can_expire:
            raise LoginError(f"{cause}. Add the URL to the crawl again, with the right USER:PASSWORD@ before the host")
        else:
            raise LoginError(
                f"{cause}. Give the crawl a new {self._credential_flags()}. If the login still works, "
                "set --logged-in to an element that appears only when logged in"
            )
        if self._change_in(page, next_turn):
            raise LoginError(cause + remedy)
        self._missing.clear()
        self._logged_in_at = self._confirmed_at = time.monotonic()

    def _credential_flags(self) -> str:
        """Returns the flags that gave this crawl its credentials, for use in a message."""
        options = self._options
        given = {
            "--cookie": options.cookie,
            "--cookie-file": options.cookie_file,
            "--header": options.has_secret_header,
            "credential under [hosts], with `crawlyard set --config`": options.has_host_credentials,
        }
        return " or ".join(flag for flag, is_given in given.items() if is_given) or "--auth"

    def _log_in_by_form(self, url: str, next_turn: NextTurn) -> None:
        page = self._open(url, next_turn)
        if not page.tree.css_first(PASSWORD_FIELD) and not self._client.cookies.is_empty:
            self._client.cookies.clear()  # many sites hide the form from a visitor who is logged in
            page = self._open(url, next_turn)
        _, response = self._submit_form(page, next_turn)
        asks_again = has_form_with(response, self._options.login_fields)
        if asks_again or response.status in (400, 401, 403, 422):
            cause = "asked for the password again" if asks_again else f"returned status {response.status}"
            raise LoginError(f"the site {cause}. Correct the crawl's --login-field values")
