"""Runs a fetched page's scripts in Chromium.

The browser has no network of its own. It is handed the body that was already fetched, and our HTTP client makes each
request that the scripts ask for, so the crawl's rules hold for those too.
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
from crawlyard.crawling.records import Fault, Result, storable
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.version import DEFAULT_USER_AGENT

from .chromium import chromium_on_path
from .page_requests import MAX_PACED_SECONDS, PageRequests

PAGES_PER_BROWSER = 100
MAX_REQUESTS = 300
QUIET_SECONDS = 0.5
EMPTY_SECONDS = 3  # a page with no text yet is given this long to get some
MAX_SETTLE_SECONDS = 10  # a page that never stops changing is taken as it then is
MAX_SCREENS = 30
_LOADED = {"script", "stylesheet", "xhr", "fetch"}
_UNPACKED_HEADERS = {"content-encoding", "content-length", "transfer-encoding", "set-cookie"}
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--js-flags=--max-old-space-size=1024",
]
_MEASURE = "() => [document.documentElement.outerHTML.length, document.body?.innerText.trim().length ?? 0]"
# Scrolls down a screen at a time, so that everything comes into view, and returns how many screens it went.
_SCROLL = """async most => {
    for (let screens = 0; screens < most; screens++) {
        const before = scrollY;
        scrollBy({top: innerHeight, behavior: 'instant'});
        if (scrollY === before) return screens;
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    }
    return most;
}"""
# Returns the HTML, with each open shadow root in its host's place and its slots filled.
_SERIALISE = """() => {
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
    """Answers the requests of one page in the browser, and keeps its time."""

    def __init__(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        self._result, self._requests = result, requests
        self._slots = asyncio.Semaphore(options.connections)
        self._request_count = self._open_requests = 0
        self._is_loaded = False
        self._paced_seconds = 0.0
        self.moved_to: str | None = None

    def _clock(self) -> float:
        """Return a time that stands still while the page's requests wait for their turn."""
        return time.monotonic() - self._paced_seconds

    async def excuse_waits(self, limit: asyncio.Timeout) -> None:
        """Put off the page's time limit for as long as its requests wait for their turn."""
        while self._paced_seconds < MAX_PACED_SECONDS and not limit.expired():
            started = time.monotonic()
            await asyncio.sleep(0.02)
            if self._requests.is_waiting and not limit.expired():
                self._paced_seconds += (waited := time.monotonic() - started)
                limit.reschedule((limit.when() or 0) + waited)

    async def answer(self, route: Route) -> None:
        request = route.request
        with contextlib.suppress(Error):  # the page has closed
            if not request.is_navigation_request():
                await self._fetch_for_page(route)
            elif not self._is_loaded:
                self._is_loaded = True
                markup = decode(self._result.body or b"", self._result.content_type)[0]
                await route.fulfill(body=markup, content_type="text/html; charset=utf-8")
            else:
                await route.fulfill(status=204)  # the browser stays where it is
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
            headers = {name: value for name, value in resource.headers.items() if name not in _UNPACKED_HEADERS}
            await route.fulfill(status=resource.status, headers=headers, body=resource.body)
        finally:
            self._open_requests -= 1

    async def give_cookies(self, context: BrowserContext) -> None:
        url = self._result.job.url
        for name, value in self._requests.cookies.for_scripts(url).items():
            with contextlib.suppress(Error):  # one that the browser refuses must not cost the others
                await context.add_cookies([{"name": name, "value": value, "url": origin_of(url) + "/"}])

    async def read(self, page: Page, seconds: float) -> str:
        """Let the page settle, scroll it for what loads late, and return its HTML. `seconds` is its time limit."""
        deadline = self._clock() + MAX_SETTLE_SECONDS
        last_scroll = min(deadline, self._clock() + seconds / 2)
        await self._settle(page, deadline)
        screens = MAX_SCREENS
        while screens and self._clock() < last_scroll and (scrolled := await page.evaluate(_SCROLL, screens)):
            screens -= scrolled
            await self._settle(page, last_scroll)
        return str(await page.evaluate(_SERIALISE))

    async def _settle(self, page: Page, deadline: float) -> None:
        """Wait until the page stops changing and has no request open."""
        size, changed_at = None, self._clock()
        while (now := self._clock()) < deadline:
            new_size, text_length = await page.evaluate(_MEASURE)
            if new_size != size or self._open_requests:
                size, changed_at = new_size, now
            if now - changed_at >= (QUIET_SECONDS if text_length > 20 or self.moved_to else EMPTY_SECONDS):
                return
            await asyncio.sleep(0.1)


class Browser:
    """Renders pages in Chromium, which starts with the first page. Threads may share it."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(256))  # requests that wait for a slow domain must leave room
        threading.Thread(target=self._loop.run_forever, name="browser", daemon=True).start()
        self._playwright: Playwright | None = None
        self._chromium: Chromium | None = None
        self._pages_served = 0
        self._users: dict[Chromium, int] = {}
        self._launching = asyncio.Lock()

    def render(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        """Replace the result's body with the page as its scripts left it."""
        asyncio.run_coroutine_threadsafe(self._render(result, options, requests), self._loop).result()

    async def _render(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        # A neighbour may have been what crashed the browser, so the second try has one to itself.
        for is_alone in (False, True):
            visit = _Visit(result, options, requests)
            try:
                async with self._acquire(is_alone) as chromium:
                    body = storable(await self._load(chromium, visit, result.job.url, options)).encode()
                break
            except TimeoutError:
                result.fail(Fault.RENDER_TIMEOUT, f"the page's scripts ran for more than {options.timeout:g} s")
                return
            except Exception as error:
                if is_alone:
                    result.fail(Fault.RENDER_ERROR, first_line(error))
                    return
        if len(body) > options.max_bytes:
            result.fail(Fault.TOO_LARGE, f"the rendered page is over {options.max_bytes} bytes; see --max-bytes")
            return
        result.body, result.needs_rendering, result.is_rendered = body, False, True
        if requests.refused:
            result.detail = f"some of its scripts' requests were not made: {'; '.join(requests.refused)}"
        if visit.moved_to:
            result.headers["refresh"] = [f"0; url={visit.moved_to}"]

    async def _load(self, chromium: Chromium, visit: _Visit, url: str, options: CrawlOptions) -> str:
        agent = next(iter(options.user_agent), DEFAULT_USER_AGENT)
        async with asyncio.timeout(60):
            context = await chromium.new_context(user_agent=agent, service_workers="block", accept_downloads=False)
        try:
            async with asyncio.timeout(60):
                await context.route("**/*", visit.answer)
                await visit.give_cookies(context)
                page = await context.new_page()
            async with asyncio.timeout(options.timeout) as limit:
                excusing = asyncio.create_task(visit.excuse_waits(limit))
                try:
                    await page.goto(url, wait_until="commit", timeout=0)
                    return await visit.read(page, options.timeout)
                finally:
                    excusing.cancel()
        finally:
            try:
                await asyncio.wait_for(context.close(), 5)
            except (Error, TimeoutError):
                self._pages_served = PAGES_PER_BROWSER

    @contextlib.asynccontextmanager
    async def _acquire(self, is_alone: bool) -> AsyncIterator[Chromium]:
        """Provide a running Chromium. One that has served its share of pages closes after the last of them."""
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
