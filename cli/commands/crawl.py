"""Commands that start crawls."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import click

from crawlyard.api.embedded.stack import Stack
from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.config_flag import config_flag
from crawlyard.cli.grouped_help import GroupedCommand
from crawlyard.cli.option_flags import given_options, option_flags, pop_list_options, take_defaults_from_environment
from crawlyard.cli.output.streams import check_stream, make_folder, streaming
from crawlyard.cli.output.terminal import say, show_json
from crawlyard.cli.output.watch import raise_if_paused_itself, summarize, watch
from crawlyard.crawling.policy.typed_urls import split_urls
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.db_errors import LockedError
from crawlyard.reports.export.formats import choose_format, export_to
from crawlyard.reports.status import Status, current_status
from crawlyard.runtime.errors import CrawlyardError, ServerAwayError, UsageError
from crawlyard.runtime.files import check_not_an_input, has_content
from crawlyard.runtime.settings import settings
from crawlyard.services import control
from crawlyard.services.crawl_requests.builder import repeat_request, request_from_arguments
from crawlyard.services.crawl_requests.config import Config
from crawlyard.services.crawl_requests.presets import with_audit_preset
from crawlyard.services.crawl_requests.request import CrawlRequest
from crawlyard.services.health import require_not_failed, would_overwrite
from crawlyard.services.outbox.runner import finish_outbox
from crawlyard.services.progress import wait
from crawlyard.services.readers import list_readers
from crawlyard.services.start import require_queues, start_crawl


@dataclass(frozen=True)
class Outputs:
    """The flags that say what to write while a crawl runs, and when it ends."""

    detach: bool = False
    as_json: bool = False
    output: str | None = None
    stream: str | None = None
    output_dir: str | None = None

    @classmethod
    def pop_from(cls, given: dict[str, Any], lists: dict[str, str | None], config: Config | None) -> Self:
        """Removes the output flags from `given`, and validates them.

        `lists` maps flags to the files of URLs that they name, which no output may overwrite.
        """
        outputs = cls(**{field.name: given.pop(field.name) for field in fields(cls)})
        if outputs.detach and (outputs.output or outputs.stream or outputs.output_dir):
            raise UsageError("--detach exits before any files can be written. Run `crawlyard export` afterwards.")
        if [outputs.output, outputs.stream].count("-") + outputs.as_json > 1:
            raise UsageError("Only one of --json, --output - and --stream - can write to standard output.")
        if outputs.output:
            choose_format(outputs.output)
        if outputs.stream:
            check_stream(outputs.stream)
        inputs = lists | {f"--{name.replace('_', '-')}": given[name] for name in ("rules", "cookie_file", "ca_bundle")}
        inputs |= config.inputs | {"--config": config.file_name} if config else {}
        for path in (outputs.output, outputs.stream):
            check_not_an_input(path, inputs)
        return outputs


run_flags = flags.combined(
    flags.name_flag,
    click.option("--output", metavar="FILE", help="Export the pages at the end. The file extension sets the format."),
    click.option("--stream", metavar="FILE", help="Write pages to this file as they are fetched. Use - for stdout."),
    click.option("--output-dir", metavar="FOLDER", help="Write a TSV here: URL, depth and share of same-domain links."),
    flags.detach_flag,
    flags.json_flag,
    flags.workers_flag,
)
start_url_flags = flags.combined(
    click.option("--url", "more_urls", multiple=True, metavar="URL", help="Same as the URL argument. Repeatable."),
    flags.seed_file_flags,
    click.option(
        "--list", "list_file", metavar="FILE", help="Request only the URLs in this file, and their redirects."
    ),
    click.option(
        "--target-column", metavar="NAME|NUMBER", help="The --list column of expected redirect targets, or `none`."
    ),
)


@click.command(cls=GroupedCommand)
@click.argument("urls", nargs=-1, metavar="URL...")
@config_flag("Read the start URLs and options from this TOML file. Flags override it.", with_outputs=True)
@start_url_flags
@run_flags
@option_flags()
def crawl(urls: tuple[str, ...], workers: int | None, config: Config | None, **rest: Any) -> None:
    """Flags override the --config file, which overrides variables such as CRAWLYARD_CRAWL_MAX_PAGES. To unset an
    option, give it the value `none`, or put `no-` before its name, as in --no-sitemaps.
    """
    outputs = Outputs.pop_from(rest, {"--seeds": rest["seeds"], "--list": rest["list_file"]}, config)
    request = request_from_flags(urls, config, rest)
    with opened(workers=True, processes=workers, creates_tables=True) as stack:
        run(stack, request, outputs)


take_defaults_from_environment(crawl)


def request_from_flags(
    urls: tuple[str, ...], config: Config | None, given: dict[str, Any], *, is_full_audit: bool = False
) -> CrawlRequest:
    """Builds a request from --name, the `start_url_flags` and the options of a crawl."""
    texts = [*urls, *(url for text in given.pop("more_urls") or () for url in split_urls(text))]
    arguments = {name: given.pop(name) for name in ("name", "seeds", "list_file")}
    list_options, options = pop_list_options(given), given_options(given)
    return request_from_arguments(
        texts,
        with_audit_preset(options, config) if is_full_audit else options,
        **arguments,
        list_options=list_options,
        config=config,
        on_problem=say,
        on_note=say,
    )


@click.command(cls=GroupedCommand)
@flags.required_crawl
@config_flag(
    "Use this TOML file instead of the config of CRAWL. If it has no start URLs, those of CRAWL are kept.",
    with_outputs=True,
)
@run_flags
@option_flags(shows_defaults=False)
def recrawl(crawl: str, name: str | None, workers: int | None, config: Config | None, **rest: Any) -> None:
    """The new crawl has the start URLs and options of CRAWL, unless you override them. `none` removes a limit."""
    outputs = Outputs.pop_from(rest, {}, config)
    with opened(workers=True, processes=workers) as stack:
        previous = current_status(find_crawl(crawl))
        request = repeat_request(previous.id, given_options(rest), name, config=config, on_problem=say)
        crawl_id = run(stack, request, outputs)
    if not outputs.detach:
        old = "" if previous.health == "failed" else f"{previous.id} "
        say(f"  crawlyard diff {old}{crawl_id}")


def run(stack: Stack, request: CrawlRequest, outputs: Outputs) -> int:
    watch_or_detach(stack, crawl_id := start_and_warn(request, outputs), outputs)
    return crawl_id


def start_and_warn(request: CrawlRequest, outputs: Outputs) -> int:
    """Starts a crawl, and says what its credentials mean for it."""
    require_queues()
    if outputs.output_dir:
        make_folder(outputs.output_dir)
    crawl_id = start_crawl(request, streams=bool(outputs.stream or outputs.output_dir))
    if (credentials := request.credentials()).exist and not request.options.allow_unsafe:
        cause = "The start URL may be a sign-in link" if credentials.sign_in_links else "This crawl has credentials"
        say(f"{cause}, so URLs that look like actions, such as deleting or logging out, are skipped.")
    if credentials.sign_in_links and (roles := list_readers()):
        say(f"Warning: a start URL may be a sign-in link, and these read-only roles can see it: {', '.join(roles)}.")
    return crawl_id


def watch_or_detach(stack: Stack, crawl_id: int, outputs: Outputs) -> None:
    if outputs.detach:
        _leave_running(stack, crawl_id, outputs.as_json)
        return
    status = watch_to_the_end(stack, crawl_id, outputs)
    if outputs.output:
        _write_output(outputs.output, status)
    require_not_failed(status)
    _suggest_next_steps(status)


def watch_to_the_end(stack: Stack, crawl_id: int, outputs: Outputs) -> Status:
    """Shows a crawl's progress until it stops, and then its summary."""
    stack.need_workers()
    with streaming(crawl_id, outputs.stream, outputs.output_dir) as write_new_pages:
        _watch_or_pause(crawl_id, write_new_pages)
    pending = finish_outbox(crawl_id)
    status = wait(crawl_id)  # Read it again, because it now says whether the crawl was merged into the corpus.
    if outputs.as_json:
        show_json(status)
    raise_if_paused_itself(status)  # This comes first, so that an incomplete crawl does not replace the last export.
    summarize(status)
    for kind in pending:
        say(f"The --{kind.replace('_', '-')} call is pending. Running workers will retry it, and log any error.")
    return status


