"""Protects the dashboard and Flower with a password, and against cross-site requests.

The two run on different web frameworks, so this module depends on neither.
"""

import base64
import hmac
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from jinja2 import Template
from starlette.requests import cookie_parser

from .tokens import SESSION_SECONDS, SIGN_IN_PATH, Tokens

USER_NAME = "crawlyard"
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_FOLDER = Path(__file__).parent
_STYLE_PATH = f"{SIGN_IN_PATH}/style.css"
_LOOPBACK_HOST = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.I)
_LOCAL_TARGET = re.compile(r"/(?![/\\])[!-~]*")
_FOR_SCRIPTS = (
    f"Sign in first. Scripts can use Basic authentication with the user name {USER_NAME}. "
    "Run `crawlyard sign-in` to get the password, and a sign-in link for a browser.\n"
)


class Incoming(NamedTuple):
    """A request. `target` is its path and query, as they were sent."""

    method: str
    target: str
    header: Callable[[str], str | None]

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]


class Reply(NamedTuple):
    status: int
    body: str
    headers: dict[str, str]


class Guard:
    """Signs visitors in, and refuses unauthorized and cross-site requests. `password` is None for --no-password."""

    def __init__(self, password: str | None) -> None:
        self._password = password and password.encode(errors="surrogateescape")
        self._tokens = Tokens(password) if password else None
        self._page = Template((_FOLDER / "templates" / "sign_in.html").read_text(), autoescape=True)

    def intercepts(self, request: Incoming) -> bool:
        """Checks whether `respond` must handle the request instead of the application."""
        if self._refusal(request):
            return True
        return request.path in (SIGN_IN_PATH, _STYLE_PATH) or not self._is_signed_in(request)

    def respond(self, request: Incoming, body: bytes) -> Reply:
        if reason := self._refusal(request):
            return _reply(403, reason)
        if request.path == _STYLE_PATH:
            return _reply(200, (_FOLDER / "static" / "style.css").read_text(), "text/css")
        if request.path != SIGN_IN_PATH:
            return self._ask_to_sign_in(request, request.target if request.method == "GET" else "/")
        if request.method == "POST":
            form = dict(parse_qsl(body.decode("latin-1"), errors="replace"))
            if self._is_the_password(form.get("password", "").encode()):
                return self._start_session(request, form.get("next", ""))
            return self._ask_to_sign_in(request, form.get("next", ""), "The password is incorrect.")
        token = dict(parse_qsl(request.target.partition("?")[2])).get("token", "")
        if self._is_signed_in(request) or (self._tokens and self._tokens.is_valid("link", token)):
            return self._start_session(request, "/")
        return self._ask_to_sign_in(request, "/", token and "This link has expired, or the password has changed.")

    def _refusal(self, request: Incoming) -> str | None:
        """Returns the reason to refuse a request even if it has the password, or None."""
        host, origin = request.header("Host") or "", request.header("Origin")
        # This prevents DNS rebinding, which is harmless when there is a password.
        if not self._password and not _LOOPBACK_HOST.fullmatch(host):
            return "With --no-password, this server can only be reached as localhost or 127.0.0.1."
        is_foreign = request.header("Sec-Fetch-Site") in ("cross-site", "same-site")
        is_foreign |= origin is not None and origin.partition("://")[2].lower() != host.lower()
        is_following_a_link = request.method in ("GET", "HEAD") and request.header("Sec-Fetch-Dest") == "document"
        return "Requests from other sites are refused." if is_foreign and not is_following_a_link else None

    def _is_signed_in(self, request: Incoming) -> bool:
        if not self._tokens or not self._password:
            return True
        given = (request.header("Authorization") or "").rpartition(" ")[2].encode(errors="replace")
        if hmac.compare_digest(given, base64.b64encode(f"{USER_NAME}:".encode() + self._password)):
            return True
        cookies = cookie_parser(request.header("Cookie") or "")
        return self._tokens.is_valid("session", cookies.get(self._tokens.cookie_name, ""))

    def _is_the_password(self, given: bytes) -> bool:
        return not self._password or hmac.compare_digest(given, self._password)

    def _start_session(self, request: Incoming, target: str) -> Reply:
        reply = _reply(303, "")
        reply.headers["Location"] = target if _LOCAL_TARGET.fullmatch(target) else "/"
        if self._tokens:
            token = self._tokens.new("session", SESSION_SECONDS)
            secure = "; Secure" if _scheme_of(request) == "https" else ""
            cookie = f"{self._tokens.cookie_name}={token}; Path=/; Max-Age={SESSION_SECONDS}; HttpOnly; SameSite=Lax"
            reply.headers["Set-Cookie"] = cookie + secure
        return reply

    def _ask_to_sign_in(self, request: Incoming, target: str, problem: str = "") -> Reply:
        if "text/html" in (request.header("Accept") or ""):
            address = f"{_scheme_of(request)}://{request.header('Host')}/"
            return _reply(401, self._page.render(address=address, next=target, problem=problem), "text/html")
        if request.header("X-Requested-With"):
            return _reply(401, "You have been signed out. Reload this page to sign in again.")
        reply = _reply(401, _FOR_SCRIPTS)
        if not request.header("Sec-Fetch-Dest"):  # A browser would open its own password dialog.
            reply.headers["WWW-Authenticate"] = 'Basic realm="crawlyard", charset="UTF-8"'
        return reply


def _reply(status: int, body: str, media_type: str = "text/plain") -> Reply:
    return Reply(status, body, SECURITY_HEADERS | {"Content-Type": f"{media_type}; charset=utf-8"})


def _scheme_of(request: Incoming) -> str:
    """Returns the scheme that the browser uses, which is https behind a proxy that terminates TLS."""
    is_secure = request.header("X-Forwarded-Proto") == "https" or (request.header("Origin") or "").startswith("https:")
    return "https" if is_secure else "http"
