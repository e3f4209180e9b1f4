"""Translates Postgres lock timeouts and interruptions into errors that give the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from crawlyard.models.database import transaction
from crawlyard.reports.locks import find_holder, find_suspects
from crawlyard.runtime.errors import CrawlyardError, ServerAwayError, first_line

from .locks import STATUS_LIMITS

_SUSPECTS_SHOWN = 3


class LockedError(CrawlyardError):
    """Another session held a lock for longer than the lock timeout."""


@contextmanager
def translate_db_errors(crawl_id: int | None = None) -> Iterator[None]:
    """Turns a lock timeout in the block into a LockedError. `crawl_id` is the crawl that the block works on."""
    try:
        yield
    except Exception as error:
        if (better := translated_db_error(error, crawl_id)) is error:
            raise
        raise better from None


@contextmanager
def in_steps(remedy: str) -> Iterator[None]:
    """Turns a Postgres outage in the block into an error with this remedy, for work that may be left partly done."""
    try:
        yield
    except psycopg.OperationalError as error:
        raise ServerAwayError(f"Postgres could not finish ({first_line(error)}). {remedy}") from None


def translated_db_error(error: Exception, crawl_id: int | None = None) -> Exception:
    """Returns a LockedError for a lock timeout, or else the original error."""
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return LockedError(f"Timed out waiting for a lock{_name_holder(crawl_id)}, then try again.")
    return error


def _name_holder(crawl_id: int | None) -> str:
    with suppress(psycopg.OperationalError, ServerAwayError), transaction(limits=STATUS_LIMITS) as db:
        if holder := find_holder(db, crawl_id, of_any_lock=True):
            return f": {holder.locked} is locked by {holder.description}; {holder.remedy}"
        if suspects := find_suspects(db)[:_SUSPECTS_SHOWN]:
            names = " or ".join(suspect.description for suspect in suspects)
            return f". It may be held by {names}; {suspects[0].remedy}"
    return ". The session that held it was not found. Look for an open transaction in pg_stat_activity"