def _watch_or_pause(crawl_id: int, on_poll: Callable[[], object]) -> None:
    try:
        if current_status(crawl_id).state == "running":
            say(f"Crawl {crawl_id} is running. Press Ctrl-C to pause it.")
        watch(crawl_id, on_poll)
    except (KeyboardInterrupt, BrokenPipeError):
        try:
            control.pause(crawl_id)
        except (LockedError, ServerAwayError) as error:
            raise CrawlyardError(f"Crawl {crawl_id} could not be paused. {error}") from None
        except CrawlyardError:
            pass  # It was cancelled or deleted.
        say(f"The crawl is paused, and no progress was lost. To continue, run `crawlyard resume {crawl_id}`.")
        raise


def _suggest_next_steps(status: Status) -> None:
    say("Next steps:")
    if status.options["rules"] or status.options["parser"]:
        say(f"  crawlyard items {status.id} --output items.csv")
    if status.options["main_text"]:
        say(f"  crawlyard export {shlex.quote(status.name)} --format markdown --output pages/")
    say(f"  crawlyard {'redirects' if status.options['list_mode'] else 'audit'} {status.id}")
    say(f"  crawlyard export {status.id} --output pages.csv")
    say(f'  crawlyard sql "SELECT url, status, title FROM pages WHERE crawl_id = {status.id} LIMIT 10"')
    say("  crawlyard dashboard")


def _write_output(path: str, status: Status) -> None:
    if would_overwrite(path, status):
        say(f"{path} was not replaced, because the crawl failed.")
        return
    if status.state == "paused" and has_content(path):  # It may still turn out to have failed.
        raise CrawlyardError(
            f"{path} was not replaced, because the crawl is paused. "
            f"When it has ended, run `crawlyard export {status.id} --output {shlex.quote(path)}`."
        )
    if note := export_to(path, status.id):
        say(note)
    if path != "-":
        say(f"Wrote {path}.")


def _leave_running(stack: Stack, crawl_id: int, as_json: bool) -> None:
    stack.need_workers(pin=True)
    status = current_status(crawl_id)
    say(f"Crawl {crawl_id} ({status.name}) is queued. To follow it, run `crawlyard status {crawl_id} --wait`.")
    if settings().embeds_workers:
        say("The embedded Postgres, Redis and workers keep running until you run `crawlyard down`.")
    elif status.holdups and status.holdups[0].kind == "no_worker":
        say(f"The crawl is waiting because {status.holdups[0].message}. Start one with `crawlyard worker`.")
    if as_json:
        show_json(status)
