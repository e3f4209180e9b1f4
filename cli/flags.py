"""Flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
optional_crawl = click.argument("crawl", required=False)
required_crawl = click.argument("crawl")
detach_flag = click.option("--detach", is_flag=True, help="Return at once, and leave the crawl running.")
workers_flag = click.option(
    "--workers", type=click.IntRange(1, 32), metavar="N", help="Fetch processes in the embedded stack."
)
seeds_flag = click.option("--seeds", metavar="FILE", help="A text, CSV or .xlsx list of URLs; - is standard input.")
url_column_flag = click.option(
    "--url-column", metavar="NAME|NUMBER", help="The column of the file that holds the URLs to fetch."
)
base_url_flag = click.option("--base-url", metavar="URL", help="The site that paths in the --seeds file belong to.")


def limit_flag(default: int) -> Callable[[F], F]:
    return click.option(
        "--limit", type=click.IntRange(1, 10**9), default=default, metavar="N", help=f"At most N. [{default}]"
    )
