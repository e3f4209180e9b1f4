"""Commands that change a crawl."""

from collections.abc import Callable
from typing import Any

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.option_flags import given_options, option_flags
from crawlyard.cli.output.terminal import command_line, say, show_json
from crawlyard.crawling.options.fields import SETTABLE
from crawlyard.reports.crawls import find_crawl, list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.reports.status import current_status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural, size
from crawlyard.services import control
from crawlyard.services import reparse as reparsing
from crawlyard.services.corpus.sync import corpora_deleted_with
from crawlyard.services.lists.files import read_list_file
from crawlyard.services.lists.options import ListOptions
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.pruning import prune as disk
from crawlyard.services.pruning.crawls import delete_by_request
from crawlyard.services.start import require_queues

from .crawl import Outputs, watch_or_detach


def _change(crawl: str, change: Callable[[int], str], *, detach: bool = True, as_json: bool) -> None:
    """Makes a change and reports it. One that sets an ended crawl going again is watched, as `crawl` would."""
    with opened() as stack:
        crawl_id = find_crawl(crawl)
        had_ended = current_status(crawl_id).state == "finished"
        say(change(crawl_id))
        status = current_status(crawl_id)
        if had_ended and status.state == "running":
            watch_or_detach(stack, crawl_id, Outputs(detach, as_json))
            return
        is_unattended = status.holdups and status.holdups[0].kind == "no_worker"
        if status.state == "paused" or is_unattended:
            say(f"To continue: `{command_line('resume', crawl_id)}`")
        if as_json:
            show_json(status)


@click.command()
@flags.required_crawl
@flags.json_flag
def pause(crawl: str, as_json: bool) -> None:
    def change(crawl_id: int) -> str:
        return f"Crawl {crawl_id} {'is paused' if control.pause(crawl_id) else 'was not running'}."

    _change(crawl, change, as_json=as_json)


@click.command()
@flags.required_crawl
@flags.json_flag
def cancel(crawl: str, as_json: bool) -> None:
    def change(crawl_id: int) -> str:
        return f"Crawl {crawl_id} {'is cancelled' if control.cancel(crawl_id) else 'had already ended'}."

    _change(crawl, change, as_json=as_json)


@click.command()
@flags.required_crawl
@flags.detach_flag
@flags.json_flag
@flags.workers_flag
def resume(crawl: str, detach: bool, as_json: bool, workers: int | None) -> None:
    """Go on with a crawl, and watch to the end.

    It also picks up a crawl whose command or machine was killed.
    """
    with opened(workers=True, processes=workers) as stack:
        crawl_id = find_crawl(crawl)
        require_queues()
        control.resume(crawl_id)
        watch_or_detach(stack, crawl_id, Outputs(detach, as_json))


@click.command()
@flags.required_crawl
@flags.detach_flag
@flags.json_flag
def retry(crawl: str, detach: bool, as_json: bool) -> None:
    """Try a crawl's failed pages again.

    That includes pages skipped because their site was down. Fetched pages are left alone.
    """
    _change(
        crawl,
        lambda crawl_id: f"Queued {plural(control.retry(crawl_id), 'URL')} again.",
        detach=detach,
        as_json=as_json,
    )


@click.command()
@flags.required_crawl
@flags.json_flag
def accept(crawl: str, as_json: bool) -> None:
    """Accept a failed crawl, because the site really has changed.

    Use it when a site has lost most of its pages for good, or always refuses most of them. The crawl then counts as
    good: its name stands for it, the corpus follows it, and later crawls are compared with it.
    """

    def change(crawl_id: int) -> str:
        control.accept(crawl_id)
        status = current_status(crawl_id)
        return f"Accepted crawl {crawl_id}. Its health is now {status.health}. {status.corpus_note or ''}".strip()

    _change(crawl, change, as_json=as_json)


@click.command()
@flags.required_crawl
@click.argument("urls", nargs=-1, metavar="URL...")
@flags.seeds_flag
@flags.url_column_flag
@flags.base_url_flag
@flags.detach_flag
@flags.json_flag
def add(
    crawl: str,
    urls: tuple[str, ...],
    seeds: str | None,
    url_column: str | None,
    base_url: str | None,
    detach: bool,
    as_json: bool,
) -> None:
    """Add URLs to a crawl.

    They are seeds: they have depth 0, and widen the scope. A new origin is not sent the crawl's credentials, but a
    URL may have a password of its own.
    """
    typed, listed = typed_seeds(urls), read_list_file(seeds, ListOptions(url_column, base_url=base_url), say, say)

    def change(crawl_id: int) -> str:
        queued = control.add_urls(crawl_id, Seeds(typed, listed))
        rest = (
            " `crawlyard why URL` tells what became of the others." if queued < len({*typed.urls, *listed.urls}) else ""
        )
        return f"Queued {plural(queued, 'URL')}.{rest}"

    _change(crawl, change, detach=detach, as_json=as_json)


