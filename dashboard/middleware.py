"""Applies the password check, the size limit and the security headers to every request."""

import re
from urllib.parse import unquote

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawlyard.runtime.wording import size

from .guard import SECURITY_HEADERS, Guard, Incoming

MAX_BODY_BYTES = 1_000_000
MAX_UPLOAD_BYTES = 20_000_000
MAX_SIGN_IN_BYTES = 100_000
_TOO_LARGE = (
    f"The request is too large. The limit is {size(MAX_UPLOAD_BYTES)} for a form with files, and {size(MAX_BODY_BYTES)} "
    "for other requests. Split the list into several crawls."
)
_KEPT_ESCAPED = re.compile(r"%(2F|25)", re.I)
_PROBES = ("/healthz", "/readyz")


def _max_bytes(headers: Headers) -> int:
    return MAX_UPLOAD_BYTES if headers.get("Content-Type", "").startswith("multipart/form-data") else MAX_BODY_BYTES


def _path_to_route(raw_path: bytes) -> str:
    """Decodes a path except for %2F and %25, so that a name such as shop%2Fde stays one segment."""
    return unquote(_KEPT_ESCAPED.sub(r"%25\1", raw_path.decode("latin-1")))


class GuardMiddleware:
    def __init__(self, app: ASGIApp, password: str | None) -> None:
        self._app, self._guard = app, Guard(password)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received, headers = 0, Headers(scope=scope)
        scope["path"] = _path_to_route(scope["raw_path"])

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > _max_bytes(headers):
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS | scope.get("state", {}).get("headers", {}))
            await send(message)

        app = await self._rejection(Request(scope, receive)) or self._app
        await app(scope, receive_within_limit, send_with_headers)

    async def _rejection(self, request: Request) -> Response | None:
        scope, headers = request.scope, request.headers
        target = b"?".join(filter(None, (scope["raw_path"], scope["query_string"]))).decode("latin-1")
        incoming, length = Incoming(request.method, target, headers.get), int(headers.get("Content-Length", 0))
        if scope["path"] not in _PROBES and self._guard.intercepts(incoming):
            is_short = 0 < length <= MAX_SIGN_IN_BYTES and "Transfer-Encoding" not in headers
            reply = self._guard.respond(incoming, await request.body() if is_short else b"")
            return Response(reply.body, reply.status, reply.headers)
        return PlainTextResponse(_TOO_LARGE, 413) if length > _max_bytes(headers) else None
