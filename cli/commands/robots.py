"""The `robots` command."""

import click
from msgspec.structs import asdict

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.destination import Destination, destination_flags
from crawlyard.cli.output.terminal import say, show, show_table
from crawlyard.reports.export.encoding import to_json
from crawlyard.reports.masking import Masker
from crawlyard.reports.robots import CRAWLERS, BlockedUrl, RobotsReport, read_proposed_file, robots_report
from crawlyard.runtime.files import check_not_an_input, write_pieces
from crawlyard.runtime.wording import plural

_URLS_SHOWN = 20


@click.command()
@flags.optional_crawl
@click.option("--file", "path", metavar="FILE", help="Test this proposed robots.txt against the crawled URLs.")
@click.option("--host", metavar="HOST", help="The site to report on. [the one with most pages]")
@destination_flags()
def robots(crawl: str | None, path: str | None, host: str | None, destination: Destination) -> None:
    """It sends no requests. CSV, TSV and JSON Lines have one row for each blocked URL or, with --file, for each URL
    that the proposed file would newly block.
    """
    check_not_an_input(destination.path, {"--file": path})
    proposed = None if path is None else read_proposed_file(path)
    with opened():
        crawl_id = crawl_to_read(crawl, destination.path, skips_failed=False).id
        report = Masker(crawl_id).mask(robots_report(crawl_id, proposed, host))
    if destination.format == "text":
        _show_crawlers(report, path)
        _show_urls(report, path)
    elif destination.format == "json":
        write_pieces(destination.path, [to_json(report) + b"\n"])
    else:
        destination.write_rows(map(asdict, report.blocked), list(BlockedUrl.__struct_fields__))
    destination.confirm()
    for origin in report.not_read:
        say(f"The crawl did not read {origin}/robots.txt, so the current rules there are unknown.")
    if report.other_sites and not host:
        say(f"The crawl also has pages on {plural(len(report.other_sites), 'other host')}. Choose one with --host.")


def _show_crawlers(report: RobotsReport, path: str | None) -> None:
    show(f"What {path or 'robots.txt'} allows on {report.site}, among {plural(report.urls, 'crawled URL')}:\n")
    rows = []
    for each in report.crawlers:
        verdict = "everything" if not each.blocked else "nothing" if each.blocked == report.urls else "some"
        changes = [each.newly_blocked, each.newly_allowed] if path else []
        rows.append([each.crawler, each.purpose, verdict, each.blocked, *changes, each.rule])
    compared = ["newly blocked", "newly allowed"] if path else []
    show_table(["crawler", "purpose", "may fetch", "blocked", *compared, "main rule"], rows)


def _show_urls(report: RobotsReport, path: str | None) -> None:
    verb = "would newly block" if path else "blocks"
    if not report.blocked:
        show(f"\nIt {verb} none of the crawled URLs.")
        return
    show(f"\nIt {verb} {plural(len(report.blocked), 'URL')}:\n")
    has_traffic = any(each.traffic for each in report.blocked)
    rows = ([each.url, _names(each), each.rule, *[each.traffic] * has_traffic] for each in report.blocked[:_URLS_SHOWN])
    show_table(["url", "for", "rule", *["traffic"] * has_traffic], rows)
    if (more := len(report.blocked) - _URLS_SHOWN) > 0:
        show(f"and {more:,} more. To list them all, add --output blocked.csv.")


def _names(url: BlockedUrl) -> str:
    if len(url.crawlers) == len(CRAWLERS):
        return "all crawlers"
    return ", ".join(url.crawlers[:2]) + f" and {len(url.crawlers) - 2} more" * (len(url.crawlers) > 2)
