"""Seeds as the user gives them: typed, or in a file."""

import os
import sys
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from crawlyard.crawling.policy.seeds import MAX_LIST_BYTES, SeedList, parse_seed, read_seed_list
from crawlyard.runtime.errors import UsageError

MAX_PROBLEMS_SHOWN = 20


def typed_seeds(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(parse_seed, texts)))


def password_in(texts: Iterable[str]) -> str | None:
    """`user:password` from the first seed that has one. URLs are stored without it."""
    for text in texts:
        if "://" in text and "@" in (authority := urlsplit(text.strip().replace("[", "").replace("]", "")).netloc):
            user, _, password = authority.rpartition("@")[0].partition(":")
            return f"{unquote(user)}:{unquote(password)}"
    return None


def read_list(path: str) -> tuple[bytes, str]:
    """The content, and the name to call it by."""
    if path == "-":
        return sys.stdin.buffer.read(MAX_LIST_BYTES + 1), "standard input"
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return file.read(MAX_LIST_BYTES + 1), path
    except OSError as error:
        raise UsageError(f"Cannot read {path} ({error.strerror}): give a text or CSV file of URLs.") from None


def report_problems(problems: list[str]) -> None:
    for problem in problems[:MAX_PROBLEMS_SHOWN]:
        print(problem, file=sys.stderr)
    if len(problems) > MAX_PROBLEMS_SHOWN:
        print(f"{len(problems) - MAX_PROBLEMS_SHOWN:,} more rows have problems too.", file=sys.stderr)


def seed_list(path: str | None, *, with_columns: bool = False) -> SeedList:
    if path is None:
        return SeedList()
    content, name = read_list(path)
    found = read_seed_list(content, name, with_columns=with_columns)
    report_problems(found.problems)
    if not found.urls:
        raise UsageError(f"{name} holds no URL: put one on each line, or in a column headed url.")
    return found
