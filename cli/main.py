"""The entry point. A command's module loads only when the command runs, so that `--help` is instant."""

import difflib
import gc
import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import NoReturn

import click

from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.tuning import collect_rarely
from crawlyard.runtime.version import VERSION

# Section, then each command's module and summary.
SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Crawl": {
        "crawl": ("crawl", "Crawl from these URLs, and watch to the end."),
        "recrawl": ("crawl", "Crawl again, reusing the pages that have not changed."),
        "schedule": ("schedule", "Add, list or remove crawls that repeat."),
        "try-rules": ("corpus", "Fetch one page, and print the items that rules take from it."),
        "demo": ("demo", "Crawl a sample site served on this machine."),
    },
    "Control": {
        "pause": ("control", "Stop sending requests until the crawl is resumed."),
        "resume": ("control", "Go on with a crawl, and watch to the end."),
        "cancel": ("control", "End a crawl for good, and keep what it has."),
        "retry": ("control", "Try a crawl's failed pages again."),
        "accept": ("control", "Accept a failed crawl, because the site really has changed."),
        "add": ("control", "Add URLs to a crawl."),
        "set": ("control", "Change a crawl's pace, limits or filters."),
        "reparse": ("control", "Run new extraction rules on the kept bodies."),
        "delete": ("control", "Delete a crawl and all its pages."),
        "prune": ("control", "Remove what no crawl uses, and old crawls if asked."),
    },
    "Follow": {
        "list": ("progress", "List the crawls, latest first."),
        "status": ("progress", "Show where a crawl stands, and what holds it back."),
        "stats": ("progress", "Show a crawl's numbers over time."),
    },
    "Ask": {
        "audit": ("audit", "Find what is wrong with the site."),
        "duplicates": ("analyse", "Find pages that are the same, or nearly."),
        "redirects": ("analyse", "Show where each URL of a --list ended up."),
        "diff": ("analyse", "Show what changed between two crawls."),
        "pages": ("browse", "List pages, with filters."),
        "search": ("browse", "Search the pages' text."),
        "rank": ("browse", "List the pages with the highest PageRank."),
        "sitemap": ("browse", "Show each page's internal links, external links and assets."),
        "show": ("lookup", "Show all that is stored about a page."),
        "links": ("lookup", "List the links to and from a URL."),
        "why": ("lookup", "Tell why a URL was fetched, failed or skipped."),
        "sql": ("export", "Run a read-only SQL query."),
    },
    "Take away": {
        "export": ("export", "Write a crawl's pages or links to a file."),
        "items": ("corpus", "Write the items that --rules extracted."),
        "updates": ("corpus", "Print what has changed in a series' pages, as JSON Lines."),
    },
    "Run": {
        "up": ("servers", "Keep the embedded stack running in the background."),
        "down": ("servers", "Stop the embedded stack."),
        "worker": ("servers", "Run workers in the foreground."),
        "dashboard": ("web", "Serve the dashboard and the REST API."),
        "sign-in": ("web", "Print the dashboard's password, and a link that signs in."),
        "doctor": ("servers", "Check the servers, tables, workers and queues."),
        "flower": ("web", "Serve Flower, which shows the workers and queues."),
        "migrate": ("servers", "Create or upgrade the database's tables."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
_NEED_WORKERS = ("crawl", "recrawl", "resume", "demo", "try-rules", "up")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            close = ["crawl " + cmd_name] if "." in cmd_name else difflib.get_close_matches(cmd_name, COMMANDS, 1)
            remedy = f"did you mean `crawlyard {close[0]}`?" if close else "`crawlyard --help` lists them."
            ctx.fail(f"There is no command {cmd_name!r}: {remedy}")
        module_name, summary = COMMANDS[cmd_name]
        module = import_module(f"crawlyard.cli.commands.{module_name}")
        command = next(
            item for item in vars(module).values() if isinstance(item, click.Command) and item.name == cmd_name
        )
        if not (command.help or "").startswith(summary):
            command.help = f"{summary}\n\n    {command.help or ''}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, (_, summary) in section.items()])


@click.group(
    "crawlyard", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(VERSION)
def crawlyard() -> None:
    """Crawl sites into Postgres, then ask questions of the result.

    CRAWL is a crawl's id or name. If it is left out, the name of the latest crawl is used. A name means its newest
    crawl, but commands that read results skip a crawl that failed or has not ended.
    """


def _fail(message: str, status: int) -> NoReturn:
    from .output.terminal import say

    say(message)
    sys.exit(status)


def _head_start(arguments: list[str]) -> AbstractContextManager[None]:
    if arguments[:1] and arguments[0] in _NEED_WORKERS and {"-h", "--help"}.isdisjoint(arguments):
        from crawlyard.api.embedded.standby import supervisor_on_standby

        return supervisor_on_standby()
    return nullcontext()


def _run() -> None:
    if sys.platform == "win32":
        _fail("crawlyard does not run on Windows itself: use WSL, or Docker Compose (see the README).", 1)
    for argument in sys.argv[1:]:
        if any("\ud800" <= character <= "\udfff" for character in argument):
            _fail(f"{argument[:100]!a} is not UTF-8 text: retype it, or rename the file.", 2)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    collect_rarely()
    with _head_start(sys.argv[1:]):
        crawlyard.main(prog_name=os.environ.get("CRAWLYARD_PROGRAM", "crawlyard"), standalone_mode=False)
    sys.stdout.flush()
    gc.freeze()  # or Python would search every module for cycles on its way out


def main() -> None:
    try:
        _run()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        where = f" See `{error.ctx.command_path} --help`." if isinstance(error, click.UsageError) and error.ctx else ""
        _fail(error.format_message() + where * ("`crawlyard" not in error.format_message()), error.exit_code)
    except CrawlyardError as error:
        _fail(str(error), error.exit_status)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(
            f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}. Mend that, and try again.", 1
        )
    except Exception as error:
        from crawlyard.api.startup import outage_message

        if not (message := outage_message(error)):
            raise
        _fail(message, 1)
