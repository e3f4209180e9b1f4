"""Commands for crawls that repeat."""

from typing import Any
from zoneinfo import ZoneInfo

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.option_flags import given_options, option_flags
from crawlyard.cli.output.terminal import say, show_json, show_records
from crawlyard.reports.crawls import find_crawl
from crawlyard.runtime.errors import NotFoundError, UsageError
from crawlyard.runtime.settings import settings
from crawlyard.services import schedules
from crawlyard.services.crawl_requests.builder import repeat_request, request_from_arguments
from crawlyard.services.lists.options import AUTOMATIC, ListOptions
from crawlyard.services.schedules import Schedule


@click.group()
def schedule() -> None:
    """Add, list or remove crawls that repeat.

    Schedules fire while workers run: after `crawlyard up`, or on your own servers.
    """


@schedule.command()
@click.argument("targets", nargs=-1, metavar="CRAWL | URL...")
@click.option("--cron", required=True, metavar="SCHEDULE", help="Such as '0 3 * * 1' for Mondays at 03:00, or @daily.")
@click.option("--timezone", "--tz", default="UTC", metavar="ZONE", help="Such as Europe/Berlin. [UTC]")
@click.option(
    "--keep", type=click.IntRange(1, 10**6), metavar="N", help="Delete the runs before the last N that did not fail."
)
@click.option("--name", metavar="NAME", help="The name of the schedule and of its runs.")
@flags.seeds_flag
@flags.url_column_flag
@flags.base_url_flag
@option_flags(shows_defaults=False)
def add(
    targets: tuple[str, ...],
    cron: str,
    timezone: str,
    keep: int | None,
    name: str | None,
    seeds: str | None,
    url_column: str | None,
    base_url: str | None,
    **rest: Any,
) -> None:
    """Repeat an earlier crawl, or a crawl of these URLs. Each run is a recrawl of the last."""
    given = given_options(rest)
    list_options = ListOptions(url_column, base_url=base_url)
    has_list = seeds or list_options != AUTOMATIC
    with opened(creates_tables=True):
        earlier = _earlier_crawl(targets[0]) if len(targets) == 1 and not has_list else None
        if earlier:
            request = repeat_request(earlier, given, name)
        else:
            request = request_from_arguments(
                targets, given, name=name, seeds=seeds, list_options=list_options, on_problem=say, on_note=say
            )
        first = schedules.add_schedule(request, cron, timezone, keep).next_at.astimezone(ZoneInfo(timezone))
    say(f"{request.crawl_name} first runs at {first:%Y-%m-%d %H:%M} {timezone}.")
    if caps := schedules.describe_caps(request):
        how = "To lift a limit, add the schedule again with the value none, such as `--max-pages none`."
        say(f"{caps} Limits that you did not give here are inherited from crawl {earlier}. {how}" if earlier else caps)
    if settings().embeds_workers:
        say("Schedules fire only while the stack is up: see `crawlyard up`.")


def _earlier_crawl(target: str) -> int | None:
    try:
        return find_crawl(target)
    except NotFoundError as error:
        if not set(target) & set("./:"):  # too bare to be meant as a URL
            raise UsageError(str(error)) from None
        return None


@schedule.command("list")
@flags.json_flag
def list_command(as_json: bool) -> None:
    """List the schedules. The next run is in UTC."""
    with opened():
        found = schedules.list_schedules()
    if as_json:
        show_json(found)
    else:
        show_records(
            found, Schedule.__struct_fields__, "There is no schedule yet: see `crawlyard schedule add --help`."
        )


@schedule.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a schedule, by name or id. Its runs stay."""
    with opened():
        schedules.remove_schedule(name)
    say(f"Removed the schedule {name}.")
