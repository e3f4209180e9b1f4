"""The command `audit`."""

import click
from msgspec.structs import asdict

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import as_text, say, show, show_table
from crawlyard.dashboard.templating import audit_report
from crawlyard.reports.audit import report
from crawlyard.reports.audit.check import SEVERITIES, Severity
from crawlyard.reports.audit.config import AuditConfig, read_config, require_checks
from crawlyard.reports.audit.results import Audit, CheckResult
from crawlyard.reports.audit.summary import Coverage
from crawlyard.reports.audit.workbook import write_audit_workbook
from crawlyard.reports.export.encoding import json_array, to_json
from crawlyard.reports.export.formats import TEXT_FORMATS
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.files import check_not_an_input, write_pieces
from crawlyard.runtime.wording import plural

from .analyse import ROW_FORMATS, chosen_format, output_flag

_FORMATS = [*ROW_FORMATS, "html", "xlsx"]
_CAUSES_SHOWN, _SOURCES_SHOWN, _CHECKS_NAMED = 3, 2, 4


@click.command()
@flags.optional_crawl
@click.option("--format", "file_format", type=click.Choice(_FORMATS), help="[text]")
@output_flag
@click.option(
    "--fail-on", type=click.Choice(SEVERITIES), help="Exit with 1 on a finding this severe or worse, or a failed crawl."
)
@click.option("--ignore", multiple=True, metavar="CHECK", help="Leave this check out. Repeatable.")
@click.option("--check", "only", multiple=True, metavar="CHECK", help="Only this check. Repeatable.")
@click.option("--examples", type=click.IntRange(0, 10**9), metavar="N", help="For each check. [3 in text, else 100]")
@click.option(
    "--config", "config_file", metavar="FILE", help="A TOML file of thresholds, severities and accepted findings."
)
@click.option("--coverage", is_flag=True, help="List each check as run or not, in place of the findings.")
@click.option("--links", is_flag=True, help="List every link behind the findings, with its page, anchor and placement.")
@flags.json_flag
def audit(
    crawl: str | None,
    file_format: str | None,
    output: str | None,
    fail_on: Severity | None,
    ignore: tuple[str, ...],
    only: tuple[str, ...],
    examples: int | None,
    config_file: str | None,
    coverage: bool,
    links: bool,
    as_json: bool,
) -> None:
    """Find what is wrong with the site.

    CSV, TSV, JSON Lines and xlsx hold every finding. HTML and xlsx are single files that can be sent to a client.
    """
    file_format = chosen_format(file_format, output, as_json, _FORMATS)
    if coverage + links + (file_format in ("html", "xlsx")) > 1:
        raise UsageError("Give only one of --coverage and --links, and neither for HTML or xlsx.")
    require_checks([*ignore, *only])
    check_not_an_input(output, {"--config": config_file})
    config = read_config(config_file)
    if examples is None:
        examples = 3 if file_format == "text" else 100
    with opened():
        crawl_id = crawl_to_read(crawl, output, skips_failed=False).id
        result = report.audit(crawl_id, examples, only=only, ignore=ignore, config=config)
        assert result.coverage
        # Other formats go to a file or a program, so the coverage must not mix with them.
        _tell_coverage(result, result.coverage, is_data=file_format == "text" and not links)
        if coverage:
            _write_coverage(result.coverage, file_format, output)
        elif links:
            _write_links(result, config, file_format, output)
        else:
            _write_findings(result, config, file_format, output)
    _conclude(result, fail_on, only)


def _tell_coverage(result: Audit, coverage: Coverage, *, is_data: bool) -> None:
    tell = show if is_data else say
    for sentence in result.coverage_sentences():
        tell(sentence)
    for reason, names in coverage.checks_not_run().items():
        more = f" and {len(names) - _CHECKS_NAMED} more, which --coverage lists" * (len(names) > _CHECKS_NAMED)
        tell(f"  Not run ({reason}): {', '.join(names[:_CHECKS_NAMED])}{more}")
    if is_data:
        show()


def _write_coverage(coverage: Coverage, file_format: str, output: str | None) -> None:
    if file_format == "text":
        show_table(
            ["check", "state", "reason"], ((c.check, "run" if c.ran else "not run", c.reason) for c in coverage.checks)
        )
    elif file_format == "json":
        write_pieces(output, [to_json(coverage) + b"\n"])
    else:
        write_pieces(output, TEXT_FORMATS[file_format].encode(map(asdict, coverage.checks), ["check", "ran", "reason"]))


def _write_links(result: Audit, config: AuditConfig, file_format: str, output: str | None) -> None:
    rows = report.link_table(result.status.id, result.checks, config)
    if file_format == "text":
        fields = ["check", "source_url", "target", "anchor", "placement"]
        show_table(fields, ([row[field] for field in fields] for row in rows))
    else:
        write_pieces(output, TEXT_FORMATS[file_format].encode(rows, report.LINK_FIELDS))


def _write_findings(result: Audit, config: AuditConfig, file_format: str, output: str | None) -> None:
    if file_format == "text":
        for group in result.checks:
            _show_check(group)
    elif file_format == "html":
        write_pieces(output, [audit_report(result).encode()])
    elif file_format == "xlsx":
        write_audit_workbook(output, result, config)
    elif file_format == "json":
        write_pieces(output, json_array(result.checks))
    else:
        rows = report.finding_table(result.status.id, result.checks, config)
        write_pieces(output, TEXT_FORMATS[file_format].encode(rows, report.FINDING_FIELDS))


def _show_check(group: CheckResult) -> None:
    reach = f", on {plural(group.reach, 'page')}" * (group.reach != group.count)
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
            show(f"      and from {plural(more, 'more page')}, which --links lists")
    if (more := group.count - len(group.examples)) and group.examples:
        show(f"  and {more:,} more")
    show()


def _conclude(result: Audit, fail_on: Severity | None, only: tuple[str, ...]) -> None:
    status = result.status
    totals = ", ".join(plural(count, name) for name, count in result.totals.items())
    so_far = "" if status.state == "finished" else f" The crawl is {status.state}, so there may be more."
    say(f"Crawl {status.id} ({status.name}): {totals if result.checks else 'no findings in what was checked'}.{so_far}")
    if not fail_on:
        return
    if result.has_nothing_to_judge:
        problem = "failed" if status.health == "failed" else "found only empty JavaScript shells"
        raise CrawlyardError(f"The audit fails, because crawl {status.id} {problem}.")
    if not status.counts["fetched"]:
        raise CrawlyardError("The audit fails, because the crawl has not fetched a page yet.")
    for each in result.coverage.checks if result.coverage else ():
        if each.check in only and not each.ran:
            raise CrawlyardError(f"The audit fails, because {each.check} did not run: {each.reason}.")
    if result.fails_on(fail_on):
        raise CrawlyardError(f"The audit fails at --fail-on {fail_on}.")
