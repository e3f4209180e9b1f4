"""Commands that serve the dashboard and Flower, and sign in to them."""

import contextlib
import os
import pkgutil
import socket
import sys
from collections.abc import Callable

import click

from crawlyard.api.embedded.stack import Stack
from crawlyard.api.startup import opened
from crawlyard.cli.flags import F, combined, json_flag
from crawlyard.cli.output.terminal import say, show, show_json
from crawlyard.crawling.policy.urls import normalise, origin_of
from crawlyard.dashboard.serving import DASHBOARD_PORT, FLOWER_PORT, SERVERS, web_servers
from crawlyard.dashboard.tokens import sign_in_link
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.listeners import address_of, listen, password_unless
from crawlyard.runtime.logs import configure_logs
from crawlyard.runtime.secret_files import web_password
from crawlyard.runtime.settings import settings
from crawlyard.services.start import require_queues

PORT = click.IntRange(0, 65535)
no_password_flag = click.option(
    "--no-password",
    is_flag=True,
    help="Do not require a password. Works only on a loopback address, such as 127.0.0.1.",
)


def _server_flags(port: int) -> Callable[[F], F]:
    return combined(
        click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on. [127.0.0.1]"),
        click.option("--port", type=PORT, default=port, metavar="N", help=f"The port, or 0 for any free one. [{port}]"),
        no_password_flag,
    )


def serve_in_foreground(
    name: str, stack: Stack, listener: socket.socket, password: str | None, addresses: dict[str, str]
) -> None:
    """Serves the dashboard or Flower until Ctrl-C, or until the embedded stack stops."""
    title = "Flower" if name == "flower" else "The dashboard"

    def stop() -> None:
        # Exit, because the next stack may have a different password.
        with contextlib.suppress(OSError):
            say(f"{title} has stopped, because the embedded Postgres and Redis were stopped. Start it again.")
        os._exit(0)

    stack.when_stopped(stop)
    if password and settings().password and not sys.stderr.isatty():
        # The output is probably a service log, which people without the password can read.
        say(f"{title} is at {address_of(listener)}")
        say("To get a sign-in link, run `crawlyard sign-in`.")
    else:
        say(f"{title} is at {sign_in_link(address_of(listener), password)}")
    say("Press Ctrl-C to stop it.")
    pkgutil.resolve_name(SERVERS[name])(listener, password, addresses)


@click.command()
@_server_flags(FLOWER_PORT)
def flower(host: str, port: int, no_password: bool) -> None:
    """Flower has the same password as the dashboard. A sign-in link is printed."""
    listener, password = listen(host, port, no_password=no_password), password_unless(no_password)
    with opened(workers=True, creates_tables=True) as stack:
        stack.need_workers(web_servers={}, no_password=no_password)  # fails if the stack has another password
        require_queues()
        configure_logs(to_stderr=True)
        serve_in_foreground("flower", stack, listener, password, {})


@click.command()
@_server_flags(DASHBOARD_PORT)
def dashboard(host: str, port: int, no_password: bool) -> None:
    """A sign-in link is printed. Unless CRAWLYARD_PASSWORD is set, a password is generated in CRAWLYARD_HOME."""
    listener, password = listen(host, port, no_password=no_password), password_unless(no_password)
    with opened(workers=True, creates_tables=True) as stack:
        addresses = stack.need_workers(web_servers=web_servers(flower=FLOWER_PORT), no_password=no_password)
        configure_logs(to_stderr=True)
        serve_in_foreground("dashboard", stack, listener, password, addresses)


@click.command("sign-in")
@click.argument("address", required=False)
@json_flag
def sign_in(address: str | None, as_json: bool) -> None:
    """ADDRESS is the URL of the dashboard or Flower. It defaults to the dashboard that `crawlyard up` started, or else
    http://127.0.0.1:8400/. The link is valid for 24 hours.
    """
    url = normalise(address if "://" in address else f"http://{address}") if address else None
    if address and not url:
        raise UsageError(f"{address[:100]!r} is not a valid URL. Use one like http://127.0.0.1:{DASHBOARD_PORT}/.")
    running = _addresses_of_running_stack()
    url = url or running.get("dashboard", f"http://127.0.0.1:{DASHBOARD_PORT}/")
    password = web_password()
    link = sign_in_link(origin_of(url), password)
    if as_json:
        show_json({"link": link, "password": password})
    else:
        show(f"Link       {link}")
        show(f"Password   {password}")
        if not (address or "dashboard" in running):
            say("This link uses the default address. For a different one, run `crawlyard sign-in ADDRESS`.")


def _addresses_of_running_stack() -> dict[str, str]:
    """Returns the URLs of the embedded stack's web servers. Raises an error if its password differs from ours."""
    stack = Stack()
    if not (settings().embeds_workers and stack.connect()):
        return {}
    try:
        return stack.request(settings={"password": settings().password})
    finally:
        stack.leave()
