"""Reads the settings from CRAWLYARD_* environment variables."""

import os
import re
import sys
from dataclasses import Field, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import msgspec
import platformdirs
from msgspec import Meta

from .errors import UsageError

_BOOLEAN_WORDS = dict.fromkeys(("t", "y", "yes", "on"), "1") | dict.fromkeys(("f", "n", "no", "off"), "0")


def _setting(default: Any, must_be: str) -> Any:
    return field(default=default, metadata={"must_be": must_be})


@dataclass(frozen=True)
class Settings:
    home: Path = field(default_factory=lambda: platformdirs.user_data_path("crawlyard", appauthor=False).resolve())
    database_url: Annotated[str, Meta(pattern=r"^postgres(ql)?(\+\w+)?://")] | None = _setting(
        None, "a URL such as postgresql://user:password@host/database"
    )
    # `parse_redis_address` checks the rest of the URL. It imports redis-py, which crawling/ must not depend on.
    redis_url: Annotated[str, Meta(pattern=r"(?i)^(rediss?|unix|(redis\+)?socket)://")] | None = _setting(
        None, "a URL such as redis://host:6379/0, rediss://host:6379/0 or unix:///path/redis.sock?db=0"
    )
    lease_seconds: Annotated[float, Meta(ge=5, le=sys.float_info.max)] = _setting(60, "a number, 5 or more")
    parse_seconds: Annotated[float, Meta(gt=0, le=sys.float_info.max)] = _setting(10, "a number above 0")
    min_free_mb: Annotated[int, Meta(ge=0)] = _setting(200, "a whole number, 0 or more")
    log_format: Literal["text", "json"] = _setting("text", "text or json")
    log_level: Literal["debug", "info", "warning", "error"] = _setting("info", "debug, info, warning or error")
    password: str | None = None
    secret_key: str | None = None
    allow_private: bool = _setting(False, "1 or 0")
    flower_url: str | None = None
    binaries: Literal["auto", "download"] = _setting("auto", "auto or download")

    @property
    def embeds_postgres(self) -> bool:
        return self.database_url is None

    @property
    def embeds_workers(self) -> bool:
        """Whether the embedded stack runs Redis and the workers."""
        return self.redis_url is None

    def for_child_process(self) -> dict[str, str]:
        """Returns the environment for a child process, with its paths made absolute."""
        files = [name for name in os.environ if re.fullmatch(r"CRAWLYARD_\w+_FILE", name) and os.environ[name]]
        paths = {name: os.path.abspath(os.environ[name]) for name in files}
        return {**os.environ, **paths, "CRAWLYARD_HOME": str(self.home)}

    def of_the_stack(self, *, serves_pages: bool) -> dict[str, Any]:
        """Returns the settings on which a running embedded stack must agree with this process.

        If the stack is to serve the dashboard or Flower, all must agree. Otherwise, only those that are not defaults
        must.
        """
        names = [each.name for each in fields(self) if each.name not in ("home", "database_url", "redis_url")]
        if not serves_pages:
            names = [name for name in names if getattr(self, name) != getattr(Settings, name)]
        return {name: getattr(self, name) for name in names}

    @property
    def heartbeat_seconds(self) -> float:
        return min(self.lease_seconds / 5, 2)


def _convert(text: str, setting: Field[Any]) -> Any:
    kind: Any = setting.type
    if type(setting.default) is int:  # float() also accepts 1_000 and .5, which msgspec would reject
        return msgspec.convert(float(text), kind, strict=False)
    if kind is Path:
        return Path(os.path.expanduser(text)).resolve()
    if kind is bool or get_origin(kind) is Literal:
        text = _BOOLEAN_WORDS.get(text.lower(), text.lower())
    return text if kind == str | None else msgspec.convert(text, kind, strict=False)


def _from_file(variable: str, environment: dict[str, str]) -> str | None:
    """Reads a setting from the file that VARIABLE_FILE names, which is how containers are given their secrets."""
    if not (path := environment.get(f"{variable}_FILE")):
        return None
    try:
        text = Path(path).read_text(errors="surrogateescape").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}). Check the path in {variable}_FILE.") from None
    if not text:
        raise UsageError(f"{variable}_FILE is not valid: {path} is empty. Put the value in that file.")
    return text


@cache
def settings() -> Settings:
    environment, given = {name.upper(): text for name, text in os.environ.items() if text}, {}
    for setting in fields(Settings):
        variable = f"CRAWLYARD_{setting.name.upper()}"
        if text := environment.get(variable) or _from_file(variable, environment):
            try:
                given[setting.name] = _convert(text, setting)
            except ValueError:
                must_be = setting.metadata["must_be"]
                raise UsageError(f"{variable} is not valid: it must be {must_be}. Correct it, or unset it.") from None
    if "database_url" in given:
        given["database_url"] = "postgresql://" + given["database_url"].partition("://")[2]
    elif "redis_url" in given:
        raise UsageError("CRAWLYARD_REDIS_URL also needs CRAWLYARD_DATABASE_URL. Either set both, or set neither.")
    return Settings(**given)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
