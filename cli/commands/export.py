"""The `export` and `sql` commands."""

from typing import Any

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import say, show_table
from crawlyard.reports.crawls import is_id
from crawlyard.reports.export.formats import FORMATS, TEXT_FORMATS, choose_format, export_to
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.pages import PageFilter
from crawlyard.runtime.files import write_pieces
from crawlyard.services.corpus.export import export_corpus
from crawlyard.services.lists.files import read_list
from crawlyard.services.sql.queries import run_query


@click.command()
@flags.optional_crawl
@flags.format_flag(FORMATS, "from the file extension, else jsonl")
@click.option(
    "--output", metavar="FILE", help="The file to write (a folder for markdown). It is replaced only on success."
)
@flags.ok_flag
@flags.segment_flag
@flags.field_filter_flags
@click.option("--text", "with_text", is_flag=True, help="Include each page's visible text.")
@click.option("--fields", "named_fields", metavar="NAMES", help="Export only these fields, separated by commas.")
@click.option("--links", "of_links", is_flag=True, help="Export one row for each link, instead of each page.")
@click.option(
    "--host", "sitemap_host", metavar="HOST", help="The host that the sitemap covers. [the one with most pages]"
)
@flags.chunk_size_flag
def export(crawl: str | None, file_format: str | None, output: str | None, **chosen: Any) -> None:
    """Without --output, the export goes to standard output. Markdown and chunks come from the corpus of a name, which
    is the latest good copy of each page, unless CRAWL is an id.
    """
    only = PageFilter(**{name: chosen.pop(name) for name in ("ok", "segment", "has", "lacks")})
    selection = Selection(only, **chosen)
    chosen_format = choose_format(output, file_format, selection)
    with opened():
        if chosen_format.follows_corpus and not is_id(crawl):
            export_corpus(crawl, output, chosen_format.name, selection, say)
        elif note := export_to(output, crawl_to_read(crawl, output).id, file_format, selection):
            say(note)
    if output not in (None, "-"):
        say(f"Wrote {output}.")


@click.command()
@click.argument("query")
@flags.json_flag
@flags.format_flag(["table", *TEXT_FORMATS], "table")
def sql(query: str, as_json: bool, file_format: str | None) -> None:
    """The main views are `pages` and `links`. If QUERY is -, it is read from standard input. If the query reads audit
    or duplicate results that are out of date, they are recalculated first.
    """
    file_format = "json" if as_json else file_format or "table"
    if query == "-":
        query = read_list("-")[0].decode("utf-8-sig", "replace")
    with opened(), run_query(query, say) as (names, rows):
        if file_format != "table":
            records = (dict(zip(names, row, strict=True)) for row in rows)
            write_pieces(None, TEXT_FORMATS[file_format].encode(records, names))
        elif names:
            show_table(names, rows)
        else:
            say("The query returned no columns.")
