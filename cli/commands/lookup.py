"""Commands about one URL."""

from collections.abc import Callable
from typing import Any

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import as_text, show, show_json, show_records
from crawlyard.reports.export.encoding import to_json
from crawlyard.reports.url_details import explain_url, find_url, links_of, page_details
from crawlyard.runtime.errors import UsageError


def crawl_and(what: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        command = click.option("--crawl", metavar="CRAWL", help="The crawl, as a flag.")(command)
        return click.argument("words", nargs=-1, required=True, metavar=f"[CRAWL] {what}")(command)

    return decorate


def _locate(words: tuple[str, ...], crawl: str | None, *, skips_failed: bool = True) -> int:
    """Returns the id of the URL that the arguments name. The crawl may stand before or after the URL."""
    if len(words) > (1 if crawl else 2):
        raise UsageError("Give one URL, and at most one crawl.")
    if len(words) == 2:
        crawl, url = words if "/" not in words[0] or "://" in words[1] else words[::-1]
    else:
        url = words[0]
    return find_url(crawl_to_read(crawl, skips_failed=skips_failed).id, url)


@click.command()
@crawl_and("URL")
@flags.json_flag
def why(words: tuple[str, ...], crawl: str | None, as_json: bool) -> None:
    """Tell why a URL was fetched, failed or skipped.

    It shows the way from a seed, the pages that link to it, and each try. A path such as /about will do.
    """
    with opened():
        details = explain_url(_locate(words, crawl, skips_failed=False))
    if as_json:
        show_json(details)
        return
    show(f"{details.url}\n{details.explanation}")
    if details.redirect_to:
        show(f"It redirects to {details.redirect_to}")
    show(f"\nReached at depth {details.depth}, by way of:" if details.path[1:] else "\nIt is a seed.")
    for url in details.path[:-1]:
        show(f"  {url}")
    if details.linked_from:
        show("\nLinked from:")
    for link in details.linked_from:
        show(f"  {link.url}  {link.kind} {as_text(link.anchor)!r}" + f" rel={link.rel}" * bool(link.rel))
    if details.tries:
        show("\nTries (UTC):")
    for tried in details.tries:
        outcome = " ".join(as_text(part) for part in (tried.status, tried.reason, tried.detail) if part)
        show(f"  {tried.attempt}. {as_text(tried.at)}  {tried.seconds:.2f} s  {outcome}")


@click.command("show")
@crawl_and("URL")
@flags.json_flag
def show_page(words: tuple[str, ...], crawl: str | None, as_json: bool) -> None:
    with opened():
        page = page_details(_locate(words, crawl)).flattened()
    if as_json:
        show_json(page)
        return
    texts = {name: page.pop(name, None) for name in ("main_text", "text")}
    page["findings"] = [finding.check for finding in page["findings"]]
    del page["tries"]
    for name, content in page.items():
        if content not in (None, []):
            is_nested = name in ("json_ld", "open_graph", "extracted")
            show(f"{name:<17} {to_json(content).decode() if is_nested else as_text(content)}")
    for name, text in texts.items():
        if text:
            show(f"\n{name}:\n{text}")


@click.command()
@crawl_and("URL")
@flags.limit_flag(1000)
@flags.json_flag
def links(words: tuple[str, ...], crawl: str | None, limit: int, as_json: bool) -> None:
    with opened():
        found = links_of(_locate(words, crawl), limit)
    if as_json:
        show_json(found)
        return
    for direction, rows, names in (
        ("inbound", found.inbound, ["url", "kind", "anchor", "rel"]),
        ("outbound", found.outbound, ["url", "status", "kind", "anchor", "rel"]),
    ):
        more = "; --limit shows more" if len(rows) == limit else ""
        show(f"{direction.capitalize()} ({len(rows):,}{more})")
        if rows:
            show_records(rows, names, "")
        show()
