"""Starts crawls."""

import re
from typing import Any

import click

from ..models import control
from ..reports.exports import check_export, export_to
from ..runtime.errors import UsageError
from ..runtime.settings import settings
from ..tasks.monitor import current_status
from ..web.hosts import is_private_host
from ..web.options import CrawlOptions
from ..web.urls import host_of
from . import flags
from .stack import Stack, opened
from .terminal import command_line, say, show_json
from .watch import require_a_fetched_seed, suggest_next_steps, summarise, watch_or_pause

MAX_HOSTS_LOOKED_UP = 1000


@click.command()
@click.argument("urls", nargs=-1, metavar="URL...")
@click.option("--url", "more_urls", multiple=True, metavar="URL", help="A seed, as a flag. Repeatable.")
@flags.seeds_flag
@click.option("--name", metavar="NAME", help="Crawls of one name form a series. [the first seed's host]")
@click.option("--output", metavar="FILE", help="Export to this file at the end, in the format of its extension.")
@flags.detach_flag
@flags.json_flag
@flags.workers_flag
@flags.option_flags()
def crawl(
    urls: tuple[str, ...],
    more_urls: tuple[str, ...],
    seeds: str | None,
    name: str | None,
    output: str | None,
    detach: bool,
    as_json: bool,
    workers: int | None,
    **option_flags: Any,
) -> None:
    """CRAWLYARD_CRAWL_<FLAG> sets a flag's default, such as CRAWLYARD_CRAWL_MAX_PAGES."""
    given = flags.given_options(option_flags)
    texts = [*urls, *(url for text in more_urls for url in split_seeds(text))]
    if password := flags.password_in(texts):
        given.setdefault("auth", password)
    options = CrawlOptions.checked(given)
    name = name if name is None else control.checked_name(name)
    check_output(output, detach=detach, as_json=as_json)
    typed, listed = flags.typed_seeds(texts), flags.listed_seeds(seeds)
    if not typed and not listed:
        raise UsageError(
            f"{seeds} holds no URL: put one on each line." if seeds else "Give a URL to crawl, or --seeds FILE."
        )
    if wishes_for_private_addresses(typed, listed):
        options = options.model_copy(update={"allow_private": True})
    with opened(workers=True, processes=workers, creates_tables=True) as stack:
        require_queues()
        crawl_id = control.start_crawl(options, typed, listed, name)
        see_through(stack, crawl_id, detach=detach, as_json=as_json, output=output)


flags.take_defaults_from_environment(crawl)


def split_seeds(text: str) -> list[str]:
    """`--url` also takes a comma-separated list. A comma within one URL is left alone."""
    return re.split(r",\s+|,(?=https?://)" if "/" in text else r"\s*,\s*", text.strip().strip(","))


def wishes_for_private_addresses(typed: list[str], listed: list[str]) -> bool:
    """One private row in a list of public sites is no such wish: lists come from anywhere."""
    if any(is_private_host(host) for host in {host_of(url) for url in typed}):
        return True
    hosts = {host_of(url) for url in listed}
    return not typed and len(hosts) <= MAX_HOSTS_LOOKED_UP and all(map(is_private_host, hosts))


def check_output(output: str | None, *, detach: bool, as_json: bool) -> None:
    if output and detach:
        raise UsageError("--output needs the crawl's end, so it cannot go with --detach: run `crawlyard export` later.")
    if output == "-" and as_json:
        raise UsageError("--output - and --json would both write to standard output: choose one.")
    if output:
        check_export(output, None)


def require_queues() -> None:
    if not settings().embeds_workers:
        from ..tasks.queues import require_redis

        require_redis()


def see_through(stack: Stack, crawl_id: int, *, detach: bool, as_json: bool, output: str | None = None) -> None:
    """Watches a crawl that this command has set going, or leaves it to run."""
    if detach:
        stack.need_workers(pin=True)
        status = current_status(crawl_id)
        say(
            f"Crawl {crawl_id} ({status.name}) is enqueued. To follow it: `{command_line('status', crawl_id, '--wait')}`"
        )
        if settings().embeds_workers:
            say("The stack stays up until `crawlyard down`.")
        elif status.holdups and status.holdups[0].kind == "no_worker":
            say(f"So far {status.holdups[0].message}: start one with `crawlyard worker`.")
    else:
        stack.need_workers()
        say(f"Crawl {crawl_id} is running. Ctrl-C pauses it.")
        status = watch_or_pause(crawl_id)
    if as_json:
        show_json(status)
    if not detach:
        if output:
            export_to(output, crawl_id)
        require_a_fetched_seed(status)
        summarise(status)
        if output and output != "-":
            say(f"Wrote {output}.")
        suggest_next_steps(status)
