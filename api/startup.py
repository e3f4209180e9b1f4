"""Connects to the database, and starts any embedded servers and workers that are needed."""

import contextlib
from collections.abc import Iterator

from crawlyard.models import schema
from crawlyard.models.database import bypass_pool, close_connections, is_outage
from crawlyard.reports.db_errors import permission_error, translate_db_errors, translated_db_error
from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.settings import settings
from crawlyard.services.readers import is_read_only

from .embedded.stack import Stack


@contextlib.contextmanager
def opened(
    *,
    workers: bool = False,
    processes: int | None = None,
    creates_tables: bool = False,
    is_brief: bool = False,
    allows_read_only: bool = False,
) -> Iterator[Stack]:
    """Yields once the database is ready, and keeps the embedded stack running at least until the block ends.

    Set `is_brief` in a process that makes a few queries and exits. It skips the connection pool, which is slow to import.
    A read-only role cannot run `workers`. It is refused or, with `allows_read_only`, continues without them.
    """
    if is_brief:
        bypass_pool()
    stack = Stack()
    try:
        if not settings().embeds_postgres:
            _prepare_own_database(creates_tables)
            if workers and is_read_only():
                if not allows_read_only:
                    raise permission_error("This command needs to write to the database")
                workers = False
        if workers:
            stack.need_workers(processes)
        else:
            stack.need_database()
        if settings().embeds_postgres:
            schema.require_current()  # Another version of crawlyard may have started the stack.
        yield stack
    except Exception:
        with translate_db_errors():  # This may query the database, so it must happen before the stack stops.
            raise
    finally:
        close_connections()
        stack.leave()


def _prepare_own_database(creates_tables: bool) -> None:
    """Creates the tables in an empty external database. Upgrades are left to `migrate`, as old workers may be running."""
    if creates_tables and schema.current_revision() is None:
        from crawlyard.services.migration import migrate  # It imports pydantic, which `status` does without.

        migrate()
    schema.require_current()


def database_error_message(error: Exception) -> str | None:
    """Returns a message if the error is a database problem that the user can act on, and None otherwise."""
    translated = translated_db_error(error)
    return str(translated) if isinstance(translated, CrawlyardError) else outage_message(error)


def outage_message(error: Exception) -> str | None:
    """Returns a message if the error means that the database is temporarily unavailable, and None otherwise."""
    if not is_outage(error):
        return None
    return f"Postgres could not finish the command ({first_line(error)}). Nothing was changed, so try again."
