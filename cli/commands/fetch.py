"""The command that shows what the crawler sees on one page."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from crawlyard.cli import flags
from crawlyard.cli.config_flag import config_flag
from crawlyard.cli.grouped_help import GroupedCommand
from crawlyard.cli.option_flags import given_options, option_flags, take_defaults_from_environment
from crawlyard.cli.output.fetched_page import show_content, show_overview
from crawlyard.cli.output.terminal import say, show_json
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.services.crawl_requests.config import Config
from crawlyard.services.fetch.operation import FETCH_OPTIONS, fetch_page, request_for_page


@click.command(cls=GroupedCommand)
@click.argument("url")
@config_flag("Use the options, hosts and items of this TOML file. Flags override it.")
@flags.json_flag
@click.option(
    "--format",
    "content_format",
    type=click.Choice(["html", "markdown"]),
    help="Print only the page's HTML, or its main content as Markdown.",
)
@option_flags(FETCH_OPTIONS)
def fetch(url: str, as_json: bool, content_format: str | None, config: Config | None, **rest: Any) -> None:
    """The output has the status, redirects, headers, fields, links and items. No database or workers are needed.

    The exit status is 1 if the page is skipped, fails or has no 2xx status. Failed requests are not retried. The
    CRAWLYARD_CRAWL_<FLAG> variables set the defaults of the crawl options, as they do for `crawl`.
    """
    if as_json and content_format:
        raise UsageError("Use either --json or --format, not both.")
    given = given_options(rest) | ({"main_text": True} if content_format == "markdown" else {})
    request = request_for_page(url, given, config, say)
    with redirect_stdout(sys.stderr):  # There is no log file, and log lines must not be mixed with the data.
        page = fetch_page(request, on_note=say)
    if as_json:
        show_json(page.as_record())
    elif content_format:
        show_content(page, content_format)
    else:
        show_overview(page)
    if page.traceback:
        say(page.traceback.rstrip())
    if page.problem:
        raise CrawlyardError(page.problem)


take_defaults_from_environment(fetch)
# CRAWLYARD_CRAWL_JSON is about a crawl's status, and would conflict with --format.
for _flag in fetch.params:
    if _flag.name not in (*FETCH_OPTIONS, "config"):
        _flag.envvar = None
