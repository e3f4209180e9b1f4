"""Guards the dashboard and Flower: by the password, and against other sites' pages in the user's browser."""

import base64
import hmac
import re
from collections.abc import Callable

from crawlyard.runtime.settings import settings

USER_NAME = "crawlyard"
CHALLENGE = {"WWW-Authenticate": 'Basic realm="crawlyard", charset="UTF-8"'}
ASK_TO_LOG_IN = f"Log in as {USER_NAME}, with CRAWLYARD_PASSWORD."
_LOOPBACK_HOST = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.I)


def has_the_password(header: Callable[[str], str | None]) -> bool:
    """Tells whether a request carries the password, or none is set."""
    if not (password := settings().password):
        return True
    expected = base64.b64encode(f"{USER_NAME}:{password}".encode(errors="surrogateescape"))
    return hmac.compare_digest((header("Authorization") or "").rpartition(" ")[2].encode("latin-1"), expected)


def refusal(method: str, header: Callable[[str], str | None]) -> str | None:
    """Returns the reason to refuse a request, or None if it may be served."""
    host, origin = header("Host") or "", header("Origin")
    # A site can point a name of its own at 127.0.0.1. With a password that gains it nothing.
    if not settings().password and not _LOOPBACK_HOST.fullmatch(host):
        return "Without CRAWLYARD_PASSWORD, this server answers only as localhost or 127.0.0.1."
    is_foreign = header("Sec-Fetch-Site") in ("cross-site", "same-site")
    is_foreign |= origin is not None and origin.partition("://")[2].lower() != host.lower()
    is_following_a_link = method in ("GET", "HEAD") and header("Sec-Fetch-Dest") == "document"
    return "Requests from other sites are refused." if is_foreign and not is_following_a_link else None
