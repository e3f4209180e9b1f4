"""Stores the cookies of one domain during one crawl."""

import copy
import inspect
import threading
from collections.abc import Iterable
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import Any

import requests
from requests.cookies import extract_cookies_to_jar, get_cookie_header

from crawlyard.crawling.records import storable

MAX_COOKIES = 180
MAX_COOKIE_BYTES = 4096
_FIELDS = [name for name in inspect.signature(Cookie).parameters if name != "rest"]


class _LimitingPolicy(DefaultCookiePolicy):
    """Rejects a cookie that is too large, cannot be stored or sent, or would exceed MAX_COOKIES."""

    def __init__(self, jar: CookieJar) -> None:
        super().__init__(strict_ns_domain=self.DomainStrictNonDomain)  # a cookie with no Domain stays on its host
        self._jar = jar

    def set_ok(self, cookie: Cookie, request: Any) -> bool:
        text = cookie.name + (cookie.value or "")
        if len(text) > MAX_COOKIE_BYTES or set(text) & set("\r\n"):
            return False
        attributes = (getattr(cookie, name) for name in _FIELDS)
        if any(isinstance(each, str) and storable(each) != each for each in attributes):
            return False  # one such cookie would prevent the whole jar from being saved
        known = {(each.domain, each.path, each.name) for each in self._jar}
        has_room = len(known) < MAX_COOKIES or (cookie.domain, cookie.path, cookie.name) in known
        return has_room and super().set_ok(cookie, request)


class Cookies:
    """A thread-safe cookie jar that can be saved as JSON."""

    def __init__(self, saved: list[dict[str, Any]]) -> None:
        self._jar = CookieJar()
        self._jar.set_policy(_LimitingPolicy(self._jar))
        self._lock = threading.Lock()
        self.changes = 0
        self.is_empty = not saved
        for fields in saved:
            self._jar.set_cookie(Cookie(**fields))

    def add(self, cookies: Iterable[Cookie]) -> None:
        """Stores cookies that the user provided."""
        with self._lock:
            for cookie in cookies:
                self._jar.set_cookie(cookie)
                self.is_empty = False
                self.changes += 1

    def copy(self, old_host: str, new_host: str) -> None:
        """Copies the host-only cookies of one host to another, without overwriting any."""
        with self._lock:
            present = {(each.path, each.name) for each in self._jar if each.domain == new_host}
            copies = [copy.copy(each) for each in self._jar if each.domain == old_host]
        for cookie in copies:
            cookie.domain = new_host
        self.add(cookie for cookie in copies if (cookie.path, cookie.name) not in present)

    def clear(self) -> None:
        with self._lock:
            self._jar.clear()
            self.is_empty = True
            self.changes += 1

    def add_to(self, request: requests.PreparedRequest) -> None:
        """Adds the site's cookies to the request. They replace the user's cookies of the same name."""
        if self.is_empty:
            return
        given = request.headers.pop("Cookie", "")  # the jar adds nothing to a request that has this header
        with self._lock:
            set_by_site = get_cookie_header(self._jar, request)  # type: ignore[no-untyped-call]
        if header := _merge(str(given), set_by_site) if set_by_site else given:
            request.headers["Cookie"] = header

    def are_lost_between(self, source: str, target: str) -> bool:
        """Checks whether the session cookies are sent to `source` but not to `target`.

        A session cookie is nearly always HttpOnly, so other cookies are considered only if none is HttpOnly.
        """
        for http_only in (True, False):
            if self.sent_to(source, http_only=http_only):
                return not self.sent_to(target, http_only=http_only)
        return False

    def sent_to(self, url: str, *, http_only: bool) -> dict[str, str]:
        request = requests.PreparedRequest()
        request.prepare(method="GET", url=url)
        Cookies([fields for fields in self.saved() if bool(fields["rest"]) == http_only]).add_to(request)
        pairs = (pair.partition("=") for pair in str(request.headers.get("Cookie", "")).split("; "))
        return {name: value for name, _, value in pairs if name}

    def accept(self, response: requests.Response) -> None:
        """Stores the cookies that the response sets, and removes those that it expires."""
        if "set-cookie" not in response.headers:
            return
        with self._lock:
            extract_cookies_to_jar(self._jar, response.request, response.raw)  # type: ignore[no-untyped-call]
            self.is_empty = not len(self._jar)
            self.changes += 1

    def saved(self) -> list[dict[str, Any]]:
        with self._lock:
            return [{name: getattr(cookie, name) for name in _FIELDS} | _flags(cookie) for cookie in self._jar]


def _flags(cookie: Cookie) -> dict[str, Any]:
    # `Cookie.has_nonstandard_attr` is case-sensitive.
    is_http_only = any(name.lower() == "httponly" for name in vars(cookie)["_rest"])
    return {"rest": {"HttpOnly": ""} if is_http_only else {}}


def _merge(given: str, set_by_site: str) -> str:
    renewed = {pair.partition("=")[0] for pair in set_by_site.split("; ")}
    kept = [pair.strip() for pair in given.split(";") if pair.strip().partition("=")[0] not in {*renewed, ""}]
    return "; ".join([*kept, set_by_site])
