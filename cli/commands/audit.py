"""The `audit` command."""

import click
from msgspec.structs import asdict

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.destination import Destination, destination_flags
from crawlyard.cli.output.terminal import as_text, say, show, show_table
from crawlyard.dashboard.templating import audit_report
from crawlyard.reports.audit import report
from crawlyard.reports.audit.check import SEVERITIES, Severity
from crawlyard.reports.audit.config import AuditConfig, read_config, require_checks
from crawlyard.reports.audit.profiles import config_of
from crawlyard.reports.audit.results import Audit, CheckResult
from crawlyard.reports.audit.summary import Coverage
from crawlyard.reports.audit.workbook import write_audit_workbook
from crawlyard.reports.export.encoding import json_array, to_json
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.files import check_not_an_input, write_pieces
from crawlyard.runtime.wording import plural

_CAUSES_SHOWN, _SOURCES_SHOWN, _CHECKS_NAMED = 3, 2, 4


@click.command()
@flags.optional_crawl
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit with status 1 if a finding has this severity or worse, or if the crawl failed.",
)
@click.option("--ignore", multiple=True, metavar="CHECK", help="Skip this check. Repeatable.")
@click.option("--check", "only", multiple=True, metavar="CHECK", help="Run only this check. Repeatable.")
@click.option(
    "--examples", type=click.IntRange(0, 10**9), metavar="N", help="Examples per check. [3 for text output, else 100]"
)
@click.option(
    "--config", "config_file", metavar="FILE", help="Use this config file's audit settings instead of the crawl's own."
)
@click.option("--coverage", is_flag=True, help="List which checks ran, instead of the findings.")
@click.option("--links", is_flag=True, help="List each link that caused a finding, with its source and anchor text.")
@destination_flags("html", "xlsx")
def audit(
    crawl: str | None,
    fail_on: Severity | None,
    ignore: tuple[str, ...],
    only: tuple[str, ...],
    examples: int | None,
    config_file: str | None,
    coverage: bool,
    links: bool,
    destination: Destination,
) -> None:
    """CSV, TSV, JSON Lines and xlsx contain every finding. HTML and xlsx are single files to send to a client."""
    if coverage + links + (destination.format in ("html", "xlsx")) > 1:
        raise UsageError("--coverage and --links cannot be combined with each other, or with HTML or xlsx output.")
    require_checks([*ignore, *only])
    check_not_an_input(destination.path, {"--config": config_file})
    given = read_config(config_file)
    if examples is None:
        examples = 3 if destination.format == "text" else 100
    with opened():
        crawl_id = crawl_to_read(crawl, destination.path, skips_failed=False).id
        result = report.audit(crawl_id, examples, only=only, ignore=ignore, config=given)
        config = config_of(crawl_id, given)
        assert result.coverage
        # Other formats are read by programs, so the summary must not be mixed into them.
        _summarize_coverage(result, result.coverage, to_stdout=destination.format == "text" and not links)
        if coverage:
            _write_coverage(result.coverage, destination)
        elif links:
            rows = report.link_table(crawl_id, result.checks, config)
            destination.write_rows(rows, report.LINK_FIELDS, ["check", "source_url", "target", "anchor", "placement"])
        else:
            _write_findings(result, config, destination)
    _conclude(result, fail_on, only)


def _summarize_coverage(result: Audit, coverage: Coverage, *, to_stdout: bool) -> None:
    write = show if to_stdout else say
    for sentence in result.coverage_sentences():
        write(sentence)
    for reason, names in coverage.checks_not_run().items():
        more = f" and {len(names) - _CHECKS_NAMED} more (see --coverage)" * (len(names) > _CHECKS_NAMED)
        write(f"  Not run ({reason}): {', '.join(names[:_CHECKS_NAMED])}{more}")
    if to_stdout:
        show()


def _write_coverage(coverage: Coverage, destination: Destination) -> None:
    if destination.format == "json":
        write_pieces(destination.path, [to_json(coverage) + b"\n"])
    elif destination.format == "text":
        rows = ((each.check, "run" if each.ran else "not run", each.reason) for each in coverage.checks)
        show_table(["check", "state", "reason"], rows)
    else:
        destination.write_rows(map(asdict, coverage.checks), ["check", "ran", "reason"])


def _write_findings(result: Audit, config: AuditConfig, destination: Destination) -> None:
    if destination.format == "text":
        for group in result.checks:
            _show_check(group)
    elif destination.format == "html":
        write_pieces(destination.path, [audit_report(result, names_flags=True).encode()])
    elif destination.format == "xlsx":
        write_audit_workbook(destination.path, result, config)
    elif destination.format == "json":
        write_pieces(destination.path, json_array(result.checks))
    else:
        destination.write_rows(report.finding_table(result.status.id, result.checks, config), report.FINDING_FIELDS)


def _show_check(group: CheckResult) -> None:
    reach = f", affecting {plural(group.reach, 'page')}" * (group.reach != group.count)
    show(f"{group.severity.upper()}  {group.title}: {group.count:,}{reach}  [{group.check}]")
    show(f"  {group.why} {group.fix}")
    for cause in group.causes[:_CAUSES_SHOWN]:
        show(f"  Cause: {as_text(cause.cause)} ({plural(cause.reach, 'page')})")
    if (more := group.cause_count - _CAUSES_SHOWN) > 0:
        show(f"  and {plural(more, 'more cause')}")
    for example in group.examples:
        show(f"  - {example.url}  {as_text(example.detail)}".rstrip())
        for source in (example.linked_from or [])[:_SOURCES_SHOWN]:
            show(f"      from {source.url}" + f" {as_text(source.anchor)!r}" * bool(source.anchor))
        if example.linked_from and (more := example.reach - _SOURCES_SHOWN) > 0:
            show(f"      and from {plural(more, 'more page')} (see --links)")
    if (more := group.count - len(group.examples)) and group.examples:
        show(f"  and {more:,} more")
    show()


def _conclude(result: Audit, fail_on: Severity | None, only: tuple[str, ...]) -> None:
    status = result.status
    totals = ", ".join(plural(count, name) for name, count in result.totals.items())
    so_far = "" if status.state == "finished" else f" The crawl is {status.state}, so this audit is incomplete."
    say(f"Crawl {status.id} ({status.name}): {totals if result.checks else 'the checks found no issues'}.{so_far}")
    if not fail_on:
        return
    if result.has_no_usable_pages:
        problem = "failed" if status.health == "failed" else "found only pages that are empty without JavaScript"
        raise CrawlyardError(f"The audit failed because crawl {status.id} {problem}.")
    if not status.counts["fetched"]:
        raise CrawlyardError("The audit failed because the crawl has not fetched any pages yet.")
    for each in result.coverage.checks if result.coverage else ():
        if each.check in only and not each.ran:
            raise CrawlyardError(f"The audit failed because the check {each.check} did not run: {each.reason}.")
    if result.fails_on(fail_on):
        raise CrawlyardError(f"The audit failed because some findings match --fail-on {fail_on}.")
