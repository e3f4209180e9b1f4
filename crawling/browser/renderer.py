"""Runs a fetched page's scripts in Chromium.

The browser has no network of its own. It is handed the body that was already fetched, and our HTTP client makes each
request that the scripts ask for, so the rules for addresses and credentials hold for those too.
"""

import asyncio
import contextlib
import os
import threading
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Collection
from typing import Any

from playwright.async_api import Browser as Chromium
from playwright.async_api import Error, Page, Playwright, Route, async_playwright

from crawlyard.crawling.http.client import Client, Resource
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options import DEFAULT_USER_AGENT, CrawlOptions
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.reading import REDIRECTS
from crawlyard.crawling.policy.urls import normalise, origin_of, resolve
from crawlyard.crawling.records import Fault, FaultError, Result, storable
from crawlyard.runtime.errors import first_line

from .chromium import chromium_on_path

PAGES_PER_BROWSER = 100
MAX_REQUESTS = 300
QUIET_SECONDS = 0.5
EMPTY_SECONDS = 3  # a page with no text yet is given this long to get some
MAX_SETTLE_SECONDS = 10  # a page that never stops changing is taken as it then is
CACHED_BYTES = 50_000_000
_LOADED = {"script", "stylesheet", "xhr", "fetch"}
_OWN_HEADERS = {"host", "user-agent", "accept-encoding", "content-length", "connection", "transfer-encoding"}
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


class _ScriptCache:
    """Keeps the scripts and styles that a site's pages share, so that a crawl fetches each once."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[int, str], Resource] = OrderedDict()

    def get(self, key: tuple[int, str]) -> Resource | None:
        return self._kept.get(key)

    def put(self, key: tuple[int, str], resource: Resource) -> None:
        self._kept[key] = resource
        while len(self._kept) > 2000 or sum(len(each.body) for each in self._kept.values()) > CACHED_BYTES:
            self._kept.popitem(last=False)


class _Visit:
    """Answers the requests of one page in the browser."""

    def __init__(self, result: Result, options: CrawlOptions, client: Client, cache: _ScriptCache) -> None:
        self._result, self._client, self._cache = result, client, cache
        self._slots = asyncio.Semaphore(options.connections)
        self._requests = self._open_requests = 0
        self._is_loaded = False
        self.moved_to: str | None = None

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
        request = route.request
        self._requests += request.resource_type in _LOADED
        if request.resource_type not in _LOADED or self._requests > MAX_REQUESTS:
            await route.abort()
            return
        key = self._result.job.crawl_id, request.url
        self._open_requests += 1
        try:
            async with self._slots:
                resource = self._cache.get(key) or await asyncio.to_thread(
                    self._fetch, request.url, request.method, request.headers, request.post_data_buffer
                )
        except Exception:  # whatever went wrong, the script sees a network error
            await route.abort()
        else:
            if request.resource_type in ("script", "stylesheet") and resource.status == 200:
                self._cache.put(key, resource)
            headers = {name: value for name, value in resource.headers.items() if name not in _UNPACKED_HEADERS}
            await route.fulfill(status=resource.status, headers=headers, body=resource.body)
        finally:
            self._open_requests -= 1

    def _fetch(self, address: str, method: str, given: dict[str, str], body: bytes | None) -> Resource:
        headers = {name.title(): value for name, value in given.items() if name not in _OWN_HEADERS}
        url = normalise(address)
        for _ in range(5):
            if url is None:
                break
            resource = self._client.fetch_resource(url, method, headers, body)
            if resource.status not in REDIRECTS:
                return resource
            before = url
            url = resolve(before, resource.headers.get("location", ""))
            if resource.status < 307:
                method, body = "GET", None
            if url and origin_of(url) != origin_of(before):
                headers = {}
        raise FaultError(Fault.CONNECTION, "the request leads nowhere")

    async def settle(self, page: Page) -> None:
        """Wait until the page stops changing and has no request open."""
        started = changed_at = time.monotonic()
        size = None
        while (now := time.monotonic()) - started < MAX_SETTLE_SECONDS:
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
        threading.Thread(target=self._loop.run_forever, name="browser", daemon=True).start()
        self._playwright: Playwright | None = None
        self._chromium: Chromium | None = None
        self._pages_served = 0
        self._users: dict[Chromium, int] = {}
        self._launching = asyncio.Lock()
        self._cache = _ScriptCache()

    def render(
        self, result: Result, options: CrawlOptions, seed_origins: Collection[str], cookies: list[dict[str, Any]]
    ) -> None:
        """Replace the result's body with the page as its scripts left it."""
        with contextlib.closing(Client(options, seed_origins, Cookies(cookies))) as client:
            asyncio.run_coroutine_threadsafe(self._render(result, options, client), self._loop).result()

    async def _render(self, result: Result, options: CrawlOptions, client: Client) -> None:
        # A neighbour may have been what crashed the browser, so the second try has one to itself.
        for is_alone in (False, True):
            visit = _Visit(result, options, client, self._cache)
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
        if visit.moved_to:
            result.headers["refresh"] = [f"0; url={visit.moved_to}"]

    async def _load(self, chromium: Chromium, visit: _Visit, url: str, options: CrawlOptions) -> str:
        agent = next(iter(options.user_agent), DEFAULT_USER_AGENT)
        async with asyncio.timeout(60):
            context = await chromium.new_context(user_agent=agent, service_workers="block", accept_downloads=False)
        try:
            async with asyncio.timeout(60):
                await context.route("**/*", visit.answer)
                page = await context.new_page()
            async with asyncio.timeout(options.timeout):
                await page.goto(url, wait_until="commit", timeout=0)
                await visit.settle(page)
                return str(await page.evaluate("() => '<!doctype html>' + document.documentElement.outerHTML"))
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
