"""Exports the Markdown or the chunks of a name's corpus."""

from collections.abc import Callable
from dataclasses import replace

from crawlyard.reports.crawls import find_crawl
from crawlyard.reports.export.formats import choose_format, export_to
from crawlyard.reports.export.selection import Selection
from crawlyard.reports.queries import read_value
from crawlyard.reports.status import current_status
from crawlyard.runtime.errors import UsageError
from crawlyard.services.health import choose_crawl, protect_output

from .sync import LAST_MERGED, update_corpus_of


def export_corpus(
    name: str | None, path: str | None, file_format: str, selection: Selection, on_note: Callable[[str], object]
) -> None:
    """Writes the latest good copy of each page. The name defaults to that of the latest crawl.

    A name has no corpus until one of its crawls has ended without failing. Until then, its newest crawl is exported.
    """
    if not choose_format(path, file_format, selection).follows_corpus:
        raise UsageError("A corpus can be exported only as markdown or chunks. For other formats, export a crawl.")
    update_corpus_of(newest_id := find_crawl(name))
    newest = current_status(newest_id)
    if crawl_id := read_value(LAST_MERGED.format(name="%s"), [newest.name]):
        selection = replace(selection, from_corpus=True)
        notes = [f"Using the corpus of {newest.name}, which was last updated by crawl {crawl_id}."]
        if newest.health in (None, "failed"):
            problem = "failed" if newest.health else f"is {newest.state}"
            notes.append(f"Crawl {newest.id} {problem}, so its pages are not in the corpus.")
        elif newest.corpus_note:
            notes.append(newest.corpus_note)
    else:
        status, notes = choose_crawl(name)
        protect_output(path, status)
        crawl_id = status.id
    for each in notes:
        on_note(each)
    if note := export_to(path, crawl_id, file_format, selection):
        on_note(note)
