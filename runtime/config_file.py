"""Loads a config file. Rules files and audit configs are config files with only some of the sections.

Each section is validated by the code that uses it, inside `ConfigFile.at`, so that every error names its place.
"""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from .errors import UsageError

MAX_CHARACTERS = 1024**2
AUDIT_SECTIONS = ("thresholds", "severities", "accept", "segments", "report")
KEYS = ("name", "urls", "crawl", "hosts", "items", *AUDIT_SECTIONS)
_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?")
_WITHOUT_BRACES = re.compile(r"(?:^|[ :=])\$([A-Z][A-Z0-9_]+)(?=$|[:@&/;])")


@dataclass(frozen=True)
class ConfigFile:
    """A parsed config file. One that has no `folder` was given as text, so it may not use this machine's variables."""

    name: str  # what error messages call it
    text: str
    content: dict[str, Any]
    folder: Path | None

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        file = Path(os.path.expanduser(path))
        try:
            with file.open(encoding="utf-8-sig") as opened:
                text = opened.read(MAX_CHARACTERS + 1)
        except OSError as error:
            raise UsageError(f"Cannot read {path} ({error.strerror}). Check the path.") from None
        except UnicodeDecodeError:
            raise UsageError(f"{path} is not UTF-8, which TOML requires. Save the file as UTF-8.") from None
        return cls.parse(text, str(path), file.absolute().parent)

    @classmethod
    def parse(cls, text: str, name: str, folder: Path | None = None) -> Self:
        if len(text) > MAX_CHARACTERS:
            raise UsageError(f"Cannot read {name}, which is larger than 1 MiB. Check that it is the right file.")
        try:
            file = cls(name, text, tomllib.loads(text.removeprefix("\ufeff")), folder)
        except (ValueError, RecursionError) as error:
            hint = " Put regular expressions and Windows paths in 'single quotes'." if "\\" in text else ""
            raise UsageError(f"Cannot parse {name} as TOML ({error}).{hint}") from None
        with file.at(""):
            check_keys(file.content, KEYS, "The options of a crawl belong under [crawl].")
        return file

    def at(self, place: str) -> AbstractContextManager[None]:
        return errors_at(self.name, place)

    def table(self, key: str) -> dict[str, Any]:
        """Returns a section that is a table, or an empty one if the file does not have it."""
        with self.at(key):
            if not isinstance(found := self.content.get(key, {}), dict):
                example = {"hosts": 'hosts."example.com"', "items": "items.product"}.get(key, key)
                raise ValueError(f"it must be a table. Start it with a line such as [{example}], in single brackets")
        return found

    def expanded(self, value: Any) -> Any:
        """Replaces each ${NAME} in a string, or in a list of strings, with that environment variable."""
        if isinstance(value, list):
            return list(map(self.expanded, value))
        if not isinstance(value, str):
            return value
        if self.folder and (found := _WITHOUT_BRACES.search(value)) and found[1] in os.environ:
            raise ValueError(f"${found[1]} would be used as it is. To read the variable, write ${{{found[1]}}}")
        return _VARIABLE.sub(self._variable, value)

    def _variable(self, match: re.Match[str]) -> str:
        if match[0] == "$${":
            return "${"
        if not (name := match[1]):
            raise ValueError("a variable must be written as ${NAME}. For the characters ${ themselves, write $${")
        if self.folder is None:
            raise ValueError(f"an uploaded file cannot read the variable {name}. Write the value in its place")
        # CI systems set a secret that does not exist to the empty string.
        if not (value := os.environ.get(name)):
            raise ValueError(f"the environment variable {name} is not set, or is empty. Set it, and try again")
        return value

    def path(self, given: str) -> str:
        """Resolves a path that the file names. A relative one starts at the file's own folder."""
        if self.folder is None:
            raise ValueError("an uploaded file cannot name a file or folder on the server. Remove it")
        return os.path.join(self.folder, os.path.expanduser(given))


@contextmanager
def errors_at(file_name: str, place: str) -> Iterator[None]:
    """Turns a ValueError or UsageError from the block into a UsageError that names this file and place."""
    try:
        yield
    except (ValueError, UsageError) as error:
        where = f" at {place[:200]}:" if place else ""
        cause, advice = (error.message, error.advice) if isinstance(error, UsageError) else (str(error), None)
        raise UsageError(f"In {file_name},{where} {cause[:1000].removesuffix('.')}.", advice=advice) from None


def texts_in(value: Any, place: str = "") -> Iterator[tuple[str, str]]:
    """Yields the place and the text of each string in a parsed file."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, list):
        for each in value:
            yield from texts_in(each, place)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from texts_in(each, f"{place}.{key}" if place else key)


def has_variable(text: str) -> bool:
    return any(found[1] for found in _VARIABLE.finditer(text))


def check_keys(table: Any, known: Collection[str], hint: str = "") -> None:
    """Raises ValueError unless this is a table that has only known keys. `hint` ends the message."""
    allowed = f"The allowed keys are {', '.join(known)}." if len(known) < 20 else ""
    if not isinstance(table, dict):
        raise ValueError(f"it must be a table. {allowed}".strip())
    for key in table:
        if key not in known:
            raise ValueError(
                " ".join(filter(None, [f"{key[:50]!r} is not a known key.", guess(key, known), allowed, hint]))
            )


def guess(word: str, known: Collection[str]) -> str:
    """Returns a question that suggests the closest known word, or an empty string."""
    return "".join(f"Did you mean {each}?" for each in get_close_matches(word[:50].lower(), known, 1))


def escaped(text: str) -> str:
    """Returns text as a config file must spell it, so that nothing in it is read as a variable."""
    return text.replace("${", "$${")
