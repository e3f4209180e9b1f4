"""Flags that several commands share. Those of a crawl are made from the fields of its options."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import click

from ..runtime.errors import UsageError
from ..web.options import FLAGS, CrawlOptions
from ..web.seeds import MAX_LIST_BYTES, SeedList, parse_seed, read_seed_list
from .terminal import say

F = TypeVar("F", bound=Callable[..., Any])
MAX_PROBLEMS_SHOWN = 20

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
optional_crawl = click.argument("crawl", required=False)
required_crawl = click.argument("crawl")
detach_flag = click.option("--detach", is_flag=True, help="Return at once, and leave the crawl running.")
workers_flag = click.option(
    "--workers", type=click.IntRange(1, 32), metavar="N", help="Fetch processes in the embedded stack."
)
seeds_flag = click.option("--seeds", metavar="FILE", help="A text or CSV list of URLs; - is standard input.")


def limit_flag(default: int) -> Callable[[F], F]:
    return click.option(
        "--limit", type=click.IntRange(1, 10**9), default=default, metavar="N", help=f"At most N. [{default}]"
    )


def option_flags(names: Iterable[str] = FLAGS, *, shows_defaults: bool = True) -> Callable[[F], F]:
    """A flag that is not given arrives as None or an empty tuple; `given_options` drops those."""

    def decorate(command: F) -> F:
        for name in reversed(list(names)):
            field = CrawlOptions.model_fields[name]
            flag, text = "--" + name.replace("_", "-"), field.description or ""
            if isinstance(field.default, bool):
                option = click.option(flag, name, is_flag=True, default=None, help=text)
            elif field.default == ():
                option = click.option(flag, name, multiple=True, metavar=field.title, help=f"{text} Repeatable.")
            else:
                default = f" [{field.default}]" if shows_defaults and field.default is not None else ""
                option = click.option(flag, name, metavar=field.title, help=text + default)
            command = option(command)
        return command

    return decorate


def given_options(flags: dict[str, Any]) -> dict[str, Any]:
    """`none` lifts a limit or empties a list."""
    given = {name: value for name, value in flags.items() if value is not None and value != ()}
    for name, value in given.items():
        default = CrawlOptions.model_fields[name].default
        if (value == "none" and default is None) or value == ("none",):
            given[name] = default
    return given


def take_defaults_from_environment(command: click.Command) -> None:
    """A repeatable flag takes one value from each line of its variable, since values may hold spaces and commas."""
    for option in command.params:
        if isinstance(option, click.Option):
            name = "CRAWLYARD_CRAWL_" + option.opts[0][2:].replace("-", "_").upper()
            option.envvar = [name, "CRAWLER_OUTPUT_DIRECTORY"] if option.name == "output_dir" else name
            if option.multiple:
                option.type = click.types.StringParamType()
                option.type.envvar_list_splitter = "\n"  # type: ignore[misc]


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
        say(problem)
    if len(problems) > MAX_PROBLEMS_SHOWN:
        say(f"{len(problems) - MAX_PROBLEMS_SHOWN:,} more rows have problems too.")


def seed_list(path: str | None, *, with_columns: bool = False) -> SeedList:
    if path is None:
        return SeedList()
    content, name = read_list(path)
    found = read_seed_list(content, name, with_columns=with_columns)
    report_problems(found.problems)
    if not found.urls:
        raise UsageError(f"{name} holds no URL: put one on each line, or in a column headed url.")
    return found
