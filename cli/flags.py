"""Flags that several commands share."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def combined(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    """Returns one decorator that adds all these flags, in this order."""
    return lambda command: reduce(lambda inner, flag: flag(inner), reversed(flags), command)


def limit_flag(default: int) -> Callable[[F], F]:
    text = f"Show at most N results. [{default}]"
    return click.option("--limit", type=click.IntRange(1, 10**9), default=default, metavar="N", help=text)


def format_flag(formats: Iterable[str], default: str) -> Callable[[F], F]:
    return click.option("--format", "file_format", type=click.Choice(formats), help=f"The output format. [{default}]")


json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
optional_crawl = click.argument("crawl", required=False)
required_crawl = click.argument("crawl")
detach_flag = click.option("--detach", is_flag=True, help="Exit immediately, and leave the crawl running.")
ok_flag = click.option("--ok", is_flag=True, help="Include only pages that returned a 2xx status.")
workers_flag = click.option(
    "--workers", type=click.IntRange(1, 32), metavar="N", help="How many local processes fetch pages."
)
seed_file_flags = combined(
    click.option("--seeds", metavar="FILE", help="Read start URLs from a text, CSV or .xlsx file, or - for stdin."),
    click.option("--url-column", metavar="NAME|NUMBER", help="The column of the file that contains the URLs."),
    click.option("--base-url", metavar="URL", help="The site URL for paths in the file, or for a static site folder."),
)
name_flag = click.option(
    "--name", metavar="NAME", help="Name the crawl. Crawls with the same name can be compared over time."
)
segment_flag = click.option(
    "--segment", metavar="NAME", help="Include only this segment of the config file's [segments]."
)
field_filter_flags = combined(
    click.option("--has", metavar="FIELD", help="Include only pages that have this --extract or --contains field."),
    click.option("--lacks", metavar="FIELD", help="Include only HTML pages on which this field is empty or false."),
)
chunk_size_flag = click.option(
    "--chunk-size", type=int, metavar="N", help="The most characters that a chunk may have. [4000]"
)
