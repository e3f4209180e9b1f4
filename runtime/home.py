"""Locates the files of the embedded stack, and the URLs of the servers in use."""

import contextlib
import hashlib
import os
import re
import stat
from functools import cache
from pathlib import Path

from .errors import CrawlyardError
from .settings import settings

# A socket path is limited to about 100 bytes, and Flower cannot read one that needs escaping.
_SOCKET_SAFE_PATH = re.compile(r"[A-Za-z0-9_./-]{1,70}")


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.logs = path / "logs"
        self.stack_log = self.logs / "stack.log"
        self.postgres = path / "postgres"
        self.run = path / "run"
        self.password_file = path / "password"
        self.secret_key_file = path / "secret_key"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.logs, self.postgres, self.run):
                folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise CrawlyardError(
                f"Cannot use {self.path} ({error.strerror}). Set CRAWLYARD_HOME to a folder you can write to."
            ) from None

    @property
    def short_path(self) -> Path:
        """The home folder, or a symbolic link to it if its path cannot be used for a socket."""
        if _SOCKET_SAFE_PATH.fullmatch(str(self.path)):
            return self.path
        links = Path(f"/tmp/crawlyard-{os.geteuid()}")
        links.mkdir(mode=0o700, exist_ok=True)
        found = links.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
            raise CrawlyardError(
                f"{links} is needed for sockets, but is not private. Remove it, or shorten CRAWLYARD_HOME."
            )
        link = links / hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]
        with contextlib.suppress(FileExistsError):
            link.symlink_to(self.path)
        return link

    @property
    def control_socket(self) -> Path:
        return self.short_path / "run" / "control.sock"

    @property
    def redis_socket(self) -> Path:
        return self.short_path / "run" / "redis.sock"

    @property
    def database_url(self) -> str:
        return f"postgresql://crawlyard@/postgres?host={self.short_path / 'postgres'}&port=5432"


@cache
def home() -> Home:
    return Home(settings().home)


def database_url() -> str:
    return settings().database_url or home().database_url


def redis_url() -> str:
    return settings().redis_url or f"redis+socket://{home().redis_socket}"


def without_password(url: str) -> str:
    return re.sub(r"(?<=password=)[^&]*", "***", re.sub(r"(://[^:/@]*):.*@", r"\1:***@", url))
