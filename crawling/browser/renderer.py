"""Runs a fetched page's scripts in Chromium.

The browser has no network access. It is given the body that was already fetched, and the crawler's HTTP client sends
every request that the scripts make, so the crawl's rules also apply to those requests.
"""

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator
from typing import Any

from playwright.async_api import Browser as Chromium
from playwright.async_api import Error, Page, Playwright, async_playwright

from crawlyard.crawling.http.traits import Trait
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.records import ErrorCode, Result, storable
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.version import DEFAULT_USER_AGENT

from .chromium import chromium_on_path
from .interactions import click_repeatedly, wait_for_element
from .page_requests import PageRequests
from .visit import Visit, html_of

PAGES_PER_BROWSER = 100
MAX_SETTLE_SECONDS = 10  # a page that is still changing after this long is read as it is
INTERACTION_SHARE = 0.8  # waiting and clicking end after this share of --timeout, to leave time to read the page
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--js-flags=--max-old-space-size=1024",
]


async def _read(page: Page, visit: Visit, options: CrawlOptions) -> str:
    """Waits for the page to load, scrolls it, clicks if the options say so, and returns the HTML."""
    started = visit.clock()
    last_interaction = started + INTERACTION_SHARE * options.timeout
    await visit.settle(page, started + MAX_SETTLE_SECONDS)
    last_scroll = started + min(MAX_SETTLE_SECONDS, options.timeout / 2)
    if options.wait_for:
        # Scrolling comes first, because it may be what loads the element.
        await visit.scroll(page, last_scroll)
        if await wait_for_element(page, visit, options.wait_for, last_interaction):
            last_scroll = min(visit.clock() + MAX_SETTLE_SECONDS, last_interaction)
            await visit.settle(page, last_scroll)
    await visit.scroll(page, last_scroll)
    if options.click and not visit.moved_to:
        return await click_repeatedly(page, visit, options, last_interaction)
    return await html_of(page)


class Browser:
    """Renders pages in Chromium, which is started for the first page. It is thread-safe."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="browser", daemon=True)
        self._thread.start()
        self._playwright: Playwright | None = None
        self._chromium: Chromium | None = None
        self._pages_served = 0
        self._users: dict[Chromium, int] = {}
        self._launching = asyncio.Lock()

    def render(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        """Replaces the result's body with the rendered HTML."""
        rendering = asyncio.run_coroutine_threadsafe(self._render(result, options, requests), self._loop)
        try:
            rendering.result()
        finally:
            rendering.cancel()  # After Ctrl-C, it must not start another Chromium for its second attempt.

    async def _render(self, result: Result, options: CrawlOptions, requests: PageRequests) -> None:
        # Another page may have crashed the shared browser, so the second attempt gets its own browser.
        for is_alone in (False, True):
            visit = Visit(result, options, requests)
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
        if visit.is_incomplete:
            result.is_incomplete, result.traits = True, (result.traits or 0) | Trait.INCOMPLETE_PAGE
        if requests.refused:
            visit.notes.append(f"some requests from its scripts were blocked because {', or '.join(requests.refused)}")
        if visit.notes:
            result.detail = storable("; ".join(visit.notes))
        if visit.moved_to:
            result.headers["refresh"] = [f"0; url={visit.moved_to}"]

    async def _load(self, chromium: Chromium, visit: Visit, url: str, options: CrawlOptions) -> str:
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
                    return await _read(page, visit, options)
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
        """Stops Chromium and this object's thread, without waiting for any requests that pages left open."""
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _stop(self) -> None:
        if self._playwright:
            await self._playwright.stop()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=5)
