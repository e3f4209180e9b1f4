"""Commands that serve the dashboard and Flower, and sign in to them."""

import contextlib
import os
import socket
import sys

import click

from crawlyard.api.embedded.stack import Stack
from crawlyard.api.startup import opened
from crawlyard.cli.flags import json_flag
from crawlyard.cli.output.terminal import say, show, show_json
from crawlyard.crawling.policy.urls import normalise, origin_of
from crawlyard.dashboard.serving import DASHBOARD_PORT, FLOWER_PORT, SERVERS, pages_to_serve
from crawlyard.dashboard.tokens import sign_in_link
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.listeners import address_of, listen, password_unless
from crawlyard.runtime.logs import configure_logs
from crawlyard.runtime.secret_files import web_password
from crawlyard.runtime.settings import settings
from crawlyard.services.start import require_queues

PORT = click.IntRange(0, 65535)
host_flag = click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on. [127.0.0.1]")
no_password_flag = click.option(
    "--no-password", is_flag=True, help="Let every user of this machine in. It works only on a loopback address."
)


def serve_in_foreground(
    name: str, stack: Stack, listener: socket.socket, password: str | None, addresses: dict[str, str]
) -> None:
    """Serves the dashboard or Flower until Ctrl-C, or until the embedded stack stops."""
    title = "Flower" if name == "flower" else "The dashboard"

    def stop() -> None:
        # It must not live to serve the next stack, which may have another password.
        with contextlib.suppress(OSError):
            say(f"{title} has stopped, because the stack is down.")
        os._exit(0)

    stack.when_stopped(stop)
    if password and settings().password and not sys.stderr.isatty():
        # A service's logs reach people who were not given its password.
        say(f"{title} is at {address_of(listener)}")
        say("`crawlyard sign-in` prints a link that signs you in.")
    else:
        say(f"{title} is at {sign_in_link(address_of(listener), password)}")
    say("Ctrl-C stops it.")
    SERVERS[name](listener, password, addresses)


@click.command()
@host_flag
@click.option("--port", type=PORT, default=FLOWER_PORT, metavar="N", help=f"0 picks a free one. [{FLOWER_PORT}]")
@no_password_flag
def flower(host: str, port: int, no_password: bool) -> None:
    """Serve Flower, which shows the workers and queues.

    It prints a link that signs your browser in. Flower has the same password as the dashboard.
    """
    listener, password = listen(host, port, no_password=no_password), password_unless(no_password)
    with opened(workers=True, creates_tables=True) as stack:
        stack.need_workers(pages={}, no_password=no_password)  # refused if the stack has another password
        require_queues()
        configure_logs(to_stderr=True)
        serve_in_foreground("flower", stack, listener, password, {})


@click.command()
@host_flag
@click.option("--port", type=PORT, default=DASHBOARD_PORT, metavar="N", help=f"0 picks a free one. [{DASHBOARD_PORT}]")
@no_password_flag
def dashboard(host: str, port: int, no_password: bool) -> None:
    """Serve the dashboard and the REST API.

    It prints a link that signs your browser in. The password is CRAWLYARD_PASSWORD, or else one that is generated and
    kept in the home.
    """
    listener, password = listen(host, port, no_password=no_password), password_unless(no_password)
    with opened(workers=True, creates_tables=True) as stack:
        addresses = stack.need_workers(pages=pages_to_serve(flower=FLOWER_PORT), no_password=no_password).get(
            "addresses", {}
        )
        configure_logs(to_stderr=True)
        serve_in_foreground("dashboard", stack, listener, password, addresses)


@click.command("sign-in")
@click.argument("address", required=False)
@json_flag
def sign_in(address: str | None, as_json: bool) -> None:
    """Print the dashboard's password, and a link that signs in.

    ADDRESS is where the dashboard or Flower is served. By default it is the dashboard that `up` started, or else
    http://127.0.0.1:8400/. The link works for 24 hours.
    """
    url = normalise(address if "://" in address else f"http://{address}") if address else None
    if address and not url:
        raise UsageError(f"{address[:100]!r} is not an address. Write it like http://127.0.0.1:{DASHBOARD_PORT}/.")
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
            say("That link is for the default address. If your dashboard has another, run `crawlyard sign-in ADDRESS`.")


def _addresses_of_running_stack() -> dict[str, str]:
    """Returns the addresses that the embedded stack serves. Raises an error if it has another CRAWLYARD_PASSWORD."""
    stack = Stack()
    if not (settings().embeds_workers and stack.connect()):
        return {}
    try:
        return dict(stack.ask(settings={"password": settings().password})["addresses"])
    finally:
        stack.leave()
