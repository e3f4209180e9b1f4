"""The `schedule` commands."""

from typing import Any
from zoneinfo import ZoneInfo

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.config_flag import config_flag
from crawlyard.cli.grouped_help import GroupedCommand
from crawlyard.cli.option_flags import given_options, option_flags, pop_list_options
from crawlyard.cli.output.terminal import say, show_records
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.schedules import Schedule, list_schedules
from crawlyard.runtime.advice import with_advice
from crawlyard.runtime.errors import NotFoundError, UsageError
from crawlyard.runtime.settings import settings
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.builder import repeat_request, request_from_arguments
from crawlyard.services.crawl_requests.config import Config
from crawlyard.services.lists.options import AUTOMATIC

_COLUMNS = ("id", "name", "cron", "timezone", "keep", "next_at", "last_crawl", "last_health")
_KEEP = click.IntRange(1, 10**6)


def _next_run(schedule: Schedule) -> str:
    return f"{schedule.next_at.astimezone(ZoneInfo(schedule.timezone)):%Y-%m-%d %H:%M} {schedule.timezone}"


@click.group()
def schedule() -> None:
    """Scheduled crawls start only while workers are running, either after `crawlyard up` or on your own servers."""


@schedule.command(cls=GroupedCommand)
@click.argument("targets", nargs=-1, metavar="CRAWL | URL...")
@click.option("--cron", required=True, metavar="SCHEDULE", help="When to run: '0 3 * * 1' (Mondays, 03:00), @daily...")
@click.option("--timezone", "--tz", default="UTC", metavar="ZONE", help="A time zone, such as Europe/Berlin. [UTC]")
@click.option(
    "--keep",
    type=_KEEP,
    metavar="N",
    help="Keep the last N runs that did not fail, and delete older runs.",
)
@click.option("--name", metavar="NAME", help="The name of the schedule and of the crawls that it starts.")
@config_flag("Read the start URLs and options from this TOML file, now. Later edits do not change the schedule.")
@flags.seed_file_flags
@option_flags(shows_defaults=False)
def add(
    targets: tuple[str, ...],
    cron: str,
    timezone: str,
    keep: int | None,
    name: str | None,
    config: Config | None,
    **rest: Any,
) -> None:
    """Schedule an earlier crawl, or a crawl of these URLs. Each run reuses the unchanged pages of the previous one."""
    seeds, list_options = rest.pop("seeds"), pop_list_options(rest)
    given = given_options(rest)
    has_list = seeds or list_options != AUTOMATIC
    with opened(creates_tables=True):
        earlier = _earlier_crawl(targets[0]) if len(targets) == 1 and not has_list else None
        if earlier:
            request = repeat_request(earlier, given, name, config=config, on_problem=say)
        else:
            request = request_from_arguments(
                targets,
                given,
                name=name,
                seeds=seeds,
                list_options=list_options,
                config=config,
                on_problem=say,
                on_note=say,
            )
        added = schedules.add_schedule(request, cron, timezone, keep)
    say(f"Scheduled {request.crawl_name}. The first run is at {_next_run(added)}.")
    if caps := schedules.describe_caps(request):
        how = "To remove a limit, use `crawlyard schedule set` with the value none, such as `--max-pages none`."
        say(
            f"{caps} Limits that you did not give here are inherited from crawl {earlier}. {how}"
            if earlier and not config
            else caps
        )
    if config and config.command_flags:
        say(f"A scheduled crawl does not use these keys of {config.file_name}: {', '.join(config.command_flags)}.")
    if settings().embeds_workers:
        say("Scheduled crawls start only while the embedded stack is running. `crawlyard up` keeps it running.")


def _earlier_crawl(target: str) -> int | None:
    try:
        return find_crawl(target)
    except NotFoundError as error:
        if not set(target) & set("./:"):  # It does not look like a URL either.
            raise UsageError(str(error)) from None
        return None


@schedule.command("list")
@flags.json_flag
def list_command(as_json: bool) -> None:
    """List the schedules. Times are in UTC."""
    with opened():
        found = list_schedules()
    if_empty = "There are no schedules yet. See `crawlyard schedule add --help`."
    show_records(found, _COLUMNS, if_empty, as_json)
    _say_if_stalled(*found)


def _say_if_stalled(*found: Schedule) -> None:
    for each in found:
        if each.stalled:
            say(with_advice(f"The schedule {each.name} is stalled. {each.stalled}", each.advice))


@schedule.command("set", cls=GroupedCommand)
@click.argument("name")
@click.option("--cron", metavar="SCHEDULE", help="When to run: '0 3 * * 1' (Mondays, 03:00), @daily...")
@click.option("--timezone", "--tz", metavar="ZONE", help="A time zone, such as Europe/Berlin.")
@click.option("--keep", metavar="N", help="Keep the last N runs that did not fail. The value `none` keeps all runs.")
@config_flag("Replace the options with those in this TOML file, and the start URLs too if it has any.")
@option_flags(shows_defaults=False)
def set_command(
    name: str, cron: str | None, timezone: str | None, keep: str | None, config: Config | None, **rest: Any
) -> None:
    """Change a schedule, by name or id. The changes apply from its next run. The value `none` removes a limit."""
    timing: dict[str, Any] = {
        key: value for key, value in {"cron": cron, "timezone": timezone}.items() if value is not None
    }
    if keep is not None:
        timing["keep"] = None if keep == "none" else _KEEP(keep)
    if not ((changes := given_options(rest)) or timing or config):
        raise UsageError("Give at least one thing to change, such as --cron @daily or --max-pages none.")
    with opened():
        changed = schedules.change_schedule(name, timing, changes, config=config, on_problem=say)
    say(f"Changed the schedule {changed.name}. The next run is at {_next_run(changed)}.")
    _say_if_stalled(changed)


@schedule.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a schedule, by name or id. Its crawls are kept."""
    with opened():
        schedules.remove_schedule(name)
    say(f"Removed the schedule {name}.")
