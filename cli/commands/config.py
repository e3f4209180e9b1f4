"""The `config` command."""

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.reports.crawls import find_crawl
from crawlyard.runtime.files import write_pieces
from crawlyard.services.crawl_requests.printed_config import printed_config


@click.command()
@flags.optional_crawl
def config(crawl: str | None) -> None:
    """Each secret is replaced by an environment variable. Pass the file to `crawl --config` or `recrawl --config`."""
    with opened():
        write_pieces(None, [printed_config(find_crawl(crawl)).encode()])
