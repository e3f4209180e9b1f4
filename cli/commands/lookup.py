"""Commands that show details of one URL."""

import click

from crawlyard.api.startup import opened
from crawlyard.cli import flags
from crawlyard.cli.crawl_choice import crawl_to_read
from crawlyard.cli.output.terminal import as_text, show, show_json, show_records, with_program_name
from crawlyard.reports.export.encoding import to_json
from crawlyard.reports.url_details import explain_url, links_of, page_details
from crawlyard.reports.url_lookup import SeenUrl, find_url
from crawlyard.runtime.advice import with_advice
from crawlyard.runtime.errors import UsageError

_crawl_and_url = flags.combined(
    click.argument("words", nargs=-1, required=True, metavar="[CRAWL] URL"),
    click.option("--crawl", metavar="CRAWL", help="The crawl's id or name. Same as the CRAWL argument."),
)


def _locate(words: tuple[str, ...], crawl: str | None, *, skips_failed: bool = True) -> SeenUrl:
    """Finds the URL that the arguments name. The crawl may come before or after the URL."""
    if len(words) > (1 if crawl else 2):
        raise UsageError("Give one URL, and at most one crawl.")
    if len(words) == 2:
        crawl, url = words if "/" not in words[0] or "://" in words[1] else words[::-1]
    else:
        url = words[0]
    return find_url(crawl_to_read(crawl, skips_failed=skips_failed).id, url)


@click.command()
@_crawl_and_url
@flags.json_flag
def why(words: tuple[str, ...], crawl: str | None, as_json: bool) -> None:
    """The output has the path from a start URL, the pages that link to the URL, and each attempt to fetch it.
    URL may be a path, such as /about.
    """
    with opened():
        details = explain_url(_locate(words, crawl, skips_failed=False))
    if as_json:
        show_json(details)
        return
    show(f"{details.url}\n{with_program_name(with_advice(details.explanation, details.advice))}")
    if details.redirect_to:
        show(f"It redirects to {details.redirect_to}")
    if details.depth is None:
        source = "through these URLs:" if details.path[1:] else "in the attached traffic data."
        show(f"\nNo links lead to it from a start URL. It was found {source}")
    else:
        show(f"\nFound at depth {details.depth}, through these pages:" if details.path[1:] else "\nIt is a start URL.")
    for url in details.path[:-1]:
        show(f"  {url}")
    if details.linked_from:
        show("\nLinked from:")
    for link in details.linked_from:
        kind = "link" if link.kind == "a" else link.kind
        anchor = f" with the text {as_text(link.anchor)!r}" if link.anchor else ""
        show(f"  {link.url}  {kind}{anchor}" + f" rel={link.rel}" * bool(link.rel))
    if details.tries:
        show("\nAttempts (UTC):")
    for tried in details.tries:
        outcome = " ".join(as_text(part) for part in (tried.status, tried.reason, tried.detail) if part)
        show(f"  {tried.attempt}. {as_text(tried.at)}  {tried.seconds:.2f} s  {outcome}")


@click.command("show")
@_crawl_and_url
@flags.json_flag
def show_page(words: tuple[str, ...], crawl: str | None, as_json: bool) -> None:
    with opened():
        page = page_details(_locate(words, crawl)).flattened()
    if as_json:
        show_json(page)
        return
    texts = {name: page.pop(name, None) for name in ("main_text", "text")}
    page["findings"] = [finding.check for finding in page["findings"]]
    page["broken_links"] = list(dict.fromkeys(link.url for link in page["broken_links"]))
    del page["tries"]
    for name, content in page.items():
        if content not in (None, []):
            is_nested = name in ("json_ld", "open_graph", "extracted")
            content = with_program_name(str(content)) if name == "advice" else content
            show(f"{name:<17} {to_json(content).decode() if is_nested else as_text(content)}")
    for name, text in texts.items():
        if text:
            show(f"\n{name}:\n{text}")


@click.command()
@_crawl_and_url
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
        more = "; raise --limit to see more" if len(rows) == limit else ""
        show(f"{direction.capitalize()} ({len(rows):,}{more})")
        if rows:
            show_records(rows, names, "")
        show()
