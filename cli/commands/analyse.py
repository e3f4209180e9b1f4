"""Commands that analyse a crawl: duplicates, redirects and diff."""

from collections import Counter
from pathlib import PurePath

import click
from msgspec.structs import asdict

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import say, show, show_json, show_records, show_table
from crawlyard.reports.analysis import diff as diffs
from crawlyard.reports.duplicates import duplicates_coverage, list_duplicates
from crawlyard.reports.export.formats import TEXT_FORMATS
from crawlyard.reports.redirects import VERDICTS, list_redirects, redirect_table
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.files import check_writable, write_pieces
from crawlyard.runtime.wording import plural

ROW_FORMATS = ["text", *TEXT_FORMATS]
output_flag = click.option("--output", metavar="FILE", help="Write here, in the format of the file's extension.")


def chosen_format(named: str | None, output: str | None, as_json: bool, choices: list[str]) -> str:
    extension = PurePath(output or "").suffix.lower().removeprefix(".")
    chosen = "json" if as_json else named or {"": "text", "txt": "text", "htm": "html"}.get(extension, extension)
    if chosen not in choices or (chosen == "text" and output not in (None, "-")):
        raise UsageError(f"Give --format, or end the file's name in one of: {', '.join(choices[1:])}.")
    check_writable(output or "-")
    return chosen


@click.command()
@flags.optional_crawl
@flags.json_flag
def duplicates(crawl: str | None, as_json: bool) -> None:
    """Find pages that are the same, or nearly.

    Near duplicates share 80% or more of the five-word runs of their main content. Only indexable pages count.
    """
    with opened():
        clusters = list_duplicates(crawl_id := crawl_to_read(crawl).id)
        say(duplicates_coverage(crawl_id))
    if as_json:
        show_json(clusters)
    elif not clusters:
        say("There are no duplicates among them.")
    for cluster in [] if as_json else clusters:
        show(f"{plural(len(cluster.pages), cluster.kind + ' duplicate')}")
        for page in cluster.pages:
            show(f"  {page.similarity:4.0%}  {page.url}")


def _conditions(fail_on: tuple[str, ...], choices: list[str]) -> set[str]:
    conditions = {name.strip().replace("-", "_") for text in fail_on for name in text.split(",")}
    if unknown := conditions - set(choices):
        raise UsageError(f"--fail-on {min(unknown)} is not valid: choose from {', '.join(choices)}.")
    return conditions


_BAD_VERDICTS = ["any", *(verdict for verdict in VERDICTS if verdict != "ok")]


@click.command()
@flags.optional_crawl
@click.option(
    "--fail-on", multiple=True, metavar="VERDICT", help=f"Exit with 1 on: {', '.join(_BAD_VERDICTS)}. Repeatable."
)
@click.option("--format", "file_format", type=click.Choice(ROW_FORMATS), help="[text]")
@output_flag
@flags.json_flag
def redirects(
    crawl: str | None, fail_on: tuple[str, ...], file_format: str | None, output: str | None, as_json: bool
) -> None:
    """Show where each URL of a --list ended up.

    In the list's order, with a verdict and the list's other columns. A column headed New URL or expected says where
    each should end up.
    """
    file_format = chosen_format(file_format, output, as_json, ROW_FORMATS)
    conditions = _conditions(fail_on, _BAD_VERDICTS)
    with opened():
        status = crawl_to_read(crawl, output, skips_failed=False)
        fields, rows = redirect_table(list_redirects(status.id))
    if file_format == "text":
        filled = [field for field in fields if any(row[field] is not None for row in rows)]
        show_table(filled, ([row[field] for field in filled] for row in rows))
    else:
        write_pieces(output, TEXT_FORMATS[file_format].encode(rows, fields))
    if compared := [row["matches"] for row in rows if row["matches"] is not None]:
        say(f"{sum(compared):,} of {len(compared):,} end at the expected URL, whether or not it works.")
    if unknown := len(rows) - len(compared):
        say(
            f"Targets not compared: {unknown:,} of {len(rows):,}. To compare them, give each row a target under New URL."
        )
    counts = Counter(row["verdict"] for row in rows)
    say(", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict]) + ".")
    if conditions and status.health == "failed":
        raise CrawlyardError(f"The redirect check fails, because crawl {status.id} failed.")
    if met := [verdict for verdict in _BAD_VERDICTS if counts[verdict] and conditions & {verdict, "any"}]:
        raise CrawlyardError(f"The redirects fail at --fail-on {'any' if 'any' in conditions else met[0]}.")


_FAIL_CONDITIONS = ", ".join(diffs.FAIL_CONDITIONS)


@click.command()
@click.argument("old", metavar="[OLD]")
@click.argument("new", required=False, metavar="NEW")
@click.option("--map-host", metavar="HOST=HOST", help="Take these two for one site, such as staging and production.")
@click.option("--fail-on", multiple=True, metavar="CHANGE", help=f"Exit with 1 on: {_FAIL_CONDITIONS}. Repeatable.")
@click.option("--format", "file_format", type=click.Choice(ROW_FORMATS), help="[text]")
@output_flag
@flags.json_flag
def diff(
    old: str,
    new: str | None,
    map_host: str | None,
    fail_on: tuple[str, ...],
    file_format: str | None,
    output: str | None,
    as_json: bool,
) -> None:
    """Show what changed between two crawls.

    One crawl alone is compared with the last good crawl of its name, or else with the one before it. With --fail-on, a
    severity stands for new findings, and a failed crawl always fails.
    """
    file_format = chosen_format(file_format, output, as_json, ROW_FORMATS)
    conditions = _conditions(fail_on, diffs.FAIL_CONDITIONS)
    diffs.mapped_hosts(map_host)
    with opened():
        old_id = crawl_to_read(old, output).id if new else None
        new_id = crawl_to_read(new or old, output, skips_failed=False).id
        result = diffs.diff(old_id, new_id, map_host)
    fields = ["change", "url", "old", "new", "detail"]
    if file_format != "text":
        write_pieces(output, TEXT_FORMATS[file_format].encode(map(asdict, result.changes), fields))
    elif result.changes:
        show_records(result.changes, fields, "")
    told = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in result.counts.items())
    say(f"From crawl {result.old_id} to {new_id}: {told or 'no changes'}.")
    for crawl_id in result.cut_short:
        if crawl_id in result.failed:
            say(f"Crawl {crawl_id} failed, so these changes may not be real.")
        else:
            say(f"Crawl {crawl_id} did not cover the whole site: what only the other reached is not checked.")
    if result.checks_not_compared:
        say(f"Not compared, since they ran on only one crawl: {', '.join(result.checks_not_compared)}.")
    if conditions and result.failed:
        raise CrawlyardError(f"The diff fails, because crawl {result.failed[-1]} failed.")
    if met := conditions & result.conditions_met:
        raise CrawlyardError(f"The diff fails at --fail-on {min(met)}.")
