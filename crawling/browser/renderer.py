"""Runs a fetched page's scripts in Chromium.

The browser has no network access. It is given the body that was already fetched, and the crawler's HTTP client sends
every request that the scripts make, so the crawl's rules also apply to those requests.
"""

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from playwright.async_api import Browser as Chromium
from playwright.async_api import BrowserContext, Error, Page, Playwright, Route, async_playwright

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.policy.urls import normalise, origin_of
from crawlyard.crawling.records import ErrorCode, Result, storable
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.version import DEFAULT_USER_AGENT

from .chromium import chromium_on_path
from .page_requests import MAX_RATE_LIMITED_SECONDS, PageRequests

PAGES_PER_BROWSER = 100
MAX_REQUESTS = 300
QUIET_SECONDS = 0.5
EMPTY_SECONDS = 3  # how long to wait for text to appear on a page that has none
MAX_SETTLE_SECONDS = 10  # a page that is still changing after this long is read as it is
MAX_SCREENS = 30
_LOADED = {"script", "stylesheet", "xhr", "fetch"}
_DROPPED_HEADERS = {"content-encoding", "content-length", "transfer-encoding", "set-cookie"}
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--js-flags=--max-old-space-size=1024",
]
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


class _Visit:
    """Handles the requests of one page in the browser, and tracks how long the page has taken."""

    def __init__(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        self._result, self._requests = result, requests
        self._slots = asyncio.Semaphore(options.connections)
        self._request_count = self._open_requests = 0
        self._is_loaded = False
        self._rate_limited_seconds = 0.0
        self.moved_to: str | None = None

    def _clock(self) -> float:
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
                if request.frame.parent_frame is None and request.method == "GET":
                    self.moved_to = self.moved_to or normalise(request.url)

    async def _fetch_for_page(self, route: Route) -> None:
        request, kind = route.request, route.request.resource_type
        self._request_count += kind in _LOADED
        if kind not in _LOADED or self._request_count > MAX_REQUESTS:
            await route.abort()
            return
        self._open_requests += 1
        try:
            async with self._slots:
                resource = await asyncio.to_thread(
                    self._requests.fetch, request.url, request.method, request.headers, request.post_data_buffer, kind
                )
        except Exception:  # whatever went wrong, the script sees a network error
            await route.abort()
        else:
            headers = {name: value for name, value in resource.headers.items() if name not in _DROPPED_HEADERS}
            await route.fulfill(status=resource.status, headers=headers, body=resource.body)
        finally:
            self._open_requests -= 1

    async def copy_cookies(self, context: BrowserContext) -> None:
        url = self._result.job.url
        for name, value in self._requests.cookies.sent_to(url, http_only=False).items():
            with contextlib.suppress(Error):  # a rejected cookie must not affect the others
                await context.add_cookies([{"name": name, "value": value, "url": origin_of(url) + "/"}])

    async def read(self, page: Page, seconds: float) -> str:
        """Waits for the page to settle, scrolls to trigger lazy loading, and returns the HTML. `seconds` is the timeout."""
        deadline = self._clock() + MAX_SETTLE_SECONDS
        last_scroll = min(deadline, self._clock() + seconds / 2)
        await self._settle(page, deadline)
        screens = MAX_SCREENS
        while screens and self._clock() < last_scroll and (scrolled := await page.evaluate(_SCROLL, screens)):
            screens -= scrolled
            await self._settle(page, last_scroll)
        return str(await page.evaluate(_SERIALIZE))

    async def _settle(self, page: Page, deadline: float) -> None:
        """Waits until the page stops changing and has no open requests."""
        size, changed_at = None, self._clock()
        while (now := self._clock()) < deadline:
            new_size, text_length = await page.evaluate(_MEASURE)
            if new_size != size or self._open_requests:
                size, changed_at = new_size, now
            if now - changed_at >= (QUIET_SECONDS if text_length > 20 or self.moved_to else EMPTY_SECONDS):
                return
            await asyncio.sleep(0.1)


class Browser:
    """Renders pages in Chromium, which is started for the first page. It is thread-safe."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(256))  # many requests may be waiting for a slow domain
        threading.Thread(target=self._loop.run_forever, name="browser", daemon=True).start()
        self._playwright: Playwright | None = None
        self._chromium: Chromium | None = None
        self._pages_served = 0
        self._users: dict[Chromium, int] = {}
        self._launching = asyncio.Lock()

    def render(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        """Replaces the result's body with the rendered HTML."""
        asyncio.run_coroutine_threadsafe(self._render(result, options, requests), self._loop).result()

    async def _render(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        # Another page may have crashed the shared browser, so the second attempt gets its own browser.
        for is_alone in (False, True):
            visit = _Visit(result, options, requests)
            try:
                async with self._acquire(is_alone) as chromium:
                    body = storable(await self._load(chromium, visit, result.job.url, options)).encode()
                break
            except TimeoutError:
                result.fail(ErrorCode.RENDER_TIMEOUT, f"the page's scripts ran for more than {options.timeout:g} s")
                return
            except Exception as error:
                if is_alone:
                    result.fail(ErrorCode.RENDER_ERROR, first_line(error))
                    return
        if len(body) > options.max_page_bytes:
            result.fail(ErrorCode.TOO_LARGE, f"the rendered page is larger than {options.max_page_bytes:,} bytes")
            return
        result.body, result.needs_rendering, result.is_rendered = body, False, True
        if requests.refused:
            result.detail = f"some requests from its scripts were blocked because {', or '.join(requests.refused)}"
        if visit.moved_to:
            result.headers["refresh"] = [f"0; url={visit.moved_to}"]

    async def _load(self, chromium: Chromium, visit: _Visit, url: str, options: CrawlOptions) -> str:
        agent = next(iter(options.user_agent), DEFAULT_USER_AGENT)
        async with asyncio.timeout(60):
            context = await chromium.new_context(user_agent=agent, service_workers="block", accept_downloads=False)
        try:
            async with asyncio.timeout(60):
                await context.route("**/*", visit.handle)
                await visit.copy_cookies(context)
                page = await context.new_page()
            async with asyncio.timeout(options.timeout) as limit:
                extending = asyncio.create_task(visit.extend_timeout_while_waiting(limit))
                try:
                    await page.goto(url, wait_until="commit", timeout=0)
                    return await visit.read(page, options.timeout)
                finally:
                    extending.cancel()
        finally:
            try:
                await asyncio.wait_for(context.close(), 5)
            except (Error, TimeoutError):
                self._pages_served = PAGES_PER_BROWSER

    @contextlib.asynccontextmanager
    async def _acquire(self, is_alone: bool) -> AsyncIterator[Chromium]:
        """Provides a running Chromium. One that has reached PAGES_PER_BROWSER is closed when its last page finishes."""
        async with self._launching:
            if is_alone:
                chromium = await self._launch()
            elif self._chromium and self._chromium.is_connected() and self._pages_served < PAGES_PER_BROWSER:
                chromium = self._chromium
            else:
                chromium = self._chromium = await self._launch()
                self._pages_served = 0
            self._pages_served += 1
            self._users[chromium] = self._users.get(chromium, 0) + 1
        try:
            yield chromium
        finally:
            self._users[chromium] -= 1
            for retired in [each for each, users in self._users.items() if not users and each is not self._chromium]:
                if self._users.pop(retired, None) is not None:
                    with contextlib.suppress(Error, TimeoutError):
                        await asyncio.wait_for(retired.close(), 10)

    async def _launch(self) -> Chromium:
        self._playwright = self._playwright or await async_playwright().start()
        options: dict[str, Any] = {"executable_path": chromium_on_path(), "args": _NO_NETWORK}
        if os.geteuid() != 0:
            with contextlib.suppress(Error):  # containers often forbid what the sandbox needs
                return await self._playwright.chromium.launch(chromium_sandbox=True, **options)
        return await self._playwright.chromium.launch(**options)

    def close(self) -> None:
        if self._playwright:
            asyncio.run_coroutine_threadsafe(self._playwright.stop(), self._loop).result()
