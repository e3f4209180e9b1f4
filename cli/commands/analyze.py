"""Commands that analyze a crawl: `duplicates`, `redirects` and `diff`."""

from collections import Counter
from collections.abc import Callable

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.changes import show_changes
from crawlyard.cli.output.destination import Destination, destination_flags
from crawlyard.cli.output.terminal import say, show, show_json
from crawlyard.reports.analysis import diff as diffs
from crawlyard.reports.analysis.changes import mapped_hosts
from crawlyard.reports.duplicates import duplicates_coverage, list_duplicates
from crawlyard.reports.redirects import VERDICTS, list_redirects, redirect_table
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.wording import plural

_BAD_VERDICTS = ["any", *(verdict for verdict in VERDICTS if verdict != "ok")]


@click.command()
@flags.optional_crawl
@flags.json_flag
def duplicates(crawl: str | None, as_json: bool) -> None:
    """Near duplicates share at least 80% of the five-word phrases in their main content.
    Only indexable pages are compared.
    """
    with opened():
        clusters = list_duplicates(crawl_id := crawl_to_read(crawl).id)
        say(duplicates_coverage(crawl_id))
    if as_json:
        show_json(clusters)
    elif not clusters:
        say("No duplicates were found.")
    for cluster in [] if as_json else clusters:
        show(plural(len(cluster.pages), f"{cluster.kind} duplicate"))
        for page in cluster.pages:
            show(f"  {page.similarity:4.0%}  {page.url}")


def _fail_on_flag(metavar: str, choices: list[str]) -> Callable[[flags.F], flags.F]:
    """Adds --fail-on, whose values the command receives as the set `conditions`."""
    listed = ", ".join(choices)

    def parse(_context: click.Context, _flag: click.Parameter, values: tuple[str, ...]) -> set[str]:
        conditions = {name.strip().replace("-", "_") for text in values for name in text.split(",")}
        if unknown := conditions - set(choices):
            raise UsageError(f"--fail-on {min(unknown)} is not valid. Choose from {listed}.")
        return conditions

    text = f"Exit with status 1 if this is found. Choose from {listed}. Repeatable."
    return click.option("--fail-on", "conditions", multiple=True, metavar=metavar, callback=parse, help=text)


@click.command()
@flags.optional_crawl
@_fail_on_flag("VERDICT", _BAD_VERDICTS)
@destination_flags()
def redirects(crawl: str | None, conditions: set[str], destination: Destination) -> None:
    """Each row of the file gets a verdict, such as ok, chain or wrong_target, and keeps its order and its other columns.
    If the file has a column named "New URL" or "expected", each final URL is compared with it.
    In that column, 410 means that the page should be gone.
    """
    with opened():
        status = crawl_to_read(crawl, destination.path, skips_failed=False)
        fields, rows = redirect_table(list_redirects(status.id))
    destination.write_rows(rows, fields, [field for field in fields if any(row[field] is not None for row in rows)])
    destination.confirm()
    if compared := [row["matches"] for row in rows if row["matches"] is not None]:
        say(f"{sum(compared):,} of {len(compared):,} URLs end where expected, whether or not that page works.")
    if unknown := len(rows) - len(compared):
        say(
            f"{unknown:,} of {len(rows):,} URLs were not compared with an expected URL."
            ' Put the expected URLs in a "New URL" column.'
        )
    counts = Counter(row["verdict"] for row in rows)
    say(", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict]) + ".")
    if conditions and status.health == "failed":
        raise CrawlyardError(f"The redirect check failed because crawl {status.id} failed.")
    if met := [verdict for verdict in _BAD_VERDICTS if counts[verdict] and conditions & {verdict, "any"}]:
        raise CrawlyardError(f"Some redirects match --fail-on {'any' if 'any' in conditions else met[0]}.")


@click.command()
@click.argument("old", metavar="[OLD]")
@click.argument("new", required=False, metavar="NEW")
@click.option("--map-host", metavar="HOST=HOST", help="Treat two hosts as one site, such as staging and production.")
@click.option("--segment", metavar="NAME", help="Compare only the URLs in this segment of the config file.")
@click.option("--full", is_flag=True, help="Give every changed passage, link and value, however many a page has.")
@_fail_on_flag("CHANGE", diffs.FAIL_CONDITIONS)
@destination_flags()
def diff(
    old: str,
    new: str | None,
    map_host: str | None,
    segment: str | None,
    full: bool,
    conditions: set[str],
    destination: Destination,
) -> None:
    """If you give only one crawl, it is compared with the last good crawl of the same name, or else the previous one.
    A severity in --fail-on refers to new audit findings, and lost markup counts as a warning.
    With any --fail-on, the command fails if either crawl failed.
    """
    mapped_hosts(map_host)
    with opened():
        old_id = crawl_to_read(old, destination.path).id if new else None
        new_id = crawl_to_read(new or old, destination.path, skips_failed=False).id
        result = diffs.diff(old_id, new_id, map_host, segment=segment, full=full)
    if destination.format == "text":
        show_changes(result.changes)
    else:
        fields, rows = diffs.change_table(result.changes)
        destination.write_rows(rows, fields)
        destination.confirm()
    _summarize(result, segment)
    if conditions and result.failed:
        raise CrawlyardError(f"The comparison failed because crawl {result.failed[-1]} failed.")
    if met := conditions & result.conditions_met:
        raise CrawlyardError(f"Some changes match --fail-on {min(met)}.")


def _in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items()) or "none"


def _summarize(result: diffs.Diff, segment: str | None) -> None:
    within = f" in the segment {segment}" if segment else ""
    say(f"Changes from crawl {result.old_id} to {result.new_id}{within}: {_in_words(result.counts)}.")
    for name, counts in ({} if segment else result.counts_by_segment).items():
        say(f"  {name}: {_in_words(counts)}")
    if lost := result.markup_lost:
        say(f"{plural(lost, 'page')} lost structured data or hreflang.")
    if truncated := sum(each.is_truncated for each in result.changes):
        say(f"{plural(truncated, 'change')} had too much to list. Use --full to see every passage, link and value.")
    for crawl_id in result.cut_short:
        if crawl_id in result.failed:
            say(f"Crawl {crawl_id} failed, which may explain these changes.")
        else:
            say(f"Crawl {crawl_id} did not cover the whole site, so the URLs that it missed were not compared.")
    if result.checks_not_compared:
        say(f"These checks ran on only one crawl, so they were not compared: {', '.join(result.checks_not_compared)}.")
