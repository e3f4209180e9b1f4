"""Commands for extracted items, and for updates to a corpus."""

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import say, show, show_json
from crawlyard.cli.output.watch import item_lines
from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.export.formats import TABLE_FORMATS
from crawlyard.reports.export.items import choose_item_format, export_items
from crawlyard.reports.items import empty_kinds, item_summaries
from crawlyard.reports.status import current_status
from crawlyard.runtime.errors import UsageError
from crawlyard.services.corpus.updates import read_chunk_updates, read_updates
from crawlyard.services.health import describe_health


@click.command()
@flags.optional_crawl
@click.option("--kind", metavar="KIND", help="Export only the items of this kind.")
@flags.format_flag(TABLE_FORMATS, "from the file extension, else jsonl")
@click.option("--output", metavar="FILE", help="Write to this file. It is replaced only if the export completes.")
@click.option(
    "--summary",
    is_flag=True,
    help="Show item counts and how often each field is filled. Exit with status 1 if extraction seems to be broken.",
)
@flags.json_flag
def items(
    crawl: str | None, kind: str | None, file_format: str | None, output: str | None, summary: bool, as_json: bool
) -> None:
    if summary and (output or file_format):
        raise UsageError("--summary cannot be combined with --output or --format. For a JSON summary, use --json.")
    if as_json and file_format not in (None, "json"):
        raise UsageError("Use either --json or --format, not both.")
    file_format = choose_item_format(output, "json" if as_json else file_format).name
    with opened():
        status = crawl_to_read(crawl, output)
        if not summary:
            export_items(output, status.id, file_format, kind)
            if output not in (None, "-"):
                say(f"Wrote {output}.")
            for line in item_lines(empty_kinds(status.id, kind)):
                say(line)
            return
        summaries = item_summaries(status.id, kind)
    show_json(summaries) if as_json else show("\n".join(item_lines(summaries)))
    if status.health == "failed" or any(each.warnings for each in summaries):
        raise SystemExit(1)


@click.command()
@click.argument("name")
@click.option("--since", type=int, default=0, metavar="CURSOR", help="Print only the updates after this cursor. [0]")
@click.option("--chunks", "of_chunks", is_flag=True, help="Print the chunks to upsert and to delete, instead of pages.")
@flags.chunk_size_flag
def updates(name: str, since: int, of_chunks: bool, chunk_size: int | None) -> None:
    """Each line has `change` (added, changed or gone), `url`, `cursor` and the page's content. With --chunks, it has
    `change` (upsert or delete), `id`, `cursor` and the chunk's content.
    """
    if chunk_size is not None and not of_chunks:
        raise UsageError("--chunk-size applies only to chunks. Add --chunks, or remove --chunk-size.")
    with opened():
        for update in read_chunk_updates(name, since, chunk_size) if of_chunks else read_updates(name, since):
            show_json(update)
        newest = current_status(find_crawl(name))
        if newest.health == "failed":
            say(f"{describe_health(newest)} Its pages were not merged into the corpus.")
        elif newest.corpus_note:
            say(newest.corpus_note)
