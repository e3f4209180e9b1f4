"""Starts crawls."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import click

from crawlyard.api.embedded.stack import Stack
from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.option_flags import given_options, option_flags, take_defaults_from_environment
from crawlyard.cli.output.streams import check_stream, make_folder, streaming
from crawlyard.cli.output.terminal import command_line, say, show_json
from crawlyard.cli.output.watch import require_login, suggest_next_steps, summarise, watch_or_pause
from crawlyard.crawling.policy.typed_urls import split_urls
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.export.formats import choose_format, export_to
from crawlyard.reports.status import Status, current_status
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.files import check_not_an_input, has_content
from crawlyard.runtime.settings import settings
from crawlyard.services.crawl_requests.builder import repeat_request, request_from_arguments
from crawlyard.services.crawl_requests.request import CrawlRequest
from crawlyard.services.health import require_not_failed, would_overwrite
from crawlyard.services.lists.options import ListOptions
from crawlyard.services.outbox.runner import finish_outbox
from crawlyard.services.progress import wait
from crawlyard.services.start import require_queues, start_crawl


@dataclass(frozen=True)
class Outputs:
    """What the command does while the crawl runs, and after."""

    detach: bool = False
    as_json: bool = False
    output: str | None = None
    stream: str | None = None
    output_dir: str | None = None

    @classmethod
    def taken_from(cls, given: dict[str, Any], lists: dict[str, str | None]) -> Self:
        """Takes its flags out of the given ones, and checks them. `lists` are the lists of URLs, by their flags."""
        outputs = cls(**{field.name: given.pop(field.name) for field in fields(cls)})
        if outputs.detach and (outputs.output or outputs.stream or outputs.output_dir):
            raise UsageError("With --detach nothing stays to write files: run `crawlyard export` later.")
        if [outputs.output, outputs.stream].count("-") + outputs.as_json > 1:
            raise UsageError("Only one of --json, --output - and --stream - can have standard output: choose one.")
        if outputs.output:
            choose_format(outputs.output)
        if outputs.stream:
            check_stream(outputs.stream)
        inputs = lists | {f"--{name.replace('_', '-')}": given[name] for name in ("rules", "cookie_file", "ca_bundle")}
        for path in (outputs.output, outputs.stream):
            check_not_an_input(path, inputs)
        return outputs


def run_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        flags.workers_flag,
        flags.json_flag,
        flags.detach_flag,
        click.option("--output-dir", metavar="FOLDER", help="Stream a TSV of URL, depth and own-domain share into it."),
        click.option("--stream", metavar="FILE", help="Write pages as they arrive; - is standard output."),
        click.option("--output", metavar="FILE", help="Export at the end, in the format of the file's extension."),
        click.option("--name", metavar="NAME", help="Crawls of one name form a series."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("urls", nargs=-1, metavar="URL...")
@click.option("--url", "more_urls", multiple=True, metavar="URL", help="A seed, as a flag. Repeatable.")
@flags.seeds_flag
@click.option("--list", "list_file", metavar="FILE", help="Check exactly these URLs, and follow only their redirects.")
@flags.url_column_flag
@click.option(
    "--target-column", metavar="NAME|NUMBER", help="The column of a --list that holds the redirect targets, or `none`."
)
@click.option(
    "--base-url", metavar="URL", help="The site that paths in a list belong to, or where a built folder will be served."
)
@run_flags
@option_flags()
def crawl(
    urls: tuple[str, ...],
    more_urls: tuple[str, ...],
    seeds: str | None,
    list_file: str | None,
    url_column: str | None,
    target_column: str | None,
    base_url: str | None,
    name: str | None,
    workers: int | None,
    **rest: Any,
) -> None:
    """Crawl from these URLs, and watch to the end.

    CRAWLYARD_CRAWL_<FLAG> sets a flag's default, such as CRAWLYARD_CRAWL_MAX_PAGES.
    """
    outputs = Outputs.taken_from(rest, {"--seeds": seeds, "--list": list_file})
    texts = [*urls, *(url for text in more_urls for url in split_urls(text))]
    request = request_from_arguments(
        texts,
        given_options(rest),
        name=name,
        seeds=seeds,
        list_file=list_file,
        list_options=ListOptions(url_column, target_column, base_url),
        on_problem=say,
        on_note=say,
    )
    with opened(workers=True, processes=workers, creates_tables=True) as stack:
        run(stack, request, outputs)


take_defaults_from_environment(crawl)


@click.command()
@flags.required_crawl
@run_flags
@option_flags(shows_defaults=False)
def recrawl(crawl: str, name: str | None, workers: int | None, **rest: Any) -> None:
    """Crawl again, reusing the pages that have not changed.

    It has the seeds and the options of CRAWL, but for the flags given. The value `none` lifts a limit.
    """
    outputs = Outputs.taken_from(rest, {})
    with opened(workers=True, processes=workers) as stack:
        previous = current_status(find_crawl(crawl))
        request = repeat_request(previous.id, given_options(rest), name)
        crawl_id = run(stack, request, outputs)
    if not outputs.detach:
        compared = [crawl_id] if previous.health == "failed" else [previous.id, crawl_id]
        say(f"  {command_line('diff', *compared)}")


def run(stack: Stack, request: CrawlRequest, outputs: Outputs) -> int:
    require_queues()
    if outputs.output_dir:
        make_folder(outputs.output_dir)
    crawl_id = start_crawl(request, streams=bool(outputs.stream or outputs.output_dir))
    if (credentials := request.credentials()).exist and not request.options.allow_unsafe:
        cause = "The start URL may be a sign-in link" if credentials.sign_in_links else "This crawl has credentials"
        say(f"{cause}, so URLs that look like actions, such as deleting or logging out, are skipped.")
    watch_or_detach(stack, crawl_id, outputs)
    return crawl_id


def watch_or_detach(stack: Stack, crawl_id: int, outputs: Outputs) -> None:
    """Watches a crawl that this command has set going, or leaves it to run."""
    if outputs.detach:
        _leave_running(stack, crawl_id, outputs.as_json)
        return
    stack.need_workers()
    with streaming(crawl_id, outputs.stream, outputs.output_dir) as write_arrivals:
        watch_or_pause(crawl_id, write_arrivals)
    owed = finish_outbox(crawl_id)
    status = wait(crawl_id)  # again, since it now tells whether the corpus took the crawl
    if outputs.as_json:
        show_json(status)
    require_login(status)  # first, so that half a crawl does not replace the last export
    summarise(status)
    for kind in owed:
        say(
            f"--{kind.replace('_', '-')} has not been delivered yet. It is retried while workers run; the log has the cause."
        )
    if outputs.output:
        _write_output(outputs.output, status)
    require_not_failed(status)
    suggest_next_steps(status)


def _write_output(path: str, status: Status) -> None:
    if would_overwrite(path, status):
        say(f"{path} was not replaced, because the crawl failed.")
        return
    if status.state == "paused" and has_content(path):  # It may still turn out to have failed.
        raise CrawlyardError(
            f"{path} was not replaced, because the crawl is paused. "
            f"When it has ended, run `{command_line('export', status.id, '--output', path)}`."
        )
    if note := export_to(path, status.id):
        say(note)
    if path != "-":
        say(f"Wrote {path}.")


def _leave_running(stack: Stack, crawl_id: int, as_json: bool) -> None:
    stack.need_workers(pin=True)
    status = current_status(crawl_id)
    say(f"Crawl {crawl_id} ({status.name}) is enqueued. To follow it: `{command_line('status', crawl_id, '--wait')}`")
    if settings().embeds_workers:
        say("The stack stays up until `crawlyard down`.")
    elif status.holdups and status.holdups[0].kind == "no_worker":
        say(f"So far {status.holdups[0].message}: start one with `crawlyard worker`.")
    if as_json:
        show_json(status)
