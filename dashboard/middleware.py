"""What every request passes: the Host and Origin guard, the password, the size limit and the security headers."""

import re
from urllib.parse import unquote

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawlyard.runtime.wording import size

from .guard import ASK_TO_LOG_IN, CHALLENGE, has_the_password, refusal

MAX_BODY_BYTES = 1_000_000
MAX_UPLOAD_BYTES = 20_000_000
_TOO_LARGE = (
    f"A form with its files may have {size(MAX_UPLOAD_BYTES)}, and any other request {size(MAX_BODY_BYTES)}: "
    "split the list into several crawls."
)
_KEPT_ESCAPED = re.compile(r"%(2F|25)", re.I)
_PROBES = ("/healthz", "/readyz")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _most_bytes(headers: Headers) -> int:
    return MAX_UPLOAD_BYTES if headers.get("Content-Type", "").startswith("multipart/form-data") else MAX_BODY_BYTES


def _path_to_route(raw_path: bytes) -> str:
    """Decodes a path but for its / and %, so that a name such as shop%2Fde stays one segment."""
    return unquote(_KEPT_ESCAPED.sub(r"%25\1", raw_path.decode("latin-1")))


def _turned_away(method: str, headers: Headers) -> Response | None:
    if reason := refusal(method, headers.get):
        return PlainTextResponse(reason, 403)
    if not has_the_password(headers.get):
        return PlainTextResponse(ASK_TO_LOG_IN, 401, CHALLENGE)
    if int(headers.get("Content-Length", 0)) > _most_bytes(headers):
        return PlainTextResponse(_TOO_LARGE, 413)
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received, headers = 0, Headers(scope=scope)
        scope["path"] = _path_to_route(scope["raw_path"])

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > _most_bytes(headers):
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = (scope["path"] not in _PROBES and _turned_away(scope["method"], headers)) or self._app
        await app(scope, receive_within_limit, send_with_headers)
