"""Keeps a crawl logged in to one domain, so that no page is stored as a visitor without a login sees it."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from crawlyard.crawling.http.client import Client, name_fault
from crawlyard.crawling.http.compression import decompress
from crawlyard.crawling.http.exchange import Turn
from crawlyard.crawling.http.media import HTML_TYPES, media_type
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.html import check_nesting, header_text
from crawlyard.crawling.parsing.reading import REDIRECTS
from crawlyard.crawling.policy.retries import ResponseClass, classify
from crawlyard.crawling.policy.unsafe import change_named_by
from crawlyard.crawling.policy.urls import origin_of, resolve
from crawlyard.crawling.records import Fault, FaultError, Job, Result

from .forms import LoginError, fill_in

MAX_REDIRECTS = 10
MAX_PARSED_BYTES = 1_000_000  # this parser cannot be killed, unlike the parse stage's
_PASSWORD_FIELD = "input[type=password]"

NextTurn = Callable[[], Turn | None]


class _Page(NamedTuple):
    url: str
    status: int
    tree: LexborHTMLParser
    charset: str


class Session:
    """Fetches through a client, and logs in first and whenever the login is lost. Threads may share it.

    A page without the `--logged-in` selector proves nothing, since it may have another template. So such an answer is
    followed by a request for a page that had the selector before.
    """

    def __init__(self, client: Client, options: CrawlOptions, start_url: str) -> None:
        self._client, self._options = client, options
        self._start_urls = [start_url, origin_of(start_url) + "/"]
        self._selector = options.logged_in or ""
        self._lock = threading.Lock()
        self._proof_url: str | None = None  # a page that has shown the selector
        self._logged_in_at = self._confirmed_at = float("-inf")
        self._refusal: LoginError | None = None  # kept, because each wrong password brings a lockout nearer

    def fetch(self, job: Job, *, may_be_stale: bool, next_turn: NextTurn) -> Result:
        """Fetch as `Client.fetch` does. If there is no way to log in, the job comes back untried."""
        try:
            self._begin(job.url, next_turn)
        except Exception as error:  # whatever a server provokes must cost only this URL
            return self._failure(job, error)
        sent_at = time.monotonic()
        result = self._client.fetch(job, may_be_stale=may_be_stale, turn=next_turn())
        try:
            if self._is_doubtful(result) and not self._was_logged_in(sent_at, time.monotonic(), next_turn):
                result.fail(Fault.LOGGED_OUT, "the login was lost while it was requested")
        except Exception as error:
            return self._failure(job, error)
        return result

    def _failure(self, job: Job, error: Exception) -> Result:
        if isinstance(error, LoginError):
            return Result(job, fault=Fault.LOGIN_FAILED, detail=str(error))
        result = Result(job, sent_at=time.time())
        fault, detail = name_fault(error, self._options.timeout)
        result.fail(fault, f"while logging in: {detail}")
        return result

    def _begin(self, url: str, next_turn: NextTurn) -> None:
        """Make sure of the login before the first request. The saved cookies may hold one already."""
        with self._lock:
            if self._refusal:
                raise self._refusal
            if self._proof_url is None:
                may_be_logged_in = not (self._options.login and self._client.cookies.is_empty)
                if not (may_be_logged_in and self._confirm(next_turn, url)):
                    self._log_in(next_turn, url)

    def _is_doubtful(self, result: Result) -> bool:
        """Tell whether a visitor without a login might have had this answer."""
        if classify(result) is not ResponseClass.ANSWER or result.status == 304:
            return False
        if not result.is_success:
            return True
        if result.body is None or media_type(result.content_type) not in HTML_TYPES:
            return False
        try:
            body = decompress(result.body, result.headers.get("content-encoding", []), result.max_bytes)
            if self._parse(body, result.content_type)[0].css_first(self._selector) is None:
                return True
        except FaultError:
            return False  # the parse stage fails the page with this fault
        self._proof_url = result.job.url  # better than the login's landing page, which may show only once
        return False

    def _was_logged_in(self, sent_at: float, answered_at: float, next_turn: NextTurn) -> bool:
        """Tell whether the login held throughout a request, and renew it if it is lost."""
        with self._lock:
            if self._refusal:
                raise self._refusal
            if self._confirmed_at < answered_at and not self._confirm(next_turn):
                self._log_in(next_turn)
            return self._logged_in_at < sent_at

    def _confirm(self, next_turn: NextTurn, *more_urls: str) -> bool:
        """Look for the selector on the page that last had it, and then where the crawl starts."""
        asked_at = time.monotonic()
        for url in dict.fromkeys(filter(None, [self._proof_url, *self._start_urls, *more_urls])):
            if self._open(url, next_turn).tree.css_first(self._selector):
                self._proof_url, self._confirmed_at = url, asked_at
                return True
        return False

    def _log_in(self, next_turn: NextTurn, *more_urls: str) -> None:
        try:
            if not self._options.login:
                cause = f"{self._start_urls[0]} does not show --logged-in {self._selector}"
                raise LoginError(f"{cause}; give fresh cookies with `crawlyard set`")
            page = self._open(self._options.login, next_turn)
            if page.tree.css_first(self._selector) and not page.tree.css_first(_PASSWORD_FIELD):
                self._proof_url = page.url  # the site has sent us on, since we are logged in
            else:
                self._post_form(page, next_turn, *more_urls)
                self._logged_in_at = time.monotonic()
        except LoginError as error:
            self._refusal = error  # under the lock, before a waiting thread tries the same password
            raise
        self._confirmed_at = time.monotonic()

    def _post_form(self, page: _Page, next_turn: NextTurn, *more_urls: str) -> None:
        if page.status >= 400 and not page.tree.css_first("form"):
            raise LoginError(f"the login page answers with status {page.status}; check --login")
        form = fill_in(page.tree, page.url, self._options.login_fields)
        body = urlencode(form.fields, encoding=page.charset, errors="xmlcharrefreplace").encode()
        headers = {"Origin": origin_of(page.url), "Referer": page.url}
        answer = self._open(form.url, next_turn, body, headers | {"Content-Type": "application/x-www-form-urlencoded"})
        if answer.url != form.url and answer.tree.css_first(self._selector):
            self._proof_url = answer.url
        elif not self._confirm(next_turn, *more_urls):
            asks_again = answer.tree.css_first(_PASSWORD_FIELD)
            cause = "asked for the password again" if asks_again else f"answered {answer.status}"
            remedy = "correct that or --login-field with `crawlyard set`"
            raise LoginError(f"the site {cause}, and no page shows --logged-in {self._selector}; {remedy}")

    def _open(
        self, url: str, next_turn: NextTurn, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> _Page:
        """Get a page, or post to it, and follow its redirects."""
        for _ in range(MAX_REDIRECTS):
            method = "GET" if body is None else "POST"
            answer = self._client.fetch_resource(url, method, headers or {}, body, turn=next_turn())
            if answer.status in (408, 429) or answer.status >= 500:
                cause = f"{url.partition('?')[0]} answered with status {answer.status}"
                # A password that may have counted as wrong is not sent again.
                raise FaultError(Fault.CONNECTION, cause) if body is None else LoginError(cause)
            target = answer.status in REDIRECTS and resolve(url, header_text(answer.headers.get("location", "")))
            if not target or (self._options.avoids_actions and change_named_by(target)):  # a login may need its tokens
                return _Page(url, answer.status, *self._parse(answer.body, answer.headers.get("content-type")))
            if answer.status < 307 or origin_of(target) != origin_of(url):  # the password stays with its origin
                body = headers = None
            url = target
        return _Page(url, answer.status, *self._parse(b"", None))

    def _parse(self, body: bytes, content_type: str | None) -> tuple[LexborHTMLParser, str]:
        check_nesting(body := body[:MAX_PARSED_BYTES])
        markup, charset = decode(body, content_type)
        return LexborHTMLParser(markup), charset
