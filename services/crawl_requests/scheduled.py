"""Stores the request that a schedule repeats, and keeps its credentials in step with those of its runs."""

from dataclasses import asdict, replace
from typing import Any

from sqlmodel import Session, col, select

from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options.fields import LOGIN_OPTIONS
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.frontier.stored_options import public_options, secret_options, stored_options
from crawlyard.models.tables.crawls import Crawl, Schedule
from crawlyard.services.lists.seed_list import ListRow

from .request import CrawlRequest


def as_stored(request: CrawlRequest) -> dict[str, Any]:
    """Returns a request as the column `schedules.request` holds it, with its secrets encrypted."""
    options = request.credentials().options
    return {
        "options": public_options(options),
        "secrets": secret_options(options),
        "other_origins": request.other_origins,
        "typed": request.typed,
        "listed": request.listed,
        "list_rows": [asdict(row) for row in request.list_rows],
    }


def scheduled_request(schedule: Schedule) -> CrawlRequest:
    """Returns the request that a schedule repeats. Raises SecretKeyError if its secrets cannot be decrypted."""
    stored = schedule.request
    return CrawlRequest(
        stored_options(stored["options"], stored["secrets"]),
        stored["typed"],
        stored["listed"],
        schedule.name,
        [ListRow(**row) for row in stored["list_rows"]],
        other_origins=stored["other_origins"],
    )


def changed_credentials(old: CrawlOptions, new: CrawlOptions) -> dict[str, Any]:
    return {name: getattr(new, name) for name in LOGIN_OPTIONS if getattr(new, name) != getattr(old, name)}


def pass_credentials_on(session: Session, crawl_id: int, old: OriginCredentials, new: CrawlOptions) -> bool:
    """Copies the credentials that were changed in a scheduled run to its schedule. Returns whether it did."""
    of_run = select(Schedule).join(Crawl, col(Crawl.schedule_id) == Schedule.id).where(Crawl.id == crawl_id)
    changes = changed_credentials(old.options, new)
    if not changes or not (schedule := session.exec(of_run.with_for_update(of=Schedule)).first()):
        return False
    request = scheduled_request(schedule)
    changed = replace(request, options=request.options.model_copy(update=changes))
    # The schedule may have been edited since this run began, and another site must not receive its password.
    if request.options.login != old.options.login or not changed.credentials().origins <= old.origins:
        return False
    schedule.request = as_stored(changed)
    return True
