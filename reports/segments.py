"""Defines segments: named groups of a site's URLs, such as its products. A URL may be in several."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import psycopg

from crawlyard.crawling.policy.patterns import check_regex
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.config_file import ConfigFile, guess
from crawlyard.runtime.errors import UsageError, first_line

from .queries import read_value, read_values

MAX_PATTERNS = 30  # Postgres keeps only 32 compiled patterns, and more would be compiled again for every URL.
OTHER = "other"  # the URLs that are in no segment
_NAME = re.compile(r"\w[\w .&/-]{0,49}")
_ESCAPE_OR_NON_ASCII = re.compile(r"\\.|[^\x00-\x7f]")
_NON_ASCII_IN_A_SET = re.compile(r"(?<!\\)\[[^\]]*[^\x00-\x7f]")
_POSTGRES_ESCAPES = {r"\b": r"\y", r"\B": r"\Y"}

Patterns = Mapping[str, str | list[str]]  # the content of [segments]


def check_section(file: ConfigFile) -> None:
    """Validates the [segments] of a config file."""
    table = file.table("segments")
    with file.at("segments"):
        if sum(len(each) if isinstance(each, list) else 1 for each in table.values()) > MAX_PATTERNS:
            raise ValueError(f"there are more than {MAX_PATTERNS} patterns. Join some of them with |")
    for name, given in table.items():
        with file.at(f"segments.{name}"):
            if name.lower() == OTHER:
                raise ValueError(f"`{OTHER}` already means the URLs that are in no segment. Choose another name")
            if not _NAME.fullmatch(name):
                raise ValueError("a segment's name must be up to 50 letters, digits, spaces and hyphens")
            patterns = given if isinstance(given, list) else [given]
            if not patterns or not all(isinstance(each, str) and each and each.isprintable() for each in patterns):
                raise ValueError("it must be a regular expression in quotes, such as '/products/', or a list of them")
            for pattern in patterns:
                if _NON_ASCII_IN_A_SET.search(check_regex(pattern)):
                    raise ValueError("a set such as [äö] cannot match accented letters in a URL. Write (ä|ö) instead")


def _for_postgres(pattern: str) -> str:
    """Rewrites Python's word boundaries, and percent-encodes letters as they are in stored URLs, in either case."""

    def rewrite(found: re.Match[str]) -> str:
        if found[0].startswith("\\"):
            return _POSTGRES_ESCAPES.get(found[0], found[0])
        return f"(?:{quote(found[0])}|{quote(found[0]).lower()})"

    return _ESCAPE_OR_NON_ASCII.sub(rewrite, pattern)


class Segments:
    """A crawl's segments. Postgres matches their patterns, against both the whole URL and its path."""

    def __init__(self, patterns: Patterns) -> None:
        self.patterns = {
            name: list(map(_for_postgres, given if isinstance(given, list) else [given]))
            for name, given in sorted(patterns.items())
        }
        self.names = [*self.patterns, OTHER] if patterns else []

    @classmethod
    def of_options(cls, options: Mapping[str, Any]) -> "Segments":
        return cls((options.get("audit") or {}).get("segments", {}))

    @classmethod
    def of_crawl(cls, crawl_id: int) -> "Segments":
        return cls.of_options(read_value("SELECT options FROM crawls WHERE id = %s", [crawl_id]) or {})

    def require(self, name: str) -> None:
        """Raises UsageError unless there is a segment with this name."""
        if not self.names:
            raise UsageError("This crawl has no segments.", "segment", advice=Advice("add_segments"))
        if name not in self.names:
            sentences = (
                f"Unknown segment {name[:50]!r}.",
                guess(name, self.names),
                f"Choose from {', '.join(self.names)}.",
            )
            raise UsageError(" ".join(filter(None, sentences)), "segment")

    def check_in_postgres(self) -> None:
        """Raises UsageError if a pattern uses syntax that only Python has."""
        for name, patterns in self.patterns.items():
            try:
                read_values("SELECT '' ~ unnest(%s::text[])", [patterns])
            except psycopg.DataError as error:
                raise UsageError(
                    f"The pattern of the segment {name} is not supported ({first_line(error)}). "
                    "Remove any named groups, and any flags that are not at its start."
                ) from None

    def of_urls(self, urls: list[str]) -> dict[str, list[str]]:
        """Maps each of these URLs to the names of its segments."""
        if not self.names:
            return {url: [] for url in urls}
        found = read_values("SELECT segments_of(url, %s, %s) FROM unnest(%s::text[]) url", [*self.arguments, urls])
        return dict(zip(urls, found, strict=True))

    @property
    def arguments(self) -> tuple[list[str], list[str]]:
        """The names and the patterns, as the SQL function `segments_of` takes them."""
        pairs = [(name, pattern) for name, patterns in self.patterns.items() for pattern in patterns]
        return [name for name, _ in pairs], [pattern for _, pattern in pairs]
