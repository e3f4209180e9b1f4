"""Reads settings from CRAWLYARD_* environment variables. It avoids pydantic, whose import would slow every command."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import platformdirs

from .errors import UsageError


@dataclass(frozen=True)
class Settings:
    home: Path = field(default_factory=lambda: platformdirs.user_data_path("crawlyard", appauthor=False).resolve())
    database_url: str | None = None
    redis_url: str | None = None
    lease_seconds: float = 60
    parse_seconds: float = 10
    min_free_mb: int = 200
    log_format: str = "text"
    log_level: str = "info"
    password: str | None = None
    secret_key: str | None = None
    allow_private: bool = False
    flower_url: str | None = None
    binaries: str = "auto"

    @property
    def embeds_postgres(self) -> bool:
        return self.database_url is None

    @property
    def embeds_workers(self) -> bool:
        """Tell whether the embedded stack runs Redis and the workers."""
        return self.redis_url is None

    def for_child_process(self) -> dict[str, str]:
        """Return the environment for a child process, with its paths made absolute."""
        files = [name for name in os.environ if re.fullmatch(r"CRAWLYARD_\w+_FILE", name) and os.environ[name]]
        paths = {name: os.path.abspath(os.environ[name]) for name in files}
        return {**os.environ, **paths, "CRAWLYARD_HOME": str(self.home)}

    def of_the_stack(self, *, serves_pages: bool) -> dict[str, Any]:
        """Return the settings that a running stack must share with this process.

        Whoever has it serve pages relies on all of them. Any other command relies only on those that it has set.
        """
        names = [name for name in _READERS if name not in ("home", "database_url", "redis_url")]
        if not serves_pages:
            names = [name for name in names if getattr(self, name) != getattr(Settings, name)]
        return {name: getattr(self, name) for name in names}

    @property
    def heartbeat_seconds(self) -> float:
        return min(self.lease_seconds / 5, 2)


def _number(wanted: str, fits: Callable[[float], bool], text: str) -> float:
    try:
        if math.isfinite(number := float(text)) and fits(number):
            return number
    except ValueError:
        pass
    raise ValueError(f"it must be {wanted}")


def _megabytes(text: str) -> int:
    return int(_number("a whole number, 0 or more", lambda number: number >= 0 and number.is_integer(), text))


def _one_of(choices: tuple[str, ...], text: str) -> str:
    if text.lower() not in choices:
        raise ValueError(f"it must be {', '.join(choices[:-1])} or {choices[-1]}")
    return text.lower()


def _yes_or_no(text: str) -> bool:
    is_yes = text.lower() in ("1", "true", "t", "yes", "y", "on")
    if not is_yes and text.lower() not in ("0", "false", "f", "no", "n", "off"):
        raise ValueError("it must be 1 or 0")
    return is_yes


def _postgres_url(url: str) -> str:
    if not (scheme := re.match(r"postgres(ql)?(\+\w+)?://", url)):
        raise ValueError("it must look like postgresql://user:password@host/database")
    return "postgresql://" + url[scheme.end() :]


def _redis_url(url: str) -> str:
    from .redis_address import parse_redis_address

    parse_redis_address(url)
    return url


_READERS: dict[str, Callable[[str], Any]] = {
    "home": lambda text: Path(os.path.expanduser(text)).resolve(),
    "database_url": _postgres_url,
    "redis_url": _redis_url,
    "lease_seconds": partial(_number, "a number, 5 or more", lambda seconds: seconds >= 5),
    "parse_seconds": partial(_number, "a number above 0", lambda seconds: seconds > 0),
    "min_free_mb": _megabytes,
    "log_format": partial(_one_of, ("text", "json")),
    "log_level": partial(_one_of, ("debug", "info", "warning", "error")),
    "password": str,
    "secret_key": str,
    "allow_private": _yes_or_no,
    "flower_url": str,
    "binaries": partial(_one_of, ("auto", "download")),
}


def _from_file(variable: str, environment: dict[str, str]) -> str | None:
    """Reads a setting from the file that VARIABLE_FILE names, which is how containers are given their secrets."""
    if not (path := environment.get(f"{variable}_FILE")):
        return None
    try:
        text = Path(path).read_text(errors="surrogateescape").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"{variable}_FILE is not valid: cannot read {path} ({error.strerror}).") from None
    if not text:
        raise UsageError(f"{variable}_FILE is not valid: {path} is empty.")
    return text


@cache
def settings() -> Settings:
    environment, given = {name.upper(): text for name, text in os.environ.items() if text}, {}
    for name, read in _READERS.items():
        variable = f"CRAWLYARD_{name.upper()}"
        if text := environment.get(variable) or _from_file(variable, environment):
            try:
                given[name] = read(text)
            except ValueError as error:
                raise UsageError(f"{variable} is not valid: {error}.") from None
    loaded = Settings(**given)
    if loaded.redis_url and not loaded.database_url:
        raise UsageError("CRAWLYARD_REDIS_URL needs CRAWLYARD_DATABASE_URL too: set both, or unset it.")
    return loaded


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