@click.command("set")
@flags.required_crawl
@option_flags(SETTABLE, shows_defaults=False)
@flags.detach_flag
@flags.json_flag
def set_options(crawl: str, detach: bool, as_json: bool, **given: Any) -> None:
    """Change a crawl's pace, limits or filters.

    The value `none` lifts a limit. --include and --exclude replace the old lists. An ended crawl goes on if the
    change lets in more URLs.
    """
    if not (changes := given_options(given)):
        raise UsageError("Say what to change, such as --delay 1 or --max-pages none.")

    def change(crawl_id: int) -> str:
        control.change_options(crawl_id, changes)
        return f"Changed crawl {crawl_id}."

    _change(crawl, change, detach=detach, as_json=as_json)


@click.command()
@flags.required_crawl
@click.option("--force", is_flag=True, help="Delete it even if it is running.")
def delete(crawl: str, force: bool) -> None:
    with opened():
        status = current_status(find_crawl(crawl))
        deletes_corpus = corpora_deleted_with([status.id])
        delete_by_request(status.id, force=force)
    say(f"Deleted crawl {status.id} ({status.name}).")
    if deletes_corpus:
        say(f"Deleted the corpus of {status.name} too, since no crawl with its identity is left.")
        if list_crawls(Paging(1), status.name).items:
            say("From now on, the corpus of that name is built from its other crawls.")


@click.command()
@click.option("--older-than", metavar="AGE", help="Delete the crawls that ended this long ago: 12h, 30d, 8w.")
@click.option("--keep", type=int, metavar="N", help="Delete each name's crawls before the last N that did not fail.")
@click.option(
    "--delete-last-good", is_flag=True, help="Also delete a name's last good crawl. Its corpus may go with it."
)
@click.option("--compact", is_flag=True, help="Give the space back to the file system. It locks each table in turn.")
@click.option("--dry-run", is_flag=True, help="Tell what would be done, and change nothing.")
@flags.json_flag
def prune(
    older_than: str | None, keep: int | None, delete_last_good: bool, compact: bool, dry_run: bool, as_json: bool
) -> None:
    """Remove what no crawl uses, and old crawls if asked.

    Only --older-than and --keep delete crawls; given both, a crawl must be past both. One that is running or paused,
    or has a webhook or --on-pages call pending, always stays. So does each name's last good crawl, unless you give
    --delete-last-good. --keep counts the crawls of one name whose start URLs lie in the same folders, including the runs
    of a schedule.
    """
    with opened():
        pruned = disk.prune(
            older_than=older_than,
            keep=keep,
            delete_last_good=delete_last_good,
            compact=compact,
            dry_run=dry_run,
            on_step=say,
        )
    if as_json:
        show_json(pruned)
        return
    if not pruned.crawls and (older_than or keep):
        say("There is no crawl to delete.")
    if pruned.rows:
        counts = ", ".join(f"{count:,} of {table}" for table, count in pruned.rows.items())
        say(f"{'Would remove' if dry_run else 'Removed'} rows that no crawl uses: {counts}.")
    elif not pruned.domains_left:
        say(f"There are no {'other ' if pruned.crawls else ''}unused rows to remove.")
    if pruned.domains_left:
        say(f"Left {plural(pruned.domains_left, 'unused domain')}, since their table was busy: prune again later.")
    if pruned.compacted:
        say(f"The tables took {size(pruned.bytes_before)}, and now take {size(pruned.bytes_after)}.")
    elif not compact:
        say(
            f"The tables take {size(pruned.bytes_after)}. `crawlyard prune --compact` gives back any free space in them."
        )


@click.command()
@flags.required_crawl
@option_flags(["extract", "rules", "main_text"])
def reparse(crawl: str, **given: Any) -> None:
    """Run new extraction rules on the kept bodies.

    It needs a crawl made with --keep-bodies, and sends no request. An --extract replaces an old one of the same
    name, and --rules all the old items.
    """
    with opened():
        pages = reparsing.reparse(find_crawl(crawl), given_options(given))
    say(
        f"Read {plural(pages.done, 'page')} again."
        + f" {plural(pages.failed, 'page')} could not be read, and kept the old fields." * bool(pages.failed)
    )
