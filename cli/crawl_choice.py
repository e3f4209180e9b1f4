"""Resolves a command's CRAWL argument, and tells the user which crawl was chosen."""

from crawlyard.reports.status import Status
from crawlyard.services import health

from .output.terminal import say


def crawl_to_read(reference: str | None, output: str | None = None, *, skips_failed: bool = True) -> Status:
    """Finds the crawl whose results a command reads. Refuses to overwrite `output` with a failed crawl's results.

    Checks and diagnostics turn `skips_failed` off, because they must report on the newest crawl even if it failed.
    """
    status, notes = health.choose_crawl(reference, skips_failed=skips_failed)
    for note in notes:
        say(note)
    health.protect_output(output, status)
    return status
