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
        raise UsageError(f"Cannot read {path} ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8, which TOML requires. Save the file as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{path} is larger than 1 MiB. Shorten it, or check that it is the right file.")
    return text


def parse(text: str, name: str) -> dict[str, Any]:
    """Parses TOML. `name` is what an error message calls the file."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(
            f"Cannot parse {name} as TOML ({error}). Put regular expressions in 'single quotes'."
        ) from None
