"""The `demo` command: a first crawl that needs no network and no website."""

import os
import sys
import threading

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.output.terminal import say
from crawlyard.cli.sample_site import PORT as SAMPLE_PORT
from crawlyard.cli.sample_site import VARIANTS, serving
from crawlyard.crawling.http.proxies import proxies_in_environment
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import host_of
from crawlyard.dashboard.serving import DASHBOARD_PORT
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.listeners import listen, password_unless
from crawlyard.services.crawl_requests.request import CrawlRequest

from .crawl import Outputs, run
from .web import PORT, no_password_flag, serve_in_foreground


@click.command()
@click.option("--serve", is_flag=True, help="Do not crawl the site. Serve it until you press Ctrl-C.")
@click.option(
    "--port", type=PORT, metavar="N", help=f"The sample site's port. [{SAMPLE_PORT} with --serve, else any free one]"
)
@click.option(
    "--variant",
    type=click.Choice(VARIANTS),
    default="original",
    help="Serve the original site, a later version with a few changes, or a maintenance page. [original]",
)
@click.option(
    "--dashboard/--no-dashboard", default=None, help="Serve the dashboard afterwards. [prompt if interactive]"
)
@no_password_flag
@flags.json_flag
def demo(serve: bool, port: int | None, variant: str, dashboard: bool | None, no_password: bool, as_json: bool) -> None:
    """The crawl runs like any other, and is stored under the name "demo". With --serve, the site keeps running so that
    you can crawl it yourself, as the tutorial and the guides do.
    """
    if not serve:
        _crawl_sample_site(port or 0, variant, dashboard, no_password, as_json)
    elif dashboard or no_password or as_json:
        raise UsageError("--serve starts no crawl, so it cannot be used with --dashboard, --no-password or --json.")
    else:
        with serving(SAMPLE_PORT if port is None else port, variant) as address:
            say(f"Serving a sample site at {address}")
            say("Press Ctrl-C to stop it.")
            threading.Event().wait()


def _crawl_sample_site(port: int, variant: str, dashboard: bool | None, no_password: bool, as_json: bool) -> None:
    with serving(port, variant, fails_once=True) as address, opened(workers=True, creates_tables=True) as stack:
        say(f"Serving a sample site at {address}")
        # A proxy cannot reach the sample site.
        os.environ["no_proxy"] = f"{proxies_in_environment().get('no', '')},{host_of(address)}"
        options = CrawlOptions(delay=0.1, backoff=1, allow_private=True, check_assets=True)
        run(stack, CrawlRequest(options, [address], name="demo"), Outputs(as_json=as_json))
        if dashboard is None and sys.stdin.isatty() and sys.stderr.isatty():
            dashboard = click.confirm("\nStart the dashboard to see the results?", default=True, err=True)
        if dashboard:
            password = password_unless(no_password)
            stack.need_workers(web_servers={}, no_password=no_password)  # fails if the stack has another password
            listener = listen("127.0.0.1", DASHBOARD_PORT, or_any=True)
            serve_in_foreground("dashboard", stack, listener, password, {"demo": address})
