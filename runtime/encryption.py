"""Encrypts secrets for the database.

The key is CRAWLYARD_SECRET_KEY. With the embedded database, a generated key is the fallback. With an external database
there is no fallback, because other machines could not read a key file on this one.
"""

import base64
import contextlib
import hashlib
import json
import secrets
from collections.abc import Iterator
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken

from .errors import CrawlyardError
from .home import home
from .secret_files import read_or_generate_secret, read_secret
from .settings import settings

HOW_TO_SET_A_KEY = (
    "Set CRAWLYARD_SECRET_KEY to the same long passphrase for every command and worker. "
    "You can generate one with `openssl rand -hex 32`."
)
_ENCRYPTED = "encrypted"


class SecretKeyError(CrawlyardError):
    """The key that is needed to encrypt or decrypt secrets is missing or wrong."""


def has_key() -> bool:
    return bool(settings().secret_key) or settings().embeds_postgres


def encrypt(value: Any) -> dict[str, str]:
    """Encrypts a JSON value. The result is also JSON."""
    if not has_key():
        raise SecretKeyError(f"There is no key to encrypt secrets with. {HOW_TO_SET_A_KEY}")
    try:
        key = settings().secret_key or read_or_generate_secret(home().secret_key_file, "CRAWLYARD_SECRET_KEY")
    except CrawlyardError as error:
        raise SecretKeyError(str(error)) from None
    return _encrypt_with(key, value)


def decrypt(stored: Any) -> Any:
    """Decrypts a stored value. A value that is not encrypted is returned unchanged."""
    if not isinstance(stored, dict) or _ENCRYPTED not in stored:
        return stored
    for key in _known_keys():
        with contextlib.suppress(InvalidToken):
            return json.loads(_cipher(key).decrypt(stored[_ENCRYPTED]))
    raise SecretKeyError(
        f"The stored secrets cannot be read: {wrong_key_advice()}. If the key is lost, start a new crawl."
    )


def encrypt_cookies(cookies: list[dict[str, Any]]) -> Any:
    """Encrypts the cookies that a site has set. If there is no key, only this process will be able to read them."""
    if not cookies:
        return []
    try:
        return encrypt(cookies)
    except SecretKeyError:
        return _encrypt_with(_process_key(), cookies)


def decrypt_cookies(stored: Any) -> list[dict[str, Any]]:
    """Decrypts saved cookies. Without the right key, it returns an empty list, and the site has to set them again."""
    try:
        return list(decrypt(stored) or [])
    except SecretKeyError:
        return []


def wrong_key_advice() -> str:
    """Returns a clause that says why secrets cannot be decrypted, followed by the remedy."""
    cause = "they were encrypted with a different key" if has_key() else "the key is not set"
    first_step = "Run `crawlyard down`, then set" if settings().embeds_workers else "Set"
    advice = f"{cause}. {first_step} CRAWLYARD_SECRET_KEY to the original key for every command and worker"
    if settings().embeds_postgres:
        advice += f" (if you never set one, it is in your backup of {home().secret_key_file})"
    return advice


def stretch(passphrase: str, purpose: bytes) -> bytes:
    """Derives a 32-byte key from a passphrase, slowly enough to make guessing expensive."""
    return hashlib.scrypt(passphrase.encode(errors="surrogateescape"), salt=purpose, n=2**14, r=8, p=1, dklen=32)


def _known_keys() -> Iterator[str]:
    """Yields the keys to try. The generated key decrypts what was stored before CRAWLYARD_SECRET_KEY was set."""
    if key := settings().secret_key:
        yield key
    with contextlib.suppress(CrawlyardError):  # a damaged key file must affect only the crawls that need it
        if settings().embeds_postgres and (key := read_secret(home().secret_key_file)):
            yield key
    yield _process_key()


@cache
def _process_key() -> str:
    return secrets.token_hex(20)


def _encrypt_with(key: str, value: Any) -> dict[str, str]:
    return {_ENCRYPTED: _cipher(key).encrypt(json.dumps(value).encode()).decode()}


@cache
def _cipher(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(stretch(key, b"crawlyard")))
