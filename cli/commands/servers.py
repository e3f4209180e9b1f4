"""Commands that run, migrate and check the servers and workers."""

import contextlib
import signal
import sys
import time

import click

from crawlyard.api.embedded.stack import Stack
from crawlyard.api.startup import opened
from crawlyard.cli.flags import json_flag, workers_flag
from crawlyard.cli.output.terminal import say, show, show_json, with_program_name
from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.dashboard.serving import DASHBOARD_PORT, FLOWER_PORT, web_servers
from crawlyard.dashboard.tokens import sign_in_link
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.home import database_url, home, without_password
from crawlyard.runtime.listeners import password_unless
from crawlyard.runtime.logs import configure_logs
from crawlyard.runtime.queue_names import QUEUES
from crawlyard.runtime.settings import settings
from crawlyard.services import migration, secrets
from crawlyard.services.doctor import crashing_workers, examine, examine_secrets, examine_this_host
from crawlyard.services.start import require_queues
from crawlyard.tasks.worker.pool import WorkerPool

from .web import PORT, no_password_flag

_QUEUES = "fetch,parse,store"


@click.command()
@workers_flag
@click.option("--port", type=PORT, default=DASHBOARD_PORT, metavar="N", help=f"The dashboard port. [{DASHBOARD_PORT}]")
@click.option("--flower-port", type=PORT, default=FLOWER_PORT, metavar="N", help=f"The Flower port. [{FLOWER_PORT}]")
@no_password_flag
@click.option("--database-only", is_flag=True, help="Start only Postgres, and print its URL, such as for pg_dump.")
@json_flag
def up(workers: int | None, port: int, flower_port: int, no_password: bool, database_only: bool, as_json: bool) -> None:
    """The stack is Postgres, Redis, workers, the dashboard and Flower. If a port is in use, a free one is chosen."""
    if database_only:
        _start_database_only(as_json)
        return
    if not settings().embeds_workers:
        raise UsageError("There is no embedded stack when CRAWLYARD_REDIS_URL is set. Run `crawlyard worker` instead.")
    password, ports = password_unless(no_password), {"dashboard": port, "flower": flower_port}
    with opened(workers=True, processes=workers, creates_tables=True) as stack:
        addresses = stack.need_workers(workers, pin=True, web_servers=web_servers(**ports), no_password=no_password)
        crashing = crashing_workers()
    links = {name: sign_in_link(addresses[name], password) for name in ports}
    database = {"database": without_password(database_url())}
    if as_json:
        show_json(addresses | database | {"password": password, "sign_in_link": links["dashboard"]})
    else:
        for name, address in (links | database).items():
            show(f"{name.capitalize():<10} {address}")
    say(f"The embedded stack is running. Its logs are in {home().logs}. To stop it, run `crawlyard down`.")
    if crashing:
        raise CrawlyardError(f"Crawls cannot run, because {next(iter(crashing.values()))}")


def _start_database_only(as_json: bool) -> None:
    if not settings().embeds_postgres:
        raise UsageError("There is no embedded Postgres when CRAWLYARD_DATABASE_URL is set. Use that URL instead.")
    with opened() as stack:
        stack.request(pin=True)
    show_json({"database": database_url()}) if as_json else show(database_url())
    say("The embedded Postgres is running. To stop it, run `crawlyard down`.")


@click.command()
def down() -> None:
    """Running crawls lose no progress, and continue when workers start again."""
    stack = Stack()
    was_up = stack.connect()
    stack.leave(down=True)
    say("The embedded stack has stopped." if was_up else "The embedded stack was not running.")


@click.command()
def migrate() -> None:
    """Stop any workers of an older version first. Secrets that were stored in clear text are encrypted."""
    if settings().embeds_postgres:
        with opened():  # The stack migrates as it starts, so it is not known here whether anything was done.
            state = "up to date,"
    else:
        state = "now" if migration.migrate() else "already"
        secrets.encrypt_clear_secrets()
        if not (diagnosis := examine_secrets()).ok:
            say(f"Warning: {with_program_name(diagnosis.message)}")
    say(f"The database is {state} at revision {migration.newest_revision()}.")


@click.command()
@click.option(
    "--queues",
    default=_QUEUES,
    metavar="NAMES",
    help=f"The queues to serve. Add `render` for --render crawls. [{_QUEUES}]",
)
@click.option("--concurrency", type=click.IntRange(1, 4096), default=256, metavar="N", help="Parallel requests. [256]")
def worker(queues: str, concurrency: int) -> None:
    """Each queue gets its own process, which is restarted if it dies. You can run any number of workers."""
    names = [name.strip() for name in queues.split(",")]
    if unknown := [name for name in names if name not in QUEUES]:
        raise UsageError(f"Unknown queue {unknown[0]!r}. Choose from {', '.join(QUEUES)}.")
    if "render" in names:
        require_chromium()
    with opened(workers=True, creates_tables=True):
        require_queues()
        configure_logs(to_stderr=True)
        pool = WorkerPool(names, concurrency)
        try:
            pool.grow(1)
            while True:
                time.sleep(0.5)
                pool.revive()
        except KeyboardInterrupt:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: sys.exit(130))
            pool.stop()


@click.command()
@click.option("--this-host", is_flag=True, help="Check only that a worker on this machine is alive, as a health probe.")
@json_flag
def doctor(this_host: bool, as_json: bool) -> None:
    """Each problem is printed with its fix, and makes the command exit with status 1."""
    with contextlib.ExitStack() as held:
        if settings().embeds_workers and not this_host:
            with contextlib.suppress(CrawlyardError) if settings().database_url else contextlib.nullcontext():
                held.enter_context(opened(workers=True))  # A problem with the user's database is reported below.
        diagnoses = examine_this_host() if this_host else examine()
    if as_json:
        show_json(diagnoses)
    for diagnosis in [] if as_json else diagnoses:
        show(f"{'ok ' if diagnosis.ok else 'FIX'}  {diagnosis.part:<10} {with_program_name(diagnosis.message)}")
    if not all(diagnosis.ok for diagnosis in diagnoses):
        raise CrawlyardError("Some checks failed. See the output above for how to fix them.")
