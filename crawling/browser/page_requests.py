"""Makes the requests that a page's scripts ask for, under the crawl's rules: robots.txt, pace and no actions."""

import json
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.http.client import Client, Resource
from crawlyard.crawling.http.exchange import Turn
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.reading import REDIRECTS
from crawlyard.crawling.policy.robots import Robots, parse_robots, robots_text
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.policy.urls import host_of, normalise, origin_of, resolve

CACHED_BYTES = 50_000_000
CACHED_FILES = 2000
MAX_REDIRECTS = 5
MAX_PACED_SECONDS = 600  # of one page's waiting for its turns; beyond this its time limit runs again
_OWN_HEADERS = {"host", "user-agent", "accept-encoding", "content-length", "connection", "transfer-encoding", "cookie"}
_MODULE_SYNTAX = re.compile(
    rb"""(?:^|[;}\n])\s*(?:import\s*[{*"']|import\s+\w|export\s*[{*]|export\s+\w)|import\.meta"""
)


class NotRequestedError(Exception):
    """A rule forbids the request, or it leads nowhere."""


class _Cache:
    """Keeps the scripts, styles and robots.txt files that a crawl's pages share, so that it fetches each once."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[int, str], Resource] = OrderedDict()
        self._loading: dict[tuple[int, str], threading.Lock] = {}
        self._lock = threading.Lock()

    def get(self, key: tuple[int, str], load: Callable[[], Resource]) -> Resource:
        """Return the kept file, or load it. Pages that want it meanwhile wait for that."""
        with self._lock:
            loading = self._loading.setdefault(key, threading.Lock())
        try:
            with loading:
                if kept := self._kept.get(key):
                    return kept
                if (resource := load()).status < 429:  # a temporary error is not kept
                    self._keep(key, resource)
                return resource
        finally:
            self._loading.pop(key, None)

    def _keep(self, key: tuple[int, str], resource: Resource) -> None:
        with self._lock:
            self._kept[key] = resource
            while len(self._kept) > CACHED_FILES or sum(len(each.body) for each in self._kept.values()) > CACHED_BYTES:
                self._kept.popitem(last=False)


_cache = _Cache()


class PageRequests:
    """Serves one page. `stored_robots` gives an origin's robots.txt if the crawl has it; `turn` takes a domain and a gap."""

    def __init__(
        self,
        client: Client,
        options: CrawlOptions,
        action_rules: ActionRules,
        crawl_id: int,
        stored_robots: Callable[[str], str | None],
        turn: Callable[[str, float], Turn],
    ) -> None:
        self.cookies = client.cookies
        self.refused: dict[str, None] = {}  # the rules that have kept a request back
        self._client, self._options, self._crawl_id = client, options, crawl_id
        self._action_rules, self._stored_robots, self._turn = action_rules, stored_robots, turn
        self._robots: dict[str, Robots] = {}
        self._waiting: list[None] = []  # an item for each request that waits for its turn or for another page's load

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def fetch(self, address: str, method: str, given: dict[str, str], body: bytes | None, kind: str) -> Resource:
        """Make a request of this kind, such as `script`, and follow its redirects. Raises faults."""
        headers = {name.title(): value for name, value in given.items() if name not in _OWN_HEADERS}
        url = asked = normalise(address)
        for _ in range(MAX_REDIRECTS):
            if url is None:
                break
            self._require_permission(url, method, body)
            is_shared = kind in ("script", "stylesheet")
            resource = self._cached(url, headers) if is_shared else self._send(url, method, headers, body)
            if resource.status not in REDIRECTS:
                is_moved_module = url != asked and kind == "script" and "origin" in given
                return (
                    _forwarding(url, resource) if is_moved_module and _MODULE_SYNTAX.search(resource.body) else resource
                )
            before, url = url, resolve(url, resource.headers.get("location", ""))
            if resource.status < 307:
                method, body = "GET", None
            if url and origin_of(url) != origin_of(before):
                headers = {}
        raise NotRequestedError

    def _require_permission(self, url: str, method: str, body: bytes | None) -> None:
        # Many applications read by POST, so that is judged by its address and its form, as a GET is.
        form = f"{origin_of(url)}/?{(body or b'')[:2000].decode('latin-1')}"
        rules = self._action_rules
        # Public pages often send an anti-forgery token just to load more content.
        find_action = rules.reason_to_skip if rules is ActionRules.ALL else rules.change_named_by
        is_write = method in ("PUT", "PATCH", "DELETE") and rules is not ActionRules.NONE
        if is_write or find_action(url) or find_action(form):
            self.refused["they look like actions"] = None
            raise NotRequestedError
        if not self._options.ignore_robots and not self._robots_of(origin_of(url)).allows(url):
            self.refused["robots.txt forbids them or cannot be read"] = None
            raise NotRequestedError

    def _robots_of(self, origin: str) -> Robots:
        if origin not in self._robots:
            text = self._stored_robots(origin)
            self._robots[origin] = parse_robots(
                self._fetch_robots(origin) if text is None else text, self._options.user_agent
            )
        return self._robots[origin]

    def _fetch_robots(self, origin: str) -> str:
        url: str | None = f"{origin}/robots.txt"
        for _ in range(MAX_REDIRECTS):
            if url is None or self._action_rules.reason_to_skip(url):
                break
            resource = self._cached(url, {})
            if resource.status == 429 or resource.status >= 500:
                return "User-agent: *\nDisallow: /"
            if resource.status not in REDIRECTS:
                return robots_text(resource.body) if resource.status < 300 else ""
            url = resolve(url, resource.headers.get("location", ""))
        return ""

    def _cached(self, url: str, headers: dict[str, str]) -> Resource:
        def load() -> Resource:
            self._waiting.pop()
            try:
                return self._send(url, "GET", headers, None)
            finally:
                self._waiting.append(None)

        self._waiting.append(None)
        try:
            return _cache.get((self._crawl_id, url), load)
        finally:
            self._waiting.pop()

    def _send(self, url: str, method: str, headers: dict[str, str], body: bytes | None) -> Resource:
        robots = self._robots.get(origin_of(url))
        gap = max(self._options.delay, robots.crawl_delay if robots else 0)
        return self._client.fetch_resource(url, method, headers, body, self._paced(url, gap) if gap else None)

    @contextmanager
    def _paced(self, url: str, gap: float) -> Iterator[float]:
        self._waiting.append(None)
        try:
            with self._turn(domain_of(host_of(url)), gap) as waited:
                yield waited
        finally:
            self._waiting.pop()


def _forwarding(url: str, module: Resource) -> Resource:
    """Make a module that passes on another. The browser cannot be redirected, and imports depend on a module's URL."""
    name = json.dumps(url)
    return module._replace(
        body=f"import * as all from {name}; export * from {name}; export default all.default;".encode()
    )
