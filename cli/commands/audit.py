"""The `audit` command."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click
from click.core import ParameterSource

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.commands.crawl import Outputs, request_from_flags, start_and_warn, start_url_flags, watch_to_the_end
from crawlyard.cli.config_flag import under_the_command_line
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.grouped_help import GroupedCommand
from crawlyard.cli.option_flags import option_flags, take_defaults_from_environment
from crawlyard.cli.output.audit import summarize_coverage, write_coverage, write_findings
from crawlyard.cli.output.destination import Destination, destination_flags
from crawlyard.cli.output.terminal import say, show
from crawlyard.crawling.options.fields import FLAGS
from crawlyard.reports.audit import report
from crawlyard.reports.audit.check import SEVERITIES, Severity
from crawlyard.reports.audit.config import AuditConfig, read_config, require_checks
from crawlyard.reports.audit.profiles import config_of
from crawlyard.reports.audit.results import Audit
from crawlyard.reports.segments import Segments
from crawlyard.runtime.config_file import ConfigFile
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, UsageError
from crawlyard.runtime.files import check_not_an_input
from crawlyard.runtime.wording import plural
from crawlyard.services.crawl_requests.config import read_config_file
from crawlyard.services.health import require_not_failed

# An audit needs the links, and its own --links has another meaning.
_CRAWL_OPTIONS = [name for name in FLAGS if name != "no_links"]
_START_URL_FLAGS = ("more_urls", "seeds", "list_file", "base_url")


@dataclass(frozen=True)
class AuditFlags:
    """The flags that say which results to write, and where."""

    fail_on: Severity | None
    ignore: tuple[str, ...]
    only: tuple[str, ...]
    segment: str | None
    examples: int | None
    coverage: bool
    links: bool
    destination: Destination

    def __post_init__(self) -> None:
        if self.coverage + self.links + (self.destination.format in ("html", "xlsx")) > 1:
            raise UsageError("--coverage and --links cannot be combined with each other, or with HTML or xlsx output.")
        require_checks([*self.ignore, *self.only])


@click.command(cls=GroupedCommand)
@click.argument("targets", nargs=-1, metavar="[CRAWL | URL...]")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit with status 1 if a finding has this severity or worse, or if the crawl failed.",
)
@click.option("--ignore", multiple=True, metavar="CHECK", help="Skip this check. Repeatable.")
@click.option("--check", "only", multiple=True, metavar="CHECK", help="Run only this check. Repeatable.")
@flags.segment_flag
@click.option(
    "--examples", type=click.IntRange(0, 10**9), metavar="N", help="Examples per check. [3 for text output, else 100]"
)
@click.option(
    "--config",
    metavar="FILE",
    help="Start the new crawl with this config file. For CRAWL, use the file's audit settings instead of the crawl's own.",
)
@click.option("--coverage", is_flag=True, help="List which checks ran, instead of the findings.")
@click.option("--links", is_flag=True, help="List each link that caused a finding, with its source and anchor text.")
@destination_flags("html", "xlsx")
@start_url_flags
@flags.name_flag
@flags.workers_flag
@option_flags(_CRAWL_OPTIONS)
def audit(targets: tuple[str, ...], config: str | None, **rest: Any) -> None:
    """Given a URL that starts with http:// or https://, or a config file with start URLs, it crawls the site first.
    That crawl reads sitemaps, checks assets and external links, and follows hreflang, canonical and pagination links.

    CSV, TSV, JSON Lines and xlsx contain every finding. HTML and xlsx are single files to send to a client.
    """
    wanted = AuditFlags(**{field.name: rest.pop(field.name) for field in fields(AuditFlags)})
    inputs = {f"--{name.replace('_', '-')}": rest[name] for name in ("seeds", "rules", "cookie_file", "ca_bundle")}
    check_not_an_input(wanted.destination.path, inputs | {"--config": config, "--list": rest["list_file"]})
    if _starts_a_crawl(targets, config, rest):
        _crawl_and_audit(targets, config, rest, wanted)
        return
    _require_no_crawl_flags(targets, rest)
    given = read_config(config)
    with opened():
        result = _write_audit(_find_crawl(next(iter(targets), None), wanted), given, wanted)
    _conclude(result, wanted)


take_defaults_from_environment(audit, _CRAWL_OPTIONS)


def _starts_a_crawl(targets: tuple[str, ...], config: str | None, given: dict[str, Any]) -> bool:
    if any("://" in target for target in targets) or any(map(given.get, _START_URL_FLAGS)):
        return True
    if targets or not config:
        return False
    file = ConfigFile.read(config)
    return "urls" in file.content or bool(file.table("crawl").keys() & {"seeds", "list"})


def _require_no_crawl_flags(targets: tuple[str, ...], crawl_flags: dict[str, Any]) -> None:
    remedy = "To crawl a site and audit it, give its URL with https://."
    if len(targets) > 1:
        raise UsageError(f"Only one crawl can be audited at a time. {remedy}")
    context = click.get_current_context()
    for flag in context.command.params:
        if flag.name in crawl_flags and context.get_parameter_source(flag.name) is ParameterSource.COMMANDLINE:
            raise UsageError(f"{flag.opts[0]} is an option of a new crawl, and cannot change an existing one. {remedy}")


def _find_crawl(reference: str | None, wanted: AuditFlags) -> int:
    try:
        return crawl_to_read(reference, wanted.destination.path, skips_failed=False).id
    except NotFoundError:
        if "." not in (reference or ""):
            raise
        raise NotFoundError(
            f"There is no crawl {reference!r:.100}. To crawl that site and audit it, give its URL with https://."
        ) from None


def _crawl_and_audit(urls: tuple[str, ...], path: str | None, given: dict[str, Any], wanted: AuditFlags) -> None:
    if config := read_config_file(path):
        check_not_an_input(wanted.destination.path, config.inputs)
        given = under_the_command_line(config, {}, given)
    workers = given.pop("workers")
    request = request_from_flags(urls, config, given, is_full_audit=True)
    if wanted.segment:  # A mistake must not come to light only after the crawl.
        Segments(request.options.audit.get("segments", {})).require(wanted.segment)
    with opened(workers=True, processes=workers, creates_tables=True) as stack:
        status = watch_to_the_end(stack, start_and_warn(request, Outputs()), Outputs())
        result = _write_audit(_find_crawl(str(status.id), wanted), None, wanted)
    _conclude(result, wanted)
    require_not_failed(status)


def _write_audit(crawl_id: int, given: AuditConfig | None, wanted: AuditFlags) -> Audit:
    destination = wanted.destination
    examples = wanted.examples if wanted.examples is not None else 3 if destination.format == "text" else 100
    result = report.audit(
        crawl_id, examples, only=wanted.only, ignore=wanted.ignore, config=given, segment=wanted.segment
    )
    config = config_of(crawl_id, given, wanted.segment)
    assert result.coverage
    # Other formats are read by programs, so the summary must not be mixed into them.
    write: Callable[[str], None] = show if destination.format == "text" and not wanted.links else say
    summarize_coverage(result, result.coverage, write)
    if wanted.coverage:
        write_coverage(result.coverage, destination)
    elif wanted.links:
        rows = report.link_table(crawl_id, result.checks, config)
        destination.write_rows(rows, report.LINK_FIELDS, ["check", "source_url", "target", "anchor", "placement"])
    else:
        write_findings(result, config, destination)
    destination.confirm()
    return result


def _conclude(result: Audit, wanted: AuditFlags) -> None:
    status = result.status
    totals = ", ".join(plural(count, name) for name, count in result.totals.items())
    so_far = "" if status.state == "finished" else f" The crawl is {status.state}, so this audit is incomplete."
    say(f"Crawl {status.id} ({status.name}): {totals if result.checks else 'the checks found no issues'}.{so_far}")
    if not wanted.fail_on:
        return
    if result.has_no_usable_pages:
        problem = "failed" if status.health == "failed" else "found only pages that are empty without JavaScript"
        raise CrawlyardError(f"The audit failed because crawl {status.id} {problem}.")
    if not status.counts["fetched"]:
        raise CrawlyardError("The audit failed because the crawl has not fetched any pages yet.")
    for each in result.coverage.checks if result.coverage else ():
        if each.check in wanted.only and not each.ran:
            raise CrawlyardError(f"The audit failed because the check {each.check} did not run: {each.reason}.")
    if result.fails_on(wanted.fail_on):
        raise CrawlyardError(f"The audit failed because some findings match --fail-on {wanted.fail_on}.")
