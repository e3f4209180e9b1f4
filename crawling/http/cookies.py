"""The cookies that one domain has set during one crawl."""

import inspect
import threading
import urllib.request
from http.cookiejar import Cookie, CookieJar
from typing import Any

MAX_COOKIES = 180
MAX_COOKIE_BYTES = 4096
_FIELDS = [name for name in inspect.signature(Cookie).parameters if name != "rest"]


class Cookies:
    def __init__(self, saved: list[dict[str, Any]]) -> None:
        self._jar = CookieJar()
        self._lock = threading.Lock()
        self.changes = 0
        self.is_empty = not saved
        for fields in saved:
            self._jar.set_cookie(Cookie(rest={}, **fields))

    def header_for(self, url: str) -> str | None:
        if self.is_empty:
            return None
        request = urllib.request.Request(url)
        with self._lock:
            self._jar.add_cookie_header(request)
        return request.get_header("Cookie")

    def accept(self, url: str, response: Any) -> None:
        request = urllib.request.Request(url)
        with self._lock:
            known = {(cookie.domain, cookie.path, cookie.name) for cookie in self._jar}
            for cookie in self._jar.make_cookies(response, request):
                text = cookie.name + (cookie.value or "")
                has_room = len(known) < MAX_COOKIES or (cookie.domain, cookie.path, cookie.name) in known
                if has_room and len(text) <= MAX_COOKIE_BYTES and not set(text) & set("\x00\r\n"):
                    self._jar.set_cookie_if_ok(cookie, request)
            self.is_empty = not len(self._jar)
            self.changes += 1

    def saved(self) -> list[dict[str, Any]]:
        with self._lock:
            return [{name: getattr(cookie, name) for name in _FIELDS} for cookie in self._jar]
