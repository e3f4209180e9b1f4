"""Encrypts secrets for the database, when CRAWLYARD_SECRET_KEY is set."""

import base64
import hashlib
import json
from functools import cache
from typing import TYPE_CHECKING, Any

from .errors import CrawlyardError
from .settings import settings

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_TOKEN = "encrypted"


class SecretKeyError(CrawlyardError):
    """The secrets were encrypted with a key that this process lacks."""


def encrypt(value: Any) -> Any:
    """Return a JSON value in encrypted form, which is JSON too. With no key, return it as it is."""
    if not (key := settings().secret_key):
        return value
    return {_TOKEN: _cipher(key).encrypt(json.dumps(value).encode()).decode()}


def decrypt(stored: Any) -> Any:
    """Return the value that `encrypt` was given."""
    if not isinstance(stored, dict) or _TOKEN not in stored:
        return stored
    from cryptography.fernet import InvalidToken

    try:
        return json.loads(_cipher(settings().secret_key or "").decrypt(stored[_TOKEN]))
    except InvalidToken:
        raise SecretKeyError(
            "The secrets are encrypted with another key: give every command and worker the same CRAWLYARD_SECRET_KEY."
        ) from None


@cache
def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet  # slow to import, and most crawls need none

    # The key may be a passphrase, so guessing is made costly.
    return Fernet(
        base64.urlsafe_b64encode(hashlib.scrypt(key.encode(), salt=b"crawlyard", n=2**14, r=8, p=1, dklen=32))
    )
