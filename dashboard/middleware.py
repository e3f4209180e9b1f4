"""What every request passes: the Host and Origin guard, the password, the size limit and the security headers."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .guard import ASK_TO_LOG_IN, CHALLENGE, has_the_password, refusal

MAX_BODY_BYTES = 1_000_000
_TOO_LARGE = f"A request may have {MAX_BODY_BYTES:,} bytes: for a long list of URLs, use `crawlyard crawl --seeds`."
_PROBES = ("/healthz", "/readyz")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _turned_away(method: str, headers: Headers) -> Response | None:
    if reason := refusal(method, headers.get):
        return PlainTextResponse(reason, 403)
    if not has_the_password(headers.get):
        return PlainTextResponse(ASK_TO_LOG_IN, 401, CHALLENGE)
    if int(headers.get("Content-Length", 0)) > MAX_BODY_BYTES:
        return PlainTextResponse(_TOO_LARGE, 413)
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        is_guarded = scope["type"] == "http" and scope["path"] not in _PROBES
        app = (is_guarded and _turned_away(scope["method"], Headers(scope=scope))) or self._app
        await app(scope, receive_within_limit, send_with_headers)
