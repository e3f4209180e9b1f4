"""Chooses which crawl to read by its health, and stops a failed crawl from overwriting earlier output."""

from typing import NamedTuple

from crawlyard.crawling.policy.health import NO_PAGES
from crawlyard.crawling.reasons import PARSER_ERROR
from crawlyard.frontier.crawls import latest_good_crawl
from crawlyard.models.database import transaction
from crawlyard.reports.crawls import find_crawl, is_id
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.status import Status, current_status
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import CrawlyardError
from crawlyard.runtime.files import has_content
from crawlyard.runtime.wording import plural

# The advice for a failed crawl, by the code of its first reason. For other codes, it is to accept the crawl.
_ADVICE = {PARSER_ERROR: "fix_parser", "items_vanished": "check_parser", "field_vanished": "check_parser"}


class CrawlFailedError(CrawlyardError):
    """The crawl's health is `failed`, so its results do not represent the site."""


class ChosenCrawl(NamedTuple):
    """The crawl whose results are read. `notes` tell the user which one was chosen, and any problems with it."""

    status: Status
    notes: list[str]


@translate_db_errors()
def choose_crawl(reference: str | int | None, *, skips_failed: bool = True) -> ChosenCrawl:
    """Finds the crawl to read results from. The reference defaults to the name of the latest crawl.

    A name refers to its newest crawl. With `skips_failed`, the newest one that ended without failing is preferred.
    """
    status = newest = current_status(find_crawl(reference))
    notes = []
    if not is_id(reference):
        if skips_failed:
            with transaction() as db:
                good_id = latest_good_crawl(db, newest.id)
            status = newest if good_id == newest.id else current_status(good_id)
        started, fetched = f"{status.created_at:%Y-%m-%d %H:%M} UTC", plural(status.counts["fetched"], "URL")
        notes.append(f"Using crawl {status.id} ({status.name}), which started at {started} and fetched {fetched}.")
    if status is not newest:
        problem = "failed" if newest.health == "failed" else f"is {newest.state}"
        notes.append(f"Skipped the newer crawl {newest.id}, which {problem}.")
    if status.health is None:
        notes.append(f"Crawl {status.id} is {status.state}, so its results are incomplete.")
    elif status.health != "ok":
        notes.append(describe_health(status))
    return ChosenCrawl(status, notes)


def describe_health(status: Status) -> str:
    """Describes why a crawl failed or is partial."""
    verdict = "failed" if status.health == "failed" else f"is {status.health}"
    return " ".join([f"Crawl {status.id} {verdict}.", *(reason.message for reason in status.health_reasons)])


def can_be_accepted(status: Status) -> bool:
    return status.health == "failed" and status.health_reasons[0].code != NO_PAGES


def require_not_failed(status: Status) -> None:
    if status.health == "failed":
        code = _ADVICE.get(status.health_reasons[0].code, "accept")
        advice = Advice(code, {"crawl": status.id}) if can_be_accepted(status) else None
        raise CrawlFailedError(describe_health(status), advice=advice)


def would_overwrite(path: str | None, status: Status) -> bool:
    """Returns whether writing to this path would replace earlier output with that of a failed crawl."""
    return status.health == "failed" and has_content(path)


def protect_output(path: str | None, status: Status) -> None:
    """Raises CrawlFailedError if a failed crawl would replace what is at this path."""
    if would_overwrite(path, status):
        raise CrawlFailedError(
            f"{path} was not replaced, because crawl {status.id} failed. To write its results anyway, give a new path."
        )
