"""The command that lists crawls."""

import click
from msgspec.structs import asdict

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.output.terminal import say, show_json, show_table
from crawlyard.reports.crawls import list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.runtime.wording import size
from crawlyard.services.pruning.space import crawl_sizes

_ABOUT_SIZES = (
    "Sizes are estimates, and exclude indexes and free space. Texts and responses that several crawls use "
    "are counted in full under `shared` for each of them."
)


@click.command("list")
@flags.limit_flag(50)
@click.option("--sizes", "with_sizes", is_flag=True, help="Estimate each crawl's size. This is slow for large crawls.")
@flags.json_flag
def list_command(limit: int, with_sizes: bool, as_json: bool) -> None:
    with opened():
        crawls = list_crawls(Paging(limit)).items
        sizes = crawl_sizes([each.id for each in crawls]) if with_sizes else {}
    if as_json:
        show_json([asdict(each) | asdict(sizes[each.id]) for each in crawls] if sizes else crawls)
    elif crawls:
        names = ["id", "name", "state", "health", "started (UTC)", *crawls[0].counts]
        rows = [
            [each.id, each.name, each.state, each.health, each.created_at, *each.counts.values()] for each in crawls
        ]
        if sizes:
            names += ["own", "shared"]
            for row, taken in zip(rows, sizes.values(), strict=True):
                row += [size(taken.own_bytes), size(taken.shared_bytes)]
            say(_ABOUT_SIZES)
        show_table(names, rows)
    else:
        say("There are no crawls yet. Start one with `crawlyard crawl URL`.")
