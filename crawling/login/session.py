"""Keeps a crawl logged in to one domain, so that no page is stored as a logged-out visitor would see it."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.http.client import Client, Resource, describe_error
from crawlyard.crawling.http.compression import decompress
from crawlyard.crawling.http.exchange import Turn
from crawlyard.crawling.http.media import HTML_TYPES, media_type
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.html import check_nesting, header_text
from crawlyard.crawling.parsing.reading import REDIRECTS
from crawlyard.crawling.policy.retries import TOO_MANY_REQUESTS
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.policy.urls import host_of, origin_of, resolve
from crawlyard.crawling.records import ErrorCode, Job, PageError, Result

from .credentials import is_same_site_redirect
from .forms import LoginError, Page, fill_in

LOGIN_REQUIRED = "the site asked for a login instead of showing the page"
MAX_REDIRECTS = 10
MAX_PARSED_BYTES = 1_000_000  # unlike in the parse stage, parsing here cannot be interrupted

NextTurn = Callable[[], Turn | None]


class Session(ABC):
    """Fetches through a client, logging in at the start and whenever the login is lost. It is thread-safe.

    Subclasses decide how to check whether the crawl is logged in.
    """

    def __init__(self, client: Client, options: CrawlOptions, rules: ActionRules, sign_in_link: str | None) -> None:
        self._client, self._options, self._rules, self._sign_in_link = client, options, rules, sign_in_link
        self._lock = threading.Lock()
        self._has_started = False
        self._logged_in_at = self._confirmed_at = float("-inf")
        self._passwords: list[str] = []  # as they would appear in a query
        self._refusal: LoginError | None = None  # remembered, because repeating a wrong password may lock the account

    @abstractmethod
    def _begin(self, job: Job, next_turn: NextTurn) -> None:
        """Logs in before the first request, unless the saved cookies already contain a session."""

    @abstractmethod
    def _is_logged_in_response(self, result: Result, sent_at: float, next_turn: NextTurn) -> bool:
        """Checks whether a response is what a logged-in user would get. Logs in again if the login is lost."""

    def fetch(self, job: Job, *, may_be_stale: bool, next_turn: NextTurn) -> Result:
        """Fetches like `Client.fetch`. If logging in is impossible, the job is returned without being requested."""
        try:
            with self._locked():
                if not self._has_started and job.url != self._sign_in_link:  # such a link may work only once
                    self._begin(job, next_turn)
                self._has_started = True
        except Exception as error:  # no response, however broken, may affect more than this URL
            return self._failure(job, error)
        sent_at = time.monotonic()
        result = self._client.fetch(job, may_be_stale=may_be_stale, turn=next_turn())
        if job.is_seed and (target := redirect_target(result)):
            self._client.carry_credentials(job.url, target)
            if origin_of(target) != origin_of(job.url):
                result.loses_cookies = self._client.cookies.are_lost_between(job.url, target)
        try:
            if not self._is_logged_in_response(result, sent_at, next_turn):
                result.fail(ErrorCode.LOGGED_OUT, LOGIN_REQUIRED)
        except Exception as error:
            return self._failure(job, error)
        return result

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Holds the login lock. It remembers a failed login, so that waiting threads do not retry the same password."""
        with self._lock:
            if self._refusal:
                raise self._refusal
            try:
                yield
            except LoginError as error:
                self._refusal = error
                raise

    def _failure(self, job: Job, error: Exception) -> Result:
        if isinstance(error, LoginError):
            return not_logged_in(job, str(error))
        result = Result(job, sent_at=time.time())
        code, detail = describe_error(error, self._options.timeout)
        result.fail(code, f"while logging in: {detail}")
        return result

    def _submit_form(self, page: Page, next_turn: NextTurn) -> tuple[str, Page]:
        """Fills in the page's login form and submits it. Returns the URL that it was sent to, and the response."""
        if page.status >= 400 and not page.tree.css_first("form"):
            raise LoginError(f"the login page returned status {page.status}. Check the --login URL")
        form = fill_in(page, self._options.login_fields)
        self._check_password_target(page.url, form.url)
        self._passwords = form.passwords
        origin = origin_of(page.url)
        headers = {"Referer": page.url if origin_of(form.url) == origin else f"{origin}/"}
        if form.content_type:
            headers |= {"Origin": origin, "Content-Type": form.content_type}
        return form.url, self._open(form.url, next_turn, form.body, headers)

    def _check_password_target(self, source: str, target: str) -> None:
        """Raises LoginError unless the password may be sent from one URL to another."""
        cause = f"logging in would send the password to {origin_of(target)}"
        if source.startswith("https") and not target.startswith("https"):
            raise LoginError(f"{cause}, which is not HTTPS. Log in with a browser, and use --cookie-file")
        is_same_domain = domain_of(host_of(target)) == domain_of(host_of(source))
        if not is_same_domain and not self._client.credentials.was_named_by_user(target):
            raise LoginError(f"{cause}, which is another site. Log in with a browser, and use --cookie-file")

    def _has_password(self, url: str) -> bool:
        """Checks whether a URL contains the password field, even inside another URL that is a parameter's value."""
        return any(_unescaped(password) in _unescaped(url) for password in self._passwords)

    def _open(
        self, url: str, next_turn: NextTurn, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> Page:
        """Gets a page, or posts to it, and follows its redirects."""
        for _ in range(MAX_REDIRECTS):
            response = self._request(url, next_turn, body, headers or {})
            target = response.status in REDIRECTS and resolve(url, header_text(response.headers.get("location", "")))
            if not target or self._rules.change_named_by(target):  # tokens are allowed, because a login may need them
                return read_page(url, response.status, response.body, response.headers.get("content-type"))
            if self._has_password(target):
                self._check_password_target(url, target)
            if response.status < 307 or not is_same_site_redirect(url, target):
                body = headers = None
            elif body is not None:
                self._check_password_target(url, target)
            self._client.carry_credentials(url, target)
            url = target
        return read_page(url, response.status, b"", None)

    def _request(self, url: str, next_turn: NextTurn, body: bytes | None, headers: dict[str, str]) -> Resource:
        """Sends one request. Its errors leave out the URL's query, which may contain the password."""
        address = url.partition("?")[0]
        try:
            response = self._client.fetch_resource(url, "GET" if body is None else "POST", headers, body, next_turn())
        except PageError as error:
            raise PageError(error.code, str(error).replace(url, address)) from None
        if response.status in (408, *TOO_MANY_REQUESTS) or response.status >= 500:
            cause = f"{address} returned status {response.status}"
            if body is not None or self._has_password(url):
                raise LoginError(cause)  # The site may have counted this as a wrong password, so it is not sent again.
            raise PageError(ErrorCode.CONNECTION, cause)
        return response


def _unescaped(url: str) -> str:
    """Removes up to three levels of escaping. Latin-1 keeps the bytes of every charset."""
    for _ in range(3):
        url = unquote(url, "latin-1")
    return url.replace("+", " ")


def not_logged_in(job: Job, cause: str) -> Result:
    """Returns a result that puts the job back in the queue and pauses its crawl."""
    return Result(job, error=ErrorCode.LOGIN_FAILED, detail=f"it is not logged in: {cause}")


def redirect_target(result: Result) -> str | None:
    location = result.header("location") if result.status in REDIRECTS and not result.error else None
    return resolve(result.job.url, header_text(location)) if location else None


def html_body(result: Result) -> bytes | None:
    """Returns the start of a response's HTML, or None if it has none. The parse stage reports a corrupt body."""
    if result.body is None or media_type(result.content_type) not in HTML_TYPES:
        return None
    try:
        body = decompress(result.body, result.headers.get("content-encoding", []), result.max_bytes)[:MAX_PARSED_BYTES]
        check_nesting(body)
    except PageError:
        return None
    return body


def read_page(url: str, status: int, body: bytes, content_type: str | None) -> Page:
    check_nesting(body := body[:MAX_PARSED_BYTES])
    return Page(url, status, *decode(body, content_type))
