"""Settings, read from CRAWLYARD_* environment variables."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import UsageError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CRAWLYARD_", env_ignore_empty=True, allow_inf_nan=False)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("crawlyard", appauthor=False))
    database_url: str | None = None
    redis_url: str | None = None
    lease_seconds: float = Field(default=60, ge=5)
    parse_seconds: float = Field(default=10, gt=0)
    min_free_mb: int = Field(default=200, ge=0)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    password: str | None = None
    allow_private: bool = False
    flower_url: str | None = None
    binaries: Literal["auto", "download"] = "auto"

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _any_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("database_url")
    @classmethod
    def _postgres_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if not (scheme := re.match(r"postgres(ql)?(\+\w+)?://", url)):
            raise ValueError("it must look like postgresql://user:password@host/database")
        return "postgresql://" + url[scheme.end() :]

    @field_validator("redis_url")
    @classmethod
    def _redis_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"rediss?://[^/]+(/\d*)?(\?.*)?|redis\+socket:///.+", url):
            raise ValueError("it must look like redis://host:6379/0")
        return url

    @property
    def embeds_postgres(self) -> bool:
        return self.database_url is None

    @property
    def embeds_workers(self) -> bool:
        """Whether Redis and the workers are ours to run."""
        return self.redis_url is None

    def for_child_process(self) -> dict[str, str]:
        """The environment, with the home made absolute."""
        return {**os.environ, "CRAWLYARD_HOME": str(self.home)}

    @property
    def heartbeat_seconds(self) -> float:
        return min(self.lease_seconds / 5, 2)


@cache
def settings() -> Settings:
    try:
        loaded = Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"CRAWLYARD_{str(problem['loc'][0]).upper()} is not valid: {cause}.") from None
    if loaded.redis_url and not loaded.database_url:
        raise UsageError("CRAWLYARD_REDIS_URL needs CRAWLYARD_DATABASE_URL too: set both, or unset it.")
    return loaded


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
