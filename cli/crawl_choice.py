"""Turns a command's CRAWL argument into a crawl, and tells the user which one that is."""

from crawlyard.reports.status import Status
from crawlyard.services import health

from .output.terminal import say


def crawl_to_read(reference: str | None, output: str | None = None, *, skips_failed: bool = True) -> Status:
    """Finds the crawl for a command that reads results. It refuses a failed crawl if that would replace `output`.

    Gates and diagnostics turn `skips_failed` off, because they are about the newest crawl, whatever its health.
    """
    status, notes = health.choose_crawl(reference, skips_failed=skips_failed)
    for note in notes:
        say(note)
    health.protect_output(output, status)
    return status
