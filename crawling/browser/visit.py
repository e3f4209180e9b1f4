"""Serves the requests of one page in the browser, waits for it to settle, and reads its HTML."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from playwright.async_api import BrowserContext, Error, Page, Route

from crawlyard.crawling.http.client import Resource
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.policy.urls import normalise, origin_of, without_secrets
from crawlyard.crawling.records import Result

from .page_requests import MAX_RATE_LIMITED_SECONDS, NotRequestedError, PageRequests

MAX_REQUESTS = 300
REQUESTS_PER_CLICK = 10  # in addition to MAX_REQUESTS
QUIET_SECONDS = 0.5
EMPTY_SECONDS = 3  # how long to wait for text to appear on a page that has none
MAX_SCREENS = 30
_POLL_SECONDS = 0.1
_DATA_REQUESTS = {"xhr", "fetch"}
_LOADED = {"script", "stylesheet", *_DATA_REQUESTS}
_DROPPED_HEADERS = {"content-encoding", "content-length", "transfer-encoding", "set-cookie"}
_MEASURE = "() => [document.documentElement.outerHTML.length, document.body?.innerText.trim().length ?? 0]"
# Scrolls down one screen at a time, so that everything comes into view. Returns the number of screens scrolled.
_SCROLL = """async most => {
    for (let screens = 0; screens < most; screens++) {
        const before = scrollY;
        scrollBy({top: innerHeight, behavior: 'instant'});
        if (scrollY === before) return screens;
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    }
    return most;
}"""
# Returns the HTML, with the content of open shadow roots and their slots inlined.
_SERIALIZE = """() => {
    const inert = document.implementation.createHTMLDocument('');
    const copyOf = node => {
        const copy = inert.importNode(node, false), slotted = node.assignedNodes?.() ?? [];
        if (node.localName === 'noscript') copy.innerHTML = node.textContent;
        else for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) copy.append(copyOf(child));
        return copy;
    };
    const root = document.documentElement, hasShadows = [...root.querySelectorAll('*')].some(node => node.shadowRoot);
    return '<!doctype html>' + (hasShadows ? copyOf(root) : root).outerHTML;
}"""


def _in_thread(send: Callable[..., Resource], *arguments: Any) -> Awaitable[Resource]:
    """Sends a request in a daemon thread. In a thread pool, one that a page left open would delay the process's exit."""
    future = Future[Resource]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(send(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="page request", daemon=True).start()
    return asyncio.wrap_future(future)


class Visit:
    """Handles the requests of one page in the browser, and tracks how long the page has taken."""

    def __init__(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        self._result, self._requests = result, requests
        self._options = options
        self._slots: dict[int, asyncio.Semaphore] = {}  # by connection limit, because hosts can have different ones
        self._request_count, self._max_requests = 0, MAX_REQUESTS
        self._open_requests: set[int] = set()  # by their position among the page's requests
        self._requests_before_click = 0
        self._is_loaded = False
        self._rate_limited_seconds = 0.0
        self._is_clicked = False
        self.moved_to: str | None = None  # where the page's scripts tried to navigate by themselves
        self.click_led_to: str | None = None
        self.has_failed_request = False  # a request for data, since the last click
        self.outage: str | None = None  # describes such a request, if its failure may be temporary
        self.is_incomplete = False
        self.notes: list[str] = []  # clauses for the page's `detail`

    def begin_click(self) -> None:
        """Attributes the requests and the navigation that follow to a click."""
        self._is_clicked, self._requests_before_click = True, self._request_count
        self._max_requests += REQUESTS_PER_CLICK
        self.has_failed_request = False

    @property
    def is_loading(self) -> bool:
        """Whether a request is open. Those from before the last click, such as a long poll, do not count."""
        return any(number > self._requests_before_click for number in self._open_requests)

    def clock(self) -> float:
        """Returns a monotonic time that stops while the page's requests wait for the rate limit."""
        return time.monotonic() - self._rate_limited_seconds

    async def extend_timeout_while_waiting(self, limit: asyncio.Timeout) -> None:
        """Extends the page's timeout by the time that its requests spend waiting for the rate limit."""
        while self._rate_limited_seconds < MAX_RATE_LIMITED_SECONDS and not limit.expired():
            started = time.monotonic()
            await asyncio.sleep(0.02)
            if self._requests.is_waiting and not limit.expired():
                self._rate_limited_seconds += (waited := time.monotonic() - started)
                limit.reschedule((limit.when() or 0) + waited)

    async def handle(self, route: Route) -> None:
        request = route.request
        with contextlib.suppress(Error):  # the page has closed
            if not request.is_navigation_request():
                await self._fetch_for_page(route)
            elif not self._is_loaded:
                self._is_loaded = True
                markup = decode(self._result.body or b"", self._result.content_type)[0]
                await route.fulfill(body=markup, content_type="text/html; charset=utf-8")
            else:
                await route.fulfill(status=204)  # cancels the navigation
                if request.frame.parent_frame is not None:
                    return
                if self._is_clicked:
                    self.click_led_to = request.url
                elif request.method == "GET":
                    self.moved_to = self.moved_to or normalise(request.url)

    async def _fetch_for_page(self, route: Route) -> None:
        request, kind = route.request, route.request.resource_type
        self._request_count += kind in _LOADED
        if kind not in _LOADED or self._request_count > self._max_requests:
            await route.abort()
            return
        self._open_requests.add(number := self._request_count)
        try:
            _, connections = self._options.limits_for(normalise(request.url) or self._result.job.url)
            async with self._slots.setdefault(connections, asyncio.Semaphore(connections)):
                resource = await _in_thread(
                    self._requests.fetch, request.url, request.method, request.headers, request.post_data_buffer, kind
                )
        except Exception as error:  # whatever went wrong, the script sees a network error
            if kind in _DATA_REQUESTS and not isinstance(error, NotRequestedError):
                self._note_failure(request.url, None)
            await route.abort()
        else:
            if kind in _DATA_REQUESTS and resource.status >= 400:
                self._note_failure(request.url, resource.status)
            headers = {name: value for name, value in resource.headers.items() if name not in _DROPPED_HEADERS}
            await route.fulfill(status=resource.status, headers=headers, body=resource.body)
        finally:
            self._open_requests.remove(number)

    def _note_failure(self, url: str, status: int | None) -> None:
        self.has_failed_request = True
        if status is None or status == 429 or status >= 500:
            outcome = f"returned {status}" if status else "failed"
            self.outage = f"its request for {without_secrets(url.partition('?')[0])[:200]} {outcome}"

    async def copy_cookies(self, context: BrowserContext) -> None:
        url = self._result.job.url
        for name, value in self._requests.cookies.sent_to(url, http_only=False).items():
            with contextlib.suppress(Error):  # a rejected cookie must not affect the others
                await context.add_cookies([{"name": name, "value": value, "url": origin_of(url) + "/"}])

    async def scroll(self, page: Page, deadline: float) -> None:
        """Scrolls down to trigger lazy loading, and waits for what that loads."""
        screens = MAX_SCREENS
        while screens and self.clock() < deadline and (scrolled := await page.evaluate(_SCROLL, screens)):
            screens -= scrolled
            await self.settle(page, deadline)

    async def settle(self, page: Page, deadline: float) -> None:
        """Waits until the page stops changing and has no open requests."""
        size, changed_at = None, self.clock()
        while (now := self.clock()) < deadline:
            new_size, text_length = await page.evaluate(_MEASURE)
            if new_size != size or self.is_loading:
                size, changed_at = new_size, now
            if now - changed_at >= (QUIET_SECONDS if text_length > 20 or self.moved_to else EMPTY_SECONDS):
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def wait_until(self, is_done: Callable[[], Awaitable[object]], idle_seconds: float, deadline: float) -> bool:
        """Waits for a condition, and returns whether it was met.

        It gives up at the deadline, or once it has waited for a total of `idle_seconds` while nothing was loading.
        """
        checked_at = self.clock()
        while not await is_done():
            now = self.clock()
            if not self.is_loading:
                idle_seconds -= now - checked_at
            if idle_seconds <= 0 or now >= deadline:
                return False
            checked_at = now
            await asyncio.sleep(_POLL_SECONDS)
        return True


async def html_of(page: Page) -> str:
    return str(await page.evaluate(_SERIALIZE))
