"""Commands that hand over data."""

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import say, show_table
from crawlyard.reports.export.formats import FORMATS, TEXT_FORMATS, choose_format, export_to
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.pages import PageFilter
from crawlyard.runtime.files import write_pieces
from crawlyard.services.lists.files import read_list
from crawlyard.services.sql.queries import run_query


@click.command()
@flags.optional_crawl
@click.option("--format", "file_format", type=click.Choice(list(FORMATS)), help="[by the file's extension, else jsonl]")
@click.option(
    "--output", metavar="FILE", help="It is replaced only once it is whole. For markdown, a folder. [standard output]"
)
@click.option("--ok", is_flag=True, help="Only pages fetched with a 2xx status.")
@click.option("--text", is_flag=True, help="Add each page's visible text.")
@click.option("--fields", metavar="NAMES", help="Only these fields, separated by commas.")
@click.option("--links", is_flag=True, help="One row for each link: an edge list. --format edges is this as CSV.")
@click.option("--host", metavar="HOST", help="The host that a sitemap is for. [the one with the most pages]")
def export(
    crawl: str | None,
    file_format: str | None,
    output: str | None,
    ok: bool,
    text: bool,
    fields: str | None,
    links: bool,
    host: str | None,
) -> None:
    selection = Selection(PageFilter(ok=ok), text, fields, links, host)
    choose_format(output, file_format, selection)
    with opened():
        note = export_to(output, crawl_to_read(crawl, output).id, file_format, selection)
    if note:
        say(note)
    if output not in (None, "-"):
        say(f"Wrote {output}.")


@click.command()
@click.argument("query")
@flags.json_flag
@click.option("--format", "file_format", type=click.Choice(["table", *TEXT_FORMATS]), help="[table]")
def sql(query: str, as_json: bool, file_format: str | None) -> None:
    """Run a read-only SQL query.

    Start with the views pages and links. A QUERY of - is read from standard input. If the query reads audit or
    duplicates results that are not up to date, it waits for them.
    """
    file_format = "json" if as_json else file_format or "table"
    if query == "-":
        query = read_list("-")[0].decode("utf-8-sig", "replace")
    with opened(), run_query(query, say) as (names, rows):
        if file_format != "table":
            write_pieces(
                None, TEXT_FORMATS[file_format].encode((dict(zip(names, row, strict=True)) for row in rows), names)
            )
        elif names:
            show_table(names, rows)
        else:
            say("The query has no columns.")
