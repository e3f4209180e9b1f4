"""Turns a wait that Postgres gave up, or a connection that it refused, into an error with the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from crawlyard.models.database import transaction
from crawlyard.reports.locks import find_holder, find_suspects
from crawlyard.runtime.errors import CrawlyardError, ServerAwayError, first_line

from .bottlenecks import CONNECTION_REMEDY
from .locks import STATUS_LIMITS

_NO_CONNECTION_LEFT = ("too many connections", "too many clients", "remaining connection slots")
_SUSPECTS_SHOWN = 3


class LockedError(CrawlyardError):
    """Another session held a lock for longer than we wait."""


class NoConnectionError(ServerAwayError):
    """Postgres is up, but has no connection left for us."""


@contextmanager
def translate_db_errors(crawl_id: int | None = None) -> Iterator[None]:
    """Raises the block's errors as `translated_db_error` gives them. `crawl_id` is the crawl that the block works on."""
    try:
        yield
    except Exception as error:
        if (better := translated_db_error(error, crawl_id)) is error:
            raise
        raise better from None


@contextmanager
def in_steps(remedy: str) -> Iterator[None]:
    """Reports an outage in work that commits as it goes, where "nothing was changed" would be untrue."""
    try:
        yield
    except psycopg.OperationalError as error:
        raise ServerAwayError(f"Postgres could not finish ({first_line(error)}): {remedy}.") from None


def translated_db_error(error: Exception, crawl_id: int | None = None) -> Exception:
    """Returns a LockedError or a NoConnectionError if that is what happened, and else the error itself."""
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return LockedError(f"Gave up waiting for a lock{_name_holder(crawl_id)}, then try again.")
    if type(error) is ServerAwayError and any(words in str(error) for words in _NO_CONNECTION_LEFT):
        cause = str(error).partition(" (")[2].rpartition("): ")[0].removeprefix("FATAL:").strip()
        return NoConnectionError(f"Postgres has no connection left ({cause}): {CONNECTION_REMEDY}.")
    return error


def _name_holder(crawl_id: int | None) -> str:
    with suppress(psycopg.OperationalError, ServerAwayError), transaction(limits=STATUS_LIMITS) as db:
        if holder := find_holder(db, crawl_id, of_any_lock=True):
            return f": {holder.locked} is locked by {holder.description}; {holder.remedy}"
        if suspects := find_suspects(db)[:_SUSPECTS_SHOWN]:
            names = " or ".join(suspect.description for suspect in suspects)
            return f". Its holder may be {names}; {suspects[0].remedy}"
    return ". Its holder has let go, or cannot be seen: look for an open transaction in pg_stat_activity"
