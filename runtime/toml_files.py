"""Reads the TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from .errors import UsageError

MAX_CHARACTERS = 1024**2


def read_text(path: str) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): check its name.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8, as TOML must be: save it as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{path} is larger than 1 MiB: shorten it, with patterns in place of lists.")
    return text


def parse(text: str, name: str) -> dict[str, Any]:
    """Parse TOML. An error names the file as `name`, and the line."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f"{name} cannot be read as TOML ({error}): correct it. Put a pattern in 'single quotes'."
        ) from None
