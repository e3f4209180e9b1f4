"""The `attach` command."""

import shlex

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.output.terminal import say, show_json
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural
from crawlyard.services import attachments
from crawlyard.services.health import choose_crawl
from crawlyard.services.lists.files import read_list
from crawlyard.services.lists.options import ListOptions


@click.command()
@click.argument("name")
@click.argument("file", required=False)
@click.option("--url-column", metavar="NAME|NUMBER", help="The column of the file that contains the URLs or paths.")
@click.option("--base-url", metavar="URL", help="The site that the file's paths belong to. [the crawled site]")
@click.option("--from-host", metavar="HOST", help="Treat the URLs on this host as those of the crawled site.")
@click.option("--rank-by", metavar="COLUMN", help="Rank findings by this column. [clicks, or else sessions, views...]")
@click.option("--remove", is_flag=True, help="Remove all the data that is attached to NAME.")
@flags.json_flag
def attach(
    name: str,
    file: str | None,
    url_column: str | None,
    base_url: str | None,
    from_host: str | None,
    rank_by: str | None,
    remove: bool,
    as_json: bool,
) -> None:
    """FILE is a Search Console, analytics or backlink export, as CSV, .xlsx or a zip of CSV files. Its numeric columns
    replace any that have the same names, and are kept across recrawls. The audit then ranks its findings by traffic.
    """
    if remove == (file is not None):
        raise UsageError("Give either a file to attach, or --remove.")
    with opened():
        crawl = choose_crawl(name).status
        if file is None:
            had_data = attachments.detach(crawl.name)
            say(f"Removed the data attached to {crawl.name}." if had_data else f"No data is attached to {crawl.name}.")
            return
        options = ListOptions(url_column, base_url=base_url)
        done = attachments.attach(
            crawl, *read_list(file), options, rank_by=rank_by, from_host=from_host, on_problem=say, on_note=say
        )
    if as_json:
        show_json(done)
    say(f"Attached {plural(done.urls, 'URL')} to {done.name}. Findings are ranked by {done.rank_by}.")
    if done.replaced:
        say(f"This replaced all the earlier values of {', '.join(done.replaced)}.")
    say(f"Crawl {crawl.id} has {done.crawled:,} of them.")
    if not done.crawled:
        say("If the file uses another form of the site's address, such as with www., attach it again with --from-host.")
    if done.elsewhere:
        say(f"The crawl does not cover the hosts of {plural(done.elsewhere, 'URL')}.")
    if done.crawled + done.elsewhere < done.urls:
        say(f"To request the rest, run `crawlyard recrawl {shlex.quote(done.name)}`.")
