"""Translates Postgres lock timeouts, refusals and interruptions into errors that give the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from crawlyard.models.database import SCHEMA, transaction
from crawlyard.reports.locks import find_holder, find_suspects
from crawlyard.runtime.errors import CrawlyardError, PermissionDeniedError, ServerAwayError, first_line

from .locks import STATUS_LIMITS

_SUSPECTS_SHOWN = 3

# The current role, and whether it may read the crawls. Looking the table up by name would need access to the schema.
_CURRENT_ROLE = f"""
    SELECT current_user::text, EXISTS (
        SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = '{SCHEMA}'
        AND relname = 'crawls' AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))"""


class LockedError(CrawlyardError):
    """Another session held a lock for longer than the lock timeout."""


@contextmanager
def translate_db_errors(crawl_id: int | None = None) -> Iterator[None]:
    """Applies `translated_db_error` to an error in the block. `crawl_id` is the crawl that the block works on."""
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
    """Returns a LockedError for a lock timeout, a PermissionDeniedError for a refusal, or else the original error."""
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return LockedError(f"Timed out waiting for a lock{_name_holder(crawl_id)}, then try again.")
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return permission_error(f"This command needs to write, or to read private data ({first_line(error)})")
    return error


def permission_error(need: str) -> PermissionDeniedError:
    """Returns the error for something that the database role may not do. `need` is a clause that says what it is."""
    role, may_read = "in use", True
    with suppress(psycopg.OperationalError, ServerAwayError), transaction(limits=STATUS_LIMITS) as db:
        name, may_read = db.execute(_CURRENT_ROLE).fetchall()[0]
        role = repr(name)
    if not may_read:
        return PermissionDeniedError(
            f"The database role {role} has no access to crawlyard's tables. "
            "Ask their owner to give it access with `crawlyard grant-read`."
        )
    return PermissionDeniedError(
        f"{need}, and the database role {role} may not. Run it as the role that owns crawlyard's tables."
    )


def _name_holder(crawl_id: int | None) -> str:
    with suppress(psycopg.OperationalError, ServerAwayError), transaction(limits=STATUS_LIMITS) as db:
        if holder := find_holder(db, crawl_id, of_any_lock=True):
            return f": {holder.locked} is locked by {holder.description}; {holder.remedy}"
        if suspects := find_suspects(db)[:_SUSPECTS_SHOWN]:
            names = " or ".join(suspect.description for suspect in suspects)
            return f". It may be held by {names}; {suspects[0].remedy}"
    return ". The session that held it was not found. Look for an open transaction in pg_stat_activity"
