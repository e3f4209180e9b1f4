"""Commands that change a crawl."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.config_flag import config_flag
from crawlyard.cli.option_flags import given_options, option_flags, pop_list_options
from crawlyard.cli.output.terminal import say, show_json
from crawlyard.cli.output.watch import health_lines, item_lines
from crawlyard.crawling.options.fields import SETTABLE
from crawlyard.reports.crawls import find_crawl, list_crawls
from crawlyard.reports.items import item_summaries
from crawlyard.reports.paging import Paging
from crawlyard.reports.schedules import list_schedules
from crawlyard.reports.selector_misses import describe_selector_misses
from crawlyard.reports.status import current_status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural, size
from crawlyard.services import control
from crawlyard.services import reparse as reparsing
from crawlyard.services.corpus.sync import corpora_deleted_with
from crawlyard.services.crawl_requests.config import Config
from crawlyard.services.lists.files import read_list_file
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.pruning import prune as disk
from crawlyard.services.pruning.crawls import delete_by_request
from crawlyard.services.start import require_queues

from .crawl import Outputs, watch_or_detach


@contextmanager
def _changing(crawl: str, as_json: bool, detach: bool = True) -> Iterator[int]:
    """Yields the id of a crawl to change, and then reports its status, or its progress if the change restarted it."""
    with opened() as stack:
        crawl_id = find_crawl(crawl)
        had_ended = current_status(crawl_id).state == "finished"
        yield crawl_id
        status = current_status(crawl_id)
        if had_ended and status.state == "running":
            watch_or_detach(stack, crawl_id, Outputs(detach, as_json))
            return
        if status.state == "paused" or (status.holdups and status.holdups[0].kind == "no_worker"):
            say(f"To continue, run `crawlyard resume {crawl_id}`.")
        if as_json:
            show_json(status)


@click.command()
@flags.required_crawl
@flags.json_flag
def pause(crawl: str, as_json: bool) -> None:
    with _changing(crawl, as_json) as crawl_id:
        say(f"Crawl {crawl_id} {'is paused' if control.pause(crawl_id) else 'was not running'}.")


@click.command()
@flags.required_crawl
@flags.json_flag
def cancel(crawl: str, as_json: bool) -> None:
    with _changing(crawl, as_json) as crawl_id:
        say(f"Crawl {crawl_id} {'is cancelled' if control.cancel(crawl_id) else 'had already ended'}.")


@click.command()
@flags.required_crawl
@flags.detach_flag
@flags.json_flag
@flags.workers_flag
def resume(crawl: str, detach: bool, as_json: bool, workers: int | None) -> None:
    """`resume` also continues a crawl that was interrupted by a killed command or a reboot."""
    with opened(workers=True, processes=workers) as stack:
        crawl_id = find_crawl(crawl)
        require_queues()
        if current_status(crawl_id).state == "finished":
            say(f"Crawl {crawl_id} has already finished, so there is nothing to resume.")
        else:
            control.resume(crawl_id)
        watch_or_detach(stack, crawl_id, Outputs(detach, as_json))


@click.command()
@flags.required_crawl
@flags.detach_flag
@flags.json_flag
def retry(crawl: str, detach: bool, as_json: bool) -> None:
    """Pages that were skipped because their site was down are also retried. Fetched pages are not."""
    with _changing(crawl, as_json, detach) as crawl_id:
        say(f"Queued {plural(control.retry(crawl_id), 'URL')} again.")
        if errors := current_status(crawl_id).parser_errors:
            pages = plural(errors, "page")
            say(f"To run the parser again on the {pages} where it failed, run `crawlyard recrawl {crawl_id}`.")


@click.command()
@flags.required_crawl
@flags.json_flag
def accept(crawl: str, as_json: bool) -> None:
    """Accept a crawl if the site has permanently lost most of its pages, or always refuses most requests. Exports by name
    then use this crawl, its pages join the corpus (the latest copy of each page), and later crawls are compared with it.
    """
    with _changing(crawl, as_json) as crawl_id:
        control.accept(crawl_id)
        status = current_status(crawl_id)
        say(f"Accepted crawl {crawl_id}. Its health is now {status.health}. {status.corpus_note or ''}".strip())


@click.command()
@flags.required_crawl
@click.argument("urls", nargs=-1, metavar="URL...")
@flags.seed_file_flags
@flags.detach_flag
@flags.json_flag
def add(crawl: str, urls: tuple[str, ...], seeds: str | None, detach: bool, as_json: bool, **rest: Any) -> None:
    """The URLs have depth 0, and widen the crawl's scope. The crawl's credentials are not sent to a new origin, but a
    URL may contain its own USER:PASSWORD@.
    """
    typed, listed = typed_seeds(urls), read_list_file(seeds, pop_list_options(rest), say, say)
    with _changing(crawl, as_json, detach) as crawl_id:
        queued = control.add_urls(crawl_id, Seeds(typed, listed))
        hint = " Run `crawlyard why URL` to see why the others were not queued."
        say(f"Queued {plural(queued, 'URL')}.{hint if queued < len({*typed.urls, *listed.urls}) else ''}")


@click.command("set")
@flags.required_crawl
@config_flag("Apply what has changed in this TOML file, including [hosts] and the audit settings.")
@option_flags(SETTABLE, shows_defaults=False)
@flags.detach_flag
@flags.json_flag
def set_options(crawl: str, config: Config | None, detach: bool, as_json: bool, **given: Any) -> None:
    """The value `none` removes a limit. --include and --exclude replace the previous patterns. A finished crawl
    continues if the change allows more URLs.
    """
    if not (changes := given_options(given)) and not config:
        raise UsageError("Give at least one option to change, such as --delay 1 or --max-pages none.")
    with _changing(crawl, as_json, detach) as crawl_id:
        notes = control.apply_config(crawl_id, config, changes) if config else control.change_options(crawl_id, changes)
        for note in notes:
            say(str(note))
        say(f"Changed crawl {crawl_id}.")


@click.command()
@flags.required_crawl
@click.option("--force", is_flag=True, help="Delete the crawl even if it is running.")
def delete(crawl: str, force: bool) -> None:
    with opened():
        status = current_status(find_crawl(crawl))
        deletes_corpus = corpora_deleted_with([status.id])
        delete_by_request(status.id, force=force)
        is_scheduled = bool(list_schedules(status.name))
    say(f"Deleted crawl {status.id} ({status.name}).")
    if is_scheduled:
        say(
            f"The schedule {status.name} is kept, and will start new crawls. To stop that, use `crawlyard schedule remove`."
        )
    if deletes_corpus:
        say(f"Also deleted the corpus of {status.name}, because none of the crawls that can update it is left.")
        if list_crawls(Paging(1), status.name).items:
            say("From now on, the corpus is built from the remaining crawls of that name.")


@click.command()
@click.option("--older-than", metavar="AGE", help="Delete crawls that ended at least this long ago: 12h, 30d, 8w.")
@click.option(
    "--keep", type=int, metavar="N", help="For each crawl name, delete crawls older than its last N good ones."
)
@click.option(
    "--delete-last-good", is_flag=True, help="Allow deleting the last good crawl with a name, and its corpus."
)
@click.option("--compact", is_flag=True, help="Return free space to the file system. This locks each table in turn.")
@click.option("--dry-run", is_flag=True, help="Show what would be deleted, without changing anything.")
@flags.json_flag
def prune(as_json: bool, **options: Any) -> None:
    """Crawls are deleted only with --older-than or --keep. If you give both, a crawl must match both. A crawl that is
    running or paused, or has a pending webhook or --on-pages call, is always kept. The last good (not failed) crawl of
    each name is kept unless you give --delete-last-good. --keep also counts scheduled runs. If crawls of one name start
    in different folders of a site, it keeps N for each folder.
    """
    with opened():
        pruned = disk.prune(**options, on_step=say)
    if as_json:
        show_json(pruned)
        return
    if not pruned.crawls and (options["older_than"] or options["keep"]):
        say("There are no crawls to delete.")
    if pruned.rows:
        counts = ", ".join(f"{count:,} from {table}" for table, count in pruned.rows.items())
        say(f"{'Would remove' if pruned.dry_run else 'Removed'} rows that no crawl uses: {counts}.")
    elif not pruned.domains_left:
        say(f"There are no {'other ' if pruned.crawls else ''}unused rows to remove.")
    if pruned.domains_left:
        say(f"Skipped {plural(pruned.domains_left, 'unused domain')} because the table was busy. Prune again later.")
    if pruned.compacted:
        say(f"The tables used {size(pruned.bytes_before)}, and now use {size(pruned.bytes_after)}.")
    elif not options["compact"]:
        say(f"The tables use {size(pruned.bytes_after)}. To reclaim free space, run `crawlyard prune --compact`.")


@click.command()
@flags.required_crawl
@option_flags(reparsing.REPARSE_OPTIONS)
@click.option(
    "--force", is_flag=True, help="Use the parser even if it fails on most pages, or loses most items or a field."
)
def reparse(crawl: str, force: bool, **given: Any) -> None:
    """The crawl must have used --keep-bodies. No requests are sent. --extract replaces the field of the same name,
    and --rules and --parser each replace the items that they extracted before. URLs that the parser yields are not
    followed. If the parser fails on a page, the command exits with status 1.
    """
    with opened():
        pages = reparsing.reparse(crawl_id := find_crawl(crawl), given_options(given), force=force)
        status = current_status(crawl_id)
        has_parser = status.options["parser"]
        summaries = item_summaries(crawl_id) if has_parser or status.options["rules"] else []
        misses = describe_selector_misses(crawl_id)
    failures = f" {plural(pages.failed, 'page')} could not be parsed, and kept the old fields." if pages.failed else ""
    say(f"Reparsed {plural(pages.done, 'page')}.{failures}")
    for line in [*(health_lines(status) if has_parser else ()), *item_lines(summaries), *misses]:
        say(f"  {line}")
    if pages.first_failure:
        for line in f"The first failure was on {pages.first_failure}".splitlines():
            say(line)
        if has_parser:
            raise SystemExit(1)
