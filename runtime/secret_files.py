"""Stores generated secrets in CRAWLYARD_HOME, in files that only their owner can read."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from .errors import CrawlyardError
from .home import home
from .settings import settings


def read_secret(path: Path) -> str | None:
    """Returns the secret in a file, or None if the file does not exist."""
    try:
        secret = path.read_text().rstrip("\r\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CrawlyardError(f"Cannot read {path} ({error.strerror}). Run crawlyard as the file's owner.") from None
    if not secret:
        raise CrawlyardError(f"{path} is empty. Restore it from a backup, or delete it to have a new one generated.")
    return secret


def read_or_generate_secret(path: Path, setting: str) -> str:
    """Returns the secret in a file, creating the file if necessary. `setting` is the variable that can be set instead."""
    if secret := read_secret(path):
        return secret
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary:
            print(secrets.token_hex(20), file=temporary, flush=True)
            os.fsync(temporary.fileno())
            # Unlike a rename, a link never overwrites a secret that another process has just written.
            with contextlib.suppress(FileExistsError):
                os.link(temporary.name, path)
    except OSError as error:
        raise CrawlyardError(
            f"Cannot write {path} ({error.strerror}). Set {setting}, or set CRAWLYARD_HOME to a folder you can write to."
        ) from None
    return read_or_generate_secret(path, setting)


def web_password() -> str:
    """Returns the password of the dashboard and Flower."""
    return settings().password or read_or_generate_secret(home().password_file, "CRAWLYARD_PASSWORD")
