"""Creates and checks the expiring tokens in sign-in links and session cookies. A new password invalidates them all."""

import hmac
import time

from crawlyard.runtime.encryption import stretch

LINK_SECONDS = 24 * 3600
SESSION_SECONDS = 30 * 24 * 3600
SIGN_IN_PATH = "/sign-in"


class Tokens:
    """Signs tokens with a key derived from the password, so that no token reveals the password itself."""

    def __init__(self, password: str) -> None:
        self._key = stretch(password, b"crawlyard sign-in")
        # Browsers send a host's cookies to all its ports, so each installation needs a name of its own.
        self.cookie_name = f"crawlyard_session_{self._sign('cookie name')[:8]}"

    def new(self, purpose: str, seconds: int) -> str:
        expires = int(time.time()) + seconds
        return f"{expires}-{self._sign(f'{purpose} {expires}')}"

    def is_valid(self, purpose: str, token: str) -> bool:
        expires, _, signature = token.partition("-")
        is_genuine = token.isascii() and hmac.compare_digest(signature, self._sign(f"{purpose} {expires}"))
        return is_genuine and int(expires) > time.time()

    def _sign(self, text: str) -> str:
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()[:32]


def sign_in_link(address: str, password: str | None) -> str:
    """Returns a sign-in link for the server at this address, or the address itself if there is no password."""
    if password is None:
        return address
    return f"{address.rstrip('/')}{SIGN_IN_PATH}?token={Tokens(password).new('link', LINK_SECONDS)}"
