"""The entry point. A command's module is imported only when the command runs, so that `--help` is fast."""

import difflib
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from inspect import cleandoc
from typing import NoReturn

import click

from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.tuning import collect_rarely
from crawlyard.runtime.version import VERSION

# Each command's module and summary, by section of the help. A command's docstring continues its summary.
SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Start crawls": {
        "crawl": ("crawl", "Start a crawl from these URLs, and show its progress until it ends."),
        "recrawl": ("crawl", "Repeat a crawl, reusing the pages that have not changed."),
        "schedule": ("schedule", "Add, list, change or remove scheduled crawls."),
        "fetch": ("fetch", "Show what the crawler sees on one page, without storing anything."),
        "demo": ("demo", "Crawl a sample site that is served on this machine."),
    },
    "Manage crawls": {
        "pause": ("control", "Stop sending requests until the crawl is resumed."),
        "resume": ("control", "Continue a crawl, and show its progress until it ends."),
        "cancel": ("control", "Stop a crawl permanently, and keep the pages fetched so far."),
        "retry": ("control", "Queue a crawl's failed pages again."),
        "accept": ("control", "Mark a failed crawl as good, because the site really has changed."),
        "add": ("control", "Add start URLs to a crawl."),
        "set": ("control", "Change a crawl's speed, limits, filters or credentials."),
        "reparse": ("control", "Run new extraction rules on a crawl's stored responses."),
        "delete": ("control", "Delete a crawl and all its pages."),
        "prune": ("control", "Delete unused data, and optionally old crawls."),
    },
    "Monitor crawls": {
        "list": ("listing", "List the crawls, newest first."),
        "status": ("progress", "Show a crawl's progress and bottlenecks."),
        "config": ("config", "Print a crawl's config as a TOML file, without its secrets."),
        "stats": ("progress", "Show a crawl's statistics over time."),
    },
    "Analyze results": {
        "audit": ("audit", "Check a site, or an earlier crawl, for broken links, SEO issues and other problems."),
        "attach": ("attach", "Attach traffic or backlink data to the crawls with a name."),
        "robots": ("robots", "Show what robots.txt lets search and AI crawlers fetch."),
        "duplicates": ("analyze", "Find exact and near-duplicate pages."),
        "redirects": ("analyze", "Show where each URL of a `crawl --list` redirects to."),
        "diff": ("analyze", "Show what changed between two crawls."),
        "pages": ("browse", "List and filter a crawl's pages."),
        "search": ("browse", "Search the text of the crawled pages."),
        "rank": ("browse", "List the pages with the highest PageRank."),
        "sitemap": ("browse", "Show each page's internal links, external links and assets."),
        "show": ("lookup", "Show everything that is stored about a page."),
        "links": ("lookup", "List the links to and from a URL."),
        "why": ("lookup", "Explain why a URL was fetched, failed or was skipped."),
        "sql": ("export", "Run a read-only SQL query."),
    },
    "Export data": {
        "export": ("export", "Export a crawl's pages or links."),
        "items": ("corpus", "Export the items that --rules or --parser extracted."),
        "updates": ("corpus", "Print page changes across crawls with the same name, as JSON Lines."),
    },
    "Run servers": {
        "up": ("servers", "Start the embedded stack (Postgres, Redis, workers) in the background."),
        "down": ("servers", "Stop the embedded stack (Postgres, Redis, workers)."),
        "worker": ("servers", "Run workers in the foreground."),
        "dashboard": ("web", "Serve the dashboard and the REST API."),
        "sign-in": ("web", "Print the dashboard's password and a sign-in link."),
        "doctor": ("servers", "Check the servers, tables, workers and queues."),
        "flower": ("web", "Serve Flower, the monitor for Celery workers and queues."),
        "migrate": ("servers", "Create or upgrade the database tables."),
    },
    "Share the database": {
        "grant-read": ("sharing", "Give a Postgres role read-only access to the crawls."),
        "revoke-read": ("sharing", "Remove the access that grant-read gave."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
_NEED_WORKERS = ("crawl", "recrawl", "resume", "demo", "up")
_REPLACED = {"try-rules": "fetch URL --rules FILE"}


class LazyGroup(click.Group):
    def main(self, args: Sequence[str], prog_name: str) -> None:  # type: ignore[override]
        """Runs a command, and turns each expected error into a message and an exit status."""
        try:
            with _prestart_supervisor(args):
                super().main(args, prog_name, standalone_mode=False)
            sys.stdout.flush()
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
        except click.ClickException as error:
            where = (
                f" See `{error.ctx.command_path} --help`." if isinstance(error, click.UsageError) and error.ctx else ""
            )
            _fail(error.format_message() + where * ("`crawlyard" not in error.format_message()), error.exit_code)
        except CrawlyardError as error:
            _fail(str(error), error.exit_status)
        except (click.Abort, KeyboardInterrupt):
            sys.exit(130)
        except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            path = f": {error.filename}" if error.filename else ""
            _fail(f"{error.strerror or error}{path}. Fix this, and try again.", 1)
        except Exception as error:
            from crawlyard.api.startup import database_error_message

            if not (message := database_error_message(error)):
                raise
            _fail(message, 1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _REPLACED:
            ctx.fail(f"The command {cmd_name} has been removed. Use `crawlyard {_REPLACED[cmd_name]}` instead.")
        if cmd_name not in COMMANDS:
            close = ["crawl " + cmd_name] if "." in cmd_name else difflib.get_close_matches(cmd_name, COMMANDS, 1)
            remedy = f"Did you mean `crawlyard {close[0]}`?" if close else "Run `crawlyard --help` to list them."
            ctx.fail(f"There is no command {cmd_name!r}. {remedy}")
        module_name, summary = COMMANDS[cmd_name]
        module = import_module(f"crawlyard.cli.commands.{module_name}")
        command = next(
            item for item in vars(module).values() if isinstance(item, click.Command) and item.name == cmd_name
        )
        if not (command.help or "").startswith(summary):
            command.help = f"{summary}\n\n{cleandoc(command.help or '')}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), summary) for name, (_, summary) in section.items()])


@click.group(
    "crawlyard", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(VERSION)
def crawlyard() -> None:
    """Crawl websites into Postgres, then audit, query and export the results.

    CRAWL is a crawl's id or name, and defaults to the name of the latest crawl. A name refers to the newest crawl
    with that name. Commands that read results skip crawls that failed or have not ended.
    """


def _fail(message: str, status: int) -> NoReturn:
    from .output.terminal import say

    say(message)
    sys.exit(status)


def _prestart_supervisor(arguments: Sequence[str]) -> AbstractContextManager[None]:
    if arguments[:1] and arguments[0] in _NEED_WORKERS and {"-h", "--help", "--serve"}.isdisjoint(arguments):
        from crawlyard.api.embedded.standby import supervisor_on_standby

        return supervisor_on_standby()
    return nullcontext()


def main() -> None:
    if sys.platform == "win32":
        _fail("crawlyard does not run natively on Windows. Use WSL or Docker Compose (see the README).", 1)
    for argument in sys.argv[1:]:
        if any("\ud800" <= character <= "\udfff" for character in argument):
            _fail(f"The argument {argument[:100]!a} is not valid UTF-8. Retype it, or rename the file.", 2)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    collect_rarely()
    crawlyard.main(sys.argv[1:], os.environ.get("CRAWLYARD_PROGRAM", "crawlyard"))
    gc.freeze()  # Otherwise Python searches every module for reference cycles at exit, which is slow.
