"""Commands that analyse a crawl: audit, duplicates, redirects and diff."""

from pathlib import PurePath

import click
from msgspec.structs import asdict

from crawlyard.api.progress import find_crawl
from crawlyard.api.reports import audit as audits
from crawlyard.api.reports import diff as diffs
from crawlyard.api.reports import pages
from crawlyard.api.results import CheckResult
from crawlyard.api.stack import opened
from crawlyard.cli import flags
from crawlyard.cli.output.terminal import as_text, say, show, show_json, show_records, show_table
from crawlyard.reports.audit.checks import SEVERITIES, Severity
from crawlyard.reports.export.formats import encoded, json_array
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.files import check_writable, write_pieces
from crawlyard.runtime.wording import plural

ROW_FORMATS = ["text", "json", "jsonl", "csv", "tsv"]
output_flag = click.option("--output", metavar="FILE", help="Write here, in the format of the file's extension.")


def _chosen_format(named: str | None, output: str | None, as_json: bool, choices: list[str]) -> str:
    extension = PurePath(output or "").suffix.lower().removeprefix(".")
    chosen = "json" if as_json else named or {"": "text", "txt": "text", "htm": "html"}.get(extension, extension)
    if chosen not in choices or (chosen == "text" and output not in (None, "-")):
        raise UsageError(f"Give --format, or end the file's name in one of: {', '.join(choices[1:])}.")
    check_writable(output or "-")
    return chosen


@click.command()
@flags.optional_crawl
@click.option("--format", "file_format", type=click.Choice([*ROW_FORMATS, "html"]), help="[text]")
@output_flag
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit with 1 on a finding this severe, or worse.")
@click.option("--ignore", multiple=True, metavar="CHECK", help="Leave this check out. Repeatable.")
@click.option("--check", "only", multiple=True, metavar="CHECK", help="Only this check. Repeatable.")
@click.option("--examples", type=click.IntRange(0, 10**9), metavar="N", help="For each check. [3 in text, else 100]")
@flags.json_flag
def audit(
    crawl: str | None,
    file_format: str | None,
    output: str | None,
    fail_on: Severity | None,
    ignore: tuple[str, ...],
    only: tuple[str, ...],
    examples: int | None,
    as_json: bool,
) -> None:
    """Find what is wrong with the site.

    CSV, TSV and JSON Lines hold every finding. HTML is one file that can be sent to a client.
    """
    file_format = _chosen_format(file_format, output, as_json, [*ROW_FORMATS, "html"])
    audits.require_checks(*ignore, *only)
    if examples is None:
        examples = 3 if file_format == "text" else 100
    with opened():
        result = audits.audit(find_crawl(crawl), examples, only=only, ignore=ignore)
        status, summary = result.status, result.checks
        if file_format == "text":
            _show_audit(summary)
        elif file_format == "html":
            from crawlyard.dashboard.templating import audit_report

            write_pieces(output, [audit_report(result).encode()])
        elif file_format == "json":
            write_pieces(output, json_array(summary))
        else:
            write_pieces(output, encoded(audits.finding_table(result), audits.FINDING_FIELDS, file_format))
    totals = [plural(count, name) for name, count in result.totals.items()]
    so_far = "" if status.state == "finished" else f" The crawl is {status.state}, so there may be more."
    say(f"Crawl {status.id} ({status.name}): {', '.join(totals) if summary else 'no findings'}.{so_far}")
    if fail_on and not status.counts["fetched"]:
        raise CrawlyardError("The audit fails, because the crawl fetched no page: see `crawlyard status`.")
    if fail_on and result.fails_on(fail_on):
        raise CrawlyardError(f"The audit fails at --fail-on {fail_on}.")


def _show_audit(summary: list[CheckResult]) -> None:
    for group in summary:
        show(f"{group.severity.upper()}  {group.title}: {group.count:,}  [{group.check}]")
        show(f"  {group.why} {group.fix}")
        for example in group.examples:
            show(f"  - {example.url}  {as_text(example.detail)}".rstrip())
            for source in (example.linked_from or [])[:2]:
                show(f"      from {source.url}" + f" {as_text(source.anchor)!r}" * bool(source.anchor))
        if (more := group.count - len(group.examples)) and group.examples:
            show(f"  and {more:,} more")
        show()


@click.command()
@flags.optional_crawl
@flags.json_flag
def duplicates(crawl: str | None, as_json: bool) -> None:
    """Find pages that are the same, or nearly.

    Near duplicates share 80% or more of the five-word runs of their main content. Only indexable pages count.
    """
    with opened():
        clusters = pages.duplicates(find_crawl(crawl))
    if as_json:
        show_json(clusters)
    elif not clusters:
        say("There are no duplicates.")
    for cluster in [] if as_json else clusters:
        show(f"{plural(len(cluster.pages), cluster.kind + ' duplicate')}")
        for page in cluster.pages:
            show(f"  {page.similarity:4.0%}  {page.url}")


@click.command()
@flags.optional_crawl
@click.option("--format", "file_format", type=click.Choice(ROW_FORMATS), help="[text]")
@output_flag
@flags.json_flag
def redirects(crawl: str | None, file_format: str | None, output: str | None, as_json: bool) -> None:
    """Show where each URL of a --list ended up.

    In the list's order, with its other columns. `matches` compares the final URL with a column headed expected.
    """
    file_format = _chosen_format(file_format, output, as_json, ROW_FORMATS)
    with opened():
        fields, rows = pages.redirect_table(pages.redirects(find_crawl(crawl)))
    if file_format == "text":
        filled = [field for field in fields if any(row[field] is not None for row in rows)]
        show_table(filled, ([row[field] for field in filled] for row in rows))
    else:
        write_pieces(output, encoded(rows, fields, file_format))
    if compared := [row["matches"] for row in rows if row["matches"] is not None]:
        say(f"{sum(compared):,} of {len(compared):,} end up where expected.")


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

    One crawl alone is compared with the one before it in its series. A severity fails on new findings.
    """
    file_format = _chosen_format(file_format, output, as_json, ROW_FORMATS)
    conditions = {name.strip().replace("-", "_") for text in fail_on for name in text.split(",")}
    if unknown := conditions - set(diffs.FAIL_CONDITIONS):
        raise UsageError(f"--fail-on {min(unknown)} is not valid: choose from {_FAIL_CONDITIONS}.")
    diffs.mapped_hosts(map_host)
    with opened():
        new_id = find_crawl(new or old)
        result = diffs.diff(find_crawl(old) if new else None, new_id, map_host)
    fields = ["change", "url", "old", "new"]
    if file_format != "text":
        write_pieces(output, encoded(map(asdict, result.changes), fields, file_format))
    elif result.changes:
        show_records(result.changes, fields, "")
    told = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in result.counts.items())
    say(f"From crawl {result.old_id} to {new_id}: {told or 'no changes'}.")
    if met := conditions & result.conditions_met:
        raise CrawlyardError(f"The diff fails at --fail-on {min(met)}.")
