"""Connects to the database, and starts any embedded servers and workers that are needed."""

import contextlib
from collections.abc import Iterator

from crawlyard.models import schema
from crawlyard.models.database import bypass_pool, close_connections, is_outage
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.runtime.errors import first_line
from crawlyard.runtime.settings import settings

from .embedded.stack import Stack


@contextlib.contextmanager
def opened(
    *, workers: bool = False, processes: int | None = None, creates_tables: bool = False, is_brief: bool = False
) -> Iterator[Stack]:
    """Yields once the database is ready, and keeps the embedded stack running at least until the block ends.

    Set `is_brief` in a process that makes a few queries and exits. It skips the connection pool, which is slow to import.
    """
    if is_brief:
        bypass_pool()
    stack = Stack()
    try:
        if workers and settings().embeds_workers:
            _prepare_own_database(creates_tables)
            stack.need_workers(processes)
        else:
            stack.need_database()
            _prepare_own_database(creates_tables)
        yield stack
    except Exception:
        with translate_db_errors():  # This may query the database, so it must happen before the stack stops.
            raise
    finally:
        close_connections()
        stack.leave()


def _prepare_own_database(creates_tables: bool) -> None:
    """Creates the tables in an empty external database. Upgrades are left to `migrate`, as old workers may be running."""
    if not settings().embeds_postgres:
        if creates_tables and schema.current_revision() is None:
            from crawlyard.services.migration import migrate  # It imports pydantic, which `status` does without.

            migrate()
        schema.require_current()


def outage_message(error: Exception) -> str | None:
    """Returns a message if the error means that the database is temporarily unavailable, and None otherwise."""
    if not is_outage(error):
        return None
    return f"Postgres could not finish the command ({first_line(error)}). Nothing was changed, so try again."
